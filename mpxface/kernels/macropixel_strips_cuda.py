"""The innermost macropixel loop on the GPU, compiled per patch size, shift, stride and strip."""

import functools
import math
from typing import NamedTuple

import numpy as np
from numba import float32, int64, uint64

from mpxface.exceptions import DeviceError
from mpxface.kernels.macropixel_plan import Plan, Search
from mpxface.kernels.runtime_cuda import (
    WARP,
    Kernel,
    Step,
    cuda,
    fused_multiply_add,
    inlined,
    kernel,
    multiply,
    unroll,
)
from mpxface.kernels.typing import Floats, In1D, In3D, Out4D

#: The side of the largest search window, patch_size + 2 * shift, that fits in shared memory.
MAX_WINDOW = 64

IMAGES_PER_BLOCK = 64
_STAGED_BYTES = 2**12
_MOST_SHARED_BYTES = 48 * 2**10
# A thread keeps about this many pixels of its probe in registers.
_STRIP_PIXELS = 72
_LONGEST_STRIP = 9
# The shifts along a row that are unrolled, and share a window of pixels in registers.
_MOST_UNROLLED_SHIFTS = 9

# What the unrolled steps are handed: local arrays, and a column to start from.
type _PatchState = tuple[Floats, Floats, int, Floats, Floats]
type _ShiftState = tuple[Floats, Floats, Floats, int, Floats, Floats, Floats]


