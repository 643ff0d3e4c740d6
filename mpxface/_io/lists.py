"""Read a list of photos and names, as a spreadsheet or OpenCV's script saves it."""

import collections
import csv
import io
import os
import re
import unicodedata
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from mpxface._io.boxes import FaceChoice, FaceColumns
from mpxface._io.formats import has_image_suffix
from mpxface._io.names import check_spellings, tidy_name
from mpxface._io.photo import Photo
from mpxface._io.spaced_lists import split_on_spaces
from mpxface._utils.text import from_spreadsheet
from mpxface.exceptions import InputError

_SUFFIXES = (".csv", ".tsv", ".txt")

# In order of preference, for a list with more than two columns.
_NAME_HEADINGS = (
    r"(full|person|subject) ?name",
    r"name",
    r"person|identity|subject|who",
    r"label|class|target",
    r"(person|subject|class) ?id",
)
_SURNAME_HEADING = r"(sur|last ?|family ?)name"
_ANY_HEADING = re.compile(
    "|".join([*_NAME_HEADINGS, r"(file|image|photo)? ?(path|name)?|pan|yaw|tilt|pitch|pose|angle"])
    + r"|x|y|left|top|width|height|face",
    re.IGNORECASE,
)
# The rows that the delimiter and the column of paths are worked out from.
_SAMPLE_ROWS = 50


class ListRow(NamedTuple):
    """A line's number and its cells."""

    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        """Return a cell, which is empty beyond the last."""
        return self.cells[column] if column < len(self.cells) else ""


#: Given the rows, any header and the column of paths, returns the column to read, if any.
ColumnChooser = Callable[[Sequence[ListRow], ListRow | None, int], int | None]


def is_list(path: Path) -> bool:
    """Tell by its name whether a path is a list of photos."""
    return path.suffix.lower() in _SUFFIXES and not path.is_dir()


def read_list(path: Path, choose: ColumnChooser | None) -> list[Photo]:
    """Return each listed photo once, labelled from the chosen column if there is one."""
    text = read_text(path)
    try:
        return _read_entries(text, path.parent, choose)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def read_text(path: Path) -> str:
    """Return a list's text, which is UTF-8 or UTF-16."""
    # An old code page cannot be told from its neighbours, and the wrong one would misspell people.
    text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16"], threshold=1).best()
    if text is None:
        raise InputError(f"{path} is not UTF-8 text. Save it again as 'CSV UTF-8'.")
    return str(text)


def _read_entries(text: str, folder: Path, choose: ColumnChooser | None) -> list[Photo]:
    splits = (split_rows(text, delimiter) for delimiter in "\t;,")
    layouts = [(rows, *_find_paths(rows, folder, 2 if choose else 1)) for rows in splits]
    if max(n_paths for _, _, n_paths in layouts) < min(len(layouts[0][0]), _SAMPLE_ROWS):
        lines = split_on_spaces(text, lambda cell: _is_file(locate(cell, folder)))
        rows = [ListRow(line, cells) for line, cells in enumerate(lines, 1) if cells]
        layouts.append((rows, *_find_paths(rows, folder, 2 if choose else 1)))
    # Unless its photo exists, a whole line reads as much like a path as one of its cells does.
    rows, path_column, n_paths = max(
        layouts, key=lambda layout: (layout[2], all(row.cells[1:] for row in layout[0]))
    )
    if not n_paths:
        raise InputError(
            "Found no photos with names. Each row needs a photo's path and a name, parted by a "
            "comma, a semicolon, a tab or a space."
            if choose
            else "Found no paths of photos."
        )
    _check_quotes(rows, folder)
    first = _find_first_entry(rows, path_column, folder)
    header = _choose_header(rows[:first])
    repeated = [row.cells for row in rows[:first] if header and row.line >= header.line]
    body = [row for row in rows[first:] if row.cells not in repeated]
    if choose is names_column and header and _picks_faces(body, header, path_column):
        return _read_faces(body, header, path_column, folder)
    name_column = choose(body, header, path_column) if choose else None
    if name_column is None:
        paths = {locate(cell, folder): cell for row in body if (cell := row.cell(path_column))}
        return [Photo.on_disk(str(path), written) for path, written in paths.items()]

    entries = []
    for row in body:
        written, person = row.cell(path_column), tidy_name(row.cell(name_column))
        if not (written and person):
            lack = ("name" if choose is names_column else "label") if written else "photo"
            raise InputError(f"Line {row.line} has no {lack}. Fill it in, or delete the row.")
        entries.append((row.line, _listed(locate(written, folder), written, person)))
    return _once_each(entries)


