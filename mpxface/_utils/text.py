"""Show a user's names and paths safely."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey, or that it or XML would choke on."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def for_spreadsheet[Value](value: Value) -> Value | str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def from_spreadsheet(cell: str) -> str:
    """Undo `for_spreadsheet`."""
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell
