"""Get the faces out of a source: found in a photo, or the whole of a cropped image."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mpxface.detection import FACE_SIDE, Box, FoundFace, dominant_face
from mpxface.detection.faces import search_image
from mpxface.exceptions import InputError
from mpxface.gallery.sources import Source
from mpxface.grey import resample
from mpxface.parallel import stream

# Cropped faces are seldom larger than this, and photos seldom smaller.
_LARGEST_CROP_PIXELS = 256 * 256
# The cascade's square covers more of a cropped face than the first, and if it covers less than the
# second, the image is plainly a photo.
_USUAL_CROP_SHARE, _LEAST_CROP_SHARE = 0.4, 0.25
_N_JUDGED = 24


@dataclasses.dataclass(frozen=True)
class Framing:
    """How images are read.

    Attributes
    ----------
    cropped : bool
    is_forced : bool
        Whether the user said so for these very images.
    """

    cropped: bool
    is_forced: bool

    def faces(self, source: Source) -> list[FoundFace]:
        """Return a source's faces, largest first."""
        image, size = source.decode("L")
        if not self.cropped:
            return search_image(image, size)
        is_suspect = not self.is_forced and math.prod(size) > _LARGEST_CROP_PIXELS
        if is_suspect and _face_share(image, size) < _LEAST_CROP_SHARE:
            raise InputError(
                f"{source.file} looks like a whole photo, and this gallery is of cropped faces. "
                "Give --detect to search it, or --cropped to take it as it is."
            )
        crop = resample(np.asarray(image), (FACE_SIDE, FACE_SIDE))
        return [FoundFace(crop, Box(0, 0, *size))] if np.ptp(crop) else []

    def subject(self, source: Source) -> FoundFace:
        """Return the face that a source is of, or raise."""
        faces = self.faces(source)
        if not faces:
            raise InputError(f"Found no face in {source.file}.")
        if (face := dominant_face(faces)) is None:
            raise InputError(
                f"{source.file} shows {len(faces)} faces, and none is clearly the largest. Crop it "
                "to one person."
            )
        return face


def choose_framing(stored: bool, cropped: bool | None) -> Framing:
    """Let a user's choice override the gallery's."""
    return Framing(stored if cropped is None else bool(cropped), cropped is not None)


def look_cropped(sources: Sequence[Source], n_threads: int) -> bool:
    """Tell from some of the images whether they are cropped faces rather than photos."""

    def vote(source: Source) -> int:
        try:
            image, size = source.decode("L")
        except InputError:
            return 0
        if math.prod(size) > _LARGEST_CROP_PIXELS:
            return -1
        # The cascade needs some margin, so it misses many cropped faces.
        return -1 if 0 < _face_share(image, size) < _USUAL_CROP_SHARE else 1

    judged = map(Source.unpacked, sources[:: math.ceil(len(sources) / _N_JUDGED)])
    return sum(stream(vote, judged, n_threads)) > 0


def _face_share(image: Image.Image, size: tuple[int, int]) -> float:
    areas = [face.box.width * face.box.height for face in search_image(image, size)]
    return max(areas, default=0) / math.prod(size)