def _choose_header(rows: Sequence[ListRow]) -> ListRow | None:
    """Pick the headings from among the titles above them and the units below."""
    wide = [row for row in rows[::-1] if len(row.cells) > 1]
    for row in rows:
        if any(re.fullmatch(r"\W*rad(ians)?\W*", cell, re.I) for cell in row.cells):
            raise InputError(f"Line {row.line} says that angles are in radians. Give degrees.")

    def count_headings(row: ListRow) -> int:
        cells = {cell.replace("_", " ") for cell in row.cells if cell}
        return sum(bool(_ANY_HEADING.fullmatch(cell)) for cell in cells)

    return max(wide, key=count_headings, default=None)


def _picks_faces(rows: Sequence[ListRow], header: ListRow, path_column: int) -> bool:
    """Tell whether a list has boxes or faces' numbers, beside its paths and names."""
    columns = FaceColumns(header.cells).columns - {path_column}
    is_used = any(re.search(r"^\W*\d", row.cell(column)) for row in rows for column in columns)
    return is_used and len(header.cells) > len(columns) + 1


def _read_faces(
    rows: Sequence[ListRow], header: ListRow, path_column: int, folder: Path
) -> list[Photo]:
    """Read a list with a row for each face, such as `identify` writes."""
    columns = FaceColumns(header.cells)
    # With the header among the rows, a column of names counts even while it is empty.
    name_column = names_column([header, *rows], header, path_column, columns.columns)
    entries = []
    for row in rows:
        if person := tidy_name(from_spreadsheet(row.cell(name_column))):
            if not (written := from_spreadsheet(row.cell(path_column))):
                raise InputError(f"Line {row.line} has no photo. Fill it in, or delete the row.")
            path = _locate_output(written, folder)
            entries.append(
                (row.line, _listed(path, written, person, columns.read(row.cells, row.line)))
            )
    if not entries:
        raise InputError(
            f"No row has a name. Type some in the column {header.cell(name_column)!r}."
        )
    return _once_each(entries)


def _listed(path: Path, written: str, label: str, face: FaceChoice | None = None) -> Photo:
    return replace(Photo.on_disk(str(path), written), label=label, face=face)


def _once_each(numbered: Sequence[tuple[int, Photo]]) -> list[Photo]:
    photos: dict[tuple[str, FaceChoice | None], Photo] = {}
    for line, photo in numbered:
        earlier = photos.setdefault((os.path.normpath(photo.file), photo.face), photo)
        if earlier.label != photo.label:
            raise InputError(
                f"Line {line} lists {photo.within} as {photo.label}, but it is already listed as "
                f"{earlier.label}. Keep one."
            )
    check_spellings(photo.label for photo in photos.values())
    return list(photos.values())


def split_rows(text: str, delimiter: str) -> list[ListRow]:
    """Return the rows that hold anything, without their empty cells at the end."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows, line = [], 1
    for raw_cells in reader:
        cells = [cell.strip() for cell in raw_cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(ListRow(line, cells))
        line = reader.line_num + 1
    return rows


def _check_quotes(rows: Sequence[ListRow], folder: Path) -> None:
    """Raise if a stray quote has made one cell of the rows that follow it."""
    for row in rows:
        later_lines = [line for cell in row.cells for line in cell.splitlines()[1:]]
        pieces = (piece.strip() for line in later_lines for piece in re.split("[\t;,]", line))
        if any(has_image_suffix(piece) or _is_file(locate(piece, folder)) for piece in pieces):
            raise InputError(f"Line {row.line} opens a quote and does not close it. Remove it.")


def _find_first_entry(rows: Sequence[ListRow], path_column: int, folder: Path) -> int:
    """Return the number of rows that are titles and headers."""
    first = next(n for n, row in enumerate(rows) if _likeness(row.cell(path_column), folder))
    # A row whose photo is missing may look like a header, but for naming someone who recurs.
    # Numbers are let be, since pandas numbers its headings.
    while first and not rows[first - 1].cell(path_column).isdecimal():
        above = rows[first - 1].cells
        recurs = (
            cell and cell == row.cell(column)
            for row in rows[first:]
            if row.cells != above
            for column, cell in enumerate(above)
        )
        if not any(recurs):
            break
        first -= 1
    return first


def _find_paths(rows: Sequence[ListRow], folder: Path, least_cells: int) -> tuple[int, int]:
    """Return the column that looks most like paths, and how much so."""
    likeness: collections.Counter[int] = collections.Counter()
    for row in rows[:_SAMPLE_ROWS]:
        if len(row.cells) >= least_cells:
            for column, cell in enumerate(row.cells):
                likeness[column] += _likeness(cell, folder)
    return likeness.most_common(1)[0] if likeness else (0, 0)


def _likeness(cell: str, folder: Path) -> int:
    """Return 2 for a file that exists, 1 for what reads as a photo's path, and otherwise 0."""
    if _is_file(locate(cell, folder)):
        return 2
    return has_image_suffix(cell) or bool(re.fullmatch(r"(?!#?n/a$)\S+/\S+", cell, re.I))


