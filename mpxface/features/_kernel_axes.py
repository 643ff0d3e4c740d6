"""Kernel principal component analysis."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import check_random_state

from mpxface._compute.threads import limit_blas
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Indices, Matrix, Seed
from mpxface._utils.validation import check_choice, check_integer, check_real
from mpxface.base import auto_init, check_fitted, check_vectors, unfitted_on_error
from mpxface.features._products import CentredRows
from mpxface.features._projection import check_n_components, leading_axes

_CHUNK_SAMPLES = 512


@auto_init
class KernelAxes(TransformerMixin, BaseEstimator):
    """The first step of the kernel classifiers, which document its parameters.

    It gives what scikit-learn's ``KernelPCA`` does or, past `max_landmarks`, its ``Nystroem`` and
    PCA. Their kernels cannot use the integer products of 8-bit images.
    """

    n_components: int | None = None
    _: KW_ONLY
    kernel: str = "rbf"
    gamma: float = 1.0
    degree: int = 2
    max_landmarks: int = 2000
    random_state: Seed = 0
    n_jobs: int | None = None

    _scores_are_relative = True

    def fit(self, X: NDArray[Any], y: ArrayLike | None = None) -> Self:
        """Find the axes."""
        self.fit_transform(X)
        return self

    @unfitted_on_error
    def fit_transform(self, X: NDArray[Any], y: ArrayLike | None = None) -> Matrix:
        """Find the axes, and project the samples on them."""
        (X,) = check_vectors(self, X)
        check_choice("kernel", self.kernel, ("rbf", "poly"))
        check_integer("degree", self.degree, 1, 10)
        gamma = check_real("gamma", self.gamma, 1e-6, 100)
        limit = check_n_components(self.n_components)
        chosen: slice | Indices = slice(None)
        if is_sampled := len(X) > check_integer("max_landmarks", self.max_landmarks, 1):
            chosen = check_random_state(self.random_state).permutation(len(X))[: self.max_landmarks]
        self._landmarks = CentredRows(X[chosen])
        with limit_blas(self.n_jobs):
            products, squares = map(np.concatenate, zip(*self._products(X), strict=True))
            variance = squares.mean()
            if is_sampled:
                variance -= np.square(X.mean(axis=0, dtype=float) - self._landmarks.mean).sum()
            self.gamma_ = gamma / (2 * max(0, variance) or 1)
            self._squares = squares[chosen]
            values = self._to_kernel(products, squares)
            self._means = values.mean(axis=0)
            if not is_sampled:
                values -= self._means
                values -= values.mean(axis=1, keepdims=True)
                sums, vectors = leading_axes(values, limit)
                # Rounding leaves the least axes a little of the constant, which must not count.
                self._mixing = (vectors - vectors.mean(axis=0)) / np.sqrt(sums)
                return vectors * np.sqrt(sums)
            sums, vectors = leading_axes(values[chosen])
            whitener = vectors / np.sqrt(sums)
            features = (values - self._means) @ whitener
            axes = leading_axes(features.T @ features, limit)[1]
            self._mixing = whitener @ axes
            return features @ axes

    def transform(self, X: NDArray[Any]) -> Matrix:
        """Project samples on the axes."""
        check_fitted(self)
        (X,) = check_vectors(self, X, reset=False)
        with limit_blas(self.n_jobs):
            batches = (self._to_kernel(*batch) for batch in self._products(X))
            return np.concatenate([(values - self._means) @ self._mixing for values in batches])

    def _products(self, X: NDArray[Any]) -> Iterator[tuple[Matrix, Matrix]]:
        for rows in batch_slices(len(X), _CHUNK_SAMPLES):
            yield self._landmarks.multiply(X[rows], self.n_jobs)

    def _to_kernel(self, products: Matrix, squares: Matrix) -> Matrix:
        if self.kernel == "poly":
            return (self.gamma_ * products + 1) ** self.degree
        exponents = products * (2 * self.gamma_)
        exponents -= self.gamma_ * squares[:, None]
        exponents -= self.gamma_ * self._squares
        return np.exp(exponents, out=exponents)
