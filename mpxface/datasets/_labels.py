"""List a collection's photos, each labelled with who is in it."""

import re
import warnings
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mpxface._io.archives import ArchiveReader
from mpxface._io.folders import natural_order
from mpxface._io.formats import CAMERA_RAW, Content, format_by_name
from mpxface._io.lists import is_list, names_column
from mpxface._io.names import tidy_name
from mpxface._io.omissions import Omission, pass_over
from mpxface._io.photo import Photo
from mpxface._io.walking import list_collection, only_photos
from mpxface._utils.validation import check_integer
from mpxface.datasets._layouts import People, by_level, by_pattern, find_people
from mpxface.exceptions import InputError

# Extended Yale B comes with unlit frames and with frames that its makers marked as bad.
_NOT_FACES = re.compile(r"yaleB\d\d_P\d\d(_Ambient\.|.*\.bad$)")
# The Yale download holds one photo twice, with and without ".gif".
_YALE_GIF = re.compile(r"subject\d\d.*\.gif")
_CAMERAS_OWN = (".jpg", ".JPG", ".jpeg", ".JPEG", ".heic", ".HEIC", ".hif", ".HIF")


def list_people(
    path: Path,
    archives: ArchiveReader,
    person_pattern: str | None = None,
    one_person_allowed: bool = False,
    name_level: int | None = None,
) -> list[Photo]:
    """Return the photos of a folder, an archive or a list, each labelled with who is in it."""
    files = list_collection(path, archives, names_column)
    if is_list(path):
        return files
    by_name = {PurePosixPath(file.within): file for file in files}
    wanted = []
    for name, file in by_name.items():
        if _is_second_copy(name, by_name):
            pass_over(file.file, Omission.COPY)
        elif _NOT_FACES.match(name.name):
            pass_over(file.file, Omission.UNLABELLED)
        else:
            wanted.append(file)
    photos = {PurePosixPath(photo.within): photo for photo in only_photos(wanted)}
    if not photos:
        raise InputError(f"{path} holds no images. Expected a folder of photos per person.")
    if all(photo.kind() is Content.ARCHIVE for photo in photos.values()):
        raise InputError(f"{path} holds only archives, such as {next(iter(photos))}. Unpack them.")
    names = sorted(photos, key=lambda name: natural_order(str(name)))
    if name_level is not None:
        if not (people := by_level(names, check_integer("name_level", name_level, 1))):
            raise InputError(f"No photo in {path} lies as deep as `name_level={name_level}`.")
    elif person_pattern:
        if not (people := by_pattern(names, person_pattern)):
            raise InputError(f"No image in {path} is named as this data set's files are.")
    else:
        people = find_people(names, path, one_person_allowed)
    _warn_of_omissions(list(by_name), names, people, path)
    return [
        replace(photo, label=tidy_name(people[name]))
        for name, photo in photos.items()
        if name in people
    ]


def _is_second_copy(name: PurePosixPath, files: dict[PurePosixPath, Photo]) -> bool:
    """Tell whether a photo is there in another format too, and would count twice."""
    if format_by_name(name.name) == CAMERA_RAW:
        return any(name.with_suffix(suffix) in files for suffix in _CAMERAS_OWN)
    return bool(_YALE_GIF.fullmatch(name.name)) and name.with_suffix("") in files


def _warn_of_omissions(
    files: list[PurePosixPath], images: list[PurePosixPath], people: People, path: Path
) -> None:
    if strays := [name for name in images if name not in people]:
        warnings.warn(
            f"Skipped {len(strays)} file(s) in {path} that belong to no person, such as "
            f"{strays[0]}.",
            stacklevel=3,
        )
    parents = {name.parent for name in images}
    with_images = parents.union(*(parent.parents for parent in parents))
    if without := sorted({name.parent for name in files} - with_images):
        warnings.warn(
            f"Found no image in {len(without)} folder(s) of {path}, such as {without[0]}.",
            stacklevel=3,
        )
