"""Work out who is in each photo that is given to `Gallery.enroll`."""

import contextlib
import dataclasses
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path, PurePosixPath

from mpxface._io.archives import ArchiveReader
from mpxface._io.boxes import FaceChoice
from mpxface._io.folders import walk
from mpxface._io.formats import has_image_suffix
from mpxface._io.names import fold_name, tidy_name
from mpxface._io.photo import Photo
from mpxface._io.sidecars import SidecarFinder, read_regions
from mpxface._io.walking import PhotoLike, expand, is_collection, is_path, photos_in
from mpxface._utils.typing import Label
from mpxface.datasets._labels import list_people
from mpxface.datasets._layouts import by_file_names
from mpxface.exceptions import InputError

# Names in fewer photos than this are strays, in folders that say who is in them.
_LEAST_TAGGED_SHARE = 0.1


def label_photos(
    arguments: list[PhotoLike],
    name: Label | Iterable[Label] | None,
    name_level: int | None,
    regions: bool | None,
) -> list[Photo]:
    """Label each photo with the name that was given for it, or else by its path, list or XMP."""
    archives = ArchiveReader()
    if regions and not (name is None and name_level is None):
        raise InputError("With `regions=True`, the photos say who is in them. Give no other names.")
    if name is None and name_level is None and regions is not False:
        return _label_by_paths_or_regions(arguments, regions, archives)
    if name is None:
        return _label_by_paths(arguments, name_level, archives)
    if name_level is not None:
        raise InputError("Give either `name` or `name_level`.")
    if isinstance(name, Set | Mapping):
        raise InputError("Give the names as a list, in the order of the photos.")
    if isinstance(name, Iterable) and not isinstance(name, str | bytes):
        names = list(map(tidy_name, name))
    else:
        names = [tidy_name(name)] * len(arguments)
    if len(names) != len(arguments):
        raise InputError(f"There are {len(arguments)} photos but {len(names)} names.")
    if not all(names):
        raise InputError("A name is empty.")
    photos = [
        dataclasses.replace(photo, label=person)
        for number, (argument, person) in enumerate(zip(arguments, names, strict=True))
        for photo in photos_in(argument, number, archives)
    ]
    if without := sorted(set(names) - {photo.label for photo in photos}):
        raise InputError(f"{arguments[names.index(without[0])]!s} holds no images.")
    return photos


def _label_by_paths(
    arguments: list[PhotoLike], name_level: int | None, archives: ArchiveReader
) -> list[Photo]:
    paths = [Path(expand(each)) for each in arguments if is_path(each)]
    if len(paths) < len(arguments):
        raise InputError("Say who is in the images, with `name`.")
    files = {path: PurePosixPath(path.as_posix()) for path in paths if not is_collection(path)}
    people = by_file_names(list(files.values()), one_person_allowed=True)
    photos = []
    for path in paths:
        if path not in files:
            photos += list_people(path, archives, one_person_allowed=True, name_level=name_level)
        elif person := people.get(files[path]):
            photos.append(dataclasses.replace(Photo.on_disk(str(path), path.name), label=person))
        else:
            raise InputError(f"Say who is in {path} with `name`, or give a folder per person.")
    return photos


def _label_by_paths_or_regions(
    arguments: list[PhotoLike], regions: bool | None, archives: ArchiveReader
) -> list[Photo]:
    """Go by the names in the photos' XMP, unless their paths say much the same or far more."""
    paths = [expand(each) for each in arguments if is_path(each)]
    is_plain = all(Path(path).is_dir() or not is_collection(Path(path)) for path in paths)
    tagged, n_photos = _read_tags(paths) if is_plain and len(paths) == len(arguments) else ({}, 0)
    if regions and not tagged:
        raise InputError("None of the photos has a named face in its XMP.")
    if not tagged:
        return _label_by_paths(arguments, None, archives)
    by_paths = []
    if not regions:
        with contextlib.suppress(InputError), warnings.catch_warnings(action="ignore"):
            by_paths = _label_by_paths(arguments, None, archives)
    own = {photo: _own_face(photo.label, tagged.get(photo.file, [])) for photo in by_paths}
    n_agreeing = sum(face is not None for face in own.values())
    if by_paths and 2 * n_agreeing >= len(tagged):
        boxes = {photo.file: face for photo, face in own.items()}
        by_paths = _label_by_paths(arguments, None, archives)
        return [dataclasses.replace(photo, face=boxes.get(photo.file)) for photo in by_paths]
    if by_paths and len(tagged) < _LEAST_TAGGED_SHARE * n_photos:
        warnings.warn(
            f"The paths were used, and not the names in the XMP of {len(tagged)} photo(s). For "
            "those, give `regions=True`.",
            stacklevel=4,
        )
        return _label_by_paths(arguments, None, archives)
    if len(tagged) < n_photos and not regions:
        warnings.warn(
            f"The names in the photos' XMP were used, and {n_photos - len(tagged)} photo(s) have "
            "none. To go by the paths instead, give `regions=False`.",
            stacklevel=4,
        )
    return [face for faces in tagged.values() for face in faces]


def _read_tags(paths: Sequence[str]) -> tuple[dict[str, list[Photo]], int]:
    """Return a photo for each face that a person has named, by its file, and count the files."""
    files = [
        f
        for path in paths
        for f in (walk(str(Path(path))) if Path(path).is_dir() else [str(Path(path))])
    ]
    files = list(dict.fromkeys(filter(has_image_suffix, files)))
    sidecars, spellings, tagged = SidecarFinder(), dict[str, str](), dict[str, list[Photo]]()
    for file in files:
        photo = Photo.on_disk(file, Path(file).name)
        for region in read_regions(photo, sidecars.find(file)):
            name = spellings.setdefault(fold_name(region.name), region.name)
            face = dataclasses.replace(photo, label=name, face=region.box)
            tagged.setdefault(file, []).append(face)
    return tagged, len(files)


def _own_face(label: str, faces: Sequence[Photo]) -> FaceChoice | None:
    """Return the box of the one face whose name is most like a folder's."""
    wanted = set(_words(label))
    shared = [len(wanted.intersection(_words(face.label))) for face in faces]
    if not any(shared) or shared.count(max(shared)) > 1:
        return None
    return faces[shared.index(max(shared))].face


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold_name(name))
