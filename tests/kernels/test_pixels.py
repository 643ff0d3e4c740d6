import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mpxface._estimators.macropixel.pixels import fingerprints, inverse_patch_norms, to_pixels
from mpxface._utils.grey import to_grey_levels
from tests import oracles

EVERY_LEVEL = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)


@pytest.mark.parametrize("convert", [to_pixels, to_grey_levels])
@pytest.mark.parametrize(
    "stored",
    [
        EVERY_LEVEL.astype(np.int64),
        EVERY_LEVEL.astype(">f8"),
        EVERY_LEVEL.astype(np.float16),
        EVERY_LEVEL / 255,
        EVERY_LEVEL / np.float32(255),
        EVERY_LEVEL * np.uint16(257),
    ],
    ids=lambda stored: f"{stored.dtype} to {stored.max()}",
)
def test_8_bit_pixels_are_recovered_from_any_storage(convert, stored):
    np.testing.assert_array_equal(convert(stored), EVERY_LEVEL, strict=True)


@pytest.mark.parametrize("convert", [to_pixels, to_grey_levels])
def test_each_image_is_scaled_without_regard_to_its_neighbours(convert):
    other = np.random.default_rng(0).normal(size=(1, 16, 16))
    together = convert(np.concatenate([EVERY_LEVEL / 255, other, EVERY_LEVEL]))
    np.testing.assert_array_equal(together[[0, 2]], EVERY_LEVEL[[0, 0]])
    np.testing.assert_array_equal(together[1:2], convert(other))


def test_other_floats_keep_their_proportions():
    images = np.random.default_rng(0).normal(size=(4, 5, 6)) * [[[1e-9]], [[1]], [[99]], [[1e60]]]
    ratios = to_pixels(images) / images
    np.testing.assert_allclose(ratios / ratios[:, :1, :1], 1, rtol=2e-7)


@given(st.integers(1, 9), st.integers(0, 9), st.integers(0, 9), st.integers(0, 1000))
def test_inverse_norms_equal_the_oracle(patch_size, spare_rows, spare_columns, seed):
    random = np.random.default_rng(seed)
    shape = (3, patch_size + spare_rows, patch_size + spare_columns)
    images = (random.normal(size=shape) * (random.random(shape) < random.random())).astype("f4")
    found = inverse_patch_norms(images, patch_size)[:, : spare_rows + 1, : spare_columns + 1]
    np.testing.assert_allclose(found, oracles.inverse_norms(images, patch_size), rtol=1e-7)


def test_fingerprints_tell_images_apart_but_ignore_brightness(faces):
    images, _ = faces
    assert len(set(fingerprints(images))) == len(images)
    np.testing.assert_allclose(
        fingerprints(images * np.float32(0.3)), fingerprints(images), atol=1e-7
    )
    assert fingerprints(np.zeros((1, 4, 4), np.uint8)) == 0
