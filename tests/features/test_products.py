import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA, KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline

from mpxface.features import LocalityPreservingProjection, PrincipalComponents
from mpxface.features._kernel_axes import KernelAxes
from mpxface.features._products import CentredRows, byte_products, has_fast_products

counts = st.integers(1, 70)


@given(counts, counts, st.integers(1, 1200), st.integers(0, 1000))
def test_products_of_bytes_equal_those_of_floats(n_rows, n_probes, length, seed):
    random = np.random.default_rng(seed)
    rows, probes = (random.integers(0, 256, (n, length), np.uint8) for n in (n_rows, n_probes))
    products, squares = CentredRows(rows).multiply(np.asfortranarray(probes), n_jobs=2)
    centred = probes - rows.mean(axis=0)
    np.testing.assert_allclose(products, centred @ (rows - rows.mean(axis=0)).T, atol=1e-6)
    np.testing.assert_allclose(squares, np.square(centred).sum(axis=1), atol=1e-6)


def test_long_white_rows_do_not_overflow():
    rows = np.repeat(np.uint8([[255], [1]]), 100_001, axis=1)
    products, squares = CentredRows(rows).multiply(rows, n_jobs=1)
    np.testing.assert_array_equal(products, 127**2 * 100_001 * np.array([[1, -1], [-1, 1]]))
    np.testing.assert_array_equal(squares, 127**2 * 100_001)


@pytest.mark.parametrize(
    "model",
    [
        PrincipalComponents(),
        PrincipalComponents(30, whiten=True),
        LocalityPreservingProjection(n_neighbors=1),
        LocalityPreservingProjection(ridge=0.1, scaling="variance"),
    ],
)
def test_the_dual_form_for_bytes_projects_on_the_components(model, faces):
    rows = faces[0].reshape(80, -1)
    model = pickle.loads(pickle.dumps(model.fit(rows[::2])))
    assert bool(model._dual_form) == has_fast_products(rows)
    expected = (rows - model.mean_) @ model.components_.T
    np.testing.assert_allclose(model.transform(rows), expected, atol=1e-8 * expected.max())


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize(("kernel", "n_landmarks"), [("rbf", 40), ("poly", 40), ("rbf", 25)])
def test_kernel_axes_equal_scikit_learns(kernel, n_landmarks, dtype, faces):
    rows = faces[0].reshape(80, -1).astype(dtype)
    model = KernelAxes(20, kernel=kernel, max_landmarks=n_landmarks)
    found = np.vstack([model.fit_transform(rows[::2]), model.transform(rows[1::2])])

    centred, gamma = rows - rows[::2].mean(axis=0), 0.5 / rows[::2].var(axis=0).sum()
    peer = KernelPCA(20, kernel=kernel, gamma=gamma, degree=2)
    if n_landmarks < 40:
        peer = make_pipeline(Nystroem(gamma=gamma, n_components=25, random_state=0), PCA(20))
    expected = np.vstack([peer.fit_transform(centred[::2]), peer.transform(centred[1::2])])
    np.testing.assert_allclose(pairwise_distances(found), pairwise_distances(expected), atol=1e-7)


@pytest.mark.parametrize(("n_first", "n_second"), [(0, 9), (1, 1), (3, 70), (70, 5), (17, 33)])
@pytest.mark.parametrize("length", [7, 40_001])
def test_plain_products_are_exact(n_first, n_second, length):
    random = np.random.default_rng(0)
    first, second = (random.integers(240, 256, (n, length), np.uint8) for n in (n_first, n_second))
    expected = first.astype(float) @ second.astype(float).T
    np.testing.assert_array_equal(byte_products(first, second[::-1], 2), expected[:, ::-1])
