"""Draw boxes and names on copies of photos."""

import importlib.util
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from mpxface._io.digests import digest
from mpxface._io.formats import has_image_suffix
from mpxface._io.photo import Photo
from mpxface._io.pictures import MARK, save_marked
from mpxface.plot._palette import STATUS_COLOURS

if TYPE_CHECKING:
    from mpxface.gallery import Identification

# A smaller image is enlarged, to make room for a name.
_LEAST_SIDE = 256
_MAX_STEM_BYTES, _MAX_DEPTH = 240, 64


def save_annotated(photo: Photo, rows: Sequence[Identification], folder: Path) -> None:
    """Save a copy under `folder`, replacing nothing but an earlier copy of the same photo."""
    picture, size = photo.decode("RGB")
    if (zoom := _LEAST_SIDE / max(picture.size)) > 1:
        picture = picture.resize((round(zoom * picture.width), round(zoom * picture.height)))
    _draw(picture, np.multiply([row.box or 0 for row in rows], max(picture.size) / max(size)), rows)

    # Members of archives and rows of lists can be absolute, or climb with "..".
    *folders, name = [part for part in re.split(r"[/\\:]", photo.within) if part.strip(".")]
    stem = Path(name).stem if has_image_suffix(name) else name
    stem = os.fsdecode(os.fsencode(stem)[:_MAX_STEM_BYTES])
    mark = f"{MARK} from {digest(os.fsencode(Path(photo.file).absolute())).hex()}"
    for number in itertools.count(1):
        file = f"{stem}.jpg" if number == 1 else f"{stem}-{number}.jpg"
        if save_marked(picture, folder.joinpath(*folders[-_MAX_DEPTH:], file), mark):
            return


def _draw(picture: Image.Image, boxes: np.ndarray, rows: Sequence[Identification]) -> None:
    """Draw each face's box, and a label with its number, as ``--face`` counts, and its name."""
    pen, faces = ImageDraw.Draw(picture), np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    font_sizes = np.maximum(max(12, max(picture.size) // 70), boxes[:, 2:].min(axis=1) / 9).tolist()
    for face, row, font_size in zip(faces.tolist(), rows, font_sizes, strict=True):
        pen.rectangle(face, None, STATUS_COLOURS[row.status], round(font_size / 6))
    labels = np.empty((0, 4))
    for place, (row, font_size) in enumerate(zip(rows, font_sizes, strict=True)):
        font = ImageFont.truetype(_font_file(), font_size)
        others, number = np.vstack([np.delete(faces, place, axis=0), labels]), f" {place + 1} "
        # In a crowd, there may be room for the number alone.
        for text in f"{number}{row.name or 'unknown'} ", number:
            *_, width, height = font.getbbox(text)
            spots = _spots(faces[place], (width, height + font_size / 5), picture.size)
            if not (covered := _covered_areas(spots, others)).all():
                break
        labels = np.vstack([labels, spot := spots[covered.argmin()]])
        pen.rectangle(spot.tolist(), STATUS_COLOURS[row.status])
        pen.text(spot[:2].tolist(), text, "white", font)


def _spots(face: np.ndarray, size: tuple[float, float], limits: tuple[int, int]) -> np.ndarray:
    """Return the corners of places for a label: under a face, over it, and then within its box."""
    (left, top, right, bottom), (width, height) = face, size
    downs = bottom, top - height, bottom - height, top
    starts = np.array([(x, y) for y in downs for x in (left, right - width)])
    starts = np.maximum(0, np.minimum(starts, np.subtract(limits, size)))
    return np.hstack([starts, starts + size])


def _covered_areas(spots: np.ndarray, others: np.ndarray) -> np.ndarray:
    starts = np.maximum(spots[:, None, :2], others[:, :2])
    ends = np.minimum(spots[:, None, 2:], others[:, 2:])
    return (ends - starts).clip(0).prod(axis=2).sum(axis=1)


def _font_file() -> Path:
    """Find Matplotlib's font without importing it. Pillow's own has no accents."""
    spec = importlib.util.find_spec("matplotlib")
    return Path(str(spec and spec.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
