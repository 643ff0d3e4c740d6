"""Convert decoded pixels to what a viewer shows."""

import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from mpxface._utils.grey import snap_to_8_bit, white_of

# What each EXIF orientation needs to come upright.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TILE_SIDE = 1024
_WHITE_IS_ZERO, _SIGNED = 0, 2


def as_shown(image: Image.Image, mode: str, factor: int) -> Image.Image:
    """Return a loaded image upright, on white, in "L" or "RGB", and `factor` times smaller.

    Deep grey comes as "F" in grey levels if that loses less, and is otherwise "L" in either mode.
    """
    tags = _tags(image)
    # Pillow's own conversion would clip deep pixels to white.
    if image.mode.startswith(("I", "F")):
        shown = Image.fromarray(_deep_levels(image, tags, factor))
    else:
        shown = _reduce(image, lambda tile: _flatten(tile, mode), factor)
    # `ImageOps.exif_transpose` fails on any tag that is malformed.
    turn = _TURNS.get(tags.get(ExifTags.Base.Orientation, 1))
    return shown if turn is None else shown.transpose(turn)


def orientation_of(image: Image.Image) -> int:
    """Return the EXIF orientation by which a file's pixels are turned to be shown."""
    # HEIC's decoder turns them itself, and moves the tag.
    stated = image.info.get("original_orientation") or _tags(image).get(ExifTags.Base.Orientation)
    return int(stated) if stated in _TURNS else 1


def _tags(image: Image.Image) -> dict[int, Any]:
    names = ExifTags.Base
    wanted = [names.Orientation]
    if image.format == "TIFF":
        wanted += [names.BitsPerSample, names.MaxSampleValue, names.PhotometricInterpretation]
        wanted += [names.SampleFormat]
    try:
        exif = image.getexif()
        return {tag: np.ravel(exif[tag])[0].item() for tag in wanted if tag in exif}
    # Pillow reports damaged tags in many ways, and viewers ignore them.
    except Exception:
        return {}


def _reduce(
    image: Image.Image, convert: Callable[[Image.Image], Image.Image], factor: int
) -> Image.Image:
    """Convert and shrink a tile at a time, so that no second copy has the full size."""
    if factor == 1:
        return convert(image)
    size = math.ceil(image.width / factor), math.ceil(image.height / factor)
    reduced = Image.new(convert(image.crop((0, 0, 1, 1))).mode, size)
    side = factor * math.ceil(_TILE_SIDE / factor)
    for top, left in itertools.product(range(0, image.height, side), range(0, image.width, side)):
        tile = image.crop((left, top, min(left + side, image.width), min(top + side, image.height)))
        reduced.paste(convert(tile).reduce(factor), (left // factor, top // factor))
    return reduced


def _flatten(image: Image.Image, mode: str) -> Image.Image:
    if image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new(mode, image.size, "white")
        image.paste(layer.convert(mode), mask=layer)
    return image if image.mode == mode else image.convert(mode)


def _deep_levels(image: Image.Image, tags: dict[int, Any], factor: int) -> NDArray[Any]:
    bits, is_signed = tags.get(ExifTags.Base.BitsPerSample), tags.get(ExifTags.Base.SampleFormat)

    def to_floats(tile: Image.Image) -> Image.Image:
        pixels = np.asarray(tile)
        # Pillow has only signed 32-bit pixels.
        if image.mode == "I" and bits == 32 and is_signed != _SIGNED:
            pixels = pixels.view(np.uint32)
        if "transparency" in image.info:
            pixels = np.where(pixels == image.info["transparency"], 65535, pixels)
        return Image.fromarray(pixels.astype(np.float32, copy=False))

    values = np.asarray(_reduce(image, to_floats, factor))
    white = _white(image, tags, values)
    if tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        values = white - values
    return snap_to_8_bit(values / np.float32(white / 255))


def _white(image: Image.Image, tags: dict[int, Any], values: NDArray[np.float32]) -> float:
    """Return the value that stands for white."""
    if image.mode == "F":
        return white_of(values).item()
    highest = values.max()
    # Pillow widens 16-bit PGM to 32 bits.
    if image.mode != "I" or image.format == "PPM":
        full = 2 ** tags.get(ExifTags.Base.BitsPerSample, 16) - 1
        stated = tags.get(ExifTags.Base.MaxSampleValue, full)
        return stated if max(highest, 255) <= stated <= full else full
    if tags.get(ExifTags.Base.BitsPerSample) == 16:
        return 2**15 - 1
    # 32 bits are mostly a container for fewer.
    return next((2**bits - 1 for bits in (8, 16) if highest < 2**bits), 2**32 - 1)
