"""What a threshold on the scores accepts, rightly and wrongly."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import auc, roc_curve

from mpxface.evaluation._ranking import check_scores
from mpxface.exceptions import InputError

_N_POINTS = 200
# scikit-learn takes only finite scores, and subtracts them.
_HUGE = 1e300


@dataclass(frozen=True, eq=False)
class Roc:
    """The corners of a receiver operating characteristic. Rates run from 0 to 1.

    Attributes
    ----------
    false_accepts, true_accepts : ndarray of shape (n_corners,)
        The shares of impostor and of genuine scores that reach each threshold.
    thresholds : ndarray of shape (n_corners,)
        Descending from infinity.
    n_genuine, n_impostors : int
    """

    false_accepts: NDArray[np.float64]
    true_accepts: NDArray[np.float64]
    thresholds: NDArray[np.float64]
    n_genuine: int
    n_impostors: int

    @property
    def equal_error_rate(self) -> float:
        """The rate at which false accepts equal false rejects, interpolated between corners."""
        return float(np.interp(1, self.false_accepts + self.true_accepts, self.false_accepts))

    @property
    def auc(self) -> float:
        """The area under the curve."""
        return float(auc(self.false_accepts, self.true_accepts))

    def true_accepts_at(self, false_accepts: ArrayLike) -> NDArray[np.float64]:
        """Return the most true accepts of any threshold that stays within a false-accept rate.

        Parameters
        ----------
        false_accepts : float or array-like
            From 0 to 1.

        Returns
        -------
        float or ndarray
            NaN for a rate below one in `n_impostors`, which these scores cannot resolve.
        """
        asked = np.asarray(false_accepts, float)
        if not ((asked >= 0) & (asked <= 1)).all():
            raise InputError(f"A false-accept rate must be from 0 to 1, not {false_accepts!r}.")
        # Rounding must not put 1/1000 above 0.1%.
        allowed = asked * (1 + 1e-9)
        reached = self.true_accepts[self.false_accepts.searchsorted(allowed, "right") - 1]
        return np.where(allowed * self.n_impostors >= 1, reached, math.nan)[()]


@dataclass(frozen=True, eq=False)
class MeanRoc:
    """The mean of several splits' curves. Scores are not pooled, as each fit has its own scale.

    Attributes
    ----------
    splits : tuple of Roc
    """

    splits: tuple[Roc, ...]

    @property
    def n_impostors(self) -> int:
        """The fewest impostor scores in a split. More splits of the same photos add none."""
        return min(each.n_impostors for each in self.splits)

    @property
    def equal_error_rate(self) -> float:
        """The mean of the splits' equal error rates."""
        return float(np.mean([each.equal_error_rate for each in self.splits]))

    @property
    def auc(self) -> float:
        """The mean area under the curves."""
        return float(np.mean([each.auc for each in self.splits]))

    def true_accepts_at(self, false_accepts: ArrayLike) -> NDArray[np.float64]:
        """Return the mean of `Roc.true_accepts_at` over the splits."""
        return np.mean([each.true_accepts_at(false_accepts) for each in self.splits], axis=0)

    def curve(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Return up to 200 false-accept rates from the least resolved to 1, and true accepts."""
        counts = np.unique(np.geomspace(1, self.n_impostors, _N_POINTS).round())
        rates = counts / self.n_impostors
        return rates, self.true_accepts_at(rates)


def roc(genuine: ArrayLike, impostors: ArrayLike) -> Roc:
    """Sweep a threshold over two sets of scores, accepting those that reach it.

    Parameters
    ----------
    genuine, impostors : array-like
        The scores that should and should not be accepted. A genuine score of minus infinity never
        is.

    Returns
    -------
    Roc

    Examples
    --------
    >>> roc([4, 3, 1], [2, 0, -1]).equal_error_rate
    0.3333333333333333
    """
    right, wrong = np.ravel(genuine).astype(float), np.sort(impostors, axis=None)
    if not (len(right) and len(wrong)) or np.isnan([right.max(), wrong[-1]]).any():
        raise InputError("A ROC curve needs both genuine and impostor scores, none of them NaN.")
    kept = right[~np.isneginf(right)]
    if not len(kept):
        ends = np.array([0.0, 1.0]), np.zeros(2), np.array([math.inf, wrong[0]])
        return Roc(*ends, len(right), len(wrong))
    # Impostors between two genuine scores make one straight run, so the lowest can stand for them
    # all. With 1,000 people, that leaves scikit-learn thousands of scores instead of millions.
    edges = np.r_[0, wrong.searchsorted(kept), wrong.searchsorted(kept, "right"), len(wrong)]
    edges = np.unique(edges)
    false_accepts, true_accepts, thresholds = roc_curve(
        np.arange(len(kept) + len(edges) - 1) < len(kept),
        np.r_[kept, wrong[edges[:-1]]].clip(-_HUGE, _HUGE),
        sample_weight=np.r_[np.ones(len(kept)), np.diff(edges)],
        drop_intermediate=False,
    )
    is_corner = np.r_[True, false_accepts[2:] > false_accepts[:-2], True]
    return Roc(
        false_accepts[is_corner],
        true_accepts[is_corner] * (len(kept) / len(right)),
        thresholds[is_corner],
        len(right),
        len(wrong),
    )


def verification_roc(scores: ArrayLike, truth: ArrayLike) -> Roc:
    """Let every probe claim to be every enrolled person.

    Parameters
    ----------
    scores : array-like of shape (n_probes, n_people)
        Someone whose whole column is minus infinity is not enrolled, and cannot be claimed.
    truth : array-like of shape (n_probes,)
        The column of each probe's own person.

    Returns
    -------
    Roc
    """
    table, columns = check_scores(scores, truth)
    is_enrolled = ~np.isneginf(table.max(axis=0))
    is_own = columns[:, None] == np.arange(table.shape[1])
    return roc(table[is_own & is_enrolled], table[~is_own & is_enrolled])
