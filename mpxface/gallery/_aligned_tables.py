"""The tables that format 2 adds: aligned colour faces, and their embeddings."""

import io
import json
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mpxface._networks.alignment import ALIGNED_SIDE
from mpxface.detection import FoundFace

SCHEMA = (
    """CREATE TABLE aligned (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        jpeg BLOB NOT NULL,
        landmarks BLOB NOT NULL,
        crc INTEGER NOT NULL
    )""",
    """CREATE TABLE embeddings (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        model TEXT NOT NULL,
        vector BLOB NOT NULL,
        crc INTEGER NOT NULL
    )""",
)

_JPEG_QUALITY = 90


class DamageError(Exception):
    """SQLite reads the file, but what it holds is wrong."""


class AlignedFace(NamedTuple):
    """An aligned face and its landmarks, as they are stored."""

    jpeg: bytes
    landmarks: bytes

    @classmethod
    def of(cls, face: FoundFace) -> Self | None:
        """Encode a face, if it has been aligned."""
        if face.aligned is None:
            return None
        Image.fromarray(face.aligned).save(file := io.BytesIO(), "JPEG", quality=_JPEG_QUALITY)
        landmarks = np.empty(0) if face.landmarks is None else face.landmarks
        return cls(file.getvalue(), np.asarray(landmarks, "<f4").tobytes())

    def pixels(self) -> NDArray[np.uint8]:
        """Decode the face. Embeddings are made from this, so that they can be made again."""
        return np.asarray(Image.open(io.BytesIO(self.jpeg), formats=["JPEG"]))


class AlignedTables:
    """Reads and writes those tables, within a transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def add(self, face: int, aligned: AlignedFace) -> None:
        """Store an aligned face."""
        self._run("INSERT INTO aligned VALUES (?, ?, ?, ?)", [face, *aligned, _crc(face, *aligned)])

    def jpegs(self, ids: Sequence[int]) -> dict[int, bytes]:
        """Return some aligned faces as they are stored."""
        query = "SELECT * FROM aligned WHERE face IN (SELECT value FROM json_each(?))"
        rows = _checked(self._run(query, [json.dumps(ids)]), "an aligned face")
        return {face: jpeg for face, jpeg, _ in rows}

    def pixels(self, ids: Sequence[int]) -> NDArray[np.uint8]:
        """Return some aligned faces. One that has been removed since is blank."""
        faces = np.zeros((len(ids), ALIGNED_SIDE, ALIGNED_SIDE, 3), np.uint8)
        query = (
            "SELECT id, jpeg, landmarks, crc FROM faces LEFT JOIN aligned ON face = id WHERE id = ?"
        )
        for pixels, face in zip(faces, ids, strict=True):
            for _, jpeg, landmarks in _checked(self._run(query, [face]), "an aligned face"):
                pixels[:] = AlignedFace(jpeg, landmarks).pixels()
        return faces

    def set_embedding(self, face: int, model: str, vector: NDArray[np.float32]) -> None:
        """Store a face's embedding in place of any other, unless the face has been removed."""
        data = vector.astype("<f4").tobytes()
        self._run(
            "REPLACE INTO embeddings SELECT id, ?, ?, ? FROM faces WHERE id = ?",
            [model, data, _crc(face, model, data), face],
        )

    def embeddings(self, model: str) -> dict[int, bytes]:
        """Return the embeddings that a model has made, by the ids of their faces."""
        rows = _checked(self._run("SELECT * FROM embeddings"), "an embedding")
        return {face: vector for face, maker, vector in rows if maker == model}

    def check(self) -> None:
        """Look through both tables for damage."""
        query = (
            "SELECT id, jpeg, landmarks, crc FROM faces NOT INDEXED LEFT JOIN aligned ON face = id"
        )
        for _ in _checked(self._run(query), "an aligned face"):
            pass
        self.embeddings("")


def _crc(face: int, first: bytes | str, second: bytes) -> int:
    head = first.encode() if isinstance(first, str) else first
    return zlib.crc32(b"%d %b%b" % (face, head, second))


def _checked(rows: sqlite3.Cursor, what: str) -> Iterable[tuple[int, bytes, bytes]]:
    for face, first, second, crc in rows:
        is_whole = isinstance(first, bytes | str) and isinstance(second, bytes)
        if not (is_whole and _crc(face, first, second) == crc):
            raise DamageError(f"{what} has changed since it was stored")
        yield face, first, second
