"""List the files that a scan is given, and tell which earlier ones have been deleted."""

import collections
import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mpxface._io.archives import ArchiveReader, is_archive
from mpxface._io.folders import walk
from mpxface._io.omissions import Omission, pass_over
from mpxface._io.photo import Photo
from mpxface._io.pictures import is_drawn
from mpxface._io.sidecars import SidecarFinder
from mpxface._io.walking import expand, only_photos, photos_in
from mpxface._utils.typing import StrPath
from mpxface.gallery._scan.tables import FileRow

# Plain strings, since pathlib would take most of the time of a rescan.
# ruff: noqa: PTH112, PTH114, PTH116, PTH118, PTH120


class ListedPhoto(NamedTuple):
    """A photo under its whole path, its state and its sidecar's, and what was stored of it."""

    photo: Photo
    stamp: str
    sidecar: str | None
    sidecar_stamp: str
    stored: FileRow | None

    @property
    def is_unchanged(self) -> bool:
        """Whether the file is as it was, whatever has happened to its sidecar."""
        return self.stored is not None and self.stored.stamp == self.stamp


def whole_path(path: StrPath) -> str:
    """Return the one spelling of a folder. A link to a file stays, since its sidecar is there."""
    text = expand(path)
    if os.path.isdir(text):
        return os.path.realpath(text)
    folder, name = os.path.split(text)
    return os.path.join(os.path.realpath(folder), name)


def stamp_of(file: str) -> str:
    """Return what changes when a file, or the archive that it is in, is written or replaced."""
    try:
        status = os.stat(file)
    except NotADirectoryError:
        return stamp_of(os.path.dirname(file))
    except OSError, ValueError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def list_photos(roots: Sequence[str], stored: dict[str, FileRow]) -> dict[str, ListedPhoto]:
    """Return each photo once. None that was scanned before is opened."""
    archives, sidecars, listed = ArchiveReader(), SidecarFinder(), dict[str, ListedPhoto]()
    for root in filter(os.path.lexists, roots):
        if os.path.isdir(root):
            photos = _in_folder(root, stored)
        elif is_archive(Path(root)):
            photos = photos_in(root, 0, archives)
        else:
            photos = (
                replace(each, file=whole_path(each.file)) for each in photos_in(root, 0, archives)
            )
        for photo in photos:
            file = photo.file
            sidecar = None if photo.in_archive else sidecars.find(file)
            stamps = stamp_of(file), sidecar, stamp_of(sidecar) if sidecar else ""
            listed[file] = ListedPhoto(photo, *stamps, stored.get(file))
    return listed


def _in_folder(root: str, stored: dict[str, FileRow]) -> Iterator[Photo]:
    for file in walk(root):
        photo = Photo.on_disk(file, file)
        if file in stored:
            yield photo
        elif is_drawn(Path(file)):
            pass_over(file, Omission.DRAWN)
        elif file[-4:].lower() != ".xmp":
            yield from only_photos([photo])


def volume_finder() -> Callable[[str], bytes]:
    """Return a function that gives the mount point or link through which a file is reached."""

    @functools.cache
    def of_folder(folder: str) -> bytes:
        parent = os.path.dirname(folder)
        if parent == folder or _leads_elsewhere(folder):
            return os.fsencode(folder)
        return of_folder(parent)

    return lambda file: of_folder(os.path.dirname(file))


def _leads_elsewhere(folder: str) -> bool:
    return os.path.ismount(folder) or os.path.islink(folder) or os.path.isjunction(folder)


def sort_out_missing(
    missing: Iterable[FileRow], present: Iterable[FileRow], failed: Iterable[str]
) -> tuple[list[FileRow], list[FileRow]]:
    """Split files that were not found into those that were deleted and those out of reach.

    A file was deleted if its disk still shows others that were scanned, and what is left of its
    folder does not look like a place where a disk was mounted. Nor is one in a folder or an archive
    whose reading `failed`.
    """
    plugged_in = {row.volume for row in present}
    unread = tuple(os.fsencode(os.path.join(path, "")) for path in failed)
    by_folder = collections.defaultdict[tuple[str, bytes], list[FileRow]](list)
    nearest_folder = functools.cache(_nearest_existing)
    for row in missing:
        by_folder[nearest_folder(os.path.dirname(os.fsdecode(row.path))), row.volume].append(row)
    deleted, unreachable = list[FileRow](), list[FileRow]()
    for (folder, volume), rows in by_folder.items():
        is_in_reach = volume in plugged_in and not rows[0].path.startswith(unread)
        is_gone = is_in_reach and (len(rows) == 1 or not _is_empty(folder))
        (deleted if is_gone else unreachable).extend(rows)
    return deleted, unreachable


def _nearest_existing(folder: str) -> str:
    while not os.path.lexists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _is_empty(folder: str) -> bool:
    with contextlib.suppress(OSError):
        return not os.listdir(folder)  # noqa: PTH208
    return not os.path.isfile(folder)  # noqa: PTH113
