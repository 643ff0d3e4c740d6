"""Confidence intervals and paired tests that allow for splits sharing their images."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats
from scipy.sparse import csr_array

from mpxface._utils.validation import check_choice, check_real
from mpxface.evaluation._results import Result
from mpxface.exceptions import InputError

# A rate or a standard error below this is rounding.
_NEGLIGIBLE = 1e-8


class Interval(NamedTuple):
    """The ends of a confidence interval, in percent. They are NaN if there is no basis for one."""

    low: float
    high: float


class Comparison(NamedTuple):
    """One error less another in percentage points, its interval, and the two-sided p-value."""

    difference: float
    low: float
    high: float
    p_value: float


class MethodComparison(NamedTuple):
    """One method against the baseline, at one gallery size.

    Attributes
    ----------
    method, baseline : str
    train : int
        Gallery images per person.
    difference, low, high, p_value : float
        As in `Comparison`. The difference is negative if `method` makes fewer errors.
    p_holm : float
        The p-value, adjusted for the number of methods tested at this gallery size.
    """

    method: str
    baseline: str
    train: int
    difference: float
    low: float
    high: float
    p_value: float
    p_holm: float


def error_interval(result: Result, *, level: float = 0.95, over: str = "people") -> Interval:
    """Return a confidence interval for `Result.error_percent`.

    Parameters
    ----------
    result : Result
    level : float, default=0.95
    over : {"people", "splits"}, default="people"
        With "people", the people are the sample, however many splits reuse their photos. The
        interval is Clopper and Pearson's, at the number of independent probes that would vary as
        much, and works for any splits. With "splits", it is Student's with Nadeau and Bengio's
        correction, which needs several splits that resample the same images.

    Returns
    -------
    Interval

    Examples
    --------
    >>> from mpxface import EigenfaceClassifier
    >>> from mpxface.datasets import load_orl
    >>> from mpxface.evaluation import evaluate
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> (result,) = evaluate(EigenfaceClassifier(), X, y, train=2)
    >>> low, high = error_interval(result)
    >>> round(low), round(result.error_percent), round(high)
    (13, 18, 24)
    """
    (rate, error, n_units), tail = _estimate(result, None, over), _tail(level)
    if n_units < 2 or (over == "splits" and error < _NEGLIGIBLE):
        return Interval(math.nan, math.nan)
    critical = float(stats.t.isf(tail, n_units - 1))
    if over == "splits":
        return Interval(*(100 * min(max(rate + s * critical * error, 0), 1) for s in (-1, 1)))
    # Korn and Graubard's effective size. Trying a photo in many splits does not make it many.
    n_photos = len(np.unique(np.concatenate([each.split.probes for each in result.outcomes])))
    size = n_photos if error < _NEGLIGIBLE else min(n_photos, rate * (1 - rate) / error**2)
    size *= (stats.t.isf(tail, n_photos - 1) / critical) ** 2
    wrong, right = size * rate, size * (1 - rate)
    return Interval(
        100 * float(stats.beta.ppf(tail, wrong, right + 1)) if rate > 0 else 0.0,
        100 * float(stats.beta.isf(tail, wrong + 1, right)) if rate < 1 else 100.0,
    )


def compare(
    result: Result, baseline: Result, *, level: float = 0.95, over: str = "people"
) -> Comparison:
    """Test whether two methods' errors on the same splits differ, by a paired t-test.

    Parameters
    ----------
    result, baseline : Result
        The difference is negative if `result` makes fewer errors.
    level, over
        As in `error_interval`.

    Returns
    -------
    Comparison
        If the difference does not vary at all, it has no interval. The p-value is then 1 for no
        difference, and otherwise the sign test's over people, or NaN over splits.
    """
    if len(result.outcomes) != len(baseline.outcomes) or not all(
        all(map(np.array_equal, ours.split, theirs.split, strict=True))
        and np.array_equal(ours.truth, theirs.truth)
        for ours, theirs in zip(result.outcomes, baseline.outcomes, strict=True)
    ):
        raise InputError("A paired test needs the same splits. Evaluate both methods on one set.")
    (gap, error, n_units), tail = _estimate(result, baseline, over), _tail(level)
    if n_units > 1 and error >= _NEGLIGIBLE:
        student = stats.t(n_units - 1)
        half_width, p_value = float(student.isf(tail)) * error, 2 * student.sf(abs(gap) / error)
        low, high = max(gap - half_width, -1.0), min(gap + half_width, 1.0)
        return Comparison(100 * gap, 100 * low, 100 * high, float(p_value))
    if abs(gap) < _NEGLIGIBLE:
        return Comparison(0.0, math.nan, math.nan, 1.0)
    p_value = stats.binomtest(0, n_units).pvalue if over == "people" else math.nan
    return Comparison(100 * gap, math.nan, math.nan, float(p_value))


def compare_methods(
    results: Mapping[str, Sequence[Result]], *, level: float = 0.95, over: str = "people"
) -> list[MethodComparison]:
    """Test each method against the first with `compare`, and adjust the p-values with `holm`.

    Parameters
    ----------
    results : dict of str to list of Result
        Each method's, on the same splits. The first method is the baseline.
    level, over
        As in `error_interval`.

    Returns
    -------
    list of MethodComparison
        For each gallery size in turn, one for every method but the first.

    Examples
    --------
    >>> from mpxface import EigenfaceClassifier, MacropixelClassifier
    >>> from mpxface.datasets import load_orl
    >>> from mpxface.evaluation import evaluate
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> methods = {"eigenfaces": EigenfaceClassifier(), "macropixel": MacropixelClassifier()}
    >>> results = {name: evaluate(model, X, y, train=2) for name, model in methods.items()}
    >>> (test,) = compare_methods(results)
    >>> test.method, test.difference < 0, test.p_holm < 0.05
    ('macropixel', True, True)
    """
    if len({tuple(result.train for result in own) for own in results.values()}) > 1:
        raise InputError("A paired test needs the same gallery sizes for every method.")
    methods, comparisons = list(results), []
    for baseline, *others in zip(*results.values(), strict=True):
        tests = [compare(other, baseline, level=level, over=over) for other in others]
        adjusted = holm([test.p_value for test in tests]).tolist()
        comparisons += [
            MethodComparison(method, methods[0], baseline.train, *test, p_holm)
            for method, test, p_holm in zip(methods[1:], tests, adjusted, strict=True)
        ]
    return comparisons


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Adjust p-values for how many were computed, by Holm's method. NaN is left out of the count.

    Examples
    --------
    >>> holm([0.04, 0.01, 0.03])
    array([0.06, 0.03, 0.06])
    """
    adjusted = np.array(p_values, float)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def _tail(level: float) -> float:
    return (1 - check_real("level", level, 0.5, 0.999999)) / 2


