"""Read a data set from image files, as they are or cropped to their faces."""

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads
from mpxface._io.archives import ArchiveReader
from mpxface._io.decoding import decode_grey
from mpxface._io.folders import natural_order
from mpxface._io.lists import is_list
from mpxface._io.opening import open_image
from mpxface._io.photo import Photo
from mpxface._io.reading import read_all
from mpxface._io.registered import RegisteredSet
from mpxface._networks.alignment import ALIGNED_SIDE
from mpxface._utils.grey import resize
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.validation import check_face_shape, check_pixels, describe_shape
from mpxface.datasets._faces import Faces, has_enough
from mpxface.datasets._labels import list_people
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import FaceExtractor
from mpxface.exceptions import InputError


@dataclass(frozen=True)
class PhotoLoader:
    """Reads photos into a stack, with the arguments of `mpxface.datasets.load`."""

    image_shape: tuple[int, int] | None
    smoothing: str
    detect: bool
    detector: str
    n_jobs: int | None
    progress: ProgressCallback | None
    takes_central_face: bool = False

    def load_files(
        self, path: Path, entry: RegisteredSet | None, name_level: int | None, min_photos: int
    ) -> Faces:
        """Read a folder or an archive in the natural order of its names, or a list in its own."""
        pattern = entry.person_pattern if entry else None
        photos = list_people(path, ArchiveReader(), pattern, name_level=name_level)
        if entry and entry.face_box:
            x, y, width, height = entry.face_box
            photos = [replace(photo, face=(x, y, width, height)) for photo in photos]
        is_kept = has_enough([photo.label for photo in photos], min_photos)
        photos = list(itertools.compress(photos, is_kept))
        order = list(range(len(photos)))
        if not is_list(path):
            order.sort(key=lambda number: natural_order(photos[number].within))
        images, aligned = self.read(photos, path, order)
        people = np.array([photos[number].label for number in order])
        return Faces(images, people, path, tuple(photos[n].within for n in order), aligned)

    def read(
        self, photos: Sequence[Photo], path: Path, order: list[int] | None = None
    ) -> tuple[NDArray[Any], NDArray[np.uint8] | None]:
        """Read photos as they come, and stack them, and any aligned faces, in some order."""
        images, aligned = self._crop(photos) if self.detect else (self._decode(photos, path), None)
        first, *_ = numbers = order or range(len(photos))
        for number in numbers:
            if images[number].shape != images[first].shape:
                raise InputError(
                    f"The images in {path} differ in size: {photos[first].within} is "
                    f"{describe_shape(images[first].shape)} and {photos[number].within} is "
                    f"{describe_shape(images[number].shape)}. Give one size, such as "
                    "`image_shape=(32, 32)`."
                )
        stack = np.stack([images[number] for number in numbers])
        check_pixels(stack)
        return stack, aligned if aligned is None or order is None else aligned[order]

    def crop_stack(self, faces: Faces) -> Faces:
        """Crop the photos that were stored as one array."""
        photos = [
            Photo(f"image {index} of {faces.source}", "", image)
            for index, image in enumerate(faces.images)
        ]
        crops, aligned = self.read(photos, faces.source)
        return replace(faces, images=crops, aligned=aligned)

    def _decode(self, photos: Sequence[Photo], path: Path) -> list[NDArray[Any]]:
        if len({photo.file for photo in photos}) < len(photos):
            raise InputError(
                f"{path} lists several faces of one photo. Give `detect=True` to find them."
            )

        def decode(photo: Photo) -> NDArray[Any]:
            # Not `Photo.decode`, which would lose the depth of a 16-bit image.
            with open_image(photo.file, photo.open) as image:
                if self.image_shape is None:
                    check_face_shape((image.height, image.width), photo.file)
                return resize(decode_grey(image), self.image_shape, self.smoothing)

        # Cropped faces decode so quickly that threads would only contend for the interpreter.
        return read_all(decode, photos, 1, self.progress, "Reading images")

    def _crop(self, photos: Sequence[Photo]) -> tuple[list[NDArray[Any]], NDArray[np.uint8] | None]:
        """Return each photo's face, and the aligned ones if `Faces` keeps them."""
        extractor = FaceExtractor(detector=make_detector(self.detector, self.progress))
        n_threads = count_threads(self.n_jobs)
        choose = extractor.central if self.takes_central_face else extractor.largest
        faces = read_all(choose, photos, n_threads, self.progress, "Finding faces")
        crops = [resize(f.crop, self.image_shape, self.smoothing) if f else None for f in faces]
        aligned = None
        if self.detector == "yunet" and self.image_shape is None:
            aligned = np.zeros((len(faces), ALIGNED_SIDE, ALIGNED_SIDE, 3), np.uint8)
            for row, face in zip(aligned, faces, strict=True):
                if face and face.aligned is not None:
                    row[:] = face.aligned
        if faceless := [p.file for p, each in zip(photos, crops, strict=True) if each is None]:
            warnings.warn(
                f"Found no face in {len(faceless)} of {len(photos)} photos, such as {faceless[0]}. "
                "They are kept as blank images.",
                stacklevel=5,
            )
        # Black casts no votes. Dropping a photo would change the splits and flatter the result.
        blank = np.zeros(self.image_shape or (extractor.side, extractor.side), np.uint8)
        return [blank if each is None else each for each in crops], aligned
