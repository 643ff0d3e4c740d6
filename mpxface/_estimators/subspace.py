"""Eigenfaces, Average Eigenfaces and Fisherfaces."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from mpxface._utils.sampling import mean_of_each_person
from mpxface._utils.units import PixelUnits
from mpxface.base import auto_init
from mpxface.chain import ChainClassifier
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.features import PrincipalComponents, ShrinkageLDA


@auto_init
class EigenfaceClassifier(ChainClassifier):
    """The nearest gallery image in the space of the gallery's principal axes.

    Principal component analysis finds the axes along which the gallery's images vary most, the
    *eigenfaces*. A probe is projected on them, and each person's score is minus the distance to
    their nearest image, in the units of the fitted pixels. See ``docs/som-gmm.md``.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all: one fewer than the images.
    whiten : bool, default=False
        Give every axis the same variance.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps, which take flat rows.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    AverageEigenfaceClassifier : The same on each person's mean image.
    FisherfaceClassifier : Axes that set people apart.
    KernelPCAClassifier : The nonlinear version.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> EigenfaceClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    n_components: int | None = None
    _: KW_ONLY
    whiten: bool = False
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        return [self._make(PrincipalComponents), self._make(NearestNeighborClassifier)]


class AverageEigenfaceClassifier(EigenfaceClassifier):
    """Eigenfaces on the mean of each person's images, as Lenc and Král propose.

    Each person is enrolled as one image, the mean of theirs. See ``docs/som-gmm.md``.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all: one fewer than the people.
    whiten, image_shape, n_jobs
        As in `EigenfaceClassifier`.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `EigenfaceClassifier`.

    See Also
    --------
    EigenfaceClassifier : Keeps every image.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> AverageEigenfaceClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    def _examples(
        self, images: NDArray[Any], people: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        rows = images.reshape(len(images), -1)
        if units := PixelUnits.of(rows):
            images = units.convert(rows).reshape(images.shape)
        return mean_of_each_person(images, people), np.unique(people)


@auto_init
class FisherfaceClassifier(ChainClassifier):
    """The nearest gallery image, by cosine, on the axes that best set people apart.

    Linear discriminant analysis (LDA) finds the axes along which different people differ most,
    compared with how much one person's images differ. It needs two people, and works with one image
    of each. See ``docs/som-gmm.md``.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all: one fewer than the people.
    shrinkage : float, default=0.5
        How much of the within-person covariance is replaced by a multiple of the identity, from
        1e-6 to 1. A few images cannot estimate it well.
    image_shape, n_jobs
        As in `EigenfaceClassifier`.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `EigenfaceClassifier`.

    See Also
    --------
    EigenfaceClassifier : Axes that are found without labels.
    KernelFisherClassifier : The nonlinear version.
    mpxface.features.ShrinkageLDA : The projection alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> FisherfaceClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float = 0.5
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        return [self._make(ShrinkageLDA), self._make(NearestNeighborClassifier, metric="cosine")]
