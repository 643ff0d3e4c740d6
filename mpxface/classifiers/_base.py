"""What the classifiers of feature vectors have in common."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._compute.threads import count_threads, limit_blas
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Matrix
from mpxface.base import (
    ScoringClassifier,
    StackEstimator,
    check_fitted,
    check_vectors,
    number_people,
    unfitted_on_error,
)

# Scores are worked out within the cache, if that holds enough probes for BLAS to reach its speed.
_CHUNK_VALUES, _LEAST_CHUNK = 2**16, 256


class VectorClassifier(ScoringClassifier, StackEstimator):
    """Base of classifiers that take rows of features, or images as if they were rows."""

    n_jobs: int | None

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn each person from their samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        y : array-like of shape (n_samples,)
            Who each sample is of. One sample of a person is enough.

        Returns
        -------
        self
        """
        samples, labels = check_vectors(self, X, y)
        self.classes_, people = number_people(labels)
        count_threads(self.n_jobs)
        order = np.argsort(people, kind="stable")
        bounds = people[order].searchsorted(np.arange(len(self.classes_) + 1))
        self._n_references = self._learn(samples[order], bounds)
        return self

    @abstractmethod
    def _learn(self, samples: NDArray[Any], bounds: NDArray[np.intp]) -> int:
        """Fit on a copy that is sorted by person, and count what each probe is compared with."""

    @abstractmethod
    def _score_chunk(self, probes: NDArray[Any]) -> Matrix:
        """Return (n_probes, n_classes) scores."""

    def _check_probes(self, X: ArrayLike) -> NDArray[Any]:
        check_fitted(self)
        return check_vectors(self, X, reset=False)[0]

    def _score_people(self, probes: NDArray[Any]) -> Matrix:
        scores = np.empty((len(probes), len(self.classes_)))
        step = max(_LEAST_CHUNK, _CHUNK_VALUES // max(self._n_references, probes.shape[1]))
        with limit_blas(self.n_jobs):
            for part in batch_slices(len(probes), step):
                scores[part] = self._score_chunk(probes[part])
        return scores
