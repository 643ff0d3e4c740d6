"""From a photo to the crops that the methods match."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from mpxface._io.boxes import FaceChoice
from mpxface._io.decoding import convert_reduced
from mpxface._io.frames import pair_boxes
from mpxface._networks.alignment import ALIGNED_SIDE, cut_frontal, template_square
from mpxface.detection._cascade_search import Detection
from mpxface.detection._detectors import Detector, make_detector
from mpxface.detection._second_looks import search, stretch

#: The height and width of a crop.
FACE_SIDE = 64

# The cascade's square takes in some background, which would vote for whoever was there before.
_CROP_SHARE = 0.8
_LEAST_RANGE = 64
# A face is the subject of a photo if it is this many times as wide as any other.
_DOMINANCE = 1.5

#: Given a photo's pixels and a detection in them, returns the crop.
type CropCutter = Callable[[NDArray[np.uint8], Detection], NDArray[np.uint8]]


class Box(NamedTuple):
    """A rectangle in pixels, from the top-left corner of a photo as a viewer shows it."""

    x: int
    y: int
    width: int
    height: int


@dataclasses.dataclass(frozen=True, eq=False)
class FoundFace:
    """A face in a photo.

    Attributes
    ----------
    crop : ndarray of shape (FACE_SIDE, FACE_SIDE)
        The middle of the face, upright and 8-bit.
    box : Box
    angle : float
        How far the head is from upright in the photo, in degrees clockwise.
    view : {"frontal", "profile"}
    landmarks : ndarray of shape (5, 2), or None
        From YuNet only: the (x, y) of the eyes, the tip of the nose and the corners of the mouth.
        The eye and the corner on the left of the upright face come first.
    aligned : ndarray of shape (112, 112, 3), or None
        From YuNet only: the face in RGB, aligned by its landmarks as SFace takes it.
    """

    crop: NDArray[np.uint8]
    box: Box
    angle: float = 0.0
    view: str = "frontal"
    landmarks: NDArray[np.float64] | None = None
    aligned: NDArray[np.uint8] | None = None


def find_faces(photo: ArrayLike | Image.Image, detector: str = "cascade") -> list[FoundFace]:
    """Find every face in a photo.

    Parameters
    ----------
    photo : PIL image, or array-like of shape (height, width) or (height, width, 3 or 4)
    detector : {"cascade", "yunet"}, default="cascade"
        YuNet is a pretrained network, which is downloaded if need be. See ``docs/networks.md``.

    Returns
    -------
    list of FoundFace
        Largest first.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> (face,) = find_faces(np.pad(load_orl().images[0], 100))
    >>> face.crop.shape
    (64, 64)
    """
    chosen = make_detector(detector)
    return search_image(*convert_reduced(photo, chosen.mode), chosen)


def cut_middle(pixels: NDArray[np.uint8], found: Detection) -> NDArray[np.uint8]:
    """Cut out the crop that people are recognised by."""
    if found.landmarks is None:
        square = found.square
        return dataclasses.replace(square, side=_CROP_SHARE * square.side).cut(pixels, FACE_SIDE)
    return cut_frontal(pixels, found.landmarks, FACE_SIDE)


def search_image(
    image: Image.Image, size: tuple[int, int], detector: Detector, cut: CropCutter = cut_middle
) -> list[FoundFace]:
    """Find the faces in what `decode_reduced` returned, and `cut` out each one's crop."""
    zoom = max(size) / max(image.size)
    detections, pixels = search(np.asarray(image), detector, zoom)
    faces = []
    for found in detections:
        square, lit = found.square, pixels
        corners = np.add([square.x, square.y], [[-square.side / 2], [square.side / 2]])
        (left, top), (right, bottom) = np.rint(zoom * corners).astype(int).clip(0, size).tolist()
        box = Box(left, top, right - left, bottom - top)
        if np.ptp(crop := cut(pixels, found)) < _LEAST_RANGE:
            # Resampling a few grey levels rounds the detail away.
            crop = cut(lit := stretch(pixels, int(crop.min()), int(crop.max())), found)
        face = FoundFace(
            np.array(Image.fromarray(crop).convert("L")), box, square.angle, found.view
        )
        if found.landmarks is not None:
            aligned = template_square(found.landmarks).cut_large(lit, ALIGNED_SIDE, on_black=True)
            face = dataclasses.replace(face, landmarks=zoom * found.landmarks, aligned=aligned)
        faces.append(face)
    return faces


def dominant_face(faces: Sequence[FoundFace]) -> FoundFace | None:
    """Pick the face that a photo is of.

    Parameters
    ----------
    faces : sequence of FoundFace
        From `find_faces`.

    Returns
    -------
    FoundFace or None
        None if there is no face, or if none is 1.5 times as wide as every other.
    """
    return faces[0] if len(possible_subjects(faces)) == 1 else None


def possible_subjects(faces: Sequence[FoundFace]) -> list[FoundFace]:
    """Return the largest face, and any that are nearly as large."""
    widths = [max(face.box[2:]) for face in faces]
    return [
        face for face, width in zip(faces, widths, strict=True) if _DOMINANCE * width > widths[0]
    ]


def chosen_face(faces: Sequence[FoundFace], choice: FaceChoice) -> FoundFace | None:
    """Pick a face by its number, counting from 1, or by a box round it. None if there is none."""
    if isinstance(choice, int):
        return faces[choice - 1] if choice <= len(faces) else None
    paired = pair_boxes([choice], [face.box for face in faces])
    return faces[paired[0]] if paired else None


def nearest_face(faces: Sequence[FoundFace], point: tuple[float, float]) -> FoundFace | None:
    """Pick the face whose middle is nearest an (x, y). None if there is none."""

    def distance(face: FoundFace) -> float:
        x, y, width, height = face.box
        return math.dist((x + width / 2, y + height / 2), point)

    return min(faces, key=distance, default=None)
