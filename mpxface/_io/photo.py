"""A photo that has been found but not yet read, wherever it lies."""

import contextlib
import functools
import io
import os
from dataclasses import dataclass, replace
from typing import IO, NoReturn, Self

from numpy.typing import ArrayLike
from PIL import Image

from mpxface._io.boxes import FaceChoice
from mpxface._io.decoding import convert_reduced, decode_reduced
from mpxface._io.digests import digest, digest_file
from mpxface._io.formats import Content
from mpxface._io.opening import Opener, kind_of, open_image


@dataclass(frozen=True, eq=False, slots=True)
class Photo:
    """A file in a folder, an archive or a list, or an image in memory.

    Attributes
    ----------
    file : str
        Its path as reached from the user's argument.
    within : str
        Its path within that argument.
    content : callable, PIL image or array-like
        A function that opens the file, or the image itself.
    in_archive : bool
        Whether opening it reads from an archive, which only one thread may do.
    label : str
        The person or the pose, where that is known.
    face : int or (int, int, int, int), optional
        Which of its faces is meant.
    held_bytes : int
        The size of the copy that `buffered` made.
    """

    file: str
    within: str
    content: Opener | Image.Image | ArrayLike
    in_archive: bool = False
    label: str = ""
    face: FaceChoice | None = None
    held_bytes: int = 0

    @classmethod
    def on_disk(cls, file: str, within: str) -> Self:
        """Return the photo in an ordinary file."""
        return cls(file, within, functools.partial(_open_file, file))

    @classmethod
    def in_memory(cls, image: bytes | Image.Image | ArrayLike, number: int) -> Self:
        """Return the photo in an image, or in an image file's bytes."""
        content = functools.partial(io.BytesIO, image) if isinstance(image, bytes) else image
        return cls(f"<image {number}>", f"image-{number}", content)

    def open(self) -> IO[bytes]:
        """Open the file."""
        if not callable(self.content):
            raise io.UnsupportedOperation(f"{self.file} is not a file")
        return self.content()

    def kind(self) -> Content:
        """Tell what a file that lies among others is meant to be."""
        return kind_of(self.file, self.open)

    def decode(self, mode: str) -> tuple[Image.Image, tuple[int, int]]:
        """Return the 8-bit image as shown, shrunk if it is huge, and its full (width, height)."""
        if not callable(self.content):
            return convert_reduced(self.content, mode)
        with open_image(self.file, self.open) as image:
            return decode_reduced(image, mode)

    def buffered(self) -> Self:
        """Return a photo that holds its file's bytes. A failure is put off until it is opened."""
        if not callable(self.content):
            return self
        try:
            with self.open() as file:
                data = file.read()
        # The archive readers raise many kinds of error for damaged data.
        except Exception as error:
            return replace(self, content=failing_with(error), in_archive=False)
        content = functools.partial(io.BytesIO, data)
        return replace(self, content=content, in_archive=False, held_bytes=len(data))

    def unpacked(self) -> Self:
        """Return a photo that any thread can read."""
        return self.buffered() if self.in_archive else self

    def count_bytes(self) -> int:
        """Return the size of the file, or 0 if there is none to read."""
        with contextlib.suppress(Exception), self.open() as file:
            return file.seek(0, os.SEEK_END)
        return 0

    def digest(self) -> bytes | None:
        """Hash the file and any choice of face, or return None if there is none to read."""
        # Decoding will report the failure, whichever of the archive readers' kinds it is.
        with contextlib.suppress(Exception), self.open() as file:
            whole = digest_file(file)
            return digest(whole + str(self.face).encode()) if self.face else whole
        return None


def failing_with(error: Exception) -> Opener:
    """Return an opener that raises, so that a failure is reported with its photo."""
    return functools.partial(_raise, error)


def _open_file(file: str) -> IO[bytes]:
    return open(file, "rb")  # noqa: PTH123


def _raise(error: Exception) -> NoReturn:
    raise error
