"""List and read the files in zip and tar archives."""

import contextlib
import functools
import io
import lzma
import tarfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from mpxface._io.folders import is_visible
from mpxface._io.photo import Photo
from mpxface.exceptions import InputError

#: A larger file in an archive is refused before it is unpacked.
MAX_MEMBER_BYTES = 256 * 10**6

_SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError

type _Member = zipfile.ZipInfo | tarfile.TarInfo


def is_archive(path: Path) -> bool:
    """Tell by its name whether a path is a zip or tar file."""
    return path.name.lower().endswith(_SUFFIXES) and not path.is_dir()


class ArchiveReader:
    """Reads from any number of archives, on one thread, and keeps only the last one open.

    That one is closed when the reader and all of its photos have been dropped.
    """

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._current: tuple[str, zipfile.ZipFile | tarfile.TarFile] | None = None
        self._last_read: tuple[tarfile.TarInfo, bytes] | None = None
        weakref.finalize(self, self._stack.close)

    def files(self, path: str) -> Iterator[Photo]:
        """Yield an archive's visible files, in the order that reads fastest."""
        try:
            members = _list_members(self._open(path))
        except _DAMAGE as error:
            raise InputError(
                f"{path} is truncated or is not a {Path(path).suffix} archive. Copy or download it "
                "again."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error}") from error
        for name, member in members.items():
            if all(map(is_visible, name.parts)):
                file = f"{path}/{name}"
                opener = functools.partial(self._open_member, path, member, file)
                yield Photo(file, str(name), opener, in_archive=True)

    def _open(self, path: str) -> zipfile.ZipFile | tarfile.TarFile:
        if self._current is None or self._current[0] != path:
            self._stack.close()
            self._current = None
            archive = _open_zip(path) if path.lower().endswith(".zip") else tarfile.open(path)  # noqa: SIM115
            self._stack.callback(archive.close)
            self._current = path, archive
        return self._current[1]

    def _open_member(self, path: str, member: _Member, file: str) -> IO[bytes]:
        n_bytes = member.file_size if isinstance(member, zipfile.ZipInfo) else member.size
        if n_bytes > MAX_MEMBER_BYTES:
            raise InputError(
                f"{file} is over the limit of {MAX_MEMBER_BYTES // 10**6} MB in an archive. Unpack "
                "it first."
            )
        match self._open(path), member:
            case zipfile.ZipFile() as archive, zipfile.ZipInfo():
                return archive.open(member)
            case tarfile.TarFile() as archive, tarfile.TarInfo():
                # In memory, since tarfile's readers fail when Pillow asks for a `fileno`.
                return io.BytesIO(self._read_from_tar(archive, member))
        raise AssertionError(member)

    def _read_from_tar(self, tar: tarfile.TarFile, member: tarfile.TarInfo) -> bytes:
        # A file is often looked at and then read, and stepping back starts decompression over.
        if self._last_read is None or self._last_read[0] is not member:
            if (file := tar.extractfile(member)) is None:
                raise OSError("it is not an ordinary file")
            self._last_read = member, file.read()
        return self._last_read[1]


def _open_zip(path: str) -> zipfile.ZipFile:
    # macOS writes UTF-8 names without the flag that says so.
    with contextlib.suppress(UnicodeDecodeError):
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    return zipfile.ZipFile(path)


def _list_members(archive: zipfile.ZipFile | tarfile.TarFile) -> dict[PurePosixPath, _Member]:
    if isinstance(archive, zipfile.ZipFile):
        # Some Windows tools write backslashes.
        return {
            PurePosixPath(name): member
            for member in archive.infolist()
            if not (name := member.filename.replace("\\", "/")).endswith("/")
        }
    members = archive.getmembers()
    # tarfile takes a cut between two members for the end, though the end marker is then missing.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    return {PurePosixPath(member.name): member for member in members if not member.isdir()}
