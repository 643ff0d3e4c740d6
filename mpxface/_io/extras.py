"""Open the formats that need a library beside Pillow: HEIC, JPEG XL, camera RAW and deep TIFF."""

import contextlib
import importlib
import io
import re
from collections.abc import Callable
from fractions import Fraction
from types import ModuleType
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from mpxface._io.refusal import RefusedImageError
from mpxface._utils.batches import batch_slices
from mpxface._utils.opencv import import_opencv

# A JPEG XL codestream stands alone, or in a box that may have a long size and an index.
_JPEG_XL_START = re.compile(rb"(?:\A|jxl[cp].{0,12}?)\xff\x0a(.{1,16})", re.DOTALL)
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

    size, depth = _jpeg_xl_header(data)

    def decode() -> Image.Image:
        pixels = imagecodecs.jpegxl_decode(data, index=0)
        white = 65535 if (pixels.dtype, depth) == (np.uint16, 8) else 2**depth - 1
        return _from_samples(pixels, 1 if pixels.dtype.kind == "f" else white)

    return _DeferredImage("JPEG XL", size, decode)


def open_deep_tiff(file: IO[bytes]) -> Image.Image:
    """Open a TIFF of a depth that Pillow lacks, such as 14 bits or floats in colour."""
    tags, names = Image.Exif(), ExifTags.Base
    file.seek(0)
    tags.load_from_fp(file)
    size, depth = (
        (tags[names.ImageWidth], tags[names.ImageLength]),
        tags.get(names.BitsPerSample, 1),
    )
    is_negative = tags.get(names.PhotometricInterpretation) == 0
    stated = np.max(tags.get(names.MaxSampleValue, 0)) * (np.max(depth) == 16)
    if tags.get(names.PhotometricInterpretation) not in (0, 1, 2) or np.max(depth) <= 8:
        raise ValueError("its kind of pixels is unknown")

    def decode() -> Image.Image:
        cv2 = import_opencv()
        file.seek(0)
        # It turns the picture upright, and widens whole numbers to 16 bits.
        pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ValueError("its pixels cannot be decoded")
        white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]] if pixels.ndim == 3 else pixels
        white = stated if pixels.max() <= stated else white
        return _from_samples(white - pixels if is_negative else pixels, white)

    return _DeferredImage("deep TIFF", size, decode)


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


def _from_samples(pixels: NDArray[Any], white: float) -> Image.Image:
    if (pixels.dtype, white) == (np.uint8, 255):
        return Image.fromarray(pixels)
    levels = np.empty(pixels.shape, np.uint8)
    for rows in batch_slices(len(pixels), 64):
        levels[rows] = np.rint(pixels[rows] * np.float32(255 / white)).clip(0, 255)
    return Image.fromarray(levels)


def _import(module: str, format_name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise RefusedImageError(
            f"is a {format_name} image, which needs mpxface's {extra} extra: pip install "
            f"{module.replace('_', '-')}"
        ) from error


def _jpeg_xl_header(data: bytes) -> tuple[tuple[int, int], int]:
    """Read the size and the bits per sample, as in ISO/IEC 18181-1, from the lowest bit up."""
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
    size = int(height * Fraction(_JPEG_XL_ASPECTS[aspect - 1])) if aspect else side(), height
    # Past the orientation, a second size, a preview or an animation would each come first.
    if take(1) or (take(1) and take(6) >> 3):
        return size, 8
    _, choice = take(1), take(2)
    return size, 1 + take(6) if choice == 3 else (8, 10, 12)[choice]
