"""OpenCV's trained cascades, read for our kernel."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.opencv import import_opencv
from mpxface.exceptions import MpxfaceError
from mpxface.kernels.cascade_cpu import scan_windows

#: The side, in pixels, of the windows that the cascades were trained on.
WINDOW = 20

# OpenCV eases each stage by this much, to allow for rounding in the file.
_STAGE_TOLERANCE = 1e-5


@dataclass(frozen=True, eq=False)
class Cascade:
    """Stages of decision stumps on upright Haar features, as `scan_windows` takes them."""

    boxes: NDArray[np.int32]
    stumps: NDArray[np.float32]
    stage_starts: NDArray[np.int64]
    stage_thresholds: NDArray[np.float32]

    def scan(
        self, image: NDArray[np.uint8], tops: NDArray[np.int64], step: int, min_contrast: float
    ) -> NDArray[np.bool_]:
        """Test rows of windows that start at `tops`, with a window every `step` (1 or 2) pixels."""
        passed = np.zeros((len(tops), max(0, (image.shape[1] - WINDOW) // step + 1)), bool)
        if passed.size:
            stages = self.boxes, self.stumps, self.stage_starts, self.stage_thresholds
            image = np.ascontiguousarray(image)
            scan_windows(image, tops, step, WINDOW, min_contrast, *stages, passed)
        return passed


def cascade_file(name: str) -> Path:
    """Find ``haarcascade_<name>.xml`` in OpenCV's package."""
    path = Path(import_opencv().__path__[0], "data", f"haarcascade_{name}.xml")
    if not path.exists():
        raise MpxfaceError(
            "This OpenCV has no Haar cascades. Uninstall every opencv package, then install "
            "opencv-contrib-python."
        )
    return path


@functools.cache
def load_cascade(name: str) -> Cascade:
    """Read one of OpenCV's cascades."""
    root: Any = ElementTree.parse(cascade_file(name)).getroot()[0]
    no_box = [["0"] * 5]
    features = [[box.text.split() for box in each.find("rects")] for each in root.find("features")]
    boxes = np.array([(each + no_box)[:3] for each in features], np.float32).astype(np.int32)
    stages = [stage.find("weakClassifiers") for stage in root.find("stages")]
    # Two unused children, the feature, its threshold, and the two votes.
    nodes = np.array([" ".join(node.itertext()).split() for s in stages for node in s], np.float32)
    thresholds = np.array([each.text for each in root.iter("stageThreshold")], np.float32)
    return Cascade(
        boxes[nodes[:, 2].astype(int)],
        np.ascontiguousarray(nodes[:, 3:]),
        np.cumsum([0, *map(len, stages)]),
        thresholds - np.float32(_STAGE_TOLERANCE),
    )
