import pickle

import cv2
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline

from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface._utils.grey import to_grey_levels
from mpxface.datasets import load_orl
from mpxface.exceptions import InputError
from mpxface.features import GammaCorrection, HistogramEqualizer, LogCorrection, TanTriggs
from tests import oracles
from tests.helpers import run_python

each_transformer = pytest.mark.parametrize(
    "transformer", [HistogramEqualizer, GammaCorrection, LogCorrection, TanTriggs]
)
SHAPES = [(1, 2), (3, 1), (5, 7), (8, 8), (33, 65), (112, 92)]


def random_images(shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, (4, *shape), dtype)


def assert_rounds(actual, exact, slack=0.0):
    assert actual.dtype == np.uint8
    np.testing.assert_allclose(actual, exact, rtol=0, atol=0.5 + 1e-4 + slack)


@pytest.fixture
def awkward(faces):
    """Faces, then black, flat, white and nearly black images."""
    flat = np.full((4, 20, 17), np.reshape([0, 1, 77, 255], (4, 1, 1)), np.uint8)
    return np.concatenate([faces[0][:6], flat, faces[0][:2] // 128, faces[0][:2] // 32])


@pytest.mark.parametrize("shape", SHAPES)
def test_equalisation_equals_opencv(shape):
    images = np.concatenate([load_orl(image_shape=shape).images[::8], random_images(shape)])
    images[0], images[1] = 77, images[1] // 128
    expected = [cv2.equalizeHist(image) for image in images]
    np.testing.assert_array_equal(HistogramEqualizer().fit_transform(images), expected)


def test_deep_images_are_equalised_at_their_full_depth():
    # All of these would round to black in 8 bits.
    images = random_images((9, 11), np.uint16) // 600
    assert_rounds(HistogramEqualizer().fit_transform(images), list(map(oracles.equalized, images)))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("shape", SHAPES)
def test_curves_follow_their_formulas(shape, dtype):
    images = random_images(shape, dtype)
    v = images / np.iinfo(dtype).max * 255
    for model, expected in [
        (GammaCorrection(), np.sqrt(255 * v)),
        (GammaCorrection(2), v**2 / 255),
        (LogCorrection(), 255 * np.log2(1 + v) / 8),
        (LogCorrection(17), 255 * np.log2(1 + v / 17) / 4),
    ]:
        assert_rounds(model.fit_transform(images), expected)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"gamma": 0},
        {"gamma": 1, "sigma0": 0, "alpha": 1},
        {"sigma0": 0.5, "sigma1": 9, "tau": 2},
        {"mask": np.tri(20, 17, dtype=bool)},
    ],
    ids=",".join,
)
def test_tan_triggs_equals_the_oracle(faces, parameters):
    for images in (faces[0][:10], faces[0][:10] * 0.37):
        exact = np.array([oracles.tan_triggs(image, **parameters) for image in images])
        expected = 127.5 * (1 + exact / parameters.get("tau", 10))
        # float32 leaves little of a difference near zero, and its tenth root counts in the gain.
        assert_rounds(TanTriggs(**parameters).fit_transform(images), expected, slack=0.1)


@pytest.mark.parametrize("shape", SHAPES)
def test_tan_triggs_at_any_size(shape):
    images = random_images(shape)
    expected = [12.75 * (10 + oracles.tan_triggs(image)) for image in images]
    assert_rounds(TanTriggs().fit_transform(images), expected, slack=0.1)


def test_tan_triggs_does_not_blow_up_rounding_in_flat_regions():
    images = np.full((4, 60, 60), np.reshape([0, 77, 255, 77], (4, 1, 1)), np.uint8)
    images[3, 0, 0] = 78
    for model in (TanTriggs(), TanTriggs(alpha=0.01)):
        corrected = model.fit_transform(images)
        assert (corrected[:3] == 128).all()
        assert (corrected[3, 7:] == 128).all()
        assert corrected[3, 0, 0] == 255


@each_transformer
def test_how_pixels_are_stored_changes_nothing(transformer, awkward):
    model = transformer().fit(awkward)
    expected = model.transform(awkward)
    for stored in (
        awkward / 255,
        (awkward / 255).astype(np.float32),
        awkward * np.uint16(257),
        awkward.astype(int),
        np.asfortranarray(awkward),
    ):
        before = stored.copy()
        np.testing.assert_array_equal(model.transform(stored), expected, strict=True)
        np.testing.assert_array_equal(stored, before)
    np.testing.assert_array_equal(model.transform(awkward[:6].astype(float)), expected[:6])
    # However dark, the output reads as the levels that it holds.
    np.testing.assert_array_equal(to_grey_levels(expected), expected)


@pytest.mark.parametrize("transformer", [HistogramEqualizer, GammaCorrection, LogCorrection])
def test_levels_out_of_range_are_brought_in_rather_than_clipped(transformer):
    image = np.arange(256).reshape(1, 16, 16)
    model = transformer().fit(image)
    for stored in (image - 100, 16 * image, 4.0 * image - 300):
        np.testing.assert_array_equal(model.transform(stored), model.transform(image))


