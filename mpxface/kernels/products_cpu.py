"""Exact dot products of rows of bytes, from x86's multiplication of int16 pairs.

That takes four times as many products in an instruction as float64 does.
"""

import numpy as np

from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import LANES, add_pair_products, full, load, store
from mpxface.kernels.typing import In2D, In3D, Out1D, Out2D

#: The gallery rows in a tile: two registers' worth.
TILE_ROWS = 2 * LANES

_N_PROBES = 4
# So many pairs of a tile stay in the level-1 cache, and their products fit an int32.
_RUN_PAIRS = 2048 // LANES
# So many products fit an int32.
_RUN_BYTES = 2**15


@kernel()
def multiply_bytes(
    probes: In2D[np.uint8],
    tiles: In3D[np.int32],
    products: Out2D[np.float64],
    squares: Out1D[np.int64],
) -> None:
    """Multiply each probe by each gallery row, and by itself.

    Parameters
    ----------
    probes : ndarray of shape (n_probes, n_features)
    tiles : ndarray of shape (n_tiles, n_pairs, TILE_ROWS)
        Two neighbouring features of each gallery row, as int16s.
    products : ndarray of shape (n_probes, n_tiles * TILE_ROWS)
    squares : ndarray of shape (n_probes,)
    """
    n_probes, (n_tiles, n_pairs, _) = len(probes), tiles.shape
    n_padded = n_probes + -n_probes % _N_PROBES
    widened = np.zeros((n_padded, 2 * _RUN_PAIRS), np.int16)
    pairs, sums = widened.view(np.int32), np.empty((n_padded, n_tiles * TILE_ROWS), np.int32)
    products[:], squares[:] = 0, 0
    for first in range(0, n_pairs, _RUN_PAIRS):
        for probe in range(n_probes):
            run, square = probes[probe, 2 * first : 2 * (first + _RUN_PAIRS)], np.int32(0)
            for i in range(len(run)):
                widened[probe, i] = run[i]
                square = np.int32(square + np.int32(run[i]) * np.int32(run[i]))
            squares[probe] += square
        # An int32 has room for 64 runs.
        is_fresh, is_full = first % (64 * _RUN_PAIRS) == 0, first // _RUN_PAIRS % 64 == 63
        if is_fresh:
            sums[:] = 0
        for tile in range(n_tiles):
            for probe in range(0, n_padded, _N_PROBES):
                at, pitch = (probe * n_tiles + tile) * TILE_ROWS, n_tiles * TILE_ROWS
                a, b = load(sums, at, TILE_ROWS), load(sums, at + pitch, TILE_ROWS)
                c, d = load(sums, at + 2 * pitch, TILE_ROWS), load(sums, at + 3 * pitch, TILE_ROWS)
                for i in range(min(_RUN_PAIRS, n_pairs - first)):
                    rows = load(tiles, (tile * n_pairs + first + i) * TILE_ROWS, TILE_ROWS)
                    a = add_pair_products(a, rows, full(TILE_ROWS, pairs[probe, i]))
                    b = add_pair_products(b, rows, full(TILE_ROWS, pairs[probe + 1, i]))
                    c = add_pair_products(c, rows, full(TILE_ROWS, pairs[probe + 2, i]))
                    d = add_pair_products(d, rows, full(TILE_ROWS, pairs[probe + 3, i]))
                store(sums, at, a)
                store(sums, at + pitch, b)
                store(sums, at + 2 * pitch, c)
                store(sums, at + 3 * pitch, d)
        if is_full or first + _RUN_PAIRS >= n_pairs:
            for probe in range(n_probes):
                for row in range(products.shape[1]):
                    products[probe, row] += sums[probe, row]


@kernel()
def multiply_by_few(rows: In2D[np.uint8], few: In2D[np.uint8], products: Out2D[np.float64]) -> None:
    """Fill in ``rows @ few.T``, for too few to fill a tile."""
    for number, row in enumerate(rows):
        for column, other in enumerate(few):
            products[number, column] = 0
            for first in range(0, len(row), _RUN_BYTES):
                left, right = row[first : first + _RUN_BYTES], other[first : first + _RUN_BYTES]
                total = np.int32(0)
                for i in range(len(left)):
                    total = np.int32(total + np.int32(left[i]) * np.int32(right[i]))
                products[number, column] += total
