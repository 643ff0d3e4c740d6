"""Measure a verifier on folds of pairs, each with what it learned from the others."""

import math
import time
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Classifier, Indices
from mpxface.evaluation import MeanRoc, roc
from mpxface.exceptions import InputError
from mpxface.pairs._comparers import EmbeddingComparer
from mpxface.pairs._loading import Pairs
from mpxface.pairs._verifier import PairVerifier, learn_pairs


@dataclass(frozen=True, eq=False)
class PairResult:
    """How a verifier did on the pairs that were tested.

    Attributes
    ----------
    scores : ndarray of shape (n_tested,)
        Less their fold's threshold, so that above zero means one person.
    same, folds : ndarray of shape (n_tested,)
    seconds : float
    """

    scores: NDArray[np.float64]
    same: NDArray[np.bool_]
    folds: Indices
    seconds: float

    @property
    def fold_errors(self) -> NDArray[np.float64]:
        """The percentage of each fold's pairs that got the wrong answer."""
        is_wrong = (self.scores > 0) != self.same
        return 100 * np.bincount(self.folds, is_wrong) / np.bincount(self.folds)

    @property
    def error_percent(self) -> float:
        """The mean of `fold_errors`. Accuracy is 100 less this."""
        return float(self.fold_errors.mean())

    @property
    def standard_error(self) -> float:
        """That of the mean over the folds or, with one fold, of a share of independent pairs."""
        errors = self.fold_errors
        if len(errors) == 1:
            return math.sqrt(errors[0] * (100 - errors[0]) / len(self.scores))
        return float(errors.std(ddof=1)) / math.sqrt(len(errors))

    @property
    def verification(self) -> MeanRoc:
        """One curve for all the folds, whose scores are measured from their own thresholds."""
        return MeanRoc((roc(self.scores[self.same], self.scores[~self.same]),))


def evaluate_pairs(
    method: str | Classifier | PairVerifier,
    pairs: Pairs,
    *,
    progress: ProgressCallback | None = None,
) -> PairResult:
    """Score each fold, after learning everything, the threshold too, from the other pairs.

    Parameters
    ----------
    method : str, classifier or PairVerifier
        As for `PairVerifier`.
    pairs : Pairs
        From `load_pairs`.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    PairResult
    """
    start, is_tested = time.perf_counter(), pairs.folds >= 0
    if len(np.unique(pairs.same[is_tested])) < 2:
        raise InputError("The tested pairs must include some that match and some that do not.")
    verifier = method if isinstance(method, PairVerifier) else PairVerifier(method)
    comparer, images = verifier._make_comparer(), pairs.images
    if isinstance(comparer, EmbeddingComparer) and pairs.aligned is not None:
        comparer.embedder.set_params(align=False)
        images = pairs.aligned
    faces = comparer.describe(images, Meter(progress, "Describing faces", len(images)))

    numbers, folds = np.unique(pairs.folds[is_tested], return_inverse=True)
    scores, meter = np.empty(len(pairs.same)), Meter(progress, "Comparing pairs", len(numbers))
    for number in numbers:
        in_fold = pairs.folds == number
        fitted, threshold = learn_pairs(
            comparer, faces, pairs.indices[~in_fold], pairs.same[~in_fold]
        )
        scores[in_fold] = fitted.score(faces, pairs.indices[in_fold]) - threshold
        meter.advance(1)
    return PairResult(scores[is_tested], pairs.same[is_tested], folds, time.perf_counter() - start)
