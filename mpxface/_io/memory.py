"""Keep the memory that decoders take, on all threads together, within a limit."""

import contextlib
import threading
from collections.abc import Iterator

import numpy as np
from PIL import ExifTags, Image, ImageMode
from PIL.JpegImagePlugin import JpegImageFile

from mpxface._io.refusal import RefusedImageError

#: An image that needs more is refused, and others wait until there is room for them.
MAX_DECODING_BYTES = 1_500_000_000

# The measured peaks of decoders that hold several copies of a picture.
_BYTES_PER_PIXEL = {
    "WEBP": 14,
    "AVIF": 12,
    "JPEG XL": 12,
    "camera RAW": 9,
    "HEIF": 7.3,
    "deep TIFF": 32,
}
_JPEG_2000_BYTES_PER_SAMPLE = 6
# Pillow's pointer to each row, and the rows that a decoder holds.
_BYTES_PER_LINE = 16

_room = threading.Condition()
_reserved = 0


@contextlib.contextmanager
def reserving(n_bytes: int) -> Iterator[None]:
    """Wait until other threads have left room for an image's decoding, or raise if it has none."""
    global _reserved
    if n_bytes > MAX_DECODING_BYTES:
        raise RefusedImageError(
            f"would take {n_bytes / 1e9:.1f} GB to decode, which is over the limit of "
            f"{MAX_DECODING_BYTES / 1e9:g} GB. Shrink it, or save a copy as JPEG."
        )
    with _room:
        _room.wait_for(lambda: _reserved + n_bytes <= MAX_DECODING_BYTES)
        _reserved += n_bytes
    try:
        yield
    finally:
        with _room:
            _reserved -= n_bytes
            _room.notify_all()


def decoding_bytes(image: Image.Image) -> int:
    """Estimate the peak memory of decoding a file that has only been opened."""
    mode = ImageMode.getmode(image.mode)
    per_pixel: float = 4 if len(mode.bands) > 1 else np.dtype(mode.typestr).itemsize
    if isinstance(image, JpegImageFile):
        # It is shrunk as it is decoded, but a progressive one first has all its coefficients read.
        samples = [across * down for _, across, down, _ in image.layer]
        per_pixel = 1 + 2 * sum(samples) / max(samples) * ("progressive" in image.info)
    elif image.format == "JPEG2000":
        per_pixel = _JPEG_2000_BYTES_PER_SAMPLE * len(mode.bands)
    elif image.format == "TIFF":
        per_pixel = _tiff_bytes_per_pixel(image, per_pixel)
    per_pixel = _BYTES_PER_PIXEL.get(image.format or "", per_pixel)
    return int(per_pixel * image.width * image.height) + _BYTES_PER_LINE * sum(image.size)


def _tiff_bytes_per_pixel(image: Image.Image, per_copy: float) -> float:
    """Allow for a strip that is unpacked whole, or for the copy in which Pillow turns it."""
    tags, names = image.getexif(), ExifTags.Base
    rows = tags.get(names.TileLength) or tags.get(names.RowsPerStrip) or image.height
    is_packed = tags.get(names.Compression, 1) != 1
    strip = np.sum(tags.get(names.BitsPerSample, 1)) / 8 * min(1, rows / image.height) * is_packed
    return per_copy + max(float(strip), per_copy * (tags.get(names.Orientation, 1) != 1))
