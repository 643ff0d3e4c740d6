"""Say what pose each photo shows, and whose it is, from its name, its folder or a list."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._io.archives import ArchiveReader
from mpxface._io.lists import headed, is_list, read_list
from mpxface._io.names import check_spellings, tidy_name
from mpxface._io.photo import Photo
from mpxface._io.walking import list_collection
from mpxface.exceptions import InputError

_POINTING = re.compile(r"person(?P<person>\d\d)\d{3}(?P<tilt>[+-]\d+)(?P<pan>[+-]\d+)\.", re.I)
# Colour FERET's angles. As in Pointing'04, positive is towards the image's left.
_FERET_PANS = dict(
    zip(
        ["fa", "fb", "pl", "hl", "ql", "pr", "hr", "qr", "ra", "rb", "rc", "rd", "re"],
        [0, 0, 90, 67.5, 22.5, -90, -67.5, -22.5, 45, 15, -15, -45, -75],
        strict=True,
    )
)
_FERET = re.compile(rf"(?P<person>\d{{5}})_\d{{6}}_(?P<code>{'|'.join(_FERET_PANS)})[_.]", re.I)

_POSE_HEADINGS = {"pan": "pan|yaw", "tilt": "tilt|pitch"}
_PERSON_HEADING = r"(person|subject|identity)( ?(id|name))?|who|(full )?name"
_NUMBER = re.compile(
    r"([+\-\u2212\u2013]?)\s*(\d+(?:[.,]\d+)?(?:e[+-]?\d\d?)?)\s*(?:°|deg|degrees)?", re.I
)


class PoseListing:
    """The photos of a list, a folder or an archive, and what is known of each.

    Attributes
    ----------
    photos : list of Photo
        Labelled with their poses, in the order that reads fastest.
    people, other_angles, box_files : dict
        By a photo's `file`, where they are known: who is in it, its angle about the other axis,
        and the text file that holds its face's box.
    """

    def __init__(self, path: Path, axis: str) -> None:
        self._path, self._axis = path, axis
        self.people: dict[str, str] = {}
        self.other_angles: dict[str, float] = {}
        self.box_files: dict[str, Photo] = {}
        headings = (
            rf"({_POSE_HEADINGS[axis]})( ?(angle|\(?deg(rees)?\)?))?",
            "pose|angle|degrees",
            "label|class",
        )
        self.photos = list_collection(path, ArchiveReader(), headed(headings, needed=axis))
        if is_list(path):
            listed = read_list(path, headed([_PERSON_HEADING]))
            self.people = {photo.file: photo.label for photo in listed}
        else:
            self.photos = self._label_by_paths(self.photos)

    def _label_by_paths(self, files: list[Photo]) -> list[Photo]:
        photos = list(filter(Photo.is_image, files))
        named = [(photo, found) for photo in photos if (found := _read_name(photo, self._axis))]
        # Pointing'04 comes with a folder of other frontal views.
        if 2 * len(named) <= len(photos):
            return self._label_by_folders(photos)
        by_name = {PurePosixPath(file.within): file for file in files}
        for photo, (_, person, other_angle) in named:
            self.people[photo.file], self.other_angles[photo.file] = person, other_angle
            name = PurePosixPath(photo.within)
            if _POINTING.match(name.name) and name.with_suffix(".txt") in by_name:
                self.box_files[photo.file] = by_name[name.with_suffix(".txt")]
        return [replace(photo, label=pose) for photo, (pose, _, _) in named]

    def _label_by_folders(self, photos: list[Photo]) -> list[Photo]:
        """Read pose/photo or pose/person/photo, below any folders that hold everything."""
        parents = [PurePosixPath(photo.within).parent.parts for photo in photos]
        levels = zip(*parents, strict=False)
        depth = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))
        folders = {
            photo: list(map(tidy_name, parts[depth:]))
            for photo, parts in zip(photos, parents, strict=True)
        }
        strays = [photo.within for photo in photos if not folders[photo]]
        if strays or not photos:
            example = f", such as {strays[0]}" if photos else ""
            raise InputError(
                f"Cannot tell the pose of the photos in {self._path}{example}. Put each in a "
                "folder that is named for its pose, or give a CSV list."
            )
        check_spellings(names[0] for names in folders.values())
        self.people = {photo.file: names[1] for photo, names in folders.items() if names[1:]}
        return [replace(photo, label=names[0]) for photo, names in folders.items()]


def to_labels(poses: Sequence[str]) -> NDArray[Any]:
    """Return numbers if every pose reads as one, and otherwise the text."""
    matches = [_NUMBER.fullmatch(pose.strip()) for pose in poses]
    numbers = np.array(
        [float(m[2].replace(",", ".")) * (1 if m[1] in "+" else -1) for m in matches if m]
    )
    if not all(matches):
        if len(numbers) > len(poses) / 2:
            raise InputError(
                f"Most poses are numbers, but {poses[matches.index(None)]!r} is not. Correct it."
            )
        return np.array(poses)
    return numbers + 0 if (numbers % 1).any() else numbers.astype(int)


def _read_name(photo: Photo, axis: str) -> tuple[str, str, float] | None:
    """Return the pose, the person and the other angle in a benchmark's file name."""
    name = PurePosixPath(photo.within).name
    if match := _POINTING.match(name):
        return match[axis], match["person"], float(match["tilt" if axis == "pan" else "pan"])
    if match := _FERET.match(name):
        if axis != "pan":
            raise InputError("FERET's file names give only the pan.")
        return str(_FERET_PANS[match["code"].lower()]), match["person"], 0
    return None
