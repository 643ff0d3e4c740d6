import numpy as np
import pytest
from hypothesis import strategies as st

from mpxface.classifiers import NearestNeighborClassifier
from mpxface.metrics import _shepard, pairwise_shepard
from tests import oracles
from tests.helpers import on_each_device, run_python

seeds, counts = st.integers(0, 2**32 - 1), st.integers(1, 9)


def test_every_pair_of_bytes():
    values = np.arange(256, dtype=np.uint8)[:, None]
    np.testing.assert_allclose(pairwise_shepard(values), oracles.shepard(values, values), 0, 2.4e-7)


@pytest.mark.slow
@on_each_device(
    25,
    5,
    seed=seeds,
    n_first=counts,
    n_second=counts,
    length=st.integers(1, 300),
    dtype=st.sampled_from([np.uint8, np.int64, float]),
)
def test_bytes_equal_the_oracle(device, seed, n_first, n_second, length, dtype):
    random = np.random.default_rng(seed)
    first, second = (
        random.integers(120, 140, (n, length)).astype(dtype) for n in (n_first, n_second)
    )
    found = pairwise_shepard(first, np.asfortranarray(second), device=device.name)
    np.testing.assert_allclose(found, oracles.shepard(first, second), 0, 2.4e-7 * length)
    assert (np.diag(pairwise_shepard(first, device=device.name)) == length).all()


@pytest.mark.slow
@on_each_device(
    25,
    4,
    seed=seeds,
    length=st.integers(1, 300),
    spread=st.sampled_from([0.1, 3, 30, 1e200]),
    are_bytes=st.booleans(),
)
def test_other_numbers_equal_the_oracle(device, seed, length, spread, are_bytes):
    first, second = np.random.default_rng(seed).normal(0, spread, (2, 4, length))
    second = second.clip(0, 255).round() if are_bytes else second
    for a, b in ((first, second), (second, first)):
        found = pairwise_shepard(a, b, device=device.name)
        np.testing.assert_allclose(found, oracles.shepard(a, b), 0, 1e-10 * length)


def test_whole_numbers_beyond_a_byte_do_not_wrap():
    np.testing.assert_allclose(pairwise_shepard([[256, -1]], [[0, 255], [257, 0]]), [[0, 2 / np.e]])


def test_tasks_and_threads_do_not_matter(monkeypatch):
    rows = np.random.default_rng(0).integers(0, 9, (23, 100), np.uint8)
    expected = pairwise_shepard(rows, n_jobs=1)
    monkeypatch.setattr(_shepard, "_GALLERY_BYTES", 700)
    monkeypatch.setattr(_shepard, "_TASK_BYTES", 2000)
    np.testing.assert_array_equal(pairwise_shepard(rows, n_jobs=2), expected)


@pytest.mark.slow
def test_a_processor_without_avx2_gives_the_same_bits(tmp_path):
    script = (
        "import numpy as np; from mpxface.metrics import pairwise_shepard\n"
        "rows = np.random.default_rng(0).integers(0, 30, (9, 999), np.uint8)\n"
        "print(pairwise_shepard(rows).tolist())"
    )
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    assert run_python("-c", script, **plain).stdout == run_python("-c", script).stdout


@pytest.mark.parametrize(
    ("second", "cause"), [([[1]], "2 features, and of B 1"), ([[1, np.nan]], "B contains NaN")]
)
def test_bad_rows_are_refused(second, cause):
    with pytest.raises(ValueError, match=cause):
        pairwise_shepard([[1, 2]], second)


def test_the_nearest_neighbour_is_the_most_similar():
    images, people = (
        np.random.default_rng(0).integers(0, 9, (12, 5, 4), np.uint8),
        np.arange(12) % 3,
    )
    model = NearestNeighborClassifier("shepard").fit(images[:9], people[:9])
    expected = oracles.shepard(images.reshape(12, -1), images[:9].reshape(9, -1))
    np.testing.assert_allclose(
        model.decision_function(images), expected.reshape(12, 3, 3).max(axis=1), 1e-5
    )
    with pytest.raises(ValueError, match=r"shape \(4, 5\), not \(5, 4\)"):
        model.predict(images.swapaxes(1, 2))
