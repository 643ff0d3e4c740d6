"""Keep an archive's files for reading in any order, without holding them all in memory."""

import functools
import io
import os
import tempfile
import threading
import weakref
from dataclasses import replace
from typing import IO

from mpxface._io.photo import Photo

_MAX_MEMORY_BYTES = 2**27


class Spool:
    """Moves to a nameless temporary file when it grows, and lasts as long as its photos."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, photo: Photo) -> Photo:
        """Return a photo that any thread can read. A failure is put off until it is opened."""
        if not (photo := photo.buffered()).held_bytes:
            return photo
        with self._lock, photo.open() as file:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(file.read())
        content = functools.partial(self._open, start, photo.held_bytes)
        return replace(photo, content=content, held_bytes=0)

    def _open(self, start: int, n_bytes: int) -> IO[bytes]:
        with self._lock:
            self._file.seek(start)
            return io.BytesIO(self._file.read(n_bytes))
