"""Separable re-sampling with given weights."""

import functools
from typing import Any

import numpy as np
from numba import float32, float64, from_dtype, int64
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel, reads, writes
from mpxface.kernels.typing import KernelFunction

_AXIS = reads(int64, 2), reads(float64, 2)


@functools.cache
def resampler(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the kernel for one type of pixel."""

    @kernel(reads(from_dtype(dtype), 3), *_AXIS, *_AXIS, writes(float32, 3), variant=dtype.name)
    def resample(
        images: NDArray[Any],
        row_spans: NDArray[np.int64],
        row_weights: NDArray[np.float64],
        column_spans: NDArray[np.int64],
        column_weights: NDArray[np.float64],
        out: NDArray[np.float32],
    ) -> None:
        """Along each axis, output i weighs `spans[i, 1]` inputs from `spans[i, 0]` on."""
        line = np.empty(images.shape[2])
        for image in range(len(images)):
            for row in range(len(row_spans)):
                line[:] = 0
                for tap in range(row_spans[row, 1]):
                    pixels, weight = images[image, row_spans[row, 0] + tap], row_weights[row, tap]
                    for x in range(len(line)):
                        line[x] += weight * pixels[x]
                for column in range(len(column_spans)):
                    total, first = 0.0, column_spans[column, 0]
                    for tap in range(column_spans[column, 1]):
                        total += column_weights[column, tap] * line[np.uint64(first + tap)]
                    out[image, row, column] = total

    return resample
