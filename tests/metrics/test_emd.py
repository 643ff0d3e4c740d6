import itertools

import numpy as np
import pytest
from hypothesis import strategies as st

from mpxface.metrics import _emd, emd_hat_flow, pairwise_emd_hat
from tests import oracles
from tests.helpers import on_each_device


@st.composite
def pairs(draw):
    """Dense, sparse or whole-number histograms, or ones whose surplus alternates round the ring."""
    random, n_bins = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(4, 16))
    pair = 5 * random.random((2, n_bins))
    masks = [1, random.random(pair.shape) < 0.4, (np.arange(n_bins) + np.arange(2)[:, None]) % 2]
    pair *= draw(st.sampled_from(masks))
    return pair.round() if draw(st.booleans()) else pair


def assert_flow_is_optimal(p, q, distance):
    flow = emd_hat_flow(p, q)
    assert flow.min() >= 0
    assert (flow.sum(axis=1) <= p + 1e-9).all()
    assert (flow.sum(axis=0) <= q + 1e-9).all()
    assert flow.sum() == pytest.approx(min(p.sum(), q.sum()))
    cost = (flow * oracles.ground_distances(len(p))).sum()
    assert cost + 2 * abs(p.sum() - q.sum()) == pytest.approx(distance, abs=1e-8)


@pytest.mark.slow
@on_each_device(200, 10, pair=pairs(), alpha=st.sampled_from([0, 0.5, 1, 2]))
def test_distance_and_flow_equal_a_linear_programs(device, pair, alpha):
    (p, q), expected = pair, oracles.emd_hat(*pair, alpha)
    options = {"alpha": alpha, "device": device.name}
    assert pairwise_emd_hat([p], [q], **options).item() == pytest.approx(expected, abs=1e-8)
    assert pairwise_emd_hat(pair.astype("f"), **options)[0, 1] == pytest.approx(expected, abs=1e-4)
    assert_flow_is_optimal(p, q, oracles.emd_hat(p, q))


@pytest.mark.slow
@pytest.mark.parametrize("n_bins", [4, 5])
def test_the_flow_is_optimal_for_every_small_surplus(n_bins):
    for surplus in map(np.array, itertools.product((-2, -1, 0, 1, 3)[n_bins - 4 :], repeat=n_bins)):
        p, q = np.maximum(surplus, 0), np.maximum(-surplus, 0)
        assert_flow_is_optimal(p, q, pairwise_emd_hat([p], [q]).item())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_blocks_are_summed_whatever_the_tiles_and_threads(dtype, monkeypatch):
    histograms = np.random.default_rng(0).random((70, 2, 3, 5)).astype(dtype)
    found = pairwise_emd_hat(histograms, n_jobs=1)
    assert found.dtype == dtype
    np.testing.assert_array_equal(found, found.T)
    assert not found.diagonal().any()
    for i, j in [(0, 1), (9, 69), (33, 64)]:
        expected = sum(
            map(oracles.emd_hat, *histograms[[i, j]].reshape(2, 6, 5).astype(float), strict=True)
        )
        assert found[i, j] == pytest.approx(expected, 1e-5)
    monkeypatch.setattr(_emd, "_TASK_BINS", 1)
    part = pairwise_emd_hat(np.asfortranarray(histograms[3:]), histograms[:37], n_jobs=2)
    np.testing.assert_array_equal(part, found[3:, :37])


def test_bytes_do_not_wrap():
    assert pairwise_emd_hat(np.uint8([[200, 0, 200, 0]]), np.uint8([[0, 255, 0, 0]])).item() == 545


@pytest.mark.parametrize(
    ("p", "q", "cause"),
    [
        ([1, 0, 0, 0], [1, -1e-9, 0, 0], "Negative values"),
        ([1, 0, 0, 0], [1, np.nan, 0, 0], "NaN"),
        ([1, 0, 0], [1, 0, 0], "at least 4 bins"),
        ([1, 0, 0, 0], [1, 0, 0, 0, 0], r"\(5,\)"),
    ],
)
def test_what_is_no_histogram_is_refused(p, q, cause):
    with pytest.raises(ValueError, match=cause):
        pairwise_emd_hat([p], [q])
    with pytest.raises(ValueError, match=cause):
        emd_hat_flow(p, q)
