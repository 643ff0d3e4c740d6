"""The default threshold keeps its promise on real collections."""

import functools

import pytest

from mpxface.benchmark.open_set import ORL, POINTING, YALE, Collection, measure

read = functools.cache(Collection.read)


# A smaller gallery gives fewer trials in each draw.
@pytest.mark.parametrize(("n_people", "n_draws"), [(10, 3), (2, 15), (1, 30)])
def test_embedded_faces(n_people, n_draws):
    rates = measure(read(ORL), n_people, 3, n_draws)
    assert rates["named"] >= 80
    assert rates["accepted"] <= 3


def test_yale_photos(benchmark_file):
    benchmark_file("yalefaces.zip")
    assert len(read(YALE)) == 165 - 9
    rates = measure(read(YALE), 8, 3, n_draws=30)
    assert rates["named"] >= 80
    assert rates["accepted"] <= 3


@pytest.mark.parametrize("n_people", [8, 2])
def test_pointing_frames(benchmark_file, n_people):
    benchmark_file("pointing04_tilt0.zip")
    rates = measure(read(POINTING), n_people, 3, n_draws=5)
    assert rates["named"] >= 65
    assert rates["accepted"] <= 3