@each_transformer
def test_neither_batch_nor_threads_matter(transformer, awkward, monkeypatch):
    mixed = np.concatenate([awkward / 255, awkward[:3] * 0.71])
    alone = [transformer(n_jobs=1).fit_transform([image])[0] for image in mixed]
    np.testing.assert_array_equal(transformer().fit_transform(mixed), alone)
    monkeypatch.setattr(transformer, "_task_bytes", 3 * mixed[0].nbytes)
    np.testing.assert_array_equal(transformer(n_jobs=2).fit_transform(mixed), alone)


@each_transformer
def test_the_layout_is_kept(transformer, faces):
    images = faces[0][:5]
    model = transformer(image_shape=(20, 17)).fit(images)
    stack, rows = model.transform(images), images.reshape(5, -1)
    assert stack.shape == images.shape
    for given, shape in [
        (list(images), stack.shape),
        (pd.Series(list(images)), stack.shape),
        (images[..., None], (5, 20, 17, 1)),
        (rows, rows.shape),
    ]:
        np.testing.assert_array_equal(model.transform(given), stack.reshape(shape), strict=True)
    table = pd.DataFrame(rows).add_prefix("pixel")
    frame = model.set_output(transform="pandas").fit_transform(table)
    pd.testing.assert_frame_equal(frame, pd.DataFrame(stack.reshape(5, -1), columns=table.columns))


@each_transformer
def test_bad_input_is_named(transformer, faces):
    images = faces[0][:3]
    with pytest.raises(NotFittedError):
        transformer().transform(images)
    with pytest.raises(InputError, match="Pass image_shape"):
        transformer().fit(images.reshape(3, -1))
    with pytest.raises(InputError, match="20 wide by 17 high, but the model was fitted"):
        transformer().fit(images).transform(images.swapaxes(1, 2))
    with pytest.raises(InputError, match="Image 0 contains NaN"):
        transformer().fit(images).transform(images * np.nan)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GammaCorrection(0), "gamma must be a number from 0.01 to 100, not 0"),
        (GammaCorrection("dark"), "gamma must be"),
        (LogCorrection(np.nan), "offset must be"),
        (TanTriggs(gamma=-1), "gamma must be"),
        (TanTriggs(sigma0=2), "sigma0=2 must be less than sigma1=2"),
        (TanTriggs(sigma1=np.inf), "sigma1 must be"),
        (TanTriggs(alpha=0), "alpha must be"),
        (TanTriggs(tau=None), "tau must be"),
        (TanTriggs(mask=np.ones((17, 20), bool)), r"mask must be .* \(20, 17\)"),
        (TanTriggs(mask=np.zeros((20, 17), bool)), "not all false"),
        (HistogramEqualizer(n_jobs=0), "n_jobs must be"),
    ],
)
def test_bad_parameters_are_named(model, cause, faces):
    with pytest.raises(InputError, match=cause):
        model.fit(faces[0])


@each_transformer
@pytest.mark.parametrize("classifier", [MacropixelClassifier, FusedMacropixelClassifier])
def test_a_pickled_pipeline_recognises_faces(transformer, classifier):
    images, labels = (part[:80] for part in load_orl(image_shape=(32, 32), return_X_y=True))
    pipeline = make_pipeline(transformer(), classifier()).fit(images[::2], labels[::2])
    assert pickle.loads(pickle.dumps(pipeline)).score(images[1::2] / 255, labels[1::2]) >= 0.9


def test_a_grid_search_finds_that_side_lighting_needs_correcting(faces):
    images, labels = faces
    slopes = np.random.default_rng(0).uniform(-2, 2, (len(images), 1, 1))
    lit = images * np.exp(slopes * np.linspace(-1, 1, 17) - abs(slopes))
    pipeline = Pipeline([("light", "passthrough"), ("match", KNeighborsClassifier(1))])
    grid = [{}, {"light": [TanTriggs(image_shape=(20, 17))], "light__sigma0": [0, 0.5]}]
    search = GridSearchCV(pipeline, grid, cv=2).fit(lit.reshape(len(lit), -1), labels)
    plain, *corrected = search.cv_results_["mean_test_score"]
    assert min(corrected) > plain + 0.2


@pytest.mark.slow
def test_a_processor_without_wide_vectors_gives_the_same(tmp_path):
    script = """
import numpy as np
from mpxface import features
images = np.random.default_rng(0).integers(0, 256, (2, 13, 21), np.uint8)
for name in ("GammaCorrection", "HistogramEqualizer", "LogCorrection", "TanTriggs"):
    print(getattr(features, name)().fit_transform(images).tolist())
"""
    portable = run_python("-c", script, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=tmp_path)
    assert portable.stdout == run_python("-c", script).stdout
