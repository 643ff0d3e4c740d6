"""The two ways to find faces, behind one interface."""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.network import registered_network
from mpxface._networks.yunet import CLEAR_SCORE, LEAST_SCORE, Sighting, YuNet
from mpxface._registry import DETECTORS
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.squares import Square, rotation
from mpxface._utils.validation import check_choice
from mpxface.detection._cascade_search import Detection, detect

# From YuNet's box to the square that the cascade would give: how far its centre rises and its
# side, in heights of the box.
_RISE, _SIDE = 0.03, 0.9


class Detector(Protocol):
    """Finds the faces in a photo that has been decoded in its `mode`."""

    mode: ClassVar[str]

    def detect(
        self, pixels: NDArray[np.uint8], reduction: float, is_glance: bool
    ) -> list[Detection]:
        """Search a photo that was shrunk by `reduction`. A glance is quick, and may miss some."""


@dataclass(frozen=True)
class CascadeDetector:
    """OpenCV's Haar cascades, which need no download."""

    mode: ClassVar[str] = "L"

    def detect(
        self, pixels: NDArray[np.uint8], reduction: float, is_glance: bool
    ) -> list[Detection]:
        """Find faces, largest first."""
        return detect(pixels, is_glance)


@dataclass(frozen=True)
class LandmarkDetector:
    """YuNet, whose faces have landmarks."""

    yunet: YuNet
    mode: ClassVar[str] = "RGB"

    def detect(
        self, pixels: NDArray[np.uint8], reduction: float, is_glance: bool
    ) -> list[Detection]:
        """Find faces, largest first."""
        faces = map(_to_detection, self.yunet.find(pixels, reduction, is_glance))
        return sorted(faces, key=lambda face: -face.square.side)


def make_detector(name: str, progress: ProgressCallback | None = None) -> Detector:
    """Return a detector, downloading its network if need be."""
    check_choice("detector", name, DETECTORS)
    if name == "yunet":
        return LandmarkDetector(YuNet(registered_network("yunet", progress)))
    return CascadeDetector()


def _to_detection(face: Sighting) -> Detection:
    box, angle = face.square, (face.square.angle + 180) % 360 - 180
    x, y = (rotation(angle) @ [0, -_RISE * box.side] + (box.x, box.y)).tolist()
    left_eye, right_eye, nose = (face.landmarks[:3] @ rotation(angle))[:, 0]
    return Detection(
        Square(x, y, _SIDE * box.side, angle),
        "frontal" if left_eye < nose < right_eye else "profile",
        hits=0,
        strength=(1 - LEAST_SCORE) / max(0.01, 1 - face.score),
        is_clear=face.score >= CLEAR_SCORE,
        turn=90 * round(angle / 90),
        landmarks=face.landmarks,
    )
