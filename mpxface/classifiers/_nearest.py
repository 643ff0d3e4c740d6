"""Score each person by their nearest sample."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import DeviceMixin
from mpxface._utils.typing import Matrix
from mpxface._utils.validation import check_choice
from mpxface.base import auto_init
from mpxface.classifiers._base import VectorClassifier
from mpxface.exceptions import DeviceError
from mpxface.metrics._shepard import ShepardGallery

# A squared distance below this share of the probe's squared length is rounding error.
_NEGLIGIBLE = 1e-12


@auto_init
class NearestNeighborClassifier(DeviceMixin, VectorClassifier):
    """One nearest neighbour, with a score for every person.

    Parameters
    ----------
    metric : {"euclidean", "cosine", "shepard"}, default="euclidean"
        A person's score is minus the least distance to their samples, the greatest cosine, or the
        greatest `mpxface.metrics.pairwise_shepard`. With a single feature, whose cosines are all 1
        or -1, "cosine" uses the distance.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where Shepard's similarity is taken. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    perfect_score_ : float
        What a probe that equals a sample scores.
    n_features_in_ : int

    See Also
    --------
    GaussianMixtureClassifier : Scores a model of each person's samples.

    Examples
    --------
    >>> model = NearestNeighborClassifier().fit([[0], [9], [4], [5]], list("aabc"))
    >>> model.decision_function([[7]])
    array([[-2., -3., -2.]])
    """

    metric: str = "euclidean"
    _: KW_ONLY
    n_jobs: int | None = None
    device: str = "cpu"

    def _learn(self, samples: NDArray[Any], bounds: NDArray[np.intp]) -> int:
        check_choice("metric", self.metric, ("euclidean", "cosine", "shepard"))
        if self._device_for_fitting().name != "cpu" and self.metric != "shepard":
            raise DeviceError(f"metric={self.metric!r} has no CUDA kernel. Use device='cpu'.")
        self._metric = (
            "euclidean" if (self.metric, samples.shape[1]) == ("cosine", 1) else self.metric
        )
        self._firsts = bounds[:-1]
        match self._metric:
            case "shepard":
                self._gallery = ShepardGallery(samples)
                self.perfect_score_ = float(samples.shape[1])
            case "cosine":
                self._samples, self.perfect_score_ = _unit_rows(samples), 1.0
            case _:
                # Distances come from products, which lose digits far from the origin.
                self._origin = samples.mean(axis=0, dtype=float)
                self._samples, self.perfect_score_ = samples - self._origin, 0.0
                self._half_squares = np.vecdot(self._samples, self._samples) / 2
        return len(samples)

    def _score_chunk(self, probes: NDArray[Any]) -> Matrix:
        if self._metric == "shepard":
            return self._best(self._gallery.compare(probes, self._device_once_fitted()))
        if self._metric == "cosine":
            return self._best(_unit_rows(probes) @ self._samples.T)
        probes = probes - self._origin
        products = probes @ self._samples.T
        products -= self._half_squares
        squares = np.vecdot(probes, probes)[:, None]
        gaps = squares - 2 * self._best(products)
        return -np.sqrt(np.where(gaps > _NEGLIGIBLE * squares, gaps, 0))

    def _best(self, similarities: Matrix) -> Matrix:
        return np.maximum.reduceat(similarities, self._firsts, axis=1)


def _unit_rows(rows: NDArray[Any]) -> Matrix:
    rows = rows.astype(float)
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    rows *= 1 / np.where(lengths, lengths, 1)
    return rows
