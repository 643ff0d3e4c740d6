"""The fused classifier's votes on the GPU: the twin of `soft_votes_cpu`.

A thread takes one probe, one gallery and a tile of locations. It has no room for everyone's votes,
so it reads the table twice: for the votes' length, and then to cast them.
"""

import math
from typing import Any

import numpy as np
from numba import float32, float64, uint64
from numpy.typing import NDArray

from mpxface.kernels.runtime_cuda import WARP, cuda, inlined, kernel, multiply, multiply_doubles
from mpxface.kernels.soft_votes_cpu import FLOOR, SHARE_UNIT, weigh_location
from mpxface.kernels.typing import DeviceArray, Floats, In1D, In2D, In3D, Ints, Out2D, Out3D, Out4D

_TILE = 4
_NO_SELF = -(2**30)

# What every kernel that votes takes first. Lane i is kept from matching image `first_self` + i.
type _Matches = tuple[Floats, Floats, Ints, NDArray[np.int64], Floats, bool, int]
# A thread's gallery, lane and first location.
type _Where = tuple[int, int, int]


def _count_blocks(table: DeviceArray, n_galleries: int) -> int:
    return n_galleries * (table.shape[2] // WARP) * math.ceil(table.shape[1] / _TILE)


@inlined
def _locate(table: Floats, n_galleries: int) -> _Where:
    """Return this thread's gallery, lane and first location."""
    rest, gallery = divmod(cuda.blockIdx.x, n_galleries)
    tile, warp = divmod(rest, table.shape[2] // WARP)
    return gallery, warp * WARP + cuda.threadIdx.x, tile * _TILE


@inlined
def _distance(table: Floats, inverse_norms: Floats, image: int, location: int, lane: int) -> float:
    cell = uint64(location), uint64(lane)
    cosine = multiply(table[uint64(image)][cell], inverse_norms[cell])
    return float32(1 + FLOOR) - cosine


@inlined
def _inverse_fourth_power(distance: float) -> float:
    square = multiply(distance, distance)
    return float32(1) / multiply(square, square)


@inlined
def _raw_votes(matches: _Matches, where: _Where, person: int, votes: Floats) -> None:
    """Find one person's votes on the tile, before they are scaled."""
    table, inverse_norms, members, person_starts, penalties, _, first_self = matches
    gallery, lane, first = where
    for place in range(_TILE):
        votes[place] = np.inf
    for member in range(person_starts[gallery, person], person_starts[gallery, person + 1]):
        image = members[uint64(member)]
        if image != first_self + lane:
            for place in range(_TILE):
                location = min(first + place, table.shape[1] - 1)
                distance = _distance(table, inverse_norms, image, location, lane)
                penalty = penalties[uint64(location), uint64(member)]
                votes[place] = min(votes[place], multiply(distance, penalty))
    for place in range(_TILE):
        votes[place] = _inverse_fourth_power(votes[place])


@inlined
def _find_scales(
    matches: _Matches, where: _Where, least: Floats, scales: Floats, votes: Floats
) -> None:
    """Find the least vote that counts at each location, and what gives the votes unit length."""
    table, inverse_norms, _, person_starts, _, soft, _ = matches
    _, lane, first = where
    for place in range(_TILE):
        least[place] = scales[place] = 0
    for person in range(person_starts.shape[1] - 1):
        _raw_votes(matches, where, person, votes)
        for place in range(_TILE):
            if not soft and votes[place] > least[place]:
                least[place], scales[place] = votes[place], 0
            if votes[place] >= least[place]:
                scales[place] += multiply(votes[place], votes[place])
    for place in range(_TILE):
        location = first + place
        if location < table.shape[1] and scales[place] > 0 and inverse_norms[location, lane] > 0:
            scales[place] = float32(1) / float32(math.sqrt(scales[place]))
        else:
            scales[place] = 0


@inlined
def _scaled_votes(
    matches: _Matches, where: _Where, person: int, least: Floats, scales: Floats, votes: Floats
) -> None:
    _raw_votes(matches, where, person, votes)
    for place in range(_TILE):
        counts = votes[place] >= least[place]
        votes[place] = multiply(votes[place], scales[place]) if counts else float32(0)


@kernel()
def add_votes(
    table: In3D[np.float32],
    inverse_norms: In2D[np.float32],
    members: In1D[np.int32],
    person_starts: In2D[np.int64],
    penalties: In2D[np.float32],
    soft: bool,
    first_self: int,
    weights: In2D[np.float32],
    scores: Out4D[np.int32],
) -> None:
    """Add the weighted votes to the total, or to each location's part of it."""
    least = cuda.local.array(_TILE, float32)
    scales = cuda.local.array(_TILE, float32)
    votes = cuda.local.array(_TILE, float32)
    matches = table, inverse_norms, members, person_starts, penalties, soft, first_self
    where = gallery, lane, first = _locate(table, person_starts.shape[0])
    _find_scales(matches, where, least, scales, votes)
    for person in range(scores.shape[2]):
        _scaled_votes(matches, where, person, least, scales, votes)
        total = np.int32(0)
        for place in range(_TILE):
            if first + place < weights.shape[0]:
                weighted = np.int32(multiply(votes[place], weights[first + place, gallery]))
                total += weighted
                if scores.shape[0] > 1:
                    scores[first + place, gallery, person, lane] += weighted
        if scores.shape[0] == 1 and total:
            cuda.atomic.add(scores, (0, gallery, person, lane), total)


@kernel()
def add_true_shares(
    table: In3D[np.float32],
    inverse_norms: In2D[np.float32],
    members: In1D[np.int32],
    person_starts: In2D[np.int64],
    penalties: In2D[np.float32],
    soft: bool,
    first_self: int,
    true_people: In2D[np.int32],
    shares: Out2D[np.int64],
) -> None:
    """Add the square of the vote that goes to each probe's own person."""
    least = cuda.local.array(_TILE, float32)
    scales = cuda.local.array(_TILE, float32)
    votes = cuda.local.array(_TILE, float32)
    matches = table, inverse_norms, members, person_starts, penalties, soft, first_self
    where = gallery, lane, first = _locate(table, person_starts.shape[0])
    if true_people[gallery, lane] < 0:
        return
    _find_scales(matches, where, least, scales, votes)
    _scaled_votes(matches, where, true_people[gallery, lane], least, scales, votes)
    for place in range(_TILE):
        if first + place < shares.shape[0]:
            vote = float64(votes[place])
            share = multiply_doubles(multiply_doubles(SHARE_UNIT, vote), vote)
            cuda.atomic.add(shares, (first + place, gallery), np.int64(share))


@kernel()
def add_similarities(
    table: In3D[np.float32],
    inverse_norms: In2D[np.float32],
    image_people: In1D[np.int32],
    probe_people: In1D[np.int32],
    references: In1D[np.int32],
    reference_starts: In1D[np.int64],
    sums: Out3D[np.float32],
) -> None:
    """Sum over one gallery's references, in their order."""
    totals = cuda.local.array(_TILE, float32)
    gallery, lane, first = _locate(table, sums.shape[1])
    for place in range(_TILE):
        totals[place] = 0
    for reference in range(reference_starts[gallery], reference_starts[gallery + 1]):
        image = references[reference]
        if image_people[image] != probe_people[lane]:
            for place in range(_TILE):
                location = min(first + place, sums.shape[0] - 1)
                distance = _distance(table, inverse_norms, image, location, lane)
                totals[place] += _inverse_fourth_power(distance)
    for place in range(_TILE):
        if first + place < sums.shape[0]:
            sums[first + place, gallery, lane] = totals[place]


def sum_similarities(table: DeviceArray, *arguments: NDArray[Any]) -> None:
    """Do as `soft_votes_cpu.sum_similarities` does."""
    add_similarities.launch(_count_blocks(table, arguments[-1].shape[1]), table, *arguments)


def cast_soft_votes(table: DeviceArray, *arguments: Any) -> None:
    """Do as `soft_votes_cpu.cast_soft_votes` does."""
    *matches, weights, scores = arguments
    n_blocks = _count_blocks(table, weights.shape[1])
    add_votes.launch(n_blocks, table, *matches, _NO_SELF, weights.astype(np.float32), scores)


def vote_leaving_one_out(
    tables: DeviceArray,
    inverse_norms: NDArray[np.float32],
    members: NDArray[np.int32],
    person_starts: NDArray[np.int64],
    penalties: NDArray[np.float32],
    soft: bool,
    true_people: NDArray[np.int32],
    power: float,
    unit: float,
    weights: NDArray[np.float64],
    scores: NDArray[np.int32],
) -> None:
    """Do as `soft_votes_cpu.vote_leaving_one_out` does."""
    n_blocks, width = _count_blocks(tables[0], len(scores)), scores.shape[-1]
    blocks = [
        (tables[block], norms, members, person_starts, penalties, soft, block * width)
        for block, norms in enumerate(inverse_norms)
    ]
    shares = np.zeros(weights.shape, np.int64)
    for block, matches in enumerate(blocks):
        add_true_shares.launch(n_blocks, *matches, true_people[:, block], shares)
    # A GPU's pow may differ from the CPU's in the last bit.
    weights[:] = np.vectorize(weigh_location)(shares, (true_people >= 0).sum(axis=(1, 2)), power)
    for block, matches in enumerate(blocks):
        add_votes.launch(
            n_blocks, *matches, (weights * unit).astype(np.float32), scores[None, :, block]
        )
