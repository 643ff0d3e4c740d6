"""The Earth Mover's Distance between circular histograms of unequal mass."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from mpxface._compute.devices import Device, choose_device
from mpxface._compute.threads import run_in_slices
from mpxface._utils.validation import check_real
from mpxface.exceptions import InputError
from mpxface.kernels import emd_cpu
from mpxface.kernels.simd import aligned_empty

_LEAST_BINS = 4
# About three milliseconds' work.
_TASK_BINS = 2**24
# Short histograms take more bytes for their pairs than for themselves.
_TASK_PAIRS = 2**24


def pairwise_emd_hat(
    A: ArrayLike,
    B: ArrayLike | None = None,
    *,
    alpha: float = 1.0,
    n_jobs: int | None = None,
    device: str = "cpu",
) -> NDArray[Any]:
    """Return the exact EMD-hat between each pair of circular histograms, in linear time.

    The Earth Mover's Distance is the least cost of moving one histogram's mass so that it becomes
    the other. EMD-hat also allows for totals that differ. Moving a unit of mass costs 1 to a
    neighbouring bin, and 2 to any other; the last bin and the first are neighbours. Each unit by
    which the totals differ costs 2 alpha.

    Parameters
    ----------
    A : array-like of shape (n_a, ..., n_bins)
        At least four bins, none negative. If a sample has several histograms, such as one for each
        block of an image, their distances are summed.
    B : array-like of shape (n_b, ..., n_bins), optional
        By default, A.
    alpha : float, default=1.0
        From 0.5 up, the distance is a metric.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where the kernel runs. The results are the same; see ``docs/gpu.md``.

    Returns
    -------
    ndarray of shape (n_a, n_b)
        float32, which is twice as fast, if both inputs are; otherwise float64.

    See Also
    --------
    emd_hat_flow : Which mass moves where.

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
    chosen = choose_device(device, n_jobs)
    gallery = EMDGallery(second.astype(dtype, copy=False), chosen)
    distances = np.empty((len(first), len(second)), dtype)

    def work(part: slice) -> None:
        distances[part] = gallery.compare(first[part], alpha)[:, : len(second)]

    step = chosen.task_scale * max(8, _TASK_BINS // second.size)
    run_in_slices(work, len(first), min(step, _TASK_PAIRS // len(second)), chosen.n_threads)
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

    See Also
    --------
    pairwise_emd_hat : The distance.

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
    emd_cpu.find_flow(pair[0], pair[1], flow)
    return flow


def check_histograms(histograms: ArrayLike, name: str) -> NDArray[Any]:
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

    def __init__(self, histograms: NDArray[Any], device: Device) -> None:
        kernels, self._dtype = device.kernels("emd"), histograms.dtype
        slots, width = _with_masses(histograms), kernels.tile_width(self._dtype)
        n_tiles = math.ceil(len(slots) / width)
        tiles = aligned_empty((n_tiles, *slots.shape[1:], width), self._dtype)
        tiles[:] = np.moveaxis(np.resize(slots, (n_tiles, width, *slots.shape[1:])), 1, -1)
        self._pieces, self._compare = device.keep(tiles), kernels.emd_comparer(self._dtype)

    def compare(self, histograms: NDArray[Any], alpha: float = 1.0) -> NDArray[Any]:
        """Return a row of distances for each of these, with some padding at its end."""
        slots, parts = _with_masses(histograms.astype(self._dtype, copy=False)), []
        for _, (tiles,) in self._pieces:
            parts.append(np.empty((len(slots), len(tiles) * tiles.shape[3]), self._dtype))
            self._compare(slots, tiles, alpha, parts[-1])
        return np.hstack(parts) if parts[1:] else parts[0]


def _with_masses(histograms: NDArray[Any]) -> NDArray[Any]:
    blocks = np.ascontiguousarray(histograms).reshape(len(histograms), -1, histograms.shape[-1])
    return np.concatenate([blocks, blocks.sum(axis=2, keepdims=True)], axis=2)
