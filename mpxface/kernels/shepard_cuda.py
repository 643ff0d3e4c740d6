"""Shepard's similarity on the GPU: the twin of `shepard_cpu`, tiled like a matrix product."""

import functools
import math
from typing import Any

import numpy as np
from numba import float64, int32, int64, uint32, uint64
from numpy.typing import NDArray

from mpxface.kernels.runtime_cuda import WARP, Kernel, cuda, inlined, kernel, multiply_doubles
from mpxface.kernels.shepard_cpu import FARTHEST, SERIES, WEIGHTS, rounder_for
from mpxface.kernels.typing import DeviceArray, In1D, In2D, Out2D

# A block compares 16 probes with 32 rows, and each of its 4 by 8 threads takes 4 by 4 of the pairs.
_SIDE, _DOWN, _ACROSS = 4, 4, 8
_N_PROBES, _N_ROWS = _SIDE * _DOWN, _SIDE * _ACROSS
# The spare column spreads a tile's rows over the banks.
_PITCH = WARP + 1
# The last of these weights is zero, like all that follow, and each has a bank to itself.
_N_WEIGHTS = 17
_WEIGHTS = WEIGHTS[:_N_WEIGHTS].astype(np.int32)


def compare_bytes(
    probes: NDArray[Any], gallery: DeviceArray, first: int, out: NDArray[np.float64]
) -> None:
    """Do as `shepard_cpu.compare_bytes` does."""
    out[:, first : first + len(gallery)] = _sum_terms(probes, gallery, 0.0) / WEIGHTS[0]


def compare_floats(
    probes: NDArray[Any], gallery: DeviceArray, first: int, out: NDArray[np.float64]
) -> None:
    """Do as `shepard_cpu.compare_floats` does."""
    rounder = rounder_for(probes.shape[1])
    totals = _sum_terms(probes, gallery, rounder)
    out[:, first : first + len(gallery)] = totals * np.spacing(rounder)


def _sum_terms(probes: NDArray[Any], gallery: DeviceArray, rounder: float) -> NDArray[np.int64]:
    totals = np.empty((len(probes), len(gallery)), np.int64)
    n_blocks = math.ceil(len(probes) / _N_PROBES) * math.ceil(len(gallery) / _N_ROWS)
    tile_kernel(probes.dtype == np.int8).launch(
        n_blocks, probes, gallery, _WEIGHTS, rounder, totals
    )
    return totals


@inlined
def _float_term(gap: float, rounder: float) -> np.int64:
    root = 0.0
    for coefficient in SERIES:
        root = multiply_doubles(root, min(gap, FARTHEST)) + coefficient
    for _ in range(8):
        root = multiply_doubles(root, root)
    return np.float64(root + rounder).view(np.int64) - np.float64(rounder).view(np.int64)


@functools.cache
def tile_kernel(is_bytes: bool) -> Kernel:
    """Return the kernel for bytes or for floats."""
    staged, partial = (int32, int32) if is_bytes else (float64, int64)

    @kernel(np.int8 if is_bytes else np.float64)
    def sum_terms(
        probes: In2D[Any],
        gallery: In2D[Any],
        weights: In1D[np.int32],
        rounder: float,
        totals: Out2D[np.int64],
    ) -> None:
        """Sum a tile of pairs' terms, in fixed point, `WARP` features at a time."""
        probe_tile = cuda.shared.array((_N_PROBES, _PITCH), staged)
        row_tile = cuda.shared.array((_N_ROWS, _PITCH), staged)
        table = cuda.shared.array(_N_WEIGHTS, int32)
        recent = cuda.local.array((_SIDE, _SIDE), partial)
        sums = cuda.local.array((_SIDE, _SIDE), int64)
        n_probes, n_rows = totals.shape
        thread, n_features = cuda.threadIdx.x, probes.shape[1]
        across, down = divmod(cuda.blockIdx.x, (n_probes + _N_PROBES - 1) // _N_PROBES)
        top, left, y, x = down * _N_PROBES, across * _N_ROWS, thread // _ACROSS, thread % _ACROSS
        if thread < _N_WEIGHTS:
            table[thread] = weights[thread]
        for i in range(_SIDE):
            for j in range(_SIDE):
                sums[i, j] = 0

        for start in range(0, n_features, WARP):
            feature = uint64(min(start + thread, n_features - 1))
            cuda.syncthreads()
            for i in range(_N_PROBES):
                probe_tile[i, thread] = staged(probes[uint64(min(top + i, n_probes - 1)), feature])
            for j in range(_N_ROWS):
                row_tile[j, thread] = staged(gallery[uint64(min(left + j, n_rows - 1)), feature])
            cuda.syncthreads()
            if top + y >= n_probes or left + x >= n_rows:
                continue
            for i in range(_SIDE):
                for j in range(_SIDE):
                    recent[i, j] = 0
            for k in range(min(WARP, n_features - start)):
                for i in range(_SIDE):
                    for j in range(_SIDE):
                        gap = probe_tile[y + i * _DOWN, k] - row_tile[x + j * _ACROSS, k]
                        if is_bytes:
                            recent[i, j] += table[
                                min(uint32(abs(int32(gap))), uint32(_N_WEIGHTS - 1))
                            ]
                        else:
                            recent[i, j] += _float_term(abs(gap), rounder)
            for i in range(_SIDE):
                for j in range(_SIDE):
                    sums[i, j] += recent[i, j]

        for i in range(_SIDE):
            for j in range(_SIDE):
                probe, row = top + y + i * _DOWN, left + x + j * _ACROSS
                if probe < n_probes and row < n_rows:
                    totals[probe, row] = sums[i, j]

    return sum_terms
