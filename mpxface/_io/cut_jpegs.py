"""Complete a JPEG that lacks only its last bytes, as viewers do."""

import io
import re

import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

#: The share of the picture that may be lost, at its bottom.
MAX_LOST_SHARE = 0.05

_END = b"\xff\xd9"
_NOISE = bytes(range(7, 255, 3)) * 4
# With every restart marker, so that the decoder reads on wherever the file was cut.
_FILLER = _NOISE + b"".join(bytes([0xFF, marker]) + _NOISE for marker in range(0xD0, 0xD8))
_SCAN_HEADER = re.compile(
    rb"\xff\xda\0(?:\x08\x01.{2}|\x0a\x02.{4}|\x0c\x03.{6}|\x0e\x04.{8})...", re.S
)
_COMPARED_SIDE = 1024


def completed(image: JpegImageFile) -> Image.Image | None:
    """Open a JPEG that failed to load again, with an end. Return None if too much is missing."""
    if image.fp is None:
        return None
    image.fp.seek(0)
    # A copy that was interrupted may have its full length, and zeros where nothing came.
    data = image.fp.read().rstrip(b"\0").removesuffix(b"\xff")
    whole = _open(data + _END)
    has_begun = _has_every_scan(data, whole)
    return whole if has_begun and _lost_share(data, whole) <= MAX_LOST_SHARE else None


def _open(data: bytes) -> JpegImageFile:
    return JpegImageFile(io.BytesIO(data))


def _has_every_scan(data: bytes, image: JpegImageFile) -> bool:
    """Tell whether a scan has begun for the last bit of every coefficient of every component."""
    # A thumbnail has scans too.
    for _, segment in image.applist:
        data = data.replace(segment, b"", 1) if b"\xff\xda" in segment else data
    begun = {
        (component, coefficient)
        for header in _SCAN_HEADER.findall(data)
        if not header[-1] & 0x0F
        for component in header[5:-3:2]
        for coefficient in range(header[-3], header[-2] + 1)
    }
    return len(begun) >= 64 * len(image.layer)


def _lost_share(data: bytes, image: JpegImageFile) -> float:
    """Find where the data ends in the picture, as the first pixel that a filler changes."""
    versions = _open(data + _END), _open(data + _FILLER + _END)
    for version in versions:
        version.draft("L", (_COMPARED_SIDE, _COMPARED_SIDE))
    differs = np.not_equal(*(np.asarray(version.convert("L")) for version in versions))
    if not differs.any():
        return 0
    row, column = np.divide(divmod(differs.argmax(), differs.shape[1]), differs.shape)
    block_height = 8 * max(down for _, _, down, _ in image.layer) / image.height
    return 1 - row - column * min(block_height, 1 - row)
