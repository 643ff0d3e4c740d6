"""The fused classifier's votes on the CPU, from the tables of `macropixel_cpu`.

Tables have one gallery image to a group. The *distance* of a match is 1 - cosine + `FLOOR`. Scores
are int32 so that the order of the additions cannot change them.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels import simd
from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import LANES
from mpxface.kernels.typing import Floats, In1D, In2D, In3D, In4D, Ints, Out2D, Out3D, Out4D

#: Keeps a perfect match from being infinitely better than a good one.
FLOOR = 0.01
#: Squared votes are summed as integers, in which a whole one is this.
SHARE_UNIT = 2.0**40


@register_jitable
def weigh_location(total_share: int, n_identified: int, power: float) -> float:
    """Turn the true people's summed squared votes into a weight; see `vote_leaving_one_out`."""
    return ((total_share / SHARE_UNIT + 0.5) / (n_identified + 1)) ** power


@register_jitable
def _read_distances(
    table: Floats, location: int, inverse_norms: simd.Vector, distances: Floats
) -> None:
    n_images, n_locations = table.shape[:2]
    for image in range(n_images):
        cosines = simd.load(table, (image * n_locations + location) * LANES, LANES) * inverse_norms
        simd.store(distances, image * LANES, simd.full(LANES, 1 + FLOOR) - cosines)


@register_jitable
def _inverse_fourth_power(distance: simd.Vector) -> simd.Vector:
    square = distance * distance
    return simd.full(LANES, 1.0) / (square * square)


@register_jitable
def _share_vote(
    distances: Floats,
    inverse_norms: simd.Vector,
    members: Ints,
    person_starts: NDArray[np.int64],
    penalties: Floats,
    soft: bool,
    votes: Floats,
) -> None:
    """Write one location's (n_people, LANES) votes, a unit vector for each probe that votes."""
    zero = simd.full(LANES, 0.0)
    squares = largest = zero
    for person in range(len(votes)):
        nearest = simd.full(LANES, np.inf)
        for member in range(person_starts[person], person_starts[person + 1]):
            distance = simd.load(distances, members[member] * LANES, LANES)
            distance = distance * simd.full(LANES, penalties[member])
            nearest = simd.where_greater(nearest, distance, distance, nearest)
        vote = _inverse_fourth_power(nearest)
        simd.store(votes, person * LANES, vote)
        squares = squares + vote * vote
        largest = simd.where_greater(vote, largest, vote, largest)
    if not soft:
        squares = zero
        for person in range(len(votes)):
            vote = simd.load(votes, person * LANES, LANES)
            vote = simd.where_greater(largest, vote, zero, vote)
            simd.store(votes, person * LANES, vote)
            squares = squares + vote * vote
    scale = simd.where_greater(
        squares, zero, simd.full(LANES, 1.0) / simd.square_root(squares), zero
    )
    # A featureless probe patch is equally far from everyone, and must not vote by penalty alone.
    scale = simd.where_greater(inverse_norms, zero, scale, zero)
    for person in range(len(votes)):
        simd.store(votes, person * LANES, simd.load(votes, person * LANES, LANES) * scale)


@register_jitable
def _add_votes(votes: Floats, weight: float, scores: Ints) -> None:
    for offset in range(0, votes.size, LANES):
        weighted = simd.truncate(simd.load(votes, offset, LANES) * simd.full(LANES, weight))
        simd.store(scores, offset, simd.load(scores, offset, LANES) + weighted)


@kernel()
def sum_similarities(
    table: In3D[np.float32],
    inverse_norms: In2D[np.float32],
    image_people: In1D[np.int32],
    probe_people: In1D[np.int32],
    references: In1D[np.int32],
    reference_starts: In1D[np.int64],
    sums: Out3D[np.float32],
) -> None:
    """Sum distance ** -4 from each probe patch to other people's images, in several galleries.

    Parameters
    ----------
    table : ndarray of shape (n_images, n_locations, LANES)
    inverse_norms : ndarray of shape (n_locations, LANES)
        Of the probes' patches.
    image_people, probe_people : ndarray of shape (n_images,) and (LANES,)
    references, reference_starts : ndarray
        Gallery g sums over `references[reference_starts[g]:reference_starts[g + 1]]`.
    sums : ndarray of shape (n_locations, n_galleries, LANES)
    """
    n_locations, n_galleries = sums.shape[:2]
    terms = np.empty((len(table), LANES), np.float32)
    for location in range(n_locations):
        _read_distances(table, location, simd.load(inverse_norms, location * LANES, LANES), terms)
        for image in range(len(table)):
            gap = simd.load(probe_people, 0, LANES) - simd.full(LANES, image_people[image])
            term = _inverse_fourth_power(simd.load(terms, image * LANES, LANES))
            zero, none = simd.full(LANES, 0), simd.full(LANES, 0.0)
            term = simd.where_greater(simd.maximum(gap, zero - gap), zero, term, none)
            simd.store(terms, image * LANES, term)
        for gallery in range(n_galleries):
            total = simd.full(LANES, 0.0)
            for reference in range(reference_starts[gallery], reference_starts[gallery + 1]):
                total = total + simd.load(terms, references[reference] * LANES, LANES)
            simd.store(sums, (location * n_galleries + gallery) * LANES, total)


