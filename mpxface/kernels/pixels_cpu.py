"""Per-image preparation for the matching kernels."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel
from mpxface.kernels.typing import In2D, In3D, Out1D, Out2D, Out3D

# In images scaled to about 255, fainter patches would underflow float32.
_FAINTEST_SQUARED_LENGTH = 1e-30


@kernel()
def rescale_images(images: In2D[np.float64], tolerance: float, rescaled: Out2D[np.float32]) -> bool:
    """Scale each flat image on its own, and return whether all of them were 8-bit.

    An 8-bit image, be it stored as 0..1, 0..255 or 0..65535, becomes whole numbers 0..255. Any
    other is multiplied by a power of two, which keeps its products within float32's range.
    """
    all_8_bit = True
    for index in range(len(images)):
        image, out = images[index], rescaled[index]
        is_8_bit = False
        for factor in (255.0, 1.0, 1 / 257):
            n_misfits = 0
            for pixel in range(len(image)):
                value = image[pixel] * factor
                level = np.rint(value)
                out[pixel] = level
                off_level = abs(value - level) > tolerance * (level != 0)
                n_misfits += off_level | (level < 0) | (level > 255)
            if n_misfits == 0:
                is_8_bit = True
                break
        if not is_8_bit:
            all_8_bit = False
            largest = 0.0
            for pixel in range(len(image)):
                largest = max(largest, abs(image[pixel]))
            factor = math.ldexp(1.0, min(8 - math.frexp(largest)[1], 1000))
            for pixel in range(len(image)):
                out[pixel] = image[pixel] * factor
    return all_8_bit


@kernel()
def invert_patch_norms(
    images: In3D[np.float32], patch_size: int, inverse_norms: Out3D[np.float32]
) -> None:
    """Write 1 / length of the patch at each top-left corner, or 0 for an all-zero patch.

    Corners too near the right edge for a patch get values that mean nothing.
    """
    n_images, height, width = images.shape
    # Loops over the flattened image are long enough to vectorise well; loops over rows are not.
    n_columns = (height - patch_size + 1) * width
    n_corners = n_columns - patch_size + 1
    squares, column_sums, sums = np.empty(height * width), np.empty(n_columns), np.empty(n_corners)
    for index in range(n_images):
        pixels, out = images[index].reshape(-1), inverse_norms[index].reshape(-1)
        for pixel in range(len(pixels)):
            squares[pixel] = np.float64(pixels[pixel]) * pixels[pixel]
        _sum_shifted(squares, patch_size, width, column_sums)
        _sum_shifted(column_sums, patch_size, 1, sums)
        for corner in range(n_corners):
            total = sums[corner]
            out[corner] = 1 / math.sqrt(total) if total > _FAINTEST_SQUARED_LENGTH else 0


@register_jitable
def _sum_shifted(
    values: NDArray[np.float64], n_terms: int, step: int, sums: NDArray[np.float64]
) -> None:
    sums[:] = 0
    for term in range(n_terms):
        shifted = values[term * step :]
        for index in range(len(sums)):
            sums[index] += shifted[index]


@kernel()
def fingerprint_images(images: In2D[np.float32], fingerprints: Out1D[np.float64]) -> None:
    """Write one number per flat image that depends on its content but not on its brightness."""
    golden_ratio = (1 + math.sqrt(5)) / 2
    for index in range(len(images)):
        projection = squared_length = 0.0
        for pixel in range(images.shape[1]):
            value, phase = np.float64(images[index, pixel]), pixel * golden_ratio
            projection += value * (phase - np.floor(phase) - 0.5)
            squared_length += value * value
        fingerprints[index] = projection / math.sqrt(squared_length) if squared_length else 0.0
