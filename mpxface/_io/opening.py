"""Open an image file with the right decoder, or say why it cannot be read."""

import contextlib
import errno
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import IO

import numpy as np
from PIL import ExifTags, Image

from mpxface._io import formats
from mpxface._io.extras import open_camera_raw, open_deep_tiff, open_heic, open_jpeg_xl
from mpxface._io.formats import Content, Format, format_by_name, format_of, suffix_of
from mpxface._io.refusal import RefusedImageError
from mpxface.exceptions import InputError

#: Opens a file for reading, wherever it lies.
type Opener = Callable[[], IO[bytes]]

#: Larger images are refused before they are decoded.
MAX_PHOTO_PIXELS = 256_000_000

# AR's originals have no header: three planes of colour, row by row.
_AR_RAW_NAME, _AR_RAW_SHAPE = re.compile(r"\b[mw]-\d{3}-\d+\.raw$", re.IGNORECASE), (3, 576, 768)
_EXTRAS = {
    formats.HEIC: open_heic,
    formats.JPEG_XL: open_jpeg_xl,
    formats.CAMERA_RAW: open_camera_raw,
}
_PILLOW_FORMATS = tuple(each.name for each in formats.BY_CONTENT)
_TOO_LARGE = f"is over the limit of {MAX_PHOTO_PIXELS // 10**6} megapixels. Shrink it."
# glibc keeps each thread's freed blocks of up to 32 MB, and Pillow's are 16 MB.
_BLOCK_BYTES = 2**26
# A TIFF's later pages that are looked through for the picture behind a thumbnail.
_MAX_PAGES = 16

# Pillow only warns, up to twice its limit. This matches no limit but ours.
warnings.filterwarnings("error", f".* limit of {MAX_PHOTO_PIXELS} ", Image.DecompressionBombWarning)


class _RaisedLimits:
    """Raises Pillow's process-wide limits to ours, for as long as any thread is reading."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_readers = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_readers:
                self._original, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PHOTO_PIXELS
                self._block_bytes = Image.core.get_block_size()
                Image.core.set_block_size(_BLOCK_BYTES)
            self._n_readers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_readers -= 1
            if not self._n_readers:
                Image.MAX_IMAGE_PIXELS = self._original
                Image.core.set_block_size(self._block_bytes)


_raised_limits = _RaisedLimits()


@contextlib.contextmanager
def open_image(where: str, opener: Opener) -> Iterator[Image.Image]:
    """Identify an image by its content. Any failure to read it becomes an `InputError`."""
    head = None
    try:
        with opener() as file, _raised_limits:
            head = file.read(formats.HEAD_BYTES)
            file.seek(0)
            with _open(file, where, format_of(where, head)) as image:
                if image.width * image.height > MAX_PHOTO_PIXELS:
                    raise RefusedImageError(_TOO_LARGE)
                yield image
    except RefusedImageError as error:
        raise InputError(f"{where} {error}") from error
    except InputError:
        raise
    # Pillow and the archive readers raise many kinds of error for damaged data.
    except Exception as error:
        raise InputError(_explain(error, where, head)) from error


def kind_of(where: str, opener: Opener) -> Content:
    """Tell what a file that lies among others is meant to be, even if it is damaged."""
    if (claimed := format_by_name(where)) and claimed.kind is not Content.OTHER:
        return claimed.kind
    try:
        with opener() as file:
            head = file.read(formats.HEAD_BYTES)
            if found := format_of(where, head):
                return found.kind
            # These start with two letters, as a text may.
            if not re.match(rb"BM|P[1-6]\s", head):
                return Content.OTHER
            with contextlib.suppress(OSError, ValueError), _raised_limits:
                Image.open(file, formats=("BMP", "PPM"))
                return Content.PICTURE
            return Content.OTHER
    # What cannot be looked into may be a photo or a folder of them, unless its name says otherwise.
    except Exception:
        return Content.OTHER if suffix_of(where) else Content.PICTURE


def _open(file: IO[bytes], where: str, found: Format | None) -> Image.Image:
    if _AR_RAW_NAME.search(where):
        size = math.prod(_AR_RAW_SHAPE)
        planes = np.frombuffer(file.read(size + 1), np.uint8).reshape(_AR_RAW_SHAPE)
        return Image.fromarray(planes.transpose(1, 2, 0))
    if found in _EXTRAS:
        return _EXTRAS[found](file)
    named = (found.name,) if found in formats.BY_SUFFIX else ()
    try:
        image = Image.open(file, formats=_PILLOW_FORMATS + named)
    except Image.UnidentifiedImageError:
        if found != formats.TIFF:
            raise
        return open_deep_tiff(file)
    if image.format != "TIFF":
        return image
    # Pillow keeps the high byte of a colour, which holds little of 12-bit data.
    if (
        image.mode == "RGB"
        and 255 < np.max(image.getexif().get(ExifTags.Base.MaxSampleValue, 0)) < 2**15
    ):
        return open_deep_tiff(file)
    return _past_thumbnails(image, file)


def _past_thumbnails(image: Image.Image, file: IO[bytes]) -> Image.Image:
    """Return a TIFF's first picture that is not marked as a reduced copy of another."""
    tags = image.getexif()
    is_reduced = tags.get(ExifTags.Base.NewSubfileType) == 1
    if ExifTags.Base.DNGVersion in tags or (is_reduced and ExifTags.Base.SubIFDs in tags):
        return open_camera_raw(file)
    if is_reduced:
        with contextlib.suppress(EOFError):
            for page in range(1, _MAX_PAGES):
                image.seek(page)
                if image.getexif().get(ExifTags.Base.NewSubfileType) != 1:
                    return image
        image.seek(0)
    return image


def _explain(error: Exception, where: str, head: bytes | None) -> str:
    """Say what is known of a failure. The file may be sound, so never that it should go."""
    if isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
        return f"{where} {_TOO_LARGE}"
    if isinstance(error, MemoryError):
        return f"There is not enough memory to read {where}. Free some, or use a smaller copy."
    # A damaged file can ask for a seek to before its start.
    if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
        return f"Cannot read {where}: {error.strerror}."
    if head == b"":
        return f"{where} is truncated: it is empty. Copy or download it again."
    found = format_of(where, head or b"")
    if found and found.kind is Content.VIDEO:
        return f"{where} is a video, not a photo. Save a frame of it as JPEG or PNG."
    if found == formats.PDF:
        return f"{where} is a PDF, not a photo. Save its pages as JPEG or PNG."
    if found and found.kind is Content.ARCHIVE:
        return f"{where} is compressed in a way that cannot be read. Unpack it first."
    if found in formats.UNREADABLE:
        return f"{where} is in the {found.name} format, which cannot be read. Save a copy as PNG."
    # Pillow adds the file object's address, and LibRaw's messages are bytes.
    reason = re.sub(r" <.*|^b'|'$", "", str(error)).strip()
    kind = f"{found.name} image" if found and found.kind is Content.PICTURE else "image"
    return (
        f"{where} is truncated, damaged or not a supported {kind} ({reason}). If a viewer shows "
        "it, save a copy as PNG or JPEG."
    )
