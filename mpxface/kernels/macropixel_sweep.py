"""The innermost macropixel loop, generated as LLVM vector code per patch size, shift and stride.

A sweep compares some rows of locations in `LANES` probes, a probe to a lane, with one gallery
image at every shift. No patch is ever extracted:

- The dot product of each patch *column* is taken once, and a patch is a sum of columns. Partial
  sums stay in registers, so patches that overlap sideways share them.
- The lower half of one patch is the upper half of another. Where both are locations, the halves'
  sums are taken once and kept for a row.
- Whole-number pixels come as int16 pairs (a pixel and the one below), which x86 multiplies and
  adds in one instruction. Others are float32. Both are exact while sums stay below 2**24.
- A few horizontal shifts, the *chains*, advance together. Each lags one probe column behind the
  last, so all read the same gallery pixel and the same inverse norm.
- Non-negative floats sort as their bits do, so maxima use the cheaper integer instruction.
"""

import functools
import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mpxface.kernels import codegen
from mpxface.kernels.codegen import INT32, Array, Builder, Intrinsic, Value, emit_call, intrinsic
from mpxface.kernels.macropixel_plan import Plan
from mpxface.kernels.simd import LANES

_INDEX = cgutils.intp_t
_INTS = ir.VectorType(INT32, LANES)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_SHORTS = ir.VectorType(ir.IntType(16), 2 * LANES)
_PAIR_MULTIPLY = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"

# Adding the bits of 1.0 to an integer n < 2**23 gives the float 1 + n / 2**23. One fused
# multiply-subtract then both converts and normalises it, rounding as the two steps would.
_BITS_OF_ONE = 0x3F800000

# Taller patch columns are summed in a loop, which keeps compilation short.
_MAX_UNROLLED_TAPS = 16


@functools.cache
def _parts(width: int, offset: int = 0) -> list[tuple[int, int]]:
    """List the (offset, width) of the partial sums of `width` columns, parts before wholes."""
    if width == 1:
        return [(offset, 1)]
    left = _left_width(width)
    return [*_parts(left, offset), *_parts(width - left, offset + left), (offset, width)]


def _left_width(width: int) -> int:
    return 1 << ((width - 1).bit_length() - 1)


@dataclass(frozen=True)
class _Rows:
    """Pointers to the first column that a pass reads in each array, and the row pitch."""

    probes: Value
    gallery: Value
    halves: Value
    #: These two are None in the pass that only sums the first upper halves.
    inverse_norms: Value | None
    best: Value | None
    width: Value


