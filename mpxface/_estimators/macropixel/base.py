"""What the estimators that match macropixels have in common."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._compute.devices import DeviceMixin
from mpxface._estimators.sharing import SharedSplitsClassifier
from mpxface._utils.typing import Indices, Seed
from mpxface._utils.validation import check_seed


class PatchVotingClassifier(DeviceMixin, SharedSplitsClassifier):
    """Base of classifiers in which the patches of a probe vote for people."""

    random_state: Seed
    _scores_are_relative = True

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
        maps = np.zeros((*probes.shape, len(self.classes_)))
        for boxes, votes in self._votes_in_boxes(probes):
            maps += spread_over_pixels(votes, boxes, self.image_shape_)
        return maps

    @abstractmethod
    def _votes_in_boxes(self, probes: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Yield grids of boxes, each with its (n_probes, rows, columns, n_classes) votes."""

    def _check_gallery(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], Indices]:
        self._device_for_fitting()
        if not isinstance(self.random_state, np.random.RandomState | None):
            check_seed(self.random_state)
        return super()._check_gallery(X, y)


def spread_over_pixels(
    votes: NDArray[Any], boxes: NDArray[Any], image_shape: tuple[int, int]
) -> NDArray[np.float64]:
    """Share out (n_probes, rows, columns, n_people) votes among the pixels of a grid of boxes."""
    height, width = image_shape
    rows, columns = _coverage(boxes[:, 0, ::2], height), _coverage(boxes[0, :, 1::2], width)
    return np.einsum("nrcp,ry,cx->nyxp", votes, rows, columns, optimize=True)


def _coverage(spans: NDArray[Any], n_pixels: int) -> NDArray[np.float64]:
    """Return the share of each (start, stop) that falls on each pixel of a line."""
    edges = np.arange(n_pixels + 1).clip(spans[:, :1], spans[:, 1:])
    overlaps = np.diff(edges)
    return overlaps / overlaps.sum(axis=1, keepdims=True)
