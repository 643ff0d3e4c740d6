"""Read a data set from image files, as they are or cropped to their faces."""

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
from mpxface._utils.grey import resize
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.validation import check_face_shape, check_pixels, describe_shape
from mpxface.datasets._faces import Faces
from mpxface.datasets._labels import list_people
from mpxface.detection._extraction import FaceExtractor
from mpxface.exceptions import InputError


@dataclass(frozen=True)
class PhotoLoader:
    """Reads photos into a stack, with the arguments of `mpxface.datasets.load`."""

    image_shape: tuple[int, int] | None
    smoothing: str
    detect: bool
    n_jobs: int | None
    progress: ProgressCallback | None

    def load_files(self, path: Path, person_pattern: str | None, name_level: int | None) -> Faces:
        """Read a folder or an archive in the natural order of its names, or a list in its own."""
        photos = list_people(path, ArchiveReader(), person_pattern, name_level=name_level)
        images = self._crop(photos) if self.detect else self._decode(photos, path)
        pairs = list(zip(photos, images, strict=True))
        if not is_list(path):
            pairs.sort(key=lambda pair: natural_order(pair[0].within))
        first, first_image = pairs[0]
        for photo, image in pairs:
            if image.shape != first_image.shape:
                raise InputError(
                    f"The images in {path} differ in size: {first.within} is "
                    f"{describe_shape(first_image.shape)} and {photo.within} is "
                    f"{describe_shape(image.shape)}. Give one size, such as `image_shape=(32, 32)`."
                )
        stack = np.stack([image for _, image in pairs])
        check_pixels(stack)
        people = np.array([photo.label for photo, _ in pairs])
        return Faces(stack, people, path, tuple(photo.within for photo, _ in pairs))

    def crop_stack(self, faces: Faces) -> Faces:
        """Crop the photos that were stored as one array."""
        photos = [
            Photo(f"image {index} of {faces.source}", "", image)
            for index, image in enumerate(faces.images)
        ]
        return replace(faces, images=np.stack(self._crop(photos)))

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

    def _crop(self, photos: Sequence[Photo]) -> list[NDArray[Any]]:
        extractor = FaceExtractor()

        def crop(photo: Photo) -> NDArray[Any] | None:
            face = extractor.largest(photo)
            return resize(face.crop, self.image_shape, self.smoothing) if face else None

        crops = read_all(crop, photos, count_threads(self.n_jobs), self.progress, "Finding faces")
        if faceless := [p.file for p, each in zip(photos, crops, strict=True) if each is None]:
            warnings.warn(
                f"Found no face in {len(faceless)} of {len(photos)} photos, such as {faceless[0]}. "
                "They are kept as blank images.",
                stacklevel=4,
            )
        # Black casts no votes. Dropping a photo would change the splits and flatter the result.
        blank = np.zeros(self.image_shape or (extractor.side, extractor.side), np.uint8)
        return [blank if each is None else each for each in crops]
