"""What the linear projections have in common."""

from abc import ABCMeta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mpxface._compute.threads import limit_blas
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Matrix
from mpxface._utils.validation import check_integer
from mpxface.base import StackEstimator, check_fitted, check_vectors
from mpxface.features._products import CentredRows, has_fast_products

# Samples are converted and centred within the level-2 cache, if that holds enough of them.
_CHUNK_VALUES, _LEAST_CHUNK = 2**16, 128
# How many times faster bytes multiply than float64.
_BYTE_SPEED = 3
#: Variance below this share of the largest is rounding error.
NEGLIGIBLE = 1e-12


class Projection(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, StackEstimator, metaclass=ABCMeta
):
    """Base of transformers that subtract `mean_` and project on `components_`."""

    n_components: int | None
    n_jobs: int | None
    mean_: Matrix
    components_: Matrix
    # Axes that are learned from one person leave out the ways in which others differ.
    _scores_are_relative = True
    _dual_form: tuple[CentredRows, Matrix] | None = None

    def transform(self, X: ArrayLike) -> Matrix:
        """Project samples on the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        check_fitted(self)
        (samples,) = check_vectors(self, X, reset=False)
        projected = np.empty((len(samples), len(self.components_)))
        dual_form = self._dual_form if has_fast_products(samples) else None
        step = max(_LEAST_CHUNK, _CHUNK_VALUES * (16 if dual_form else 1) // samples.shape[1])
        with limit_blas(self.n_jobs):
            for part in batch_slices(len(samples), step):
                if dual_form:
                    rows, mixing = dual_form
                    products, _ = rows.multiply(samples[part], self.n_jobs)
                    np.matmul(products, mixing, out=projected[part])
                else:
                    centred = samples[part].astype(float)
                    centred -= self.mean_
                    np.matmul(centred, self.components_.T, out=projected[part])
        return projected

    def _keep_dual_form(self, samples: NDArray[Any], mixing: Matrix | None) -> None:
        """Keep the dual form, components_ = mixing.T @ (samples - their mean), if there is one.

        Bytes are then projected through their products with the samples, if that is less work.
        """
        self._dual_form = None
        if mixing is None or not has_fast_products(samples):
            return
        if samples.size / _BYTE_SPEED + mixing.size < self.components_.size:
            self._dual_form = CentredRows(samples), mixing

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def check_n_components(n_components: int | None) -> int | None:
    """Return the most axes to keep, or None for all, or raise."""
    return None if n_components is None else check_integer("n_components", n_components, 1)


def leading_axes(
    scatter: Matrix, limit: int | None = None, least: float = NEGLIGIBLE
) -> tuple[Matrix, Matrix]:
    """Return the positive eigenvalues, largest first, and their vectors; or else 1 and zeros."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > least * abs(values[-1]))[::-1][:limit]
    if not len(kept):
        return np.ones(1), np.zeros((len(scatter), 1))
    axes = vectors.T[kept]
    return values[kept], np.multiply(axes, peak_signs(axes), out=axes).T


def peak_signs(rows: Matrix) -> Matrix:
    """Return the sign of each row's largest entry, as a column. LAPACK's signs are arbitrary."""
    peaks = np.abs(rows, dtype=np.float32).argmax(axis=1, keepdims=True)
    return np.where(np.take_along_axis(rows, peaks, 1) < 0, -1.0, 1.0)
