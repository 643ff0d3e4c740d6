"""Tilted squares in a photo, and the pixels within them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.opencv import import_opencv


def rotation(angle: float) -> NDArray[np.float64]:
    """Return the matrix that turns (x, y) clockwise by some degrees, with y pointing down."""
    cosine, sine = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    return np.array([[cosine, -sine], [sine, cosine]])


@dataclass(frozen=True)
class Square:
    """Where a face is.

    Attributes
    ----------
    x, y : float
        The centre, in pixels from the photo's top-left corner.
    side : float
    angle : float
        The head's tilt towards a shoulder, in degrees clockwise.
    """

    x: float
    y: float
    side: float
    angle: float = 0.0

    def distance(self, other: Square) -> float:
        """Return how far apart the centres are, in sides of the larger square."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def cut(self, image: NDArray[Any], side: int) -> NDArray[Any]:
        """Return the square's content, upright and `side` pixels wide."""
        cv2 = import_opencv()
        # Sampling at the photo's own resolution and then averaging keeps fine detail from aliasing.
        n_samples = side * math.ceil(self.side / side)
        axes = rotation(self.angle) * self.side / n_samples
        origin = np.array([self.x, self.y]) - 0.5 - axes.sum(axis=1) * (n_samples - 1) / 2
        samples = cv2.warpAffine(
            image,
            np.column_stack([axes, origin]),
            (n_samples, n_samples),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
        return cv2.resize(samples, (side, side), interpolation=cv2.INTER_AREA)