def _estimate(result: Result, baseline: Result | None, over: str) -> tuple[float, float, int]:
    """Return the error rate less any baseline's, its standard error, and the sample's size."""
    check_choice("over", over, ("people", "splits"))
    if not (outcomes := result.outcomes):
        raise InputError("This result has no outcomes. Use one from evaluate.")
    losses = [outcome.is_wrong.astype(np.int8) for outcome in outcomes]
    if baseline:
        losses = [own - its.is_wrong for own, its in zip(losses, baseline.outcomes, strict=True)]
    means = np.array([each.mean() for each in losses])
    tried = np.unique(np.concatenate([outcome.truth for outcome in outcomes]))
    n_units = len(means if over == "splits" else tried)
    if n_units < 2:
        return float(means.mean()), math.nan, n_units
    if over == "splits":
        n_gallery, n_probes = np.sum([list(map(len, each.split)) for each in outcomes], axis=0)
        variance = (1 / n_units + n_probes / n_gallery) * means.var(ddof=1)
    else:
        # Each split has its own centre, since lighting subsets differ by design.
        residuals = [
            np.bincount(outcome.truth, loss - mean, len(result.classes)) / len(loss)
            for outcome, loss, mean in zip(outcomes, losses, means, strict=True)
        ]
        mistakes = _mistakes(result) - _mistakes(baseline) if baseline else _mistakes(result)
        variance = _variance_over_people(
            np.mean(residuals, axis=0)[tried], mistakes[tried][:, tried]
        )
    return float(means.mean()), math.sqrt(variance), n_units


def _mistakes(result: Result) -> csr_array:
    """Return the part of the error rate that is each person being named as each other."""
    parts = []
    for outcome in result.outcomes:
        is_mistaken = outcome.is_wrong & (outcome.predicted >= 0)
        weights = np.full(is_mistaken.sum(), 1 / (len(is_mistaken) * result.splits))
        parts.append((weights, outcome.truth[is_mistaken], outcome.predicted[is_mistaken]))
    weights, rows, columns = map(np.concatenate, zip(*parts, strict=True))
    # If a person who is often wrongly named were left out, most of those probes would still be
    # misidentified. So each column's sum is capped at the largest row's sum.
    cap, column_sums = np.bincount(rows, weights, 1).max(), np.bincount(columns, weights)[columns]
    weights *= np.minimum(1, cap / column_sums)
    return csr_array((weights, (rows, columns)), (len(result.classes),) * 2)


def _variance_over_people(residuals: NDArray[np.float64], mistakes: csr_array) -> float:
    """Return the variance of the sum of people's residuals, if each mistake involves two."""
    n_people, pairs = len(residuals), mistakes + mistakes.T
    # Look-alikes fail together, so taking people as independent finds too many differences. The
    # dyadic variance counts a mistake for both, and then takes off what that counted twice.
    twice = ((pairs * pairs).sum() - pairs.sum() ** 2 / (n_people * (n_people - 1))) / 2
    dyadic = n_people * np.var(residuals + mistakes.sum(axis=0), ddof=1) - twice
    return float(max(dyadic, n_people * residuals.var(ddof=1)))
