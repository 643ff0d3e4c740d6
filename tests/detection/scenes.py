"""Photos pasted together from the embedded faces."""

import functools

import numpy as np
from PIL import Image

from mpxface.datasets import load_orl


@functools.cache
def portraits():
    return load_orl().images


def scene(size, *heads):
    """Paste (ORL image number, centre x, centre y, zoom, degrees clockwise) on a dark wall."""
    photo = Image.new("L", size, 45)
    for number, x, y, zoom, angle in heads:
        head = Image.fromarray(portraits()[number]).convert("LA")
        head = head.resize((round(92 * zoom), round(112 * zoom)), Image.Resampling.BICUBIC)
        head = head.rotate(-angle, Image.Resampling.BICUBIC, expand=True)
        photo.paste(head, (x - head.width // 2, y - head.height // 2), head)
    return np.asarray(photo)
