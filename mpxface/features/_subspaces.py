"""Linear projections for few samples of many features."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from mpxface._compute.threads import limit_blas
from mpxface._utils.sampling import mean_of_each_person
from mpxface._utils.typing import Matrix
from mpxface._utils.validation import check_choice, check_real
from mpxface.base import auto_init, check_vectors, number_people, unfitted_on_error
from mpxface.exceptions import InputError
from mpxface.features._projection import NEGLIGIBLE, Projection, check_n_components, leading_axes


@auto_init
class PrincipalComponents(Projection):
    """Exact principal component analysis, which on images gives eigenfaces.

    It equals scikit-learn's `PCA` but for signs, and is faster when features outnumber samples,
    since it then decomposes the samples' Gram matrix.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all along which the samples vary.
    whiten : bool, default=False
        Scale each output to unit variance.
    n_jobs : int, optional
        The number of BLAS threads; by default, as many as it is set to.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The most varied first, of unit length unless whitened. If all samples are alike, one row of
        zeros.
    explained_variance_ : ndarray of shape (n_components,)
    mean_ : ndarray of shape (n_features,)
    n_features_in_ : int

    See Also
    --------
    ShrinkageLDA : Uses labels to set people apart.
    mpxface.EigenfaceClassifier : Matches faces on these axes.

    Examples
    --------
    >>> PrincipalComponents().fit_transform([[0, 0, 7], [6, 8, 7]])
    array([[ 5.],
           [-5.]])
    """

    n_components: int | None = None
    _: KW_ONLY
    whiten: bool = False
    n_jobs: int | None = None

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Find the axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        y : ignored

        Returns
        -------
        self
        """
        self._fit(X)
        return self

    @unfitted_on_error
    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Matrix:
        """Find the axes, and project the samples on them.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        y : ignored

        Returns
        -------
        ndarray of shape (n_samples, n_components)
        """
        projected = self._fit(X)
        return self.transform(X) if projected is None else projected

    def _fit(self, X: ArrayLike) -> Matrix | None:
        """Return the projected samples if they come for free."""
        (samples,) = check_vectors(self, X)
        limit = check_n_components(self.n_components)
        check_choice("whiten", self.whiten, (True, False))
        self.mean_ = samples.mean(axis=0, dtype=float)
        centred, is_wide = samples - self.mean_, len(samples) <= samples.shape[1]
        with limit_blas(self.n_jobs):
            sums, vectors = leading_axes(
                centred @ centred.T if is_wide else centred.T @ centred, limit
            )
            self.components_ = (vectors / np.sqrt(sums)).T @ centred if is_wide else vectors.T
        self.explained_variance_ = sums * vectors.any(axis=0) / max(1, len(samples) - 1)
        scales = np.sqrt(max(1, len(samples) - 1) / sums) if self.whiten else np.ones(1)
        self.components_ *= scales[:, None]
        self._keep_dual_form(samples, vectors * (scales / np.sqrt(sums)) if is_wide else None)
        return vectors * (np.sqrt(sums) * scales) if is_wide else None


@auto_init
class ShrinkageLDA(Projection):
    """Fisher's discriminant axes, which on images give Fisherfaces, even from one image each.

    These are the axes along which people differ most, compared with how much one person's samples
    differ. A few samples cannot estimate that within-person covariance, Sw, so it is replaced by (1
    - shrinkage) Sw + shrinkage (trace Sw / d) I. Here d is the number of features, or of dimensions
    that the samples span if they are fewer than the features. With one sample of each person, the
    covariance is taken to be I.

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

    See Also
    --------
    PrincipalComponents : Needs no labels.
    mpxface.FisherfaceClassifier : Matches faces on these axes.

    Examples
    --------
    >>> lda = ShrinkageLDA().fit([[0, 0], [0, 9], [2, 0], [2, 9]], ["a", "a", "b", "b"])
    >>> np.abs(lda.components_).round(2)
    array([[0.44, 0.  ]])
    """

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float = 0.5
    n_jobs: int | None = None

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        y : array-like of shape (n_samples,)
            Who each sample is of: at least two people.

        Returns
        -------
        self
        """
        samples, labels = check_vectors(self, X, y)
        shrinkage = check_real("shrinkage", self.shrinkage, 1e-6, 1)
        limit = check_n_components(self.n_components)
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
            sums, vectors = leading_axes(centred @ centred.T)
            axes = _discriminants(vectors * np.sqrt(sums), people, shrinkage, limit)
            self.components_ = axes @ (vectors / np.sqrt(sums)).T @ centred
        return self

    def __sklearn_tags__(self) -> Tags:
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
    if spread <= NEGLIGIBLE * np.square(means).mean():
        within, spread, shrinkage = 0 * within, 1, 1
    shrunk = (1 - shrinkage) * within + shrinkage * spread * np.eye(len(within))
    if len(means) <= len(shrunk):
        solved = np.linalg.solve(shrunk, means.T)
        sums, vectors = leading_axes(means @ solved, limit)
        return (solved @ (vectors / np.sqrt(sums))).T
    whitener = np.linalg.inv(np.linalg.cholesky(shrunk))
    whitened = means @ whitener.T
    return leading_axes(whitened.T @ whitened, limit)[1].T @ whitener
