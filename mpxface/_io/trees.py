"""List the files in a folder or an archive in one way."""

import contextlib
import functools
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mpxface.exceptions import InputError

#: Maps each file's path within a tree to a function that opens it.
Tree = dict[PurePosixPath, Callable[[], IO[bytes]]]

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

#: A larger file in an archive is refused before it is unpacked.
MAX_MEMBER_BYTES = 256 * 10**6

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


def is_archive(path: Path) -> bool:
    """Tell by its name whether a path is a zip or tar file."""
    return path.name.lower().endswith(_ARCHIVE_SUFFIXES) and not path.is_dir()


@contextlib.contextmanager
def open_tree(path: Path) -> Iterator[Tree]:
    """Yield the visible files of a folder, zip or tar, in the order that reads fastest."""
    with contextlib.ExitStack() as stack:
        openers: dict[str, Any]
        try:
            if path.is_dir():
                openers = {_within(path, file): opener(file) for file in walk(path)}
            elif path.suffix.lower() == ".zip":
                archive = stack.enter_context(_open_zip(path))
                # Some Windows tools write backslashes.
                openers = {
                    name: _limited(archive.open, member, member.file_size, f"{path}/{name}")
                    for member in archive.infolist()
                    if not (name := member.filename.replace("\\", "/")).endswith("/")
                }
            else:
                tar = stack.enter_context(tarfile.open(path))
                open_member = _tar_opener(tar)
                openers = {
                    member.name: _limited(open_member, member, member.size, f"{path}/{member.name}")
                    for member in _tar_files(tar)
                }
        except (
            zipfile.BadZipFile,
            tarfile.TarError,
            EOFError,
            zlib.error,
            lzma.LZMAError,
        ) as error:
            raise InputError(
                f"{path} is truncated or is not a {path.suffix} archive. Copy or download it again."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error}") from error
        files = {PurePosixPath(name): opener for name, opener in openers.items()}
        yield {name: opener for name, opener in files.items() if all(map(_is_visible, name.parts))}


def opener(file: str | Path) -> Callable[[], IO[bytes]]:
    """Return a function that opens a file."""
    return lambda: Path(file).open("rb")


def unpack(open_member: Callable[[], IO[bytes]]) -> Callable[[], IO[bytes]]:
    """Read an archive's file now, since an archive is quick only when read in order by one thread.

    A failure is put off until the returned function is called.
    """
    try:
        with open_member() as file:
            return functools.partial(io.BytesIO, file.read())
    # The archive readers raise many kinds of error for damaged data.
    except Exception as error:
        return functools.partial(_raise, error)


def natural_order(name: PurePosixPath) -> list[str]:
    """Return a sort key under which ``2.pgm`` comes before ``10.pgm``."""
    return [_natural_key(part) for part in name.parts]


def walk(folder: str | Path, ancestors: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield visible files at any depth in natural order, following links unless they lead back up.

    Broken links and folders that cannot be listed are yielded too, so that they are not lost.
    """
    if (real := os.path.realpath(folder)) in ancestors:
        return
    try:
        # Plain strings, since a folder may hold millions of files.
        names = sorted(filter(_is_visible, os.listdir(folder)), key=_natural_key)  # noqa: PTH208
    except OSError:
        yield str(folder)
        return
    for name in names:
        path = os.path.join(folder, name)  # noqa: PTH118
        if os.path.isdir(path):  # noqa: PTH112
            yield from walk(path, (*ancestors, real))
        elif os.path.isfile(path) or not os.path.exists(path):  # noqa: PTH110, PTH113
            yield path


def _natural_key(name: str) -> str:
    def by_length_first(number: re.Match[str]) -> str:
        digits = number[0].lstrip("0")
        return f"\1{chr(len(digits))}{digits}"

    return f"{re.sub('[0-9]+', by_length_first, name)}\0{name}"


def _within(folder: Path, file: str) -> str:
    if Path(file).is_dir():
        raise InputError(f"Cannot read the folder {file}. Check its permissions.")
    if not Path(file).is_file():
        raise InputError(f"{file} is a broken link. Mend it or remove it.")
    return Path(file).relative_to(folder).as_posix()


def _open_zip(path: Path) -> zipfile.ZipFile:
    # macOS writes UTF-8 names without the flag that says so.
    with contextlib.suppress(UnicodeDecodeError):
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    return zipfile.ZipFile(path)


def _limited(open_member: Callable[[Any], Any], member: Any, size: int, where: str) -> Any:
    if size <= MAX_MEMBER_BYTES:
        return functools.partial(open_member, member)
    limit = f"{MAX_MEMBER_BYTES // 10**6} MB"
    return functools.partial(
        _raise, InputError(f"{where} is over the limit of {limit} in an archive. Unpack it first.")
    )


def _raise(error: Exception) -> IO[bytes]:
    raise error


def _is_visible(name: str) -> bool:
    return name == ".." or not (name.startswith(".") or name in _SYSTEM_FOLDERS)


def _tar_opener(tar: Any) -> Callable[[tarfile.TarInfo], IO[bytes]]:
    """Open members in memory, since tarfile's own readers fail when Pillow asks for a `fileno`."""
    # A file is often looked at and then read, and stepping back in a compressed tar starts it over.
    read = functools.lru_cache(1)(lambda member: tar.extractfile(member).read())
    return lambda member: io.BytesIO(read(member))


def _tar_files(tar: tarfile.TarFile) -> list[tarfile.TarInfo]:
    members = [member for member in tar if not member.isdir()]
    # tarfile takes a cut between two members for the end, though the end marker is then missing.
    stream: Any = tar.fileobj
    stream.seek(tar.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    return members
