"""What the estimators that match macropixels have in common."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface.base import FaceClassifier
from mpxface.exceptions import InputError
from mpxface.macropixel.sharing import Indices, Run
from mpxface.progress import ProgressCallback
from mpxface.validation import check_integer


class PatchVotingClassifier(FaceClassifier):
    """Base of classifiers whose comparison of two images does not depend on the gallery."""

    random_state: int | np.random.RandomState | None
    device: str

    def predict_splits(
        self,
        X: ArrayLike,
        y: ArrayLike,
        splits: Sequence[tuple[Indices, Indices]],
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
        model = clone(self)
        images, people = model._check_gallery(X, y)
        positions = np.arange(len(people))
        splits = [(positions[gallery], positions[probes]) for gallery, probes in splits]
        if not all(len(gallery) and len(probes) for gallery, probes in splits):
            raise InputError("A split is empty: each needs a gallery and probes.")
        return [
            model.classes_[column[run.probes.searchsorted(splits[number][1])]]
            for run, winners in model._identify_in_runs(images, people, splits, progress)
            for number, column in zip(run.splits, winners.T, strict=True)
        ]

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
    def _identify_in_runs(
        self,
        images: NDArray[Any],
        people: Indices,
        splits: Sequence[tuple[Indices, Indices]],
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[Run, Indices]]:
        """Yield the runs in order, each with its (n_probes, n_splits) class numbers."""

    def _check_gallery(self, X: Any, y: Any) -> tuple[NDArray[Any], Indices]:
        # A fit that fails must not leave the old gallery under the new labels.
        self.__dict__.pop("_gallery", None)
        if self.device != "cpu":
            raise InputError(f"device={self.device!r} is not available: the kernels run on 'cpu'.")
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_integer("random_state", self.random_state, 0, 2**32 - 1)
        return super()._check_gallery(X, y)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_gallery")


def _coverage(spans: NDArray[Any], n_pixels: int) -> NDArray[np.float64]:
    """Return the share of each (start, stop) that falls on each pixel of a line."""
    edges = np.arange(n_pixels + 1).clip(spans[:, :1], spans[:, 1:])
    overlaps = np.diff(edges)
    return overlaps / overlaps.sum(axis=1, keepdims=True)
