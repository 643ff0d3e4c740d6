"""Compile and launch CUDA kernels, on a GPU or in Numba's simulator.

Every kernel runs on a line of blocks of one warp each. The simulator has no warp operations, and in
such a block a barrier costs next to nothing. Indices in hot loops are cast to unsigned types, which
spares them the test for a negative index.
"""

import contextlib
import operator
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numba import config, cuda, types
from numpy.typing import DTypeLike, NDArray

from mpxface.exceptions import DeviceError
from mpxface.kernels.compiler import argument_types, compile_once, name_for_cache
from mpxface.kernels.typing import GpuArray

WARP = 32
IS_SIMULATED = bool(config.ENABLE_CUDASIM)

# The compilers fuse a plain product with any sum that follows it, which would round differently
# from the CPU. `multiply` and `fused_multiply_add` say which is meant.
if IS_SIMULATED:
    inlined = cuda.jit(device=True)
    multiply = multiply_doubles = operator.mul

    def fused_multiply_add(first: float, second: float, addend: float) -> np.float32:
        """Round a float32 product and sum once, as a GPU does and the simulator's fma does not."""
        return np.float32(float(first) * float(second) + float(addend))

else:
    from numba.cuda.libdevice import dmul_rn, fmaf_rn, fmul_rn

    inlined = cuda.jit(device=True, forceinline=True)
    multiply, multiply_doubles, fused_multiply_add = fmul_rn, dmul_rn, fmaf_rn

# The simulator runs one kernel at a time.
_launching = threading.Lock()

type Step[State] = Callable[[int, State], None]


def unroll[State](step: Step[State], count: int) -> Step[State]:
    """Return a device function that does `step(i, state)` for `count` values of i from its own.

    The compiler gives up on unrolling long loops, and Numba has no pragma to insist.
    """
    last, earlier = count - 1, unroll(step, count - 1) if count > 1 else step

    @inlined
    def run(first: int, state: State) -> None:
        earlier(first, state)
        step(first + last, state)

    return run if last else step


@contextlib.contextmanager
def _explaining_lack_of_memory() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Numba and cuda.core each have a class of their own for the driver's errors.
        if "CUDA_ERROR_OUT_OF_MEMORY" not in str(error):
            raise
        raise DeviceError(
            "The GPU is out of memory. Close other programs that use it (nvidia-smi lists them), "
            "or use device='cpu'."
        ) from error


@_explaining_lack_of_memory()
def empty(shape: tuple[int, ...], dtype: DTypeLike) -> GpuArray:
    """Allocate an array on the GPU."""
    return cuda.device_array(shape, np.dtype(dtype))


@_explaining_lack_of_memory()
def upload(array: NDArray[Any]) -> GpuArray:
    """Copy an array to the GPU, in C order."""
    # Flattening also drops any stride of zero, which Numba would take for another layout.
    return cuda.to_device(array.ravel().reshape(array.shape))


@_explaining_lack_of_memory()
def describe() -> str:
    """Name the GPU."""
    return "Numba's CUDA simulator" if IS_SIMULATED else str(cuda.get_current_device().name)


@_explaining_lack_of_memory()
def free_bytes() -> float:
    """Return how much of the GPU's memory is unused."""
    return cuda.current_context().get_memory_info().free


class Kernel:
    """A function for the GPU, with one signature, compiled at its first launch."""

    def __init__(
        self, function: Callable[..., None], dtype: DTypeLike | None, settings: tuple[int, ...]
    ) -> None:
        name_for_cache(function, dtype, settings)
        self.function = function
        self.argument_types = argument_types(function, dtype)
        self._dispatcher = cuda.jit(function)
        # Whether the kernel writes is for `launch` to know. Arrays on a GPU are never read-only.
        self.signature = tuple(
            kind.copy(readonly=False) if isinstance(kind, types.Array) else kind
            for kind in self.argument_types
        )

    @_explaining_lack_of_memory()
    def launch(self, n_blocks: int, *arguments: object) -> None:
        """Run the kernel. NumPy arrays are copied to the GPU, and back if it writes to them."""
        with _launching, warnings.catch_warnings():
            warnings.filterwarnings("ignore", r".*Grid size \d+ will likely result")
            if not IS_SIMULATED:
                compile_once(self._dispatcher, self.signature)
            placed = list(map(_place, arguments, self.argument_types, strict=True))
            self._dispatcher[int(n_blocks), WARP](*placed)
            for argument, copy, kind in zip(arguments, placed, self.argument_types, strict=True):
                if isinstance(argument, np.ndarray) and kind.mutable:
                    argument[...] = copy.copy_to_host()


def _place(argument: Any, kind: types.Type) -> Any:
    if not isinstance(kind, types.Array):
        return np.dtype(kind.name).type(argument)
    # The simulator checks no types, so a test there would otherwise pass where a GPU fails.
    if (argument.dtype.name, argument.ndim) != (kind.dtype.name, kind.ndim):
        raise TypeError(f"The kernel takes {kind}, not {argument.ndim}-d {argument.dtype}.")
    return upload(argument) if isinstance(argument, np.ndarray) else argument


def kernel(
    dtype: DTypeLike | None = None, settings: tuple[int, ...] = ()
) -> Callable[[Callable[..., None]], Kernel]:
    """Do for the GPU what `mpxface.kernels.compiler.kernel` does for the CPU."""
    return lambda function: Kernel(function, dtype, settings)
