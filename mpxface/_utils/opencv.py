"""Import OpenCV only where it is used, since its wheel needs libraries that servers often lack."""

import threading
from types import ModuleType

from mpxface.exceptions import MpxfaceError

# While it loads, OpenCV puts a half-made module in its own place, which another thread would get.
_importing = threading.Lock()


def import_opencv() -> ModuleType:
    """Return the ``cv2`` module, or raise with the remedy."""
    try:
        with _importing:
            import cv2
    except ImportError as error:
        raise MpxfaceError(
            f"OpenCV does not load ({error}). Install libGL (Debian: libgl1 libglib2.0-0), or "
            "replace opencv-contrib-python with opencv-contrib-python-headless."
        ) from error
    return cv2
