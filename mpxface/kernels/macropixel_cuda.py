"""Macropixel matching, voting and error counting on the GPU: the twin of `macropixel_cpu`.

A thread takes one probe, so a table's last axis is a whole number of warps wide.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32, float64, int32, int64, uint8, uint64
from numpy.typing import NDArray

from mpxface.exceptions import DeviceError
from mpxface.kernels.compiler import reads, writes
from mpxface.kernels.macropixel_plan import TIE_STEPS, Plan, Search
from mpxface.kernels.runtime_cuda import (
    WARP,
    Kernel,
    cuda,
    fused_multiply_add,
    inlined,
    kernel,
    multiply,
    multiply_doubles,
    unroll,
)

PAIRS_PIXELS = False
#: The side of the largest search window, patch_size + 2 * shift, that fits in shared memory.
MAX_WINDOW = 64

_IMAGES_PER_BLOCK = 64
_STAGED_BYTES = 2**12
# A thread keeps about this many pixels of its probe in registers.
_STRIP_PIXELS = 72
_LONGEST_STRIP = 9
_CLEARED_PER_THREAD = 64
# The readers of tables give each thread this many locations, whose loads overlap.
_TILE = 4
_PADDED_WARP = WARP + 1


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

    @classmethod
    def fastest(cls, search: Search, n_columns: int) -> "Strip":
        """Choose the strip for a row of this many locations."""
        size, shift, stride = search.patch_size, search.shift, search.strides[1]
        if size + 2 * shift > MAX_WINDOW:
            raise DeviceError(
                f"On a GPU, patch_size + 2 * shift can be at most {MAX_WINDOW}, not "
                f"{size + 2 * shift}. Use a smaller patch or shift, or device='cpu'."
            )
        longest = min(_LONGEST_STRIP, max(0, _STRIP_PIXELS // size - size) // stride + 1)
        length = math.ceil(n_columns / math.ceil(n_columns / longest))
        if search.is_exact:
            return cls(size, shift, stride, length, stride < size, 1)
        # Sums that round must be taken in the CPU's order, or near ties would fall differently.
        plan = Plan.fastest(search, paired=False)
        n_parts = 1 + plan.halved if plan.sliding else plan.n_row_sums
        return cls(size, shift, stride, length, plan.sliding, n_parts)


def fill_table(
    search: Search,
    probes: Any,
    n_probes: int,
    pieces: Any,
    group_starts: NDArray[np.int64],
    first_row: int,
    table: Any,
) -> None:
    """Do as `macropixel_cpu.fill_table` does."""
    _, n_rows, n_columns, _ = table.shape
    strip, bits = Strip.fastest(search, n_columns), table.view(np.int32)
    clear.launch(math.ceil(table.size / (WARP * _CLEARED_PER_THREAD)), bits.ravel())
    n_blocks = math.ceil(n_probes / WARP) * math.ceil(n_columns / strip.length) * n_rows
    row_stride = search.strides[0]
    for _, (gallery, inverse_norms, groups) in pieces:
        match_kernel(strip).launch(
            n_blocks * math.ceil(len(gallery) / _IMAGES_PER_BLOCK),
            *(probes, n_probes, gallery, inverse_norms, groups),
            *(first_row * row_stride, row_stride, bits),
        )


@kernel(writes(int32, 1))
def clear(values: Any) -> None:
    """Fill an array with zeros."""
    start = cuda.blockIdx.x * WARP * _CLEARED_PER_THREAD
    stop = min(start + WARP * _CLEARED_PER_THREAD, len(values))
    for i in range(start + cuda.threadIdx.x, stop, WARP):
        values[i] = 0


@inlined
def _stage(images: Any, first: int, top: int, left: int, tile: Any, shape: Any) -> None:
    """Copy a window of some images to shared memory. What lies beyond them is never used."""
    n_images, height, width = shape
    for i in range(cuda.threadIdx.x, height * width, WARP):
        y, x = divmod(uint64(i), uint64(width))
        row, column = uint64(top) + y, uint64(min(left + int64(x), images.shape[2] - 1))
        for image in range(n_images):
            tile[image, y, x] = images[uint64(min(first + image, len(images) - 1)), row, column]


def _shift_matcher(strip: Strip) -> Any:
    """Return the device function that matches a strip at one shift."""
    size, _, stride, length, sliding, n_parts = strip
    span, n_levels, part_height = strip.span, size.bit_length(), size // n_parts

    @inlined
    def sum_columns(part: int, state: Any) -> None:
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
    def sum_products(place: int, state: Any) -> None:
        patches, window, right, _, sums = state
        for y in range(size):
            for offset in range(size):
                x, part = place * stride + offset, y % n_parts
                pixel = window[y, x + right]
                sums[part, place] = fused_multiply_add(patches[y, x], pixel, sums[part, place])

    sum_patches = unroll(sum_columns, n_parts) if sliding else unroll(sum_products, length)

    @inlined
    def match_shift(right: int, state: Any) -> None:
        patches, window, norms, columns, sums, best = state
        for part in range(n_parts):
            for place in range(length):
                sums[part, place] = -0.0
        sum_patches(0, (patches, window, right, columns, sums))
        for place in range(length):
            total = sums[0, place] + sums[1, place] if n_parts > 1 else sums[0, place]
            best[place] = max(best[place], multiply(total, norms[place * stride + right]))

    return match_shift


@functools.cache
def match_kernel(strip: Strip) -> Kernel:
    """Return the kernel that raises a table to the matches in some images."""
    size, shift, stride, length, _, n_parts = strip
    n_shifts, span, reach = 2 * shift + 1, strip.span, strip.span + 2 * shift
    match_row_of_shifts = unroll(_shift_matcher(strip), n_shifts)
    # Rows of whole float4s let the assembler merge loads.
    pixel_pitch, norm_pitch = (4 * math.ceil(n / 4) for n in (reach, reach - size + 1))
    height = size + 2 * shift
    n_staged = max(1, _STAGED_BYTES // (4 * (height * pixel_pitch + n_shifts * norm_pitch)))

    @kernel(
        reads(float32, 3),
        int64,
        reads(float32, 3),
        reads(float32, 3),
        reads(int32, 1),
        int64,
        int64,
        writes(int32, 4),
        variant="".join(f"_{int(setting)}" for setting in strip),
    )
    def match(
        probes: Any,
        n_probes: int,
        gallery: Any,
        inverse_norms: Any,
        groups: Any,
        first_top: int,
        row_stride: int,
        table: Any,
    ) -> None:
        """Match a warp of probes, on one strip, with `_IMAGES_PER_BLOCK` images.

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

        stop = min((batch + 1) * _IMAGES_PER_BLOCK, len(gallery))
        for first in range(batch * _IMAGES_PER_BLOCK, stop, n_staged):
            cuda.syncthreads()
            _stage(gallery, first, top, left, pixels, (n_staged, height, pixel_pitch))
            _stage(inverse_norms, first, top, left, norms, (n_staged, n_shifts, norm_pitch))
            cuda.syncthreads()
            for staged in range(min(n_staged, stop - first) if lane < n_probes else 0):
                for down in range(n_shifts):
                    for y in range(size):
                        for x in range(reach):
                            window[y, x] = pixels[staged, down + y, x]
                    state = patches, window, norms[staged, down], columns, sums, best
                    match_row_of_shifts(0, state)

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


