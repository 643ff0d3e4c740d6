"""The embedded faces that stand in for strangers while a gallery has few people of its own."""

import functools

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.grey import resample_stack
from mpxface.datasets import load_orl
from mpxface.detection import FACE_SIDE

N_PEOPLE, N_PHOTOS = 20, 10


@functools.cache
def background_faces() -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Return crops of ORL's people 21 to 40, and their numbers from 0.

    People 1 to 20 are left out, so that a threshold can be tested on them.
    """
    faces = load_orl().images[-N_PEOPLE * N_PHOTOS :, 26:104, 7:85]
    return resample_stack(faces, (FACE_SIDE, FACE_SIDE)), np.arange(len(faces)) // N_PHOTOS
