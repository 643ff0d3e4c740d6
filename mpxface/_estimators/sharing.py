"""Let the splits of a data set share one comparison of their images."""

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Indices, Splits
from mpxface.base import FaceClassifier
from mpxface.exceptions import InputError

_MOST_SCORES = 2**26


@dataclass(frozen=True)
class Run:
    """Some splits, with the sorted images that any of them uses as gallery or as probes."""

    splits: range
    gallery: Indices
    probes: Indices

    @classmethod
    def of(cls, splits: Splits, numbers: range) -> Self:
        """Merge the splits that have these numbers."""
        galleries, probes = zip(*(splits[number] for number in numbers), strict=True)
        return cls(numbers, np.unique(np.concatenate(galleries)), np.unique(np.concatenate(probes)))

    @property
    def n_pairs(self) -> int:
        """The number of pairs of images that the run compares."""
        return len(self.gallery) * len(self.probes)

    def by_split(self, results: NDArray[Any], splits: Splits) -> Iterator[NDArray[Any]]:
        """Yield each split's own part of (n_probes, n_splits, ...) results, in its own order."""
        for column, number in enumerate(self.splits):
            yield results[self.probes.searchsorted(splits[number][1]), column]


class SharedSplitsClassifier(FaceClassifier):
    """Base of classifiers whose comparison of two images does not depend on the gallery."""

    def predict_splits(
        self, X: ArrayLike, y: ArrayLike, splits: Splits, progress: ProgressCallback | None = None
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
        self, X: ArrayLike, y: ArrayLike, splits: Splits, progress: ProgressCallback | None = None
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
                # Joining a list of the batches would hold every score twice.
                row = np.dtype((float, (len(run.splits), len(model.classes_))))
                scores = np.fromiter(itertools.chain.from_iterable(batches), row)
                yield from run.by_split(scores, some)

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

    @abstractmethod
    def _score_in_runs(
        self,
        images: NDArray[Any],
        people: Indices,
        splits: Splits,
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[Run, Iterable[NDArray[np.float64]]]]:
        """Yield the runs in order, each with batches of (n_probes, n_splits, n_classes) scores."""


def plan_runs(splits: Splits, most_splits: int) -> list[Run]:
    """Group (gallery, probes) splits into runs of up to `most_splits`.

    Splits that overlap so little that sharing would compare more pairs run on their own.
    """
    runs = []
    for batch in batch_slices(len(splits), most_splits):
        numbers = range(batch.start, batch.stop)
        shared = Run.of(splits, numbers)
        if shared.n_pairs <= sum(len(splits[i][0]) * len(splits[i][1]) for i in numbers):
            runs.append(shared)
        else:
            runs.extend(Run.of(splits, range(i, i + 1)) for i in numbers)
    return runs


def group_images(
    galleries: Sequence[Indices], people: Indices
) -> tuple[Indices, Indices, Indices, list[Indices]]:
    """Merge the images that belong to the same person and the same galleries.

    Only the best match within such a group matters, so fewer results are stored and voted on.

    Returns
    -------
    images : ndarray
        The images that are in any gallery, each group's next to each other.
    group_sizes, group_people : ndarray
    galleries : list of ndarray
        The groups in each gallery.
    """
    is_member = np.zeros((len(people), len(galleries)), bool)
    for number, gallery in enumerate(galleries):
        is_member[gallery, number] = True
    used = np.flatnonzero(is_member.any(axis=1))
    traits = np.column_stack([people[used], np.packbits(is_member[used], axis=1)])
    groups = np.unique(traits, axis=0, return_inverse=True)[1].ravel()
    images = used[np.argsort(groups, kind="stable")]
    sizes = np.bincount(groups)
    last_images = images[sizes.cumsum() - 1]
    grouped_galleries = [np.flatnonzero(column) for column in is_member[last_images].T]
    return images, sizes, people[last_images], grouped_galleries
