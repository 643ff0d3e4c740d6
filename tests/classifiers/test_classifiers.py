import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.stats import norm

from mpxface.classifiers import GaussianMixtureClassifier, NearestNeighborClassifier
from tests import oracles

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(2, 30), st.sampled_from(["euclidean", "cosine"]))
def test_a_score_is_that_of_the_nearest_sample(seed, n_features, metric):
    random = np.random.default_rng(seed)
    samples, people = (
        random.normal(1e4 * (metric != "cosine"), 1, (30, n_features)),
        random.permutation(30) % 7,
    )
    model = NearestNeighborClassifier(metric).fit(samples[:20], people[:20])
    distances = cdist(samples, samples[:20], metric)
    expected = np.transpose([distances[:, people[:20] == p].min(axis=1) for p in model.classes_])
    np.testing.assert_allclose(
        model.perfect_score_ - model.decision_function(samples), expected, atol=1e-9
    )


@given(seeds, st.integers(1, 12), st.integers(2, 15), st.sampled_from([0.01, 0.1, 1]))
def test_mixtures_equal_the_oracle(seed, n_features, n_each, floor):
    random = np.random.default_rng(seed)
    samples, probes = random.normal(100, 5, (2, 3 * n_each, n_features))
    people = random.permutation(len(samples)) % 3
    model = GaussianMixtureClassifier(variance_floor=floor).fit(samples, people)
    floors = floor * samples.var(axis=0)
    expected = [oracles.mixture_scores(samples[people == p], floors, probes) for p in range(3)]
    np.testing.assert_allclose(model.decision_function(probes), np.transpose(expected), 1e-8)
    assert model.decision_function(samples).max() <= model.perfect_score_


@pytest.mark.parametrize("n_copies", [1, 4])
def test_one_distinct_sample_gets_one_component_with_the_floor(n_copies):
    samples, probes = np.random.default_rng(0).normal(size=(2, 3, 50))
    model = GaussianMixtureClassifier().fit(np.tile(samples, (n_copies, 1)), [0, 1, 2] * n_copies)
    expected = norm.logpdf(probes[:, None], samples, np.sqrt(0.1 * samples.var(axis=0))).sum(axis=2)
    np.testing.assert_allclose(model.decision_function(probes), expected)
    assert model.weights_.tolist() == [[1, 0]] * 3


def test_a_feature_that_never_varied_does_not_drown_the_others():
    samples, probes = np.random.default_rng(0).normal(size=(2, 12, 4))
    fit = lambda rows: GaussianMixtureClassifier().fit(rows, np.arange(12) % 3)  # noqa: E731
    padded = fit(np.insert(samples, 1, 0.1, axis=1)).decision_function(
        np.insert(probes, 1, 255, axis=1)
    )
    np.testing.assert_allclose(padded, fit(samples).decision_function(probes))


def test_further_components_find_further_clusters():
    samples = np.add.outer([0, 10, 30], [-1, 0, 1]).reshape(-1, 1)
    model = GaussianMixtureClassifier(3, variance_floor=0.001).fit(samples, [0] * 9)
    np.testing.assert_allclose(np.sort(model.means_.ravel()), [0, 10, 30], atol=1e-9)