@kernel()
def cast_soft_votes(
    table: In3D[np.float32],
    inverse_norms: In2D[np.float32],
    members: In1D[np.int32],
    person_starts: In2D[np.int64],
    penalties: In2D[np.float32],
    soft: bool,
    weights: In2D[np.float64],
    scores: Out4D[np.int32],
) -> None:
    """Add each location's weighted votes to the scores, in several galleries at once.

    A person's vote is (their smallest penalised distance) ** -4, scaled so that a location's
    votes have unit length.

    Parameters
    ----------
    table : ndarray of shape (n_images, n_locations, LANES)
    inverse_norms : ndarray of shape (n_locations, LANES)
    members, person_starts : ndarray
        As in `cast_votes`.
    penalties : ndarray of shape (n_locations, n_members)
        What each member's distances are multiplied by.
    soft : bool
        If false, only the nearest people get a vote.
    weights : ndarray of shape (n_locations, n_galleries)
    scores : ndarray of shape (1 or n_locations, n_galleries, n_people, LANES)
        The total, or each location's part of it.
    """
    n_locations, n_galleries = weights.shape
    distances = np.empty((len(table), LANES), np.float32)
    votes = np.empty((scores.shape[2], LANES), np.float32)
    for location in range(n_locations):
        norms = simd.load(inverse_norms, location * LANES, LANES)
        _read_distances(table, location, norms, distances)
        for gallery in range(n_galleries):
            starts = person_starts[gallery]
            _share_vote(distances, norms, members, starts, penalties[location], soft, votes)
            _add_votes(votes, weights[location, gallery], scores[location % len(scores), gallery])


@kernel()
def vote_leaving_one_out(
    tables: In4D[np.float32],
    inverse_norms: In3D[np.float32],
    members: In1D[np.int32],
    person_starts: In2D[np.int64],
    penalties: In2D[np.float32],
    soft: bool,
    true_people: In3D[np.int32],
    power: float,
    unit: float,
    weights: Out2D[np.float64],
    scores: Out4D[np.int32],
) -> None:
    """Let each image be identified by the rest of its gallery, and weight locations by how well.

    Parameters
    ----------
    tables : ndarray of shape (n_blocks, n_images, n_locations, LANES)
        The images against themselves.
    inverse_norms : ndarray of shape (n_blocks, n_locations, LANES)
    members, person_starts, penalties, soft
        As in `cast_soft_votes`.
    true_people : ndarray of shape (n_galleries, n_blocks, LANES)
        Whose each image is, or -1 if it is not to be identified in that gallery.
    power : float
        A weight is the true person's mean squared vote to this power. Half a vote, in one more
        image, is added first, so that a few images cannot rule a location out.
    unit : float
        What a whole vote of weight 1 adds to a score.
    weights : ndarray of shape (n_locations, n_galleries)
        Written to.
    scores : ndarray of shape (n_galleries, n_blocks, n_people, LANES)
        Added to.
    """
    n_blocks, n_images, n_locations = tables.shape[:3]
    distances = np.empty((n_blocks, n_images, LANES), np.float32)
    votes = np.zeros(scores.shape[1:], np.float32)
    for location in range(n_locations):
        for block in range(n_blocks):
            norms = simd.load(inverse_norms[block], location * LANES, LANES)
            _read_distances(tables[block], location, norms, distances[block])
        for image in range(n_images):
            distances[image // LANES, image, image % LANES] = np.inf
        for gallery in range(len(scores)):
            starts, penalty = person_starts[gallery], penalties[location]
            total_share = n_identified = 0
            for block in range(n_blocks):
                norms = simd.load(inverse_norms[block], location * LANES, LANES)
                _share_vote(distances[block], norms, members, starts, penalty, soft, votes[block])
                for lane in range(LANES):
                    person = true_people[gallery, block, lane]
                    if person >= 0:
                        vote = votes[block, person, lane]
                        total_share += int(SHARE_UNIT * vote * vote)
                        n_identified += 1
            weight = weigh_location(total_share, n_identified, power)
            weights[location, gallery] = weight
            _add_votes(votes, weight * unit, scores[gallery])
