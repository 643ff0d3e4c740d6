"""Find who is who from pairs alone, so that a person can be kept to one side of a split."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mpxface._utils.typing import Indices


def cluster_faces(pairs: Indices, same: NDArray[np.bool_], n_faces: int) -> Indices:
    """Return a number for each face, which it shares with those that matching pairs link it to."""
    links = coo_array((np.ones(same.sum()), tuple(pairs[same].T)), (n_faces, n_faces))
    return connected_components(links, directed=False)[1].astype(np.intp)


def deal_folds(pairs: Indices, same: NDArray[np.bool_], most_folds: int) -> Indices:
    """Give each pair a fold, with all of a person's matching pairs in one.

    A pair of two people goes with one or the other.
    """
    owners = cluster_faces(pairs, same, int(pairs.max()) + 1)[pairs]
    sizes = np.bincount(owners[same, 0], minlength=owners.max() + 1)
    n_folds = max(1, min(most_folds, int(np.count_nonzero(sizes))))
    folds = np.argsort(np.argsort(-sizes, kind="stable")) % n_folds
    numbers = np.arange(len(pairs))
    return folds[owners[numbers, numbers % 2]]
