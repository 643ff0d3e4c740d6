"""Choose some of each person's images at random."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def rank_within_people(people: NDArray[Any], keys: NDArray[np.float64]) -> NDArray[np.intp]:
    """Rank each image among its person's by `keys`, whose last axis is the images.

    With random keys, ``ranks < k`` picks k images of everyone, however people are labelled.
    """
    order = np.lexsort((keys, np.broadcast_to(people, keys.shape)))
    grouped = np.sort(people)
    ranks = np.empty(keys.shape, np.intp)
    np.put_along_axis(ranks, order, np.arange(len(people)) - grouped.searchsorted(grouped), -1)
    return ranks


def place_within_people(people: NDArray[Any]) -> NDArray[np.intp]:
    """Return how many of its person's images come before each."""
    return rank_within_people(people, np.arange(len(people), dtype=float))


def mean_of_each_person(rows: NDArray[Any], people: NDArray[np.intp]) -> NDArray[np.float64]:
    """Return the mean of each person's rows or images, for people numbered from 0."""
    groups = np.split(np.argsort(people, kind="stable"), np.bincount(people).cumsum()[:-1])
    return np.array([rows[group].mean(axis=0, dtype=float) for group in groups])
