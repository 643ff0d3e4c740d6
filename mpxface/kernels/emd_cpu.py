"""Pele and Werman's EMD-hat on circular histograms, with the ground distance cut off at 2.

Once shared mass has cancelled, moving a unit costs 2, or 1 between neighbouring bins. So the task
is to pass as much as possible between neighbours of opposite sign. Going round and passing all that
one can is optimal, provided that a first lap has settled what the last bin has left for the first.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import float64, from_dtype
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel, reads, writes
from mpxface.kernels.simd import LANES, absolute, full_like, load, store, where_greater


def tile_width(dtype: np.dtype[Any]) -> int:
    """Return how many histograms are compared at once: four registers' worth."""
    return 16 * LANES // dtype.itemsize


@register_jitable
def _pass_on(left: Any, surplus: Any) -> Any:
    """Return what is left of a bin's surplus or lack after it meets the last bin's."""
    zero, total = full_like(left, 0), left + surplus
    lowest = where_greater(zero, surplus, surplus, zero)
    highest = surplus - lowest
    total = where_greater(total, lowest, total, lowest)
    return where_greater(highest, total, total, highest)


@functools.cache
def emd_comparer(dtype: np.dtype[Any]) -> Callable[..., None]:
    """Return the kernel for one type of float."""
    real, width = from_dtype(dtype), tile_width(dtype)

    @kernel(reads(real, 3), reads(real, 4), real, writes(real, 2), variant=dtype.name)
    def compare_histograms(
        first: NDArray[Any], tiles: NDArray[Any], alpha: float, distances: NDArray[Any]
    ) -> None:
        """Sum the distances between corresponding blocks.

        Parameters
        ----------
        first : ndarray of shape (n_first, n_blocks, n_bins + 1)
            Each histogram, and then its mass.
        tiles : ndarray of shape (n_tiles, n_blocks, n_bins + 1, width)
            The same for the second set, with one to each lane.
        alpha : float
        distances : ndarray of shape (n_first, n_tiles * width)
        """
        n_tiles, n_blocks, n_slots, _ = tiles.shape
        n_bins = np.uint64(n_slots - 1)
        for tile in range(n_tiles):
            for row in range(len(first)):
                total = zero = full_like(load(tiles, 0, width), 0)
                for block in range(n_blocks):
                    start, left = (tile * n_blocks + block) * n_slots * width, zero
                    for i in range(n_bins):
                        other = load(tiles, start + np.int64(i) * width, width)
                        left = _pass_on(left, full_like(zero, first[row, block, i]) - other)
                    for i in range(n_bins):
                        other = load(tiles, start + np.int64(i) * width, width)
                        left = _pass_on(left, full_like(zero, first[row, block, i]) - other)
                        total = total + absolute(left)
                    other = load(tiles, start + np.int64(n_bins) * width, width)
                    extra = absolute(full_like(zero, first[row, block, n_bins]) - other)
                    total = total + extra * full_like(zero, 2 * alpha - 1)
                total = where_greater(total, zero, total, zero)
                store(distances, (row * n_tiles + tile) * width, total)

    return compare_histograms


@kernel(reads(float64, 1), reads(float64, 1), writes(float64, 2))
def find_flow(p: NDArray[np.float64], q: NDArray[np.float64], flow: NDArray[np.float64]) -> None:
    """Add an optimal flow from p to q to a matrix of zeros."""
    n_bins, surpluses = len(p), np.empty(len(p))
    for i in range(n_bins):
        flow[i, i], surpluses[i] = min(p[i], q[i]), p[i] - q[i]
    left = 0.0
    for i in range(n_bins):
        surplus = surpluses[i]
        left = min(max(left + surplus, min(surplus, 0.0)), max(surplus, 0.0))
    # The last bin may spend on the first only what the first lap left it.
    for i in range(n_bins):
        before, limit = (i - 1) % n_bins, abs(left) if i == 0 else np.inf
        _move(surpluses, before, i, limit, flow)
        _move(surpluses, i, before, limit, flow)
    target = 0
    for source in range(n_bins):
        while surpluses[source] > 0 and target < n_bins:
            _move(surpluses, source, target, np.inf, flow)
            target += surpluses[target] >= 0


@register_jitable
def _move(surpluses: Any, source: int, target: int, limit: float, flow: Any) -> None:
    amount = max(0.0, min(surpluses[source], -surpluses[target], limit))
    flow[source, target] += amount
    surpluses[source] -= amount
    surpluses[target] += amount
