"""Train a self-organising map, and find the nodes nearest to windows of images.

Feature j of sample i is ``values[starts[i] + offsets[j]]``, which serves for the rows of a table
and for overlapping windows alike. Each vector lane adds in the same order, so results do not depend
on the vectors' width.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import (
    LANES,
    full,
    least_lane,
    load,
    multiply_add,
    square_root,
    store,
    where_greater,
)
from mpxface.kernels.typing import Floats, In1D, In2D, Out1D, Out2D, Out3D, Scalar

#: The nodes that `train_map` holds in registers at once.
BLOCK = 2 * LANES
#: The `damping` that leaves samples as they are.
RAW = -1.0

_TILE = 8 * LANES
# Weaker pulls move nothing in float32, and would lead to slow subnormal numbers.
_LEAST_PULL = 1e-12
_ZERO, _FAR = np.float32(0), np.float32(np.inf)


@kernel()
def train_map(
    samples: In2D[np.float32],
    order: In1D[np.int64],
    schedule: In2D[np.float64],
    n_rows: int,
    n_columns: int,
    nodes: Out3D[np.float32],
) -> None:
    """Apply Kohonen's online rule for each sample in `order`.

    One pass over the nodes both pulls them towards the last sample and measures them against the
    next.

    Parameters
    ----------
    samples : ndarray of shape (n_samples, n_features)
    order : ndarray of shape (n_steps,)
    schedule : ndarray of shape (n_steps, 2)
        Each step's learning rate, and the Gaussian neighbourhood's value one node away.
    n_rows, n_columns : int
    nodes : ndarray of shape (n_blocks, n_features, BLOCK)
        The map row by row, and then any finite padding.
    """
    n_blocks, n_features, _ = nodes.shape
    # Padding starts infinitely far from every sample.
    least_distances, numbers = np.zeros((2, n_blocks * BLOCK), np.float32)
    for node in range(len(numbers)):
        numbers[node] = node
        least_distances[node] = _ZERO if node < n_rows * n_columns else _FAR
    reach = max(n_rows, n_columns)
    gaussian = np.zeros(2 * reach + LANES, np.float32)
    pulls = np.zeros(len(numbers) + LANES, np.float32)
    last = order[0]
    for step in range(len(order) + 1):
        current = order[min(step, len(order) - 1)]
        least, nearest = full(BLOCK, _FAR), full(BLOCK, _ZERO)
        for block in range(n_blocks):
            pull = load(pulls, block * BLOCK, BLOCK)
            distance = load(least_distances, block * BLOCK, BLOCK)
            for feature in range(np.uint64(n_features)):
                place = (block * n_features + np.int64(feature)) * BLOCK
                weight = load(nodes, place, BLOCK)
                weight = multiply_add(pull, full(BLOCK, samples[last, feature]) - weight, weight)
                store(nodes, place, weight)
                gap = full(BLOCK, samples[current, feature]) - weight
                distance = multiply_add(gap, gap, distance)
            nearest = where_greater(least, distance, load(numbers, block * BLOCK, BLOCK), nearest)
            least = where_greater(least, distance, distance, least)
        if step == len(order):
            break
        tied = where_greater(least, full(BLOCK, least_lane(least)), full(BLOCK, _FAR), nearest)
        winner = np.uint32(least_lane(tied))
        row = np.int64(winner // np.uint32(n_columns))
        column = np.int64(winner % np.uint32(n_columns))
        _fill_gaussian(gaussian, reach, schedule[step, 1])
        for other in range(n_rows):
            strength = full(LANES, np.float32(schedule[step, 0]) * gaussian[reach + other - row])
            # What runs past the end of a row is overwritten by the next.
            for start in range(0, n_columns, LANES):
                across = load(gaussian, reach + start - column, LANES)
                store(pulls, other * n_columns + start, strength * across)
        last = current


@register_jitable
def _fill_gaussian(gaussian: Floats, middle: int, ratio: float) -> None:
    """Put `ratio` to the power k squared at k places either side of the middle."""
    height, factor = 1.0, ratio
    for k in range(middle):
        gaussian[middle - k] = gaussian[middle + k] = height
        height = height * factor if height * factor >= _LEAST_PULL else 0.0
        factor = max(factor * (ratio * ratio), _LEAST_PULL**2)


@kernel()
def cut_samples(
    values: In1D[np.float32],
    starts: In1D[np.int64],
    offsets: In1D[np.int64],
    damping: Scalar[np.float32],
    samples: Out2D[np.float32],
) -> None:
    """Fill (n_samples, n_features) with the samples as `find_winners` sees them."""
    tile = np.zeros((len(offsets), _TILE), np.float32)
    for first in range(0, len(starts), _TILE):
        _fill_tile(tile, values, starts[first : first + _TILE], offsets, damping)
        for lane in range(min(_TILE, len(starts) - first)):
            for feature in range(len(offsets)):
                samples[first + lane, feature] = tile[feature, lane]


@kernel()
def find_winners(
    values: In1D[np.float32],
    starts: In1D[np.int64],
    offsets: In1D[np.int64],
    damping: Scalar[np.float32],
    nodes: In2D[np.float32],
    winners: Out1D[np.int32],
) -> None:
    """Find each sample's nearest node, the first of any that tie.

    Unless `damping` is `RAW`, a sample x is first made (x - mean) / sqrt(variance + damping).
    """
    n_nodes, n_features = nodes.shape
    tile, found = np.zeros((n_features, _TILE), np.float32), np.empty(_TILE, np.int32)
    for first in range(0, len(starts), _TILE):
        _fill_tile(tile, values, starts[first : first + _TILE], offsets, damping)
        least, nearest = full(_TILE, _FAR), full(_TILE, 0)
        for node in range(n_nodes):
            distance = full(_TILE, _ZERO)
            for feature in range(np.uint64(n_features)):
                sample = load(tile, feature * np.uint64(_TILE), _TILE)
                gap = full(_TILE, nodes[node, feature]) - sample
                distance = multiply_add(gap, gap, distance)
            nearest = where_greater(least, distance, full(_TILE, node), nearest)
            least = where_greater(least, distance, distance, least)
        store(found, 0, nearest)
        for lane in range(min(_TILE, len(starts) - first)):
            winners[first + lane] = found[lane]


@register_jitable
def _fill_tile(
    tile: Floats,
    values: Floats,
    starts: NDArray[np.int64],
    offsets: NDArray[np.int64],
    damping: float,
) -> None:
    """Put a sample in each lane."""
    for feature in range(len(offsets)):
        offset = offsets[feature]
        for lane in range(len(starts)):
            tile[feature, lane] = values[np.uint64(starts[lane] + offset)]
    if damping == RAW:
        return
    total = squares = full(_TILE, _ZERO)
    count = full(_TILE, np.float32(len(offsets)))
    for feature in range(len(offsets)):
        total = total + load(tile, feature * _TILE, _TILE)
    mean = total / count
    for feature in range(len(offsets)):
        gap = load(tile, feature * _TILE, _TILE) - mean
        squares = multiply_add(gap, gap, squares)
    scale = full(_TILE, np.float32(1)) / square_root(squares / count + full(_TILE, damping))
    for feature in range(len(offsets)):
        store(tile, feature * _TILE, (load(tile, feature * _TILE, _TILE) - mean) * scale)
