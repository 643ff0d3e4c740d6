"""Explicit vectors for Numba, whose auto-vectoriser does not keep reductions in registers.

Vectors hold int32, float32 or float64, and take +, -, * and /. The operations are portable LLVM
code. Offsets count elements from the start of a C-ordered array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import DataModelManager
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from mpxface.kernels.codegen import (
    INT32,
    Builder,
    Context,
    Intrinsic,
    Signature,
    TypingContext,
    Value,
    Values,
    emit_broadcast,
    emit_call,
    emit_maximum,
    unpack_arrays,
)

# What Numba compiles for, which follows NUMBA_CPU_NAME and NUMBA_CPU_FEATURES.
_FEATURES = set(cpu_target.target_context.codegen().magic_tuple()[2].split(","))

#: Whether one instruction multiplies pairs of int16 and adds the products (x86's pmaddwd).
HAS_PAIR_MULTIPLY = {"+avx2", "+fma"} <= _FEATURES
#: Whether one instruction looks bytes up in a table of 128 (x86's vpermi2b).
HAS_BYTE_PERMUTE = "+avx512vbmi" in _FEATURES
#: 32-bit values per vector register.
LANES = 16 if "+avx512bw" in _FEATURES else 8 if "+avx" in _FEATURES else 4

_CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Allocate an array that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    """The Numba type of `width` values held in registers."""

    def __init__(self, dtype: types.Number, width: int) -> None:
        self.dtype = dtype
        self.width = width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


def _define_operator(operation: Callable[..., object], for_floats: str, for_ints: str) -> None:
    @intrinsic
    def apply(_: TypingContext, first: Vector, second: Vector) -> Intrinsic:
        def emit(
            context: Context, builder: Builder, signature: Signature, arguments: Values
        ) -> Value:
            name = for_floats if first.dtype in types.real_domain else for_ints
            return getattr(builder, name)(*arguments)

        return first(first, first), emit

    @overload(operation)
    def for_vectors(first, second):  # type: ignore[no-untyped-def]
        if isinstance(first, Vector) and first == second:
            return lambda first, second: apply(first, second)
        return None


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv")


def _address(
    context: Context, builder: Builder, signature: Signature, arguments: Values, vector: Vector
) -> Value:
    """Point to the vector that starts at an offset, the second argument, in the first."""
    (array,) = unpack_arrays(context, builder, signature, arguments)
    element = builder.gep(array.data, [arguments[1]])
    return builder.bitcast(element, context.get_value_type(vector).as_pointer())


@intrinsic(prefer_literal=True)
def load(
    _: TypingContext, array: types.Array, offset: types.Integer, width: types.IntegerLiteral
) -> Intrinsic:
    """Read `width` values, a compile-time constant, starting at `offset`."""
    vector = Vector(array.dtype, width.literal_value)

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return builder.load(_address(context, builder, signature, arguments, vector), align=4)

    return vector(array, types.intp, width), emit


@intrinsic
def store(_: TypingContext, array: types.Array, offset: types.Integer, vector: Vector) -> Intrinsic:
    """Write a vector's bits starting at `offset`."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        address = _address(context, builder, signature, arguments, vector)
        builder.store(arguments[2], address, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, vector), emit


@intrinsic
def copy(
    _: TypingContext,
    source: types.Array,
    start: types.Integer,
    target: types.Array,
    offset: types.Integer,
    count: types.Integer,
) -> Intrinsic:
    """Copy `count` elements of any type, faster than a short loop's vector and scalar parts do."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        arrays = unpack_arrays(context, builder, signature, arguments)
        origin = builder.gep(arrays[0].data, [arguments[1]])
        destination = builder.gep(arrays[1].data, [arguments[3]])
        cgutils.raw_memcpy(builder, destination, origin, arguments[4], source.dtype.bitwidth // 8)
        return context.get_dummy_value()

    return types.none(source, types.intp, target, types.intp, types.intp), emit


@intrinsic
def prefetch(
    _: TypingContext, array: types.Array, start: types.Integer, stop: types.Integer
) -> Intrinsic:
    """Ask for a run of 32-bit values to be brought into cache. It may lie outside the array."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        hints = [INT32(0), INT32(2), INT32(1)]  # Data, to be read, into the level-2 cache.
        data = unpack_arrays(context, builder, signature, arguments)[0].data
        line = cgutils.intp_t(_CACHE_LINE // 4)
        with cgutils.for_range_slice(builder, *arguments[1:], line) as (offset, _):
            address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
            emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)
        return context.get_dummy_value()

    return types.none(array, types.intp, types.intp), emit


@intrinsic(prefer_literal=True)
def full(_: TypingContext, width: types.IntegerLiteral, value: types.Number) -> Intrinsic:
    """Make a vector with `value` in each of `width` lanes."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return emit_broadcast(builder, arguments[1], width.literal_value)

    dtype = types.float32 if isinstance(value, types.Float) else types.int32
    return Vector(dtype, width.literal_value)(width, dtype), emit


@intrinsic
def full_like(_: TypingContext, vector: Vector, value: types.Number) -> Intrinsic:
    """Make a vector of the same type as another, with `value` in each lane."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return emit_broadcast(builder, arguments[1], vector.width)

    return vector(vector, vector.dtype), emit


