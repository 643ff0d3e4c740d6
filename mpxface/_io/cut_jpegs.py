"""Complete a JPEG that lacks only its last bytes, as viewers do."""

import io
import re
from typing import IO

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


def load_jpeg(image: JpegImageFile, mode: str | None, size: tuple[int, int]) -> Image.Image:
    """Return the loaded image, or a draft of it that has been given an end. Raise if it is cut."""
    file = image.fp
    try:
        image.load()
    except OSError:
        if file is None or not (whole := _completed(file)):
            raise
        whole.draft(mode, size)
        whole.load()
        return whole
    # The decoder paints mid-grey what is missing before an end.
    is_grey = image.getpixel((-1, -1)) in (128, (128, 128, 128))
    if is_grey and file and not file.closed and not _completed(file):
        raise OSError("the end of its picture is missing")
    return image


def _completed(file: IO[bytes]) -> JpegImageFile | None:
    file.seek(0)
    # A copy that was interrupted may have its full length, and zeros where nothing came.
    data = file.read().rstrip(b"\0").removesuffix(_END).removesuffix(b"\xff")
    whole = _open(data + _END)
    is_enough = _has_every_scan(data, whole) and _lost_share(data, whole) <= MAX_LOST_SHARE
    return whole if is_enough else None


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
