"""Write files whole or not at all, and say which one could not be written."""

import contextlib
import errno
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

_OUT_OF_SPACE = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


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
