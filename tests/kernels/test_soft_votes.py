import numpy as np
import pytest
from hypothesis import strategies as st

from mpxface._estimators.macropixel.matching import starts_of
from mpxface._estimators.macropixel.pixels import to_blocks
from mpxface._estimators.macropixel.voting import Membership
from tests import oracles
from tests.helpers import on_each_device

UNIT = 2.0**26

over_cases = on_each_device(
    100,
    8,
    n_images=st.integers(1, 36),
    n_locations=st.integers(1, 6),
    n_people=st.integers(1, 5),
    soft=st.booleans(),
    seed=st.integers(0, 1000),
)


class Case:
    """Images matched against themselves, some with featureless patches, in three galleries."""

    def __init__(self, width, n_images, n_locations, n_people, seed):
        random = np.random.default_rng(seed)
        self.casts_vote = random.random((n_images, 1, n_locations)) < 0.8
        self.cosines = (
            random.integers(0, 9, (n_images, n_images, n_locations)) / 8 * self.casts_vote
        )
        self.tables = to_blocks((2 * self.cosines).astype(np.float32), width)
        self.inverse_norms = to_blocks(self.casts_vote[:, 0] * np.float32(0.5), width)
        self.people = np.sort(random.integers(0, n_people, n_images))
        sizes = random.integers(1, n_images + 1, 3)
        self.galleries = [np.sort(random.permutation(n_images)[:size]) for size in sizes]
        membership = Membership(self.galleries, self.people, n_people)
        penalties = random.choice([1, 2], (n_locations, sizes.sum())).astype(np.float32)
        self.arguments = membership.members, membership.person_starts, penalties
        self.penalties = np.hsplit(penalties, sizes.cumsum()[:-1])
        self.n_people = n_people

    def votes(self, number, soft, leave_out=False):
        gallery, distances = self.galleries[number], oracles.distances(self.cosines)
        if leave_out:
            distances[np.diag_indices(len(distances))] = np.inf
        distances = distances[:, gallery] * self.penalties[number].T
        votes = oracles.soft_votes(distances, self.people[gallery], self.n_people, soft)
        return votes * self.casts_vote


@pytest.mark.slow
@over_cases
def test_soft_votes_equal_the_oracle(device, n_images, n_locations, n_people, soft, seed):
    kernels, width = device.kernels("soft_votes"), device.block_width(n_images, 32)
    case = Case(width, n_images, n_locations, n_people, seed)
    weights = np.random.default_rng(seed).random((n_locations, 3))
    total = np.zeros((1, 3, n_people, width), np.int32)
    parts = np.zeros((n_locations, 3, n_people, width), np.int32)
    for scores in (total, parts):
        table, norms = case.tables[0], case.inverse_norms[0]
        kernels.cast_soft_votes(table, norms, *case.arguments, soft, UNIT * weights, scores)
    np.testing.assert_array_equal(parts.sum(axis=0), total[0])
    for number in range(3):
        expected = (case.votes(number, soft) * weights[:, number])[:width].T
        np.testing.assert_allclose(parts[:, number, :, :n_images] / UNIT, expected, atol=1e-5)


@pytest.mark.slow
@over_cases
def test_leaving_one_out_equals_the_oracle(device, n_images, n_locations, n_people, soft, seed):
    kernels, width = device.kernels("soft_votes"), device.block_width(n_images, 32)
    case = Case(width, n_images, n_locations, n_people, seed)
    true_people = np.full((3, len(case.tables), width), -1, np.int32)
    for row, gallery in zip(true_people, case.galleries, strict=True):
        row.flat[gallery] = case.people[gallery]
    weights = np.empty((n_locations, 3))
    scores = np.zeros((3, len(case.tables), n_people, width), np.int32)

    kernels.vote_leaving_one_out(
        case.tables,
        case.inverse_norms,
        *case.arguments,
        soft,
        true_people,
        1.25,
        UNIT,
        weights,
        scores,
    )

    for number, gallery in enumerate(case.galleries):
        votes = case.votes(number, soft, leave_out=True)[gallery]
        expected = oracles.location_weights(votes, case.people[gallery])
        np.testing.assert_allclose(weights[:, number], expected, atol=1e-5)
        found = scores[number, gallery // width, :, gallery % width] / UNIT
        np.testing.assert_allclose(found, votes @ expected, atol=1e-5)


@over_cases
def test_likeness_equals_the_oracle(device, n_images, n_locations, n_people, soft, seed):
    kernels, width = device.kernels("soft_votes"), device.block_width(n_images, 32)
    case = Case(width, n_images, n_locations, n_people, seed)
    people = case.people.astype(np.int32)
    references = np.concatenate(case.galleries).astype(np.int32)
    starts = starts_of(list(map(len, case.galleries)))
    likeness = np.empty((n_locations, 3, width), np.float32)

    lanes = to_blocks(people, width)[0]
    kernels.sum_similarities(
        case.tables[0], case.inverse_norms[0], people, lanes, references, starts, likeness
    )

    terms = oracles.distances(case.cosines) ** -4 * (people[:, None] != people)[..., None]
    for number, gallery in enumerate(case.galleries):
        expected = terms[:width, gallery].sum(axis=1).T
        np.testing.assert_allclose(likeness[:, number, :n_images], expected, rtol=1e-5)
