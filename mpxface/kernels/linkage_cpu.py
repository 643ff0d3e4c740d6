"""Average-linkage clustering of clusters that have sizes, by chains of nearest neighbours."""

import numpy as np

from mpxface.kernels.compiler import kernel
from mpxface.kernels.typing import Out1D, Out2D


@kernel()
def link_by_average(
    similarities: Out2D[np.float32], sizes: Out1D[np.int64], least: float, roots: Out1D[np.int64]
) -> None:
    """Merge clusters for as long as the mean similarity between two is at least `least`.

    Parameters
    ----------
    similarities : ndarray of shape (n_clusters, n_clusters)
        Exactly symmetric. It is overwritten, as are the sizes.
    sizes : ndarray of shape (n_clusters,)
    least : float
    roots : ndarray of shape (n_clusters,)
        The lowest number among those that each is merged with.
    """
    n = len(sizes)
    chain, length = np.empty(n, np.int64), 0
    # Adding this to a row hides those that have been merged into another, or never will be.
    hidden = np.zeros(n, np.float32)
    for i in range(n):
        roots[i], similarities[i, i] = i, -np.inf
    for start in range(n):
        while length or not hidden[start]:
            if not length:
                chain[0], length = start, 1
            last = chain[length - 1]
            row, nearest, best = similarities[last], last, np.float32(-np.inf)
            # A tie goes to the one before, so that no chain closes on itself.
            if length > 1:
                nearest, best = chain[length - 2], row[chain[length - 2]]
            for i in range(start, n):
                if row[i] + hidden[i] > best:
                    nearest, best = i, row[i]
            if not best >= least:
                hidden[last], length = -np.inf, length - 1
            elif length == 1 or nearest != chain[length - 2]:
                chain[length], length = nearest, length + 1
            else:
                kept, gone, length = min(last, nearest), max(last, nearest), length - 2
                roots[gone], hidden[gone] = kept, -np.inf
                sizes[kept] += sizes[gone]
                share = np.float32(sizes[gone] / sizes[kept])
                for i in range(start, n):
                    if i != kept and not hidden[i]:
                        ours, theirs = similarities[kept, i], similarities[gone, i]
                        mean = min(ours + share * (theirs - ours), max(ours, theirs))
                        similarities[kept, i] = similarities[i, kept] = mean
    for i in range(n):
        roots[i] = roots[roots[i]]
