"""Macropixel matching, voting and error counting on the CPU.

The kernels meet in a *table* of shape (groups, locations, LANES). For a block of probes, one to a
lane, it holds the probe patch's longest projection on a unit patch of a group of gallery images:
its best cosine times its own length, or zero if no cosine is positive.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.kernels import simd
from mpxface.kernels.compiler import kernel
from mpxface.kernels.macropixel_plan import TIE_STEPS, Plan, Search
from mpxface.kernels.macropixel_sweep import sweep
from mpxface.kernels.simd import LANES
from mpxface.kernels.typing import In1D, In2D, In3D, KernelFunction, Out2D, Out3D, Out4D, Pieces

PAIRS_PIXELS = simd.HAS_PAIR_MULTIPLY

# The error counter handles this many locations per template that it looks up.
_TILE = 4
_TILE_LANES = _TILE * LANES


def fill_table(
    search: Search,
    probes: NDArray[Any],
    n_probes: int,
    pieces: Pieces,
    group_starts: NDArray[np.int64],
    first_row: int,
    table: NDArray[np.float32],
) -> None:
    """Match a block of probes with a whole gallery, on some rows of locations.

    Parameters
    ----------
    search : Search
    probes : ndarray of shape (height, width, lanes)
    n_probes : int
        The lanes that are in use.
    pieces : list
        The gallery's pixels, its inverse norms and each image's group, as the device keeps them.
    group_starts : ndarray of shape (n_groups + 1,)
    first_row : int
    table : ndarray of shape (n_groups, n_rows, n_columns, lanes)
    """
    ((_, (gallery, inverse_norms, _)),), row_stride = pieces, search.strides[0]
    halves = simd.aligned_empty((2 * search.shift + 1, *table.shape[2:]), np.float32)
    match = match_kernel(Plan.fastest(search, search.is_exact and PAIRS_PIXELS))
    top = first_row * row_stride
    match(probes, gallery, inverse_norms, group_starts, top, row_stride, halves, table)


@functools.cache
def match_kernel(plan: Plan) -> KernelFunction:
    """Return the kernel that fills a table, for any image size."""
    patch_size, shift, _, paired, halved, _ = settings = tuple(plan)
    scale = plan.scale

    @kernel(np.int32 if paired else np.float32, settings)
    def match(
        probes: In3D[Any],
        gallery: In3D[Any],
        inverse_norms: In3D[np.float32],
        group_starts: In1D[np.int64],
        top: int,
        row_stride: int,
        halves: Out3D[np.float32],
        table: Out4D[np.float32],
    ) -> None:
        """Fill a (groups, rows, columns, LANES) table whose first search windows start at `top`.

        Group g is `gallery[group_starts[g]:group_starts[g + 1]]`. `halves` is scratch space of
        shape (2 * shift + 1, columns, LANES).
        """
        row_step = patch_size // 2 // row_stride if halved else 1
        height, width = gallery.shape[1:]
        # After a band's first few rows, the hardware follows by itself.
        n_tops = min((table.shape[1] - 1) * row_stride, 8) + 2 * shift + 1
        for group in range(len(table)):
            best = table[group]
            for offset in range(0, best.size, LANES):
                simd.store(best, offset, simd.full(LANES, 0))
            for first_row in range(min(row_step, len(best))):
                rows = first_row, row_step, top, row_stride
                for image in range(group_starts[group], group_starts[group + 1]):
                    if first_row == 0:
                        # A short band jumps from image to image, which no hardware predicts.
                        start = ((image + 1) * height + top) * width
                        simd.prefetch(gallery, start, start + (n_tops + patch_size - 1) * width)
                        simd.prefetch(inverse_norms, start, start + n_tops * width)
                    pixels, norms = gallery[image], inverse_norms[image]
                    sweep(probes, pixels, norms, best, halves, rows, settings)
            if scale != 1:
                for offset in range(0, best.size, LANES):
                    simd.store(
                        best, offset, simd.load(best, offset, LANES) * simd.full(LANES, scale)
                    )

    return match


@kernel()
def cast_votes(
    table: In3D[np.int32],
    members: In1D[np.int32],
    person_starts: In2D[np.int64],
    weights: In2D[np.float64],
    probe_inverse_norms: In2D[np.float32],
    first_location: int,
    tie_break: float,
    scores: Out3D[np.int64],
) -> None:
    """Add each location's vote to the score of whoever wins it, in several galleries at once.

    A vote is worth `weight * (1 + tie_break * cosine)`, shared between tied people. Scores are
    integers so that the order of the additions cannot change them.

    Parameters
    ----------
    table : ndarray of shape (n_groups, n_locations, LANES)
        The bits of a table that starts at `first_location`.
    members, person_starts : ndarray
        In gallery g, person p owns `members[person_starts[g, p]:person_starts[g, p + 1]]`,
        which are groups of the table.
    weights : ndarray of shape (n_galleries, all locations)
    probe_inverse_norms : ndarray of shape (n_probes, all locations)
    first_location : int
    tie_break : float
    scores : ndarray of shape (n_probes, n_galleries, n_people)
        There may be fewer probes than lanes.
    """
    n_probes, n_galleries, n_people = scores.shape
    per_person = np.empty((n_people, LANES), np.int32)
    # Each lane's best projection, its second best, and the person who has the best.
    top_two = np.empty((3, LANES), np.int32)
    n_groups, n_locations = table.shape[:2]
    projections = np.empty((n_groups, LANES), np.int32)
    for band_location in range(n_locations):
        # Side by side, a location's projections stay in cache for all the galleries.
        for group in range(n_groups):
            cell = simd.load(table, (group * n_locations + band_location) * LANES, LANES)
            simd.store(projections, group * LANES, cell)
        location = first_location + band_location
        for gallery in range(n_galleries):
            starts = person_starts[gallery]
            first = second = winner = simd.full(LANES, 0)
            for person in range(n_people):
                own = simd.maximum_of_rows(
                    projections, members, starts[person], starts[person + 1], LANES
                )
                simd.store(per_person, person * LANES, own)
                second = simd.maximum(second, simd.where_greater(own, first, first, own))
                winner = simd.where_greater(own, first, simd.full(LANES, person), winner)
                first = simd.maximum(first, own)
            simd.store(top_two, 0, first)
            simd.store(top_two, LANES, second)
            simd.store(top_two, 2 * LANES, winner)

            for lane in range(n_probes):
                best = top_two[0, lane]
                if best == 0:
                    continue
                cosine = np.int32(best).view(np.float32) * probe_inverse_norms[lane, location]
                vote = weights[gallery, location] * (1.0 + tie_break * cosine)
                tied_from = max(best - TIE_STEPS, 1)
                if top_two[1, lane] < tied_from:
                    scores[lane, gallery, top_two[2, lane]] += np.int64(vote)
                    continue
                n_tied = 0
                for person in range(n_people):
                    n_tied += per_person[person, lane] >= tied_from
                share = np.int64(vote / n_tied)
                for person in range(n_people):
                    scores[lane, gallery, person] += share * (per_person[person, lane] >= tied_from)


@kernel()
def count_errors(
    table: In3D[np.int32],
    image_people: In1D[np.int64],
    probe_people: In1D[np.int64],
    templates: In1D[np.int32],
    draw_starts: In1D[np.int64],
    is_probe: In2D[np.uint8],
    errors: Out2D[np.uint16],
) -> None:
    """Count, per location and draw of templates, the probes that their own person does not win.

    A tie with someone else is an error, and so is a location that casts no vote.

    Parameters
    ----------
    table : ndarray of shape (n_images, n_locations, LANES)
        The bits of a table with one image to a group.
    image_people, probe_people : ndarray of shape (n_images,) and (at most LANES,)
    templates, draw_starts : ndarray
        Draw d has the images `templates[draw_starts[d]:draw_starts[d + 1]]`.
    is_probe : ndarray of shape (n_draws, LANES)
        1 for the lanes that are probes of each draw, and 0 for the others.
    errors : ndarray of shape (n_locations, n_draws)
        Added to.
    """
    n_images, n_locations = table.shape[:2]
    probe_lanes = np.zeros(len(is_probe), np.uint16)
    for draw in range(len(is_probe)):
        for lane in range(LANES):
            probe_lanes[draw] |= is_probe[draw, lane] << lane
    # A key sorts as its projection does, and its lowest bit is set for the probe's own person.
    # Other people's keys are raised past any tie, so the largest is odd only if that person wins.
    keys = np.zeros((n_images, _TILE, LANES), np.int32)
    for tile_start in range(0, n_locations, _TILE):
        tile_size = min(_TILE, n_locations - tile_start)
        for image in range(n_images):
            for offset in range(tile_size):
                for lane in range(len(probe_people)):
                    bits = table[image, tile_start + offset, lane]
                    own = image_people[image] == probe_people[lane] and bits > 0
                    key = 2 * bits + 1 if own else 2 * (bits + TIE_STEPS) + 2
                    keys[image, offset, lane] = key - 2**31
        for draw in range(len(probe_lanes)):
            lanes = np.int64(probe_lanes[draw])
            if lanes == 0:
                continue
            largest = simd.maximum_of_rows(
                keys, templates, draw_starts[draw], draw_starts[draw + 1], _TILE_LANES
            )
            lost = ~simd.odd_lanes(largest)
            for offset in range(tile_size):
                errors[tile_start + offset, draw] += simd.count_bits(lost >> offset * LANES & lanes)
