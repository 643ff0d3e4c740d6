"""EMD-hat on the GPU: the twin of `emd_cpu.emd_comparer`, with the same steps in the same order."""

import functools
import math
from typing import Any

import numpy as np
from numba import from_dtype

from mpxface.kernels.runtime_cuda import WARP, Kernel, cuda, kernel, multiply, multiply_doubles
from mpxface.kernels.typing import DeviceArray, In3D, In4D, KernelFunction, Out2D, Scalar

# A thread keeps this many rows by this many columns of pairs in registers, which share their loads.
_SIDE = 4
_WIDTH = _SIDE * WARP


def tile_width(dtype: np.dtype[Any]) -> int:
    """Return how many histograms a block compares at once."""
    return _WIDTH


def emd_comparer(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the function that does as `emd_cpu.emd_comparer`'s kernel does."""

    def compare(
        first: DeviceArray, tiles: DeviceArray, alpha: float, distances: DeviceArray
    ) -> None:
        n_blocks = math.ceil(len(first) / _SIDE) * len(tiles)
        extra_cost = 2 * float(dtype.type(alpha)) - 1
        tile_kernel(dtype).launch(n_blocks, first, tiles, extra_cost, distances)

    return compare


@functools.cache
def tile_kernel(dtype: np.dtype[Any]) -> Kernel:
    """Return the kernel for one type of float."""
    real, is_single = from_dtype(dtype), dtype == np.float32

    @kernel(dtype)
    def compare_histograms(
        first: In3D[Any], tiles: In4D[Any], extra_cost: Scalar[Any], distances: Out2D[Any]
    ) -> None:
        """Compare `_SIDE` rows of the first set with one tile of the second."""
        spare = cuda.local.array((_SIDE, _SIDE), real)
        lack = cuda.local.array((_SIDE, _SIDE), real)
        totals = cuda.local.array((_SIDE, _SIDE), real)
        n_rows, n_blocks, n_slots = first.shape
        tile, batch = divmod(cuda.blockIdx.x, (n_rows + _SIDE - 1) // _SIDE)
        top, thread, zero = batch * _SIDE, cuda.threadIdx.x, real(0)
        for i in range(_SIDE):
            for j in range(_SIDE):
                totals[i, j] = 0

        for block in range(n_blocks):
            for i in range(_SIDE):
                for j in range(_SIDE):
                    spare[i, j] = lack[i, j] = 0
            for lap in range(2):
                for slot in range(n_slots - 1):
                    for i in range(_SIDE):
                        own = first[min(top + i, n_rows - 1), block, slot]
                        for j in range(_SIDE):
                            surplus = own - tiles[tile, block, slot, thread + j * WARP]
                            left, wanted = surplus + lack[i, j], surplus + spare[i, j]
                            spare[i, j], lack[i, j] = max(left, zero), min(wanted, zero)
                            if lap:
                                totals[i, j] += spare[i, j] - lack[i, j]
            for i in range(_SIDE):
                mass = first[min(top + i, n_rows - 1), block, n_slots - 1]
                for j in range(_SIDE):
                    extra = abs(mass - tiles[tile, block, n_slots - 1, thread + j * WARP])
                    if is_single:
                        totals[i, j] += multiply(np.float32(extra), np.float32(extra_cost))
                    else:
                        totals[i, j] += real(multiply_doubles(extra, extra_cost))

        for i in range(_SIDE):
            for j in range(_SIDE):
                if top + i < n_rows:
                    distances[top + i, tile * _WIDTH + j * WARP + thread] = max(totals[i, j], zero)

    return compare_histograms
