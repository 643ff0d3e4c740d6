"""Linear projections for few samples of many features."""

from abc import ABCMeta
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mpxface.base import number_people
from mpxface.exceptions import InputError
from mpxface.parallel import limit_blas, run_in_slices
from mpxface.sampling import mean_of_each_person
from mpxface.validation import check_integer, check_real

Matrix = NDArray[np.float64]

_CHUNK_VALUES = 2**22
# Variance below this share of the largest is rounding error.
_NEGLIGIBLE = 1e-12


class _Projection(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    n_components: int | None
    n_jobs: int | None
    mean_: Matrix
    components_: Matrix

    def transform(self, X: ArrayLike) -> Matrix:
        """Project samples on the components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        check_is_fitted(self)
        samples = validate_data(self, X, reset=False)
        projected = np.empty((len(samples), len(self.components_)))

        def work(part: slice) -> None:
            np.matmul(samples[part] - self.mean_, self.components_.T, out=projected[part])

        with limit_blas(self.n_jobs):
            run_in_slices(work, len(samples), _CHUNK_VALUES // samples.shape[1], n_threads=1)
        return projected

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _most_components(self) -> int | None:
        limit = self.n_components
        return None if limit is None else check_integer("n_components", limit, 1)


class PrincipalComponents(_Projection):
    """Exact principal component analysis, which on images gives eigenfaces.

    It equals scikit-learn's `PCA` but for signs, and is faster when features outnumber samples,
    since it then decomposes the samples' Gram matrix.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all along which the samples vary.
    n_jobs : int, optional
        The number of BLAS threads; by default, as many as it is set to.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Axes of unit length, the most varied first. If all samples are alike, one row of zeros.
    explained_variance_ : ndarray of shape (n_components,)
    mean_ : ndarray of shape (n_features,)
    n_features_in_ : int

    Examples
    --------
    >>> PrincipalComponents().fit_transform([[0, 0, 7], [6, 8, 7]])
    array([[ 5.],
           [-5.]])
    """

    def __init__(self, n_components: int | None = None, *, n_jobs: int | None = None) -> None:
        self.n_components = n_components
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        self._fit(X)
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Matrix:
        """Find the axes, and project the samples on them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        projected = self._fit(X)
        return self.transform(X) if projected is None else projected

    def _fit(self, X: Any) -> Matrix | None:
        """Return the projected samples if they come for free."""
        samples, limit = validate_data(self, X), self._most_components()
        self.mean_ = samples.mean(axis=0, dtype=float)
        centred, is_wide = samples - self.mean_, len(samples) <= samples.shape[1]
        with limit_blas(self.n_jobs):
            sums, vectors = _leading(centred @ centred.T if is_wide else centred.T @ centred, limit)
            self.components_ = (vectors / np.sqrt(sums)).T @ centred if is_wide else vectors.T
        self.explained_variance_ = sums * vectors.any(axis=0) / max(1, len(samples) - 1)
        return vectors * np.sqrt(sums) if is_wide else None


class ShrinkageLDA(_Projection):
    """Fisher's discriminant axes, which on images give Fisherfaces, even from one image each.

    The within-person covariance Sw is replaced by (1 - shrinkage) Sw + shrinkage (trace Sw / d) I,
    where d is the number of features, or of dimensions that the samples span if they are fewer than
    the features. With one sample of each person, it is I.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, one fewer than the people.
    shrinkage : float, default=0.5
        From 1e-6 to 1.
    n_jobs : int, optional
        The number of BLAS threads; by default, as many as it is set to.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The most telling first, each scaled to unit variance under the shrunk covariance.
    mean_ : ndarray of shape (n_features,)
        The mean of the people's means, so that nobody's many photos draw the origin to them.
    n_features_in_ : int

    Examples
    --------
    >>> lda = ShrinkageLDA().fit([[0, 0], [0, 9], [2, 0], [2, 9]], ["a", "a", "b", "b"])
    >>> np.abs(lda.components_).round(2)
    array([[0.44, 0.  ]])
    """

    def __init__(
        self, n_components: int | None = None, *, shrinkage: float = 0.5, n_jobs: int | None = None
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
            Who each sample is of: at least two people.

        Returns
        -------
        self
        """
        samples, labels = validate_data(self, X, y)
        shrinkage, limit = check_real("shrinkage", self.shrinkage, 1e-6, 1), self._most_components()
        classes, people = number_people(labels)
        if len(classes) < 2:
            raise InputError(
                "LDA learns what sets people apart, and these images are all of one person (1 "
                "class). Add another, or use eigenfaces (EigenfaceClassifier), which needs "
                "only one."
            )
        self.mean_ = mean_of_each_person(samples, people).mean(axis=0)
        centred = samples - self.mean_
        with limit_blas(self.n_jobs):
            if len(samples) > samples.shape[1]:
                self.components_ = _discriminants(centred, people, shrinkage, limit)
                return self
            # The axes lie in the samples' span, so they can be found in coordinates of that.
            sums, vectors = _leading(centred @ centred.T)
            axes = _discriminants(vectors * np.sqrt(sums), people, shrinkage, limit)
            self.components_ = axes @ (vectors / np.sqrt(sums)).T @ centred
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _discriminants(
    centred: Matrix, people: NDArray[np.intp], shrinkage: float, limit: int | None
) -> Matrix:
    means = mean_of_each_person(centred, people)
    deviations = centred - means[people]
    within = deviations.T @ deviations / len(centred)
    spread = np.trace(within) / len(within)
    if spread <= _NEGLIGIBLE * np.square(means).mean():
        within, spread, shrinkage = 0 * within, 1, 1
    shrunk = (1 - shrinkage) * within + shrinkage * spread * np.eye(len(within))
    if len(means) <= len(shrunk):
        solved = np.linalg.solve(shrunk, means.T)
        sums, vectors = _leading(means @ solved, limit)
        return (solved @ (vectors / np.sqrt(sums))).T
    whitener = np.linalg.inv(np.linalg.cholesky(shrunk))
    whitened = means @ whitener.T
    return _leading(whitened.T @ whitened, limit)[1].T @ whitener


def _leading(scatter: Matrix, limit: int | None = None) -> tuple[Matrix, Matrix]:
    """Return the positive eigenvalues, largest first, and their vectors; or else 1 and zeros."""
    values, vectors = np.linalg.eigh(scatter)
    kept = np.flatnonzero(values > _NEGLIGIBLE * abs(values[-1]))[::-1][:limit]
    if not len(kept):
        return np.ones(1), np.zeros((len(scatter), 1))
    vectors = vectors[:, kept]
    # LAPACK's signs are arbitrary.
    peaks = vectors[np.abs(vectors).astype(np.float32).argmax(axis=0), np.arange(len(kept))]
    return values[kept], vectors * np.sign(peaks)
