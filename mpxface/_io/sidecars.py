"""Find the XMP that belongs to a photo: in a file beside it, or else within it."""

import collections
import contextlib
import functools
import os
import warnings
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from mpxface._io.appearance import orientation_of
from mpxface._io.decoding import decode_reduced
from mpxface._io.formats import CAMERA_RAW, format_by_name, has_image_suffix
from mpxface._io.frames import Frame, PixelBox
from mpxface._io.opening import open_image
from mpxface._io.photo import Photo
from mpxface._io.regions import FaceTags, Region
from mpxface.exceptions import InputError

#: A larger sidecar is refused. Those with years of edits have a few megabytes.
MAX_SIDECAR_BYTES = 64 * 10**6


class SidecarFinder:
    """Finds sidecars, listing a folder once for all its photos. Keep one for a single job."""

    def __init__(self) -> None:
        self._list = functools.lru_cache(64)(_list_folder)

    def find(self, photo: str) -> str | None:
        """Return ``a.jpg.xmp`` if it exists, or else any ``a.xmp`` that is this photo's."""
        folder, name = os.path.split(photo)
        sidecars, _ = self._list(folder)
        found = sidecars.get(name)
        if not found and sidecars and self.owns_stem(photo):
            found = sidecars.get(Path(name).stem)
        return found and os.path.join(folder, found)  # noqa: PTH118

    def owns_stem(self, photo: str) -> bool:
        """Tell whether ``a.xmp`` would be this photo's. Beside a JPEG, it is the RAW file's."""
        folder, name = os.path.split(photo)
        _, stems = self._list(folder)
        stem = Path(name).stem
        if not has_image_suffix(name) or has_image_suffix(stem):
            return False
        return stems[stem] <= 1 or format_by_name(name) == CAMERA_RAW


def _list_folder(folder: str) -> tuple[dict[str, str], collections.Counter[str]]:
    try:
        names = os.listdir(folder or os.curdir)  # noqa: PTH208
    except OSError:
        names = []
    sidecars = {name[:-4]: name for name in names if name[-4:].lower() == ".xmp"}
    return sidecars, collections.Counter(
        name.rpartition(".")[0] for name in names if has_image_suffix(name)
    )


def read_sidecar(path: str) -> bytes:
    """Return a sidecar's bytes, or raise."""
    try:
        if not Path(path).is_file() or Path(path).stat().st_size > MAX_SIDECAR_BYTES:
            raise InputError(f"{path} is not a file of at most {MAX_SIDECAR_BYTES // 10**6} MB.")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def decode_with_metadata(photo: Photo, mode: str) -> tuple[Image.Image, Frame, bytes]:
    """Return the image of `Photo.decode`, its frame, and any embedded XMP."""
    with open_image(photo.file, photo.open) as image:
        # Pillow turns a TIFF as it loads it, and drops the tag. A PNG's tag may follow its pixels.
        early = image.format == "TIFF" and orientation_of(image)
        shown, size = decode_reduced(image, mode)
        return shown, Frame(*size, early or orientation_of(image)), _embedded(image)


def read_regions(photo: Photo, sidecar: str | None) -> list[Region]:
    """Return a photo's named faces. Only one that may have some is decoded."""
    with contextlib.suppress(InputError):
        with open_image(photo.file, photo.open) as image:
            may_have = _mentions_regions(_embedded(image))
        if may_have or (sidecar and _mentions_regions(read_sidecar(sidecar))):
            _, frame, embedded = decode_with_metadata(photo, "L")
            return named_regions(photo.file, frame, sidecar, embedded)
    return []


def named_regions(
    file: str,
    frame: Frame,
    sidecar: str | None,
    embedded: bytes,
    faces: Sequence[PixelBox] = (),
    writer: str = "",
) -> list[Region]:
    """Return a sidecar's `FaceTags.faces` or, failing those, the photo's. A fault is a warning."""
    for where in filter(None, (sidecar, file)):
        try:
            data = embedded if where is file else read_sidecar(where)
            if (where is sidecar or _mentions_regions(data)) and (
                found := FaceTags(data, where, frame, faces, writer).faces()
            ):
                return found
        except InputError as error:
            warnings.warn(f"{error} Its names are not used.", stacklevel=2)
    return []


def _embedded(image: Image.Image) -> bytes:
    xmp = image.info.get("xmp") or b""
    return xmp.encode() if isinstance(xmp, str) else xmp if isinstance(xmp, bytes) else b""


def _mentions_regions(xmp: bytes) -> bool:
    return b"Regions" in xmp.replace(b"\0", b"")
