"""Check the files that ``mpxface eval`` will write, and export its raw scores."""

import contextlib
import dataclasses
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mpxface._io.saving import FileKind, marked_with, replacing
from mpxface._utils.text import for_spreadsheet
from mpxface.exceptions import InputError

from ..output import csv_lines

if TYPE_CHECKING:
    from mpxface.evaluation import Outcome, Result

_COLUMNS = "method", "train", "split", "image", "file", "person", "predicted"
_FIRST_ARRAY = "score_columns"
#: How a file of scores starts, for each ending that it may have.
SCORE_MARKS = {".csv": ",".join(_COLUMNS), ".npz": _FIRST_ARRAY}

Writer = Callable[[str, int, int, "Outcome"], None]


def check_target(path: Path, option: str, marks: dict[str, str]) -> Path:
    """Return where to write a file, or raise if that would fail or replace something not ours."""
    if (mark := marks.get(path.suffix.lower())) is None:
        raise InputError(f"{option} {path} must end in {' or '.join(marks)}.")
    return FileKind(f"a file that {option} wrote", marked_with(mark)).check_target(path)


@contextlib.contextmanager
def saving_scores(
    path: Path | None, labels: Any, files: Sequence[str], numbers: list[int] | None
) -> Iterator[Callable[[str, list[Result]], list[Result]]]:
    """Yield a function that writes a method's scores, and returns its results without them.

    The file appears only once the block ends without an error.
    """
    if path is None:
        yield lambda method, results: results
        return
    opened = _csv if path.suffix.lower() == ".csv" else _npz
    with replacing(path) as draft, opened(draft, labels, files) as write:

        def save(method: str, results: list[Result]) -> list[Result]:
            for result in results:
                for place, outcome in enumerate(result.outcomes):
                    write(method, result.train, numbers[place] if numbers else place + 1, outcome)
            return [_without_scores(result) for result in results]

        yield save


def _without_scores(result: Result) -> Result:
    outcomes = tuple(dataclasses.replace(outcome, scores=None) for outcome in result.outcomes)
    return dataclasses.replace(result, outcomes=outcomes)


@contextlib.contextmanager
def _csv(path: Path, labels: Any, files: Sequence[str]) -> Iterator[Writer]:
    import numpy as np

    people = np.unique(labels).tolist()
    # The last stands for -1, an answer that is nobody's name.
    names = [*people, None]

    def write(method: str, train: int, number: int, outcome: Outcome) -> None:
        for row, probe in enumerate(outcome.split.probes.tolist()):
            who = names[outcome.truth[row]], names[outcome.predicted[row]]
            cells = method, train, number, probe + 1, files[probe] if files else None, *who
            scores = [""] * len(people) if outcome.scores is None else outcome.scores[row].tolist()
            # Numbers need no quoting, and there may be millions.
            file.write(
                f"{csv_lines([map(for_spreadsheet, cells)])[:-1]},{','.join(map(str, scores))}\n"
            )

    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        file.write(csv_lines([[*_COLUMNS, *(f"score:{person}" for person in people)]]))
        yield write


@contextlib.contextmanager
def _npz(path: Path, labels: Any, files: Sequence[str]) -> Iterator[Writer]:
    import numpy as np

    def add(name: str, array: Any) -> None:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, np.asarray(array), allow_pickle=False)

    def write(method: str, train: int, number: int, outcome: Outcome) -> None:
        arrays = {name: getattr(outcome, name) for name in ("truth", "predicted", "scores")}
        for name, array in (outcome.split._asdict() | arrays).items():
            if array is not None:
                add(f"{method}/{train}/{number}/{name}", array)

    with zipfile.ZipFile(path, "w") as archive:
        add(_FIRST_ARRAY, np.unique(labels).tolist())
        add("files", np.array(files, str))
        yield write
