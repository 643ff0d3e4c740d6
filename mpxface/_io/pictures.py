"""Save pictures with a mark, by which ours are told from files that must not be overwritten."""

import contextlib
import io
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mpxface._io.saving import private, replacing
from mpxface.exceptions import InputError

MARK = "Drawn by mpxface"

# Both formats put the comment before the pixels.
_HEAD_BYTES = 256
# Two threads may want one name, for photos that differ only in their suffixes.
_saving = threading.Lock()


def has_mark(path: Path, mark: str = MARK) -> bool:
    """Tell whether a file is a picture that was saved with a mark that starts like this."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return mark.encode() in file.read(_HEAD_BYTES)
    return False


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
        is_taken = os.path.lexists(path) and not (path.is_file() and path.stat().st_size == 0)
        if is_taken and not has_mark(path, mark):
            return False
        with replacing(path) as draft, open(draft, "wb", opener=private) as file:
            file.write(encoded.getbuffer())
    return True


def save_figure(figure: Any, path: Path, kind: str) -> None:
    """Write a Matplotlib figure, replacing nothing but an earlier one of its kind."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    if path.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"{path} must end in .png or .jpg.")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    if not save_marked(picture, path, f"{MARK}: {kind}"):
        raise InputError(f"{path} exists, and is not an earlier {kind}. Name another file.")
