"""The photos that galleries are measured on, and a gallery's answers to them."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._io.archives import ArchiveReader
from mpxface._io.registered import find_data_file
from mpxface._utils.grey import resample_stack
from mpxface.datasets import REGISTRY, load_orl
from mpxface.datasets._labels import list_people
from mpxface.detection import FACE_SIDE, dominant_face, find_faces
from mpxface.gallery import Gallery

from . import warn_skipped


class SearchedPhoto(NamedTuple):
    """A photo's person, the crops of all its faces, and the one that it would be enrolled with."""

    person: str
    crops: list[NDArray[np.uint8]]
    subject: NDArray[np.uint8] | None


@dataclass(frozen=True)
class PhotoSet:
    """The photos, in the first of some data files that exists, whose paths match a pattern.

    With no files, it is the embedded faces.
    """

    title: str
    files: tuple[str, ...]
    wanted: str = ""

    def read(self) -> list[SearchedPhoto]:
        """Find each distinct photo's faces, once for all the galleries."""
        if not self.files:
            return _embedded_photos()
        path = next(filter(None, map(find_data_file, self.files)), None)
        if path is None:
            warn_skipped(self.title, self.files[0])
            return []
        # Keyed by pixels, since Yale holds nine photos twice.
        searched: dict[bytes, SearchedPhoto] = {}
        for photo in list_people(path, ArchiveReader()):
            if re.search(self.wanted, photo.within):
                image = photo.decode("L")[0]
                faces = find_faces(image)
                subject = dominant_face(faces)
                searched[image.tobytes()] = SearchedPhoto(
                    photo.label, [face.crop for face in faces], subject.crop if subject else None
                )
        return [searched[pixels] for pixels in sorted(searched)]


def _embedded_photos() -> list[SearchedPhoto]:
    """Return the embedded people who are not among a gallery's background faces."""
    faces = load_orl().first_people(20)
    crops = resample_stack(faces.images, (FACE_SIDE, FACE_SIDE))
    people = faces.target.astype(str).tolist()
    return [SearchedPhoto(person, [crop], crop) for person, crop in zip(people, crops, strict=True)]


YALE = PhotoSet("Yale", tuple(REGISTRY["yale"].files))
POINTING = PhotoSet(
    "Pointing'04",
    ("HeadPoseImageDatabase.tar.gz", "HeadPoseImageDatabase", "pointing04_tilt0.zip"),
    r"(?i)person\d{5}\+0[+-](0|15|30)\.jpg",
)
ORL = PhotoSet("ORL 1-20", ())


def ask_gallery(
    faces: NDArray[np.uint8],
    labels: NDArray[np.str_],
    probes: NDArray[np.uint8],
    n_jobs: int | None,
) -> NDArray[np.str_]:
    """Enrol some crops, and return the name that each probe gets, or ""."""
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "people.db"), n_jobs=n_jobs)
        gallery.enroll(list(faces), labels, cropped=True)
        return np.array([row.name or "" for row in gallery.identify(list(probes))])
