"""Files that no library at hand will write."""

import io
import struct

import numpy as np
from PIL import Image

from mpxface._io.decoding import decode_grey
from mpxface._io.opening import open_image
from mpxface._io.photo import Photo

MP4 = b"\0\0\0\x18ftypisom\0\0\2\0isommp41\0\0\0\x08free"


def photo_of(data, name="photo"):
    return Photo(name, name, lambda: io.BytesIO(data))


def encoded(pixels, image_format, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, image_format, **options)
    return file.getvalue()


def grey_of(data, name="photo"):
    """Return a file's grey levels, as `eval` takes them."""
    with open_image(name, photo_of(data).open) as image:
        return decode_grey(image)


def tiff(*pages, nested=False):
    """Join pages of (bytes, {tag: numbers}). If `nested`, later ones are the first's SubIFDs."""
    file, following = bytearray(b"II*\0\0\0\0\0"), []
    for number, (data, tags) in reversed(list(enumerate(pages))):
        tags = tags | {273: len(file), 278: tags[257], 279: len(data)}
        file += data + bytes(len(data) % 2)
        if nested and not number:
            tags[330] = following
        entries = b""
        for tag, values in sorted(tags.items()):
            kind, code = {33422: (1, "B"), 50706: (1, "B"), 258: (3, "H"), 33421: (3, "H")}.get(
                tag, (4, "I")
            )
            packed = struct.pack(f"<{np.size(values)}{code}", *np.ravel(values))
            place = packed if len(packed) <= 4 else struct.pack("<I", len(file))
            file += packed
            entries += struct.pack("<HHI4s", tag, kind, np.size(values), place)
        after = following[0] if following and not nested else 0
        following.insert(0, len(file))
        file += struct.pack("<H", len(tags)) + entries + struct.pack("<I", after)
    return bytes(file[:4] + struct.pack("<I", following[0]) + file[8:])


def page(data, shape, bits, photometric=1, **numbered):
    tags = {256: shape[1], 257: shape[0], 258: bits, 259: 1, 262: photometric, 277: np.size(bits)}
    return bytes(data), tags | {int(name[1:]): value for name, value in numbered.items()}


def dng(stored, orientation=1, preview=None):
    """Return a camera's file of a grey scene: a thumbnail, the sensor's data and maybe a JPEG."""
    small = np.asarray(Image.fromarray(stored).convert("RGB").reduce(8))
    # The inverse of the curve of Rec. 709, with which LibRaw develops.
    level = stored / 255
    light = np.where(level < 0.081, level / 4.5, ((level + 0.099) / 1.099) ** (1 / 0.45))
    mosaic = {"t33421": (2, 2), "t33422": (0, 1, 1, 2), "t50717": 65535}
    pages = [
        page(small, small.shape, (8, 8, 8), 2, t254=1, t274=orientation, t50706=(1, 4, 0, 0)),
        page((65535 * light).astype("<u2"), stored.shape, 16, 32803, t254=0, **mosaic),
    ]
    if preview is not None:
        jpeg = encoded(np.dstack([preview] * 3), "JPEG", quality=98)
        pages.append(page(jpeg, preview.shape, (8, 8, 8), 6, t254=1, t259=7))
    return tiff(*pages, nested=True)
