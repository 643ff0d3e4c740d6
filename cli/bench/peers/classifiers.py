"""The classifiers that scikit-learn lacks, as its users would write them, for timing."""

import math
from abc import abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.mixture import GaussianMixture

from mpxface._utils.batches import batch_slices
from mpxface._utils.opencv import import_opencv

from .features import Array, dense_sift


class PeerClassifier(ClassifierMixin, BaseEstimator):
    """Names the person with the best score. Galleries must come sorted by person."""

    def fit(self, X: Array, y: Array) -> Self:
        """Note where each person's images start, and fit."""
        self.classes_, self.starts_, self.people_ = np.unique(y, True, True)
        self._fit(X)
        return self

    def decision_function(self, X: Array) -> Array:
        """Return a score for each image and person."""
        return self._score(X)

    def predict(self, X: Array) -> Array:
        """Name the person in each image."""
        return self.classes_[self._score(X).argmax(axis=1)]

    @abstractmethod
    def _fit(self, gallery: Array) -> None: ...

    @abstractmethod
    def _score(self, probes: Array) -> Array: ...


class MixturePerPerson(PeerClassifier):
    """A `GaussianMixture` for each person."""

    def _fit(self, gallery: Array) -> None:
        # It has no floor, so this is added to each variance.
        options = {"covariance_type": "diag", "reg_covar": 0.1 * gallery.var(), "random_state": 0}
        people = np.split(gallery.astype(float), self.starts_[1:])
        self.mixtures_ = [GaussianMixture(2, **options).fit(own) for own in people]

    def _score(self, probes: Array) -> Array:
        rows = probes.astype(float)
        return np.transpose([mixture.score_samples(rows) for mixture in self.mixtures_])


def shepard(probes: Array, gallery: Array) -> Array:
    """Sum Shepard's similarity in float32 and in place, on as many rows as stay in the cache."""
    rows, probes = gallery.astype(np.float32, copy=False), probes.astype(np.float32)
    scores = np.empty((len(probes), len(rows)), np.float32)
    for batch in batch_slices(len(rows), math.ceil(2**15 / rows.shape[1])):
        block = rows[batch]
        terms = np.empty_like(block)
        for probe, out in zip(probes, scores[:, batch], strict=True):
            # Beyond this, exp would meet slow subnormal numbers.
            np.minimum(np.abs(np.subtract(block, probe, out=terms), out=terms), 80, out=terms)
            np.exp(np.negative(terms, out=terms), out=terms).sum(axis=1, out=out)
    return scores


class NumPyShepard(PeerClassifier):
    """The most similar row by `shepard`."""

    def _fit(self, gallery: Array) -> None:
        self.rows_ = gallery.astype(np.float32)

    def _score(self, probes: Array) -> Array:
        return np.maximum.reduceat(shepard(probes, self.rows_), self.starts_, axis=1)


class KeypointMatcher(PeerClassifier):
    """OpenCV's SIFT and `BFMatcher`, with Lowe's ratio test in each gallery image."""

    def _fit(self, gallery: Array) -> None:
        self.descriptors_ = list(map(self._describe, gallery))

    def _score(self, probes: Array) -> Array:
        match = import_opencv().BFMatcher().knnMatch
        counts = [
            [
                sum(a.distance < 0.8 * b.distance for a, b in match(own, other, 2))
                if len(other) > 1
                else 0
                for other in self.descriptors_
            ]
            for own in map(self._describe, probes)
        ]
        return np.maximum.reduceat(counts, self.starts_, axis=1)

    def _describe(self, image: Array) -> Array:
        cv2, zoom = import_opencv(), max(1, 64 / min(image.shape))
        enlarged = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        found = cv2.SIFT_create().detectAndCompute(enlarged, None)[1]
        return np.empty((0, 128), np.float32) if found is None else found


class RidgeOnSIFT(PeerClassifier):
    """Kernel ridge regression on dense SIFT of the images and of a moved copy of each."""

    def _fit(self, gallery: Array) -> None:
        features = dense_sift(np.concatenate([gallery, np.roll(gallery, 1, axis=2)]))
        targets = np.eye(len(self.classes_))[np.tile(self.people_, 2)]
        gamma = 0.5 / features.var(axis=0).sum()
        self.ridge_ = KernelRidge(0.02, kernel="rbf", gamma=gamma).fit(features, targets)

    def _score(self, probes: Array) -> Array:
        return self.ridge_.predict(dense_sift(probes))
