"""The arrays that kernels take.

A kernel is compiled for what its annotations say. `In3D[np.float32]` is a C-ordered array of three
dimensions, which may be read-only, and `Out3D` is one that the kernel writes to. A dtype of `Any`
is the one given to the `kernel` decorator. An `int` or a `float` has 64 bits.
"""

from collections.abc import Callable
from typing import Annotated, Any, Protocol, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

type In1D[T: np.generic] = Annotated[NDArray[T], 1, "in"]
type In2D[T: np.generic] = Annotated[NDArray[T], 2, "in"]
type In3D[T: np.generic] = Annotated[NDArray[T], 3, "in"]
type In4D[T: np.generic] = Annotated[NDArray[T], 4, "in"]
type Out1D[T: np.generic] = Annotated[NDArray[T], 1, "out"]
type Out2D[T: np.generic] = Annotated[NDArray[T], 2, "out"]
type Out3D[T: np.generic] = Annotated[NDArray[T], 3, "out"]
type Out4D[T: np.generic] = Annotated[NDArray[T], 4, "out"]
#: A number that the kernel takes as a float of this dtype.
type Scalar[T: np.floating] = Annotated[float, 0, "in"]

#: What a kernel hands to its helpers, which Numba compiles for whatever they are given.
type Floats = NDArray[np.float32]
type Ints = NDArray[np.int32]


class GpuArray(Protocol):
    """An array in a GPU's memory. Numba and its simulator each have a class of their own."""

    shape: tuple[int, ...]
    size: int
    view: Callable[[DTypeLike], Self]
    reshape: Callable[..., Self]
    ravel: Callable[[], Self]
    copy_to_host: Callable[[], NDArray[Any]]

    def __len__(self) -> int: ...
    def __getitem__(self, index: object) -> Any: ...


#: An array on either device. A CUDA kernel copies one of NumPy's over at each launch.
type DeviceArray = NDArray[Any] | GpuArray

#: Consecutive rows of some arrays, each time with the number of the first.
type Pieces = list[tuple[int, list[DeviceArray]]]

#: A compiled function that writes its results into its last arguments.
type KernelFunction = Callable[..., None]
