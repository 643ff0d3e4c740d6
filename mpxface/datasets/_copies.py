"""Find the images of a set that are identical."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def find_originals(images: NDArray[Any]) -> NDArray[np.intp]:
    """Return, for each image, the number of the first one that equals it."""
    firsts: dict[bytes, int] = {}
    originals = np.arange(len(images))
    for number, image in enumerate(images):
        # Blanks stand for photos in which no face was found, and are no copies of each other.
        if np.any(image):
            digest = hashlib.sha256(np.asarray(image).tobytes()).digest()
            originals[number] = firsts.setdefault(digest, number)
    return originals
