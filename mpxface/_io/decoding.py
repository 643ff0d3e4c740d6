"""Decode image files to grey arrays."""

import contextlib
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image

from mpxface._utils.grey import to_8_bit, to_grey_levels
from mpxface.exceptions import InputError

#: Opens a file for reading, wherever it lies.
type Opener = Callable[[], IO[bytes]]

#: Larger images are refused before they are decoded.
MAX_PHOTO_PIXELS = 256_000_000

# Faces are cut from at most four times this many pixels.
_ENOUGH_PIXELS = 6_000_000
# OpenCV cannot warp an image of 32,767 pixels a side.
_LONGEST_SIDE = 2**14

# Photograph formats only: some of Pillow's others run outside programs or match any file.
_FORMATS = ("JPEG", "PNG", "PPM", "GIF", "BMP", "TIFF", "WEBP", "JPEG2000", "AVIF")
_HEIF_HEADER = re.compile(rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1(?!.*avi[fs]))", re.DOTALL)
# AR's originals have no header: three planes of colour, row by row.
_AR_RAW_NAME, _AR_RAW_SHAPE = re.compile(r"\b[mw]-\d{3}-\d+\.raw$", re.IGNORECASE), (3, 576, 768)

_IMAGE_SUFFIX = re.compile(
    r"\.(avif|bmp|gif|hei[cf]|hif|jfif|jp[2eg]|jpeg|mpo|p[bgnp]m|png|tiff?|webp)",
    re.IGNORECASE,
)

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

# Pillow only warns, up to twice its limit. This matches no limit but ours.
warnings.filterwarnings("error", f".* limit of {MAX_PHOTO_PIXELS} ", Image.DecompressionBombWarning)


class _RefusedImageError(InputError):
    """The file is an image, but not one that will be decoded."""


