"""Smooth random distortions, which keep a face's camera and lighting and lose who it is."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mpxface.detection import FACE_SIDE


def warp(
    crop: NDArray[np.uint8], seed: tuple[int, int], reach: float, smoothness: float
) -> NDArray[np.uint8]:
    """Move a crop's pixels by `warp_moves`."""
    places = np.indices(crop.shape) + warp_moves(seed, reach, smoothness)
    # A cubic spline, since any blur would set the copy apart from real faces.
    warped = ndimage.map_coordinates(crop, places, float, order=3, mode="reflect")
    return np.rint(warped).clip(0, 255).astype(np.uint8)


@functools.cache
def warp_moves(seed: tuple[int, int], reach: float, smoothness: float) -> NDArray[np.float64]:
    """Return how far each pixel of a crop moves, down and across: about `reach` pixels."""
    # RandomState's numbers, unlike a Generator's, are promised never to change.
    noise = np.random.RandomState(seed).normal(size=(2, FACE_SIDE, FACE_SIDE))
    moves = ndimage.gaussian_filter(noise, smoothness, axes=(1, 2))
    return moves * reach / np.sqrt(np.square(moves).mean())
