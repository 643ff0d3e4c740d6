"""The photos that galleries are measured on, and a gallery's answers to them."""

import re
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.grey import resample_stack
from mpxface.datasets import REGISTRY, load_orl
from mpxface.detection import FACE_SIDE, FoundFace, dominant_face, find_faces
from mpxface.gallery import Gallery

from .internals import find_data_file, read_photos


class Shot(NamedTuple):
    """A photo's person, the crops of all its faces, and the one that it would be enrolled with."""

    person: str
    crops: list[NDArray[np.uint8]]
    subject: NDArray[np.uint8] | None


@dataclass(frozen=True)
class Collection:
    """The photos, in the first of some data files that exists, whose paths match a pattern."""

    title: str
    files: tuple[str, ...]
    wanted: str = ""

    def read(self) -> list[Shot]:
        """Find each distinct photo's faces, once for all the galleries."""
        if not self.files:
            return _embedded_shots()
        path = next(filter(None, map(find_data_file, self.files)), None)
        if path is None:
            warnings.warn(
                f"Skipped {self.title}: it needs {self.files[0]} in MPXFACE_DATA.", stacklevel=3
            )
            return []
        # Keyed by pixels, since Yale holds nine photos twice.
        shots = {
            image.tobytes(): _shot(person, find_faces(image))
            for name, person, image in read_photos(path)
            if re.search(self.wanted, name)
        }
        return [shots[pixels] for pixels in sorted(shots)]


def _shot(person: str, faces: Sequence[FoundFace]) -> Shot:
    subject = dominant_face(faces)
    return Shot(person, [face.crop for face in faces], subject.crop if subject else None)


def _embedded_shots() -> list[Shot]:
    """Return the embedded people that the threshold does not lean on."""
    faces = load_orl().first_people(20)
    crops = resample_stack(faces.images, (FACE_SIDE, FACE_SIDE))
    return [
        Shot(str(person), [crop], crop) for crop, person in zip(crops, faces.target, strict=True)
    ]


YALE = Collection("Yale", tuple(REGISTRY["yale"].files))
POINTING = Collection(
    "Pointing'04",
    ("HeadPoseImageDatabase.tar.gz", "HeadPoseImageDatabase", "pointing04_tilt0.zip"),
    r"(?i)person\d{5}\+0[+-](0|15|30)\.jpg",
)
ORL = Collection("ORL 1-20", ())


def ask_gallery(
    faces: NDArray[np.uint8], labels: NDArray[np.str_], probes: Any, n_jobs: int | None
) -> NDArray[np.str_]:
    """Enrol some crops, and return the name that each probe gets, or ""."""
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "people.db"), n_jobs=n_jobs)
        gallery.enroll(list(faces), labels, cropped=True)
        return np.array([row.name or "" for row in gallery.identify(list(probes))])
