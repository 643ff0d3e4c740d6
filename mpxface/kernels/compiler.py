"""Compile kernels on first use, and keep them in Numba's disk cache."""

import contextlib
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources

import numba
from numba import types
from numba.core.dispatcher import Dispatcher

# Numba notices edits only in the file that defines a kernel, but ours inline each other's helpers.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(
        source.read_bytes()
        for source in sorted(resources.files("mpxface.kernels").iterdir(), key=str)
        if source.name.endswith(".py")
    )
).hexdigest()[:10]

_compiling = threading.Lock()


def reads(dtype: types.Type, ndim: int) -> types.Array:
    """Return the type of a C-ordered array argument, which may be read-only."""
    return types.Array(dtype, ndim, "C", readonly=True)


def writes(dtype: types.Type, ndim: int) -> types.Array:
    """Return the type of a C-ordered array argument that the kernel writes to."""
    return types.Array(dtype, ndim, "C")


def kernel[**Arguments, Result](
    *argument_types: types.Type, variant: str = ""
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function a GIL-free kernel with one signature, compiled at its first call.

    Parameters
    ----------
    *argument_types : numba types
        The only argument types that the kernel accepts.
    variant : str, optional
        Tells apart closures of the same function. Each gets cache files of its own, because
        processes that add to one Numba cache index at once can overwrite each other's code.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        dispatcher = numba.njit(nogil=True, error_model="numpy")(name_for_cache(function, variant))
        ready = False

        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            nonlocal ready
            if not ready:
                # Ctrl-C lands on the main thread, and inside LLVM's callbacks it would be lost.
                with _compiling, ThreadPoolExecutor(1) as compiler:
                    if not ready:
                        compiler.submit(compile_once, dispatcher, argument_types).result()
                        ready = True
            return dispatcher(*arguments, **keywords)

        call.__doc__ = function.__doc__
        return call

    return decorate


def name_for_cache[Function: Callable[..., object]](function: Function, variant: str) -> Function:
    """Rename a function so that its cache files are its own, and of these sources."""
    function.__qualname__ = f"{function.__name__}{variant}_{_SOURCE_DIGEST}"
    return function


def compile_once(dispatcher: Dispatcher, argument_types: tuple[types.Type, ...]) -> None:
    """Give a dispatcher its only signature, from the disk cache if that has it."""
    if dispatcher.signatures:
        return
    # Numba raises this when it finds no folder to write to; the kernel then lives in memory.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    dispatcher.compile(argument_types)
    dispatcher.disable_compile()
