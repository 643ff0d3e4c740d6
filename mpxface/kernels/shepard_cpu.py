"""Shepard's similarity, the sum of exp(-|a - b|) over two vectors' elements."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float64, int64, types, uint8
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel, reads, writes
from mpxface.kernels.simd import HAS_PAIR_MULTIPLY, emit_call

#: Rows of bytes are padded to a multiple of this.
WIDTH = 32
#: Bytes that differ by d add `WEIGHTS[d] / WEIGHTS[0]`, which is within 1.2e-7 of exp(-d). Sums of
#: these integers are the same in any order and on any processor.
WEIGHTS = np.rint((2**24 - 1) * np.exp(-np.arange(256))).astype(np.int64) * (np.arange(256) < 16)

# exp(-d) is the 64th power of a series in d / 64, and nothing beside a match beyond this.
_FARTHEST = 40.0
_SERIES = tuple((-1 / 64) ** n / math.factorial(n) for n in range(12, -1, -1))


@intrinsic
def _weigh_by_shuffles(_: Any, first: Any, second: Any) -> Any:
    """Look up each of the weights' three bytes with AVX2's byte shuffle, 32 elements at a time."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        octets, sums = ir.VectorType(ir.IntType(8), WIDTH), ir.VectorType(ir.IntType(64), 4)
        rows = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        totals = [cgutils.alloca_once_value(builder, sums([0] * 4)) for _ in range(3)]
        with cgutils.for_range(
            builder, builder.udiv(rows[0].nitems, cgutils.intp_t(WIDTH))
        ) as loop:
            pair = [
                builder.load(
                    builder.gep(builder.bitcast(row.data, octets.as_pointer()), [loop.index]),
                    align=1,
                )
                for row in rows
            ]
            ends = (
                emit_call(builder, f"llvm.u{end}.v32i8", octets, *pair) for end in ("max", "min")
            )
            # From 16 on this sets the top bit, for which the shuffle gives zero.
            keys = emit_call(
                builder, "llvm.uadd.sat.v32i8", octets, builder.sub(*ends), octets([0x70] * WIDTH)
            )
            for place, total in enumerate(totals):
                table = octets((WEIGHTS[:16] >> 8 * place).astype(np.int8).tolist() * 2)
                digits = emit_call(builder, "llvm.x86.avx2.pshuf.b", octets, table, keys)
                added = emit_call(
                    builder, "llvm.x86.avx2.psad.bw", sums, digits, octets([0] * WIDTH)
                )
                builder.store(builder.add(builder.load(total), added), total)
        whole = sums([0] * 4)
        for total in totals[::-1]:
            whole = builder.add(builder.shl(whole, sums([8] * 4)), builder.load(total))
        return emit_call(builder, "llvm.vector.reduce.add.v4i64", ir.IntType(64), whole)

    return types.int64(first, second), emit


@register_jitable
def _weigh_by_table(first: Any, second: Any) -> int:
    total = 0
    for i in range(len(first)):
        total += WEIGHTS[np.uint8(abs(np.int64(first[i]) - np.int64(second[i])))]
    return total


_weigh = _weigh_by_shuffles if HAS_PAIR_MULTIPLY else _weigh_by_table


@kernel(reads(uint8, 2), reads(uint8, 2), int64, writes(float64, 2))
def compare_bytes(
    probes: NDArray[np.uint8], gallery: NDArray[np.uint8], first: int, out: NDArray[np.float64]
) -> None:
    """Fill a column of `out` for each gallery row, from column `first` on."""
    for probe in range(len(probes)):
        for row in range(len(gallery)):
            out[probe, first + row] = _weigh(probes[probe], gallery[row]) / WEIGHTS[0]


@kernel(reads(float64, 2), reads(float64, 2), int64, writes(float64, 2))
def compare_floats(
    probes: NDArray[np.float64], gallery: NDArray[np.float64], first: int, out: NDArray[np.float64]
) -> None:
    """Do as `compare_bytes` does for any numbers, to within 1e-12 of each term."""
    terms = np.empty(probes.shape[1])
    for probe in range(len(probes)):
        for row in range(len(gallery)):
            # Unlike a call of exp, this loop becomes vector code.
            for i in range(len(terms)):
                gap = abs(probes[probe, i] - gallery[row, i])
                root = 0.0
                for coefficient in _SERIES:
                    root = root * gap + coefficient
                terms[i] = root**64 if gap < _FARTHEST else 0.0
            out[probe, first + row] = terms.sum()
