"""Histograms of oriented gradients."""

import math
from typing import Any

import numpy as np
from numba import float32, int64
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel, reads, writes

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


@kernel(reads(float32, 3), reads(int64, 1), int64, writes(float32, 4))
def describe_gradients(
    padded: NDArray[np.float32], cells: NDArray[np.int64], n_cells: int, out: NDArray[np.float32]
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
    _, n_blocks, n_kept, n_bins = out.shape
    height, width = padded.shape[1] - 2, padded.shape[2]
    places, sizes = np.empty((2, height * width - 2), np.float32)
    # A slot at each end takes the votes that wrap round.
    n_slots = n_bins + 2
    tallies = np.empty((n_blocks * n_cells, n_slots), np.float32)
    votes = tallies.reshape(-1)
    for image in range(len(padded)):
        _measure(padded[image].reshape(-1), width, np.float32(n_bins), places, sizes)
        votes[:] = 0
        for y in range(height):
            own, where, size = cells[y * (width - 2) :], places[y * width :], sizes[y * width :]
            for x in range(width - 2):
                # A vote outside the slots, as from an infinite gradient, would write anywhere.
                slot = min(np.uint32(np.int32(where[x])), np.uint32(n_bins))
                upper = (where[x] - np.float32(slot)) * size[x]
                first = np.uint64(own[x] * n_slots + slot)
                votes[first] += size[x] - upper
                votes[first + np.uint64(1)] += upper
        for block in range(n_blocks):
            energy = _LEAST_ENERGY
            for cell in range(block * n_cells, (block + 1) * n_cells):
                tallies[cell, 1] += tallies[cell, n_bins + 1]
                tallies[cell, n_bins] += tallies[cell, 0]
                part = _ZERO
                for i in range(n_bins):
                    part += tallies[cell, i + 1] ** 2
                energy += part
            scale = np.float32(1 / math.sqrt(energy))
            out[image, block] = 0
            for cell in range(n_cells):
                kept, own_tally = (
                    out[image, block, min(cell, n_kept - 1)],
                    tallies[block * n_cells + cell],
                )
                for i in range(n_bins):
                    kept[i] += own_tally[i + 1] * scale


@register_jitable
def _measure(above: Any, width: int, n_bins: float, places: Any, sizes: Any) -> None:
    """Find each gradient's size, and its direction in slots, along one run through all the rows."""
    level, below = above[width:], above[2 * width :]
    for i in range(len(places)):
        across, down = level[i + 2] - level[i], below[i + 1] - above[i + 1]
        sizes[i] = np.sqrt(across * across + down * down)
        is_steep = abs(down) > abs(across)
        lesser, greater = (abs(across), abs(down)) if is_steep else (abs(down), abs(across))
        slope, turn = lesser / (greater + _TINY), _ZERO
        for coefficient in _ARCTANGENT:
            turn = turn * (slope * slope) + coefficient
        turn = _HALF - turn * slope if is_steep else turn * slope
        places[i] = (_ONE - turn if across * down < 0 else turn) * n_bins + _HALF
