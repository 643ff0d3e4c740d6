"""Reduce results to plain numbers, lists and dicts."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from mpxface.evaluation._results import Result
from mpxface.evaluation._thresholds import MeanRoc
from mpxface.evaluation._uncertainty import MethodComparison, compare_methods, error_interval

RANKS, FAR, STRANGER_FAR = (1, 5), (0.01, 0.001), (0.1, 0.01)


def summarise(
    results: Mapping[str, Sequence[Result]],
    *,
    metrics: bool = False,
    open_set: bool = False,
    per_person: bool = False,
    ranks: Sequence[int] = RANKS,
    far: Sequence[float] = FAR,
    stranger_far: Sequence[float] = STRANGER_FAR,
    over: str = "people",
) -> list[dict[str, Any]]:
    """Return the figures that ``mpxface eval --format json`` prints under ``results``.

    Parameters
    ----------
    results : dict of str to list of Result
        Each method's, on the same splits. With several, each row has a ``comparison`` with the
        first method, as from `compare_methods`.
    metrics, open_set : bool, default=False
        Add the key of that name. It is None unless `evaluate` was given ``metrics=True``, or
        `strangers` for the open set, and the estimator has scores.
    per_person : bool, default=False
        Add ``per_person`` and ``confusion``, as `metrics` also does.
    ranks : sequence of int, default=(1, 5)
    far, stranger_far : sequence of float, default=(0.01, 0.001) and (0.1, 0.01)
        The false-accept rates at which to give true accepts, in verification and in the open set.
    over : {"people", "splits"}, default="people"
        As in `error_interval`.

    Returns
    -------
    list of dict
        A row for each method and gallery size, ready for `json.dumps` or a data frame. A figure
        that cannot be computed is None.

    Examples
    --------
    >>> from mpxface import EigenfaceClassifier
    >>> from mpxface.datasets import load_orl
    >>> from mpxface.evaluation import evaluate
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> (row,) = summarise({"eigenfaces": evaluate(EigenfaceClassifier(), X, y, train=2)})
    >>> row["method"], row["train"], round(row["error_percent"])
    ('eigenfaces', 2, 18)
    """
    tests = {(each.method, each.train): each for each in compare_methods(results, over=over)}
    rows = []
    for method, own in results.items():
        for result in own:
            row = {"method": method} | _errors(result, over)
            if metrics:
                row["metrics"] = _metrics(result, ranks, far) if result.is_scored else None
            if open_set:
                row["open_set"] = result.open_set and _accepts(result.open_set, stranger_far)
            if metrics or per_person:
                row |= _people(result)
            if tests:
                test = tests.get((method, result.train))
                row["comparison"] = test and _comparison(test)
            rows.append(row)
    return rows


def _errors(result: Result, over: str) -> dict[str, Any]:
    return {
        "train": result.train,
        "splits": result.splits,
        "error_percent": result.error_percent,
        "error_std": result.error_std,
        "seconds": round(result.seconds, 3),
        "split_errors": result.split_errors,
        "error_interval": _interval(*error_interval(result, over=over)),
        "fit_seconds": result.fit_seconds and round(result.fit_seconds, 6),
        "predict_seconds": result.predict_seconds and round(result.predict_seconds, 6),
    }


def _metrics(result: Result, ranks: Sequence[int], far: Sequence[float]) -> dict[str, object]:
    verification = result.verification
    return {
        "rank_percent": {str(k): 100 * result.rank(k) for k in ranks},
        "tied_percent": 100 * result.tied,
        "cmc": result.cmc.tolist(),
        "eer_percent": 100 * verification.equal_error_rate,
        "auc": verification.auc,
    } | _accepts(verification, far)


def _accepts(curves: MeanRoc, rates: Sequence[float]) -> dict[str, object]:
    false_accepts, true_accepts = curves.curve()
    percents = {f"{rate:g}": 100 * float(curves.true_accepts_at(rate)) for rate in rates}
    return {
        "impostors": curves.n_impostors,
        "tar_percent": {rate: _nan_to_none(percent) for rate, percent in percents.items()},
        "false_accepts": false_accepts.tolist(),
        "true_accepts": true_accepts.tolist(),
    }


def _people(result: Result) -> dict[str, object]:
    names, cells = result.classes.tolist(), result.confusion.tocoo()
    return {
        "per_person": [person._asdict() for person in result.per_person()],
        "confusion": [
            (names[true], names[named], int(count))
            for true, named, count in zip(cells.row, cells.col, cells.data, strict=True)
        ],
    }


def _comparison(test: MethodComparison) -> dict[str, object]:
    return {
        "baseline": test.baseline,
        "difference": test.difference,
        "interval": _interval(test.low, test.high),
        "p_value": _nan_to_none(test.p_value),
        "p_holm": _nan_to_none(test.p_holm),
    }


def _nan_to_none(value: float) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else value


def _interval(low: float, high: float) -> tuple[float, float] | None:
    return None if math.isnan(low) else (low, high)
