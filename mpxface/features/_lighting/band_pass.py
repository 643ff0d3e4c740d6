"""Filters that keep a face's structure and lose most of its lighting.

Light multiplies a face's reflectance and varies slowly, so local differences of the logarithm
cancel it. A tanh then keeps highlights and shadow edges from outweighing everything else. Each
filter maps a (n, height, width) stack in grey levels to float32 within -1..1, an image at a time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

# Added before the logarithm, so that noise in the darkest levels is not blown up.
_BLACK_LEVEL = 3


def relative_brightness(levels: NDArray[Any]) -> NDArray[np.float32]:
    """Scale each image so that its brightest pixel is 1."""
    brightest = levels.max(axis=(1, 2), keepdims=True).astype(np.float32)
    return levels / np.where(brightest > 0, brightest, np.float32(1))


def fine_detail(levels: NDArray[Any]) -> NDArray[np.float32]:
    """Compare each pixel with its nearest neighbours on all sides."""
    logs = _logarithm(levels)
    return np.tanh(5 * (logs - ndimage.gaussian_filter(logs, 0.7, mode="nearest", axes=(1, 2))))


def horizontal_edges(levels: NDArray[Any]) -> NDArray[np.float32]:
    """Compare the pixels above and below, which finds brows, eyes and lips however a head turns."""
    logs = np.pad(_logarithm(levels), ((0, 0), (1, 1), (1, 1)), mode="edge")
    steps = logs[:, 2:] - logs[:, :-2]
    smoothed = (steps[..., :-2] + steps[..., 2:] + 6 * steps[..., 1:-1]) / 8
    return np.tanh(2 * smoothed)


def _logarithm(levels: NDArray[Any]) -> NDArray[np.float32]:
    return np.log(levels + np.float32(_BLACK_LEVEL))
