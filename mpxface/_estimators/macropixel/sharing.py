"""Decide which splits of a data set share one comparison of their images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Indices, Splits


@dataclass(frozen=True)
class Run:
    """Some splits, with the sorted images that any of them uses as gallery or as probes."""

    splits: range
    gallery: Indices
    probes: Indices

    @property
    def n_pairs(self) -> int:
        """The number of pairs of images that the run compares."""
        return len(self.gallery) * len(self.probes)

    def by_split(self, results: NDArray[Any], splits: Splits) -> Iterator[NDArray[Any]]:
        """Yield each split's own part of (n_probes, n_splits, ...) results, in its own order."""
        for column, number in enumerate(self.splits):
            yield results[self.probes.searchsorted(splits[number][1]), column]


def plan_runs(splits: Splits, most_splits: int) -> list[Run]:
    """Group (gallery, probes) splits into runs of up to `most_splits`.

    Splits that overlap so little that sharing would compare more pairs run on their own.
    """

    def merge(numbers: range) -> Run:
        gallery, probes = (
            np.unique(np.concatenate([splits[number][side] for number in numbers]))
            for side in (0, 1)
        )
        return Run(numbers, gallery, probes)

    runs = []
    for batch in batch_slices(len(splits), most_splits):
        numbers = range(batch.start, batch.stop)
        shared = merge(numbers)
        if shared.n_pairs <= sum(len(splits[i][0]) * len(splits[i][1]) for i in numbers):
            runs.append(shared)
        else:
            runs.extend(merge(range(i, i + 1)) for i in numbers)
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
