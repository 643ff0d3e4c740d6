"""Sparse graphs that say which samples should stay close."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from mpxface._compute.devices import Device
from mpxface._compute.threads import run_in_slices
from mpxface.kernels.neighbours_cpu import neighbour_picker
from mpxface.metrics._emd import EMDGallery

# No more distances than about this are held at once by a thread.
_CHUNK_DISTANCES = 2**18

type Graph = sparse.csr_array | LinearOperator


def euclidean_graph(centred: NDArray[np.float64], k: int) -> sparse.csr_array:
    """Join two samples where either is among the other's k nearest."""
    half_squares = np.vecdot(centred, centred) / 2
    # Matrix products bring their own threads, and need more rows to reach their speed.
    return _join(lambda part: half_squares - centred[part] @ centred.T, len(centred), k, 512, 1)


def emd_graph(histograms: NDArray[Any], k: int, device: Device) -> sparse.csr_array:
    """Do the same by the sum of the EMDs of (n_samples, n_blocks, n_bins) histograms."""
    gallery, n_samples = EMDGallery(histograms, device), len(histograms)
    step = device.task_scale * max(8, _CHUNK_DISTANCES // n_samples)
    return _join(
        lambda part: gallery.compare(histograms[part]), n_samples, k, step, device.n_threads
    )


def block_emd_graph(histograms: NDArray[Any], k: int, device: Device) -> sparse.csr_array:
    """Return the mean of each block's own `emd_graph`."""
    n_blocks = histograms.shape[1]
    return sum(emd_graph(histograms[:, block], k, device) for block in range(n_blocks)) / n_blocks


def label_graph(people: NDArray[np.intp]) -> LinearOperator:
    """Join each sample to its person's others, or to itself if there are none.

    This is an operator, since the matrix would grow with the square of a person's samples.
    """
    members = aslinearoperator(
        sparse.csr_array((np.ones(len(people)), people, np.arange(len(people) + 1)))
    )
    has_others = np.bincount(people)[people] > 1
    return members @ members.T - aslinearoperator(sparse.diags_array(has_others.astype(float)))


def _join(
    distances: Callable[[slice], NDArray[Any]], n_samples: int, k: int, step: int, n_threads: int
) -> sparse.csr_array:
    neighbours = np.empty((n_samples, k), np.int64)

    def work(part: slice) -> None:
        rows = distances(part)
        neighbour_picker(rows.dtype)(rows, part.start, n_samples, neighbours[part])

    run_in_slices(work, n_samples, step, n_threads)
    edges = np.ones(neighbours.size), neighbours.ravel(), np.arange(0, neighbours.size + 1, k)
    graph = sparse.csr_array(edges, (n_samples, n_samples))
    return graph.maximum(graph.T)
