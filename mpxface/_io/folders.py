"""Walk a folder in the order that a file manager shows."""

import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def is_visible(name: str) -> bool:
    """Tell a user's file or folder from one that a system keeps for itself."""
    return name == ".." or not (name.startswith(".") or name in _SYSTEM_FOLDERS)


def natural_order(path: str) -> list[str]:
    """Return a sort key under which ``2.pgm`` comes before ``10.pgm``."""
    return [_natural_key(part) for part in path.split("/")]


def walk(folder: str | Path, ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield visible files at any depth in natural order, following links unless they lead back up.

    Broken links and folders that cannot be listed are yielded too, so that they are not lost.
    """
    if (real := os.path.realpath(folder)) in ancestors:
        return
    try:
        # Plain strings, since a folder may hold millions of files.
        names = sorted(filter(is_visible, os.listdir(folder)), key=_natural_key)  # noqa: PTH208
    except OSError:
        yield str(folder)
        return
    for name in names:
        path = os.path.join(folder, name)  # noqa: PTH118
        if os.path.isdir(path):  # noqa: PTH112
            yield from walk(path, (*ancestors, real))
        elif os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113
            yield path


@functools.lru_cache(4096)
def _natural_key(name: str) -> str:
    def by_length_first(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"\1{chr(len(digits))}{digits}"

    return f"{re.sub('[0-9]+', by_length_first, name)}\0{name}"
