"""Align an image that is a face already, however tightly it was cropped."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.alignment import ALIGNED_SIDE, template_square
from mpxface._networks.yunet import Sighting, YuNet
from mpxface._utils.grey import photo_to_8_bit, resample
from mpxface._utils.squares import Square

# A smaller image is enlarged smoothly first, and is not searched for a face among other things.
_LEAST_SIDE = 96
# The template's square for a face from brows to mouth, in sides of its image: how far its centre
# lies above the image's, and its side. Only such crops, in hard light, hide a face from YuNet.
_TIGHT_RISE, _TIGHT_SIDE = 0.22, 1.35
# A face that is smaller than this share of the image is not what the image is of.
_LEAST_FACE_SHARE = 0.2


def to_rgb(image: NDArray[Any]) -> NDArray[np.uint8]:
    """Return an 8-bit colour image for a grey or colour one of any type."""
    levels = photo_to_8_bit(image)
    return np.dstack([levels] * 3) if levels.ndim == 2 else levels


def resize_rgb(image: NDArray[np.uint8], shape: tuple[int, int]) -> NDArray[np.uint8]:
    """Resample a colour image to (height, width)."""
    return image if image.shape[:2] == shape else resample(image, shape)


def align_cropped(yunet: YuNet, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Return the aligned face of an RGB image. Black around it confuses SFace least."""
    zoom = max(1, _LEAST_SIDE / max(image.shape[:2]))
    height, width = (max(1, round(zoom * side)) for side in image.shape[:2])
    image, side = resize_rgb(image, (height, width)), max(height, width)
    whole = Square(width / 2, height / 2, 1.15 * side)

    def distance_from_centre(face: Sighting) -> float:
        return math.hypot(face.square.x - whole.x, face.square.y - whole.y)

    seen = yunet.find(image, is_glance=True) if side > 1.5 * _LEAST_SIDE else []
    large = [face for face in seen if face.square.side > _LEAST_FACE_SHARE * min(height, width)]
    face = min(large, key=distance_from_centre, default=None) or yunet.find_filling(image, whole)
    tight = Square(whole.x, whole.y - _TIGHT_RISE * side, _TIGHT_SIDE * side)
    square = template_square(face.landmarks) if face else tight
    return square.cut_large(image, ALIGNED_SIDE, on_black=True)
