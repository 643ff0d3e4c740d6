"""Read decisions about faces, as the review page saves them or a spreadsheet does."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from mpxface._io.lists import ListRow, read_text, split_rows
from mpxface._io.names import tidy_name
from mpxface._utils.text import from_spreadsheet
from mpxface.exceptions import InputError

type Action = Literal["confirm", "reject", "erase"]

_HEADINGS = {
    "id": r"(face )?id",
    "group": r"group( number)?",
    "name": r"(full |person )?name|person",
    "decision": r"decision",
    "check": r"check",
    "candidate": r"candidate 1",
    "confirmed": r"confirmed",
}
_ACTIONS: dict[str, Action] = {
    "": "confirm",
    "confirm": "confirm",
    "reject": "reject",
    "erase": "erase",
}
# A spreadsheet may part the thousands, or add a fraction of nothing.
_WHOLE_NUMBER = re.compile(r"(\d{1,15}|[1-9]\d{0,2}(?:[,.'\s]\d{3}){1,4})(?:[.,]0{1,2})?")


class Decision(NamedTuple):
    """What to do about a face. `check` shows that the id still means the face that was seen."""

    face: int
    action: Action
    name: str = ""
    check: str = ""


class DecisionList(NamedTuple):
    """Decisions about faces, and names for whole groups by their numbers."""

    faces: list[Decision]
    groups: dict[int, str]


def check_code(crop_digest: bytes) -> str:
    """Return a face's `check`, which no spreadsheet takes for a number."""
    return f"x{crop_digest[:3].hex()}"


def read_decisions(path: Path) -> DecisionList:
    """Read a list with the columns ``id`` or ``group``, ``name``, and perhaps ``decision``."""
    if not path.is_file():
        raise InputError(
            f"{path} is not a file of decisions. To name a group, give its number and a name."
        )
    text = read_text(path)
    try:
        for delimiter in ",;\t":
            rows = split_rows(text, delimiter)
            for place, header in enumerate(rows[:10]):
                columns = _find_columns(header)
                if "name" in columns and columns.keys() & {"id", "group"}:
                    body = [row for row in rows[place + 1 :] if row.cells != header.cells]
                    return _collect(_read_rows(body, header, columns))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error
    raise InputError(
        f"{path} needs a header with the columns 'id' (or 'group') and 'name'. A list of photos "
        "and names is for `Gallery.enroll`."
    )


def _find_columns(header: ListRow) -> dict[str, int]:
    columns: dict[str, int] = {}
    for key, pattern in _HEADINGS.items():
        cells = enumerate(cell.replace("_", " ") for cell in header.cells)
        found = [column for column, cell in cells if re.fullmatch(pattern, cell, re.I)]
        if found[1:]:
            raise InputError(f"Line {header.line} has two columns for the {key}. Keep one.")
        if found:
            columns[key] = found[0]
    return columns


def _read_rows(
    rows: Sequence[ListRow], header: ListRow, columns: dict[str, int]
) -> Iterator[tuple[int, bool, Decision]]:
    """Yield the line of each row that decides something, and whether it is about a group."""
    for row in rows:
        cells = dict.fromkeys(_HEADINGS, "") | {key: row.cell(n) for key, n in columns.items()}
        if len(row.cells) > len(header.cells):
            raise InputError(
                f"Line {row.line} has more columns than the header. Put quotes round a name that "
                "holds the delimiter."
            )
        if any("\n" in cells[key] or "\r" in cells[key] for key in cells):
            raise InputError(f"Line {row.line} has a line break within quotes. Remove them.")
        name = tidy_name(from_spreadsheet(cells["name"]))
        # In a list from `find`, an automatic name that has been left as it was is no decision.
        is_guess = name == tidy_name(from_spreadsheet(cells["candidate"]))
        if not cells["decision"] and (
            not name or (is_guess and cells["confirmed"].lower() != "true")
        ):
            continue
        if (action := _ACTIONS.get(cells["decision"].lower())) is None:
            raise InputError(
                f"Line {row.line} has the decision {cells['decision']!r}. Write confirm, reject or "
                "erase."
            )
        if not name and action != "erase":
            raise InputError(
                f"Line {row.line} has no name to {action}. Fill it in, or delete the row."
            )
        is_group = not cells["id"]
        if is_group and action != "confirm":
            raise InputError(f"Line {row.line} needs a face's id. A whole group can only be named.")
        written = cells["group" if is_group else "id"]
        if not (number := _WHOLE_NUMBER.fullmatch(written)):
            raise InputError(
                f"Line {row.line} has {written!r} where a face's id or a group's number should be."
            )
        name = "" if action == "erase" else name
        target = int(re.sub(r"\D", "", number[1]))
        yield row.line, is_group, Decision(target, action, name, cells["check"].lower())


def _collect(entries: Iterator[tuple[int, bool, Decision]]) -> DecisionList:
    found = DecisionList([], {})
    earlier: dict[tuple[bool, int], list[tuple[int, Decision]]] = {}
    for line, is_group, decision in entries:
        others = earlier.setdefault((is_group, decision.face), [])
        if clash := next((at for at, other in others if _contradict(other, decision)), None):
            raise InputError(f"Line {line} contradicts line {clash}. Keep one.")
        if all(other != decision for _, other in others):
            others.append((line, decision))
            if is_group:
                found.groups[decision.face] = decision.name
            else:
                found.faces.append(decision)
    if not earlier:
        raise InputError("No row has a name or a decision.")
    return found


def _contradict(first: Decision, second: Decision) -> bool:
    if first.action == second.action:
        return first.action == "confirm" and first.name != second.name
    return "erase" in (first.action, second.action) or first.name == second.name
