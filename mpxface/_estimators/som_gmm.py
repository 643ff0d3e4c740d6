"""Lenc and Král's two proposals, and our histograms of the same kind of map."""

from dataclasses import KW_ONLY

import numpy as np
from sklearn.base import BaseEstimator

from mpxface._utils.typing import Seed
from mpxface._utils.validation import ANY_SIZE_REMEDY, check_extent, describe_shape
from mpxface.base import auto_init
from mpxface.chain import ChainClassifier
from mpxface.classifiers import GaussianMixtureClassifier, NearestNeighborClassifier
from mpxface.exceptions import InputError
from mpxface.features import Resampler, ShrinkageLDA, SOMEncoder, SOMHistogram


@auto_init
class SOMGMMClassifier(ChainClassifier):
    """Windows coded by a self-organising map, under a Gaussian mixture for each person.

    A self-organising map (SOM) learns typical small windows of the gallery's images. Each window of
    a face is replaced by the brightness of the nearest of them. A Gaussian mixture model (GMM) is
    fitted to each person's results, and a score is its log-likelihood. See ``docs/som-gmm.md``.

    Parameters
    ----------
    map_size, second_map_size, window, step, n_steps : default=12, None, 5, 4 and 100_000
        As in `mpxface.features.SOMEncoder`.
    n_components, variance_floor : default=2 and 0.1
        As in `mpxface.classifiers.GaussianMixtureClassifier`.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    ResampleGMMClassifier : Thumbnails in place of the map.
    SOMHistogramClassifier : Our improvement.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> SOMGMMClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    map_size: int | tuple[int, int] = 12
    second_map_size: int | tuple[int, int] | None = None
    _: KW_ONLY
    window: int | tuple[int, int] = 5
    step: int | tuple[int, int] = 4
    n_steps: int = 100_000
    n_components: int = 2
    variance_floor: float = 0.1
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        return [self._make(SOMEncoder), self._make(GaussianMixtureClassifier)]


@auto_init
class ResampleGMMClassifier(ChainClassifier):
    """Thumbnails under a Gaussian mixture for each person.

    Each face is shrunk to a few pixels. A Gaussian mixture model (GMM) is fitted to each person's
    thumbnails, and a score is its log-likelihood. See ``docs/som-gmm.md``.

    Parameters
    ----------
    output_shape : int or (int, int), default=(10, 8)
        The thumbnails' height and width, at most the images'.
    filter : {"point", "box", "triangle", "hermite", "cubic"}, default="box"
        As in `mpxface.features.Resampler`.
    n_components, variance_floor : default=2 and 0.1
        As in `mpxface.classifiers.GaussianMixtureClassifier`.
    image_shape, n_jobs
        As in `SOMGMMClassifier`.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `SOMGMMClassifier`.

    See Also
    --------
    SOMGMMClassifier : A self-organising map in place of the thumbnails.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> ResampleGMMClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    output_shape: int | tuple[int, int] = (10, 8)
    filter: str = "box"
    _: KW_ONLY
    n_components: int = 2
    variance_floor: float = 0.1
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        shape = check_extent("output_shape", self.output_shape)
        if np.greater(shape, self.image_shape_).any():
            raise InputError(
                f"An output_shape {describe_shape(shape)} does not fit images "
                f"{describe_shape(self.image_shape_)}. Use a smaller one, {ANY_SIZE_REMEDY}."
            )
        return [self._make(Resampler), self._make(GaussianMixtureClassifier)]


@auto_init
class SOMHistogramClassifier(ChainClassifier):
    """Histograms of which node wins each window, compared by cosine after shrinkage LDA.

    This is our improvement on `SOMGMMClassifier`. A self-organising map learns typical small
    windows, its *nodes*. A face is described by how often each node is the nearest to a window, in
    each cell of a grid. It needs two people, and works with one image of each. See
    ``docs/som-gmm.md``.

    Parameters
    ----------
    map_size, cells, window, step, damping, n_steps : default=10, (4, 3), 5, 2, 100 and 50_000
        As in `mpxface.features.SOMHistogram`.
    shrinkage : float, default=0.5
        As in `mpxface.features.ShrinkageLDA`.
    random_state, image_shape, n_jobs
        As in `SOMGMMClassifier`.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `SOMGMMClassifier`.

    See Also
    --------
    SOMGMMClassifier : Lenc and Král's method.
    mpxface.features.SOMHistogram : The features alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> SOMHistogramClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    map_size: int | tuple[int, int] = 10
    cells: int | tuple[int, int] = (4, 3)
    _: KW_ONLY
    window: int | tuple[int, int] = 5
    step: int | tuple[int, int] = 2
    damping: float = 100.0
    n_steps: int = 50_000
    shrinkage: float = 0.5
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        cosine = self._make(NearestNeighborClassifier, metric="cosine")
        return [self._make(SOMHistogram), self._make(ShrinkageLDA), cosine]