def names_column(
    rows: Sequence[ListRow], header: ListRow | None, path_column: int, taken: Set[int] = frozenset()
) -> int:
    """Choose the column of people's names."""
    # A column of file names may be headed "name" too.
    others = [
        column
        for column in sorted(_used_columns(rows) - {path_column} - taken)
        if not all(has_image_suffix(row.cell(column)) for row in rows)
    ]
    if len(others) == 1:
        return others[0]
    width = len((header or min(rows, key=lambda row: len(row.cells))).cells)
    if longer := next((row for row in rows if len(row.cells) > width > 1), None):
        raise InputError(
            f"Line {longer.line} has more columns than the others. Put quotes round a name or a "
            "path that holds the delimiter."
        )
    headings = {column: header.cell(column).replace("_", " ") for column in others if header}
    surnames = [text for text in headings.values() if re.fullmatch(_SURNAME_HEADING, text, re.I)]
    for pattern in _NAME_HEADINGS:
        found = [column for column, text in headings.items() if re.fullmatch(pattern, text, re.I)]
        if len(found) == 1:
            # First names alone would make one person of two.
            if surnames and headings[found[0]].lower() == "name":
                raise InputError(f"Join {surnames[0]!r} and 'name' in a column called 'full name'.")
            return found[0]
    raise InputError(f"Cannot tell which column holds the names. {_advise_heading(header, 'name')}")


def headed(patterns: Sequence[str], needed: str | None = None) -> ColumnChooser:
    """Choose the column whose heading matches or, if one is `needed`, the only column."""

    def choose(rows: Sequence[ListRow], header: ListRow | None, path_column: int) -> int | None:
        for pattern in patterns:
            for column, heading in enumerate(header.cells if header else ()):
                if column != path_column and re.fullmatch(pattern, heading.replace("_", " "), re.I):
                    return column
        others = _used_columns(rows) - {path_column}
        if needed and len(others) != 1:
            raise InputError(f"Cannot tell which column to read. {_advise_heading(header, needed)}")
        return others.pop() if needed else None

    return choose


def _advise_heading(header: ListRow | None, heading: str) -> str:
    if header:
        return f"Call it {heading!r} in the header, on line {header.line}."
    return f"Add a header row that calls it {heading!r}."


def _used_columns(rows: Sequence[ListRow]) -> set[int]:
    return {column for row in rows for column, cell in enumerate(row.cells) if cell}


def locate(written: str, folder: Path) -> Path:
    """Allow for Windows's backslashes, and for accents stored one way and typed the other."""
    forward = written.replace("\\", "/")
    spellings = written, forward, *(unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))
    paths = (folder / os.path.expanduser(spelling) for spelling in spellings)  # noqa: PTH111
    return next(filter(_is_file, paths), folder / forward)


def _locate_output(written: str, folder: Path) -> Path:
    """Allow for a path from where the list was made, which need not be where it was saved."""
    here, beside = locate(written, Path()), locate(written, folder)
    found = [path for path in (beside, here) if any(map(_is_file, [path, *path.parents]))]
    if len(found) == 2 and here.resolve() != beside.resolve():
        raise InputError(f"{written} may be {beside} or {here.absolute()}. Give whole paths.")
    return found[0] if found else beside


def _is_file(path: Path) -> bool:
    # Path.is_file raises for a cell that is too long to be a file's name.
    return os.path.isfile(path)  # noqa: PTH113
