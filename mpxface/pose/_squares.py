"""Cut from a photo the square that the pose classifiers expect."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mpxface._utils.squares import Square, rotation
from mpxface.detection._cascade_search import Detection
from mpxface.detection._detectors import CascadeDetector, Detector
from mpxface.detection._extraction import FaceExtractor

#: The height and width of a square that is read from a file.
SIDE = 96

# From each cascade's square to Pointing'04's: across, down and the side, in sides of the former.
# They are the medians over its people 1 to 3.
_PLACES = {"frontal": (0.0, 0.11, 0.98), "profile": (-0.13, 0.08, 0.75)}
# The same for YuNet, whose first number is a share of how far across the nose is.
_YUNET_PLACE = 0.42, 0.09, 0.93
# Turning the head tilts the cascades' squares by less than this, and that is a clue to keep.
_LEAST_TILT = 20
_BOX_MARGIN = 1.2


def square_extractor(cropped: bool, detector: Detector) -> FaceExtractor:
    """Return an extractor whose crops are such squares."""
    return FaceExtractor(
        cropped, side=SIDE, cut=_cut_found, detector=CascadeDetector() if cropped else detector
    )


def cut_annotated(
    image: Image.Image, x: float, y: float, width: float, height: float
) -> NDArray[np.uint8]:
    """Return the square round a face whose centre and size are given."""
    return Square(x, y, _BOX_MARGIN * max(width, height)).cut(np.asarray(image), SIDE)


def _cut_found(pixels: NDArray[np.uint8], found: Detection) -> NDArray[np.uint8]:
    square = found.square
    angle = square.angle if math.fabs(square.angle - found.turn) > _LEAST_TILT else found.turn
    if found.landmarks is None:
        across, down, side = _PLACES[found.view]
        across *= -1 if found.mirrored else 1
    else:
        nose = (found.landmarks[2] - (square.x, square.y)) @ rotation(angle) / square.side
        across, down, side = np.multiply(_YUNET_PLACE, (nose[0], 1, 1)).tolist()
    x, y = square.side * rotation(angle) @ [across, down]
    return Square(square.x + x, square.y + y, side * square.side, angle).cut(pixels, SIDE)