class _Pass:
    """Emits one pass along a row of locations, for `n_chains` neighbouring shifts.

    Columns and locations are Python integers counted from `self.origin`, the run-time location
    that the loop has reached. `self.live` maps (kind, column, ...) to values in registers.
    """

    def __init__(self, builder: Builder, plan: Plan, rows: _Rows, n_chains: int) -> None:
        self.builder = builder
        self.plan = plan
        self.rows = rows
        self.n_chains = n_chains
        self.origin = _INDEX(0)
        self.live: dict[tuple[Any, ...], Value] = {}
        self.next_column = 0
        self.n_started = 0

    def emit(self, n_locations: Value) -> None:
        """Emit the pass."""
        if self.plan.sliding:
            self._emit_sliding(n_locations)
        else:
            self._emit_whole_patches(n_locations)

    def _emit_whole_patches(self, n_locations: Value) -> None:
        """Emit a loop that sums each patch row by row, with that probe row in registers."""
        size, chains = self.plan.patch_size, range(self.n_chains)
        with cgutils.for_range(self.builder, n_locations) as loop:
            self.origin = loop.index
            sums = [[None] * self.n_chains for _ in range(self.plan.n_row_sums)]
            for row, totals in zip(self.plan.taps, itertools.cycle(sums)):
                probes = [self._probes(row, column) for column in range(size)]
                for column in range(size + self.n_chains - 1):
                    pixel = self._broadcast(column, self.rows.gallery, row)
                    for chain in chains[max(0, column - size + 1) : column + 1]:
                        totals[chain] = self._multiply_add(
                            probes[column - chain], pixel, totals[chain]
                        )
            for chain in chains:
                parts = (totals[chain] for totals in sums)
                broadcast = functools.partial(self._broadcast, chain + size - 1)
                self._finish(0, chain, functools.reduce(self._add, parts), broadcast)

    def _emit_sliding(self, n_locations: Value) -> None:
        """Emit the steps that start every chain, the steady loop, and the steps left over."""
        builder = self.builder
        done = builder.append_basic_block("pass.done")
        self._step()
        while self.n_started * self.plan.stride < self.n_chains - 1:
            self._leave_if_last(n_locations, done)
            self._step()
        self._loop(n_locations)
        for _ in range(self.plan.unroll - 1):
            self._leave_if_last(n_locations, done)
            self._step()
        self._drain()
        builder.branch(done)
        builder.position_at_end(done)

    def _step(self) -> None:
        """Advance until the leading chain has finished one more location."""
        end = self.n_started * self.plan.stride + self.plan.patch_size
        self.n_started += 1
        self._advance(end, math.inf)

    def _drain(self) -> None:
        """Let the lagging chains finish the locations that the leading one has."""
        self._advance(self.next_column + self.n_chains - 1, self.n_started)

    def _leave_if_last(self, n_locations: Value, done: ir.Block) -> None:
        builder = self.builder
        started = builder.add(self.origin, _INDEX(self.n_started))
        leave, stay = builder.append_basic_block("drain"), builder.append_basic_block("step")
        builder.cbranch(builder.icmp_signed("==", started, n_locations), leave, stay)
        builder.position_at_end(leave)
        before = dict(self.live), self.next_column
        self._drain()
        self.live, self.next_column = before
        builder.branch(done)
        builder.position_at_end(stay)

    def _loop(self, n_locations: Value) -> None:
        builder, unroll = self.builder, self.plan.unroll
        entry = builder.block
        head, body, tail = (builder.append_basic_block(name) for name in ("head", "body", "tail"))
        builder.branch(head)

        # Everything live is carried round the loop; LLVM drops what no later step reads.
        builder.position_at_end(head)
        self.origin = builder.phi(_INDEX)
        self.origin.add_incoming(_INDEX(0), entry)
        carried = {key: builder.phi(value.type) for key, value in self.live.items()}
        for key, phi in carried.items():
            phi.add_incoming(self.live[key], entry)
        last_origin = builder.sub(n_locations, _INDEX(self.n_started + unroll))
        builder.cbranch(builder.icmp_signed("<=", self.origin, last_origin), body, tail)

        builder.position_at_end(body)
        self.live, progress = dict(carried), (self.next_column, self.n_started)
        for _ in range(unroll):
            self._step()
        for (kind, column, *rest), phi in carried.items():
            later = self.live[(kind, column + unroll * self.plan.stride, *rest)]
            phi.add_incoming(later, builder.block)
        self.origin.add_incoming(builder.add(self.origin, _INDEX(unroll)), builder.block)
        builder.branch(head)

        builder.position_at_end(tail)
        self.live, (self.next_column, self.n_started) = carried, progress

    def _advance(self, end: int, n_locations: float) -> None:
        """Emit all the work on gallery columns before `end`, for the first `n_locations`."""
        size, stride = self.plan.patch_size, self.plan.stride
        for gallery_column in range(self.next_column, end):
            broadcast = functools.cache(functools.partial(self._broadcast, gallery_column))
            for chain in range(self.n_chains):
                for offset, width in _parts(size):
                    column = gallery_column - chain - width + 1
                    location, misfit = divmod(column - offset, stride)
                    key = ("sum", column, chain, width)
                    if misfit or not 0 <= location < n_locations or key in self.live:
                        continue
                    if width == 1:
                        self.live[key] = self._column_product(column, chain, broadcast)
                    else:
                        left = _left_width(width)
                        self.live[key] = self._add(
                            self.live["sum", column, chain, left],
                            self.live["sum", column + left, chain, width - left],
                        )
                    if width == size:
                        self._finish(column, chain, self.live[key], broadcast)
        self.next_column = end

    def _column_product(self, column: int, chain: int, broadcast: Callable[..., Value]) -> Value:
        builder, taps = self.builder, self.plan.taps
        total = None
        if len(taps) > _MAX_UNROLLED_TAPS:
            slot = cgutils.alloca_once_value(builder, self._lanes_type([0] * LANES))
            with cgutils.for_range(builder, _INDEX(len(taps))) as loop:
                probes = self._probes(loop.index, column)
                pixel = self._broadcast(column + chain, self.rows.gallery, loop.index)
                builder.store(self._multiply_add(probes, pixel, builder.load(slot)), slot)
            return builder.load(slot)
        for row in taps:
            pixel = broadcast(self.rows.gallery, row)
            total = self._multiply_add(self._probes(row, column), pixel, total)
        if self.plan.biased and column % self.plan.patch_size == 0:
            bias = _BITS_OF_ONE // 2 if self.plan.halved else _BITS_OF_ONE
            total = builder.add(total, _INTS([bias] * LANES))
        return total

    def _finish(
        self, column: int, chain: int, product: Value, broadcast: Callable[..., Value]
    ) -> None:
        """Use the sum of a patch's columns."""
        builder = self.builder
        location = builder.add(self.origin, _INDEX(column // self.plan.stride))
        if self.plan.halved:
            halves = builder.bitcast(self.rows.halves, self._lanes_type.as_pointer())
            slot = builder.add(builder.mul(location, _INDEX(self.n_chains)), _INDEX(chain))
            half, address = product, builder.gep(halves, [slot])
            if self.rows.best is not None:
                product = self._add(builder.load(address, align=4), half)
            builder.store(half, address, align=4)
        if self.rows.best is None:
            return
        inverse_norm = broadcast(self.rows.inverse_norms, 0, 1 - self.plan.patch_size)
        projection = builder.bitcast(self._project(product, inverse_norm), _INTS)
        address = builder.gep(builder.bitcast(self.rows.best, _INTS.as_pointer()), [location])
        so_far = self.live["best", column, chain - 1] if chain else builder.load(address, align=4)
        best = codegen.emit_maximum(builder, so_far, projection)
        self.live["best", column, chain] = best
        if chain == self.n_chains - 1:
            builder.store(best, address, align=4)

    def _project(self, product: Value, inverse_norm: Value) -> Value:
        """Divide a patch's dot product by the gallery patch's length."""
        builder = self.builder
        if self.plan.biased:
            operands = builder.bitcast(product, _FLOATS), inverse_norm, builder.fneg(inverse_norm)
            return emit_call(builder, f"llvm.fma.v{LANES}f32", _FLOATS, *operands)
        if self.plan.paired:
            product = builder.sitofp(product, _FLOATS)
        return builder.fmul(product, inverse_norm)

    @property
    def _lanes_type(self) -> ir.VectorType:
        return _INTS if self.plan.paired else _FLOATS

    def _pixel(self, start: Value, row: int | Value, column: int) -> Value:
        builder = self.builder
        row_offset = builder.mul(_INDEX(row) if isinstance(row, int) else row, self.rows.width)
        origin = builder.mul(self.origin, _INDEX(self.plan.stride))
        for offset in (row_offset, origin, _INDEX(column)):
            start = builder.gep(start, [offset], inbounds=True)
        return start

    def _probes(self, row: int | Value, column: int) -> Value:
        start = self.builder.bitcast(self.rows.probes, self._lanes_type.as_pointer())
        return self.builder.load(self._pixel(start, row, column), align=4)

    def _broadcast(self, column: int, start: Value, row: int | Value, back: int = 0) -> Value:
        builder = self.builder
        pixel = builder.load(self._pixel(start, row, column + back))
        lanes = codegen.emit_broadcast(builder, pixel, LANES)
        if self.plan.paired and start is self.rows.gallery and row == self.plan.height - 1:
            # An odd number of rows ends in half a pair.
            return builder.and_(lanes, _INTS([0xFFFF] * LANES))
        return lanes

    def _multiply_add(self, probes: Value, pixel: Value, total: Value | None) -> Value:
        builder = self.builder
        if self.plan.paired:
            pairs = builder.bitcast(probes, _SHORTS), builder.bitcast(pixel, _SHORTS)
            product = emit_call(builder, _PAIR_MULTIPLY, _INTS, *pairs)
            return product if total is None else builder.add(total, product)
        if total is None:
            return builder.fmul(probes, pixel)
        return emit_call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, probes, pixel, total)

    def _add(self, first: Value, second: Value) -> Value:
        return (self.builder.add if self.plan.paired else self.builder.fadd)(first, second)


def _align_stack(builder: Builder) -> None:
    """Give the function one vector-aligned local, without which LLVM spills to unaligned slots."""
    byte = ir.IntType(8)
    local = cgutils.alloca_once(builder, byte)
    local.align = 4 * LANES
    volatile_fill = builder.module.declare_intrinsic("llvm.memset", (local.type, _INDEX))
    builder.call(volatile_fill, [local, byte(0), _INDEX(1), cgutils.true_bit])


@intrinsic
def sweep(
    probes: types.Array,
    gallery: types.Array,
    inverse_norms: types.Array,
    best: types.Array,
    halves: types.Array,
    rows: types.BaseTuple,
    settings: types.BaseTuple,
) -> Intrinsic:
    """Raise `best` to each probe patch's largest projection on a shifted patch of one image.

    `probes` is (height, width, LANES), and `gallery` and `inverse_norms` are (height, width).
    `best` is (rows, columns, LANES), and `halves` is scratch space for `2 * shift + 1` of its rows.
    `rows` is (first, step, top, spacing): row r of `best`, for r = first, first + step and so on,
    has its search windows at image row `top + r * spacing`. `settings` is a constant `Plan`.
    """
    plan = Plan(*(setting.literal_value for setting in settings))

    def emit(builder: Builder, *arguments: Array | Value) -> None:
        _align_stack(builder)
        probes, gallery, inverse_norms, best, halves, rows, _ = arguments
        first_row, row_step, top, spacing = cgutils.unpack_tuple(builder, rows)
        width = builder.extract_value(probes.shape, 1)
        n_rows, n_columns, _ = cgutils.unpack_tuple(builder, best.shape)
        margin, zero = _INDEX(plan.shift), _INDEX(0)

        def pointer(array: Array, *index: Value) -> Value:
            shape = cgutils.unpack_tuple(builder, array.shape)
            strides = cgutils.unpack_tuple(builder, array.strides)
            return cgutils.get_item_pointer2(None, builder, array.data, shape, strides, "C", index)

        def emit_pass(
            n_chains: int, row: Value, down: Value, left: Value, is_last_half: bool
        ) -> None:
            window = builder.add(top, builder.mul(row, spacing))
            skipped = _INDEX(plan.patch_size - plan.height if is_last_half else 0)
            summed = builder.add(window, skipped)
            pointers = _Rows(
                probes=pointer(probes, builder.add(summed, margin), margin, zero),
                gallery=pointer(gallery, builder.add(summed, down), left),
                halves=halves.data,
                inverse_norms=(
                    pointer(inverse_norms, builder.add(window, down), left)
                    if is_last_half
                    else None
                ),
                best=pointer(best, row, zero, zero) if is_last_half else None,
                width=width,
            )
            _Pass(builder, plan, pointers, n_chains).emit(n_columns)

        first = 0
        for n_chains, n_passes in plan.chain_counts.items():
            lefts = _INDEX(first), _INDEX(first + n_chains * n_passes), _INDEX(n_chains)
            with (
                cgutils.for_range_slice(builder, *lefts) as (left, _),
                cgutils.for_range(builder, _INDEX(2 * plan.shift + 1)) as down,
            ):
                if plan.halved:
                    emit_pass(n_chains, first_row, down.index, left, is_last_half=False)
                with cgutils.for_range_slice(builder, first_row, n_rows, row_step) as (row, _):
                    emit_pass(n_chains, row, down.index, left, is_last_half=True)
            first += n_chains * n_passes

    arrays = probes, gallery, inverse_norms, best, halves
    return types.none(*arrays, types.UniTuple(types.intp, 4), settings), emit
