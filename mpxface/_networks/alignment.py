"""Align a face by its five landmarks, as ArcFace-style networks expect."""

import cmath
import functools
import math

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.opencv import import_opencv
from mpxface._utils.squares import Square, rotation

#: The height and width of an aligned face.
ALIGNED_SIDE = 112
#: Where the eyes, the tip of the nose and the corners of the mouth lie in it, from left to right.
TEMPLATE = np.array(
    [(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]
)

# The grey crop: how far down the template its centre is, and its side.
_CROP_DOWN, _CROP_SIDE = 62, 80
# The share of a landmark's offset that is undone, and how far around it that reaches.
_BEND, _BEND_REACH = 0.85, 24


def template_square(landmarks: NDArray[np.float64]) -> Square:
    """Return the square whose content brings the landmarks closest to the template."""
    ours, theirs = landmarks @ [1, 1j], (TEMPLATE + 0.5) @ [1, 1j]
    spread = ours - ours.mean()
    # As complex numbers, a turn and a zoom are one factor, which least squares gives directly.
    factor = np.vdot(spread, spread) / np.vdot(spread, theirs - theirs.mean())
    centre = ours.mean() + factor * (ALIGNED_SIDE / 2 * (1 + 1j) - theirs.mean())
    angle = math.degrees(cmath.phase(factor))
    return Square(float(centre.real), float(centre.imag), float(abs(factor)) * ALIGNED_SIDE, angle)


def cut_frontal(
    pixels: NDArray[np.uint8], landmarks: NDArray[np.float64], side: int
) -> NDArray[np.uint8]:
    """Cut out the middle of a face, bent so that each landmark comes most of the way to its place.

    That undoes some of a head's turn, for methods that compare faces patch by patch.
    """
    cv2, square = import_opencv(), template_square(landmarks)
    offsets = (landmarks - square.locate(TEMPLATE + 0.5, ALIGNED_SIDE)) @ rotation(square.angle)
    places, influence = _bending_grid(2 * side)
    places = places + _BEND * ALIGNED_SIDE / square.side * influence @ offsets
    aligned = square.cut_large(pixels, 2 * ALIGNED_SIDE)
    sources = (2 * places - 0.5).astype(np.float32).reshape(2 * side, 2 * side, 2)
    bent = cv2.remap(aligned, sources, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(bent, (side, side), interpolation=cv2.INTER_AREA)


@functools.cache
def _bending_grid(side: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return where a crop's pixels lie in the template, and how far each landmark moves them."""
    steps = (np.indices((side, side))[::-1].reshape(2, -1).T + 0.5) / side - 0.5
    places = _CROP_SIDE * steps + (TEMPLATE[:, 0].mean() + 0.5, _CROP_DOWN)

    def nearness(points: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.exp(-np.square((points[:, None] - TEMPLATE - 0.5) / _BEND_REACH).sum(axis=2))

    return places, nearness(places) @ np.linalg.inv(nearness(TEMPLATE + 0.5))
