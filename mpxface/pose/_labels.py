"""Say what pose each photo shows, and whose it is, from its name, its folder or a list."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._io.decoding import Photo, is_image
from mpxface._io.lists import headed, read_list
from mpxface._io.names import check_spellings, tidy_name
from mpxface._io.trees import is_archive, open_tree, opener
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


class Posed(NamedTuple):
    """A photo, its path within its source, its pose, and what else is known of it."""

    photo: Photo
    name: str
    pose: str
    person: str = ""
    other_angle: float | None = None
    open_box: Callable[[], IO[bytes]] | None = None


@contextlib.contextmanager
def open_posed(path: Path, axis: str) -> Iterator[list[Posed]]:
    """Yield the photos of a list, a folder or an archive, in the order that reads fastest."""
    if not (path.is_dir() or is_archive(path)):
        headings = (
            rf"({_POSE_HEADINGS[axis]})( ?(angle|\(?deg(rees)?\)?))?",
            "pose|angle|degrees",
            "label|class",
        )
        poses = read_list(path, choose=headed(headings, needed=axis))
        people = {
            each.path: each.person for each in read_list(path, choose=headed([_PERSON_HEADING]))
        }
        yield [
            Posed(
                Photo(str(each.path), opener(each.path)),
                each.written,
                each.person,
                people[each.path],
            )
            for each in poses
        ]
        return
    with open_tree(path) as tree:
        photos = {
            name: photo for name in tree if is_image(photo := Photo(f"{path}/{name}", tree[name]))
        }
        named = [found for name in photos if (found := _by_name(photos[name], name, axis, tree))]
        # Pointing'04 comes with a folder of other frontal views.
        yield named if 2 * len(named) > len(photos) else _by_folder(photos, path)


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


def _by_name(photo: Photo, name: PurePosixPath, axis: str, tree: Any) -> Posed | None:
    if match := _POINTING.match(name.name):
        other, box = match["tilt" if axis == "pan" else "pan"], tree.get(name.with_suffix(".txt"))
        return Posed(photo, str(name), match[axis], match["person"], float(other), box)
    if match := _FERET.match(name.name):
        if axis != "pan":
            raise InputError("FERET's file names give only the pan.")
        return Posed(photo, str(name), str(_FERET_PANS[match["code"].lower()]), match["person"], 0)
    return None


def _by_folder(photos: dict[PurePosixPath, Photo], path: Path) -> list[Posed]:
    """Read pose/photo or pose/person/photo, below any folders that hold everything."""
    levels = zip(*(name.parent.parts for name in photos), strict=False)
    depth = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))
    folders = {name: list(map(tidy_name, name.parent.parts[depth:])) for name in photos}
    strays = [name for name in photos if not folders[name]]
    if strays or not photos:
        example = f", such as {strays[0]}" if photos else ""
        raise InputError(
            f"Cannot tell the pose of the photos in {path}{example}. Put each in a folder that is "
            "named for its pose, or give a CSV list."
        )
    check_spellings(names[0] for names in folders.values())
    return [
        Posed(photo, str(name), folders[name][0], "".join(folders[name][1:2]))
        for name, photo in photos.items()
    ]