@intrinsic
def absolute(_: TypingContext, vector: Vector) -> Intrinsic:
    """Take the magnitude of each float."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        name = f"llvm.fabs.v{vector.width}f{vector.dtype.bitwidth}"
        return emit_call(builder, name, arguments[0].type, *arguments)

    return vector(vector), emit


@intrinsic
def maximum(_: TypingContext, first: Vector, second: Vector) -> Intrinsic:
    """Take the larger integer in each lane."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return emit_maximum(builder, *arguments)

    return first(first, first), emit


@intrinsic(prefer_literal=True)
def maximum_of_rows(
    _: TypingContext,
    array: types.Array,
    rows: types.Array,
    start: types.Integer,
    stop: types.Integer,
    width: types.IntegerLiteral,
) -> Intrinsic:
    """Take each lane's maximum over the rows `rows[start:stop]` of an array `width` values wide.

    With no rows, the result is the lowest int32.
    """
    vector = Vector(array.dtype, width.literal_value)

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        vector_type = context.get_value_type(vector)
        data, indices = (a.data for a in unpack_arrays(context, builder, signature, arguments))
        vectors = builder.bitcast(data, vector_type.as_pointer())
        largest = cgutils.alloca_once_value(builder, vector_type([-(2**31)] * vector.width))
        with cgutils.for_range(builder, arguments[3], start=arguments[2]) as loop:
            row = builder.load(builder.gep(indices, [loop.index]))
            values = builder.load(builder.gep(vectors, [row]), align=4)
            builder.store(emit_maximum(builder, builder.load(largest), values), largest)
        return builder.load(largest)

    return vector(array, rows, types.intp, types.intp, width), emit


@intrinsic
def square_root(_: TypingContext, vector: Vector) -> Intrinsic:
    """Take the square root of each float."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return emit_call(builder, f"llvm.sqrt.v{vector.width}f32", arguments[0].type, *arguments)

    return vector(vector), emit


@intrinsic
def multiply_add(_: TypingContext, first: Vector, second: Vector, addend: Vector) -> Intrinsic:
    """Take `first * second + addend` of floats, rounded once where the processor can."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        name = f"llvm.fmuladd.v{first.width}f{first.dtype.bitwidth}"
        return emit_call(builder, name, arguments[0].type, *arguments)

    return first(first, first, first), emit


@intrinsic
def add_pair_products(_: TypingContext, total: Vector, first: Vector, second: Vector) -> Intrinsic:
    """Take each int32 lane as two int16s, and add the products of both to `total`."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        # LLVM knows this pattern as x86's pmaddwd.
        shorts, wide = (ir.VectorType(ir.IntType(bits), 2 * total.width) for bits in (16, 32))
        products = builder.mul(
            *(builder.sext(builder.bitcast(a, shorts), wide) for a in arguments[1:])
        )
        places = (arguments[0].type(list(range(start, 2 * total.width, 2))) for start in (0, 1))
        halves = (builder.shuffle_vector(products, products, each) for each in places)
        return builder.add(arguments[0], builder.add(*halves))

    return total(total, total, total), emit


@intrinsic
def least_lane(_: TypingContext, vector: Vector) -> Intrinsic:
    """Take the least of a vector's floats, none of which may be negative."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        # Such floats are in the order of their bits, and integers compare faster.
        bits = builder.bitcast(arguments[0], ir.VectorType(INT32, vector.width))
        least = emit_call(builder, f"llvm.vector.reduce.smin.v{vector.width}i32", INT32, bits)
        return builder.bitcast(least, ir.FloatType())

    return types.float32(vector), emit


@intrinsic
def truncate(_: TypingContext, vector: Vector) -> Intrinsic:
    """Round each float towards zero, to an int32."""
    integers = Vector(types.int32, vector.width)

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return builder.fptosi(arguments[0], context.get_value_type(integers))

    return integers(vector), emit


@intrinsic
def to_float(_: TypingContext, vector: Vector) -> Intrinsic:
    """Convert each int32 to a float32."""
    floats = Vector(types.float32, vector.width)

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return builder.sitofp(arguments[0], context.get_value_type(floats))

    return floats(vector), emit


@intrinsic
def where_greater(
    _: TypingContext, first: Vector, second: Vector, if_greater: Vector, otherwise: Vector
) -> Intrinsic:
    """Choose between two vectors by `first > second`, lane by lane."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        compare = builder.fcmp_ordered if first.dtype in types.real_domain else builder.icmp_signed
        return builder.select(compare(">", *arguments[:2]), *arguments[2:])

    return if_greater(first, first, if_greater, if_greater), emit


@intrinsic
def odd_lanes(_: TypingContext, vector: Vector) -> Intrinsic:
    """Make an int64 whose bit i is set where lane i is odd."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        flags = builder.trunc(arguments[0], ir.VectorType(cgutils.bool_t, vector.width))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.width)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def count_bits(_: TypingContext, value: types.Integer) -> Intrinsic:
    """Count the set bits of an int64."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit
