import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mpxface.features import Resampler

# What ImageMagick 6.9.11 made of a random image with: convert -filter F -resize WxH! -depth 16
IMAGEMAGICK = json.loads(Path(__file__).with_name("imagemagick.json").read_text())


@pytest.mark.parametrize("name", ["Point", "Box", "Triangle", "Hermite", "Cubic"])
def test_filters_equal_imagemagicks(name):
    image = np.array(IMAGEMAGICK["image"], np.uint8)
    for expected in map(np.array, IMAGEMAGICK[name]):
        found = Resampler(expected.shape, name, rounded=False).fit_transform([image])
        np.testing.assert_allclose(found[0], expected / 257, atol=0.005)


@given(st.integers(0, 2**32 - 1), *[st.tuples(st.integers(1, 40), st.integers(1, 40))] * 2)
def test_triangle_equals_pillows_bilinear_at_any_size(seed, shape, output_shape):
    image = np.random.default_rng(seed).uniform(2, 255, shape).astype(np.float32)
    expected = Image.fromarray(image).resize(output_shape[::-1], Image.Resampling.BILINEAR)
    found = Resampler(output_shape, "triangle", rounded=False).fit_transform([image])
    np.testing.assert_allclose(found[0], np.asarray(expected), atol=1e-3)


def test_halves_round_upwards_whatever_the_weights_rounding():
    images = np.arange(255, dtype=np.uint8)[:, None, None] + np.resize(np.uint8([0, 1]), (7, 6))
    assert Resampler(1).fit_transform(images).ravel().tolist() == list(range(1, 256))
