"""Shepard's similarity."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array

from mpxface._compute.devices import Device, choose_device
from mpxface._compute.threads import run_tasks
from mpxface._utils.batches import batch_slices
from mpxface._utils.grey import as_bytes
from mpxface.exceptions import InputError
from mpxface.kernels import shepard_cpu
from mpxface.kernels.simd import aligned_empty
from mpxface.kernels.typing import DeviceArray, Pieces

# A task keeps its gallery rows in the level-2 cache, and reads about a millisecond's bytes.
_GALLERY_BYTES, _TASK_BYTES = 2**18, 2**25
# Short rows take more bytes for their pairs than for themselves.
_TASK_PAIRS = 2**24


def pairwise_shepard(
    A: ArrayLike, B: ArrayLike | None = None, *, n_jobs: int | None = None, device: str = "cpu"
) -> NDArray[np.float64]:
    """Return the sum of ``exp(-|a - b|)`` over the elements of each pair of rows.

    It is a similarity: equal rows score their length, and an element that is far off costs no more
    than one that is a little off. Values are not rescaled. Whole numbers from 0 to 255 take a far
    faster path, on which each term is within 2.4e-7.

    Parameters
    ----------
    A : array-like of shape (n_a, n_features)
    B : array-like of shape (n_b, n_features), optional
        By default, A.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where the kernel runs. The results are the same; see ``docs/gpu.md``.

    Returns
    -------
    ndarray of shape (n_a, n_b)

    Examples
    --------
    >>> pairwise_shepard([[0, 9]], [[0, 9], [1, 200]]).round(3)
    array([[2.   , 0.368]])
    """
    first = check_array(A, input_name="A")
    second = first if B is None else check_array(B, input_name="B")
    if first.shape[1] != second.shape[1]:
        raise InputError(f"Rows of A have {first.shape[1]} features, and of B {second.shape[1]}.")
    return ShepardGallery(second).compare(first, choose_device(device, n_jobs))


class ShepardGallery:
    """Checked rows, laid out once for any number of comparisons."""

    def __init__(self, rows: NDArray[Any]) -> None:
        octets = as_bytes(rows)
        self._rows = np.ascontiguousarray(rows, float) if octets is None else _pad(octets, 0)
        self._kept: dict[str, Pieces] = {}

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_kept": {}}

    def compare(self, probes: NDArray[Any], device: Device) -> NDArray[np.float64]:
        """Return (n_probes, n_rows) similarities."""
        gallery, kernels = self._rows, device.kernels("shepard")
        if gallery.dtype == np.int8 and (octets := as_bytes(probes)) is not None:
            # Padding is as far from the gallery's as can be, and so adds nothing.
            compare, probes = kernels.compare_bytes, _pad(octets, 255)
        else:
            compare, probes = kernels.compare_floats, np.ascontiguousarray(probes, float)
        if gallery.dtype != probes.dtype:
            pieces = device.keep(gallery[:, : probes.shape[1]] + 128.0)
        else:
            pieces = self._kept[device.name] = self._kept.get(device.name) or device.keep(gallery)
        out, scale = np.empty((len(probes), len(gallery))), device.task_scale
        n_rows = min(max(1, scale * _GALLERY_BYTES // probes[0].nbytes), len(gallery))
        n_probes = min(scale**2 * _TASK_BYTES // probes[0].nbytes, _TASK_PAIRS) // n_rows
        parts = [
            (rows[part], first + part.start)
            for first, (rows,) in pieces
            for part in batch_slices(len(rows), n_rows)
        ]

        def work(task: tuple[slice, tuple[DeviceArray, int]]) -> None:
            batch, (rows, first) = task
            compare(probes[batch], rows, first, out[batch])

        tasks = itertools.product(batch_slices(len(probes), n_probes), parts)
        run_tasks(work, tasks, device.n_threads)
        return out


def _pad(rows: NDArray[np.uint8], value: int) -> NDArray[np.int8]:
    """Return bytes less 128, since signed ones take an instruction fewer to compare."""
    n_features = rows.shape[1]
    padded = aligned_empty((len(rows), n_features + -n_features % shepard_cpu.WIDTH), np.uint8)
    padded[:, :n_features], padded[:, n_features:] = rows, value
    padded ^= 128
    return padded.view(np.int8)
