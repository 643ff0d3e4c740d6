"""Sudhakaran and James's sparse binary patterns, and two other uses of the same patterns."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from mpxface._utils.typing import Seed
from mpxface._utils.validation import ANY_SIZE_REMEDY, check_integer, describe_shape
from mpxface.base import auto_init
from mpxface.chain import ChainClassifier
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.exceptions import InputError
from mpxface.features import BlockWavelet, LBPHistogram, LocalBinaryPattern, SparseCode
from mpxface.features._distortions import shifted_copies

_LEAST_SIDES = 10, 12


class _ThumbnailClassifier(ChainClassifier):
    """Base of the classifiers that match codes pixel by pixel."""

    shift: int
    _learns_features = False

    def _examples(
        self, images: NDArray[Any], people: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        if np.less(sorted(self.image_shape_), _LEAST_SIDES).any():
            raise InputError(
                f"Images {describe_shape(self.image_shape_)} are too small: binary patterns need "
                f"12x10 pixels. Use larger ones, {ANY_SIZE_REMEDY}."
            )
        shift = check_integer("shift", self.shift, 0, 4)
        return shifted_copies(images, shift), np.repeat(people, (2 * shift + 1) ** 2)


@auto_init
class SparseBinaryPatternClassifier(_ThumbnailClassifier):
    """Blockwise wavelets, LBP and a winner-take-all code, matched by Shepard's similarity.

    Each block of an image is smoothed by a wavelet. Each pixel of the result is then replaced by a
    local binary pattern (LBP), which says which of its neighbours are no brighter. Random groups of
    those patterns compete to give a shorter code, and the nearest gallery code wins.

    The defaults are those of Sudhakaran and James's paper, which is meant for aligned faces of
    about 40x30 pixels. They work down to 12x10. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    wavelet : str or None, default="rbio2.8"
        As in `mpxface.features.BlockWavelet`. None leaves that step out.
    block_size, mode : default=5 and "symmetric"
        As in `mpxface.features.BlockWavelet`.
    uniform : bool, default=False
        As in `mpxface.features.LocalBinaryPattern`.
    window, group_size, overlap, wiring : default=5, 3, 2 and "global"
        As in `mpxface.features.SparseCode`. "local" is far better with occlusion and hard light.
    shift : int, default=0
        Also enroll copies moved by up to this many pixels each way, at most 4. One pixel costs nine
        times the matching; it helps with faces that are not aligned.
    random_state : int, RandomState or None, default=0
        Seeds the wiring.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where patterns are coded and matched. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    wiring_ : ndarray of shape (n_groups, group_size, window)
        The patterns that each cell of the code counts. It is pickled with the model.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    DenseLBPClassifier : Our improvement, without the wavelet and the random code.
    LBPHistogramClassifier : Counts the patterns in cells.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> SparseBinaryPatternClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    wavelet: str | None = "rbio2.8"
    _: KW_ONLY
    block_size: int | tuple[int, int] = 5
    mode: str = "symmetric"
    uniform: bool = False
    window: int = 5
    group_size: int = 3
    overlap: int = 2
    wiring: str = "global"
    shift: int = 0
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    @property
    def wiring_(self) -> NDArray[np.uint32]:
        """The codes that each cell counts."""
        return self.pipeline_[-2].wiring_

    def _steps(self) -> list[BaseEstimator]:
        return [
            *([] if self.wavelet is None else [self._make(BlockWavelet)]),
            self._make(LocalBinaryPattern, pad=False, image_shape=None),
            self._make(SparseCode, image_shape=None),
            self._make(NearestNeighborClassifier, metric="shepard"),
        ]


@auto_init
class DenseLBPClassifier(_ThumbnailClassifier):
    """Every pixel's local binary patterns at two radii, matched by Shepard's similarity.

    This is our improvement on `SparseBinaryPatternClassifier`: it leaves out the wavelet and the
    random code. It suits aligned thumbnails, down to 12x10. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    radius, uniform : default=(1, 2) and False
        As in `mpxface.features.LocalBinaryPattern`.
    shift, image_shape, n_jobs, device
        As in `SparseBinaryPatternClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    SparseBinaryPatternClassifier : The paper's method.
    LBPHistogramClassifier : Counts the patterns in cells.
    mpxface.metrics.pairwise_shepard : The similarity.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> DenseLBPClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    radius: int | tuple[int, ...] = (1, 2)
    _: KW_ONLY
    uniform: bool = False
    shift: int = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    def _steps(self) -> list[BaseEstimator]:
        shepard = self._make(NearestNeighborClassifier, metric="shepard")
        return [self._make(LocalBinaryPattern), shepard]


@auto_init
class LBPHistogramClassifier(ChainClassifier):
    """Histograms of local binary patterns in a grid of cells, matched by Hellinger's similarity.

    A local binary pattern says which of a pixel's neighbours are no brighter than it. Counting them
    in cells keeps roughly where each lies, but not exactly. A score is from 0 to 1. See
    ``docs/sparse-binary.md``.

    Parameters
    ----------
    cells, radius, uniform : default=8, (1, 2) and True
        As in `mpxface.features.LBPHistogram`.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where patterns are coded. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `DenseLBPClassifier`.

    See Also
    --------
    DenseLBPClassifier : Compares the patterns pixel by pixel.
    mpxface.features.LBPHistogram : The features alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> LBPHistogramClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    cells: int | tuple[int, int] = 8
    radius: int | tuple[int, ...] = (1, 2)
    _: KW_ONLY
    uniform: bool = True
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    _learns_features = False

    def _steps(self) -> list[BaseEstimator]:
        return [self._make(LBPHistogram), NearestNeighborClassifier("cosine", n_jobs=self.n_jobs)]
