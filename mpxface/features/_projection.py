"""What the linear projections have in common."""

from abc import ABCMeta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from mpxface._compute.threads import limit_blas, run_in_slices
from mpxface._utils.validation import check_integer
from mpxface.base import check_fitted, check_vectors
from mpxface.features._products import CentredRows, has_fast_products

Matrix = NDArray[np.float64]

# Samples are converted and centred within the level-2 cache, if that holds enough of them.
_CHUNK_VALUES, _LEAST_CHUNK = 2**16, 128
# How many times faster bytes multiply than float64.
_BYTE_SPEED = 3
#: Variance below this share of the largest is rounding error.
NEGLIGIBLE = 1e-12


class Projection(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    """Base of transformers that subtract `mean_` and project on `components_`."""

    n_components: int | None
    n_jobs: int | None
    mean_: Matrix
    components_: Matrix
    # Axes that are learned from one person leave out the ways in which others differ.
    _scores_are_relative = True
    _shortcut: tuple[CentredRows, Matrix] | None = None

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
        samples = check_vectors(self, X, reset=False)
        projected = np.empty((len(samples), len(self.components_)))
        shortcut = self._shortcut if has_fast_products(samples) else None

        def work(part: slice) -> None:
            if shortcut:
                rows, mixing = shortcut
                np.matmul(rows.multiply(samples[part], self.n_jobs)[0], mixing, out=projected[part])
            else:
                centred = samples[part].astype(float)
                centred -= self.mean_
                np.matmul(centred, self.components_.T, out=projected[part])

        step = max(_LEAST_CHUNK, _CHUNK_VALUES * (16 if shortcut else 1) // samples.shape[1])
        with limit_blas(self.n_jobs):
            run_in_slices(work, len(samples), step, n_threads=1)
        return projected

    def _offer_shortcut(self, samples: NDArray[Any], mixing: Matrix | None) -> None:
        """Note any `mixing` by which components_ = mixing.T @ (samples - their mean).

        Bytes are then projected through their products with the samples, if that is less work.
        """
        self._shortcut = None
        if mixing is None or not has_fast_products(samples):
            return
        if samples.size / _BYTE_SPEED + mixing.size < self.components_.size:
            self._shortcut = CentredRows(samples), mixing

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check(self, X: Any, *y: Any) -> Any:
        return check_vectors(self, X, *y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    def _most_components(self) -> int | None:
        limit = self.n_components
        return None if limit is None else check_integer("n_components", limit, 1)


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
