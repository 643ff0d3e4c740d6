"""The tables that format 3 adds. ``docs/gallery-format.md`` describes them.

Faces belong to a picture, which is known by its pixels, so that moves, copies and new captions
change nothing about them. Each row ends in a checksum of the rest.
"""

import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from mpxface._io.frames import Frame
from mpxface.detection import Box
from mpxface.gallery._aligned_tables import DamageError

#: A person "confirmed" or "rejected" a name, or "erased" the face. A name was "imported" from the
#: photo's XMP, was seen "tagged" there, or was the last to be "exported" there.
type VerdictKind = Literal["confirmed", "rejected", "erased", "imported", "tagged", "exported"]


class FileRow(NamedTuple):
    """A path, what it holds, the states of it and its sidecar, and where its disk is mounted."""

    path: bytes
    digest: bytes
    picture: int
    stamp: str
    sidecar_stamp: str
    volume: bytes


class PictureRow(NamedTuple):
    """An image. Once no file has it, only the boxes of faces with decisions are kept."""

    id: int
    digest: bytes
    outline: bytes
    width: int
    height: int
    orientation: int
    has_pixels: int

    @property
    def frame(self) -> Frame:
        """Its size and orientation."""
        return Frame(self.width, self.height, self.orientation)


class FaceRow(NamedTuple):
    """Where a face is. The digest is empty if its pixels are not kept."""

    id: int
    picture: int
    x: int
    y: int
    width: int
    height: int
    crop_digest: bytes

    @property
    def box(self) -> Box:
        """Its box."""
        return Box(self.x, self.y, self.width, self.height)


class PixelRow(NamedTuple):
    """A face's grey crop and, from YuNet, the parts of its `AlignedFace`."""

    id: int
    crop: bytes
    jpeg: bytes
    landmarks: bytes


class VectorRow(NamedTuple):
    """What a face is grouped by, and what made it."""

    id: int
    model: str
    vector: bytes


class VerdictRow(NamedTuple):
    """Something that is known of a face and a name."""

    id: int
    kind: VerdictKind
    name: str


class GroupRow(NamedTuple):
    """A face's group, and whether it was among the group's faces when they were last listed."""

    id: int
    number: int
    is_listed: int


type Row = FileRow | PictureRow | FaceRow | PixelRow | VectorRow | VerdictRow | GroupRow

# Each table's name, its key, and any other column that it is searched by.
_TABLES: dict[type, tuple[str, str, str | None]] = {
    FileRow: ("files", "path", "picture"),
    PictureRow: ("pictures", "id", "digest"),
    FaceRow: ("scanned", "id", "picture"),
    PixelRow: ("scanned_pixels", "id", None),
    VectorRow: ("scanned_vectors", "id", None),
    VerdictRow: ("verdicts", "id, kind, name", "name"),
    GroupRow: ("grouped", "id", "number"),
}
_COLUMN_TYPES = {int: "INTEGER", bytes: "BLOB"}


