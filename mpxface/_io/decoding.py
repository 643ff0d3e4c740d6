"""Decode an opened image, at a size that faces can be cut from and within bounded memory."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from mpxface._io.appearance import as_shown
from mpxface._io.cut_jpegs import load_jpeg
from mpxface._io.memory import MAX_DECODING_BYTES, decoding_bytes, reserving
from mpxface._utils.grey import photo_to_8_bit, to_8_bit
from mpxface.exceptions import InputError

# Faces are cut from at most four times this many pixels.
_ENOUGH_PIXELS = 6_000_000
# OpenCV cannot warp an image of 32,767 pixels a side.
_LONGEST_SIDE = 2**14
# Laying on white, and making deep pixels 8-bit, each take several copies of the reduced image.
_CONVERSION_BYTES_PER_PIXEL = 16


def decode_grey(image: Image.Image) -> NDArray[Any]:
    """Return a file's grey levels as a viewer shows them, at full depth. A huge one is shrunk."""
    return np.asarray(_decode(image, "L", is_8_bit=False)[0])


def decode_reduced(image: Image.Image, mode: str) -> tuple[Image.Image, tuple[int, int]]:
    """Return a file's 8-bit image as shown, shrunk if it is huge, and its upright size."""
    return _decode(image, mode, is_8_bit=True)


def convert_reduced(
    photo: Image.Image | ArrayLike, mode: str
) -> tuple[Image.Image, tuple[int, int]]:
    """Do the same for a PIL image, which is left as it is, or for a grey, RGB or RGBA array."""
    if not isinstance(photo, Image.Image):
        image = _from_array(photo)
    else:
        try:
            image = _loaded(photo, None, photo.size)
        except (OSError, ValueError) as error:
            raise InputError(f"The PIL image is truncated, damaged or closed ({error}).") from error
    shown = _show(image, mode, is_8_bit=True)
    return shown.copy() if shown is photo else shown, _upright_size(image.size, shown)


def _decode(image: Image.Image, mode: str, is_8_bit: bool) -> tuple[Image.Image, tuple[int, int]]:
    size, factor, n_bytes = image.size, _excess(image.size), decoding_bytes(image)
    wanted = math.ceil(size[0] / factor), math.ceil(size[1] / factor)
    # A JPEG can skip most of its detail, and its colour where the last grey level does not matter.
    draft_mode = mode if is_8_bit else None
    image.draft(draft_mode, wanted)
    if image.format == "JPEG2000" and n_bytes > MAX_DECODING_BYTES:
        image.reduce, n_bytes = 1, n_bytes // 4  # type: ignore[method-assign, assignment]
    if image.mode not in ("L", "RGB"):
        n_bytes += _CONVERSION_BYTES_PER_PIXEL * math.prod(wanted)
    with reserving(n_bytes):
        loaded = _loaded(image, draft_mode, wanted)
        shown = _show(loaded, mode, is_8_bit)
        if factor > 1 and shown is not loaded:
            # The next thread must not find its memory still taken.
            loaded.close()
    return shown, _upright_size(size, shown)


def _loaded(image: Image.Image, draft_mode: str | None, wanted: tuple[int, int]) -> Image.Image:
    if isinstance(image, JpegImageFile):
        return load_jpeg(image, draft_mode, wanted)
    image.load()
    return image


def _show(image: Image.Image, mode: str, is_8_bit: bool) -> Image.Image:
    shown = as_shown(image, mode, _excess(image.size))
    if is_8_bit and shown.mode == "F":
        shown = Image.fromarray(to_8_bit(np.asarray(shown)))
    return shown if shown.mode in (mode, "F") else shown.convert(mode)


def _excess(size: tuple[int, int]) -> int:
    """Return the whole factor by which an image is larger than it need be."""
    return max(
        1, math.ceil(max(size) / _LONGEST_SIDE), math.isqrt(math.prod(size) // _ENOUGH_PIXELS)
    )


def _upright_size(size: tuple[int, int], shown: Image.Image) -> tuple[int, int]:
    return size if (shown.width >= shown.height) == (size[0] >= size[1]) else (size[1], size[0])


def _from_array(photo: ArrayLike) -> Image.Image:
    pixels = np.asarray(photo)
    is_image_shape = pixels.ndim >= 2 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if not (is_image_shape and pixels.size and pixels.dtype.kind in "biuf"):
        raise InputError(
            "A photo must be a path, a PIL image, or numbers of shape (height, width) or (height, "
            f"width, 3), not {pixels.dtype} of shape {pixels.shape}."
        )
    if not np.isfinite(pixels).all():
        raise InputError("The photo contains NaN or infinity.")
    levels = photo_to_8_bit(pixels)
    return Image.fromarray(levels[..., 0] if pixels.shape[2:] == (1,) else levels)
