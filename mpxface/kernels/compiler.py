"""Compile kernels on first use, and keep them in Numba's disk cache."""

import contextlib
import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from types import GenericAlias
from typing import Any, get_args

import numba
import numpy as np
from numba import types
from numba.core.dispatcher import Dispatcher
from numpy.typing import DTypeLike

# Numba notices edits only in the file that defines a kernel, but ours inline each other's helpers.
_SOURCE_DIGEST = hashlib.sha256(
    b"".join(
        source.read_bytes()
        for source in sorted(resources.files("mpxface.kernels").iterdir(), key=str)
        if source.name.endswith(".py")
    )
).hexdigest()[:10]

_compiling = threading.Lock()


def kernel[**Arguments, Result](
    dtype: DTypeLike | None = None, settings: tuple[int, ...] = ()
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function a GIL-free kernel, compiled at its first call for its annotated types only.

    Parameters
    ----------
    dtype : dtype, optional
        What `Any` stands for in the annotations; see `mpxface.kernels.typing`.
    settings : tuple of int, optional
        Whatever else tells apart closures of the same function. Each gets cache files of its own,
        because processes that add to one Numba cache index at once can overwrite each other's code.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        name_for_cache(function, dtype, settings)
        dispatcher = numba.njit(function, nogil=True, error_model="numpy")
        signature, ready = argument_types(function, dtype), False

        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            nonlocal ready
            if not ready:
                # Ctrl-C lands on the main thread, and inside LLVM's callbacks it would be lost.
                with _compiling, ThreadPoolExecutor(1) as compiler:
                    if not ready:
                        compiler.submit(compile_once, dispatcher, signature).result()
                        ready = True
            return dispatcher(*arguments, **keywords)

        call.__doc__ = function.__doc__
        return call

    return decorate


def argument_types(
    function: Callable[..., object], dtype: DTypeLike | None
) -> tuple[types.Type, ...]:
    """Return the Numba types that a kernel's annotations stand for."""

    def translate(annotation: type | GenericAlias) -> types.Type:
        if isinstance(annotation, type):
            return numba.from_dtype(np.dtype(annotation))
        (own_dtype,) = get_args(annotation)
        _, ndim, role = get_args(annotation.__value__)
        element = numba.from_dtype(np.dtype(dtype if own_dtype is Any else own_dtype))
        return types.Array(element, ndim, "C", readonly=role == "in") if ndim else element

    annotations = function.__annotations__
    return tuple(translate(annotations[name]) for name in annotations if name != "return")


def name_for_cache(
    function: Callable[..., object], dtype: DTypeLike | None, settings: tuple[int, ...]
) -> None:
    """Rename a function so that its cache files are its own, and of these sources."""
    variant = settings if dtype is None else (np.dtype(dtype), *settings)
    function.__qualname__ = "_".join(map(str, (function.__name__, *variant, _SOURCE_DIGEST)))


def compile_once(dispatcher: Dispatcher, signature: tuple[types.Type, ...]) -> None:
    """Give a dispatcher its only signature, from the disk cache if that has it."""
    if dispatcher.signatures:
        return
    # Numba raises this when it finds no folder to write to; the kernel then lives in memory.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    dispatcher.compile(signature)
    dispatcher.disable_compile()
