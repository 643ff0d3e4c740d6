"""Separable re-sampling with given weights."""

import functools
from typing import Any

import numpy as np

from mpxface.kernels.compiler import kernel
from mpxface.kernels.typing import In2D, In3D, KernelFunction, Out3D


@functools.cache
def resampler(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the kernel for one type of pixel."""

    @kernel(dtype)
    def resample(
        images: In3D[Any],
        row_spans: In2D[np.int64],
        row_weights: In2D[np.float64],
        column_spans: In2D[np.int64],
        column_weights: In2D[np.float64],
        out: Out3D[np.float32],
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
