"""What the estimators that match macropixels have in common."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface._compute.devices import DeviceMixin
from mpxface._estimators.macropixel.sharing import Run
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Indices, Seed, Splits
from mpxface._utils.validation import check_seed
from mpxface.base import FaceClassifier
from mpxface.exceptions import InputError

_MOST_SCORES = 2**25


class PatchVotingClassifier(DeviceMixin, FaceClassifier):
    """Base of classifiers whose comparison of two images does not depend on the gallery."""

    random_state: Seed
    _scores_are_relative = True

    def predict_splits(
        self,
        X: ArrayLike,
        y: ArrayLike,
        splits: Splits,
        progress: ProgressCallback | None = None,
    ) -> list[NDArray[Any]]:
        """Predict the probes of many splits, which share the comparison of each pair of images.

        The result equals ``[clone(self).fit(X[gallery], y[gallery]).predict(X[probes]) for
        gallery, probes in splits]``. This estimator is left as it is.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Every image of the data set.
        y : array-like of shape (n_images,)
            Who is in each image. Only a split's gallery labels affect its predictions.
        splits : sequence of (ndarray, ndarray)
            The indices of the gallery and of the probes of each split.
        progress : callable, optional
            Called with the name of a stage and the fraction of it that is done.

        Returns
        -------
        list of ndarray
            The labels predicted for each split's probes.
        """
        model, images, people, splits = self._prepare_splits(X, y, splits)
        predictions = []
        for run, batches in model._score_in_runs(images, people, splits, progress):
            winners = np.concatenate([scores.argmax(axis=2) for scores in batches])
            predictions += [model.classes_[own] for own in run.by_split(winners, splits)]
        return predictions

    def score_splits(
        self,
        X: ArrayLike,
        y: ArrayLike,
        splits: Splits,
        progress: ProgressCallback | None = None,
    ) -> Iterator[NDArray[np.float64]]:
        """Do as `predict_splits` does, but yield every person's score.

        Parameters
        ----------
        X, y, splits, progress
            As in `predict_splits`.

        Yields
        ------
        ndarray of shape (n_probes, n_people)
            One for each split. Columns follow ``numpy.unique(y)``, and someone who is not in the
            split's gallery scores minus infinity.
        """
        model, images, people, splits = self._prepare_splits(X, y, splits)
        for gallery, _ in splits:
            self._check_scorable(len(np.unique(people[gallery])))
        step = max(1, _MOST_SCORES // (len(images) * len(model.classes_)))
        for some in itertools.batched(splits, step, strict=False):
            for run, batches in model._score_in_runs(images, people, some, progress):
                yield from run.by_split(np.concatenate(list(batches)), some)

    def _prepare_splits(
        self, X: ArrayLike, y: ArrayLike, splits: Splits
    ) -> tuple[Self, NDArray[Any], Indices, list[tuple[Indices, Indices]]]:
        model = clone(self)
        images, people = model._check_gallery(X, y)
        positions = np.arange(len(people))
        splits = [(positions[gallery], positions[probes]) for gallery, probes in splits]
        if not all(len(gallery) and len(probes) for gallery, probes in splits):
            raise InputError("A split is empty: each needs a gallery and probes.")
        return model, images, people, splits

    def vote_maps(self, X: ArrayLike) -> NDArray[np.float64]:
        """Spread each person's votes over the pixels that cast them, to show why a face matched.

        Parameters
        ----------
        X : array-like of shape (n_probes, height, width) or (n_probes, height * width)
            Faces of the fitted size.

        Returns
        -------
        ndarray of shape (n_probes, height, width, n_classes)
            A person's map sums to their score.
        """
        probes = self._check_probes(X)
        height, width = self.image_shape_
        maps = np.zeros((*probes.shape, len(self.classes_)))
        for boxes, votes in self._votes_in_boxes(probes):
            rows, columns = _coverage(boxes[:, 0, ::2], height), _coverage(boxes[0, :, 1::2], width)
            maps += np.einsum("nrcp,ry,cx->nyxp", votes, rows, columns, optimize=True)
        return maps

    @abstractmethod
    def _votes_in_boxes(self, probes: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Yield grids of boxes, each with its (n_probes, rows, columns, n_classes) votes."""

    @abstractmethod
    def _score_in_runs(
        self,
        images: NDArray[Any],
        people: Indices,
        splits: Splits,
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[Run, Iterable[NDArray[np.float64]]]]:
        """Yield the runs in order, each with batches of (n_probes, n_splits, n_classes) scores."""

    def _check_gallery(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], Indices]:
        self._device_for_fitting()
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_seed(self.random_state)
        return super()._check_gallery(X, y)


def _coverage(spans: NDArray[Any], n_pixels: int) -> NDArray[np.float64]:
    """Return the share of each (start, stop) that falls on each pixel of a line."""
    edges = np.arange(n_pixels + 1).clip(spans[:, :1], spans[:, 1:])
    overlaps = np.diff(edges)
    return overlaps / overlaps.sum(axis=1, keepdims=True)
