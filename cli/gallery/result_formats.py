"""The forms of `identify`'s results, which are written and read back a photo at a time."""

import csv
import io
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mpxface._utils.text import for_spreadsheet, from_spreadsheet, printable

from ..output import csv_lines
from ..wording import describe_box

if TYPE_CHECKING:
    from mpxface.gallery import Identification


class ResultEntry(NamedTuple):
    """One photo's part of a file."""

    file: str
    is_error: bool
    text: str


class ResultFormat:
    """A file is the `head`, each photo's entry with a `separator` between, and the `foot`.

    If it `has_ids`, the rows are `find`'s.
    """

    head = separator = foot = ""

    def __init__(self, top: int, has_ids: bool = False) -> None:
        self.top = top
        self._extras = ("id", "confirmed") if has_ids else ()

    def write(self, rows: Sequence[Identification]) -> str:
        """Return a photo's entry."""
        raise NotImplementedError

    def read(self, lines: Iterator[str]) -> Iterator[ResultEntry]:
        """Yield the whole entries after the head, and raise `ValueError` at anything else."""
        raise NotImplementedError

    def respell(self, entry: str, file: str) -> str:
        """Return an entry with another path to its photo."""
        raise NotImplementedError


class TableFormat(ResultFormat):
    """Columns of fixed width, with those that can be long last."""

    def __init__(self, top: int, has_ids: bool = False) -> None:
        super().__init__(top, has_ids)
        self._row = "{0:<8} {1:<20} {2:>7}  {3:<22} " + "{5:>7}  " * has_ids + "{4}"
        self.head = self._row.format("status", "name", "score", "box", "file", "id") + "\n"

    def write(self, rows: Sequence[Identification]) -> str:
        """Return a line for each face, and one for its candidates if several are asked for."""
        lines = []
        for row in rows:
            score = "" if row.score is None else f"{row.score:.3f}"
            name = row.name or "".join(f"{each.name}?" for each in row.candidates if self._extras)
            cells = row.status, name, score, describe_box(row.box), row.file
            lines.append(self._row.format(*cells, getattr(row, "id", None)))
            if self.top > 1 and row.candidates:
                listed = ", ".join(f"{name} {value:.3f}" for name, value in row.candidates)
                lines.append(f"{'':8} candidates: {listed}")
        return "".join(f"{printable(line)}\n" for line in lines)


class JsonFormat(ResultFormat):
    """A list of faces, with each photo's on one line."""

    head, separator, foot = "[\n", ",\n", "\n]\n"

    def write(self, rows: Sequence[Identification]) -> str:
        """Return the faces' objects, without brackets."""
        records = [
            {name: getattr(row, name) for name in ("file", "status", "name", "score", "box")}
            | {"candidates": [candidate._asdict() for candidate in row.candidates]}
            | {name: getattr(row, name) for name in ("size", *self._extras)}
            | ({"error": row.error} if row.error else {})
            for row in rows
        ]
        return json.dumps(records)[1:-1]

    def read(self, lines: Iterator[str]) -> Iterator[ResultEntry]:
        """Yield each line that parses. Only the last may be cut short."""
        for line in lines:
            text = line.rstrip(",\r\n")
            if line.endswith("\n") and text not in ("", "]"):
                first = json.loads(f"[{text}]")[0]
                yield ResultEntry(first["file"], first["status"] == "error", text)

    def respell(self, entry: str, file: str) -> str:
        """Replace each object's `file`."""
        return json.dumps([record | {"file": file} for record in json.loads(f"[{entry}]")])[1:-1]


class CsvFormat(ResultFormat):
    """A row for each face. Its number, and the photo's count, show whether any is missing."""

    _COLUMNS = ("file", "status", "name", "score", "x", "y", "width", "height", "face", "faces")

    def __init__(self, top: int, has_ids: bool = False) -> None:
        super().__init__(top, has_ids)
        pairs = ((f"candidate_{n}", f"score_{n}") for n in range(1, top + 1))
        self._columns = [*self._COLUMNS, *itertools.chain(*pairs), "error"]
        self._columns += ["photo_width", "photo_height", *self._extras]
        self.head = csv_lines([self._columns])

    def write(self, rows: Sequence[Identification]) -> str:
        """Return the faces' rows."""
        table = []
        for number, row in enumerate(rows, 1):
            numbers = getattr(row, "place", (number, len(rows)))
            place = [*row.box, *numbers] if row.box else [None] * 5 + [0]
            cells = [row.file, row.status, row.name, row.score, *place]
            cells += itertools.chain(*row.candidates)
            cells += [None] * (self._columns.index("error") - len(cells)) + [row.error]
            cells += [*(row.size or (None, None)), *(getattr(row, name) for name in self._extras)]
            table.append(map(for_spreadsheet, cells))
        return csv_lines(table)

    def read(self, lines: Iterator[str]) -> Iterator[ResultEntry]:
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
                file = from_spreadsheet(row["file"])
                yield ResultEntry(file, row["status"] == "error", csv_lines(rows))
                rows = []

    def respell(self, entry: str, file: str) -> str:
        """Replace each row's first cell."""
        rows = csv.reader(io.StringIO(entry, newline=""))
        return csv_lines([for_spreadsheet(file), *cells[1:]] for cells in rows)


FORMATS: dict[str, type[ResultFormat]] = {
    "table": TableFormat,
    "json": JsonFormat,
    "csv": CsvFormat,
}
