"""Score each person by their nearest sample."""

import numpy as np
from numpy.typing import NDArray

from mpxface.classifiers.base import Matrix, VectorClassifier
from mpxface.validation import check_choice

# A squared distance below this share of the probe's squared length is rounding error.
_NEGLIGIBLE = 1e-12


class NearestNeighborClassifier(VectorClassifier):
    """One nearest neighbour, with a score for every person.

    Parameters
    ----------
    metric : {"euclidean", "cosine"}, default="euclidean"
        A person's score is minus the least distance to their samples, or the greatest cosine. With
        a single feature, whose cosines are all 1 or -1, it is always the distance.
    n_jobs : int, optional
        The number of BLAS threads; by default, as many as it is set to.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    perfect_score_ : float
        What a probe that equals a sample scores.
    n_features_in_ : int

    Examples
    --------
    >>> model = NearestNeighborClassifier().fit([[0], [9], [4], [5]], list("aabc"))
    >>> model.decision_function([[7]])
    array([[-2., -3., -2.]])
    """

    def __init__(self, metric: str = "euclidean", *, n_jobs: int | None = None) -> None:
        self.metric = metric
        self.n_jobs = n_jobs

    def _learn(self, samples: Matrix, bounds: NDArray[np.intp]) -> int:
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        self._is_cosine = self.metric == "cosine" and samples.shape[1] > 1
        self.perfect_score_ = float(self._is_cosine)
        self._firsts = bounds[:-1]
        if self._is_cosine:
            self._samples = _unit_rows(samples)
        else:
            # Distances come from products, which lose digits far from the origin.
            self._origin = samples.mean(axis=0)
            self._samples = np.subtract(samples, self._origin, out=samples)
            self._half_squares = np.vecdot(samples, samples) / 2
        return len(samples)

    def _score_chunk(self, probes: Matrix) -> Matrix:
        if self._is_cosine:
            return np.maximum.reduceat(_unit_rows(probes) @ self._samples.T, self._firsts, axis=1)
        probes = probes - self._origin
        products = probes @ self._samples.T
        products -= self._half_squares
        squares = np.vecdot(probes, probes)[:, None]
        gaps = squares - 2 * np.maximum.reduceat(products, self._firsts, axis=1)
        return -np.sqrt(np.where(gaps > _NEGLIGIBLE * squares, gaps, 0))


def _unit_rows(rows: Matrix) -> Matrix:
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return rows / np.where(lengths, lengths, 1)