class ScanTables:
    """Reads and writes those tables, within a transaction.

    A condition is a column's name with a value, or with a list of numbers or texts.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run, self._run_many = connection.execute, connection.executemany

    def create(self) -> None:
        """Make the tables."""
        for kind, (table, key, searched) in _TABLES.items():
            types = kind.__annotations__.items()
            columns = ", ".join(f"{name} {_COLUMN_TYPES.get(of, 'TEXT')}" for name, of in types)
            self._run(f"CREATE TABLE {table} ({columns}, crc INTEGER, PRIMARY KEY ({key}))")
            if searched:
                self._run(f"CREATE INDEX {table}_by_{searched} ON {table} ({searched})")

    def drop(self) -> None:
        """Delete the tables."""
        for table, _, _ in _TABLES.values():
            self._run(f"DROP TABLE {table}")

    def rows[R: Row](self, kind: type[R], /, **conditions: object) -> Iterator[R]:
        """Yield the rows that meet all conditions."""
        table, make = _TABLES[kind][0], tuple.__new__
        where, values = _where(conditions)
        for *row, crc in self._run(f"SELECT * FROM {table} {where}", values):
            if _crc(row) != crc:
                raise DamageError(f"a row of its table {table} has changed since it was stored")
            yield make(kind, row)

    def row[R: Row](self, kind: type[R], /, **conditions: object) -> R | None:
        """Return the first of them, if any."""
        return next(self.rows(kind, **conditions), None)

    def put(self, *rows: Row) -> None:
        """Store rows of one table, in place of any with the same keys."""
        if rows:
            marks = ", ".join("?" * (len(rows[0]) + 1))
            statement = f"REPLACE INTO {_TABLES[type(rows[0])][0]} VALUES ({marks})"
            self._run_many(statement, ((*row, _crc(row)) for row in rows))

    def delete(self, table: type[Row], **conditions: object) -> None:
        """Delete the rows that meet all conditions."""
        where, values = _where(conditions)
        self._run(f"DELETE FROM {_TABLES[table][0]} {where}", values)

    def drop_pixels(self, faces: Sequence[FaceRow]) -> None:
        """Delete all that shows how some faces look."""
        for table in PixelRow, VectorRow, GroupRow:
            self.delete(table, id=[face.id for face in faces])
        self.put(*(face._replace(crop_digest=b"") for face in faces))

    def count_files(self) -> int:
        """Count the photos."""
        return self._run("SELECT count(*) FROM files").fetchone()[0]

    def count_faces(self) -> int:
        """Count the faces whose pixels are kept."""
        return self._run("SELECT count(*) FROM scanned WHERE length(crop_digest)").fetchone()[0]

    def names(self) -> list[str]:
        """Return the names that faces have been given by a person, here or in another program."""
        query = "SELECT DISTINCT name FROM verdicts WHERE kind IN ('confirmed', 'imported')"
        return [name for (name,) in self._run(query)]

    def pictures_of(self, faces: list[int]) -> list[int]:
        """Return the pictures that have any of some faces."""
        where, values = _where({"id": faces})
        return [
            each for (each,) in self._run(f"SELECT DISTINCT picture FROM scanned {where}", values)
        ]

    def pictures_without_files(self) -> list[int]:
        """Return those whose pixels should go."""
        query = "SELECT id FROM pictures WHERE has_pixels AND id NOT IN (SELECT picture FROM files)"
        return [picture for (picture,) in self._run(query)]

    def new_picture_id(self) -> int:
        """Return an id that no picture has."""
        return self._run("SELECT coalesce(max(id), 0) + 1 FROM pictures").fetchone()[0]

    def new_face_id(self) -> int:
        """Return an id that no face, enrolled or scanned, has had or will have."""
        query = "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'faces' RETURNING seq"
        if rows := self._run(query).fetchall():
            return rows[0][0]
        self._run("INSERT INTO sqlite_sequence VALUES ('faces', 1)")
        return 1

    def check(self) -> None:
        """Look through the tables for damage."""
        for kind in _TABLES:
            for _ in self.rows(kind):
                pass
        query = "SELECT 1 FROM scanned WHERE length(crop_digest) AND id NOT IN (SELECT id FROM {})"
        for table in "scanned_pixels", "scanned_vectors":
            if self._run(query.format(table)).fetchone():
                raise DamageError("a scanned face is missing")


def _where(conditions: dict[str, object]) -> tuple[str, list[object]]:
    clauses, values = [], []
    for column, value in conditions.items():
        is_list = isinstance(value, list)
        clauses.append(f"{column} {'IN (SELECT value FROM json_each(?))' if is_list else '= ?'}")
        values.append(json.dumps(value) if is_list else value)
    return f"WHERE {' AND '.join(clauses)}" if clauses else "", values


def _crc(row: Iterable[Any]) -> int:
    return zlib.crc32(b"\0".join([v if type(v) is bytes else str(v).encode() for v in row]))