def cast_votes(table: Any, *arguments: Any) -> None:
    """Do as `macropixel_cpu.cast_votes` does."""
    n_probes, n_galleries, _ = arguments[-1].shape
    n_blocks = n_galleries * math.ceil(n_probes / WARP) * math.ceil(table.shape[1] / _TILE)
    add_votes.launch(n_blocks, table, *arguments)


@inlined
def _read_best(table: Any, members: Any, span: Any, first: int, lane: int, best: Any) -> None:
    """Find one person's best projections at a tile of locations."""
    for place in range(_TILE):
        best[place] = 0
    for member in range(span[0], span[1]):
        cells = table[uint64(members[uint64(member)])]
        for place in range(_TILE):
            location = min(first + place, len(cells) - 1)
            best[place] = max(best[place], cells[uint64(location), uint64(lane)])


@kernel(
    reads(int32, 3),
    reads(int32, 1),
    reads(int64, 2),
    reads(float64, 2),
    reads(float32, 2),
    int64,
    float64,
    writes(int64, 3),
)
def add_votes(
    table: Any,
    members: Any,
    person_starts: Any,
    weights: Any,
    probe_inverse_norms: Any,
    first_location: int,
    tie_break: float,
    scores: Any,
) -> None:
    """Cast a probe's votes at a tile of locations, in one gallery."""
    own = cuda.local.array(_TILE, int32)
    first = cuda.local.array(_TILE, int32)
    second = cuda.local.array(_TILE, int32)
    winner = cuda.local.array(_TILE, int32)
    votes = cuda.local.array(_TILE, float64)
    n_tied = cuda.local.array(_TILE, int32)
    n_probes, n_galleries, n_people = scores.shape
    rest, gallery = divmod(cuda.blockIdx.x, n_galleries)
    tile, warp = divmod(rest, (n_probes + WARP - 1) // WARP)
    lane, starts = warp * WARP + cuda.threadIdx.x, person_starts[gallery]
    if lane >= n_probes:
        return

    for place in range(_TILE):
        first[place] = second[place] = winner[place] = n_tied[place] = 0
    for person in range(n_people):
        _read_best(table, members, (starts[person], starts[person + 1]), tile * _TILE, lane, own)
        for place in range(_TILE):
            second[place] = max(second[place], min(own[place], first[place]))
            winner[place] = person if own[place] > first[place] else winner[place]
            first[place] = max(first[place], own[place])

    # From here on, `first` is the least projection that shares a vote which is still to be cast.
    has_ties = False
    for place in range(_TILE):
        best, first[place] = first[place], 2**31 - 1
        if best > 0 and tile * _TILE + place < table.shape[1]:
            location = first_location + tile * _TILE + place
            cosine = multiply(np.int32(best).view(np.float32), probe_inverse_norms[lane, location])
            bonus = multiply_doubles(tie_break, float64(cosine))
            votes[place] = multiply_doubles(weights[gallery, location], 1.0 + bonus)
            tied_from = max(best - TIE_STEPS, 1)
            if second[place] < tied_from:
                cuda.atomic.add(scores, (lane, gallery, winner[place]), np.int64(votes[place]))
            else:
                first[place], has_ties = tied_from, True
    for lap in range(2 if has_ties else 0):
        for person in range(n_people):
            span = starts[person], starts[person + 1]
            _read_best(table, members, span, tile * _TILE, lane, own)
            for place in range(_TILE):
                if own[place] >= first[place] and lap == 0:
                    n_tied[place] += 1
                elif own[place] >= first[place]:
                    share = np.int64(votes[place] / n_tied[place])
                    cuda.atomic.add(scores, (lane, gallery, person), share)


def count_errors(table: Any, *arguments: Any) -> None:
    """Do as `macropixel_cpu.count_errors` does."""
    *inputs, errors = arguments
    n_locations, n_draws = errors.shape
    n_blocks = math.ceil(n_draws / WARP) * math.ceil(len(inputs[1]) / WARP)
    # There is no atomic addition on 16 bits.
    found = np.zeros(errors.shape, np.int32)
    add_errors.launch(n_blocks * math.ceil(n_locations / _TILE), table, *inputs, found)
    errors += found.astype(errors.dtype)


@kernel(
    reads(int32, 3),
    reads(int64, 1),
    reads(int64, 1),
    reads(int32, 1),
    reads(int64, 1),
    reads(uint8, 2),
    writes(int32, 2),
)
def add_errors(
    table: Any,
    image_people: Any,
    probe_people: Any,
    templates: Any,
    draw_starts: Any,
    is_probe: Any,
    errors: Any,
) -> None:
    """Count the errors of a warp of probes, at a tile of locations, in `WARP` draws."""
    # A byte for each location. The spare column keeps a row's readers on different banks.
    lost = cuda.shared.array((WARP, _PADDED_WARP), int32)
    own = cuda.local.array(_TILE, int32)
    rival = cuda.local.array(_TILE, int32)
    n_locations, n_draws = errors.shape
    rest, batch = divmod(cuda.blockIdx.x, (n_draws + WARP - 1) // WARP)
    tile, warp = divmod(rest, (len(probe_people) + WARP - 1) // WARP)
    thread = cuda.threadIdx.x
    lane, n_here = warp * WARP + thread, min(WARP, n_draws - batch * WARP)

    for slot in range(n_here):
        draw, flags = batch * WARP + slot, 0
        if lane < len(probe_people) and is_probe[draw, lane]:
            person = probe_people[lane]
            for place in range(_TILE):
                own[place], rival[place] = 0, -TIE_STEPS
            for number in range(draw_starts[draw], draw_starts[draw + 1]):
                image = uint64(templates[uint64(number)])
                is_own = image_people[image] == person
                for place in range(_TILE):
                    location = min(tile * _TILE + place, n_locations - 1)
                    bits = table[image][uint64(location), uint64(lane)]
                    if is_own:
                        own[place] = max(own[place], bits)
                    else:
                        rival[place] = max(rival[place], bits)
            for place in range(_TILE):
                flags += (0 if own[place] > rival[place] + TIE_STEPS else 1) << 8 * place
        lost[slot, thread] = flags
    cuda.syncthreads()

    # Now each thread takes a draw.
    if thread < n_here:
        counts = 0
        for other in range(WARP):
            counts += lost[thread, other]
        for place in range(min(_TILE, n_locations - tile * _TILE)):
            cell = tile * _TILE + place, batch * WARP + thread
            cuda.atomic.add(errors, cell, counts >> 8 * place & 255)
