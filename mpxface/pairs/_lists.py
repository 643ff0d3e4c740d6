"""Read a list of pairs: LFW's, by names and numbers, or one of two paths and a verdict."""

import csv
import itertools
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mpxface._io.formats import has_image_suffix
from mpxface._io.lists import ListRow, read_text, split_rows
from mpxface.exceptions import InputError

_VERDICTS = {
    True: re.compile(r"\+?1([.,]0*)?|true|t|yes|y|same( person)?|match(ed)?|genuine", re.I),
    False: re.compile(
        r"(0|-1)([.,]0*)?|false|f|no|n|diff(erent( persons| people)?)?|(mis|non?[- ]?)match(ed)?"
        r"|impost[oe]r",
        re.I,
    ),
}
_SAME_HEADING = re.compile(r"(is.?)?(same.*|match|genuine)|label|target", re.I)
_OPPOSITE_HEADING = re.compile(r"(is.?)?(diff.*|mismatch|impost[oe]r|not.?same)", re.I)
_FOLD_HEADING = re.compile(r"fold.*", re.I)
_NUMBER = re.compile(r"\d{1,9}(\.0*)?")
_FORMS = "Each row needs two photos' paths and whether they match, or LFW's names and numbers."


class ListedPair(NamedTuple):
    """A row: two paths, or two of LFW's file names without their suffixes."""

    line: int
    first: str
    second: str
    same: bool
    fold: str | None = None


def read_pairs(path: Path) -> tuple[list[ListedPair], bool]:
    """Return a file's pairs, and whether they are in LFW's form."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a list of pairs.")
    text = read_text(path)
    try:
        # A name or a path may hold a space, but no other delimiter parts a whole row by chance.
        layouts = [*(split_rows(text, delimiter) for delimiter in "\t;,"), _split_on_spaces(text)]
        rows = max(layouts, key=lambda rows: sum(map(_is_entry, rows)))
        rows = [row for row in rows if not row.cells[0].startswith("#") or _is_entry(row)]
        first = next((n for n, row in enumerate(rows) if _is_entry(row)), None)
        if first is None:
            raise InputError(f"Found no pairs. {_FORMS}")
        above, body = rows[:first], rows[first:]
        for row in filter(_is_damaged_entry, above):
            raise InputError(f"Line {row.line} is not a whole pair. {_FORMS}")
        body = [row for row in body if not any(row.cells == each.cells for each in above)]
        if _by_numbers(body[0]):
            return _read_numbered(body, above), True
        headings = next((row.cells for row in above[::-1] if row.cells[2:]), [])
        return list(_read_paths(body, headings)), False
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def _split_on_spaces(text: str) -> list[ListRow]:
    def split(line: str) -> list[str]:
        quoted = '"' in line and line.count('"') % 2 == 0 and "'" not in line
        return shlex.split(line.replace("\\", "/")) if quoted else line.split()

    lines = enumerate(text.splitlines(), 1)
    return [ListRow(number, cells) for number, line in lines if (cells := split(line))]


def _is_entry(row: ListRow) -> bool:
    return bool(_by_numbers(row)) or (len(row.cells) > 2 and len(_path_columns(row)) == 2)


def _is_damaged_entry(row: ListRow) -> bool:
    """Tell a row that lacks a cell from the titles and headings above the pairs."""
    first, *others = row.cells
    is_numbered = first[:1].isalpha() and any(map(_NUMBER.fullmatch, others[:1]))
    return is_numbered or any(map(has_image_suffix, row.cells))


def _path_columns(row: ListRow) -> list[int]:
    return [n for n, cell in enumerate(row.cells) if has_image_suffix(cell) or "/" in cell]


def _by_numbers(row: ListRow) -> ListedPair | None:
    cells = row.cells
    # pandas heads its columns with numbers.
    if len(cells) not in (3, 4) or _path_columns(row) or cells[-3:] == ["0", "1", "2"]:
        return None
    names, numbers = (cells[:1] * 2, cells[1:]) if len(cells) == 3 else (cells[::2], cells[1::2])
    if not all(map(_NUMBER.fullmatch, numbers)):
        return None
    first, second = (f"{a}_{int(float(b)):04}" for a, b in zip(names, numbers, strict=True))
    return ListedPair(row.line, first, second, names[0] == names[1])


def _read_numbered(rows: Sequence[ListRow], above: Sequence[ListRow]) -> list[ListedPair]:
    pairs = []
    for row in rows:
        if (pair := _by_numbers(row)) is None:
            raise InputError(
                f"Line {row.line} is neither a name and two numbers, nor two names and numbers."
            )
        pairs.append(pair)
    counts = " ".join(above[-1].cells).split() if above else []
    if 0 < len(counts) < 3 and all(map(str.isdecimal, counts)):
        n_folds, n_each = map(int, ["1", *counts][-2:])
        if 2 * n_folds * n_each != len(pairs):
            raise InputError(
                f"Line {above[-1].line} promises {2 * n_folds * n_each} pairs, but there are "
                f"{len(pairs)}. Mend that line, or delete it."
            )
    else:
        # The CSV form has lost that line, but keeps each fold's two equal runs.
        runs = [len(list(run)) for _, run in itertools.groupby(pair.same for pair in pairs)]
        n_each = runs[0]
        n_folds = len(runs) // 2 if set(runs) == {n_each} and n_each > 9 else 1
    if n_folds < 2:
        return pairs
    return [pair._replace(fold=str(n // (2 * n_each))) for n, pair in enumerate(pairs)]


def _read_paths(rows: Sequence[ListRow], headings: Sequence[str]) -> Iterator[ListedPair]:
    paths = _path_columns(rows[0])
    named = {n: heading for n, heading in enumerate(headings) if n not in paths}
    fold = next((n for n, heading in named.items() if _FOLD_HEADING.fullmatch(heading)), None)
    verdicts = [n for n, heading in named.items() if _SAME_HEADING.fullmatch(heading)] or [
        n for n in range(len(rows[0].cells)) if n not in (*paths, fold) and named.get(n) != ""
    ]
    if len(verdicts) != 1:
        raise InputError("Cannot tell which column says whether a pair matches. Head it 'same'.")
    is_opposite = bool(_OPPOSITE_HEADING.fullmatch(named.get(verdicts[0], "")))
    for row in rows:
        first, second, verdict = (row.cell(column) for column in (*paths, *verdicts))
        if not (first and second) or (fold is not None and not row.cell(fold)):
            raise InputError(f"Line {row.line} has an empty cell. Fill it in, or delete the row.")
        same = next((same for same, words in _VERDICTS.items() if words.fullmatch(verdict)), None)
        if same is None or (is_opposite and not re.fullmatch(r"[\d.,]+|[tfyn]\w*", verdict, re.I)):
            raise InputError(
                f"Line {row.line} has {verdict!r} where it should say whether the pair matches. "
                "Write 1 or 0, under the heading 'same'."
            )
        own_fold = None if fold is None else row.cell(fold)
        yield ListedPair(row.line, first, second, same != is_opposite, own_fold)
