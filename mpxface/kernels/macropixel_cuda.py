"""Macropixel matching, voting and error counting on the GPU: the twin of `macropixel_cpu`.

A thread takes one probe, so a table's last axis is a whole number of warps wide.
"""

import math
from typing import Any

import numpy as np
from numba import float64, int32, uint64
from numpy.typing import NDArray

from mpxface.kernels.macropixel_plan import TIE_STEPS, Search
from mpxface.kernels.macropixel_strips_cuda import IMAGES_PER_BLOCK, Strip, match_kernel
from mpxface.kernels.runtime_cuda import WARP, cuda, inlined, kernel, multiply, multiply_doubles
from mpxface.kernels.typing import DeviceArray, In1D, In2D, In3D, Ints, Out1D, Out2D, Out3D, Pieces

PAIRS_PIXELS = False

_CLEARED_PER_THREAD = 64
# The readers of tables give each thread this many locations, whose loads overlap.
_TILE = 4
_PADDED_WARP = WARP + 1


def fill_table(
    search: Search,
    probes: DeviceArray,
    n_probes: int,
    pieces: Pieces,
    group_starts: NDArray[np.int64],
    first_row: int,
    table: DeviceArray,
) -> None:
    """Do as `macropixel_cpu.fill_table` does."""
    _, n_rows, n_columns, _ = table.shape
    strip, bits = Strip.fastest(search, n_columns), table.view(np.int32)
    clear.launch(math.ceil(table.size / (WARP * _CLEARED_PER_THREAD)), bits.ravel())
    n_blocks = math.ceil(n_probes / WARP) * math.ceil(n_columns / strip.length) * n_rows
    row_stride = search.strides[0]
    for _, (gallery, inverse_norms, groups) in pieces:
        match_kernel(strip).launch(
            n_blocks * math.ceil(len(gallery) / IMAGES_PER_BLOCK),
            *(probes, n_probes, gallery, inverse_norms, groups),
            *(first_row * row_stride, row_stride, bits),
        )


@kernel()
def clear(values: Out1D[np.int32]) -> None:
    """Fill an array with zeros."""
    start = cuda.blockIdx.x * WARP * _CLEARED_PER_THREAD
    stop = min(start + WARP * _CLEARED_PER_THREAD, values.shape[0])
    for i in range(start + cuda.threadIdx.x, stop, WARP):
        values[i] = 0


def cast_votes(table: DeviceArray, *arguments: Any) -> None:
    """Do as `macropixel_cpu.cast_votes` does."""
    n_probes, n_galleries, _ = arguments[-1].shape
    n_blocks = n_galleries * math.ceil(n_probes / WARP) * math.ceil(table.shape[1] / _TILE)
    add_votes.launch(n_blocks, table, *arguments)


@inlined
def _read_best(
    table: Ints, members: Ints, span: tuple[int, int], first: int, lane: int, best: Ints
) -> None:
    """Find one person's best projections at a tile of locations."""
    for place in range(_TILE):
        best[place] = 0
    for member in range(span[0], span[1]):
        cells = table[uint64(members[uint64(member)])]
        for place in range(_TILE):
            location = min(first + place, cells.shape[0] - 1)
            best[place] = max(best[place], cells[uint64(location), uint64(lane)])


@kernel()
def add_votes(
    table: In3D[np.int32],
    members: In1D[np.int32],
    person_starts: In2D[np.int64],
    weights: In2D[np.float64],
    probe_inverse_norms: In2D[np.float32],
    first_location: int,
    tie_break: float,
    scores: Out3D[np.int64],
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


def count_errors(table: DeviceArray, *arguments: NDArray[Any]) -> None:
    """Do as `macropixel_cpu.count_errors` does."""
    *inputs, errors = arguments
    n_locations, n_draws = errors.shape
    n_blocks = math.ceil(n_draws / WARP) * math.ceil(len(inputs[1]) / WARP)
    # There is no atomic addition on 16 bits.
    found = np.zeros(errors.shape, np.int32)
    add_errors.launch(n_blocks * math.ceil(n_locations / _TILE), table, *inputs, found)
    errors += found.astype(errors.dtype)


@kernel()
def add_errors(
    table: In3D[np.int32],
    image_people: In1D[np.int64],
    probe_people: In1D[np.int64],
    templates: In1D[np.int32],
    draw_starts: In1D[np.int64],
    is_probe: In2D[np.uint8],
    errors: Out2D[np.int32],
) -> None:
    """Count the errors of a warp of probes, at a tile of locations, in `WARP` draws."""
    # A byte for each location. The spare column keeps a row's readers on different banks.
    lost = cuda.shared.array((WARP, _PADDED_WARP), int32)
    own = cuda.local.array(_TILE, int32)
    others = cuda.local.array(_TILE, int32)
    n_locations, n_draws = errors.shape
    rest, batch = divmod(cuda.blockIdx.x, (n_draws + WARP - 1) // WARP)
    tile, warp = divmod(rest, (probe_people.shape[0] + WARP - 1) // WARP)
    thread = cuda.threadIdx.x
    lane, n_here = warp * WARP + thread, min(WARP, n_draws - batch * WARP)

    for slot in range(n_here):
        draw, flags = batch * WARP + slot, 0
        if lane < probe_people.shape[0] and is_probe[draw, lane]:
            person = probe_people[lane]
            for place in range(_TILE):
                own[place], others[place] = 0, -TIE_STEPS
            for number in range(draw_starts[draw], draw_starts[draw + 1]):
                image = uint64(templates[uint64(number)])
                is_own = image_people[image] == person
                for place in range(_TILE):
                    location = min(tile * _TILE + place, n_locations - 1)
                    bits = table[image][uint64(location), uint64(lane)]
                    if is_own:
                        own[place] = max(own[place], bits)
                    else:
                        others[place] = max(others[place], bits)
            for place in range(_TILE):
                flags += (0 if own[place] > others[place] + TIE_STEPS else 1) << 8 * place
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
