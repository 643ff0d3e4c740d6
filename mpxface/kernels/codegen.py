"""Types and helpers for Numba intrinsics, which write LLVM code by hand.

An intrinsic is called at compile time with the *types* of its arguments. It returns its signature,
and a function that is given the arguments' LLVM values and emits the code.
"""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.core import base, cgutils, typing

INT32 = ir.IntType(32)

type TypingContext = typing.BaseContext
type Context = base.BaseContext
type Signature = typing.Signature
type Builder = ir.IRBuilder
type Value = ir.Value
type Values = Sequence[Value]
type Intrinsic = tuple[Signature, Callable[[Context, Builder, Signature, Values], Value]]


def unpack_arrays(
    context: Context, builder: Builder, signature: Signature, arguments: Values
) -> list[cgutils.Structure]:
    """Return those of an intrinsic's arguments that are arrays, with their `data` and `shape`."""
    return [
        context.make_array(kind)(context, builder, argument)
        for kind, argument in zip(signature.args, arguments, strict=True)
        if isinstance(kind, types.Array)
    ]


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
