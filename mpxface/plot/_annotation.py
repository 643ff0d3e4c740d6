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
    for row in rows:
        _draw(picture, np.multiply(row.box or 0, max(picture.size) / max(size)), row)

    # Members of archives and rows of lists can be absolute, or climb with "..".
    *folders, name = [part for part in re.split(r"[/\\:]", photo.within) if part.strip(".")]
    stem = Path(name).stem if has_image_suffix(name) else name
    stem = os.fsdecode(os.fsencode(stem)[:_MAX_STEM_BYTES])
    mark = f"{MARK} from {digest(os.fsencode(Path(photo.file).absolute())).hex()}"
    for number in itertools.count(1):
        file = f"{stem}.jpg" if number == 1 else f"{stem}-{number}.jpg"
        if save_marked(picture, folder.joinpath(*folders[-_MAX_DEPTH:], file), mark):
            return


def _draw(picture: Image.Image, box: np.ndarray, row: Identification) -> None:
    left, top, width, height = box.tolist()
    pen, colour = ImageDraw.Draw(picture), STATUS_COLOURS[row.status]
    font_size = max(12, max(picture.size) // 70, min(width, height) / 9)
    pen.rectangle((left, top, left + width, top + height), None, colour, round(font_size / 6))
    text, font = f" {row.name or 'unknown'} ", ImageFont.truetype(_font_file(), font_size)
    *_, text_width, text_height = font.getbbox(text)
    text_height += font_size / 5
    x = max(0, min(left, picture.width - text_width))
    y = min(top + height, picture.height - text_height)
    pen.rectangle((x, y, x + text_width, y + text_height), colour)
    pen.text((x, y), text, "white", font)


def _font_file() -> Path:
    """Find Matplotlib's font without importing it. Pillow's own has no accents."""
    spec = importlib.util.find_spec("matplotlib")
    return Path(str(spec and spec.origin)).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf"
