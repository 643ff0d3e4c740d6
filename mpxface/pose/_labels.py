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
from mpxface._io.formats import Content
from mpxface._io.lists import headed, is_list, read_list
from mpxface._io.names import check_spellings, tidy_name
from mpxface._io.omissions import Omission, pass_over
from mpxface._io.photo import Photo
from mpxface._io.walking import list_collection, only_photos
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

_UNIT = r"( ?(angle|\(?deg(rees)?\)?))?"
_POSE_HEADINGS = {"pan": f"(pan|yaw){_UNIT}", "tilt": f"(tilt|pitch){_UNIT}"}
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
        headings = _POSE_HEADINGS[axis], "pose|angle|degrees", "label|class"
        self.photos = list_collection(path, ArchiveReader(), headed(headings, needed=axis))
        if is_list(path):
            self._check_axis(headings)
            listed = read_list(path, headed([_PERSON_HEADING]))
            self.people = {photo.file: photo.label for photo in listed}
        else:
            self.photos = self._label_by_paths(self.photos)

    def _check_axis(self, headings: Sequence[str]) -> None:
        """Raise if a list's only column of labels is headed as the other axis."""
        (other,) = _POSE_HEADINGS.keys() - {self._axis}
        if read_list(self._path, headed([_POSE_HEADINGS[other]]))[0].label and (
            not read_list(self._path, headed(headings))[0].label
        ):
            raise InputError(
                f"{self._path} lists the {other}, not the {self._axis}. Give `axis='{other}'`."
            )

    def _label_by_paths(self, files: list[Photo]) -> list[Photo]:
        by_name = {PurePosixPath(file.within): file for file in files}
        boxes = {
            n: file for n, file in by_name.items() if _POINTING.match(n.name) and n.suffix == ".txt"
        }
        photos = list(only_photos(file for name, file in by_name.items() if name not in boxes))
        named = [(photo, found) for photo in photos if (found := _read_name(photo, self._axis))]
        # Pointing'04 comes with a folder of other frontal views.
        if 2 * len(named) <= len(photos):
            return self._label_by_folders(photos)
        for photo, (_, person, other_angle) in named:
            self.people[photo.file], self.other_angles[photo.file] = person, other_angle
            if box := boxes.get(PurePosixPath(photo.within).with_suffix(".txt")):
                self.box_files[photo.file] = box
        for photo in photos:
            if photo.file not in self.people:
                pass_over(photo.file, Omission.UNLABELLED)
        return [replace(photo, label=pose) for photo, (pose, _, _) in named]

    def _label_by_folders(self, photos: list[Photo]) -> list[Photo]:
        """Read pose/photo or pose/person/photo, below any folders that hold everything."""
        # A download often lies beside what was unpacked from it.
        loose = [p for p in photos if "/" not in p.within and p.kind() is Content.ARCHIVE]
        for archive in loose:
            pass_over(archive.file, Omission.UNLABELLED)
        photos = [photo for photo in photos if photo not in loose]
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
