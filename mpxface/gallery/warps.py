"""Smooth random distortions, which keep a face's camera and lighting and lose who it is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mpxface.detection import FACE_SIDE


def warp_moves(seed: Sequence[int], reach: float, smoothness: float) -> NDArray[np.float64]:
    """Return how far each pixel of a crop moves, down and across: about `reach` pixels."""
    # RandomState's numbers, unlike a Generator's, are promised never to change.
    noise = np.random.RandomState(seed).normal(size=(2, FACE_SIDE, FACE_SIDE))
    moves = ndimage.gaussian_filter(noise, smoothness, axes=(1, 2))
    return moves * reach / np.sqrt(np.square(moves).mean())
