"""List the files in a folder or an archive in one way."""

import contextlib
import functools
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

ARCHIVE_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")

_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir")


@contextlib.contextmanager
def open_tree(path: Path) -> Iterator[Tree]:
    """Yield the visible files of a folder, zip or tar, in the order that reads fastest."""
    with contextlib.ExitStack() as stack:
        openers: dict[str, Any]
        try:
            if path.is_dir():
                openers = {
                    file.relative_to(path).as_posix(): functools.partial(file.open, "rb")
                    for file in _walk(path)
                }
            elif path.suffix.lower() == ".zip":
                archive = stack.enter_context(zipfile.ZipFile(path))
                # Some Windows tools write backslashes.
                openers = {
                    name: functools.partial(archive.open, member)
                    for member in archive.infolist()
                    if not (name := member.filename.replace("\\", "/")).endswith("/")
                }
            else:
                tar = stack.enter_context(tarfile.open(path))
                openers = {m.name: functools.partial(tar.extractfile, m) for m in _tar_files(tar)}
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


def natural_order(name: PurePosixPath) -> list[list[Any]]:
    """Return a sort key under which ``2.pgm`` comes before ``10.pgm``."""
    return [
        [int(piece) if i % 2 else piece for i, piece in enumerate(re.split(r"([0-9]+)", part))]
        + [-1, part]
        for part in name.parts
    ]


def _is_visible(name: str) -> bool:
    return name == ".." or not (name.startswith(".") or name in _SYSTEM_FOLDERS)


def _tar_files(tar: tarfile.TarFile) -> list[tarfile.TarInfo]:
    members = [member for member in tar if not member.isdir()]
    # tarfile takes a cut between two members for the end, though the end marker is then missing.
    stream: Any = tar.fileobj
    stream.seek(tar.offset)
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    return members


def _walk(folder: Path, ancestors: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield files at any depth, following links unless they lead back up."""
    if (real := os.path.realpath(folder)) in ancestors:
        return
    for entry in folder.iterdir():
        if entry.is_dir():
            if _is_visible(entry.name):
                yield from _walk(entry, (*ancestors, real))
        elif entry.is_file():
            yield entry
        elif not entry.exists() and _is_visible(entry.name):
            raise InputError(f"{entry} is a broken link. Mend it or remove it.")
