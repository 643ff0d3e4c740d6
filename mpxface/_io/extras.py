"""Open the formats that need an optional library: HEIC, JPEG XL and camera RAW."""

import contextlib
import importlib
import io
import re
from collections.abc import Callable
from fractions import Fraction
from types import ModuleType
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from mpxface._io.refusal import RefusedImageError

# A JPEG XL codestream stands alone, or in a box that may have a long size and an index.
_JPEG_XL_START = re.compile(rb"(?:\A|jxl[cp].{0,12}?)\xff\x0a(.{1,9})", re.DOTALL)
_JPEG_XL_ASPECTS = "1", "6/5", "4/3", "3/2", "16/9", "5/4", "2"

# From LibRaw's codes for how the camera was held to EXIF's.
_RAW_ORIENTATIONS = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}
# A camera's own JPEG lacks the sensor's outermost pixels.
_PREVIEW_TOLERANCE = 0.03
# Above this, each square of four sensor cells becomes one pixel, which is several times faster.
_HALVED_RAW_PIXELS = 8_000_000


class _DeferredImage(Image.Image):
    """An image whose size can be checked before a library decodes all of it in one call."""

    def __init__(self, name: str, size: tuple[int, int], decode: Callable[[], Image.Image]) -> None:
        super().__init__()
        self.format, self._mode, self._size = name, "RGB", size
        self._pending = [decode]

    def load(self) -> Any:
        if self._pending:
            decoded = self._pending.pop()()
            self.im, self._mode, self._size = decoded.im, decoded.mode, decoded.size
        return super().load()


def open_heic(file: IO[bytes]) -> Image.Image:
    """Open a HEIC image."""
    _import("pillow_heif", "HEIC", "heif").register_heif_opener()
    return Image.open(file, formats=["HEIF"])


def open_jpeg_xl(file: IO[bytes]) -> Image.Image:
    """Open a JPEG XL image, which its decoder turns upright."""
    imagecodecs, data = _import("imagecodecs", "JPEG XL", "jxl"), file.read()

    def decode() -> Image.Image:
        pixels = imagecodecs.jpegxl_decode(data, index=0)
        if pixels.dtype.kind == "f":
            pixels = np.rint(255 * pixels.clip(0, 1, out=pixels), out=pixels)
        elif pixels.dtype != np.uint8:
            # The values have the file's own depth, which the decoder does not tell.
            pixels >>= max(0, int(pixels.max()).bit_length() - 8)
        return Image.fromarray(pixels.astype(np.uint8, copy=False))

    return _DeferredImage("JPEG XL", _jpeg_xl_size(data), decode)


def open_camera_raw(file: IO[bytes]) -> Image.Image:
    """Open the camera's own JPEG if it has the full size, and otherwise develop the RAW data."""
    rawpy = _import("rawpy", "camera RAW", "raw")
    file.seek(0)
    raw = rawpy.imread(file)
    size, orientation = (raw.sizes.width, raw.sizes.height), _RAW_ORIENTATIONS[raw.sizes.flip]

    def develop() -> Image.Image:
        is_large = size[0] * size[1] > _HALVED_RAW_PIXELS
        with raw:
            # By default the brightest 1% is burnt out, which may be a face on a stage.
            pixels = raw.postprocess(
                half_size=is_large, use_camera_wb=True, user_flip=0, auto_bright_thr=1e-5
            )
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)

    image: Image.Image = _DeferredImage("camera RAW", size, develop)
    # A bitmap thumbnail, which is always small, comes as an array.
    with contextlib.suppress(rawpy.LibRawNonFatalError, OSError):
        if isinstance(data := raw.extract_thumb().data, bytes):
            preview = Image.open(io.BytesIO(data), formats=["JPEG"])
            if np.allclose(preview.size, size, rtol=_PREVIEW_TOLERANCE):
                image = preview
    image.getexif()[ExifTags.Base.Orientation] = orientation
    return image


def _import(module: str, format_name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RefusedImageError(
            f"is a {format_name} image, which needs mpxface's {extra} extra: pip install "
            f"{module.replace('_', '-')}"
        ) from error


def _jpeg_xl_size(data: bytes) -> tuple[int, int]:
    """Read the size header of ISO/IEC 18181-1, whose fields start at the lowest bit."""
    if not (start := _JPEG_XL_START.search(data)):
        raise ValueError("it has no header")
    bits = int.from_bytes(start[1], "little")

    def take(n_bits: int) -> int:
        nonlocal bits
        bits, field = divmod(bits, 1 << n_bits)
        return field

    def side() -> int:
        return 8 * (1 + take(5)) if is_small else 1 + take((9, 13, 18, 30)[take(2)])

    is_small = take(1)
    height, aspect = side(), take(3)
    return int(height * Fraction(_JPEG_XL_ASPECTS[aspect - 1])) if aspect else side(), height
