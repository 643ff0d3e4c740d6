"""Histograms of oriented gradients, for HOG and for SIFT."""

import math

import numpy as np
from numba.extending import register_jitable

from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import full, load, store
from mpxface.kernels.typing import Floats, In1D, In3D, Ints, Out4D

# atan(x) / (pi x) as a polynomial in x squared, highest power first: within 1e-7 for x up to 1.
_ARCTANGENT = tuple(
    np.polynomial.Chebyshev.interpolate(lambda s: np.arctan(s**0.5) / s**0.5 / np.pi, 7, [0, 1])
    .convert(kind=np.polynomial.Polynomial)
    .coef[::-1]
    .astype(np.float32)
)
_ZERO, _HALF, _ONE, _TINY = np.array([0, 0.5, 1, 1e-30], np.float32)
# In grey levels squared. It keeps a flat block's histograms at zero.
_LEAST_ENERGY = 1e-6
# The same on every processor, so that sums are too.
_WIDTH = 8


@kernel()
def describe_gradients(
    padded: In3D[np.float32], cells: In1D[np.int64], n_cells: int, out: Out4D[np.float32]
) -> None:
    """Fill (n_images, n_blocks, n_cells or 1, n_bins) with each block's normalised histograms.

    Parameters
    ----------
    padded : ndarray of shape (n_images, height + 2, width + 2)
    cells : ndarray of shape (height * width,)
        Each pixel's cell, numbered block by block.
    n_cells : int
        The cells in a block. They are added together if `out` has room for only one.
    out : ndarray
    """
    n_images, n_blocks, _, n_bins = out.shape
    height, width = padded.shape[1] - 2, padded.shape[2]
    length, stride = n_cells * n_bins, math.ceil(n_cells * n_bins / _WIDTH) * _WIDTH
    # Rows are measured as one run. The margins between them vote for a spare cell at the end.
    firsts = np.full(height * width - 2, n_blocks * stride, np.int32)
    for i, cell in enumerate(cells):
        firsts[i + i // (width - 2) * 2] = cell // n_cells * stride + cell % n_cells * n_bins
    lows, highs = np.empty_like(firsts), np.empty_like(firsts)
    to_low, to_high = np.empty(len(firsts), np.float32), np.empty(len(firsts), np.float32)
    votes, energies = np.empty(n_blocks * stride + n_bins, np.float32), np.empty(_WIDTH, np.float32)
    features = out.reshape(n_images, n_blocks, -1)
    for image in range(n_images):
        _measure(padded[image].reshape(-1), width, np.float32(n_bins), to_low, to_high)
        _share(firsts, np.int32(n_bins), lows, highs, to_low, to_high)
        votes[:] = 0
        for i in range(len(firsts)):
            votes[np.uint32(lows[i])] += to_low[i]
            votes[np.uint32(highs[i])] += to_high[i]
        for block in range(n_blocks):
            squares = full(_WIDTH, _ZERO)
            for start in range(block * stride, (block + 1) * stride, _WIDTH):
                squares = squares + load(votes, start, _WIDTH) * load(votes, start, _WIDTH)
            store(energies, 0, squares)
            scale = np.float32(1 / math.sqrt(energies.sum() + _LEAST_ENERGY))
            own, kept = votes[block * stride :], features[image, block]
            for i in range(len(kept)):
                kept[i] = own[i] * scale
            for start in range(len(kept), length, n_bins):
                for i in range(np.uint64(n_bins)):
                    kept[i] += own[np.uint64(start) + i] * scale


@register_jitable
def _share(
    firsts: Ints, n_bins: np.int32, lows: Ints, highs: Ints, to_low: Floats, to_high: Floats
) -> None:
    """Turn each direction and size into two bins and a vote for each."""
    for i in range(len(firsts)):
        place, size = to_low[i], to_high[i]
        # A bin that is out of range, as from an infinite gradient, would write anywhere.
        above = np.int32(place if place < np.float32(n_bins + 1) else _ZERO)
        lows[i] = firsts[i] + (above if above else n_bins) - 1
        highs[i] = firsts[i] + (above if above < n_bins else 0)
        to_high[i] = (place - np.float32(above)) * size
        to_low[i] = size - to_high[i]


@register_jitable
def _measure(above: Floats, width: int, n_bins: np.float32, places: Floats, sizes: Floats) -> None:
    """Find each gradient's size, and its direction in bins from the centre of bin -1."""
    level, below = above[width:], above[2 * width :]
    for i in range(len(places)):
        across, down = level[i + 2] - level[i], below[i + 1] - above[i + 1]
        sizes[i] = np.sqrt(across * across + down * down)
        places[i] = _half_turns(across, down) * n_bins + _HALF


@register_jitable
def _half_turns(across: np.float32, down: np.float32) -> np.float32:
    """Return a line's direction, from 0 to 1."""
    is_steep = abs(down) > abs(across)
    lesser, greater = (abs(across), abs(down)) if is_steep else (abs(down), abs(across))
    slope, turn = lesser / (greater + _TINY), _ZERO
    for coefficient in _ARCTANGENT:
        turn = turn * (slope * slope) + coefficient
    turn = _HALF - turn * slope if is_steep else turn * slope
    return _ONE - turn if across * down < 0 else turn


@kernel()
def pool_directions(padded: In3D[np.float32], out: Out4D[np.float32]) -> None:
    """Fill (n_images, n_rows, n_columns, 8) with SIFT's cells, which span each image.

    A gradient is shared between the two nearest of eight directions, and of the cells' centres
    along each axis. `padded` has a further pixel on every side.
    """
    n_images, n_rows, n_columns, _ = out.shape
    height, width = padded.shape[1] - 2, padded.shape[2] - 2
    # Cells are counted from a spare one before the first, and a ninth direction wraps round.
    lefts, to_right = np.empty(width, np.uint32), np.empty(width, np.float32)
    for x in range(width):
        place = (x + 0.5) * n_columns / width + 0.5
        lefts[x], to_right[x] = 9 * int(place), place - int(place)
    places, sizes = np.empty(width, np.float32), np.empty(width, np.float32)
    line = np.empty(9 * (n_columns + 2), np.float32)
    cells = np.empty((n_rows + 2, len(line)), np.float32)
    for image in range(n_images):
        cells[:] = 0
        for y in range(height):
            above, level, below = padded[image, y], padded[image, y + 1], padded[image, y + 2]
            for x in range(width):
                across, down = level[x + 2] - level[x], below[x + 1] - above[x + 1]
                is_behind = (down < 0) | ((down == 0) & (across < 0))
                eighths = np.float32(4) * (_half_turns(across, down) + np.float32(is_behind))
                places[x] = eighths if eighths < 8 else _ZERO
                sizes[x] = np.sqrt(across * across + down * down)
            line[:] = 0
            for x in range(width):
                low = np.int32(places[x])
                upper, first = (places[x] - np.float32(low)) * sizes[x], np.uint32(lefts[x] + low)
                lower, right = sizes[x] - upper, to_right[x]
                line[first] += lower - lower * right
                line[np.uint32(first + 1)] += upper - upper * right
                line[np.uint32(first + 9)] += lower * right
                line[np.uint32(first + 10)] += upper * right
            place = (y + 0.5) * n_rows / height + 0.5
            top, bottom, share = cells[int(place)], cells[int(place) + 1], np.float32(place % 1)
            for i in range(len(line)):
                top[i] += line[i] - line[i] * share
                bottom[i] += line[i] * share
        for row in range(n_rows):
            for column in range(n_columns):
                for i in range(8):
                    out[image, row, column, i] = cells[row + 1, 9 * column + 9 + i]
                out[image, row, column, 0] += cells[row + 1, 9 * column + 17]
