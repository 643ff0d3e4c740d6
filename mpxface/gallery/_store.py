"""The gallery's SQLite file. ``docs/gallery-format.md`` describes it."""

import contextlib
import json
import math
import os
import secrets
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._io.digests import digest
from mpxface.detection import FACE_SIDE
from mpxface.exceptions import GalleryError
from mpxface.gallery import _aligned_tables
from mpxface.gallery._aligned_tables import AlignedTables, DamageError
from mpxface.gallery._scan.tables import ScanTables
from mpxface.gallery._signatures import N_WORDS

#: The newest that can be read. A gallery has it only while it holds a scan.
FORMAT_VERSION = 3
_VERSION_WITHOUT_SCAN = 2

_APPLICATION_ID = int.from_bytes(b"MPXF")
_WAIT_SECONDS, _RETRY_SECONDS = 300, 0.1
_FACE_ROWS = "SELECT id, person, crop_digest, file_digest, signature FROM faces"

_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    "PRAGMA user_version = 1",
    "CREATE TABLE notes (key TEXT PRIMARY KEY, json TEXT NOT NULL, digest BLOB NOT NULL)",
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
        crop_digest BLOB NOT NULL UNIQUE,
        file_digest BLOB NOT NULL UNIQUE,
        signature BLOB NOT NULL
    )""",
    "CREATE INDEX faces_by_person ON faces (person)",
    # Apart from the faces, so that reading every signature does not read every crop.
    """CREATE TABLE crops (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        pixels BLOB NOT NULL
    )""",
)


class GalleryIndex(NamedTuple):
    """Every enrolled face but its pixels, in an order that does not depend on when it came.

    Attributes
    ----------
    names : list of str
        Sorted.
    people : ndarray of shape (n_faces,)
        Ascending indices into `names`.
    ids : ndarray of shape (n_faces,)
    signatures : ndarray of shape (n_faces, N_WORDS)
    """

    names: list[str]
    people: NDArray[np.intp]
    ids: NDArray[np.int64]
    signatures: NDArray[np.int64]


class StoredFace(NamedTuple):
    """A face's id, whose it is, and whether it has just been added."""

    id: int
    owner: str
    is_new: bool = False


def _checksum(rows: Iterable[tuple[Any, ...]]) -> int:
    """Sum over rows of faces, so that one can be added or taken out without reading the rest."""
    try:
        return sum(zlib.crc32(b"%d %d %b%b%b" % row) for row in rows)
    except TypeError as error:
        raise DamageError("its list of faces is inconsistent") from error


