import dataclasses

import cv2
import numpy as np
import pytest

from mpxface.datasets import load_orl
from mpxface.detection._cascades import WINDOW, load_cascade
from mpxface.kernels import cascade_cpu
from mpxface.kernels.simd import LANES
from tests import oracles
from tests.helpers import run_python

CASCADES = ["frontalface_alt", "profileface"]


@pytest.fixture(scope="module")
def crowd():
    """All of ORL as thumbnails that fit a window, 20 by 20 of them."""
    thumbnails = load_orl(image_shape=(28, 23)).images
    return np.block([list(row) for row in thumbnails.reshape(20, 20, 28, 23)])


def every_top(image, step):
    return np.arange(0, len(image) - WINDOW + 1, step)


def depths(cascade, image, tops, step, min_contrast):
    windows = np.lib.stride_tricks.sliding_window_view(image, (WINDOW, WINDOW))[tops, ::step]
    return oracles.cascade_depths(windows, min_contrast, *dataclasses.astuple(cascade))


def first_stages(cascade, n_stages):
    """Shorten a cascade, so that windows pass in every lane and at every edge."""
    return dataclasses.replace(cascade, stage_thresholds=cascade.stage_thresholds[:n_stages])


@pytest.mark.parametrize("name", CASCADES)
def test_the_same_windows_pass_as_in_opencv(name, crowd):
    image, cascade = crowd[:281, :459], load_cascade(name)
    tops = every_top(image, 2)
    passed = cascade.scan(image, tops, 2, 10)
    # OpenCV leaves out the window after one that it tried and that failed the first stage.
    fails_at_once = depths(first_stages(cascade, 1), image, tops, 2, 10) == 0
    tried = np.ones_like(passed)
    for column in range(1, passed.shape[1]):
        tried[:, column] = ~(tried[:, column - 1] & fails_at_once[:, column - 1])

    boxes = cv2.CascadeClassifier(
        f"{cv2.data.haarcascades}haarcascade_{name}.xml"
    ).detectMultiScale(image, minNeighbors=0, minSize=(WINDOW, WINDOW), maxSize=(WINDOW, WINDOW))
    assert len(boxes) > 20
    assert sorted(boxes[:, 1::-1].tolist()) == (2 * np.argwhere(passed & tried)).tolist()


@pytest.mark.parametrize("name", CASCADES)
@pytest.mark.parametrize("step", [1, 2])
def test_whole_cascades_equal_the_oracle(name, step, crowd):
    image, cascade = crowd[:141, :231], load_cascade(name)
    tops = every_top(image, step)
    expected = depths(cascade, image, tops, step, 6) == len(cascade.stage_thresholds)
    assert expected.sum() > 3
    np.testing.assert_array_equal(cascade.scan(image, tops, step, 6), expected)


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize("width", [20, 21, 22, 23, 35, 36, 37, 50, 51, 52, 53, 83, 84, 85])
def test_every_width_equals_the_oracle(width, step, crowd):
    image, cascade = crowd[:120, 46 : 46 + width], first_stages(load_cascade(CASCADES[0]), 2)
    tops = every_top(image, step)
    expected = depths(cascade, image, tops, step, 6) == 2
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(cascade.scan(image, tops, step, 6), expected)


@pytest.mark.parametrize("step", [1, 2])
def test_several_bands_of_uneven_rows_equal_the_oracle(step, crowd):
    image, cascade = np.tile(crowd[:, :37], (16, 1)), first_stages(load_cascade(CASCADES[0]), 3)
    tops = np.flatnonzero(np.random.default_rng(0).random(len(image) - WINDOW + 1) < 0.5)
    expected = depths(cascade, image, tops, step, 6) == 3
    assert len(tops) * -(-expected.shape[1] // LANES) > 2 * cascade_cpu._BAND_GROUPS
    np.testing.assert_array_equal(cascade.scan(image, tops, step, 6), expected)


def test_sums_that_wrap_round_do_no_harm(crowd):
    image, cascade = np.full((600, 900), 255, np.uint8), load_cascade(CASCADES[0])
    corner = image[-60:, -90:] = crowd[:60, :90]
    # One band, however tall, whose squares add up to more than 32 bits hold.
    tops = np.array([0, *range(540, 581)])
    expected = depths(cascade, corner, tops[1:] - 540, 1, 6) == len(cascade.stage_thresholds)
    assert expected.any()
    np.testing.assert_array_equal(cascade.scan(image, tops, 1, 6)[1:, 810:], expected)


@pytest.mark.parametrize("min_contrast", [0, 6, 10])
def test_faint_and_flat_windows_fail(min_contrast, crowd):
    image, cascade = crowd[:100, :100] // 5 + 200, first_stages(load_cascade(CASCADES[0]), 0)
    image[:40] = 255
    tops = every_top(image, 1)
    expected = depths(cascade, image, tops, 1, min_contrast) == 0
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(cascade.scan(image, tops, 1, min_contrast), expected)


def test_an_image_smaller_than_a_window_has_none(crowd):
    for image, shape in [(crowd[:19, :30], (0, 11)), (crowd[:30, :19], (11, 0))]:
        assert load_cascade(CASCADES[0]).scan(image, every_top(image, 1), 1, 6).shape == shape


@pytest.mark.slow
def test_narrow_vectors_pass_the_same_windows(tmp_path, crowd):
    np.save(tmp_path / "crowd.npy", crowd[:90, :117])
    script = """
import numpy as np
from mpxface.detection._cascades import load_cascade
for step in (1, 2):
    passed = load_cascade("frontalface_alt").scan(np.load("crowd.npy"), np.arange(71), step, 6)
    print(np.flatnonzero(passed).tolist())
"""
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": tmp_path}
    portable = run_python("-c", script, cwd=tmp_path, **settings).stdout
    assert "[]" not in portable
    assert portable == run_python("-c", script, cwd=tmp_path).stdout
