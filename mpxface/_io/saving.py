"""Write files whole or not at all, and never over a file that is not ours."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from mpxface.exceptions import InputError

_OUT_OF_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_HEAD_BYTES = 256


@dataclass(frozen=True)
class FileKind:
    """A kind of file that we write. One may replace only another of its kind, or an empty file.

    Attributes
    ----------
    name : str
        For messages, such as "a weight map".
    recognise : callable
        Tells whether an existing file is of this kind.
    """

    name: str
    recognise: Callable[[Path], bool]

    def may_replace(self, path: Path) -> bool:
        """Tell whether writing to a path would lose nothing of anyone else's."""
        if not os.path.lexists(path):
            return True
        return path.is_file() and (not path.stat().st_size or self.recognise(path))

    def check_target(self, path: str | os.PathLike[str]) -> Path:
        """Return where a path leads, or raise if it cannot or must not be written."""
        target = Path(path).expanduser().resolve()
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            reason = error.strerror if target.parent.is_dir() else "its folder does not exist"
            raise InputError(f"Cannot write {path}: {reason}. Name another file.") from error
        if not self.may_replace(target):
            raise InputError(f"{path} exists and is not {self.name}. Name another file.")
        if target.exists() and not os.access(target, os.W_OK):
            raise InputError(f"{path} is read-only. Name another file.")
        return target

    @contextlib.contextmanager
    def writing(self, path: str | os.PathLike[str]) -> Iterator[Path]:
        """Check a path, and yield a draft that takes its place once it is whole and on disk."""
        with replacing(self.check_target(path)) as draft:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())


def marked_with(mark: str) -> Callable[[Path], bool]:
    """Return a test of whether a file has some text among its first bytes."""

    def has_mark(path: Path) -> bool:
        with contextlib.suppress(OSError), path.open("rb", buffering=0) as file:
            return mark.encode() in file.read(_HEAD_BYTES)
        return False

    return has_mark


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield where to write a draft, which takes the file's place unless an error is raised."""
    with (
        naming_errors(path),
        tempfile.TemporaryDirectory(prefix=".mpxface-", dir=path.parent) as folder,
    ):
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)


@contextlib.contextmanager
def naming_errors(path: Path | None) -> Iterator[None]:
    """Put a file's name in the errors of writing to it, which a full disk's lack."""
    try:
        yield
    except OSError as error:
        is_nameless = error.errno in _OUT_OF_SPACE and error.filename is None
        if path and (is_nameless or ".mpxface-" in str(error.filename)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise


def private(path: str, flags: int) -> int:
    """Open a file for `open`, so that a new one can be read by its owner alone."""
    return os.open(path, flags, 0o600)
