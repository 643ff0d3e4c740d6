"""Cluster vectors by average linkage, without a matrix of all pairs.

The mean product between two clusters' vectors is the product of their means, so a cluster can stand
in for its vectors. Merging others never makes anything more similar to a cluster than its nearest
neighbour was, so one without a near enough neighbour is finished.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mpxface._networks.embedding import unit_rows
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Indices
from mpxface.kernels.linkage_cpu import link_by_average

type Vectors = NDArray[np.float32]

# So many clusters are linked from one matrix, and so many rows are searched from one.
_LINKED_AT_ONCE, _SEARCHED_AT_ONCE = 4096, 1024
_CENTROID_ROUNDS = 3
# Longer vectors are searched by their last dimensions, which must be the largest. Two that are
# near have at least this share of their product there.
_SEARCHED_DIMENSIONS, _SEARCHED_SHARE = 192, 0.4


def cluster(
    vectors: Vectors,
    least: float,
    least_between_centroids: float,
    progress: ProgressCallback | None = None,
) -> Indices:
    """Return a number from 0 for each vector's cluster.

    Clusters are merged while the mean product between their vectors is `least` or more. One
    person's faces may still lie in several, so those with close centroids are then merged too.
    """
    labels = _link(vectors, least, len(vectors), progress)
    is_new = np.bincount(labels) > 1
    for _ in range(_CENTROID_ROUNDS):
        if not is_new.any():
            break
        # Pairs of clusters that have not changed are known to be apart.
        places = np.argsort(np.argsort(~is_new, kind="stable"))
        labels = places[labels]
        centroids, is_several = _add_up(vectors, labels), np.bincount(labels) > 1
        centroids[is_several] = unit_rows(centroids[is_several])
        merged = _link(centroids, least_between_centroids, int(is_new.sum()), None)
        labels, is_new = merged[labels], np.bincount(merged) > 1
    return labels


def _link(means: Vectors, least: float, n_new: int, progress: ProgressCallback | None) -> Indices:
    """Link by the average, where only pairs with one of the first `n_new` can be near."""
    roots = np.arange(len(means))
    active, sizes = np.arange(len(means)), np.ones(len(means), np.int64)
    while len(active) > 1:
        order, is_last = np.arange(len(active)), len(active) <= _LINKED_AT_ONCE
        if not is_last:
            order = _beside_neighbours(*_nearest(means, least, n_new, progress))
        merged = np.empty(len(order), np.int64)
        for part in batch_slices(len(order), _LINKED_AT_ONCE):
            some = means[order[part]]
            link_by_average(some @ some.T, sizes[order[part]], least, merged[part])
            merged[part] += part.start
        roots[active[order]] = active[order][merged]
        kept, merged = np.unique(merged, return_inverse=True)
        if len(order) <= _LINKED_AT_ONCE or len(kept) == len(order):
            break
        weights, sizes = sizes[order], np.bincount(merged, sizes[order]).astype(np.int64)
        means = _add_up(means, merged, weights / sizes[merged], order)
        active, n_new, progress = active[order][kept], len(kept), None
    while not np.array_equal(roots, further := roots[roots]):
        roots = further
    return np.unique(roots, return_inverse=True)[1]


def _nearest(
    means: Vectors, least: float, n_new: int, progress: ProgressCallback | None
) -> tuple[Indices, Vectors]:
    """Return each row's nearest other and their product, or itself if none reaches `least`."""
    if means.shape[1] > _SEARCHED_DIMENSIONS:
        rough = means[:, -_SEARCHED_DIMENSIONS:].copy()
        nearest, best = _nearest(rough, _SEARCHED_SHARE * least, n_new, progress)
        for rows in batch_slices(len(means), _SEARCHED_AT_ONCE):
            best[rows] = np.vecdot(means[rows], means[nearest[rows]])
        return np.where(best >= least, nearest, np.arange(len(means))), best
    nearest, best = np.arange(len(means)), np.full(len(means), least, np.float32)
    blocks = batch_slices(len(means), _SEARCHED_AT_ONCE)
    pairs = [(a, b) for a in blocks if a.start < n_new for b in blocks if a.start <= b.start]
    meter = Meter(progress, "Grouping faces", len(pairs))
    for rows, columns in pairs:
        products = means[rows] @ means[columns].T
        if rows == columns:
            np.fill_diagonal(products, -np.inf)
        for own, other, table in (rows, columns, products), (columns, rows, products.T):
            highest = table.max(axis=1)
            closer = np.flatnonzero(highest > best[own])
            nearest[own][closer] = other.start + table[closer].argmax(axis=1)
            best[own][closer] = highest[closer]
        meter.advance(1)
    return nearest, best


def _beside_neighbours(nearest: Indices, products: Vectors) -> Indices:
    """Order the rows that have a neighbour, so that most lie in the same batch as it."""
    rows = np.flatnonzero(nearest != np.arange(len(nearest)))
    graph = sparse.coo_array((np.ones(len(rows)), (rows, nearest[rows])), (len(nearest),) * 2)
    _, trees = sparse.csgraph.connected_components(graph, directed=False)
    return rows[np.lexsort((-products[rows], trees[rows]))]


def _add_up(
    vectors: Vectors,
    labels: Indices,
    weights: NDArray[np.float64] | None = None,
    rows: Indices | None = None,
) -> Vectors:
    """Return the weighted sum for each label, of all vectors or of some rows."""
    shares = np.ones(len(labels)) if weights is None else weights
    places = labels, np.arange(len(labels)) if rows is None else rows
    shape = labels.max() + 1, len(vectors)
    return sparse.csr_array((shares.astype(np.float32), places), shape) @ vectors
