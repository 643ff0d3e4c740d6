"""Say who is in each image file: by its folder, by a benchmark's file names, or by a list."""

import re
import warnings
from dataclasses import replace
from pathlib import Path, PurePosixPath

from mpxface._io.archives import ArchiveReader, is_archive
from mpxface._io.folders import natural_order
from mpxface._io.lists import is_list, names_column
from mpxface._io.names import tidy_name
from mpxface._io.photo import Photo
from mpxface._io.walking import list_collection
from mpxface.datasets._registry import REGISTRY
from mpxface.exceptions import InputError

# Extended Yale B comes with unlit frames and with frames that its makers marked as bad.
_NOT_FACES = re.compile(r"yaleB\d\d_P\d\d(_Ambient\.|.*\.bad$)")
# The Yale download holds one photo twice, with and without ".gif".
_YALE_GIF = re.compile(r"subject\d\d.*\.gif")
_MAX_GROUPS = 3
_SUBSET_NAME = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|gallery|probes?|query|session)"
    r"[ _-]?(set|data|images|\d*)",
    re.IGNORECASE,
)


def list_people(
    path: Path,
    archives: ArchiveReader,
    person_pattern: str | None = None,
    one_person_allowed: bool = False,
) -> list[Photo]:
    """Return the photos of a folder, an archive or a list, each labelled with who is in it."""
    files = list_collection(path, archives, names_column)
    if is_list(path):
        return files
    by_name = {PurePosixPath(file.within): file for file in files}
    photos = {
        name: file
        for name, file in by_name.items()
        if not (_YALE_GIF.fullmatch(name.name) and name.with_suffix("") in by_name)
        and not _NOT_FACES.match(name.name)
        and file.is_image()
    }
    if not photos:
        raise InputError(f"{path} holds no images. Expected a folder of photos per person.")
    names = sorted(photos, key=lambda name: natural_order(str(name)))
    if person_pattern:
        people = _by_pattern(names, person_pattern)
    else:
        people = _find_people(names, path, one_person_allowed)
    if not people:
        raise InputError(f"No image in {path} is named as this data set's files are.")
    _warn_of_omissions(list(by_name), names, people, path)
    return [
        replace(photo, label=tidy_name(people[name]))
        for name, photo in photos.items()
        if name in people
    ]


def _warn_of_omissions(
    files: list[PurePosixPath],
    images: list[PurePosixPath],
    people: dict[PurePosixPath, str],
    path: Path,
) -> None:
    if strays := [name for name in images if name not in people]:
        warnings.warn(
            f"Skipped {len(strays)} image(s) in {path} that belong to no person, such as "
            f"{strays[0]}.",
            stacklevel=3,
        )
    parents = {name.parent for name in images}
    with_images = parents.union(*(parent.parents for parent in parents))
    if without := sorted({name.parent for name in files} - with_images):
        warnings.warn(
            f"Found no readable image in {len(without)} folder(s) of {path}, such as {without[0]}.",
            stacklevel=3,
        )


def _by_pattern(names: list[PurePosixPath], pattern: str) -> dict[PurePosixPath, str]:
    return {name: match[1] for name in names if (match := re.match(pattern, name.name))}


def _find_people(
    names: list[PurePosixPath], path: Path, one_person_allowed: bool
) -> dict[PurePosixPath, str]:
    """Take people from the first level with several folders, or else from known file names."""
    # A folder around everything is an archive's habit. Elsewhere it may be the only person.
    may_be_a_person = one_person_allowed and not is_archive(path)
    depth = 0
    loner: dict[PurePosixPath, str] = {}
    while people := {name: name.parts[depth] for name in names if len(name.parts) > depth + 1}:
        if len(set(people.values())) > 1:
            if depth and may_be_a_person:
                break
            _check_not_groups(people, depth, path)
            return people
        if not loner and any(len(name.parts) == depth + 2 for name in people):
            loner = {} if depth and may_be_a_person else people
        depth += 1
    for entry in REGISTRY.values():
        named = _by_pattern(names, entry.person_pattern) if entry.person_pattern else {}
        if 2 * len(named) > len(names):
            return named
    if one_person_allowed and loner and not people:
        return loner
    if depth and may_be_a_person:
        only = path / max(names, key=lambda name: len(name.parts)).parts[0]
        raise InputError(
            f"{only} may be one person with albums, or a folder of people. Give that folder "
            "itself, with `name` if it is one person."
        )
    remedy = "or give `name`" if one_person_allowed else "for at least two people"
    raise InputError(
        f"Cannot tell who is who in {path}. Name a folder that holds a folder for each person, "
        f"{remedy}."
    )


def _check_not_groups(people: dict[PurePosixPath, str], depth: int, path: Path) -> None:
    """Raise if the folders taken for people look like groups of people's folders instead."""
    folders = sorted(set(people.values()))
    below = [name.parts[depth + 1] for name in people if len(name.parts) > depth + 2]
    # Many people with albums are fine. A few folders of many folders could be either.
    is_nested = len(folders) <= _MAX_GROUPS < len(set(below)) and 2 * len(below) > len(people)
    if is_nested or all(map(_SUBSET_NAME.fullmatch, folders)):
        raise InputError(
            f"{path} seems to hold groups ({', '.join(folders[:5])}) rather than a folder per "
            "person. Name one of them, or put each person's photos directly in one folder."
        )
