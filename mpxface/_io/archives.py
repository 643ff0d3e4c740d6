"""List and read the files in zip and tar archives."""

import collections
import contextlib
import functools
import io
import itertools
import re
import stat
import tarfile
import weakref
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from mpxface._io.folders import is_visible
from mpxface._io.omissions import Omission, pass_over
from mpxface._io.photo import Photo
from mpxface.exceptions import InputError

#: A larger file in an archive is refused before it is unpacked.
MAX_MEMBER_BYTES = 256 * 10**6

_SUFFIX = re.compile(r"\.(zip|tar(\.(gz|bz2|xz|zst))?|tgz|tbz2?|txz|tzst)\Z", re.IGNORECASE)
_ENCRYPTED = 0x1

type _Member = zipfile.ZipInfo | tarfile.TarInfo


def is_archive(path: Path) -> bool:
    """Tell by its name whether a path is a zip or tar file."""
    return bool(_SUFFIX.search(path.name)) and not path.is_dir()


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
        except (OSError, InputError) as error:
            raise InputError(f"Cannot read {path}: {error}") from error
        # Each kind of compression has its own error for damaged data.
        except Exception as error:
            raise InputError(
                f"{path} is truncated or is not a {Path(path).suffix} archive. Copy or download it "
                "again."
            ) from error
        for name, member in _with_distinct_names(members).items():
            if hidden := [n for n, part in enumerate(name.parts, 1) if not is_visible(part)]:
                pass_over("/".join([path, *name.parts[: hidden[0]]]), Omission.HIDDEN)
            else:
                file = f"{path}/{name}"
                opener = functools.partial(self._open_member, path, member, file)
                yield Photo(file, str(name), opener, in_archive=True)

    def _open(self, path: str) -> zipfile.ZipFile | tarfile.TarFile:
        if self._current is None or self._current[0] != path:
            self._stack.close()
            self._current = None
            archive = tarfile.open(path) if tarfile.is_tarfile(path) else _open_zip(path)  # noqa: SIM115
            self._stack.callback(archive.close)
            self._current = path, archive
        return self._current[1]

    def _open_member(self, path: str, member: _Member, file: str) -> IO[bytes]:
        match self._open(path), member:
            case zipfile.ZipFile() as archive, zipfile.ZipInfo():
                return _open_in_zip(archive, member, file)
            case tarfile.TarFile() as archive, tarfile.TarInfo():
                # In memory, since tarfile's readers fail when Pillow asks for a `fileno`.
                return io.BytesIO(self._read_from_tar(archive, member, file))
        raise AssertionError(member)

    def _read_from_tar(self, tar: tarfile.TarFile, member: tarfile.TarInfo, file: str) -> bytes:
        # A file is often looked at and then read, and stepping back starts decompression over.
        if self._last_read is None or self._last_read[0] is not member:
            self._last_read, content = None, None
            with contextlib.suppress(KeyError, RecursionError):
                content = tar.extractfile(member)
            if content is None:
                raise InputError(f"{file} is a link to no file of its archive. Unpack it first.")
            # A link's own size is 0.
            _check_size(content.seek(0, io.SEEK_END), file)
            content.seek(0)
            self._last_read = member, content.read()
        return self._last_read[1]


def _open_in_zip(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: str) -> IO[bytes]:
    _check_size(member.file_size, file)
    if stat.S_ISLNK(member.external_attr >> 16):
        raise InputError(f"{file} is a link, which a zip cannot follow. Unpack it first.")
    if member.flag_bits & _ENCRYPTED:
        raise InputError(f"{file} is locked with a password. Unpack it first.")
    try:
        return archive.open(member)
    except NotImplementedError as error:
        raise InputError(
            f"{file} is compressed in a way that cannot be read. Unpack it first."
        ) from error


def _check_size(n_bytes: int, file: str) -> None:
    if n_bytes > MAX_MEMBER_BYTES:
        raise InputError(
            f"{file} is over the limit of {MAX_MEMBER_BYTES // 10**6} MB in an archive. Unpack it "
            "first."
        )


def _open_zip(path: str) -> zipfile.ZipFile:
    # macOS writes UTF-8 names without the flag that says so.
    with contextlib.suppress(UnicodeDecodeError):
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    return zipfile.ZipFile(path)


def _list_members(archive: zipfile.ZipFile | tarfile.TarFile) -> list[tuple[str, _Member]]:
    if isinstance(archive, zipfile.ZipFile):
        # Some Windows tools write backslashes.
        named = ((member.filename.replace("\\", "/"), member) for member in archive.infolist())
        return [(name, member) for name, member in named if not name.endswith("/")]
    members = archive.getmembers()
    # tarfile takes a cut between two members for the end, though the end marker is then missing.
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    if b"ustar" in archive.fileobj.read(2 * tarfile.RECORDSIZE):
        raise InputError("it is several archives joined. Unpack it with tar's option -i.")
    # A file that tar is given twice is stored once, and then as a link to itself.
    return [(m.name, m) for m in members if not (m.isdir() or (m.islnk() and m.linkname == m.name))]


def _with_distinct_names(members: list[tuple[str, _Member]]) -> dict[PurePosixPath, _Member]:
    """Call the second member of one name ``a (2).jpg``, as a file manager would."""
    names = [PurePosixPath(name) for name, _ in members]
    taken, distinct = set(names), dict[PurePosixPath, _Member]()
    numbers = collections.defaultdict[PurePosixPath, Iterator[int]](lambda: itertools.count(2))
    for name, (_, member) in zip(names, members, strict=True):
        if name in distinct:
            others = (name.parent / f"{name.stem} ({n}){name.suffix}" for n in numbers[name])
            taken.add(name := next(other for other in others if other not in taken))
        distinct[name] = member
    return distinct
