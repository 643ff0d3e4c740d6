"""Split the lines of a list whose cells are parted by spaces, which paths and names hold too."""

import itertools
import re
from collections.abc import Callable, Iterator

from mpxface._io.formats import has_image_suffix

_WORD = re.compile(r"""(["']).*?\1(?!\S)|\S+""")
_HEADING = re.compile(
    r"(?:image|photo|file|full|person|subject|class) (?:path|name|id)\b|\S+", re.I
)
_NAME_HEADING = re.compile(r"((full|person|subject) ?)?name|person|subject|identity|who", re.I)
# Without a header, these are columns of their own and not parts of a name.
_OWN_CELL = re.compile(r"[+-]?\d[\d.,e+-]*|train|test|val|gallery|probe")
_NUMBERED_PERSON = re.compile(r"(person|subject|student|user|class) \d+", re.I)
# A longer line is prose, whose every stretch of words is not worth trying as a path.
_MAX_WORDS = 32


def split_on_spaces(text: str, is_file: Callable[[str], bool]) -> Iterator[list[str]]:
    """Yield each line's cells, and none for a comment."""
    headings: list[str] = []
    has_begun = False
    for line in text.splitlines():
        matches = list(_WORD.finditer(line))
        words = [_between(line, matches, n, n) for n in range(len(matches))]
        if span := _find_path(line, matches, is_file):
            before, after, has_begun = words[: span[0]], words[span[1] + 1 :], True
            yield _to_cells(before, _between(line, matches, *span), after, headings)
        elif has_begun:
            yield [] if line.lstrip().startswith("#") else words
        else:
            cells = _HEADING.findall(" ".join(words).lstrip("# "))
            headings = cells if cells[1:] else headings
            yield cells


def _find_path(
    line: str, words: list[re.Match[str]], is_file: Callable[[str], bool]
) -> tuple[int, int] | None:
    """Return the numbers of the first and the last word of a line's path."""
    if not 0 < len(words) <= _MAX_WORDS or words[0][0] == "#":
        return None
    ends = [n for n in range(len(words)) if has_image_suffix(_between(line, words, n, n))]
    if ends == [0]:
        return 0, 0
    spans = ((start, end) for end in ends or range(len(words)) for start in range(end + 1))
    if existing := next((span for span in spans if is_file(_between(line, words, *span))), None):
        return existing
    # If the line ends there, the name has come first.
    return (ends[0] * (ends[0] == len(words) - 1), ends[0]) if ends else None


def _between(line: str, words: list[re.Match[str]], first: int, last: int) -> str:
    text = line[words[first].start() : words[last].end()]
    return text[1:-1] if first == last and words[first][1] else text


def _to_cells(before: list[str], path: str, after: list[str], headings: list[str]) -> list[str]:
    """Join the words of a name: as many as the header leaves over, or all that stand together."""
    cells = [*before, path, *after]
    if (n_extra := len(cells) - len(headings)) == 0:
        return cells
    names = [n for n, heading in enumerate(headings) if _NAME_HEADING.fullmatch(heading)]
    if len(headings) == 2 and not (before and after):
        return [" ".join(before), path] if before else [path, " ".join(after)]
    if names and n_extra > 0 and len(before) not in range(names[0], names[0] + n_extra + 1):
        cells[names[0] : names[0] + n_extra + 1] = [" ".join(cells[names[0] :][: n_extra + 1])]
        return cells
    return [*_join_runs(before), path, *_join_runs(after)]


def _join_runs(words: list[str]) -> list[str]:
    if _NUMBERED_PERSON.fullmatch(whole := " ".join(words)):
        return [whole]
    runs = itertools.groupby(words, lambda word: bool(_OWN_CELL.fullmatch(word)))
    return [cell for are_apart, run in runs for cell in (run if are_apart else [" ".join(run)])]
