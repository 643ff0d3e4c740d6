import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import dctn
from sklearn.linear_model import Ridge

from mpxface import DenseLBPClassifier, FusedMacropixelClassifier
from mpxface._estimators.fused import pooling, regression
from mpxface._estimators.fused.channels import CHANNELS
from mpxface.datasets import load, load_orl, protocol_splits


def describe_slowly(image):
    """One face's descriptor, in floats, from SciPy's transform and dense pooling weights."""
    logs = np.pad(110 * np.log(image + 10.0), 2, "edge")
    spectra = dctn(sliding_window_view(logs, (5, 5)), axes=(2, 3), norm="ortho")
    down, across = np.transpose(sorted(np.ndindex(4, 4), key=lambda f: np.dot(f, f))[1:15])
    patches = spectra[..., down, across] * (np.hypot(down, across) / np.sqrt(13)) ** 1.5
    patches /= np.sqrt(1 + np.square(patches).sum(axis=2, keepdims=True))
    filters = pooling._filters()[..., None].view(np.int16).swapaxes(1, 2).reshape(14, -1) / 1024
    responses = (patches @ np.hstack([filters, -filters]) - 0.45).clip(0)
    # Where each pixel's half of a cell lies, in cells.
    places = (np.arange(len(image)) // (len(image) // 16) + 0.5) / 2
    shares = (1 - abs(places - np.arange(0.5, 8)[:, None])).clip(0) / (len(image) / 8)
    window = np.exp(-(np.arange(-3.5, 4)[:, None] ** 2) / 50 - np.arange(-3.5, 4) ** 2 / 35.28)
    means = np.einsum("ry,cx,yxf->rcf", shares, shares, responses, optimize=True)
    return (600 * window[..., None] * np.sqrt(means)).ravel()


@settings(max_examples=10)
@given(st.sampled_from([32, 48]), st.sampled_from([2, 30, 256]), st.integers(0, 2**32 - 1))
def test_descriptors_equal_the_oracle(side, n_levels, seed):
    image = np.random.default_rng(seed).integers(0, n_levels, (side, side), np.uint8)
    (found,) = pooling.describe(image[None], 1, mirror=False)
    expected = describe_slowly(image)
    # A square root magnifies the rounding of responses that are near zero.
    np.testing.assert_allclose(found.astype(float) ** 2, expected**2, rtol=0.05, atol=40)
    assert abs(found - expected).mean() < 0.5


def test_a_mirror_image_has_the_same_descriptor():
    images = load_orl(image_shape=(48, 48)).images[:20]
    np.testing.assert_array_equal(
        pooling.describe(images, 2), pooling.describe(images[..., ::-1], 1)
    )


def test_jitter_moves_a_face_by_a_sixteenth():
    images = load_orl(image_shape=(32, 32)).images[:3]
    lowered = np.pad(images, [(0, 0), (2, 0), (0, 0)], "edge")[:, :-2]
    moved = pooling.describe(images, 1, jitter=pooling.Jitter(down=1)).reshape(3, 8, -1)
    # The last row of cells also sees the two rows of pixels that were pushed out.
    np.testing.assert_array_equal(
        moved[:, :-1], pooling.describe(lowered, 1).reshape(3, 8, -1)[:, :-1]
    )


@pytest.fixture(scope="module")
def described():
    return pooling.describe(load_orl(image_shape=(32, 32)).images[:60], 1)


def ridge_scores(faces, targets, probes):
    model = Ridge(regression.RIDGE, fit_intercept=False).fit(faces.astype(float), targets)
    return model.predict(probes.astype(float))


@pytest.mark.parametrize("n_references", [4, 13, 1024])
def test_each_person_is_regressed_on_the_references_and_their_own_faces(
    described, n_references, monkeypatch
):
    monkeypatch.setattr(regression, "MAX_REFERENCES", n_references)
    monkeypatch.setattr(regression, "_BATCH_PEOPLE", 4)
    enrolled = np.r_[0:9, 10, 20:24, 30:34, 40:42, 50:54]
    faces, people, probes = described[enrolled], enrolled // 10, described[9::10]
    scores = regression.Regression.fit(faces, people, 2).score(probes, 2)
    is_reference = np.isin(np.arange(24), np.arange(n_references) * 24 // n_references)
    for person, count in enumerate(np.bincount(people)):
        rows = is_reference | (people == person)
        expected = ridge_scores(faces[rows], people[rows] == person, probes) * np.sqrt(4 / count)
        np.testing.assert_allclose(scores[:, person], expected, atol=2e-4)


def test_leaving_one_out_equals_refitting(described):
    faces, people = described[:60:5], np.arange(12) // 2
    found = regression.leave_one_out(faces, people, 1)
    for number, scores in enumerate(found.scores):
        rest = np.arange(12) != number
        (expected,) = ridge_scores(faces[rest], np.eye(6)[people[rest]], faces[[number]])
        np.testing.assert_allclose(scores, expected, atol=1e-4)


@pytest.mark.parametrize("channels", ["pooled", "wide,aligned,pooled"])
@pytest.mark.parametrize("n_references", [7, 1024])
def test_maps_sum_to_the_scores(channels, n_references, monkeypatch):
    monkeypatch.setattr(regression, "MAX_REFERENCES", n_references)
    images, labels = (part[:50] for part in load_orl(image_shape=(40, 33), return_X_y=True))
    model = FusedMacropixelClassifier(channels=channels).fit(images[::2], labels[::2])
    probes = np.concatenate([images[1::10], images[1:2, ::-1], 0 * images[:1]])
    np.testing.assert_allclose(
        model.vote_maps(probes).sum(axis=(1, 2)), model.decision_function(probes), atol=1e-6
    )


def test_a_map_shows_which_half_is_whose():
    images, labels = (part[:80] for part in load_orl(image_shape=(48, 48), return_X_y=True))
    model = FusedMacropixelClassifier(channels="pooled").fit(images, labels)
    (maps,) = model.vote_maps([np.vstack([images[10, :24], images[40, 24:]])])
    assert [half.sum(axis=(0, 1)).argmax() for half in (maps[:24], maps[24:])] == [1, 4]


def test_weights_that_leave_it_out_give_it_none(faces):
    voting = FusedMacropixelClassifier(channels=tuple(CHANNELS)).fit(*faces)
    model = FusedMacropixelClassifier(channel_weights=voting.channel_weights_, adapt=False)
    assert model.fit(*faces).channel_weights_["pooled"] == 0
    np.testing.assert_allclose(
        model.decision_function(faces[0]), voting.decision_function(faces[0])
    )


def test_it_adapts_to_light_that_the_gallery_does_not_show(benchmark_file):
    faces = load(benchmark_file("CroppedYale_48x42.zip"), image_shape=(45, 45))
    ((gallery, probes),) = protocol_splits(faces.target, "frontal-light", faces.files)[1]
    models = (
        FusedMacropixelClassifier(),
        DenseLBPClassifier(),
        FusedMacropixelClassifier(adapt=False),
    )
    adapted, patterns, fixed = (
        model.fit(faces.images[gallery], faces.target[gallery]).score(
            faces.images[probes], faces.target[probes]
        )
        for model in models
    )
    assert adapted > patterns > fixed
