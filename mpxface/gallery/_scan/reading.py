"""Read a scan's photos, here or on a cluster: their digests, their faces and their own XMP."""

import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from mpxface._compute.distributed import map_on
from mpxface._io.digests import digest
from mpxface._io.frames import Frame
from mpxface._io.photo import Photo
from mpxface._io.reading import TASK_PHOTOS, in_tasks, read_all, read_each
from mpxface._io.sidecars import decode_with_metadata
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import DaskClient
from mpxface.detection import Box, FoundFace
from mpxface.detection._extraction import FaceExtractor
from mpxface.exceptions import InputError
from mpxface.gallery._aligned_tables import AlignedFace
from mpxface.gallery._scan.spaces import FaceSpace
from mpxface.gallery._scan.tables import PixelRow


class DescribedFace(NamedTuple):
    """A face as it is stored, but for its id."""

    box: Box
    pixels: PixelRow
    vector: bytes


class PhotoContent(NamedTuple):
    """What a file holds: its digest, and then its picture's, which is not searched if it is known.

    `outline` is 256 bits that are much the same after the picture is resized or brightened.
    """

    digest: bytes = b""
    picture_digest: bytes = b""
    outline: bytes = b""
    frame: Frame | None = None
    faces: Sequence[DescribedFace] = ()
    xmp: bytes = b""
    error: str = ""


@dataclass(frozen=True)
class PhotoReader:
    """Reads photos, given the known pictures' digests by those of their files."""

    extractor: FaceExtractor
    space: FaceSpace
    known: Mapping[bytes, bytes]

    def read(self, photo: Photo) -> PhotoContent:
        """Read one photo. A failure is part of the result."""
        if (file_digest := photo.digest()) and file_digest in self.known:
            return PhotoContent(file_digest, self.known[file_digest])
        try:
            image, frame, xmp = decode_with_metadata(photo, self.extractor.detector.mode)
            if file_digest is None:
                raise InputError(f"Cannot read all of {photo.file}.")
            picture_digest = digest(b"%d %d %d %b" % (*frame, digest(image.tobytes())))
            if picture_digest in self._known_pictures:
                return PhotoContent(file_digest, picture_digest, xmp=xmp)
            faces = self.extractor.faces_in(image, (frame.width, frame.height), photo.file)
        except InputError as error:
            return PhotoContent(error=str(error))
        described = [describe(face, self.space) for face in faces]
        return PhotoContent(file_digest, picture_digest, _outline(image), frame, described, xmp)

    def read_here(
        self, photos: Sequence[Photo], n_threads: int
    ) -> Iterator[tuple[str, PhotoContent]]:
        """Yield each photo's path and content."""
        return read_each(lambda photo: (photo.file, self.read(photo)), photos, n_threads)

    def read_on(
        self, client: DaskClient, photos: Sequence[Photo]
    ) -> Iterator[tuple[str, PhotoContent]]:
        """Do the same in any order on a cluster, which is sent only what it cannot see."""
        unread = {photo.file: photo for photo in photos}
        files = [photo.file for photo in photos if not photo.in_archive]
        tasks = (
            [(file, _size_and_time(file)) for file in files[rows]]
            for rows in batch_slices(len(files), TASK_PHOTOS)
        )
        for _, found in map_on(client, self._read_shared, tasks, in_order=False):
            for file, content in found:
                # A worker may lack the rights to a file, or the library for its format.
                if not content.error:
                    del unread[file]
                    yield file, content
        batches = in_tasks(unread.values())
        for batch, contents in map_on(client, self._read_sent, batches, in_order=False):
            yield from zip((photo.file for photo in batch), contents, strict=True)

    @functools.cached_property
    def _known_pictures(self) -> set[bytes]:
        return set(self.known.values())

    def _read_shared(
        self, files: list[tuple[str, tuple[int, int] | None]], n_threads: int
    ) -> list[tuple[str, PhotoContent]]:
        shared = [file for file, state in files if state and state == _size_and_time(file)]
        return list(self.read_here([Photo.on_disk(file, file) for file in shared], n_threads))

    def _read_sent(self, photos: list[Photo], n_threads: int) -> list[PhotoContent]:
        return read_all(self.read, photos, n_threads)


def describe(face: FoundFace, space: FaceSpace) -> DescribedFace:
    """Encode a face, and make its vector."""
    pixels = PixelRow(0, face.crop.tobytes(), *(AlignedFace.of(face) or (b"", b"")))
    return DescribedFace(face.box, pixels, space.describe(pixels))


def _outline(image: Image.Image) -> bytes:
    levels = np.asarray(
        image.resize((17, 16), Image.Resampling.BOX, reducing_gap=2).convert("L"), int
    )
    return np.packbits(np.diff(levels) > 1).tobytes()


def _size_and_time(file: str) -> tuple[int, int] | None:
    """Return what is the same on every machine that mounts a file."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError, ValueError:
        return None
    return status.st_size, int(status.st_mtime)
