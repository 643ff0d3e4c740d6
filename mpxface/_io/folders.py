"""Walk a folder in the order that a file manager shows."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from mpxface._io.omissions import Omission, pass_over

# Recycle bins, snapshots and caches. A bare "@" or "#" would also match people's handles.
_SYSTEM_FOLDER = re.compile(
    r"""[#@$]?(network[ ])?recycle([rd]|[ ._]?bin([ ]?\d+)?)? | trash(box)?
    | network[ ]trash[ ]folder
    | papierkorb | corbeille | papelera | cestino | prullenbak | recently[ ]deleted
    | [#@~_]snapshots? | [@_]thumb(nail)?s? | @recently-snapshot | @gmt-[\d.-]+
    | @(eadir|tmp|sharebin|sharesnap|transcode|__thumb|synologydrive) | _syncapp | _gsdata_
    | system[ ]volume[ ]information | found\.\d{3} | lost\+found | lost\.dir
    | __macosx | temporary[ ]items | thevolumesettingsfolder | .*\.lrdata""",
    re.IGNORECASE | re.VERBOSE,
)


def is_visible(name: str) -> bool:
    """Tell a user's file or folder from one that a system keeps for itself."""
    return name == ".." or not (name.startswith(".") or _SYSTEM_FOLDER.fullmatch(name))


def natural_order(path: str) -> list[str]:
    """Return a sort key under which ``2.pgm`` comes before ``10.pgm``."""
    return [_natural_key(part) for part in path.split("/")]


def walk(folder: str | Path) -> Iterator[str]:
    """Yield visible files at any depth in natural order, following links but no folder twice.

    So that they are not lost, broken links are yielded too, and so are folders that cannot be
    listed, with a separator at their end.
    """
    top = os.path.realpath(folder)
    visited: set[str] = set()
    # Plain strings, since a folder may hold millions of files. A folder has its real path too.
    waiting: list[tuple[str, str | None]] = [(str(folder), top)]
    while waiting:
        path, real = waiting.pop()
        if real is None:
            yield path
        elif real in visited:
            pass_over(path, Omission.LINK)
        else:
            visited.add(real)
            try:
                waiting += list(_entries(path, real, top))[::-1]
            except OSError:
                yield os.path.join(path, "")  # noqa: PTH118


def _entries(folder: str, real: str, top: str) -> Iterator[tuple[str, str | None]]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: _natural_key(entry.name))
    for entry in entries:
        path = entry.path
        if not is_visible(entry.name):
            pass_over(path, Omission.HIDDEN)
        elif (entry.is_symlink() or entry.is_junction()) and os.path.isdir(path):  # noqa: PTH112
            if _is_repeated(target := os.path.realpath(path), top):
                pass_over(path, Omission.LINK)
            else:
                yield path, target
        elif entry.is_dir(follow_symlinks=False):
            yield path, os.path.join(real, entry.name)  # noqa: PTH118
        elif (
            entry.is_file(follow_symlinks=False) or Path(path).is_file() or not Path(path).exists()
        ):
            yield path, None
        else:
            pass_over(path, Omission.OTHER)


def _is_repeated(target: str, top: str) -> bool:
    """Tell whether a link leads back up, or to a folder that is reached under its own name."""
    if PurePath(target).is_relative_to(top):
        return all(map(is_visible, PurePath(target).relative_to(top).parts))
    return PurePath(top).is_relative_to(target)


@functools.lru_cache(4096)
def _natural_key(name: str) -> str:
    def by_length_first(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"\1{chr(len(digits))}{digits}"

    return f"{re.sub('[0-9]+', by_length_first, name)}\0{name}"
