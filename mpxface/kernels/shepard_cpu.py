"""Shepard's similarity, the sum of exp(-|a - b|) over two vectors' elements."""

import math

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.codegen import Array, Builder, Intrinsic, Value, emit_call, intrinsic
from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import HAS_PAIR_MULTIPLY
from mpxface.kernels.typing import In2D, Out2D

#: Rows of bytes are padded to a multiple of this.
WIDTH = 64
#: Bytes that differ by d add `WEIGHTS[d] / WEIGHTS[0]`, which is within 2.4e-7 of exp(-d). Sums of
#: these integers are the same in any order and on any processor.
WEIGHTS = np.rint((2**21 - 1) * np.exp(-np.arange(256))).astype(np.int64)

#: exp(-d) is the 256th power of this series in d / 256, and rounds to nothing from `FARTHEST` on.
SERIES = tuple((-1 / 256) ** n / math.factorial(n) for n in range(4, -1, -1))
FARTHEST = 40.0


@intrinsic
def _weigh_by_shuffles(
    probes: types.Array, probe: types.Integer, gallery: types.Array, row: types.Integer
) -> Intrinsic:
    """Look up the 16 weights that are not zero with AVX2's byte shuffle, seven bits at a time.

    Two such digits add without overflow, which halves the widening sums.
    """

    def emit(builder: Builder, probes: Array, probe: Value, gallery: Array, row: Value) -> Value:
        octets, sums = ir.VectorType(ir.IntType(8), 32), ir.VectorType(ir.IntType(64), 4)
        length = builder.extract_value(probes.shape, 1)
        starts = (
            builder.gep(probes.data, [builder.mul(probe, length)]),
            builder.gep(gallery.data, [builder.mul(row, length)]),
        )

        def call(name: str, *operands: Value) -> Value:
            return emit_call(builder, f"llvm.{name}", sums if "psad" in name else octets, *operands)

        def keys_at(offset: Value) -> Value:
            addresses = (
                builder.bitcast(builder.gep(start, [offset]), octets.as_pointer())
                for start in starts
            )
            gaps = call("ssub.sat.v32i8", *(builder.load(each, align=1) for each in addresses))
            # From 16 on this sets the top bit, for which the shuffle gives zero.
            return call(
                "uadd.sat.v32i8", call("abs.v32i8", gaps, cgutils.false_bit), octets([0x70] * 32)
            )

        totals = [cgutils.alloca_once_value(builder, sums([0] * 4)) for _ in range(3)]
        steps = length.type(0), length, length.type(WIDTH)
        with cgutils.for_range_slice(builder, *steps) as (at, _):
            keys = keys_at(at), keys_at(builder.add(at, at.type(32)))
            for place, total in enumerate(totals):
                table = octets((WEIGHTS[:16] >> 7 * place & 127).tolist() * 2)
                digits = builder.add(*(call("x86.avx2.pshuf.b", table, key) for key in keys))
                added = call("x86.avx2.psad.bw", digits, octets([0] * 32))
                builder.store(builder.add(builder.load(total), added), total)
        whole = sums([0] * 4)
        for total in totals[::-1]:
            whole = builder.add(builder.shl(whole, sums([7] * 4)), builder.load(total))
        return emit_call(builder, "llvm.vector.reduce.add.v4i64", ir.IntType(64), whole)

    return types.int64(probes, types.intp, gallery, types.intp), emit


@register_jitable
def _weigh_by_table(
    probes: NDArray[np.int8], probe: int, gallery: NDArray[np.int8], row: int
) -> int:
    total = 0
    for i in range(probes.shape[1]):
        total += WEIGHTS[np.uint8(abs(np.int64(probes[probe, i]) - np.int64(gallery[row, i])))]
    return total


_weigh = _weigh_by_shuffles if HAS_PAIR_MULTIPLY else _weigh_by_table


@kernel()
def compare_bytes(
    probes: In2D[np.int8], gallery: In2D[np.int8], first: int, out: Out2D[np.float64]
) -> None:
    """Fill a column of `out` for each gallery row, from column `first` on."""
    for probe in range(len(probes)):
        for row in range(len(gallery)):
            out[probe, first + row] = _weigh(probes, probe, gallery, row) / WEIGHTS[0]


@kernel()
def compare_floats(
    probes: In2D[np.float64], gallery: In2D[np.float64], first: int, out: Out2D[np.float64]
) -> None:
    """Do as `compare_bytes` does for any numbers, to within 1e-10 of each term."""
    rounder = rounder_for(probes.shape[1])
    zero = np.float64(rounder).view(np.int64)
    for probe in range(len(probes)):
        for row in range(len(gallery)):
            total = np.int64(0)
            # Unlike a call of exp, this loop becomes vector code.
            for i in range(probes.shape[1]):
                gap, root = min(abs(probes[probe, i] - gallery[row, i]), FARTHEST), 0.0
                for coefficient in SERIES:
                    root = root * gap + coefficient
                for _ in range(8):
                    root *= root
                total += np.float64(root + rounder).view(np.int64) - zero
            out[probe, first + row] = total * (rounder / 2**52)


@register_jitable
def rounder_for(n_terms: int) -> float:
    """Return the power of two that, added to a term, leaves it in the last bits as an integer.

    Integers add up alike in any order. These are as fine as `n_terms` of them can be in an int64.
    """
    return 2.0 ** max(0, math.frexp(n_terms)[1] - 10)
