"""Turn what a user hands over (files, folders, archives, lists or images) into single photos."""

import contextlib
import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from pathlib import Path, PurePath
from typing import IO, Any, NamedTuple, Self

import numpy as np
from PIL import Image

from mpxface._io.boxes import FaceChoice
from mpxface._io.decoding import Photo, decode_reduced, is_image, open_image, to_image
from mpxface._io.lists import read_list
from mpxface._io.names import tidy_name
from mpxface._io.pictures import has_mark
from mpxface._io.trees import is_archive, open_tree, opener, unpack, walk
from mpxface.datasets._labels import has_labels, open_labelled
from mpxface.exceptions import InputError
from mpxface.gallery._store import digest, digest_file


class Source(NamedTuple):
    """A photo that is yet to be read.

    Attributes
    ----------
    file : str
        Its path as reached from the argument.
    within : str
        Its path within the argument.
    content : Photo, PIL image or array-like
    in_archive : bool
    face : int or (int, int, int, int), optional
        Which of its faces is meant.
    """

    file: str
    within: str
    content: Any
    in_archive: bool = False
    face: FaceChoice | None = None

    def unpacked(self) -> Self:
        """Return a source that any thread can read, at any time."""
        return self.read() if self.in_archive else self

    def read(self) -> Self:
        """Return a source that holds its file's bytes, or the failure to read them."""
        if not isinstance(self.content, Photo):
            return self
        return self._replace(content=Photo(self.file, unpack(self.content.open)), in_archive=False)

    @property
    def n_bytes(self) -> int:
        """The size of the file, or 0 if there is none to read."""
        with contextlib.suppress(Exception), self.content.open() as file:
            return file.seek(0, os.SEEK_END)
        return 0

    def decode(self, mode: str) -> tuple[Image.Image, tuple[int, int]]:
        """Return what `decode_reduced` does."""
        if not isinstance(self.content, Photo):
            return decode_reduced(to_image(self.content), mode)
        with open_image(self.content) as image:
            shown, size = decode_reduced(image, mode)
            shown.load()
            return shown, size

    def digest(self) -> bytes | None:
        """Hash the file and any choice of face, or return None if there is none to read."""
        if isinstance(self.content, Photo):
            # Decoding will report the failure, whichever of the archive readers' kinds it is.
            with contextlib.suppress(Exception), self.content.open() as file:
                whole = digest_file(file)
                return digest(whole + str(self.face).encode()) if self.face else whole
        return None


def as_arguments(photos: Any) -> list[Any]:
    """Return a list of paths and single images, and raise if a path leads nowhere."""
    is_one_array = isinstance(photos, np.ndarray) and photos.dtype.kind in "biuf"
    is_one_array = is_one_array and photos.shape[2:] in ((), (1,), (3,), (4,))
    is_one = is_one_array or isinstance(photos, str | bytes | io.IOBase)
    arguments = [photos] if is_one or not isinstance(photos, Iterable) else photos
    arguments = list(map(_read_if_open, arguments))
    for path in filter(is_path, arguments):
        if not os.path.lexists(_expand(path)):
            raise InputError(f"{os.fspath(path)!r} does not exist.")
    return arguments


def _read_if_open(argument: Any) -> Any:
    return argument.read() if isinstance(argument, io.IOBase) else argument


def is_path(argument: Any) -> bool:
    """Tell a path from an image."""
    return isinstance(argument, str | os.PathLike)


def find_sources(arguments: Iterable[Any], first_number: int = 0) -> Iterator[Source]:
    """Yield each photo in turn. One in an archive can be read only until the next archive."""
    for number, argument in enumerate(map(_read_if_open, arguments), first_number):
        with contextlib.ExitStack() as stack:
            yield from _sources_of(argument, number, stack)


def only_source(photo: Any) -> Source:
    """Return the source of an argument that must be a single photo."""
    arguments = as_arguments(photo)
    if len(arguments) != 1 or (is_path(arguments[0]) and has_labels(Path(_expand(arguments[0])))):
        raise InputError("Give one photo here, not a folder, an archive or a list of them.")
    (source,) = find_sources(arguments)
    return source


