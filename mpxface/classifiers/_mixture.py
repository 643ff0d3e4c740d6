"""Score each person by a Gaussian mixture of their samples."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.typing import Matrix
from mpxface._utils.validation import check_integer, check_real
from mpxface.base import auto_init
from mpxface.classifiers._base import VectorClassifier
from mpxface.kernels.mixture_cpu import fit_mixtures

_TASK_VALUES = 2**15


@auto_init
class GaussianMixtureClassifier(VectorClassifier):
    """A diagonal Gaussian mixture for each person, whose log-likelihood is their score.

    It starts from each person's most distant samples, so nothing is random. Features that never
    vary in training say nothing about who is who, and are left out. See ``docs/som-gmm.md``.

    Parameters
    ----------
    n_components : int, default=2
        At most 64. A person with fewer distinct samples gets a component for each.
    variance_floor : float, default=0.1
        No variance falls below this share of the feature's variance over all people. A few samples
        cannot estimate a variance, so a tiny floor ruins the accuracy.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    varying_ : ndarray of shape (n_varying,)
        The indices of the features that are used.
    weights_ : ndarray of shape (n_classes, n_components)
        Zero for a component that a person does not have.
    means_, variances_ : ndarray of shape (n_classes, n_components, n_varying)
    perfect_score_ : float
        The highest score that the floors allow.
    n_features_in_ : int

    See Also
    --------
    NearestNeighborClassifier : Scores each person's nearest sample.

    Examples
    --------
    >>> model = GaussianMixtureClassifier().fit([[0], [1], [9], [5]], list("aaab"))
    >>> model.predict([[2], [6], [8]])
    array(['a', 'b', 'a'], dtype='<U1')
    """

    n_components: int = 2
    _: KW_ONLY
    variance_floor: float = 0.1
    n_jobs: int | None = None

    @property
    def _scores_are_relative(self) -> bool:
        return not len(self.varying_)

    def _learn(self, samples: NDArray[Any], bounds: NDArray[np.intp]) -> int:
        n_components = check_integer("n_components", self.n_components, 1, 64)
        share = check_real("variance_floor", self.variance_floor, 1e-9, 1000)
        samples = samples.astype(float, copy=False)
        overall = samples.var(axis=0)
        self.varying_ = np.flatnonzero((np.ptp(samples, axis=0) > 0) & (share * overall > 0))
        samples, floors = samples.take(self.varying_, axis=1), share * overall[self.varying_]
        n_people = len(bounds) - 1
        weights = np.empty((n_people, n_components))
        means, variances = np.empty((2, *weights.shape, len(floors)))

        def work(part: slice) -> None:
            own = bounds[part.start : part.stop + 1]
            fit_mixtures(samples, own, floors, weights[part], means[part], variances[part])

        step = _TASK_VALUES * n_people // max(1, samples.size)
        run_in_slices(work, n_people, step, count_threads(self.n_jobs))
        self.weights_, self.means_, self.variances_ = weights, means, variances
        self.perfect_score_ = -float(np.log(2 * np.pi * floors).sum()) / 2

        # Each log-density is linear in a probe's features and their squares.
        self._origin = samples.mean(axis=0)
        offsets = means - self._origin
        terms = np.concatenate([offsets / variances, -0.5 / variances], axis=2)
        self._terms = terms.swapaxes(0, 1).reshape(weights.size, -1)
        penalties = (np.log(2 * np.pi * variances) + offsets**2 / variances).sum(axis=2) / 2
        with np.errstate(divide="ignore"):
            self._constants = (np.log(weights) - penalties).T
        return weights.size

    def _score_chunk(self, probes: NDArray[Any]) -> Matrix:
        offsets = probes[:, self.varying_] - self._origin
        logs = (np.hstack([offsets, offsets**2]) @ self._terms.T).reshape(
            -1, *self._constants.shape
        )
        return np.logaddexp.reduce(logs + self._constants, axis=1)
