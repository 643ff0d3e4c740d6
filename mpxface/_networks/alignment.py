"""Align a face by its five landmarks, as ArcFace-style networks expect."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.squares import Square

#: The height and width of an aligned face.
ALIGNED_SIDE = 112
#: Where the eyes, the tip of the nose and the corners of the mouth lie in it, from left to right.
TEMPLATE = np.array(
    [(38.29, 51.70), (73.53, 51.50), (56.03, 71.74), (41.55, 92.37), (70.73, 92.20)]
)


def template_square(landmarks: NDArray[np.float64]) -> Square:
    """Return the square whose content brings the landmarks closest to the template."""
    ours, theirs = landmarks @ [1, 1j], (TEMPLATE + 0.5) @ [1, 1j]
    spread = ours - ours.mean()
    # As complex numbers, a turn and a zoom are one factor, which least squares gives directly.
    factor = np.vdot(spread, spread) / np.vdot(spread, theirs - theirs.mean())
    centre = ours.mean() + factor * (ALIGNED_SIDE / 2 * (1 + 1j) - theirs.mean())
    angle = math.degrees(cmath.phase(factor))
    return Square(float(centre.real), float(centre.imag), float(abs(factor)) * ALIGNED_SIDE, angle)
