import tempfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from minisom import MiniSom

from mpxface.datasets import load_orl
from mpxface.exceptions import InputError
from mpxface.features import SelfOrganizingMap, SOMEncoder, SOMHistogram, _som
from mpxface.features._windows import Windows
from tests import oracles
from tests.helpers import run_python

seeds = st.integers(0, 2**32 - 1)


def pairs(lowest, highest):
    return st.tuples(*[st.integers(lowest, highest)] * 2)


@given(seeds, pairs(1, 26), st.integers(1, 30))
def test_training_equals_the_oracle(seed, shape, n_features):
    random = np.random.default_rng(seed)
    nodes = random.random((*shape, n_features), np.float32)
    samples, order = random.random((9, n_features), np.float32), random.integers(9, size=20)
    rates, sigmas = random.uniform(0.01, 0.3, 20), 10 ** random.uniform(-2, 1, 20)
    expected = oracles.train_map(nodes, samples[order], rates, sigmas)
    np.testing.assert_allclose(
        _som.train_nodes(nodes, samples, order, rates, sigmas), expected, atol=1e-5
    )


def test_training_equals_minisom_however_it_is_divided(monkeypatch):
    samples = np.random.default_rng(0).random((2000, 6), np.float32)
    start, decay = samples[:35].reshape(5, 7, 6), 1 / (1 + np.arange(2000) / 1000)
    peer = MiniSom(5, 7, 6, sigma=2, learning_rate=0.5)
    peer.get_weights()[:] = start
    peer.train(samples, 2000)
    arguments = start, samples, np.arange(2000), decay / 2, 2 * decay
    whole = _som.train_nodes(*arguments)
    np.testing.assert_allclose(whole, peer.get_weights(), atol=1e-5)
    monkeypatch.setattr(_som, "_TRAINING_WORK", 10_000)
    np.testing.assert_array_equal(_som.train_nodes(*arguments), whole)


def test_ties_go_to_the_first_node():
    nodes, ones = np.zeros((7, 7, 1), np.float32), np.ones(1)
    nodes.flat[:3] = -1
    trained = _som.train_nodes(
        nodes, np.ones((1, 1), np.float32), np.zeros(1, int), ones, ones / 99
    )
    assert np.flatnonzero(trained != nodes).tolist() == [3]
    model = SelfOrganizingMap(7, n_steps=1).fit([[0]])
    model.nodes_ = nodes
    assert model.predict([[5], [-0.5]]).tolist() == [3, 0]


@given(seeds, pairs(1, 6), st.integers(1, 150), st.integers(1, 9))
def test_each_sample_is_given_its_nearest_node(seed, shape, n_samples, n_features):
    samples = np.random.default_rng(seed).normal(1000, 1, (n_samples, n_features)).astype("f")
    model = SelfOrganizingMap(shape, n_steps=50).fit(samples)
    least = oracles.squared_distances(samples, model.nodes_.reshape(-1, n_features)).min(axis=1)
    np.testing.assert_allclose(
        np.square(model.transform(samples) - samples).sum(axis=1), least, 1e-5
    )


def test_a_map_unfolds_over_a_square():
    points = np.random.default_rng(0).random((2000, 2))
    model = SelfOrganizingMap(8, n_steps=20_000).fit(points)
    assert np.linalg.norm(model.transform(points) - points, axis=1).mean() < 0.055
    assert all(np.linalg.norm(np.diff(model.nodes_, axis=a), axis=2).max() < 0.2 for a in (0, 1))


@pytest.mark.slow
def test_a_map_does_not_depend_on_the_width_of_vectors():
    script = (
        "from mpxface.features import SOMHistogram; import numpy as np\n"
        "images = np.random.default_rng(0).integers(0, 256, (3, 20, 20), np.uint8)\n"
        "print(SOMHistogram(n_steps=999).fit_transform(images).tolist())"
    )
    narrow = "from mpxface.kernels import simd; simd.LANES = 4\n"
    with tempfile.TemporaryDirectory() as cache:
        assert (
            run_python("-c", narrow + script, NUMBA_CACHE_DIR=cache).stdout
            == run_python("-c", script).stdout
        )


