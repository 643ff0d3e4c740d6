"""Grey levels: the one rule for what an image's numbers mean, and resampling under it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

#: How far from a whole grey level still counts as one. It covers k / 255 stored as float32.
LEVEL_TOLERANCE = 1e-4

_EACH_IMAGE: dict[str, Any] = {"axis": (-2, -1), "keepdims": True}


def to_grey_levels(images: NDArray[Any]) -> NDArray[Any]:
    """Express each image in grey levels, 0 being black and 255 white.

    uint16 spans 0..65535, a float image lying within 0..1 spans 0..1, and anything else 0..255. An
    image of fractions that spills from 0..1 by no more than 1 still spans 0..1.

    Parameters
    ----------
    images : ndarray of shape (..., height, width)

    Returns
    -------
    ndarray of the same shape
        uint8 if that loses nothing, and float32 otherwise.
    """
    if images.dtype == np.uint8:
        return images
    levels = images.astype(np.float32)
    if images.dtype.type is np.uint16:
        levels /= 257
    elif images.dtype.kind in "bf":
        levels *= (255 // white_of(levels)).astype(np.float32)
    return snap_to_8_bit(levels)


def white_of(images: NDArray[Any]) -> NDArray[np.int64]:
    """Return each image's value of white, 1, 255 or 65535, in an array that broadcasts with it."""
    if images.dtype.kind not in "bf":
        return np.full((*images.shape[:-2], 1, 1), 65535 if images.dtype.type is np.uint16 else 255)
    lowest, highest = images.min(**_EACH_IMAGE), images.max(**_EACH_IMAGE)
    # Noise, a filter or a scaler fitted on other images takes a few pixels past 0..1.
    if (spills := (lowest >= -1) & (highest <= 2) & ((lowest < 0) | (highest > 1))).any():
        spills &= (images % 1 != 0).any(**_EACH_IMAGE)
    return np.where((lowest >= 0) & (highest <= 1) | spills, 1, 255)


def to_8_bit(levels: NDArray[Any]) -> NDArray[np.uint8]:
    """Round a deep image, first stretching it, since 12-bit data fills little of a 16-bit range."""
    if levels.dtype == np.uint8:
        return levels
    levels = np.nan_to_num(levels, posinf=0, neginf=0)
    levels -= levels.min(initial=0)
    return np.rint(levels * (255 / (levels.max() or 1))).astype(np.uint8)


def photo_to_8_bit(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Make a grey or colour image of any type 8-bit, with one scale for all its channels."""
    return to_8_bit(to_grey_levels(pixels.reshape(len(pixels), -1))).reshape(pixels.shape)


def lift_to_zero(levels: NDArray[Any]) -> NDArray[Any]:
    """Brighten each image that goes below zero, so that it starts there and has a logarithm."""
    return levels - levels.min(initial=0, **_EACH_IMAGE)


def as_bytes(values: NDArray[Any]) -> NDArray[np.uint8] | None:
    """Return finite values as uint8, or None unless they are all whole numbers from 0 to 255."""
    if values.dtype == np.uint8:
        return values
    octets = values.clip(0, 255).astype(np.uint8)
    return octets if np.array_equal(octets, values) else None


def snap_to_8_bit(levels: NDArray[Any]) -> NDArray[Any]:
    """Return grey levels as uint8 if that loses nothing."""
    if levels.dtype == np.uint8:
        return levels
    # One row is enough to rule most filtered images out.
    middles = levels[..., levels.shape[-2] // 2, :]
    if (np.abs(middles - np.rint(middles)) > LEVEL_TOLERANCE).any(axis=-1).all():
        return levels
    whole = np.rint(levels).clip(0, 255)
    is_8_bit = (np.abs(levels - whole) <= LEVEL_TOLERANCE).all(**_EACH_IMAGE)
    return whole.astype(np.uint8) if is_8_bit.all() else np.where(is_8_bit, whole, levels)


def resize(
    image: NDArray[Any], image_shape: tuple[int, int] | None, smoothing: str = "bicubic"
) -> NDArray[Any]:
    """Resample an image to (height, width) grey levels with an anti-aliased filter."""
    if image_shape is None or image.shape == image_shape:
        return image
    return resample(to_grey_levels(image), image_shape, smoothing)


def resample(
    levels: NDArray[Any], image_shape: tuple[int, int], smoothing: str = "bicubic"
) -> NDArray[Any]:
    """Resize an image that is in grey levels already, however dark it is."""
    image = Image.fromarray(snap_to_8_bit(levels))
    return np.asarray(image.resize(image_shape[::-1], Image.Resampling[smoothing.upper()]))


def resample_stack(levels: NDArray[Any], image_shape: tuple[int, int]) -> NDArray[Any]:
    """`resample` each of (n, height, width) images."""
    (n_images, height, width), (new_height, new_width) = levels.shape, image_shape
    if levels.dtype != np.uint8 or height != width or new_height != new_width:
        return np.stack([resample(image, image_shape) for image in levels])
    # Pillow resizes a square along rows and then columns, so each pass can take all at once.
    narrow = resample(levels.reshape(-1, width), (n_images * height, new_width))
    abreast = narrow.reshape(n_images, height, -1).swapaxes(0, 1).reshape(height, -1)
    short = resample(abreast, (new_height, n_images * new_width))
    return np.ascontiguousarray(short.reshape(new_height, n_images, -1).swapaxes(0, 1))
