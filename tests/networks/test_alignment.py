import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mpxface._networks.alignment import TEMPLATE, cut_frontal, template_square
from mpxface._networks.yunet import _tiles
from mpxface._utils.squares import Square
from tests.detection.scenes import scene


@given(st.integers(0, 1000), st.floats(-179, 179), st.floats(20, 2000))
def test_the_square_is_the_least_squares_similarity(seed, angle, side):
    noise = np.random.default_rng(seed).normal(0, 3, (5, 2))
    landmarks = Square(300, 500, side, angle).locate(TEMPLATE + noise, 112)
    rows = [row for x, y in landmarks for row in ([x, -y, 1, 0], [y, x, 0, 1])]
    a, b, *shift = np.linalg.lstsq(rows, (TEMPLATE + 0.5).ravel())[0]
    expected = landmarks @ [[a, b], [-b, a]] + shift
    np.testing.assert_allclose(
        template_square(landmarks).locate(expected, 112), landmarks, atol=1e-6
    )


@pytest.mark.parametrize("square", [Square(700, 500, 900, 30), Square(100, 900, 1000, -100)])
def test_a_large_square_is_cut_as_the_plain_way_cuts_it(square):
    photo = scene((1401, 1001), (0, 700, 500, 9, 0))
    quick, plain = (cut(photo, 64, on_black=True) for cut in (square.cut_large, square.cut))
    assert np.abs(quick - plain.astype(int)).mean() < 1


@given(st.integers(1, 20_000))
def test_tiles_cover_everything_and_overlap(length):
    tiles = list(_tiles(length))
    assert (tiles[0].start, tiles[-1].stop) == (0, length)
    assert all(tile.stop - tile.start <= 1280 for tile in tiles)
    assert all(a.stop - b.start >= 127 for a, b in itertools.pairwise(tiles))


@pytest.mark.parametrize("nose_offset", [0, -8, 8])
def test_a_turned_nose_is_brought_most_of_the_way_to_the_middle(nose_offset):
    marks = TEMPLATE + 0.5
    marks[2, 0] += nose_offset
    landmarks = Square(200, 150, 240, 20).locate(marks, 112)
    distances = np.linalg.norm(np.indices((300, 400))[::-1].T + 0.5 - landmarks[2], axis=-1).T
    crop = cut_frontal(np.uint8(255) * (distances < 6), landmarks, 64)
    row, column = np.add(ndimage.center_of_mass(crop), 0.5)
    assert column == pytest.approx(32, abs=0.3 + abs(nose_offset) / 8)
    assert row == pytest.approx(32 + (72.24 - 62) * 64 / 80, abs=0.5)
