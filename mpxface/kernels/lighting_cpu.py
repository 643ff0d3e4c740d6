"""Per-image loops for the lighting transformers."""

import numpy as np
from llvmlite import ir
from numba import float32, types, uint8
from numba.extending import intrinsic, register_jitable
from numpy.typing import NDArray

from mpxface.kernels import simd
from mpxface.kernels.codegen import (
    INT32,
    Builder,
    Context,
    Intrinsic,
    Signature,
    TypingContext,
    Value,
    Values,
    emit_call,
    unpack_arrays,
)
from mpxface.kernels.compiler import kernel, reads, writes
from mpxface.kernels.simd import HAS_BYTE_PERMUTE, LANES

_BYTES = 64
# Several registers at a time, so that a blur's additions need not wait for each other.
_RUN = 4 * LANES


@intrinsic
def _look_up_vector(
    _: TypingContext,
    levels: types.Array,
    table: types.Array,
    out: types.Array,
    start: types.Integer,
) -> Intrinsic:
    """Look 64 bytes up in a table of 256 that is held in four registers."""

    def emit(context: Context, builder: Builder, signature: Signature, arguments: Values) -> Value:
        if not HAS_BYTE_PERMUTE:
            return context.get_dummy_value()
        vector = ir.VectorType(ir.IntType(8), _BYTES)
        arrays = unpack_arrays(context, builder, signature, arguments)

        def address(number: int, offset: Value) -> Value:
            return builder.bitcast(builder.gep(arrays[number].data, [offset]), vector.as_pointer())

        keys = builder.load(address(0, arguments[3]), align=1)
        parts = [builder.load(address(1, INT32(at)), align=1) for at in range(0, 256, _BYTES)]
        dark, bright = (
            emit_call(builder, "llvm.x86.avx512.vpermi2var.qi.512", vector, low, keys, high)
            for low, high in (parts[:2], parts[2:])
        )
        is_bright = builder.icmp_signed("<", keys, vector([0] * _BYTES))
        builder.store(builder.select(is_bright, bright, dark), address(2, arguments[3]), align=1)
        return context.get_dummy_value()

    return types.none(levels, table, out, types.intp), emit


@register_jitable
def _look_up(levels: NDArray[np.uint8], table: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
    n_done = len(levels) // _BYTES * _BYTES if HAS_BYTE_PERMUTE else 0
    for start in range(0, n_done, _BYTES):
        _look_up_vector(levels, table, out, start)
    levels, out = levels[n_done:], out[n_done:]
    for pixel in range(len(levels)):
        out[pixel] = table[levels[pixel]]


@kernel(reads(uint8, 1), reads(uint8, 1), writes(uint8, 1))
def look_up(levels: NDArray[np.uint8], table: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
    """Write `table[levels]`, for a table of 256 entries."""
    _look_up(levels, table, out)


@kernel(reads(uint8, 1), reads(float32, 1), writes(float32, 1))
def look_up_floats(
    levels: NDArray[np.uint8], table: NDArray[np.float32], out: NDArray[np.float32]
) -> None:
    """Write `table[levels]`, for a table of 256 entries."""
    for pixel in range(len(levels)):
        out[pixel] = table[levels[pixel]]


@kernel(reads(uint8, 2), writes(uint8, 2))
def equalize_histograms(images: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
    """Equalise each flat image, rounding as OpenCV does. An image of one level stays as it is."""
    n_pixels = images.shape[1]
    # Neighbouring pixels are often equal, and would wait for each other on a single counter.
    counts, table = np.empty((4, 256), np.int32), np.empty(256, np.uint8)
    for index in range(len(images)):
        image, histogram = images[index], counts[0]
        counts[:] = 0
        for group in range(n_pixels // 4):
            for lane in range(4):
                counts[lane, image[4 * group + lane]] += 1
        for level in image[n_pixels // 4 * 4 :]:
            histogram[level] += 1
        for level in range(256):
            histogram[level] += counts[1, level] + counts[2, level] + counts[3, level]

        darkest = 0
        while not histogram[darkest]:
            darkest += 1
        n_brighter = n_pixels - histogram[darkest]
        total = histogram[darkest] = 0
        for level in range(256):
            total += histogram[level]
            histogram[level] = total
        scale = np.float32(255) / np.float32(max(n_brighter, 1))
        for level in range(256):
            table[level] = np.int32(np.rint(np.float32(histogram[level]) * scale))
        if not n_brighter:
            table[darkest] = darkest
        _look_up(image, table, out[index])


@register_jitable
def _blur_at(
    values: NDArray[np.float32], start: int, step: int, taps: NDArray[np.float32]
) -> simd.Vector:
    """Blur a run of values along one axis. Adding up differences keeps a flat region exact."""
    centre, change = simd.load(values, start, _RUN), simd.full(_RUN, 0.0)
    twice = centre + centre
    for tap in range(len(taps)):
        reach = (tap + 1) * step
        pair = simd.load(values, start - reach, _RUN) + simd.load(values, start + reach, _RUN)
        change = change + simd.full(_RUN, taps[tap]) * (pair - twice)
    return centre + change


@kernel(reads(float32, 3), reads(float32, 1), reads(float32, 1), writes(float32, 3))
def subtract_blurs(
    images: NDArray[np.float32],
    inner: NDArray[np.float32],
    outer: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """Write each image blurred by `inner` minus itself blurred by `outer`, repeating its edges.

    A blur is given by its weights at distances 1, 2 and so on; the centre's makes up a sum of 1.
    `out` may be `images`.
    """
    n_images, height, width = images.shape
    margin = max(len(inner), len(outer))
    pitch = width + 2 * margin
    # Runs go straight on from one padded row to the next, and the last needs room to end in.
    n_rows = height + 2 * margin + _RUN // pitch + 2
    padded, sharp = np.zeros((n_rows, pitch), np.float32), np.zeros((n_rows, pitch), np.float32)
    soft, differences = np.zeros_like(sharp), np.zeros_like(sharp)
    for index in range(n_images):
        image, result = images[index], out[index]
        for y in range(height + 2 * margin):
            source = np.uintp(min(max(y - margin, 0), height - 1))
            for x in range(width):
                padded[y, np.uintp(margin + x)] = image[source, x]
            for x in range(margin):
                padded[y, x] = image[source, 0]
                padded[y, np.uintp(margin + width + x)] = image[source, width - 1]
        for start in range(0, height * pitch, _RUN):
            simd.store(sharp, start, _blur_at(padded, margin * pitch + start, pitch, inner))
            simd.store(soft, start, _blur_at(padded, margin * pitch + start, pitch, outer))
        for start in range(0, height * pitch, _RUN):
            kept = _blur_at(sharp, margin + start, 1, inner)
            simd.store(differences, start, kept - _blur_at(soft, margin + start, 1, outer))
        for y in range(height):
            for x in range(width):
                result[y, x] = differences[y, x]
