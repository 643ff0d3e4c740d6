"""Say which files scanned faces are in."""

import collections
import os
from collections.abc import Iterable
from typing import NamedTuple

from mpxface._io.frames import Frame
from mpxface.gallery._scan.tables import FaceRow, FileRow, PictureRow, ScanTables


class ScannedPhoto(NamedTuple):
    """A file, its state when it was scanned, and all of its faces, largest first."""

    file: str
    stamp: str
    frame: Frame
    faces: list[FaceRow]


def photos_with(scan: ScanTables, faces: Iterable[int] | None) -> list[ScannedPhoto]:
    """Return the files that have any of some faces, or all files, in the order of their paths."""
    pictures = (
        [row.id for row in scan.rows(PictureRow)]
        if faces is None
        else scan.pictures_of(list(faces))
    )
    by_picture = collections.defaultdict[int, list[FaceRow]](list)
    for row in sorted(scan.rows(FaceRow, picture=pictures), key=_largest_first):
        by_picture[row.picture].append(row)
    frames = {row.id: row.frame for row in scan.rows(PictureRow, id=pictures)}
    return [
        ScannedPhoto(os.fsdecode(row.path), row.stamp, frames[row.picture], by_picture[row.picture])
        for row in sorted(scan.rows(FileRow, picture=pictures))
    ]


def _largest_first(face: FaceRow) -> tuple[int, int]:
    return -max(face.width, face.height), face.id
