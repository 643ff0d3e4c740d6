"""Write `identify`'s results a photo at a time, in forms that an interrupted run can take up."""

import contextlib
import csv
import itertools
import json
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, Self

from mpxface.exceptions import InputError
from mpxface.saving import replacing

from .output import as_text, csv_lines, from_text, printable

if TYPE_CHECKING:
    from mpxface.gallery import Identification

# A file's name need not be valid UTF-8, and must come back the same.
_TEXT: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape", "newline": "\n"}


class Entry(NamedTuple):
    """One photo's part of a file."""

    file: str
    is_error: bool
    text: str


class Format:
    """A file is the `head`, each photo's entry with a `separator` between, and the `foot`."""

    head = separator = foot = ""

    def __init__(self, top: int) -> None:
        self.top = top

    def write(self, rows: Sequence[Identification]) -> str:
        """Return a photo's entry."""
        raise NotImplementedError

    def read(self, lines: Iterator[str]) -> Iterator[Entry]:
        """Yield the whole entries after the head, and raise `ValueError` at anything else."""
        raise NotImplementedError


class Table(Format):
    """Columns of fixed width, with those that can be long last."""

    _ROW = "{:<8} {:<20} {:>7}  {:<22} {}"
    head = _ROW.format("status", "name", "score", "box", "file") + "\n"

    def write(self, rows: Sequence[Identification]) -> str:
        """Return a line for each face, and one for its candidates if several are asked for."""
        lines = []
        for row in rows:
            score = "" if row.score is None else f"{row.score:.3f}"
            box = "{2}x{3} at {0},{1}".format(*row.box) if row.box else ""
            lines.append(self._ROW.format(row.status, row.name or "", score, box, row.file))
            if self.top > 1 and row.candidates:
                listed = ", ".join(f"{name} {lead:.3f}" for name, lead in row.candidates)
                lines.append(f"{'':8} candidates: {listed}")
        return "".join(f"{printable(line)}\n" for line in lines)


class Json(Format):
    """A list of faces, with each photo's on one line."""

    head, separator, foot = "[\n", ",\n", "\n]\n"

    def write(self, rows: Sequence[Identification]) -> str:
        """Return the faces' objects, without brackets."""
        records = [
            {name: getattr(row, name) for name in ("file", "status", "name", "score", "box")}
            | {"candidates": [candidate._asdict() for candidate in row.candidates]}
            | ({"error": row.error} if row.error else {})
            for row in rows
        ]
        return json.dumps(records)[1:-1]

    def read(self, lines: Iterator[str]) -> Iterator[Entry]:
        """Yield each line that parses. Only the last may be cut short."""
        for line in lines:
            text = line.rstrip(",\r\n")
            if line.endswith("\n") and text not in ("", "]"):
                first = json.loads(f"[{text}]")[0]
                yield Entry(first["file"], first["status"] == "error", text)


class Csv(Format):
    """A row for each face. Its number, and the photo's count, show whether any is missing."""

    _COLUMNS = ("file", "status", "name", "score", "x", "y", "width", "height", "face", "faces")

    def __init__(self, top: int) -> None:
        super().__init__(top)
        pairs = ((f"candidate_{n}", f"score_{n}") for n in range(1, top + 1))
        self._columns = [*self._COLUMNS, *itertools.chain(*pairs), "error"]
        self.head = csv_lines([self._columns])

    def write(self, rows: Sequence[Identification]) -> str:
        """Return the faces' rows."""
        table = []
        for number, row in enumerate(rows, 1):
            place = [*row.box, number, len(rows)] if row.box else [None] * 5 + [0]
            cells = [row.file, row.status, row.name, row.score, *place]
            cells += itertools.chain(*row.candidates)
            cells += [None] * (len(self._columns) - len(cells) - 1) + [row.error]
            table.append(map(as_text, cells))
        return csv_lines(table)

    def read(self, lines: Iterator[str]) -> Iterator[Entry]:
        """Yield each photo that has all of its rows."""
        rows = []
        for cells in csv.reader(line for line in lines if line.endswith("\n")):
            # A cut inside a quoted cell leaves a short row, but only at the very end.
            if len(cells) != len(self._columns) and next(lines, None) is None:
                return
            row = dict(zip(self._columns, cells, strict=True))
            rows.append(cells)
            if rows[0][0] != row["file"] or int(row["face"] or 1) != len(rows):
                raise ValueError("a photo's rows are not together")
            if len(rows) >= int(row["faces"]):
                yield Entry(from_text(row["file"]), row["status"] == "error", csv_lines(rows))
                rows = []


FORMATS: dict[str, type[Format]] = {"table": Table, "json": Json, "csv": Csv}


class ResultFile:
    """Results on stdout or in a file, which is not touched until this is entered."""

    def __init__(self, path: Path | None, form: Format, resume: bool) -> None:
        self._path, self._form = path, form
        self._has_entries = False
        self._earlier = path if path and path.is_file() and path.stat().st_size else None
        if self._earlier and not resume:
            raise InputError(f"{path} exists. Give --resume to go on with it, or name a new file.")
        self._done: set[str] = set()
        # These are tried again, and their old entries are put back only if this run has no new one.
        self._failed: dict[str, str] = {}
        for entry in self._earlier_entries():
            if entry.is_error:
                self._failed[_identity(entry.file)] = entry.text
            else:
                self._done.add(_identity(entry.file))

    @property
    def n_earlier(self) -> int:
        """How many photos an earlier run finished."""
        return len(self._done)

    def holds(self, file: str) -> bool:
        """Tell whether an earlier run finished a photo."""
        return _identity(file) in self._done

    def add(self, rows: Sequence[Identification]) -> None:
        """Write a photo's rows out."""
        self._failed.pop(_identity(rows[0].file), None)
        self._write(self._form.write(rows))
        self._file.flush()

    def __enter__(self) -> Self:
        self._file: IO[str] = sys.stdout
        if self._earlier:
            self._rewrite(self._earlier.resolve())
        elif self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        if self._path:
            self._file = self._path.open("a", **_TEXT)
        if not self._earlier:
            self._file.write(self._form.head)
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._file if self._path else contextlib.nullcontext():
            # After a failed write, the last entry may be incomplete and must look so.
            if error is None or not issubclass(error, OSError):
                for text in self._failed.values():
                    self._write(text)
                self._file.write(self._form.foot)

    def _write(self, entry: str) -> None:
        self._file.write(self._form.separator * self._has_entries + entry)
        self._has_entries = True

    def _rewrite(self, path: Path) -> None:
        """Replace the file, in one step, with the entries that are kept."""
        with replacing(path) as copy:
            with copy.open("w", **_TEXT) as self._file:
                self._file.write(self._form.head)
                for entry in self._earlier_entries():
                    if not entry.is_error:
                        self._write(entry.text)
            shutil.copymode(path, copy)

    def _earlier_entries(self) -> Iterator[Entry]:
        """Yield the whole entries that an earlier run wrote."""
        if not self._earlier:
            return
        try:
            with self._earlier.open(**_TEXT) as file:
                if not self._form.head.startswith(file.read(len(self._form.head))):
                    raise ValueError("it starts differently")
                yield from self._form.read(file)
        except (ValueError, LookupError, TypeError, csv.Error) as error:
            raise InputError(
                f"Cannot resume {self._earlier}: it was not written with this --format and --top, "
                "or has been edited since. Name a new file."
            ) from error


def _identity(file: str) -> str:
    return os.path.abspath(file)  # noqa: PTH100
