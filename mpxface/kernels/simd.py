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
from numba.extending import models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from mpxface.kernels import codegen
from mpxface.kernels.codegen import INT32, Array, Builder, Intrinsic, Value, intrinsic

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
        self.holds_floats = dtype in types.real_domain
        self.llvm_type = ir.VectorType(cpu_target.target_context.get_value_type(dtype), width)
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


def _define_operator(operation: Callable[..., object], for_floats: str, for_ints: str) -> None:
    @intrinsic
    def apply(first: Vector, second: Vector) -> Intrinsic:
        emit = getattr(ir.IRBuilder, for_floats if first.holds_floats else for_ints)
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


def _float_function(name: str, vector: Vector, n_operands: int) -> Intrinsic:
    """Apply one of LLVM's functions of floats to each lane."""

    def emit(builder: Builder, *operands: Value) -> Value:
        function = f"llvm.{name}.v{vector.width}f{vector.dtype.bitwidth}"
        return codegen.emit_call(builder, function, vector.llvm_type, *operands)

    return vector(*[vector] * n_operands), emit


@intrinsic
def load(array: types.Array, offset: types.Integer, width: types.IntegerLiteral) -> Intrinsic:
    """Read `width` values, a compile-time constant, starting at `offset`."""
    vector = Vector(array.dtype, width.literal_value)

    def emit(builder: Builder, array: Array, offset: Value, _: Value) -> Value:
        return builder.load(codegen.emit_address(builder, array, offset, vector.llvm_type), align=4)

    return vector(array, types.intp, width), emit


@intrinsic
def store(array: types.Array, offset: types.Integer, vector: Vector) -> Intrinsic:
    """Write a vector's bits starting at `offset`."""

    def emit(builder: Builder, array: Array, offset: Value, lanes: Value) -> None:
        builder.store(lanes, codegen.emit_address(builder, array, offset, lanes.type), align=4)

    return types.none(array, types.intp, vector), emit


@intrinsic
def copy(
    source: types.Array,
    start: types.Integer,
    target: types.Array,
    offset: types.Integer,
    count: types.Integer,
) -> Intrinsic:
    """Copy `count` elements of any type, faster than a short loop's vector and scalar parts do."""
    itemsize = source.dtype.bitwidth // 8

    def emit(
        builder: Builder, source: Array, start: Value, target: Array, offset: Value, count: Value
    ) -> None:
        origin, destination = builder.gep(source.data, [start]), builder.gep(target.data, [offset])
        cgutils.raw_memcpy(builder, destination, origin, count, itemsize)

    return types.none(source, types.intp, target, types.intp, types.intp), emit


