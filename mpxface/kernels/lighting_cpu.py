"""Per-image loops for the lighting transformers."""

import functools

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels import codegen, simd
from mpxface.kernels.codegen import INT32, Array, Builder, Intrinsic, Value, intrinsic
from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import HAS_BYTE_PERMUTE, LANES
from mpxface.kernels.typing import Floats, In1D, In2D, In3D, Out1D, Out2D, Out3D

_BYTES = 64
# Several registers at a time, so that a blur's additions need not wait for each other.
_RUN = 4 * LANES


@intrinsic
def _look_up_vector(
    levels: types.Array, table: types.Array, out: types.Array, start: types.Integer
) -> Intrinsic:
    """Look 64 bytes up in a table of 256 that is held in four registers."""

    def emit(builder: Builder, levels: Array, table: Array, out: Array, start: Value) -> None:
        if not HAS_BYTE_PERMUTE:
            return
        vector, permute = ir.VectorType(ir.IntType(8), _BYTES), "llvm.x86.avx512.vpermi2var.qi.512"
        address = functools.partial(codegen.emit_address, builder, kind=vector)
        keys = builder.load(address(levels, start), align=1)
        parts = [builder.load(address(table, INT32(at)), align=1) for at in range(0, 256, _BYTES)]
        dark = codegen.emit_call(builder, permute, vector, parts[0], keys, parts[1])
        bright = codegen.emit_call(builder, permute, vector, parts[2], keys, parts[3])
        is_bright = builder.icmp_signed("<", keys, vector([0] * _BYTES))
        builder.store(builder.select(is_bright, bright, dark), address(out, start), align=1)

    return types.none(levels, table, out, types.intp), emit


@register_jitable
def _look_up(levels: NDArray[np.uint8], table: NDArray[np.uint8], out: NDArray[np.uint8]) -> None:
    n_done = len(levels) // _BYTES * _BYTES if HAS_BYTE_PERMUTE else 0
    for start in range(0, n_done, _BYTES):
        _look_up_vector(levels, table, out, start)
    levels, out = levels[n_done:], out[n_done:]
    for pixel in range(len(levels)):
        out[pixel] = table[levels[pixel]]


@kernel()
def look_up(levels: In1D[np.uint8], table: In1D[np.uint8], out: Out1D[np.uint8]) -> None:
    """Write `table[levels]`, for a table of 256 entries."""
    _look_up(levels, table, out)


@kernel()
def look_up_floats(levels: In1D[np.uint8], table: In1D[np.float32], out: Out1D[np.float32]) -> None:
    """Write `table[levels]`, for a table of 256 entries."""
    for pixel in range(len(levels)):
        out[pixel] = table[levels[pixel]]


@kernel()
def equalize_histograms(images: In2D[np.uint8], out: Out2D[np.uint8]) -> None:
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
def _blur_at(values: Floats, start: int, step: int, taps: Floats) -> simd.Vector:
    """Blur a run of values along one axis. Adding up differences keeps a flat region exact."""
    centre, change = simd.load(values, start, _RUN), simd.full(_RUN, 0.0)
    twice = centre + centre
    for tap in range(len(taps)):
        reach = (tap + 1) * step
        pair = simd.load(values, start - reach, _RUN) + simd.load(values, start + reach, _RUN)
        change = change + simd.full(_RUN, taps[tap]) * (pair - twice)
    return centre + change


@kernel()
def subtract_blurs(
    images: In3D[np.float32],
    inner: In1D[np.float32],
    outer: In1D[np.float32],
    out: Out3D[np.float32],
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