class _RaisedPixelLimit:
    """Raises Pillow's process-wide limit to ours, for as long as any thread is reading."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_readers = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_readers:
                self._original, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS
            self._n_readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_readers -= 1
            if not self._n_readers:
                Image.MAX_IMAGE_PIXELS = self._original


_raised_pixel_limit = _RaisedPixelLimit()


@contextlib.contextmanager
def open_image(where: str, opener: Opener) -> Iterator[Image.Image]:
    """Identify an image by its content. Any failure to read it becomes an `InputError`."""
    too_large = f"{where} is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels. Shrink it."
    try:
        with (
            opener() as file,
            _raised_pixel_limit,
            _identify(file, where) as image,
        ):
            if image.width * image.height > MAX_PHOTO_PIXELS:
                raise _RefusedImageError(too_large)
            yield image
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise _RefusedImageError(too_large) from error
    except InputError:
        raise
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {where}: {error.strerror}.") from error
    # Pillow and the archive readers raise many kinds of error for damaged data.
    except Exception as error:
        reason = str(error).split(" <")[0].strip()
        raise InputError(
            f"{where} is truncated, damaged or not a supported image ({reason}). Save it "
            "again as PNG or JPEG, or remove it."
        ) from error


def _identify(file: IO[bytes], where: str) -> Image.Image:
    if not _AR_RAW_NAME.search(where):
        return Image.open(file, formats=_formats(file, where))
    size = math.prod(_AR_RAW_SHAPE)
    planes = np.frombuffer(file.read(size + 1), np.uint8).reshape(_AR_RAW_SHAPE)
    return Image.fromarray(planes.transpose(1, 2, 0))


def _formats(file: IO[bytes], where: str) -> tuple[str, ...]:
    if not _HEIF_HEADER.match(file.read(64)):
        return _FORMATS
    try:
        from pillow_heif import register_heif_opener
    except ImportError as error:
        raise _RefusedImageError(
            f"{where} is a HEIC image, which needs mpxface's heif extra: pip install pillow-heif"
        ) from error
    register_heif_opener()
    return ("HEIF",)


def has_image_suffix(name: str) -> bool:
    """Tell whether a name says that it is an image, so that failing to read it is an error."""
    return bool(_IMAGE_SUFFIX.fullmatch(name[name.rfind(".") :]))


def is_image(where: str, opener: Opener) -> bool:
    """Tell whether a file that lies in a folder is meant to be an image."""
    if has_image_suffix(where) or _AR_RAW_NAME.search(where):
        return True
    try:
        with open_image(where, opener):
            return True
    except InputError as error:
        return isinstance(error, _RefusedImageError)


def to_image(photo: Image.Image | ArrayLike) -> Image.Image:
    """Return a private copy of a PIL image, or an image of a grey, RGB or RGBA array."""
    if isinstance(photo, Image.Image):
        try:
            return _upright(photo).copy()
        except (OSError, ValueError) as error:
            raise InputError(f"The PIL image is truncated, damaged or closed ({error}).") from error
    pixels = np.asarray(photo)
    is_image_shape = pixels.ndim >= 2 and pixels.shape[2:] in ((), (1,), (3,), (4,))
    if not (is_image_shape and pixels.size and pixels.dtype.kind in "biuf"):
        raise InputError(
            "A photo must be a path, a PIL image, or numbers of shape (height, width) or (height, "
            f"width, 3), not {pixels.dtype} of shape {pixels.shape}."
        )
    if not np.isfinite(pixels).all():
        raise InputError("The photo contains NaN or infinity.")
    levels = to_8_bit(to_grey_levels(pixels.reshape(len(pixels), -1))).reshape(pixels.shape)
    return Image.fromarray(levels[..., 0] if pixels.shape[2:] == (1,) else levels)


def decode_grey(image: Image.Image) -> NDArray[Any]:
    """Return grey levels as a viewer shows them: upright, and on white where transparent."""
    return np.asarray(as_shown(image, "L"))


def decode_reduced(image: Image.Image, mode: str) -> tuple[Image.Image, tuple[int, int]]:
    """Return an 8-bit image as shown, shrunk if it is huge, and its upright (width, height)."""
    size = image.size

    def excess(width: int, height: int) -> int:
        by_side = math.ceil(max(width, height) / _LONGEST_SIDE)
        return max(by_side, math.isqrt(width * height // _ENOUGH_PIXELS))

    # A JPEG can skip its colour, and most of its detail.
    image.draft(mode, (math.ceil(size[0] / excess(*size)), math.ceil(size[1] / excess(*size))))
    was_wide = image.width >= image.height
    shown = as_shown(image, mode)
    if (shown.width >= shown.height) != was_wide:
        size = size[1], size[0]
    if shown.mode == "F":
        shown = Image.fromarray(to_8_bit(np.asarray(shown)))
    factor = excess(*shown.size)
    return shown.reduce(factor) if factor > 1 else shown, size


def as_shown(image: Image.Image, mode: str) -> Image.Image:
    """Convert to "L" or "RGB" as a viewer would. Deep grey stays float if that loses less."""
    # Pillow widens 16-bit PGM to int32, which would lose the meaning of the range.
    dtype = np.uint16 if (image.format, image.mode) == ("PPM", "I") else None
    image = _upright(image)
    # Its own conversion would clip deep pixels to white.
    if image.mode.startswith(("I", "F")):
        pixels = np.asarray(image, dtype)
        if "transparency" in image.info:
            pixels = np.where(pixels == image.info["transparency"], 65535, pixels)
        levels = to_grey_levels(pixels)
        if mode == "L":
            return Image.fromarray(levels)
        image = Image.fromarray(to_8_bit(levels))
    elif image.mode == "LAB":
        image = image.convert("RGB")
    elif image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == mode else image.convert(mode)


def _upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation. `ImageOps.exif_transpose` fails on any tag that is malformed."""
    image.load()
    try:
        turn = _TURNS[image.getexif()[ExifTags.Base.Orientation]]
    # There is none, or the tags are damaged, which Pillow reports in many ways and viewers ignore.
    except Exception:
        return image
    turned = image.transpose(turn)
    # Without the tags, it cannot be turned a second time.
    turned.info = {key: value for key, value in image.info.items() if key == "transparency"}
    return turned
