import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from mpxface._compute.devices import Device
from mpxface.exceptions import InputError
from mpxface.features import HOG, LocalityPreservingProjection, PooledHOG, _graphs
from mpxface.metrics import pairwise_emd_hat
from tests import oracles

seeds = st.integers(0, 2**32 - 1)


def pairs(lowest, highest):
    return st.tuples(*[st.integers(lowest, highest)] * 2)


@given(seeds, pairs(9, 20), pairs(1, 3), pairs(1, 3), st.integers(2, 18), st.sampled_from([2, 256]))
def test_hog_equals_the_oracle(seed, shape, blocks, cells, n_bins, n_levels):
    images = np.random.default_rng(seed).integers(0, n_levels, (2, *shape), np.uint8)
    images[1, :6] = 0
    expected = np.array([oracles.hog(image, blocks, cells, n_bins) for image in images])
    for kind, each in ((HOG, expected), (PooledHOG, expected.sum(axis=(3, 4)))):
        np.testing.assert_allclose(
            kind(blocks, cells, n_bins).fit_transform(images), each.reshape(2, -1), atol=1e-5
        )


def test_a_flat_image_has_empty_histograms():
    assert not HOG().fit_transform(np.full((1, 20, 20), 0.3)).any()


def test_an_image_smaller_than_the_cells_is_refused():
    with pytest.raises(InputError, match=r"smaller than HOG's grid of cells, 20 wide.*Eigenface"):
        HOG().fit(np.zeros((1, 20, 19)))


@given(seeds, st.integers(2, 40), st.integers(1, 39))
def test_graphs_equal_the_oracle_ties_and_duplicates_included(seed, n_samples, k):
    histograms, k = (
        np.random.default_rng(seed).integers(0, 2, (n_samples, 2, 4)).astype("f"),
        min(k, n_samples - 1),
    )
    rows = histograms.reshape(n_samples, -1).astype(float)
    by_block = [oracles.neighbour_graph(pairwise_emd_hat(histograms[:, b]), k) for b in (0, 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_graphs, "_CHUNK_DISTANCES", 1)
        for found, expected in [
            (
                _graphs.euclidean_graph(rows, k),
                oracles.neighbour_graph(oracles.squared_distances(rows, rows), k),
            ),
            (
                _graphs.emd_graph(histograms, k, Device(2)),
                oracles.neighbour_graph(pairwise_emd_hat(histograms), k),
            ),
            (_graphs.block_emd_graph(histograms, k, Device(2)), np.mean(by_block, axis=0)),
        ]:
            np.testing.assert_array_equal(found.toarray(), expected)


def test_a_euclidean_graph_of_several_chunks():
    points = np.random.default_rng(0).random((700, 3))
    expected = oracles.neighbour_graph(oracles.squared_distances(points, points), 4)
    np.testing.assert_array_equal(_graphs.euclidean_graph(points, 4).toarray(), expected)


@given(
    seeds,
    st.sampled_from([4, 8, 40, 300]),
    st.sampled_from(["euclidean", "emd", "labels"]),
    st.sampled_from([0, 0.1]),
)
def test_the_projection_equals_the_oracle(seed, n_features, graph, ridge):
    samples, probes = np.random.default_rng(seed).random((2, 20, n_features))
    people = np.minimum(np.arange(20) // 4, 4) + (np.arange(20) == 19)
    joined = {
        "euclidean": oracles.neighbour_graph(oracles.squared_distances(samples, samples), 5),
        "emd": oracles.neighbour_graph(pairwise_emd_hat(samples.reshape(20, -1, 4)), 5),
        "labels": np.equal.outer(people, people) - np.diag(np.arange(20) < 19).astype(float),
    }[graph]
    values, axes = (
        each[: 5 if graph == "labels" else None]
        for each in oracles.locality_preserving_axes(samples, joined, ridge)
    )
    model = LocalityPreservingProjection(graph=graph, ridge=ridge, scaling="variance", n_bins=4)
    found = model.fit(samples, people).transform(probes)
    np.testing.assert_allclose(model.eigenvalues_, values, atol=1e-8)
    np.testing.assert_allclose(pdist(found), pdist(probes @ axes.T), 1e-6)
    if n_features < 20:
        unit = model.set_params(scaling="unit", n_components=2).fit(samples, people).components_
        np.testing.assert_allclose(abs(np.vecdot(unit, axes[:2])), np.linalg.norm(axes[:2], axis=1))


@pytest.mark.parametrize("n_components", [None, 2])
def test_a_graph_in_pieces_gives_the_same_distances_in_any_order(n_components):
    random = np.random.default_rng(0)
    samples = np.repeat(9 * random.random((6, 50)), 4, axis=0) + random.random((24, 50))
    model = LocalityPreservingProjection(n_components, n_neighbors=3)
    first, second = (
        pdist(model.fit(samples[random.permutation(24)]).transform(samples)) for _ in "12"
    )
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_duplicates_and_constant_features_leave_a_smaller_space():
    samples = np.tile(np.insert(np.random.default_rng(0).random((4, 5)), 2, 7, axis=1), (3, 1))
    model = LocalityPreservingProjection().fit(samples)
    assert model.components_.shape == (3, 6)
    np.testing.assert_allclose(model.components_[:, 2], 0, atol=1e-9)


@pytest.mark.parametrize(
    ("parameters", "arguments", "cause"),
    [
        ({"n_neighbors": 9}, {}, "n_neighbors=9 must be less than the number of training samples"),
        ({"graph": "emd"}, {}, "not histograms of n_bins=12"),
        ({"graph": "emd", "n_bins": 4}, {}, "Negative values"),
        ({"graph": "block-emd"}, {"histograms": np.ones((8, 4))}, "9 samples but 8 histograms"),
        ({"graph": "labels"}, {}, "requires y"),
    ],
)
def test_what_has_no_graph_is_refused(parameters, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        LocalityPreservingProjection(**parameters).fit(-np.eye(9, 8), **arguments)
