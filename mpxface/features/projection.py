"""What the linear projections have in common."""

from abc import ABCMeta
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mpxface.base import as_rows
from mpxface.parallel import limit_blas, run_in_slices
from mpxface.validation import check_integer

Matrix = NDArray[np.float64]

_CHUNK_VALUES = 2**22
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

    def transform(self, X: ArrayLike) -> Matrix:
        """Project samples on the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        check_is_fitted(self)
        samples = self._check(X, reset=False)
        projected = np.empty((len(samples), len(self.components_)))

        def work(part: slice) -> None:
            np.matmul(samples[part] - self.mean_, self.components_.T, out=projected[part])

        with limit_blas(self.n_jobs):
            run_in_slices(work, len(samples), _CHUNK_VALUES // samples.shape[1], n_threads=1)
        return projected

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _check(self, X: Any, *y: Any, reset: bool = True) -> Any:
        return validate_data(self, as_rows(self, X, reset), *y, reset=reset)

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
    return values[kept], fix_signs(vectors.T[kept]).T


def fix_signs(rows: Matrix) -> Matrix:
    """Make each row's largest entry positive, in place, since LAPACK's signs are arbitrary."""
    peaks = np.abs(rows, dtype=np.float32).argmax(axis=1, keepdims=True)
    rows *= np.where(np.take_along_axis(rows, peaks, 1) < 0, -1, 1)
    return rows
