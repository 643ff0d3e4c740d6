"""Pele and Werman's EMD-hat on circular histograms, with the ground distance cut off at 2.

Once shared mass has cancelled, moving a unit costs 2, or 1 between neighbouring bins. So the task
is to pass as much as possible between neighbours of opposite sign. Going round and passing all that
one can is optimal, provided that a first lap has settled what the last bin has left for the first.
"""

import functools
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels import simd
from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import LANES, Vector
from mpxface.kernels.typing import In1D, In3D, In4D, KernelFunction, Out2D, Scalar


def tile_width(dtype: np.dtype[Any]) -> int:
    """Return how many histograms are compared at once: four registers' worth."""
    return 16 * LANES // dtype.itemsize


@register_jitable
def _pass_on(spare: Vector, lack: Vector, surplus: Vector, zero: Vector) -> tuple[Vector, Vector]:
    """Return what a bin has to spare, and minus what it lacks, once it has met the last bin."""
    spare, lack = surplus + lack, surplus + spare
    return simd.where_greater(spare, zero, spare, zero), simd.where_greater(zero, lack, lack, zero)


@functools.cache
def emd_comparer(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the kernel for one type of float."""
    width = tile_width(dtype)

    @kernel(dtype)
    def compare_histograms(
        first: In3D[Any], tiles: In4D[Any], alpha: Scalar[Any], distances: Out2D[Any]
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
                # LLVM takes two instructions for a maximum with a zero that it can see.
                total = zero = simd.full_like(simd.load(tiles, 0, width), alpha - alpha)
                one = zero + simd.full_like(zero, 1)
                for block in range(n_blocks):
                    start, spare, lack = (tile * n_blocks + block) * n_slots * width, zero, zero
                    for i in range(n_bins):
                        other = simd.load(tiles, start + np.int64(i) * width, width)
                        surplus = simd.full_like(zero, first[row, block, i]) - other
                        spare, lack = _pass_on(spare, lack, surplus, zero)
                    for i in range(n_bins):
                        other = simd.load(tiles, start + np.int64(i) * width, width)
                        surplus = simd.full_like(zero, first[row, block, i]) - other
                        spare, lack = _pass_on(spare, lack, surplus, zero)
                        # The same sum as a plain addition, on a unit that is less busy.
                        total = simd.multiply_add(one, spare - lack, total)
                    other = simd.load(tiles, start + np.int64(n_bins) * width, width)
                    extra = simd.absolute(simd.full_like(zero, first[row, block, n_bins]) - other)
                    total = total + extra * simd.full_like(zero, 2 * alpha - 1)
                total = simd.where_greater(total, zero, total, zero)
                simd.store(distances, (row * n_tiles + tile) * width, total)

    return compare_histograms


@kernel()
def find_flow(p: In1D[np.float64], q: In1D[np.float64], flow: Out2D[np.float64]) -> None:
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
def _move(
    surpluses: NDArray[np.float64],
    source: int,
    target: int,
    limit: float,
    flow: NDArray[np.float64],
) -> None:
    amount = max(0.0, min(surpluses[source], -surpluses[target], limit))
    flow[source, target] += amount
    surpluses[source] -= amount
    surpluses[target] += amount
