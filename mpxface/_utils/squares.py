"""Tilted squares in a photo, and the pixels within them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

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

    def cut(self, image: NDArray[Any], side: int, on_black: bool = False) -> NDArray[Any]:
        """Return the square's content, upright and `side` pixels wide.

        Beyond the photo it is black, or else repeats the photo's edge.
        """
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
            borderMode=cv2.BORDER_CONSTANT if on_black else cv2.BORDER_REPLICATE,
        )
        return cv2.resize(samples, (side, side), interpolation=cv2.INTER_AREA)

    def cut_large(self, image: NDArray[Any], side: int, on_black: bool = False) -> NDArray[Any]:
        """Do nearly the same, but far sooner if the square is many times as large as its cut."""
        cv2, square = import_opencv(), self
        while square.side > 3 * side:
            reach = 0.75 * square.side
            left, top = (int(max(0, place - reach)) for place in (square.x, square.y))
            part = image[top : max(0, int(square.y + reach)), left : max(0, int(square.x + reach))]
            if min(part.shape[:2]) < 2:
                break
            image = cv2.resize(part, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            square = Square(
                (square.x - left) / 2, (square.y - top) / 2, square.side / 2, self.angle
            )
        return square.cut(image, side, on_black)

    def locate(self, points: ArrayLike, side: int) -> NDArray[np.float64]:
        """Return where some (x, y) of a cut that is `side` pixels wide lie in the photo."""
        offsets = np.subtract(points, side / 2) * self.side / side
        return offsets @ rotation(self.angle).T + (self.x, self.y)
