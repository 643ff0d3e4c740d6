"""Get the faces out of a source: found in a photo, or the whole of a cropped image."""

import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from PIL import Image

from mpxface._compute.threads import stream
from mpxface._utils.grey import resample
from mpxface._utils.validation import describe_shape
from mpxface.detection import FACE_SIDE, Box, FoundFace, dominant_face
from mpxface.detection._faces import chosen_face, search_image
from mpxface.exceptions import InputError
from mpxface.gallery._sources import Source

# Cropped faces are seldom larger than this, and photos seldom smaller.
_LARGEST_CROP_PIXELS = 256 * 256
# A smaller image is not worth a search to see whether it is a photo after all.
_SMALLEST_PHOTO_PIXELS = 160 * 160
# The cascade's square covers more than this of a cropped face.
_LEAST_CROP_SHARE = 0.4
_MAX_CROP_ASPECT = 3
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
        if max(size) > _MAX_CROP_ASPECT * min(size):
            raise InputError(
                f"{source.file} is {describe_shape(size[::-1])}, which is no cropped face. Reshape "
                "flat rows of pixels to (n, height, width)."
            )
        is_suspect = not self.is_forced and math.prod(size) > _SMALLEST_PHOTO_PIXELS
        if is_suspect and _shows_more_than_a_face(image, size):
            raise InputError(
                f"{source.file} looks like a whole photo, and this gallery is of cropped faces. "
                "Give `cropped=False` to search it, or `cropped=True` to take it as it is."
            )
        return take_whole(image, size, FACE_SIDE)

    def subject(self, source: Source) -> FoundFace:
        """Return the face that a source is of, or raise."""
        faces = self.faces(source)
        if not faces:
            raise InputError(f"Found no face in {source.file}.")
        if face := chosen_face(faces, source.face) if source.face else dominant_face(faces):
            return face
        if isinstance(source.face, tuple):
            raise InputError(
                "Found no face in the box {2}x{3} at {0},{1} of {4}.".format(
                    *source.face, source.file
                )
            )
        if source.face:
            raise InputError(f"{source.file} has no face {source.face}: it shows {len(faces)}.")
        raise InputError(
            f"{source.file} shows {len(faces)} faces, and none is clearly the largest. Crop it to "
            "one person, or enroll it with `face`."
        )


def take_whole(image: Image.Image, size: tuple[int, int], side: int) -> list[FoundFace]:
    """Return a cropped image as its one face, or none if it is flat."""
    crop = resample(np.asarray(image), (side, side))
    return [FoundFace(crop, Box(0, 0, *size))] if np.ptp(crop) else []


def read_faces(
    sources: Iterable[Source], find: Callable[[Source], list[FoundFace]], n_threads: int
) -> Iterator[tuple[Source, list[FoundFace], str | None]]:
    """Yield each source in order with its faces, or with why it could not be used."""

    def read(source: Source) -> tuple[Source, list[FoundFace], str | None]:
        try:
            return source, find(source), None
        except InputError as error:
            return source, [], str(error)

    return stream(read, map(Source.unpacked, sources), n_threads)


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
        is_photo = math.prod(size) > _LARGEST_CROP_PIXELS or _shows_more_than_a_face(image, size)
        return -1 if is_photo else 1

    judged = map(Source.unpacked, sources[:: math.ceil(len(sources) / _N_JUDGED)])
    return sum(stream(vote, judged, n_threads)) > 0


def _shows_more_than_a_face(image: Image.Image, size: tuple[int, int]) -> bool:
    areas = [face.box.width * face.box.height for face in search_image(image, size)]
    if not areas:
        # The cascade needs some margin, so it misses many cropped faces.
        return math.prod(size) > _LARGEST_CROP_PIXELS
    return max(areas) < _LEAST_CROP_SHARE * math.prod(size)