@given(seeds, pairs(6, 14), pairs(1, 6), pairs(1, 5))
def test_the_encoder_equals_the_oracle(seed, shape, window, step):
    images = np.random.default_rng(seed).uniform(0, 255, (3, *shape)).astype("f")
    model = SOMEncoder(3, window=window, step=step, n_steps=200).fit(images[:2])
    nodes = model.maps_[0].nodes_.reshape(9, -1)
    winners = [
        oracles.squared_distances(oracles.windows(i, window, step), nodes).argmin(1) for i in images
    ]
    np.testing.assert_array_equal(model.transform(images), nodes.mean(axis=1)[np.array(winners)])


@given(seeds, pairs(9, 14), pairs(2, 6), pairs(1, 3))
def test_histograms_equal_the_oracle(seed, shape, window, cells):
    images = np.random.default_rng(seed).integers(0, 60, (3, *shape), np.uint8)
    model = SOMHistogram((2, 3), cells, window=window, n_steps=200).fit(images[:2])
    n_rows, n_columns = (np.array(shape) + 1) // 2
    for image, found in zip(images, model.transform(images), strict=True):
        samples, counts = oracles.windows(image, window, (2, 2), 100), np.zeros((*cells, 6))
        winners = oracles.squared_distances(samples, model.map_.nodes_.reshape(6, -1)).argmin(1)
        for (row, column), winner in np.ndenumerate(winners.reshape(n_rows, n_columns)):
            counts[row * cells[0] // n_rows, column * cells[1] // n_columns, winner] += 1
        np.testing.assert_allclose(found, np.sqrt(counts / len(samples)).ravel(), 1e-6)


def test_a_map_is_trained_on_windows_of_all_the_images(monkeypatch):
    monkeypatch.setattr("mpxface.features._windows._CHUNK_PIXELS", 100)
    monkeypatch.setattr(SelfOrganizingMap, "fit", lambda self, samples: samples)
    images = np.random.default_rng(0).integers(0, 256, (5, 7, 6), np.uint8)
    windows = Windows((7, 6), (3, 2), (2, 3), 50.0)
    drawn = windows.train(SelfOrganizingMap(n_steps=999), images, np.random.RandomState(0))
    every = np.concatenate([oracles.windows(image, (3, 2), (2, 3), 50) for image in images])
    distances = oracles.squared_distances(drawn, every)
    assert distances.min(axis=0).max() < 1e-10
    assert distances.min(axis=1).max() < 1e-10


def test_the_papers_lengths():
    images = load_orl().images[:2]
    assert SOMEncoder(n_steps=99).fit_transform(images).shape == (2, 644)
    assert SOMEncoder(12, 10, n_steps=99).fit_transform(images).shape == (2, 42)


def test_a_second_map_encodes_the_output_of_the_first(faces):
    model = SOMEncoder(4, 3, window=3, step=2, n_steps=500).fit(faces[0])
    image = faces[0][0]
    for each, grid in zip(model.maps_, [(10, 9), (5, 5)], strict=True):
        nodes = each.nodes_.reshape(-1, 9)
        winners = oracles.squared_distances(oracles.windows(image, (3, 3), (2, 2)), nodes).argmin(1)
        image = nodes.mean(axis=1)[winners].reshape(grid)
    np.testing.assert_array_equal(model.transform(faces[0][:1]), [image.ravel()])


@pytest.mark.parametrize(
    "parameters",
    [
        {"map_size": 0},
        {"map_size": (3, 999)},
        {"n_steps": 10**9},
        {"sigma": 0},
        {"learning_rate": 2},
    ],
)
def test_bad_parameters_are_named(parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        SelfOrganizingMap(**parameters).fit([[0], [1]])