class Strip(NamedTuple):
    """The neighbouring locations that one thread matches, and the order in which it adds.

    Attributes
    ----------
    patch_size, shift, stride : int
    length : int
        The number of locations.
    sliding : bool
        Whether a patch is a sum of columns, which its neighbours share, or of single products.
    n_parts : int
        How many sums are taken apart and added last: of a sliding patch's upper and lower half,
        or else of alternate rows.
    """

    patch_size: int
    shift: int
    stride: int
    length: int
    sliding: bool
    n_parts: int

    @property
    def span(self) -> int:
        """The columns of pixels that the strip covers."""
        return (self.length - 1) * self.stride + self.patch_size

    @property
    def tile_shapes(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The rows and pitch at which an image's pixels, and its norms, lie in shared memory."""
        height, width = self.patch_size + 2 * self.shift, self.span + 2 * self.shift
        # Rows of whole float4s let the assembler merge loads.
        pixels, norms = (
            (height - less, 4 * math.ceil((width - less) / 4)) for less in (0, self.patch_size - 1)
        )
        return pixels, norms

    @property
    def tile_bytes(self) -> int:
        """The shared memory that one image takes."""
        return 4 * sum(map(math.prod, self.tile_shapes))

    @classmethod
    def fastest(cls, search: Search, n_columns: int) -> Strip:
        """Choose the strip for a row of this many locations."""
        size, shift, stride = search.patch_size, search.shift, search.strides[1]
        if size + 2 * shift > MAX_WINDOW:
            raise DeviceError(
                f"On a GPU, patch_size + 2 * shift can be at most {MAX_WINDOW}, not "
                f"{size + 2 * shift}. Use a smaller patch or shift, or device='cpu'."
            )
        longest = min(_LONGEST_STRIP, max(0, _STRIP_PIXELS // size - size) // stride + 1)
        while cls(size, shift, stride, longest, True, 1).tile_bytes > _MOST_SHARED_BYTES:
            longest -= 1
        length = math.ceil(n_columns / math.ceil(n_columns / longest))
        if search.is_exact:
            return cls(size, shift, stride, length, stride < size, 1)
        # Sums that round must be taken in the CPU's order, or near ties would fall differently.
        plan = Plan.fastest(search, paired=False)
        n_parts = 1 + plan.halved if plan.sliding else plan.n_row_sums
        return cls(size, shift, stride, length, plan.sliding, n_parts)


@inlined
def _stage(
    images: Floats, first: int, top: int, left: int, tile: Floats, shape: tuple[int, int, int]
) -> None:
    """Copy a window of some images to shared memory. What lies beyond them is never used."""
    n_images, height, width = shape
    for i in range(cuda.threadIdx.x, height * width, WARP):
        y, x = divmod(uint64(i), uint64(width))
        row, column = uint64(top) + y, uint64(min(left + int64(x), images.shape[2] - 1))
        for image in range(n_images):
            tile[image, y, x] = images[uint64(min(first + image, images.shape[0] - 1)), row, column]


def _shift_matcher(strip: Strip) -> Step[_ShiftState]:
    """Return the device function that matches a strip at one shift."""
    size, _, stride, length, sliding, n_parts = strip
    span, n_levels, part_height = strip.span, size.bit_length(), size // n_parts

    @inlined
    def sum_columns(part: int, state: _PatchState) -> None:
        patches, window, right, columns, sums = state
        for x in range(span):
            # Adding to minus zero changes nothing, so the compiler leaves it out.
            total = float32(-0.0)
            for row in range(part_height):
                y = part * part_height + row
                total = fused_multiply_add(patches[y, x], window[y, x + right], total)
            columns[x] = total
        # Columns double in width, and a patch takes one for each bit of its size.
        for level in range(n_levels):
            width = 1 << level
            for place in range(length):
                if size & width:
                    sums[part, place] += columns[place * stride + (size & -2 * width)]
            for x in range(span):
                if x + 2 * width <= span:
                    columns[x] += columns[x + width]

    @inlined
    def sum_products(place: int, state: _PatchState) -> None:
        patches, window, right, _, sums = state
        for y in range(size):
            for offset in range(size):
                x, part = place * stride + offset, y % n_parts
                pixel = window[y, x + right]
                sums[part, place] = fused_multiply_add(patches[y, x], pixel, sums[part, place])

    sum_patches = unroll(sum_columns, n_parts) if sliding else unroll(sum_products, length)

    @inlined
    def match_shift(right: int, state: _ShiftState) -> None:
        patches, window, norms, first, columns, sums, best = state
        for part in range(n_parts):
            for place in range(length):
                sums[part, place] = -0.0
        sum_patches(0, (patches, window, right, columns, sums))
        for place in range(length):
            total = sums[0, place] + sums[1, place] if n_parts > 1 else sums[0, place]
            norm = norms[first + place * stride + right]
            best[place] = max(best[place], multiply(total, norm))

    return match_shift


@functools.cache
def match_kernel(strip: Strip) -> Kernel:
    """Return the kernel that raises a table to the matches in some images."""
    size, shift, stride, length, _, n_parts = strip
    n_shifts, span = 2 * shift + 1, strip.span
    n_runs = math.ceil(n_shifts / _MOST_UNROLLED_SHIFTS)
    run_length = math.ceil(n_shifts / n_runs)
    reach = span + run_length - 1
    match_run_of_shifts = unroll(_shift_matcher(strip), run_length)
    (height, pixel_pitch), (_, norm_pitch) = strip.tile_shapes
    n_staged = max(1, _STAGED_BYTES // strip.tile_bytes)

    @kernel(settings=strip)
    def match(
        probes: In3D[np.float32],
        n_probes: int,
        gallery: In3D[np.float32],
        inverse_norms: In3D[np.float32],
        groups: In1D[np.int32],
        first_top: int,
        row_stride: int,
        table: Out4D[np.int32],
    ) -> None:
        """Match a warp of probes, on one strip, with `IMAGES_PER_BLOCK` images.

        The images pass through shared memory, from where all threads read the same pixel. Every
        local array is indexed by constants once the loops are unrolled, and so becomes registers.
        """
        pixels = cuda.shared.array((n_staged, height, pixel_pitch), float32)
        norms = cuda.shared.array((n_staged, n_shifts, norm_pitch), float32)
        patches = cuda.local.array((size, span), float32)
        window = cuda.local.array((size, reach), float32)
        columns = cuda.local.array(span, float32)
        sums = cuda.local.array((n_parts, length), float32)
        best = cuda.local.array(length, float32)

        # Blocks that read the same images run together, and find them in cache.
        _, n_rows, n_columns, _ = table.shape
        rest, warp = divmod(cuda.blockIdx.x, (n_probes + WARP - 1) // WARP)
        rest, strip_number = divmod(rest, (n_columns + length - 1) // length)
        batch, row = divmod(rest, n_rows)
        lane, first_column = warp * WARP + cuda.threadIdx.x, strip_number * length
        top, left = first_top + row * row_stride, first_column * stride
        for y in range(size):
            for x in range(span):
                column = min(left + shift + x, probes.shape[1] - 1)
                patches[y, x] = probes[top + shift + y, column, lane]
        for place in range(length):
            best[place] = 0

        stop = min((batch + 1) * IMAGES_PER_BLOCK, gallery.shape[0])
        for first in range(batch * IMAGES_PER_BLOCK, stop, n_staged):
            cuda.syncthreads()
            _stage(gallery, first, top, left, pixels, (n_staged, height, pixel_pitch))
            _stage(inverse_norms, first, top, left, norms, (n_staged, n_shifts, norm_pitch))
            cuda.syncthreads()
            for staged in range(min(n_staged, stop - first) if lane < n_probes else 0):
                for turn in range(n_shifts * n_runs):
                    # The last run may overlap the one before, which a maximum does not mind.
                    down = turn // n_runs
                    right = min(turn % n_runs * run_length, n_shifts - run_length)
                    for y in range(size):
                        for x in range(reach):
                            window[y, x] = pixels[staged, down + y, right + x]
                    state = patches, window, norms[staged, down], right, columns, sums, best
                    match_run_of_shifts(0, state)

                image = uint64(first + staged)
                if first + staged + 1 == stop or groups[image + uint64(1)] != groups[image]:
                    cells = table[uint64(groups[image]), uint64(row)]
                    for place in range(length):
                        if first_column + place < n_columns:
                            # Non-negative floats sort as their bits do.
                            cell = uint64(first_column + place), uint64(lane)
                            cuda.atomic.max(cells, cell, np.float32(best[place]).view(np.int32))
                        best[place] = 0

    return match
