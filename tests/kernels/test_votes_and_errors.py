import numpy as np
import pytest
from hypothesis import strategies as st

from mpxface._estimators.macropixel.matching import starts_of
from mpxface._estimators.macropixel.voting import Membership
from mpxface.kernels.macropixel_plan import TIE_STEPS
from tests import oracles
from tests.helpers import on_each_device

# The tables below lie in [0.5, 1), where float32 steps are this wide.
STEP = 2.0**-24

over_tables = on_each_device(
    200,
    25,
    n_images=st.integers(2, 12) | st.just(37),
    n_locations=st.integers(1, 9),
    n_probes=st.integers(1, 40),
    n_people=st.integers(1, 5),
    n_levels=st.sampled_from([1, 3, 8, 10**6]),
    seed=st.integers(0, 1000),
)


def make_table(random, n_images, n_locations, n_levels, width):
    """Make projections with zeros, ties and near ties."""
    shape = (n_images, n_locations, width)
    table = 0.5 + STEP * random.integers(0, n_levels, shape)
    return np.where(random.random(shape) < random.choice([0, 0.3, 0.9]), 0, table).astype("f4")


@pytest.mark.slow
@over_tables
def test_votes_equal_the_oracle(device, n_images, n_locations, n_probes, n_people, n_levels, seed):
    random, width = np.random.default_rng(seed), device.block_width(n_probes, 64)
    n_probes = min(n_probes, width)
    table = make_table(random, n_images, n_locations, n_levels, width)
    people = random.integers(0, n_people, n_images)
    galleries = [random.permutation(n_images)[: random.integers(1, n_images + 1)] for _ in range(3)]
    membership = Membership(galleries, people, n_people)
    first = 2
    weights = random.random((3, first + n_locations)) * 2.0**50
    inverse_norms = np.full((n_probes, first + n_locations), 0.5, np.float32)
    scores = np.ones((n_probes, 3, n_people), np.int64)

    members, starts = membership.members, membership.person_starts
    device.kernels("macropixel").cast_votes(
        table.view(np.int32), members, starts, weights, inverse_norms, first, 0.25, scores
    )

    cosines = 0.5 * np.moveaxis(table, 2, 0)[:n_probes].astype(float)
    for number, gallery in enumerate(galleries):
        by_person = oracles.per_person(cosines[:, gallery], people[gallery], n_people)
        expected = oracles.votes(by_person, weights[number, first:], 0.25, TIE_STEPS * STEP / 2)
        np.testing.assert_allclose(scores[:, number] - 1, expected, rtol=1e-10)


@pytest.mark.slow
@over_tables
def test_error_counters_equal_the_oracle(
    device, n_images, n_locations, n_probes, n_people, n_levels, seed
):
    random, width = np.random.default_rng(seed), device.block_width(n_probes, 64)
    n_probes, n_draws = min(n_probes, n_images, width), 34 if seed % 5 == 1 else 4
    table = make_table(random, n_images, n_locations, n_levels, width)
    people = random.integers(0, n_people, n_images)
    draws = [random.permutation(n_images)[: random.integers(1, n_images)] for _ in range(n_draws)]
    probes = [np.setdiff1d(np.arange(n_probes), templates) for templates in draws]
    errors = np.ones((n_locations, n_draws), np.uint16)

    device.kernels("macropixel").count_errors(
        table.view(np.int32),
        people,
        people[:n_probes],
        np.concatenate(draws).astype(np.int32),
        starts_of([len(templates) for templates in draws]),
        np.array([np.isin(np.arange(width), lanes) for lanes in probes], np.uint8),
        errors,
    )

    cosines = np.moveaxis(table, 2, 0).astype(float)
    for number, (templates, lanes) in enumerate(zip(draws, probes, strict=True)):
        expected = oracles.error_counts(cosines, people, templates, lanes, TIE_STEPS * STEP)
        np.testing.assert_array_equal(errors[:, number] - 1, expected)
