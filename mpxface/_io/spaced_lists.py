"""Split the lines of a list whose cells are parted by spaces, which paths and names hold too."""

import itertools
import re
from collections.abc import Callable, Iterator

from mpxface._io.formats import has_image_suffix

_WORD = re.compile(r'"[^"]*"|\S+')
_NUMBER = re.compile(r"[+-]?\d[\d.,e+-]*")
# A longer line is prose, whose every stretch of words is not worth trying as a path.
_MAX_WORDS = 32


def split_on_spaces(text: str, is_file: Callable[[str], bool]) -> Iterator[list[str]]:
    """Yield each line's cells. Words beside a path are one name, unless a header has more cells."""
    n_headings = 0
    for line in text.splitlines():
        matches = list(_WORD.finditer(line))
        words = [match[0].strip('"') for match in matches]
        if not (span := _find_path(line, matches, is_file)):
            n_headings = len(words) or n_headings
            yield words
            continue
        before, after = words[: span[0]], words[span[1] + 1 :]
        if len(before) + len(after) + 1 != n_headings:
            before, after = _join_names(before), _join_names(after)
        yield [*before, _between(line, matches, *span), *after]


def _find_path(
    line: str, words: list[re.Match[str]], is_file: Callable[[str], bool]
) -> tuple[int, int] | None:
    """Return the numbers of the first and the last word of a line's path."""
    if not 0 < len(words) <= _MAX_WORDS:
        return None
    ends = [n for n, word in enumerate(words) if has_image_suffix(word[0].strip('"'))]
    if ends == [0]:
        return 0, 0
    spans = ((start, end) for end in ends or range(len(words)) for start in range(end + 1))
    existing = (span for span in spans if is_file(_between(line, words, *span)))
    return next(existing, (0, ends[0]) if ends else None)


def _between(line: str, words: list[re.Match[str]], first: int, last: int) -> str:
    return line[words[first].start() : words[last].end()].strip('"')


def _join_names(words: list[str]) -> list[str]:
    runs = itertools.groupby(words, lambda word: bool(_NUMBER.fullmatch(word)))
    return [cell for are_numbers, run in runs for cell in (run if are_numbers else [" ".join(run)])]
