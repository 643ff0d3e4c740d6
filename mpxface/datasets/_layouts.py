"""Work out who is in each photo from its path within a folder or an archive."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from mpxface._io.archives import is_archive
from mpxface._io.formats import has_image_suffix
from mpxface._io.registered import REGISTRY
from mpxface.datasets._name_clues import (
    Likeness,
    is_leftover,
    is_numbered,
    is_occasion,
    likeness,
    person_in_file_name,
    usual_likeness,
)
from mpxface.exceptions import InputError

#: Who is in each photo. One that belongs to nobody is left out.
type People = dict[PurePosixPath, str]

_MAX_GROUPS = 3
_SUBSET_NAME = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|gallery|probes?|query|session)"
    r"[ _-]?(set|data|images|\d*)",
    re.IGNORECASE,
)


def by_pattern(names: Sequence[PurePosixPath], pattern: str) -> People:
    """Read a benchmark's file names."""
    return {name: match[1] for name in names if (match := re.match(pattern, name.name))}


def by_level(names: Sequence[PurePosixPath], level: int) -> People:
    """Take the folder at a level, counting from 1, or the file's own name if it lies there."""
    return {
        name: name.parts[level - 1] if name.parts[level:] else _stem(name)
        for name in names
        if len(name.parts) >= level
    }


def by_file_names(names: Sequence[PurePosixPath], one_person_allowed: bool) -> People:
    """Take files that are named after people, unless that would be a guess."""
    people = {name: person for name in names if (person := person_in_file_name(_stem(name)))}
    distinct = set(people.values())
    if 2 * len(people) <= len(names):
        return {}
    # One word and a count, as in rome1.jpg and rome2.jpg, is as likely to be an album.
    is_enough = one_person_allowed and usual_likeness(distinct) is Likeness.PERSON
    return people if len(distinct) > 1 or is_enough else {}


def find_people(names: Sequence[PurePosixPath], path: Path, one_person_allowed: bool) -> People:
    """Take people from the first level with several folders, or else from the files' names."""
    # A folder around everything is an archive's habit. Elsewhere it may be the only person.
    may_be_a_person = one_person_allowed and not is_archive(path)
    depth = 0
    loner: People = {}
    while people := {name: name.parts[depth] for name in names if len(name.parts) > depth + 1}:
        if len(set(people.values())) > 1 or any(len(name.parts) == depth + 1 for name in names):
            names = [name for name in names if not is_leftover(people.get(name, ""))] or names
            people = {name: folder for name, folder in people.items() if not is_leftover(folder)}
        if len(set(people.values())) > 1:
            if depth and may_be_a_person:
                break
            _check_not_groups(people, depth, path)
            return people
        if not loner and any(len(name.parts) == depth + 2 for name in people):
            loner = {} if depth and may_be_a_person else people
        depth += 1
    for entry in REGISTRY.values():
        named = by_pattern(names, entry.person_pattern) if entry.person_pattern else {}
        if 2 * len(named) > len(names):
            return named
    if not people:
        named = by_file_names(names, one_person_allowed)
        loner = loner if one_person_allowed and not any(map(is_occasion, loner.values())) else {}
        if found := _likelier(named, loner):
            return found
    if depth and may_be_a_person:
        only = path / max(names, key=lambda name: len(name.parts)).parts[0]
        raise InputError(
            f"{only} may be one person with albums, or a folder of people. Give that folder "
            "itself, with `name` if it is one person."
        )
    remedy = "or give `name`" if one_person_allowed else "for at least two people"
    raise InputError(
        f"Cannot tell who is who in {path}. Give a folder that holds a folder for each person or "
        f"photos named after them, {remedy}."
    )


def _likelier(by_files: People, by_folder: People) -> People:
    """Choose between one person's folder and the people that its files are named after."""
    if not (by_files and by_folder):
        return by_files or by_folder
    are_files_likelier = usual_likeness(by_files.values()) > usual_likeness(by_folder.values())
    return by_files if are_files_likelier or len(by_files) > 2 * len(by_folder) else by_folder


def _stem(name: PurePosixPath) -> str:
    return name.stem if has_image_suffix(name.name) else name.name


def _check_not_groups(people: People, depth: int, path: Path) -> None:
    """Raise if folders that were taken for people may be albums, or groups of people's folders."""
    inner: dict[str, list[str]] = collections.defaultdict(list)
    for name, folder in people.items():
        if len(name.parts) > depth + 2:
            inner[folder].append(name.parts[depth + 1])
    n_photos = collections.Counter(people.values())
    folders, is_nested = sorted(n_photos), 2 * sum(map(len, inner.values())) > len(people)
    holds_people = _are_named_after_others(people)
    if (
        holds_people
        or all(map(_SUBSET_NAME.fullmatch, folders))
        or all(map(is_occasion, folders))
        or (is_nested and _may_be_groups(folders, inner))
    ):
        remedy = f"`name_level={depth + 2}` if what they hold is named after people, or "
        remedy *= is_nested or holds_people
        raise InputError(
            f"{path} seems to hold groups ({', '.join(folders[:5])}) rather than a folder per "
            f"person. Give {remedy}`name_level={depth + 1}` if they are people after all."
        )
    for folder, below in inner.items():
        # Numbered people often have numbered albums.
        n_neighbours = sum(
            each in n_photos and each != folder and not each.isdecimal() for each in below
        )
        n_grouped = len(below) * (is_occasion(folder) and usual_likeness(below) > Likeness.NUMBER)
        if 2 * max(n_neighbours, n_grouped) > n_photos[folder]:
            raise InputError(
                f"{folder}, in {path}, seems to group people ({below[0]}) rather than to be one. "
                f"Move it elsewhere, or give `name_level={depth + 1}` if it is a person."
            )


def _are_named_after_others(people: People) -> bool:
    """Tell whether files have full names, as in Sales/Ada Lovelace.jpg, and their folders none."""
    if usual_likeness(people.values()) > Likeness.UNCLEAR:
        return False
    others = [
        person
        for name, folder in people.items()
        if (person := person_in_file_name(_stem(name)))
        and folder.casefold() not in person.casefold()
        and likeness(person) is Likeness.PERSON
        and not is_numbered(person)
    ]
    return 2 * len(others) > len(people) and len(set(others)) > len(set(people.values()))


def _may_be_groups(folders: list[str], inner: dict[str, list[str]]) -> bool:
    """Tell 2021/Ada from Ada/2021 by the names, and take an even chance for a yes."""
    below = [name for names in inner.values() for name in names]
    n_holders = collections.Counter(name for names in inner.values() for name in set(names))
    upper, lower = usual_likeness(folders), usual_likeness(below)
    are_few = len(folders) <= _MAX_GROUPS < len(n_holders)
    are_shared = 2 * sum(n_holders[name] > 1 for name in below) > len(below)
    if upper > lower:
        # High Res/ada and masked/001 win narrowly too, but have more people than groups.
        is_clear = lower is Likeness.ALBUM or all(map(is_numbered, folders))
        is_clear |= (upper, lower) == (Likeness.PERSON, Likeness.NUMBER)
        return are_shared and not is_clear and len(n_holders) > len(folders)
    if upper == lower == Likeness.NUMBER and not are_few:
        return False
    return are_few or are_shared or upper is Likeness.ALBUM or lower > Likeness.UNCLEAR
