"""Decode image files to grey arrays."""

import re
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from mpxface.grey import to_grey_levels

# Photograph formats only: some of Pillow's others run outside programs or match any file.
_FORMATS = ("JPEG", "PNG", "PPM", "GIF", "BMP", "TIFF", "WEBP", "JPEG2000", "AVIF")

#: A file with one of these suffixes is meant to be an image, so failing to read it is an error.
IMAGE_SUFFIX = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|jfif|jp[2eg]|jpeg|mpo|p[bgnp]m|png|tiff?|webp)",
    re.IGNORECASE,
)


def open_image(file: IO[bytes]) -> Image.Image:
    """Identify an image by its content, reading only its header."""
    return Image.open(file, formats=_FORMATS)


def decode_grey(image: Image.Image) -> NDArray[Any]:
    """Return grey levels as a viewer shows them: upright, and on white where transparent."""
    ImageOps.exif_transpose(image, in_place=True)
    # Pillow's own conversion would clip deep pixels to white.
    if image.mode.startswith(("I", "F")):
        # It also widens 16-bit PGM to int32, which would lose the meaning of the range.
        dtype = np.uint16 if (image.format, image.mode) == ("PPM", "I") else None
        return to_grey_levels(np.asarray(image, dtype))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return np.asarray(image.convert("L"))
