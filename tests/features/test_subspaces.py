import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from mpxface.features import PrincipalComponents, ShrinkageLDA

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(2, 20), st.integers(1, 20), st.none() | st.integers(1, 25))
def test_principal_components_equal_scikit_learns(seed, n_samples, n_features, limit):
    samples, probes = np.random.default_rng(seed).normal(50, 1, (2, n_samples, n_features))
    model = PrincipalComponents(limit)
    projected = model.fit_transform(samples)
    peer = PCA(min(n_samples - 1, n_features, limit or 99), svd_solver="full").fit(samples)
    signs = np.sign((model.components_ * peer.components_).sum(axis=1))
    np.testing.assert_allclose(model.explained_variance_, peer.explained_variance_, 1e-6)
    np.testing.assert_allclose(signs * projected, peer.transform(samples), atol=1e-6)
    np.testing.assert_allclose(signs * model.transform(probes), peer.transform(probes), atol=1e-6)


@given(seeds, st.integers(2, 8), st.integers(1, 40), st.floats(0.01, 1), st.integers(1, 9))
def test_discriminants_equal_scikit_learns(seed, n_people, n_features, shrinkage, limit):
    people = np.repeat(range(n_people), 3)
    samples, probes = np.random.default_rng(seed).normal(50, 1, (2, len(people), n_features))
    span = PCA(min(len(people) - 1, n_features), svd_solver="full").fit(samples)
    inside, n_axes = span.transform(samples), min(n_people - 1, n_features, limit)
    peer = LinearDiscriminantAnalysis("eigen", shrinkage).fit(inside, people)
    # Its between-person scatter is the shrunk total less the shrunk within, so take the plain one.
    between = np.atleast_2d(np.cov(peer.means_.T))
    axes = eigh(between, peer.covariance_)[1][:, ::-1][:, :n_axes]
    found = ShrinkageLDA(limit, shrinkage=shrinkage).fit(samples, people).transform(probes)
    np.testing.assert_allclose(abs(found), abs(span.transform(probes) @ axes), atol=1e-6)


@pytest.mark.parametrize("n_copies", [1, 3])
@pytest.mark.parametrize("n_features", [3, 30])
def test_without_variation_within_people_lda_keeps_distances(n_copies, n_features):
    samples = np.random.default_rng(0).random((6, n_features))
    model = ShrinkageLDA().fit(np.tile(samples, (n_copies, 1)), np.tile(range(6), n_copies))
    np.testing.assert_allclose(pdist(model.transform(samples)), pdist(samples))
