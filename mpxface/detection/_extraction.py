"""Get the faces out of photos: found by the detector, or the whole of each cropped image."""

import math
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from mpxface._io.photo import Photo
from mpxface._io.reading import read_each
from mpxface._networks.cropped_faces import align_cropped
from mpxface._utils.grey import resample
from mpxface._utils.validation import describe_shape
from mpxface.detection._detectors import CascadeDetector, Detector, LandmarkDetector
from mpxface.detection._faces import (
    FACE_SIDE,
    Box,
    CropCutter,
    FoundFace,
    chosen_face,
    cut_middle,
    dominant_face,
    nearest_face,
    search_image,
)
from mpxface.exceptions import InputError

#: The error for a photo without a face.
NO_FACE = "Found no face in {}."

# Cropped faces are seldom larger than this, and photos seldom smaller.
_LARGEST_CROP_PIXELS = 256 * 256
# A smaller image is not worth a search to see whether it is a photo after all.
_SMALLEST_PHOTO_PIXELS = 160 * 160
# The cascade's square covers more than this of a cropped face.
_LEAST_CROP_SHARE = 0.4
_MAX_CROP_ASPECT = 3
_N_SAMPLED = 24


class SeveralFacesError(InputError):
    """A photo shows several faces, and nothing says which is meant."""


@dataclass(frozen=True, eq=False, slots=True)
class ExtractedPhoto(Photo):
    """A photo whose faces have been found already."""

    faces: Sequence[FoundFace] = ()


class Extraction(NamedTuple):
    """A photo with its faces, largest first, or with why it could not be used."""

    photo: Photo
    faces: list[FoundFace]
    error: str | None = None
    #: The width and height as it is shown.
    size: tuple[int, int] | None = None

    def held_bytes(self) -> int:
        """Return the size of the file's copy in memory."""
        return self.photo.held_bytes


@dataclass(frozen=True)
class FaceExtractor:
    """Decodes a photo, detects its faces and crops them.

    Attributes
    ----------
    cropped : bool
        Whether each image is a cropped face already.
    checks_crops : bool
        Whether to refuse such an image if it looks like a whole photo.
    side : int
        The height and width of a crop.
    cut : callable
        Cuts a crop of that size round a detection.
    detector : Detector
        With landmarks, it also aligns images that are cropped.
    """

    cropped: bool = False
    checks_crops: bool = False
    side: int = FACE_SIDE
    cut: CropCutter = cut_middle
    detector: Detector = CascadeDetector()  # noqa: RUF009

    def faces(self, photo: Photo) -> list[FoundFace]:
        """Return a photo's faces, largest first. A flat image has none."""
        return self._extract(photo).faces

    def faces_in(self, image: Image.Image, size: tuple[int, int], file: str) -> list[FoundFace]:
        """Do the same for what `Photo.decode` returned."""
        if not self.cropped:
            return search_image(image, size, self.detector, self.cut)
        if max(size) > _MAX_CROP_ASPECT * min(size):
            raise InputError(
                f"{file} is {describe_shape(size[::-1])}, which is no cropped face. Reshape "
                "flat rows of pixels to (n, height, width)."
            )
        is_suspect = self.checks_crops and math.prod(size) > _SMALLEST_PHOTO_PIXELS
        if is_suspect and _shows_more_than_a_face(image, size, self.detector):
            raise InputError(
                f"{file} looks like a whole photo, and this gallery is of cropped faces. "
                "Give `cropped=False` to search it, or `cropped=True` to take it as it is."
            )
        crop, aligned = resample(np.asarray(image.convert("L")), (self.side, self.side)), None
        if isinstance(self.detector, LandmarkDetector):
            aligned = align_cropped(self.detector.yunet, np.asarray(image))
        return [FoundFace(crop, Box(0, 0, *size), aligned=aligned)] if np.ptp(crop) else []

    def largest(self, photo: Photo) -> FoundFace | None:
        """Return the face that a photo's list chose, or else its largest."""
        return chosen_face(self.faces(photo), photo.face or 1)

    def central(self, photo: Photo) -> FoundFace | None:
        """Search a photo, and return the face nearest its centre."""
        image, size = photo.decode(self.detector.mode)
        faces = search_image(image, size, self.detector, self.cut)
        return nearest_face(faces, (size[0] / 2, size[1] / 2))

    def subject(self, photo: Photo) -> FoundFace:
        """Return the face that was chosen, or else the one that is clearly largest, or raise."""
        faces = self.faces(photo)
        if not faces:
            raise InputError(NO_FACE.format(photo.file))
        if face := chosen_face(faces, photo.face) if photo.face else dominant_face(faces):
            return face
        if isinstance(photo.face, tuple):
            x, y, width, height = photo.face
            raise InputError(
                f"Found no face in the box {width}x{height} at {x},{y} of {photo.file}."
            )
        if photo.face:
            raise InputError(f"{photo.file} has no face {photo.face}: it shows {len(faces)}.")
        raise SeveralFacesError(
            f"{photo.file} shows {len(faces)} faces, and none is clearly the largest. Crop it to "
            "one person, or enroll it with `face`."
        )

    def extract_each(self, photos: Iterable[Photo], n_threads: int) -> Generator[Extraction]:
        """Yield every photo in order, going on past those that cannot be used."""

        def extract(photo: Photo) -> Extraction:
            try:
                return self._extract(photo)
            except InputError as error:
                return Extraction(photo, [], str(error))

        return read_each(extract, photos, n_threads)

    def _extract(self, photo: Photo) -> Extraction:
        if isinstance(photo, ExtractedPhoto):
            return Extraction(photo, list(photo.faces))
        image, size = photo.decode(self.detector.mode)
        return Extraction(photo, self.faces_in(image, size, photo.file), size=size)


def look_cropped(photos: Sequence[Photo], detector: Detector, n_threads: int) -> bool:
    """Tell from some of the images whether they are cropped faces rather than whole photos."""

    def vote(photo: Photo) -> int:
        try:
            image, size = photo.decode(detector.mode)
        except InputError:
            return 0
        is_whole = math.prod(size) > _LARGEST_CROP_PIXELS or _shows_more_than_a_face(
            image, size, detector
        )
        return -1 if is_whole else 1

    return sum(read_each(vote, photos[:: math.ceil(len(photos) / _N_SAMPLED)], n_threads)) > 0


def _shows_more_than_a_face(image: Image.Image, size: tuple[int, int], detector: Detector) -> bool:
    areas = [face.box.width * face.box.height for face in search_image(image, size, detector)]
    if not areas:
        # The cascade needs some margin, so it misses many cropped faces.
        return math.prod(size) > _LARGEST_CROP_PIXELS
    return max(areas) < _LEAST_CROP_SHARE * math.prod(size)
