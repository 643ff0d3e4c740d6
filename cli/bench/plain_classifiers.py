"""The classifiers that scikit-learn lacks, as its users would write them, for timing."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.mixture import GaussianMixture

from mpxface._estimators.fused.channels import CHANNELS, View, make_views
from mpxface._estimators.macropixel.grid import Grid
from mpxface._utils.opencv import import_opencv

from .peers import patches_of, unit_patches, windows_of
from .plain_features import Array, dense_sift


class _Scorer(ClassifierMixin, BaseEstimator):
    """Names the person with the best score. Galleries must come sorted by person."""

    def fit(self, X: Array, y: Array) -> Self:
        self.classes_, self.firsts_, self.people_ = np.unique(y, True, True)
        self._learn(X)
        return self

    def predict(self, X: Array) -> Array:
        return self.classes_[self._score(X).argmax(axis=1)]

    @abstractmethod
    def _learn(self, gallery: Array) -> None: ...

    @abstractmethod
    def _score(self, probes: Array) -> Array: ...


class Macropixels(_Scorer):
    """The thesis's method, with a matrix product for each location."""

    def _learn(self, gallery: Array) -> None:
        self.grid_ = Grid.checked(gallery.shape[1:], 4, 2, 1)
        self.patches_ = unit_patches(gallery, self.grid_)
        sizes, random = np.bincount(self.people_), np.random.default_rng(0)
        templates = self.firsts_ + random.integers(sizes, size=(100, len(sizes)))
        own = templates[:, self.people_]
        right = np.array(
            [
                (np.take_along_axis(cosines.T, own, 0) >= cosines.T[templates].max(axis=1)).sum(1)
                for cosines in _best_cosines(gallery, self.patches_, self.grid_)
            ]
        ) - len(sizes)
        self.weights_ = (right / right.max(axis=0)).mean(axis=1)

    def _score(self, probes: Array) -> Array:
        scores, rows = np.zeros((len(probes), len(self.classes_))), np.arange(len(probes))
        pairs = windows_of(patches_of(probes, self.grid_), self.patches_, self.grid_)
        for weight, (queries, candidates) in zip(self.weights_, pairs, strict=True):
            nearest = (queries @ candidates.T).argmax(axis=1)
            scores[rows, self.people_[nearest % len(self.people_)]] += weight
        return scores


class FusedMacropixels(_Scorer):
    """The fused method on our own filters, likewise, with fixed weights for the channels."""

    def _learn(self, gallery: Array) -> None:
        self.channels_ = []
        is_other = self.people_[:, None] != self.people_
        for view in make_views(CHANNELS, gallery.shape[1:], shrink=True, pad=True, mirror=True):
            pixels = view.render(gallery)
            patches = unit_patches(np.concatenate([pixels, pixels[:, :, ::-1]]), view.grid)
            lessons = []
            for distances in self._distances(view, pixels, patches):
                penalties = ((is_other / np.square(np.square(distances))).mean(axis=1)) ** 0.05
                np.fill_diagonal(distances, np.inf)
                true = self._votes(distances * penalties)[range(len(gallery)), self.people_]
                lessons.append((penalties, np.mean(true**2) ** 1.25))
            self.channels_.append((view, patches, lessons))

    def _score(self, probes: Array) -> Array:
        scores = np.zeros((len(probes), len(self.classes_)))
        for view, patches, lessons in self.channels_:
            share = view.channel.prior / sum(weight for _, weight in lessons)
            found = self._distances(view, view.render(probes), patches)
            for distances, (penalties, weight) in zip(found, lessons, strict=True):
                scores += share * weight * self._votes(distances * penalties)
        return scores

    def _distances(self, view: View, pixels: Array, patches: Array) -> Iterator[Array]:
        for cosines in _best_cosines(pixels, patches, view.grid):
            yield 1.01 - cosines.reshape(len(pixels), 2, -1).max(axis=1)

    def _votes(self, distances: Array) -> Array:
        votes = 1 / np.square(np.square(np.minimum.reduceat(distances, self.firsts_, axis=1)))
        return votes / np.linalg.norm(votes, axis=1, keepdims=True)


def _best_cosines(probes: Array, patches: Array, grid: Grid) -> Iterator[Array]:
    """Yield (n_probes, n_images) for each location."""
    for queries, candidates in windows_of(unit_patches(probes, grid), patches, grid):
        yield (queries @ candidates.T).reshape(len(queries), grid.n_shifts, -1).max(axis=1)


class Mixtures(_Scorer):
    """A `GaussianMixture` for each person."""

    def _learn(self, gallery: Array) -> None:
        # It has no floor, so this is added to each variance.
        options = {"covariance_type": "diag", "reg_covar": 0.1 * gallery.var(), "random_state": 0}
        people = np.split(gallery.astype(float), self.firsts_[1:])
        self.mixtures_ = [GaussianMixture(2, **options).fit(own) for own in people]

    def _score(self, probes: Array) -> Array:
        rows = probes.astype(float)
        return np.transpose([mixture.score_samples(rows) for mixture in self.mixtures_])


class Shepard(_Scorer):
    """The most similar row by `shepard`."""

    def _learn(self, gallery: Array) -> None:
        self.rows_ = gallery.astype(np.float32)

    def _score(self, probes: Array) -> Array:
        return np.maximum.reduceat(shepard(probes, self.rows_), self.firsts_, axis=1)


def shepard(probes: Array, gallery: Array) -> Array:
    """Work in float32 and in place, on as many rows as stay in the cache."""
    rows, step = gallery.astype(np.float32, copy=False), math.ceil(2**15 / gallery.shape[1])
    probes, scores = probes.astype(np.float32), np.empty((len(probes), len(rows)), np.float32)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        terms = np.empty_like(block)
        for probe, out in zip(probes, scores[:, start : start + step], strict=True):
            # Beyond this, exp would meet slow subnormal numbers.
            np.minimum(np.abs(np.subtract(block, probe, out=terms), out=terms), 80, out=terms)
            np.exp(np.negative(terms, out=terms), out=terms).sum(axis=1, out=out)
    return scores


class KeypointMatcher(_Scorer):
    """OpenCV's SIFT and `BFMatcher`, with Lowe's ratio test in each gallery image."""

    def _learn(self, gallery: Array) -> None:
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
        return np.maximum.reduceat(counts, self.firsts_, axis=1)

    def _describe(self, image: Array) -> Array:
        cv2, zoom = import_opencv(), max(1, 64 / min(image.shape))
        enlarged = cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        found = cv2.SIFT_create().detectAndCompute(enlarged, None)[1]
        return np.empty((0, 128), np.float32) if found is None else found


class RidgeOnSIFT(_Scorer):
    """Kernel ridge regression on dense SIFT of the images and of a moved copy of each."""

    def _learn(self, gallery: Array) -> None:
        features = dense_sift(np.concatenate([gallery, np.roll(gallery, 1, axis=2)]))
        targets: Any = np.eye(len(self.classes_))[np.tile(self.people_, 2)]
        gamma = 0.5 / features.var(axis=0).sum()
        self.ridge_ = KernelRidge(0.02, kernel="rbf", gamma=gamma).fit(features, targets)

    def _score(self, probes: Array) -> Array:
        return self.ridge_.predict(dense_sift(probes))
