"""Save every probe's scores as a CSV or NPZ file."""

import contextlib
import csv
import itertools
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mpxface._io.saving import FileKind, marked_with
from mpxface._utils.text import for_spreadsheet
from mpxface._utils.typing import Label, StrPath
from mpxface.evaluation._results import Outcome, Result
from mpxface.exceptions import InputError

_COLUMNS = "method", "train", "split", "image", "file", "person", "predicted"
_FIRST_ARRAY = "score_columns"
_MARKS = {".csv": ",".join(_COLUMNS), ".npz": _FIRST_ARRAY}

#: Takes a method's name, a gallery size, a split's number and its outcome.
type _SplitWriter = Callable[[str, int, int, Outcome], None]


def save_scores(
    path: StrPath, results: Mapping[str, Sequence[Result]], *, files: Sequence[str] = ()
) -> None:
    """Save every probe's score for every person, as ``mpxface eval --scores`` does.

    The file is written whole or not at all, and replaces only an earlier file of scores.

    Parameters
    ----------
    path : path-like
        A ``.csv`` file gets a row for each probe of each split. A ``.npz`` file gets arrays named
        ``METHOD/TRAIN/SPLIT/scores`` and so on, with the splits numbered from 1.
    results : dict of str to list of Result
        Each method's, from `evaluate` with ``scores=True`` on one data set. A method that has no
        scores gets only its predictions saved.
    files : sequence of str, optional
        Each image's name.
    """
    every = list(itertools.chain.from_iterable(results.values()))
    outcomes = [outcome for result in every for outcome in result.outcomes]
    if all(outcome.scores is None for outcome in outcomes):
        raise InputError(
            "These results hold no scores. Give evaluate `scores=True`, and an estimator with "
            "decision_function or predict_proba."
        )
    if not all(np.array_equal(result.classes, every[0].classes) for result in every):
        raise InputError("These results are of different people. Save each in a file of its own.")
    if 0 < len(files) <= max(outcome.split.probes.max() for outcome in outcomes):
        raise InputError(f"`files` must name every image, and has only {len(files)} names.")
    with saving_scores(path, every[0].classes.tolist(), files) as save:
        for method, own in results.items():
            save(method, own)


def score_file_kind(path: StrPath) -> FileKind:
    """Return the kind of file that a path's suffix asks for."""
    if (mark := _MARKS.get(Path(path).suffix.lower())) is None:
        raise InputError(f"A file of scores must end in {' or '.join(_MARKS)}, unlike {path}.")
    return FileKind("a file of scores", marked_with(mark))


@contextlib.contextmanager
def saving_scores(
    path: StrPath,
    people: Sequence[Label],
    files: Sequence[str],
    split_numbers: Sequence[int] | None = None,
) -> Iterator[Callable[[str, Sequence[Result]], None]]:
    """Yield a function that adds one method's results, so that not all need be in memory."""
    open_as = _csv if Path(path).suffix.lower() == ".csv" else _npz
    with score_file_kind(path).writing(path) as draft, open_as(draft, people, files) as write:

        def save(method: str, results: Sequence[Result]) -> None:
            for result in results:
                numbers = split_numbers or range(1, result.splits + 1)
                for number, outcome in zip(numbers, result.outcomes, strict=True):
                    write(method, result.train, number, outcome)

        yield save


@contextlib.contextmanager
def _csv(path: Path, people: Sequence[Label], files: Sequence[str]) -> Iterator[_SplitWriter]:
    # The last stands for -1, a prediction that is nobody's label.
    names = [*people, None]

    def write(method: str, train: int, number: int, outcome: Outcome) -> None:
        # The scores follow without the CSV writer: they need no quoting, and may be millions.
        row_start = csv.writer(file, lineterminator="")
        for row, probe in enumerate(outcome.split.probes.tolist()):
            who = names[outcome.truth[row]], names[outcome.predicted[row]]
            cells = method, train, number, probe + 1, files[probe] if len(files) else None, *who
            scores = [""] * len(people) if outcome.scores is None else outcome.scores[row].tolist()
            row_start.writerow(map(for_spreadsheet, cells))
            file.write(f",{','.join(map(str, scores))}\n")

    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
        header = *_COLUMNS, *(f"score:{person}" for person in people)
        csv.writer(file, lineterminator="\n").writerow(header)
        yield write


@contextlib.contextmanager
def _npz(path: Path, people: Sequence[Label], files: Sequence[str]) -> Iterator[_SplitWriter]:
    def add(name: str, array: ArrayLike) -> None:
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.save(member, array, allow_pickle=False)

    def write(method: str, train: int, number: int, outcome: Outcome) -> None:
        arrays = {"truth": outcome.truth, "predicted": outcome.predicted, "scores": outcome.scores}
        for name, array in (outcome.split._asdict() | arrays).items():
            if array is not None:
                add(f"{method}/{train}/{number}/{name}", array)

    with zipfile.ZipFile(path, "w") as archive:
        add(_FIRST_ARRAY, np.array(people))
        add("files", np.array(files, str))
        yield write
