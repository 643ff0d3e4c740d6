"""The Earth Mover's Distance between circular histograms of unequal mass."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from mpxface.exceptions import InputError
from mpxface.kernels import emd_cpu
from mpxface.kernels.simd import aligned_empty
from mpxface.parallel import count_threads, run_in_slices
from mpxface.validation import check_real

_LEAST_BINS = 4
# About three milliseconds' work.
_TASK_BINS = 2**24


def pairwise_emd_hat(
    A: ArrayLike, B: ArrayLike | None = None, *, alpha: float = 1.0, n_jobs: int | None = None
) -> NDArray[Any]:
    """Return the exact EMD-hat between each pair of circular histograms, in linear time.

    Moving a unit of mass costs 1 to a neighbouring bin, the last and first included, and 2 to any
    other. Each unit by which the masses differ costs 2 alpha.

    Parameters
    ----------
    A : array-like of shape (n_a, ..., n_bins)
        At least four bins, none negative. The distances of any blocks between are summed.
    B : array-like of shape (n_b, ..., n_bins), optional
        By default, A.
    alpha : float, default=1.0
        From 0.5 up, the distance is a metric.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Returns
    -------
    ndarray of shape (n_a, n_b)
        float32, which is twice as fast, if both inputs are; otherwise float64.

    Examples
    --------
    >>> pairwise_emd_hat([[1, 0, 0, 0]], [[0, 0, 0, 1], [0, 0, 1, 0], [4, 0, 0, 0]])
    array([[1., 2., 6.]])
    """
    first = check_histograms(A, "A")
    second = first if B is None else check_histograms(B, "B")
    if first.shape[1:] != second.shape[1:]:
        raise InputError(f"A has samples of shape {first.shape[1:]}, and B of {second.shape[1:]}.")
    alpha, dtype = check_real("alpha", alpha, 0, 1e6), np.result_type(first, second)
    gallery, distances = (
        EMDGallery(second.astype(dtype, copy=False)),
        np.empty((len(first), len(second)), dtype),
    )

    def work(part: slice) -> None:
        distances[part] = gallery.compare(first[part], alpha)[:, : len(second)]

    run_in_slices(work, len(first), max(8, _TASK_BINS // second.size), count_threads(n_jobs))
    return distances


def emd_hat_flow(p: ArrayLike, q: ArrayLike) -> NDArray[np.float64]:
    """Return a cheapest way to move the lesser of two masses, at the costs of `pairwise_emd_hat`.

    Parameters
    ----------
    p, q : array-like of shape (n_bins,)

    Returns
    -------
    ndarray of shape (n_bins, n_bins)
        What goes from each bin of p to each of q. Rows sum to at most p, and columns to at most q.

    Examples
    --------
    >>> emd_hat_flow([3, 0, 0, 0], [1, 0, 0, 5])[0]
    array([1., 0., 0., 2.])
    """
    if np.ndim(p) != 1 or np.shape(p) != np.shape(q):
        raise InputError(
            f"p and q must be histograms of one length, not {np.shape(p)} and {np.shape(q)}."
        )
    pair = np.ascontiguousarray(check_histograms(np.array([p, q]), "p or q"), float)
    flow = np.zeros((pair.shape[1],) * 2)
    emd_cpu.find_flow(*pair, flow)
    return flow


def check_histograms(histograms: Any, name: str) -> NDArray[Any]:
    """Return (n, ..., n_bins) floats, or raise."""
    checked = check_array(
        histograms, dtype=[np.float64, np.float32], allow_nd=True, input_name=name
    )
    if checked.shape[-1] < _LEAST_BINS or not checked.size:
        raise InputError(
            f"{name} has shape {checked.shape}, and needs histograms of at least {_LEAST_BINS} "
            "bins on its last axis."
        )
    if checked.min() < 0:
        raise InputError(f"Negative values in {name}: a histogram's entries must be 0 or more.")
    return checked


class EMDGallery:
    """Checked histograms, laid out once for any number of comparisons."""

    def __init__(self, histograms: NDArray[Any]) -> None:
        slots, width = _with_masses(histograms), emd_cpu.tile_width(histograms.dtype)
        n_tiles = math.ceil(len(slots) / width)
        self._tiles = aligned_empty((n_tiles, *slots.shape[1:], width), slots.dtype)
        self._tiles[:] = np.moveaxis(np.resize(slots, (n_tiles, width, *slots.shape[1:])), 1, -1)

    def compare(self, histograms: NDArray[Any], alpha: float = 1.0) -> NDArray[Any]:
        """Return a row of distances for each of these, with some padding at its end."""
        tiles = self._tiles
        distances = np.empty((len(histograms), len(tiles) * tiles.shape[-1]), tiles.dtype)
        slots = _with_masses(histograms.astype(tiles.dtype, copy=False))
        emd_cpu.emd_comparer(tiles.dtype)(slots, tiles, alpha, distances)
        return distances


def _with_masses(histograms: NDArray[Any]) -> NDArray[Any]:
    blocks = np.ascontiguousarray(histograms).reshape(len(histograms), -1, histograms.shape[-1])
    return np.concatenate([blocks, blocks.sum(axis=2, keepdims=True)], axis=2)
