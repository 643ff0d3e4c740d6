"""Types and helpers for Numba intrinsics, which write LLVM code by hand."""

import functools
import inspect
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import extending, types
from numba.core import base, cgutils, typing

INT32 = ir.IntType(32)

type Builder = ir.IRBuilder
type Value = ir.Value
#: An array in the generated code, with its `data`, `shape` and `strides`.
type Array = cgutils.Structure
type Intrinsic = tuple[typing.Signature, Callable[..., Value | None]]


def intrinsic(define: Callable[..., Intrinsic]) -> extending._Intrinsic:
    """Make a function that kernels can call out of one that writes its code.

    `define` is called at compile time with the *types* of the arguments. It returns the signature,
    and a function that is given a builder and the arguments' values, and emits the code.
    """

    @functools.wraps(define)
    def typer(_: typing.BaseContext, *kinds: types.Type) -> Intrinsic:
        signature, emit = define(*kinds)

        def lower(
            context: base.BaseContext, builder: Builder, _: object, values: Sequence[Value]
        ) -> Value:
            arguments = (
                context.make_array(kind)(context, builder, value)
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            )
            result = emit(builder, *arguments)
            return context.get_dummy_value() if result is None else result

        return signature, lower

    # Numba matches a call to the typer's parameters, after the first.
    names = "context", *inspect.signature(define).parameters
    parameters = [inspect.Parameter(name, inspect.Parameter.POSITIONAL_ONLY) for name in names]
    vars(typer).update(__signature__=inspect.Signature(parameters))
    return extending.intrinsic(prefer_literal=True)(typer)


def emit_address(builder: Builder, array: Array, offset: Value, kind: ir.Type) -> Value:
    """Emit a pointer to a value of any type that starts `offset` elements into an array."""
    return builder.bitcast(builder.gep(array.data, [offset]), kind.as_pointer())


def emit_broadcast(builder: Builder, value: Value, width: int) -> Value:
    """Emit a vector with `value` in every lane."""
    blank = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(blank, value, INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INT32, width)([0] * width))


def emit_maximum(builder: Builder, first: Value, second: Value) -> Value:
    """Emit the larger of two signed integers, lane by lane."""
    return builder.select(builder.icmp_signed(">", first, second), first, second)


def emit_call(builder: Builder, name: str, result: ir.Type, *operands: Value) -> Value:
    """Emit a call of one of LLVM's intrinsic functions."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)