def label_sources(
    arguments: list[Any], name: Any, stack: contextlib.ExitStack
) -> list[tuple[Source, str]]:
    """Pair each photo with who is in it. Archives stay open until `stack` closes."""
    if name is None:
        return [pair for argument in arguments for pair in _labelled(argument, stack)]
    if isinstance(name, Set | Mapping):
        raise InputError("Give the names as a list, in the order of the photos.")
    is_several = isinstance(name, Iterable) and not isinstance(name, str | bytes)
    names = list(map(tidy_name, name)) if is_several else [tidy_name(name)] * len(arguments)
    if len(names) != len(arguments):
        raise InputError(f"There are {len(arguments)} photos but {len(names)} names.")
    if not all(names):
        raise InputError("A name is empty.")
    pairs = [
        (source, person)
        for number, (argument, person) in enumerate(zip(arguments, names, strict=True))
        for source in _sources_of(argument, number, stack)
    ]
    if without := sorted(set(names) - {person for _, person in pairs}):
        raise InputError(f"{arguments[names.index(without[0])]} holds no images.")
    return pairs


def _labelled(argument: Any, stack: contextlib.ExitStack) -> Iterator[tuple[Source, str]]:
    if not is_path(argument):
        raise InputError("Say who is in the images, with `name`.")
    if not has_labels(path := Path(_expand(argument))):
        raise InputError(f"Say who is in {path} with `name`, or give a folder per person.")
    for each in stack.enter_context(open_labelled(path, one_person_allowed=True)):
        if not _is_drawn(each.photo):
            source = Source(each.photo.file, each.name, each.photo, is_archive(path), each.face)
            yield source, each.person


def _is_drawn(photo: Photo) -> bool:
    """Tell one of our own pictures, which a user may have saved among the photos."""
    return has_mark(Path(photo.file))


def _sources_of(argument: Any, number: int, stack: contextlib.ExitStack) -> Iterator[Source]:
    if not is_path(argument):
        file = f"<image {number}>"
        is_encoded = isinstance(argument, bytes)
        content = Photo(file, lambda: io.BytesIO(argument)) if is_encoded else argument
        yield Source(file, f"image-{number}", content)
        return
    path = _expand(argument)
    try:
        yield from _sources_at(path, stack)
    # A wildcard can take in notes and broken archives, which must not stop the other photos.
    except (InputError, OSError) as error:
        yield Source(path, PurePath(path).name, Photo(path, _failing(error)))


def _sources_at(path: str, stack: contextlib.ExitStack) -> Iterator[Source]:
    if Path(path).is_dir():
        for file in walk(path):
            photo = Photo(file, opener(file))
            # A folder that cannot be listed is reported, since it may hold photos.
            if (is_image(photo) and not _is_drawn(photo)) or Path(file).is_dir():
                yield Source(file, file[len(path) :] or file, photo)
            elif is_archive(Path(file)):
                warnings.warn(
                    f"Skipped the archive {file}, which is read only if it is named.", stacklevel=2
                )
    elif is_archive(Path(path)):
        for name, open_member in stack.enter_context(open_tree(Path(path))).items():
            if is_image(photo := Photo(f"{path}/{name}", open_member)):
                yield Source(photo.file, str(name), photo, in_archive=True)
    elif has_labels(Path(path)):
        for entry in read_list(Path(path), with_names=False):
            yield Source(str(entry.path), entry.written, Photo(str(entry.path), opener(entry.path)))
    else:
        yield Source(path, PurePath(path).name, Photo(path, opener(path)))


def _failing(error: Exception) -> Callable[[], IO[bytes]]:
    def fail() -> IO[bytes]:
        raise error

    return fail


def _expand(path: Any) -> str:
    return os.path.expanduser(path)  # noqa: PTH111
