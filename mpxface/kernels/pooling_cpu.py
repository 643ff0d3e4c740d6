"""Compare every patch of a face with a set of filters, and pool the responses in cells."""

import math

import numpy as np
from numba.extending import register_jitable

from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import LANES, add_pair_products, full, load, maximum, store
from mpxface.kernels.typing import Floats, In1D, In2D, In3D, Out4D

#: The side of a patch, its waves along each axis, and the coefficients that stand for it.
PATCH, N_WAVES, N_COEFFICIENTS = 5, 4, 14
#: The length of a patch's coefficients, and of a filter, as integers.
UNIT = 1024

_N_PAIRS = N_COEFFICIENTS // 2
_WIDTH = 4 * LANES


@kernel()
def pool_responses(
    padded: In3D[np.float32],
    waves: In2D[np.float32],
    frequencies: In1D[np.int64],
    across: In2D[np.float32],
    filters: In2D[np.int32],
    threshold: int,
    out: Out4D[np.int32],
) -> None:
    """Sum how far each filter's cosine with the patches, and its negative, exceeds a threshold.

    Parameters
    ----------
    padded : ndarray of shape (n_images, side + PATCH - 1, side + PATCH - 1)
    waves : ndarray of shape (N_WAVES, PATCH)
        What columns are multiplied by.
    frequencies : ndarray of shape (N_COEFFICIENTS,)
        The wave that each coefficient starts from.
    across : ndarray of shape (N_COEFFICIENTS, PATCH)
        What its rows are then multiplied by.
    filters : ndarray of shape (N_COEFFICIENTS / 2, n_filters)
        Pairs of int16. There is a multiple of 64 filters.
    threshold : int
        In `UNIT` squared.
    out : ndarray of shape (n_images, n_cells + 2, n_cells + 2, 2 * n_filters)
        Each quarter of a cell counts 9 times for that cell, 3 times for the two cells beside it
        and once for the one at its corner. The outermost cells lie beyond the image.
    """
    side, n_filters, n_across = padded.shape[1] - PATCH + 1, filters.shape[1], out.shape[1]
    half = side // (2 * (n_across - 2))
    columns = np.empty((N_WAVES, padded.shape[2]), np.float32)
    coefficients, scales = np.empty((N_COEFFICIENTS, side), np.float32), np.empty(side, np.float32)
    patches = np.empty((half, _N_PAIRS, side), np.int32)
    line = np.empty((n_across, 2 * n_filters), np.int32)
    zero, bar, three = full(_WIDTH, 0), full(_WIDTH, threshold), full(_WIDTH, 3)
    out[:] = 0
    for image in range(len(padded)):
        for row in range(side // half):
            for y in range(half):
                rows = padded[image, row * half + y :]
                _transform(rows, waves, frequencies, across, columns, coefficients)
                _normalise(coefficients, scales, patches[y])
            line[:] = 0
            for column in range(side // half):
                near, far = _nearest_cells(column)
                for first in range(0, n_filters, _WIDTH):
                    above, below = zero, zero
                    for y in range(half):
                        for x in range(np.uint64(column * half), np.uint64((column + 1) * half)):
                            cosines = zero
                            for pair in range(_N_PAIRS):
                                weights = load(filters, pair * n_filters + first, _WIDTH)
                                own = full(_WIDTH, patches[y, pair, x])
                                cosines = add_pair_products(cosines, weights, own)
                            above = above + maximum(cosines, bar)
                            below = below + maximum(zero - cosines, bar)
                    floor = full(_WIDTH, half * half * threshold)
                    for start, sums in ((first, above - floor), (first + n_filters, below - floor)):
                        at = near * 2 * n_filters + start
                        store(line, at, load(line, at, _WIDTH) + three * sums)
                        at = far * 2 * n_filters + start
                        store(line, at, load(line, at, _WIDTH) + sums)
            near, far = _nearest_cells(row)
            pooled, nearer, further = (
                line.ravel(),
                out[image, near].ravel(),
                out[image, far].ravel(),
            )
            for i in range(len(pooled)):
                nearer[i] += 3 * pooled[i]
                further[i] += pooled[i]


@register_jitable
def _nearest_cells(half_cell: int) -> tuple[int, int]:
    return half_cell // 2 + 1, half_cell // 2 + 2 * (half_cell % 2)


@register_jitable
def _transform(
    rows: Floats,
    waves: Floats,
    frequencies: In1D[np.int64],
    across: Floats,
    columns: Floats,
    coefficients: Floats,
) -> None:
    """Find the coefficients of a row of patches."""
    for wave in range(N_WAVES):
        for x in range(columns.shape[1]):
            total = np.float32(0)
            for y in range(PATCH):
                total += waves[wave, y] * rows[y, x]
            columns[wave, x] = total
    for number in range(N_COEFFICIENTS):
        source, target, taps = columns[frequencies[number]], coefficients[number], across[number]
        for x in range(len(target)):
            total = np.float32(0)
            for step in range(PATCH):
                total += taps[step] * source[x + step]
            target[x] = total


@register_jitable
def _normalise(coefficients: Floats, scales: Floats, pairs: In2D[np.int32]) -> None:
    """Scale each patch to `UNIT`, or less if it is nearly flat, and pack it in int16s."""
    scales[:] = 1
    for number in range(N_COEFFICIENTS):
        for x in range(len(scales)):
            scales[x] += coefficients[number, x] * coefficients[number, x]
    for x in range(len(scales)):
        scales[x] = np.float32(UNIT) / np.float32(math.sqrt(scales[x]))
    for pair in range(_N_PAIRS):
        for x in range(len(scales)):
            low = np.int32(coefficients[2 * pair, x] * scales[x])
            high = np.int32(coefficients[2 * pair + 1, x] * scales[x])
            pairs[pair, x] = (low & 0xFFFF) | (high << 16)
