"""Turn images of any dtype into the arrays that the matching kernels read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mpxface._estimators.macropixel.grid import Grid
from mpxface._utils.batches import batch_slices
from mpxface._utils.grey import LEVEL_TOLERANCE
from mpxface.kernels import pixels_cpu
from mpxface.kernels.simd import aligned_empty

#: A stack of images to match: uint8 or float32 from `to_pixels`, or int16 within `INT16_PEAK`.
Pixels = NDArray[Any]

INT16_PEAK = 511

_CHUNK_PIXELS = 2**16


def to_pixels(images: NDArray[Any]) -> Pixels:
    """Rescale each image on its own; patches are normalised, so no match changes."""
    if images.dtype == np.uint8:
        return images
    pixels = np.empty(images.shape, np.float32)
    all_8_bit = True
    for chunk, rows in chunks(images, np.float64):
        flat_shape = len(chunk), -1
        all_8_bit &= pixels_cpu.rescale_images(
            chunk.reshape(flat_shape), LEVEL_TOLERANCE, pixels[rows].reshape(flat_shape)
        )
    return pixels.astype(np.uint8) if all_8_bit else pixels


def inverse_patch_norms(pixels: Pixels, patch_size: int) -> NDArray[np.float32]:
    """Return images of 1 / the length of the patch whose top-left corner is each pixel."""
    inverse_norms = np.zeros(pixels.shape, np.float32)
    for chunk, rows in chunks(pixels, np.float32):
        pixels_cpu.invert_patch_norms(chunk, patch_size, inverse_norms[rows])
    return inverse_norms


def probe_inverse_norms(probes: Pixels, grid: Grid) -> NDArray[np.float32]:
    """Return (n_probes, n_locations) inverse lengths, which turn projections into cosines."""
    rows, columns = (slice(c.start, c.stop, c.step) for c in map(grid.corners, (0, 1)))
    inverse_norms = inverse_patch_norms(probes, grid.patch_size)[:, rows, columns]
    return np.ascontiguousarray(inverse_norms).reshape(len(probes), -1)


def fingerprints(pixels: Pixels) -> NDArray[np.float64]:
    """Return a number per image by which images can be sorted, whatever order they came in."""
    numbers = np.empty(len(pixels))
    for chunk, rows in chunks(pixels, np.float32):
        pixels_cpu.fingerprint_images(chunk.reshape(len(chunk), -1), numbers[rows])
    return numbers


def sums_are_exact(pixels: Pixels, patch_size: int) -> bool:
    """Tell whether patches' products are the same in int32 and float32, added in any order."""
    peak = 255 if pixels.dtype == np.uint8 else INT16_PEAK
    return pixels.dtype.kind in "ui" and (peak * patch_size) ** 2 < 2**24


def to_planes(pixels: Pixels, paired: bool) -> NDArray[Any]:
    """Return float32 pixels, or int32s that hold a pixel and, in the high half, the one below."""
    if not paired:
        return np.ascontiguousarray(pixels, np.float32)
    planes = np.zeros(pixels.shape, np.int32)
    np.left_shift(pixels[:, 1:], 16, out=planes[:, :-1], dtype=np.int32)
    planes |= pixels.view(f"u{pixels.itemsize}")
    return planes


def to_blocks(planes: NDArray[Any], width: int) -> NDArray[Any]:
    """Rearrange (image, ...) as (block, ..., lane), filling up the last block with zeros."""
    n_whole, n_left = divmod(len(planes), width)
    blocks = aligned_empty((n_whole + bool(n_left), *planes.shape[1:], width), planes.dtype)
    by_image = np.moveaxis(blocks, -1, 1)
    by_image[:n_whole] = planes[: n_whole * width].reshape(n_whole, width, *planes.shape[1:])
    if n_left:
        blocks[-1] = 0
        by_image[-1, :n_left] = planes[-n_left:]
    return blocks


def chunks(images: NDArray[Any], dtype: DTypeLike) -> Iterator[tuple[NDArray[Any], slice]]:
    """Convert a few images at a time, so that a large stack is never copied whole."""
    for rows in batch_slices(len(images), _CHUNK_PIXELS // images[0].size):
        yield np.ascontiguousarray(images[rows], dtype), rows