class Transaction:
    """A consistent view of the file, whose changes all land or all fail."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._checksum_change = 0
        self.aligned, self.scan = AlignedTables(connection), ScanTables(connection)

    def version(self) -> int:
        """Return the file's format version."""
        return self._run("PRAGMA user_version").fetchone()[0]

    def upgrade(self) -> None:
        """Add the tables that format 1 lacks."""
        if self.version() < _VERSION_WITHOUT_SCAN:
            for statement in _aligned_tables.SCHEMA:
                self._run(statement)
            self._run(f"PRAGMA user_version = {_VERSION_WITHOUT_SCAN}")

    def has_scan(self) -> bool:
        """Tell whether `scan` can be used."""
        return self.version() > _VERSION_WITHOUT_SCAN

    def begin_scan(self) -> None:
        """Add a scan's tables, if they are not there."""
        if not self.has_scan():
            self.upgrade()
            self.scan.create()
            self.set_note("scan", secrets.token_hex(8))
            self._run(f"PRAGMA user_version = {FORMAT_VERSION}")

    def forget_scan(self) -> None:
        """Delete a scan's tables."""
        self.scan.drop()
        self._run(f"PRAGMA user_version = {_VERSION_WITHOUT_SCAN}")
        self.set_note("erasing", True)

    def is_empty(self) -> bool:
        """Tell whether it holds no face, enrolled or scanned."""
        return not (self.names() or (self.has_scan() and self.scan.count_files()))

    def note(self, key: str, required: bool = True) -> Any:
        """Return a stored JSON value."""
        row = self._run("SELECT json, digest FROM notes WHERE key = ?", [key]).fetchone()
        if row is None and not required:
            return None
        if row is None or digest(str(row[0]).encode()) != row[1]:
            raise DamageError(f"its {key} cannot be read")
        return json.loads(row[0])

    def set_note(self, key: str, value: object) -> None:
        """Store a JSON value."""
        text = json.dumps(value)
        self._run("REPLACE INTO notes VALUES (?, ?, ?)", [key, text, digest(text.encode())])

    def names(self) -> list[str]:
        """Return everyone's name."""
        return list(self._names_by_id().values())

    def _names_by_id(self) -> dict[int, str]:
        names, digest_now = self._read_names()
        if (stored := self._checksums()) and stored["names"] != digest_now:
            raise DamageError("a name has changed since it was stored")
        return names

    def _read_names(self) -> tuple[dict[int, str], str]:
        rows = self._run("SELECT id, name FROM people ORDER BY id").fetchall()
        return dict(rows), digest(json.dumps(rows, default=repr).encode()).hex()

    def _checksums(self) -> dict[str, Any] | None:
        """Return the checksums, unless the last writer was a version that kept none."""
        stored = self.note("checksums", required=False)
        return stored if stored and stored["revision"] == self.note("revision") else None

    def index(self) -> GalleryIndex:
        """Return every face but its pixels."""
        (n_faces,) = self._run("SELECT count(*) FROM faces").fetchone()
        name_of, checksum = self._names_by_id(), 0

        def read_faces() -> Iterator[tuple[Any, ...]]:
            nonlocal checksum
            cursor = self._run(_FACE_ROWS)
            while rows := cursor.fetchmany(1024):
                checksum += _checksum(rows)
                yield from rows

        digests = [("digest", "V16"), ("file", "V16")]
        columns = [("id", "i8"), ("person", "i8"), *digests, ("words", f"V{8 * N_WORDS}")]
        try:
            faces = np.fromiter(read_faces(), columns, n_faces)
            names = sorted(name_of.values())
            number_of = {name: number for number, name in enumerate(names)}
            people = np.array([number_of[name_of[p]] for p in faces["person"].tolist()], np.intp)
        except (KeyError, TypeError, ValueError) as error:
            raise DamageError("its list of faces is inconsistent") from error
        order = np.lexsort((faces["digest"].view("S16"), people))
        signatures = faces["words"][order].view(np.int64).reshape(-1, N_WORDS)
        stored = self._checksums()
        if (stored and stored["faces"] != checksum) or not signatures.any(axis=1).all():
            raise DamageError("its list of faces has changed since it was stored")
        return GalleryIndex(names, people[order], faces["id"][order], signatures)

    def crops(self, ids: Sequence[int]) -> NDArray[np.uint8]:
        """Return some faces' pixels. A face that has been removed since is blank."""
        crops = np.zeros((len(ids), FACE_SIDE, FACE_SIDE), np.uint8)
        query = "SELECT pixels, crop_digest FROM faces LEFT JOIN crops ON face = id WHERE id = ?"
        for crop, face in zip(crops, ids, strict=True):
            for pixels, expected in self._run(query, [face]):
                self._check_crop(face, pixels, expected)
                crop.flat[:] = np.frombuffer(pixels, np.uint8)
        return crops

    def _check_crop(self, face: int, pixels: object, expected: bytes) -> None:
        if not isinstance(pixels, bytes) or digest(pixels) != expected:
            query = "SELECT name FROM faces JOIN people ON people.id = person WHERE faces.id = ?"
            (owner,) = self._run(query, [face]).fetchone() or ["someone"]
            raise DamageError(f"a face of {owner} has changed since it was stored")

    def faces_of_files(self) -> dict[bytes, StoredFace]:
        """Return the face that came from each file, by the file's digest."""
        return self._faces_by("file_digest")

    def faces_of_crops(self) -> dict[bytes, StoredFace]:
        """Return every face, by its crop's digest."""
        return self._faces_by("crop_digest")

    def _faces_by(self, column: str) -> dict[bytes, StoredFace]:
        query = f"SELECT {column}, faces.id, name FROM faces JOIN people ON people.id = person"
        return {key: StoredFace(face, owner) for key, face, owner in self._run(query)}

    def add(
        self,
        name: str,
        crop: NDArray[np.uint8],
        file_digest: bytes,
        signature: NDArray[np.int64],
        scanned_id: int | None = None,
    ) -> StoredFace:
        """Store a face, unless it is there already. A scanned one keeps its id."""
        digests = digest(crop.tobytes()), file_digest
        for row in self._run(
            "SELECT faces.id, name FROM faces JOIN people ON people.id = person "
            "WHERE crop_digest = ? OR file_digest = ? OR faces.id = ?",
            [*digests, scanned_id],
        ):
            return StoredFace(*row)
        person = self._ensure_person(name)
        ((face,),) = self._run(
            "INSERT INTO faces VALUES (?, ?, ?, ?, ?) RETURNING id",
            [scanned_id, person, *digests, signature.tobytes()],
        )
        self._run("INSERT INTO crops VALUES (?, ?)", [face, crop.tobytes()])
        self._checksum_change += _checksum([(face, person, *digests, signature.tobytes())])
        return StoredFace(face, name, is_new=True)

    def reassign(self, faces: Iterable[int], name: str | None) -> None:
        """Give faces to a person, or delete them for None. Whoever is left with none goes too."""
        for face in faces:
            query = f"{_FACE_ROWS} WHERE id = ?"
            self._checksum_change -= _checksum(self._run(query, [face]))
            if name is None:
                self._run("DELETE FROM faces WHERE id = ?", [face])
            else:
                person = self._ensure_person(name)
                self._run("UPDATE faces SET person = ? WHERE id = ?", [person, face])
                self._checksum_change += _checksum(self._run(query, [face]))
        self._run(
            "DELETE FROM people WHERE NOT EXISTS (SELECT 1 FROM faces WHERE person = people.id)"
        )
        self._run("DELETE FROM notes WHERE key = 'tuning'")

    def faces_of(self, name: str) -> list[int]:
        """Return the ids of someone's faces."""
        query = "SELECT id FROM faces WHERE person = (SELECT id FROM people WHERE name = ?)"
        return [face for (face,) in self._run(query, [name])]

    def _ensure_person(self, name: str) -> int:
        self._run("INSERT OR IGNORE INTO people (name) VALUES (?)", [name])
        return self._run("SELECT id FROM people WHERE name = ?", [name]).fetchone()[0]

    def mark_changed(self) -> None:
        """Tell readers that what they have loaded is out of date."""
        self.keep_checksums(secrets.token_hex(8))

    def keep_checksums(self, revision: str) -> None:
        """Store a revision, and the checksums of the names and faces as they now are."""
        stored = self._checksums()
        faces = (
            stored["faces"] + self._checksum_change if stored else _checksum(self._run(_FACE_ROWS))
        )
        _, names = self._read_names()
        self.set_note("revision", revision)
        self.set_note("checksums", {"revision": revision, "names": names, "faces": faces})
        self._checksum_change = 0

    def check(self) -> None:
        """Look through the whole file for damage."""
        # Matching the indexes with the table jumps about, and takes twice as long in 2 MB.
        self._run("PRAGMA cache_size = -65536")
        if (verdict := self._run("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise DamageError(verdict.splitlines()[-1])
        self.index()
        query = "SELECT id, pixels, crop_digest FROM faces NOT INDEXED LEFT JOIN crops ON face = id"
        for row in self._run(query):
            self._check_crop(*row)
        if self.note("settings").get("detector") == "yunet":
            self.aligned.check()
        if self.has_scan():
            self.scan.check()


class _Connection(sqlite3.Connection):
    """Waits for a lock in Python, where Ctrl-C is seen."""

    def execute(self, *arguments: Any) -> sqlite3.Cursor:
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                return super().execute(*arguments)
            except sqlite3.OperationalError as error:
                if _kind_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(_RETRY_SECONDS / 100)


def _kind_of(error: BaseException | None) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


class GalleryStore:
    """Opens transactions on one file, each on a connection of its own, from any thread."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._absolute = path.absolute()

    def exists(self) -> bool:
        """Tell whether the file holds a gallery, and raise if it holds anything else."""
        if not self._absolute.exists():
            return False
        with self._connect() as connection:
            connection.execute("BEGIN")
            return self._is_gallery(connection)

    @contextlib.contextmanager
    def reading(self) -> Iterator[Transaction]:
        """Begin a transaction that changes nothing."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            if not self._is_gallery(connection):
                raise GalleryError(f"{self.path} is empty. Enroll someone first.")
            yield Transaction(connection)

    @contextlib.contextmanager
    def writing(self, first_settings: dict[str, Any] | None = None) -> Iterator[Transaction]:
        """Begin a transaction that waits for any other writer. Given settings, make the file."""
        if first_settings is not None and not self._absolute.exists():
            self._absolute.parent.mkdir(parents=True, exist_ok=True)
            # Not closing a file that SQLite has open elsewhere, which would drop its locks.
            with contextlib.suppress(FileExistsError):
                os.close(os.open(self._absolute.resolve(), os.O_CREAT | os.O_EXCL, 0o600))
        with self._connect() as connection:
            connection.execute("BEGIN IMMEDIATE")
            transaction = Transaction(connection)
            if not self._is_gallery(connection):
                if first_settings is None:
                    raise GalleryError(f"{self.path} is empty. Enroll someone first.")
                self._absolute.chmod(0o600)
                for statement in _SCHEMA:
                    connection.execute(statement)
                transaction.upgrade()
                transaction.set_note("settings", first_settings)
                transaction.mark_changed()
            # A change renews the checksum of the names, which must not bless a damaged one.
            transaction.names()
            yield transaction
            connection.execute("COMMIT")

    def finish_erasing(self) -> None:
        """Rewrite the file after a removal, since its pages' gaps can hold stale copies of rows."""
        with self._connect() as connection:
            if not Transaction(connection).note("erasing", required=False):
                return
            try:
                connection.execute("VACUUM")
                connection.execute("DELETE FROM notes WHERE key = 'erasing'")
            except sqlite3.OperationalError as error:
                megabytes = math.ceil(2 * self._absolute.stat().st_size / 1e6)
                raise GalleryError(
                    f"What was erased is no longer used, but {self.path} may still hold "
                    f"traces of it, since it could not be rewritten ({error}). That needs "
                    f"{megabytes} MB free. Do the same again when it has that."
                ) from error

    def _is_gallery(self, connection: sqlite3.Connection) -> bool:
        application, version, n_tables = connection.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        # SQLite takes a file of one byte for an empty database.
        if (application, n_tables, self._absolute.stat().st_size) == (0, 0, 0):
            return False
        if application != _APPLICATION_ID:
            raise GalleryError(f"{self.path} is not an mpxface gallery. Name another file.")
        if version > FORMAT_VERSION:
            raise GalleryError(
                f"{self.path} has format version {version}, and this mpxface reads up to "
                f"{FORMAT_VERSION}. Upgrade mpxface."
            )
        return True

    @contextlib.contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        if not self._absolute.is_file():
            raise GalleryError(
                f"{self.path} is not a file. Name the gallery's file first, and then the photos."
                if self._absolute.exists()
                else f"The gallery {self.path} does not exist. `Gallery.enroll` or "
                "`Gallery.scan` makes one."
            )
        try:
            connection = _Connection(self._absolute, timeout=_RETRY_SECONDS, isolation_level=None)
            # Closing rolls back whatever was not committed.
            with contextlib.closing(connection):
                connection.execute("PRAGMA secure_delete = ON")
                connection.execute("PRAGMA foreign_keys = ON")
                yield connection
        except (sqlite3.Error, DamageError) as error:
            raise GalleryError(self._describe(error)) from error

    def _describe(self, error: Exception) -> str:
        match _kind_of(error):
            case sqlite3.SQLITE_NOTADB:
                return f"{self.path} is not an mpxface gallery, or is damaged. Name another file."
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_ERROR:
                return f"{self.path} is damaged ({error}). Restore it from a backup."
            case sqlite3.SQLITE_BUSY:
                return f"{self.path} is locked by another program. Try again when that has ended."
            case _:
                return (
                    f"Cannot use {self.path} ({error}). Check the free space and the permissions; "
                    "what was already enrolled is safe."
                )
