"""Replace each photo of a data set by its largest face, or the one that its list says."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads, stream
from mpxface._io.boxes import FaceChoice
from mpxface._io.decoding import Photo, decode_reduced, open_image
from mpxface._io.trees import is_archive, unpack
from mpxface._utils.grey import resize
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets._faces import Faces
from mpxface.datasets._labels import open_labelled
from mpxface.detection._faces import FACE_SIDE, FoundFace, chosen_face, find_faces, search_image


@dataclasses.dataclass(frozen=True)
class Cropper:
    """Reads faces out of photos, with the arguments of `mpxface.datasets.load`."""

    image_shape: tuple[int, int] | None
    smoothing: str
    n_jobs: int | None
    progress: ProgressCallback | None

    def read_files(self, path: Path, person_pattern: str | None) -> Faces:
        """Crop the photos of a folder, an archive or a list."""
        with open_labelled(path, person_pattern) as labelled:
            photos: Iterable[Photo] = (each.photo for each in labelled)
            if is_archive(path):
                photos = (Photo(photo.file, unpack(photo.open)) for photo in photos)
            tasks = zip(photos, (each.face for each in labelled), strict=True)
            crops = self._crop(_search_file, tasks, [each.photo.file for each in labelled])
        order = np.argsort([each.rank for each in labelled])
        people = np.array([each.person for each in labelled])
        return Faces(crops[order], people[order], path, tuple(labelled[i].name for i in order))

    def crop_stack(self, photos: Faces) -> Faces:
        """Crop the photos that were stored as one array."""
        names = [f"image {index} of {photos.source}" for index in range(len(photos.images))]
        return dataclasses.replace(photos, images=self._crop(find_faces, photos.images, names))

    def _crop[Source](
        self,
        search: Callable[[Source], list[FoundFace]],
        photos: Iterable[Source],
        names: Sequence[str],
    ) -> NDArray[Any]:
        # Black casts no votes. Dropping a photo would change the splits and flatter the result.
        crops = np.zeros((len(names), *(self.image_shape or (FACE_SIDE, FACE_SIDE))), np.uint8)
        meter, faceless = Meter(self.progress, "Finding faces", len(names)), []
        for index, faces in enumerate(stream(search, photos, count_threads(self.n_jobs))):
            if faces:
                crops[index] = resize(faces[0].crop, self.image_shape, self.smoothing)
            else:
                faceless.append(names[index])
            meter.advance(1)
        if faceless:
            warnings.warn(
                f"Found no face in {len(faceless)} of {len(names)} photos, such as {faceless[0]}. "
                "They are kept as blank images.",
                stacklevel=4,
            )
        return crops


def _search_file(task: tuple[Photo, FaceChoice | None]) -> list[FoundFace]:
    photo, choice = task
    # Searched only once it is closed, or a failure to search would be blamed on the file.
    with open_image(photo) as image:
        reduced = decode_reduced(image, "L")
    faces = search_image(*reduced)
    return faces if choice is None else list(filter(None, [chosen_face(faces, choice)]))
