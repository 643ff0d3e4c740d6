"""The one place that chooses between the CPU's kernels and the GPU's.

Twin kernels take the same arguments and give the same bits, so the code above them is written once,
for a `Device`.
"""

import importlib
import math
import sys
import warnings
from dataclasses import dataclass
from types import ModuleType
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mpxface._compute.threads import count_threads
from mpxface._utils.batches import batch_slices
from mpxface._utils.validation import check_device
from mpxface.exceptions import DeviceError
from mpxface.kernels.simd import LANES, aligned_empty
from mpxface.kernels.typing import DeviceArray, Pieces

type Family = Literal["emd", "lbp", "macropixel", "runtime", "shepard", "soft_votes"]

_PIECE_BYTES = 2**28
# What galleries leave free on a GPU, for tables and for the pieces that did not fit.
_WORKING_BYTES = 2**31
_WIDEST_BLOCK = 512


@dataclass(frozen=True)
class Device:
    """The CPU, and how many threads hand it work."""

    n_threads: int
    name: ClassVar[str] = "cpu"
    #: How many times larger a task has to be than one that keeps a CPU core busy.
    task_scale: ClassVar[int] = 1

    def kernels(self, family: Family) -> ModuleType:
        """Return this device's module of a family of kernels."""
        return importlib.import_module(f"mpxface.kernels.{family}_{self.name}")

    def block_width(self, n_items: int, most: int) -> int:
        """Return how many items a kernel should take side by side: if possible, `most` or fewer."""
        return LANES

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        """Allocate an array that only kernels will touch."""
        return aligned_empty(shape, dtype)

    def put(self, array: NDArray[Any]) -> DeviceArray:
        """Return an array that kernels can read many times without its being copied again."""
        return array

    def get(self, array: DeviceArray) -> NDArray[Any]:
        """Return one of the device's arrays for NumPy to read."""
        return array if isinstance(array, np.ndarray) else array.copy_to_host()

    def keep(self, *arrays: NDArray[Any]) -> Pieces:
        """Store a gallery's arrays, which have the same length, for any number of calls."""
        return [(0, list(arrays))]


class CudaDevice(Device):
    """Numba's current GPU, or its simulator."""

    name = "cuda"
    task_scale = 64

    @property
    def _runtime(self) -> ModuleType:
        return self.kernels("runtime")

    def block_width(self, n_items: int, most: int) -> int:
        """Share the items evenly between as few blocks of whole warps as will do."""
        warp = self._runtime.WARP
        n_warps, most_warps = math.ceil(n_items / warp), max(1, min(most, _WIDEST_BLOCK) // warp)
        return warp * math.ceil(n_warps / math.ceil(n_warps / most_warps))

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> DeviceArray:
        """Allocate on the GPU."""
        return self._runtime.empty(shape, dtype)

    def put(self, array: NDArray[Any]) -> DeviceArray:
        """Copy to the GPU."""
        return self._runtime.upload(array)

    def keep(self, *arrays: NDArray[Any]) -> Pieces:
        """Put as many pieces on the GPU as fit. The rest are copied whenever they are read."""
        row_bytes = sum(array[:1].nbytes for array in arrays)
        room = self._runtime.free_bytes() - _WORKING_BYTES
        pieces: Pieces = []
        for rows in batch_slices(len(arrays[0]), _PIECE_BYTES // row_bytes):
            parts = [array[rows] for array in arrays]
            room -= len(parts[0]) * row_bytes
            pieces.append((rows.start, [self.put(part) if room >= 0 else part for part in parts]))
        return pieces


def choose_device(name: object, n_jobs: int | None = None) -> Device:
    """Return the device that a user names, or raise if it cannot be used."""
    check_device(name)
    n_threads = count_threads(n_jobs)
    if name == "cpu":
        return Device(n_threads)
    if lack := _what_cuda_lacks():
        raise DeviceError(f"device='cuda' is not available: {lack}, or use device='cpu'.")
    return CudaDevice(1)


def _what_cuda_lacks() -> str | None:
    install = "Install mpxface with its cuda extra (pip install '.[cuda]' in its folder)"
    if sys.version_info >= (3, 15):
        install = f"It has no build for this Python, so the GPU needs Python 3.14. {install} there"
    try:
        from numba import config, cuda

        if config.ENABLE_CUDASIM:
            return None
        # The CUDA target that is built into Numba cannot compile min and max.
        if cuda.implementation != "NVIDIA":
            return f"numba-cuda is not installed. {install}"
        if cuda.is_available():
            return None
    except ImportError as error:
        return f"numba-cuda cannot be imported ({error}). {install}"
    return "no NVIDIA GPU was found. Check that nvidia-smi lists one"


class DeviceMixin:
    """Lets an estimator that was fitted on a GPU go on working where there is none."""

    device: str
    n_jobs: int | None
    _fitted_on: str | None = None

    def _device_for_fitting(self) -> Device:
        device = choose_device(self.device, self.n_jobs)
        self._fitted_on = device.name
        return device

    def _device_once_fitted(self) -> Device:
        if self.device == self._fitted_on == "cuda" and _what_cuda_lacks():
            warnings.warn(
                "This model was fitted on a GPU and there is none here, so it runs on the CPU, "
                "with the same results. Call set_params(device='cpu') to say that this is meant.",
                stacklevel=1,
            )
            return choose_device("cpu", self.n_jobs)
        return choose_device(self.device, self.n_jobs)
