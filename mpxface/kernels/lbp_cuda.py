"""Local binary patterns on the GPU: the twin of `lbp_cpu.pattern_coder`."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.kernels.runtime_cuda import WARP, Kernel, cuda, inlined, kernel
from mpxface.kernels.typing import In1D, In2D, In3D, KernelFunction, Out4D


def pattern_coder(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the function that does as `lbp_cpu.pattern_coder`'s kernel does."""

    def code(
        images: NDArray[Any],
        radii: NDArray[np.int64],
        table: NDArray[np.uint8],
        codes: NDArray[np.uint8],
    ) -> None:
        n_columns = codes.size // codes.shape[2]
        table = table if len(table) else np.arange(256, dtype=np.uint8)
        column_kernel(dtype).launch(math.ceil(n_columns / WARP), images, radii, table, codes)

    return code


@inlined
def _read_row(image: In2D[Any], y: int, x: int, radius: int) -> tuple[float, float, float]:
    """Return a pixel between its two neighbours, repeating the image's edges."""
    height, width = image.shape
    row = min(max(y, 0), height - 1)
    return image[row, max(x - radius, 0)], image[row, x], image[row, min(x + radius, width - 1)]


@functools.cache
def column_kernel(dtype: np.dtype[Any]) -> Kernel:
    """Return the kernel for one type of pixel."""

    @kernel(dtype)
    def code_columns(
        images: In3D[Any], radii: In1D[np.int64], table: In1D[np.uint8], codes: Out4D[np.uint8]
    ) -> None:
        """Code a column to a thread.

        The 3x3 neighbourhood slides down in registers a radius at a time, so a code takes three
        loads whatever the radius, and a warp's loads lie side by side.
        """
        n_images, n_radii, n_rows, n_columns = codes.shape
        rest, column = divmod(cuda.blockIdx.x * WARP + cuda.threadIdx.x, n_columns)
        number, which = divmod(rest, n_radii)
        if number >= n_images:
            return
        image, radius, border = images[number], radii[which], (images.shape[2] - n_columns) // 2
        x = column + border
        for first in range(radius):
            above = _read_row(image, first + border - radius, x, radius)
            level = _read_row(image, first + border, x, radius)
            for y in range(first, n_rows, radius):
                below, centre = _read_row(image, y + border + radius, x, radius), level[1]
                codes[number, which, y, column] = table[
                    (above[0] <= centre)
                    | (above[1] <= centre) << 1
                    | (above[2] <= centre) << 2
                    | (level[2] <= centre) << 3
                    | (below[2] <= centre) << 4
                    | (below[1] <= centre) << 5
                    | (below[0] <= centre) << 6
                    | (level[0] <= centre) << 7
                ]
                above, level = level, below

    return code_columns
