import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from mpxface._networks.embedding import unit_rows
from mpxface.gallery._scan import clustering
from mpxface.gallery._scan.clustering import cluster
from mpxface.gallery._scan.whitening import Whitening
from mpxface.kernels.linkage_cpu import link_by_average


def with_scipy(vectors, least):
    tree = hierarchy.linkage(vectors.astype(float), "average", "cosine")
    return hierarchy.fcluster(tree, 1 - least, "distance")


def crowd(n_faces, n_dimensions, seed=0):
    random = np.random.default_rng(seed)
    people = np.unique(random.zipf(1.3, n_faces), return_inverse=True)[1]
    own, noise = unit_rows(random.standard_normal((2, n_faces, n_dimensions), np.float32))
    return unit_rows(own[people] + 0.7 * noise), people


@given(st.integers(2, 60), st.integers(2, 8), st.floats(-0.2, 0.9), st.integers(0, 99))
def test_the_kernel_links_as_scipy_does_with_repeated_rows(n, n_dimensions, least, seed):
    random = np.random.default_rng(seed)
    vectors = unit_rows(random.standard_normal((n, n_dimensions), np.float32))
    sizes, roots = random.integers(1, 4, n), np.empty(n, np.int64)
    expected = with_scipy(vectors.repeat(sizes, axis=0), least)[sizes.cumsum() - 1]
    link_by_average(vectors @ vectors.T, sizes, least, roots)
    np.testing.assert_array_equal(roots, (expected[:, None] == expected).argmax(axis=1))


@pytest.mark.parametrize("n_dimensions", [128, 256])
def test_clustering_in_batches_agrees_with_scipy(monkeypatch, n_dimensions):
    monkeypatch.setattr(clustering, "_LINKED_AT_ONCE", 64)
    monkeypatch.setattr(clustering, "_SEARCHED_AT_ONCE", 100)
    vectors, _ = crowd(900, n_dimensions)
    found, expected = cluster(vectors, 0.48, np.inf), with_scipy(vectors, 0.48)
    assert 50 < len(set(expected)) < 500
    assert adjusted_rand_score(found, expected) == 1


@pytest.mark.parametrize("n", [1, 2, 300])
def test_identical_and_unrelated_vectors(monkeypatch, n):
    monkeypatch.setattr(clustering, "_LINKED_AT_ONCE", 16)
    assert not cluster(np.full((n, 4), 0.5, np.float32), 0.5, 0.6).any()
    assert sorted(cluster(np.eye(n, dtype=np.float32), 0.5, 0.6)) == list(range(n))


def test_loose_clusters_with_close_centroids_are_merged():
    random = np.random.default_rng(0)
    person, first, second, *noise = unit_rows(random.standard_normal((43, 500), np.float32))
    vectors = unit_rows(
        person + 0.6 * np.repeat([first, second], 20, axis=0) + 1.1 * np.array(noise)
    )
    assert cluster(vectors, 0.45, np.inf).max() == 1
    assert cluster(vectors, 0.45, 0.6).max() == 0


def test_whitening_keeps_what_sets_a_common_person_apart():
    random = np.random.default_rng(0)
    own = random.normal(0, 8, (4, 1024))
    people = np.arange(4000) % 4
    vectors = (own[people] + random.normal(0, 12, (4000, 1024))).astype(np.int8)
    mean = vectors[people == 0][:30].mean(axis=0, dtype=np.float32)[None]

    def in_spreads(whitening):
        cosines = whitening.apply(vectors) @ whitening.apply(mean).T
        quick = whitening.cosines(vectors, whitening.apply(mean), least := 4 * whitening.spread)
        np.testing.assert_allclose(
            quick[cosines > 1.2 * least], cosines[cosines > 1.2 * least], 1e-3
        )
        return cosines[:, 0] / whitening.spread

    plain, kept = in_spreads(Whitening.fit(vectors)), in_spreads(Whitening.fit(vectors, mean))
    assert np.median(plain[people == 0]) < 5 < kept[people == 0].min()
    assert kept[people != 0].max() < 3
