"""Turn what a user hands over (files, folders, archives, lists or images) into single photos."""

import io
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from typing import IO, TypeIs

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from mpxface._io.archives import ArchiveReader, is_archive
from mpxface._io.folders import walk
from mpxface._io.formats import Content
from mpxface._io.lists import ColumnChooser, is_list, read_list
from mpxface._io.omissions import Omission, pass_over
from mpxface._io.photo import Photo, failing_with
from mpxface._io.pictures import is_drawn
from mpxface._io.spool import Spool
from mpxface._utils.typing import StrPath
from mpxface.exceptions import InputError

#: A path, an image, or an image file's bytes or its open file.
type PhotoLike = StrPath | Image.Image | ArrayLike | bytes | IO[bytes] | Photo
type PhotosLike = PhotoLike | Iterable[PhotoLike]


def is_collection(path: Path) -> bool:
    """Tell whether a path is a folder, an archive or a list."""
    return path.is_dir() or is_archive(path) or is_list(path)


def list_files(
    path: str, archives: ArchiveReader, column: ColumnChooser | None = None
) -> Iterator[Photo]:
    """Yield every file that a path leads to, image or not, in the order that reads fastest.

    A list's photos are labelled from `column`. Pictures that we drew are left out of a folder,
    since users save them among their photos.
    """
    if Path(path).is_dir():
        for file in walk(path):
            if is_drawn(Path(file)):
                pass_over(file, Omission.DRAWN)
            else:
                within = file[len(path) :].replace(os.sep, "/").lstrip("/")
                yield Photo.on_disk(file, within or file)
    elif is_archive(Path(path)):
        yield from archives.files(path)
    elif is_list(Path(path)):
        listed = read_list(Path(path), column)
        yield from _with_archive_members(listed, archives, needs_all=column is not None)
    else:
        yield Photo.on_disk(path, PurePath(path).name)


def list_collection(
    path: Path, archives: ArchiveReader, column: ColumnChooser | None = None
) -> list[Photo]:
    """Return all of `list_files`, for a caller that needs the whole. Raise if a part is hidden."""
    files = list(list_files(str(path), archives, column))
    if is_list(path):
        drawn = {photo for photo in files if is_drawn(Path(photo.file))}
        for photo in drawn:
            pass_over(photo.file, Omission.DRAWN)
        return [photo for photo in files if photo not in drawn]
    for photo in files:
        if not (photo.in_archive or Path(photo.file).is_file()):
            if Path(photo.file).is_symlink() and not Path(photo.file).exists():
                raise InputError(f"{photo.file} is a broken link. Mend it, or move it elsewhere.")
            raise InputError(
                f"Cannot read {photo.file}. Check its permissions, and that its path is not too "
                "long."
            )
    return files


def only_photos(files: Iterable[Photo]) -> Iterator[Photo]:
    """Yield what could be a picture or hold some, and account for the other files."""
    for file in files:
        if (kind := file.kind()) is Content.PICTURE:
            yield file
        elif kind is Content.ARCHIVE:
            can_be_named = not file.in_archive and is_archive(Path(file.file))
            error = InputError(
                f"{file.file} is an archive among the photos, and may hold more. Unpack it"
                f"{', or give it by its own name' if can_be_named else ' first'}."
            )
            yield replace(file, content=failing_with(error))
        else:
            pass_over(file.file, Omission.VIDEO if kind is Content.VIDEO else Omission.OTHER)


def as_arguments(photos: PhotosLike, must_exist: bool = True) -> list[PhotoLike]:
    """Return a list of paths and single images, and raise if a path leads nowhere."""
    is_one_array = isinstance(photos, np.ndarray) and photos.dtype.kind in "biuf"
    is_one_array = is_one_array and np.shape(photos)[2:] in ((), (1,), (3,), (4,))  # type: ignore[arg-type]
    is_several = isinstance(photos, Iterable) and not (
        is_one_array or isinstance(photos, str | bytes | io.IOBase)
    )
    arguments = list(map(_read_if_open, photos if is_several else [photos]))  # type: ignore[arg-type]
    for path in filter(is_path, arguments):
        if must_exist and not os.path.lexists(expand(path)):
            raise InputError(f"{os.fspath(path)!r} does not exist.")
    return arguments


def photos_in(argument: PhotoLike, number: int, archives: ArchiveReader) -> Iterator[Photo]:
    """Yield the photos of one argument. If it is an image, `number` names it."""
    if isinstance(argument, Photo):
        yield argument
    elif not is_path(argument):
        yield Photo.in_memory(_read_if_open(argument), number)  # type: ignore[arg-type]
    else:
        path = expand(argument)
        # Only what lies in a folder or an archive may be something other than a photo.
        is_mixed = Path(path).is_dir() or is_archive(Path(path))
        try:
            files = list_files(path, archives)
            yield from only_photos(files) if is_mixed else files
        # A wildcard can take in notes and broken archives, which must not stop the other photos.
        except (InputError, OSError) as error:
            yield Photo(path, PurePath(path).name, failing_with(error))


def walk_photos(arguments: Sequence[PhotoLike]) -> Iterator[Photo]:
    """Return the photos of all arguments, found as they are needed. Raise now if there are none."""
    archives = ArchiveReader()
    photos = (photo for n, each in enumerate(arguments) for photo in photos_in(each, n, archives))
    first = list(itertools.islice(photos, 1))
    if arguments and not first:
        raise InputError(f"{arguments[0]!s} holds no images.")
    return itertools.chain(first, photos)


def only_photo(photo: PhotoLike) -> Photo:
    """Return the photo of an argument that must be a single one."""
    arguments = as_arguments(photo)
    if len(arguments) != 1 or (is_path(arguments[0]) and is_collection(Path(expand(arguments[0])))):
        raise InputError("Give one photo here, not a folder, an archive or a list of them.")
    return next(walk_photos(arguments))


def is_path(argument: object) -> TypeIs[StrPath]:
    """Tell a path from an image."""
    return isinstance(argument, str | os.PathLike)


def expand(path: StrPath) -> str:
    """Replace a leading ``~``, and leave the rest of a path as it was typed."""
    return os.path.expanduser(path)  # noqa: PTH111


def _read_if_open(argument: PhotoLike) -> PhotoLike:
    return argument.read() if isinstance(argument, io.IOBase) else argument


def _with_archive_members(
    listed: list[Photo], archives: ArchiveReader, needs_all: bool
) -> Iterator[Photo]:
    """Read the listed photos whose paths lead into an archive, in the archive's own order.

    Unless the caller `needs_all`, a damaged archive costs only its own photos.
    """
    wanted = {Path(photo.file) for photo in listed}
    parents = {file.parent for file in wanted}
    folders = {folder for parent in parents for folder in (parent, *parent.parents)}
    found: dict[Path, Photo] = {}
    spool = Spool()
    for archive in filter(Path.is_file, filter(is_archive, folders)):
        try:
            members = [each for each in archives.files(str(archive)) if Path(each.file) in wanted]
        except InputError as error:
            if needs_all:
                raise
            inside = (file for file in wanted if file.is_relative_to(archive))
            members = [Photo(str(file), "", failing_with(error)) for file in inside]
        found |= {Path(member.file): spool.keep(member) for member in members}
    for photo in listed:
        yield replace(photo, content=found.get(Path(photo.file), photo).content)
