"""The EMD paper's methods and its keypoint baseline."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mpxface import BlockEMDLPPClassifier, EMDLPPClassifier, LPPClassifier, SIFTMatchClassifier
from mpxface.datasets import load, load_orl, make_splits
from mpxface.evaluation import evaluate
from mpxface.metrics import pairwise_emd_hat
from tests import oracles
from tests.helpers import assert_same_as_refitting


def accuracy(model, faces, train):
    return (
        100 - evaluate(model, faces.images, faces.target, train=train, splits=20)[0].error_percent
    )


def test_algorithm_2_on_orl(benchmark_file):
    faces = load(benchmark_file("ORL_64x64.mat"))
    assert accuracy(BlockEMDLPPClassifier(), faces, 4) >= max(
        90, accuracy(LPPClassifier("hog"), faces, 4)
    )


@pytest.mark.parametrize(("preset", "least"), [("robust", 82), ("supervised", 96)])
def test_the_variants_on_the_papers_yale_b(benchmark_file, preset, least):
    faces = load(benchmark_file("CroppedYale_48x42.zip")).first_people(30).every(4)
    assert len(faces.images) == 477
    assert accuracy(BlockEMDLPPClassifier(preset=preset), faces, 7) >= least


@pytest.mark.parametrize("method", [EMDLPPClassifier, BlockEMDLPPClassifier])
def test_the_whole_chain_equals_the_oracles(method, faces):
    images = faces[0][::4]
    cells = np.array([oracles.hog(image, (2, 2), (4, 4), 12) for image in images])
    pooled = cells[:15].sum(axis=(3, 4)).reshape(15, 4, 12)
    parts, rows = (
        ([pooled], images) if method is EMDLPPClassifier else (pooled.swapaxes(0, 1), cells)
    )
    graph = np.mean([oracles.neighbour_graph(pairwise_emd_hat(part), 2) for part in parts], axis=0)
    rows = rows.reshape(20, -1).astype(float)
    axes = oracles.locality_preserving_axes(rows[:15], graph, 0.1)[1][:5]
    projected = (rows - rows[:15].mean(axis=0)) @ axes.T
    model = method(preset="robust", n_components=5, n_neighbors=2, blocks=2).fit(
        images[:15], range(15)
    )
    np.testing.assert_allclose(
        model.decision_function(images), 1 - cdist(projected, projected[:15], "cosine"), atol=1e-4
    )


def test_options_override_the_preset(faces):
    *_, projection, nearest = LPPClassifier(ridge=0.5, metric="cosine").fit(*faces).pipeline_
    assert (projection.ridge, projection.scaling, nearest.metric) == (0.5, "unit", "cosine")


def test_labels_work_with_one_image_each(faces):
    images, labels = faces[0][::10], faces[1][::10]
    assert LPPClassifier(preset="supervised").fit(images, labels).score(*faces) > 0.7


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2", exc_type=ImportError)


def test_keypoint_counts_equal_opencvs_matcher(cv2):
    images = load_orl().images[:30:3]
    found = [cv2.SIFT_create().detectAndCompute(image, None)[1] for image in images]
    expected = [
        [
            sum(a.distance < 0.7 * b.distance for a, b in cv2.BFMatcher().knnMatch(own, other, 2))
            for other in found[::2]
        ]
        for own in found
    ]
    scores = SIFTMatchClassifier(0.7).fit(images[::2], range(5)).decision_function(images / 255)
    np.testing.assert_array_equal(scores.astype(int), expected)


@pytest.mark.usefixtures("cv2")
def test_keypoints_are_shared_between_splits(faces):
    images, labels = faces[0][::-1], faces[1][::-1]
    splits = [split for each in make_splits(labels, [1, 3], 2).values() for split in each]
    assert_same_as_refitting(SIFTMatchClassifier(), images, labels, splits)


@pytest.mark.usefixtures("cv2")
def test_images_without_keypoints_draw_a_warning(faces):
    images = faces[0][:30:10] * np.uint8([[[1]], [[0]], [[1]]])
    with pytest.warns(UserWarning, match="1 of 3 gallery images"):
        model = SIFTMatchClassifier().fit(images, [1, 2, 3])
    with pytest.warns(UserWarning, match="1 of 3 probes"):
        scores = model.decision_function(images)
    assert (scores[1].tolist(), scores[:, 1].tolist(), scores[2].argmax()) == ([0] * 3, [0] * 3, 2)
