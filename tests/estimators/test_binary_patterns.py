"""The sparse binary paper's method, its baselines, and ours that go with them."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from mpxface import (
    DenseLBPClassifier,
    EigenfaceClassifier,
    GaborClassifier,
    KernelFisherClassifier,
    KernelPCAClassifier,
    LBPHistogramClassifier,
    SparseBinaryPatternClassifier,
)
from mpxface.datasets import load, load_orl, protocol_splits
from mpxface.evaluation import evaluate
from mpxface.exceptions import InputError
from mpxface.features import BlockWavelet
from mpxface_cli.bench.peers.opencv import OpenCVRecogniser
from tests import oracles

THUMBNAIL_METHODS = [SparseBinaryPatternClassifier, DenseLBPClassifier]


@pytest.fixture(scope="module")
def yale_b(benchmark_file):
    return load(benchmark_file("CroppedYale_48x42.zip"), image_shape=(45, 45))


def accuracies(model, faces, protocol):
    splits = protocol_splits(faces.target, protocol, faces.files)
    (result,) = evaluate(model, faces.images, faces.target, splits=splits)
    return 100 - np.array(result.split_errors)


def test_the_papers_lighting_subsets(yale_b):
    ours, pca = (
        accuracies(model, yale_b.first_people(10), "lighting-subsets")
        for model in (SparseBinaryPatternClassifier(), EigenfaceClassifier())
    )
    np.testing.assert_allclose(ours[[0, 1, 4]], [100, 100, 97.06], atol=3)
    assert (ours >= pca).all()


def test_dense_patterns_under_the_hardest_light(yale_b):
    assert accuracies(DenseLBPClassifier(), yale_b, "frontal-light") >= 80


@pytest.mark.slow
@pytest.mark.parametrize("cells", [4, 8])
def test_histograms_are_as_accurate_as_opencvs(cells):
    pytest.importorskip("cv2", exc_type=ImportError)
    peer = OpenCVRecogniser("LBPH", {"grid_x": cells, "grid_y": cells}, None)
    ours, theirs = (
        evaluate(model, *load_orl(image_shape=(56, 46), return_X_y=True), train=2, splits=3)[0]
        for model in (LBPHistogramClassifier(cells), peer)
    )
    assert ours.error_percent <= theirs.error_percent


def test_the_whole_chain_equals_the_oracles():
    images = load_orl(image_shape=(40, 30)).images[:50:5]
    model = SparseBinaryPatternClassifier().fit(images[::2], range(5))
    patterns = [
        oracles.local_binary_patterns(each, 1) for each in BlockWavelet().fit_transform(images)
    ]
    codes = np.array([oracles.sparse_code(each, model.wiring_) for each in patterns])
    assert codes.shape == (10, 2199)
    np.testing.assert_allclose(
        model.decision_function(images), oracles.shepard(codes, codes[::2]), 1e-6
    )


def test_the_wiring_is_kept_even_without_a_seed(faces):
    model = SparseBinaryPatternClassifier(random_state=None).fit(*faces)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(
        restored.decision_function(faces[0]), model.decision_function(faces[0])
    )
    assert not np.array_equal(clone(model).fit(*faces).wiring_, model.wiring_)


@pytest.mark.parametrize("method", THUMBNAIL_METHODS)
def test_a_shifted_copy_is_a_perfect_match(method, faces):
    images, labels = faces[0][::10], faces[1][::10]
    moved = np.pad(images, [(0, 0), (1, 0), (0, 1)], "edge")[:, :-1, 1:]
    for shift in (0, 1):
        model = method(shift=shift).fit(images, labels)
        assert (np.diag(model.decision_function(moved)) == model.perfect_score_).tolist() == [
            shift == 1
        ] * 8


def test_local_wiring_copes_better_with_a_scarf():
    images, labels = load_orl(image_shape=(40, 30), return_X_y=True)
    covered = images[1::2].copy()
    covered[:, 22:] = np.random.default_rng(0).integers(0, 256, covered[:, 22:].shape)
    local, spread = (
        SparseBinaryPatternClassifier(wiring=wiring)
        .fit(images[::2], labels[::2])
        .score(covered, labels[1::2])
        for wiring in ("local", "global")
    )
    assert local > spread + 0.05


@pytest.mark.parametrize("method", THUMBNAIL_METHODS)
@pytest.mark.parametrize("shape", [(12, 10), (10, 12), (13, 11), (21, 16)])
def test_small_and_odd_sizes_work(method, shape):
    images, labels = (each[:100] for each in load_orl(image_shape=shape, return_X_y=True))
    assert method().fit(images[::2], labels[::2]).score(images[1::2], labels[1::2]) > 0.7


@pytest.mark.parametrize("method", THUMBNAIL_METHODS)
@pytest.mark.parametrize("shape", [(11, 10), (40, 9), (1, 1)])
def test_smaller_sizes_are_refused(method, shape):
    with pytest.raises(InputError, match="too small: binary patterns need 12x10"):
        method().fit(np.zeros((2, *shape)), [0, 1])


def test_kernel_pca_is_the_cosine_in_the_centred_feature_space(faces):
    rows = faces[0][:30].reshape(30, -1).astype(float)
    distances = oracles.squared_distances(rows, rows)
    centring = np.eye(30) - 1 / 30
    gram = centring @ np.exp(-distances / distances.mean()) @ centring
    cosines = gram / np.sqrt(np.outer(gram.diagonal(), gram.diagonal()))
    found = KernelPCAClassifier().fit(faces[0][:30], range(30)).decision_function(faces[0][:30])
    np.testing.assert_allclose(found, cosines, atol=1e-7)


@pytest.mark.parametrize("method", [KernelPCAClassifier, KernelFisherClassifier])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_landmarks_approach_the_exact_kernel(method, kernel, faces):
    exact, rough = (
        method(kernel=kernel, max_landmarks=limit)
        .fit(faces[0][::2], faces[1][::2])
        .decision_function(faces[0])
        for limit in (40, 36)
    )
    assert 0.95 < np.corrcoef(exact.ravel(), rough.ravel())[0, 1] < 1


@pytest.mark.parametrize("gamma", [1e-4, 0.01, 3])
def test_usual_gammas_work_on_8_bit_pixels(gamma, faces):
    assert KernelPCAClassifier(gamma=gamma).fit(faces[0][::2], faces[1][::2]).score(*faces) > 0.9


def test_gabor_leaves_its_estimator_alone_and_refuses_a_foreign_one(faces):
    inner = KernelPCAClassifier(image_shape=(20, 17))
    assert GaborClassifier(inner).fit(*faces).score(*faces) == 1
    assert not hasattr(inner, "classes_")
    with pytest.raises(InputError, match="GaborBank in a pipeline"):
        GaborClassifier(KNeighborsClassifier()).fit(*faces)
