"""The arrays that kernels take, and what a CPU module and its CUDA twin must both offer."""

from collections.abc import Callable
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray


class GpuArray(Protocol):
    """An array in a GPU's memory. Numba and its simulator each have a class of their own."""

    shape: tuple[int, ...]
    size: int
    ndim: int
    dtype: np.dtype[Any]
    view: Callable[[DTypeLike], Self]
    reshape: Callable[..., Self]
    ravel: Callable[[], Self]
    copy_to_host: Callable[[], NDArray[Any]]

    def __len__(self) -> int: ...
    def __getitem__(self, index: object) -> Any: ...
    def __setitem__(self, index: object, value: object) -> None: ...


#: An array on either device. A CUDA kernel copies one of NumPy's over at each launch.
type DeviceArray = NDArray[Any] | GpuArray

#: Consecutive rows of some arrays, each time with the number of the first.
type Pieces = list[tuple[int, list[DeviceArray]]]

#: A compiled function that writes its results into its last arguments.
type KernelFunction = Callable[..., None]


class MacropixelKernels(Protocol):
    """`macropixel_cpu` or `macropixel_cuda`."""

    PAIRS_PIXELS: bool
    fill_table: KernelFunction
    cast_votes: KernelFunction
    count_errors: KernelFunction


class SoftVoteKernels(Protocol):
    """`soft_votes_cpu` or `soft_votes_cuda`."""

    sum_similarities: KernelFunction
    cast_soft_votes: KernelFunction
    vote_leaving_one_out: KernelFunction


class LBPKernels(Protocol):
    """`lbp_cpu` or `lbp_cuda`."""

    pattern_coder: Callable[[np.dtype[Any]], KernelFunction]


class EMDKernels(Protocol):
    """`emd_cpu` or `emd_cuda`."""

    tile_width: Callable[[np.dtype[Any]], int]
    emd_comparer: Callable[[np.dtype[Any]], KernelFunction]


class ShepardKernels(Protocol):
    """`shepard_cpu` or `shepard_cuda`."""

    compare_bytes: KernelFunction
    compare_floats: KernelFunction