@intrinsic
def prefetch(array: types.Array, start: types.Integer, stop: types.Integer) -> Intrinsic:
    """Ask for a run of 32-bit values to be brought into cache. It may lie outside the array."""

    def emit(builder: Builder, array: Array, start: Value, stop: Value) -> None:
        hints = [INT32(0), INT32(2), INT32(1)]  # Data, to be read, into the level-2 cache.
        data, line = array.data, cgutils.intp_t(_CACHE_LINE // 4)
        with cgutils.for_range_slice(builder, start, stop, line) as (offset, _):
            address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
            codegen.emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

    return types.none(array, types.intp, types.intp), emit


@intrinsic
def full(width: types.IntegerLiteral, value: types.Number) -> Intrinsic:
    """Make a vector with `value` in each of `width` lanes."""
    dtype = types.float32 if isinstance(value, types.Float) else types.int32
    return _broadcast(Vector(dtype, width.literal_value), width)


@intrinsic
def full_like(vector: Vector, value: types.Number) -> Intrinsic:
    """Make a vector of the same type as another, with `value` in each lane."""
    return _broadcast(vector, vector)


def _broadcast(vector: Vector, first_argument: types.Type) -> Intrinsic:
    def emit(builder: Builder, _: Value, value: Value) -> Value:
        return codegen.emit_broadcast(builder, value, vector.width)

    return vector(first_argument, vector.dtype), emit


@intrinsic
def absolute(vector: Vector) -> Intrinsic:
    """Take the magnitude of each float."""
    return _float_function("fabs", vector, n_operands=1)


@intrinsic
def square_root(vector: Vector) -> Intrinsic:
    """Take the square root of each float."""
    return _float_function("sqrt", vector, n_operands=1)


@intrinsic
def multiply_add(first: Vector, second: Vector, addend: Vector) -> Intrinsic:
    """Take `first * second + addend` of floats, rounded once where the processor can."""
    return _float_function("fmuladd", first, n_operands=3)


@intrinsic
def maximum(first: Vector, second: Vector) -> Intrinsic:
    """Take the larger integer in each lane."""
    return first(first, first), codegen.emit_maximum


@intrinsic
def maximum_of_rows(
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

    def emit(
        builder: Builder, array: Array, rows: Array, start: Value, stop: Value, _: Value
    ) -> Value:
        vectors, indices = builder.bitcast(array.data, vector.llvm_type.as_pointer()), rows.data
        largest = cgutils.alloca_once_value(builder, vector.llvm_type([-(2**31)] * vector.width))
        with cgutils.for_range(builder, stop, start=start) as loop:
            row = builder.load(builder.gep(indices, [loop.index]))
            values = builder.load(builder.gep(vectors, [row]), align=4)
            builder.store(codegen.emit_maximum(builder, builder.load(largest), values), largest)
        return builder.load(largest)

    return vector(array, rows, types.intp, types.intp, width), emit


@intrinsic
def add_pair_products(total: Vector, first: Vector, second: Vector) -> Intrinsic:
    """Take each int32 lane as two int16s, and add the products of both to `total`."""
    n_shorts = 2 * total.width

    def emit(builder: Builder, total: Value, *factors: Value) -> Value:
        # LLVM knows this pattern as x86's pmaddwd.
        shorts, wide = (ir.VectorType(ir.IntType(bits), n_shorts) for bits in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(f, shorts), wide) for f in factors))
        places = (total.type(list(range(start, n_shorts, 2))) for start in (0, 1))
        halves = (builder.shuffle_vector(products, products, each) for each in places)
        return builder.add(total, builder.add(*halves))

    return total(total, total, total), emit


@intrinsic
def least_lane(vector: Vector) -> Intrinsic:
    """Take the least of a vector's floats, none of which may be negative."""

    def emit(builder: Builder, floats: Value) -> Value:
        # Such floats are in the order of their bits, and integers compare faster.
        bits = builder.bitcast(floats, ir.VectorType(INT32, vector.width))
        function = f"llvm.vector.reduce.smin.v{vector.width}i32"
        return builder.bitcast(codegen.emit_call(builder, function, INT32, bits), ir.FloatType())

    return types.float32(vector), emit


@intrinsic
def truncate(vector: Vector) -> Intrinsic:
    """Round each float towards zero, to an int32."""
    result = Vector(types.int32, vector.width)
    return result(vector), lambda builder, floats: builder.fptosi(floats, result.llvm_type)


@intrinsic
def to_float(vector: Vector) -> Intrinsic:
    """Convert each int32 to a float32."""
    result = Vector(types.float32, vector.width)
    return result(vector), lambda builder, integers: builder.sitofp(integers, result.llvm_type)


@intrinsic
def where_greater(
    first: Vector, second: Vector, if_greater: Vector, otherwise: Vector
) -> Intrinsic:
    """Choose between two vectors by `first > second`, lane by lane."""

    def emit(builder: Builder, left: Value, right: Value, *choices: Value) -> Value:
        compare = builder.fcmp_ordered if first.holds_floats else builder.icmp_signed
        return builder.select(compare(">", left, right), *choices)

    return if_greater(first, first, if_greater, if_greater), emit


@intrinsic
def odd_lanes(vector: Vector) -> Intrinsic:
    """Make an int64 whose bit i is set where lane i is odd."""

    def emit(builder: Builder, integers: Value) -> Value:
        flags = builder.trunc(integers, ir.VectorType(cgutils.bool_t, vector.width))
        return builder.zext(builder.bitcast(flags, ir.IntType(vector.width)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def count_bits(value: types.Integer) -> Intrinsic:
    """Count the set bits of an int64."""
    return types.int64(types.int64), ir.IRBuilder.ctpop
