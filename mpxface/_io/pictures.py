"""Save pictures with a mark, by which ours are told from files that must not be overwritten."""

import io
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mpxface._io.saving import FileKind, marked_with, private, replacing
from mpxface.exceptions import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MARK = "Drawn by mpxface"

# Two threads may want one name, for photos that differ only in their suffixes.
_saving = threading.Lock()


#: Tells one of our own pictures. Both formats put the comment before the pixels.
is_drawn = marked_with(MARK)


def save_marked(picture: Image.Image, path: Path, mark: str) -> bool:
    """Save a private PNG or JPEG and return True, unless a file without this mark is in the way."""
    encoded = io.BytesIO()
    picture.info.clear()
    if path.suffix.lower() == ".png":
        text = PngInfo()
        text.add_text("Comment", mark)
        picture.save(encoded, "PNG", pnginfo=text)
    else:
        picture.save(encoded, "JPEG", comment=mark, quality=90)
    path.parent.mkdir(parents=True, exist_ok=True)
    with _saving:
        if not FileKind("a picture", marked_with(mark)).may_replace(path):
            return False
        with replacing(path) as draft, open(draft, "wb", opener=private) as file:
            file.write(encoded.getbuffer())
    return True


def save_figure(figure: Figure, path: Path, kind: str) -> None:
    """Write a Matplotlib figure, replacing nothing but an earlier one of its kind."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path} must end in .png or .jpg.")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    if not save_marked(picture, path, f"{MARK}: {kind}"):
        raise InputError(f"{path} exists, and is not an earlier {kind}. Name another file.")
