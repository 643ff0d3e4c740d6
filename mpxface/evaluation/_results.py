"""What an evaluation found, split by split and at each gallery size."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from mpxface._utils.typing import Label
from mpxface._utils.validation import check_integer
from mpxface.datasets._splits import Split
from mpxface.evaluation._ranking import accumulate
from mpxface.evaluation._thresholds import MeanRoc, Roc
from mpxface.exceptions import InputError


@dataclass(frozen=True, eq=False)
class Outcome:
    """What happened in one split. People are numbered by their place in ``numpy.unique(y)``.

    Attributes
    ----------
    split : Split
    truth, predicted : ndarray of shape (n_probes,)
        Who each probe is, and who was named: -1 if that is nobody in `y`.
    seconds : float
        The split's share of the time spent fitting and predicting.
    fit_seconds, predict_seconds : float or None
        None if the split shared its work with others.
    ranks : ndarray of shape (n_probes,), or None
        As from `ranks`. This and what follows need scores.
    best_scores : ndarray of shape (n_probes,), or None
        Each probe's highest score.
    n_tied : int or None
        The probes whose own person shares the highest score with someone else.
    verification : Roc or None
    scores : ndarray of shape (n_probes, n_people), or None
        Minus infinity for someone who is not in the gallery.
    """

    split: Split
    truth: NDArray[np.int32]
    predicted: NDArray[np.int32]
    seconds: float
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    ranks: NDArray[np.int32] | None = None
    best_scores: NDArray[np.float64] | None = None
    n_tied: int | None = None
    verification: Roc | None = None
    scores: NDArray[np.float64] | None = None

    @property
    def is_wrong(self) -> NDArray[np.bool_]:
        """Which probes were misidentified."""
        return self.predicted != self.truth

    @property
    def error_percent(self) -> float:
        """The percentage of probes that were misidentified."""
        return 100 * float(np.mean(self.is_wrong))


class PersonErrors(NamedTuple):
    """One person's probes and errors, summed over splits, and who they were most often named as."""

    person: Label
    probes: int
    errors: int
    error_percent: float
    taken_for: Label | None


@dataclass(frozen=True)
class Result:
    """The errors at one gallery size.

    Rates run from 0 to 1 unless their name says percent, and are means over the splits.

    Attributes
    ----------
    train : int
        Gallery images per person.
    split_errors : tuple of float
        The percentage of probes that were misidentified in each split.
    seconds : float
        The time spent fitting and predicting, without any that Numba spent compiling. Work that
        sizes share is divided among them by their number of splits.
    fit_seconds, predict_seconds : float or None
        The time that one split takes on its own. None if the splits shared their work and
        `evaluate` was not given ``timed=True``.
    classes : ndarray of shape (n_people,)
        The labels, sorted.
    outcomes : tuple of Outcome
        One for each split.
    open_set : MeanRoc or None
        Known probes accepted under the right name, against strangers accepted under any. None
        unless `evaluate` was given `strangers` and the estimator has scores.
    """

    train: int
    split_errors: tuple[float, ...]
    seconds: float
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    classes: NDArray[Any] = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    outcomes: tuple[Outcome, ...] = field(default=(), repr=False, compare=False)
    open_set: MeanRoc | None = field(default=None, repr=False, compare=False)

    @property
    def splits(self) -> int:
        """The number of splits."""
        return len(self.split_errors)

    @property
    def error_percent(self) -> float:
        """The mean error over the splits."""
        return float(np.mean(self.split_errors))

    @property
    def error_std(self) -> float:
        """The standard deviation of the splits' errors, in percentage points."""
        return float(np.std(self.split_errors))

    @property
    def is_scored(self) -> bool:
        """Whether there are ranks and curves: they were asked for, and the estimator has scores."""
        return bool(self.outcomes) and self.outcomes[0].ranks is not None

    @property
    def cmc(self) -> NDArray[np.float64]:
        """The share of probes whose person is among the first 1, 2 and so on up to everyone."""
        ranks = self._from_scores(lambda outcome: outcome.ranks)
        return np.mean([accumulate(each, len(self.classes)) for each in ranks], 0)

    def rank(self, k: int) -> float:
        """Return the share of probes whose person is among the first `k`."""
        return float(self.cmc[: check_integer("The rank", k, 1)][-1])

    @property
    def tied(self) -> float:
        """The share of probes whose own person ties for the highest score."""
        sizes = [len(each.truth) for each in self.outcomes]
        return float(np.mean(np.divide(self._from_scores(lambda outcome: outcome.n_tied), sizes)))

    @property
    def verification(self) -> MeanRoc:
        """True against false accepts, when every probe claims to be every enrolled person."""
        return MeanRoc(tuple(self._from_scores(lambda outcome: outcome.verification)))

    @cached_property
    def confusion(self) -> csr_array:
        """Sparse counts over all splits, with rows for the true people and columns for the named.

        Predictions that are nobody's label have no column.
        """
        truth, named = self._pooled("truth"), self._pooled("predicted")
        cells = truth[named >= 0], named[named >= 0]
        return coo_array((np.ones(len(cells[0]), int), cells), (len(self.classes),) * 2).tocsr()

    def per_person(self) -> list[PersonErrors]:
        """Return the errors of everyone who has probes, the highest rate first."""
        names, counts = self.classes.tolist(), self.confusion
        probes = np.bincount(self._pooled("truth"), minlength=len(names))
        errors, rows = probes - counts.diagonal(), []
        for person in np.flatnonzero(probes):
            cells = slice(*counts.indptr[person : person + 2])
            named = counts.indices[cells]
            wrong = counts.data[cells] * (named != person)
            n_probes, n_errors = int(probes[person]), int(errors[person])
            other = names[named[wrong.argmax()]] if wrong.any() else None
            rows.append(
                PersonErrors(names[person], n_probes, n_errors, 100 * n_errors / n_probes, other)
            )
        return sorted(rows, key=lambda row: -row.error_percent)

    def _pooled(self, name: str) -> NDArray[Any]:
        return np.concatenate([getattr(outcome, name) for outcome in self.outcomes])

    def _from_scores[T](self, get: Callable[[Outcome], T | None]) -> list[T]:
        if not self.is_scored:
            raise InputError(
                "This result has no scores. Give evaluate `metrics=True`, and an estimator with "
                "decision_function or predict_proba."
            )
        values = [value for value in map(get, self.outcomes) if value is not None]
        if len(values) < len(self.outcomes):
            raise InputError("Verification needs genuine and impostor claims in every split.")
        return values
