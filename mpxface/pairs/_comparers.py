"""The ways in which a method scores a pair of faces.

Faces are described once, without labels. Pairs are then rows of two indices into the descriptions.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from sklearn.base import clone

from mpxface._compute.threads import stream
from mpxface._estimators.fused.channels import kept_shape, to_levels
from mpxface._estimators.fused.pooling import describe
from mpxface._estimators.margins import margins_of
from mpxface._networks.embedding import unit_rows
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter
from mpxface._utils.typing import Classifier, Indices
from mpxface.base import with_threads
from mpxface.evaluation._classifiers import score_people, takes_stacks
from mpxface.exceptions import InputError
from mpxface.features import SFaceEmbedder
from mpxface.pairs._clusters import cluster_faces

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
# About a descriptor's usual squared distance from the mean face.
_RIDGE = 1e6
_MOST_DIFFERENCES, _BATCH_PAIRS = 3000, 512
_COHORT_PEOPLE = 12


class Comparer(ABC):
    """Scores pairs, after learning from some that match."""

    #: How many pairs it can afford to score for a threshold.
    n_trials = 2000

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads

    @abstractmethod
    def describe(self, images: NDArray[Any], meter: Meter) -> NDArray[Any]:
        """Return what is compared of each grey or RGB image."""

    def fit(self, faces: NDArray[Any], matching: Indices) -> Self:
        """Learn from pairs of one person each."""
        return self

    @abstractmethod
    def score(self, faces: NDArray[Any], pairs: Indices) -> NDArray[np.float64]:
        """Return a score for each pair that does not depend on its order."""


class PooledComparer(Comparer):
    """The cosine of pooled descriptors, less the ways in which matching faces differ."""

    def __init__(self, mirror: bool, n_threads: int) -> None:
        super().__init__(n_threads)
        self.mirror = mirror

    def describe(self, images: NDArray[Any], meter: Meter) -> NDArray[np.uint8]:
        """Return pooled descriptors."""
        levels = to_levels(_to_grey(images), kept_shape([], True, images.shape[1:3]))
        return describe(levels, self.n_threads, self.mirror)

    def fit(self, faces: NDArray[Any], matching: Indices) -> Self:
        """Find the mean face, and what whitens the pairs' differences."""
        first, second = faces[matching[:_MOST_DIFFERENCES].T]
        self._centre = (first.mean(0, np.float32) + second.mean(0, np.float32)) / 2
        self._differences = np.subtract(first, second, dtype=np.float32)
        products = self._differences @ self._differences.T
        products[np.diag_indices_from(products)] += _RIDGE
        self._factor = linalg.cholesky(products, lower=True)
        return self

    def score(self, faces: NDArray[Any], pairs: Indices) -> NDArray[np.float64]:
        """Return cosines."""
        scores = np.empty(len(pairs))
        for rows in batch_slices(len(pairs), _BATCH_PAIRS):
            centred = faces[pairs[rows].ravel()] - self._centre
            # By Woodbury's identity, whitening takes these parts' products from the plain ones.
            usual = linalg.solve_triangular(self._factor, self._differences @ centred.T, lower=True)
            plain, usual = (each.reshape(len(each) // 2, 2, -1) for each in (centred, usual.T))
            products = plain @ plain.mT - usual @ usual.mT
            squares = products[:, 0, 0].clip(1) * products[:, 1, 1].clip(1)
            scores[rows] = products[:, 0, 1] / np.sqrt(squares)
        return scores


class EmbeddingComparer(Comparer):
    """The cosine of a network's embeddings."""

    def __init__(self, embedder: SFaceEmbedder, n_threads: int) -> None:
        super().__init__(n_threads)
        self.embedder = embedder

    def describe(self, images: NDArray[Any], meter: Meter) -> NDArray[np.float32]:
        """Return embeddings."""
        return clone(self.embedder).fit(images[:1])._embed(images, meter)

    def score(self, faces: NDArray[Any], pairs: Indices) -> NDArray[np.float64]:
        """Return cosines."""
        first, second = (unit_rows(faces[each]).astype(float) for each in pairs.T)
        return np.vecdot(first, second)


class OneShotComparer(Comparer):
    """Fits a classifier on one face beside a cohort of other people, and probes with the other."""

    n_trials = 300

    def __init__(self, classifier: Classifier, n_threads: int) -> None:
        super().__init__(n_threads)
        self.classifier = with_threads(classifier, 1)

    def describe(self, images: NDArray[Any], meter: Meter) -> NDArray[Any]:
        """Return grey images, flat if the classifier needs that."""
        grey = _to_grey(images)
        return grey if takes_stacks(self.classifier) else grey.reshape(len(grey), -1)

    def fit(self, faces: NDArray[Any], matching: Indices) -> Self:
        """Keep a pair of each of the first few people."""
        people = cluster_faces(matching, np.ones(len(matching), bool), len(faces))[matching[:, 0]]
        firsts = np.sort(np.unique(people, return_index=True)[1])[:_COHORT_PEOPLE]
        self._cohort = faces[matching[firsts].ravel()]
        return self

    def score(self, faces: NDArray[Any], pairs: Indices) -> NDArray[np.float64]:
        """Return the mean of the margins by which each face takes the other from the cohort."""
        labels = np.arange(1, len(self._cohort) + 2) // 2
        people = np.unique(labels)

        def margin(pair: Indices) -> float:
            enrolled, probe = faces[pair[:1]], faces[pair[1:]]
            model = clone(self.classifier, safe=False)
            model.fit(np.concatenate([enrolled, self._cohort]), labels)
            if (scores := score_people(model, probe, people, people)) is None:
                raise InputError(
                    f"{type(model).__name__} needs decision_function or predict_proba for pairs."
                )
            return margins_of(scores, model)[0, 0]

        margins = stream(margin, np.hstack([pairs, pairs[:, ::-1]]).reshape(-1, 2), self.n_threads)
        return np.fromiter(margins, float).reshape(-1, 2).mean(axis=1)


def _to_grey(images: NDArray[Any]) -> NDArray[Any]:
    if images.ndim == 3:
        return images
    grey = images @ _LUMA
    return grey if images.dtype.kind == "f" else np.rint(grey).astype(images.dtype)
