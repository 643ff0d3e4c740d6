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

from mpxface._io.trees import is_archive
from mpxface.datasets import load_orl
from mpxface.datasets._labels import open_labelled
from mpxface.datasets._registry import REGISTRY, find_data_file
from mpxface.detection import FoundFace, dominant_face
from mpxface.gallery import Gallery
from mpxface.gallery._background import N_PEOPLE, N_PHOTOS
from mpxface.gallery._framing import Framing
from mpxface.gallery._sources import Source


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
    cropped: bool = False

    def read(self) -> list[Shot]:
        """Find each distinct photo's faces, once for all the galleries."""
        if not self.files:
            return _embedded_shots(self.cropped)
        path = next(filter(None, map(find_data_file, self.files)), None)
        if path is None:
            warnings.warn(
                f"Skipped {self.title}: it needs {self.files[0]} in MPXFACE_DATA.", stacklevel=3
            )
            return []
        framing, shots = Framing(self.cropped, is_forced=True), {}
        with open_labelled(path) as labelled:
            for each in labelled:
                if re.search(self.wanted, each.name):
                    source = Source(each.name, each.name, each.photo, is_archive(path)).unpacked()
                    # Keyed by pixels, since Yale holds nine photos twice.
                    pixels = source.decode("L")[0].tobytes()
                    shots[pixels] = _shot(each.person, framing.faces(source))
        return [shots[pixels] for pixels in sorted(shots)]


def _shot(person: str, faces: Sequence[FoundFace]) -> Shot:
    subject = dominant_face(faces)
    return Shot(person, [face.crop for face in faces], subject.crop if subject else None)


def _embedded_shots(cropped: bool) -> list[Shot]:
    """Return the embedded people that the threshold does not lean on."""
    faces, framing = load_orl(), Framing(cropped, is_forced=True)
    return [
        _shot(str(person), framing.faces(Source("", "", image)))
        for image, person in zip(faces.images[: -N_PEOPLE * N_PHOTOS], faces.target, strict=False)
    ]


YALE = Collection("Yale", tuple(REGISTRY["yale"].files))
POINTING = Collection(
    "Pointing'04",
    ("HeadPoseImageDatabase.tar.gz", "HeadPoseImageDatabase", "pointing04_tilt0.zip"),
    r"(?i)person\d{5}\+0[+-](0|15|30)\.jpg",
)
ORL = Collection("ORL 1-20", (), cropped=True)


def ask_gallery(
    faces: NDArray[np.uint8], labels: NDArray[np.str_], probes: Any, n_jobs: int | None
) -> NDArray[np.str_]:
    """Enrol some crops, and return the name that each probe gets, or ""."""
    with tempfile.TemporaryDirectory() as folder:
        gallery = Gallery(Path(folder, "people.db"), n_jobs=n_jobs)
        gallery.enroll(list(faces), labels, cropped=True)
        return np.array([row.name or "" for row in gallery.identify(list(probes))])
