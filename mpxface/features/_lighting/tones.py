"""Transformers that give each grey level another, whatever its neighbours are."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.validation import check_real
from mpxface.base import auto_init
from mpxface.features._base import Correction, ImageTransformer
from mpxface.kernels import lighting_cpu


@auto_init
class HistogramEqualizer(ImageTransformer):
    """Spread each image's grey levels evenly from black to white.

    A pixel becomes 255 times the share of pixels that are no brighter, leaving out those at the
    darkest level. On 8-bit images this equals ``cv2.equalizeHist``; deeper ones are ranked at their
    full depth. An image of one level stays as it is. See ``docs/lighting.md``.

    Parameters
    ----------
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    image_shape_ : (int, int)
        The height and width of the images.
    n_features_in_ : int
        The pixels per image.

    See Also
    --------
    GammaCorrection, LogCorrection : Apply the same curve to every image.
    TanTriggs : Also removes shading.

    Examples
    --------
    >>> HistogramEqualizer().fit_transform([[10, 11, 12, 90]])
    array([[  0,  85, 170, 255]], dtype=uint8)
    """

    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    _task_bytes = 2**19

    def _correction(self) -> Correction:
        return _equalize


@auto_init
class GammaCorrection(ImageTransformer):
    """Raise brightness to a power: a level v becomes 255 (v / 255) ** gamma.

    See ``docs/lighting.md``.

    Parameters
    ----------
    gamma : float, default=0.5
        From 0.01 to 100. Below 1 it brightens shadows, and above 1 it darkens them.
    image_shape, n_jobs
        As in `HistogramEqualizer`.

    Attributes
    ----------
    image_shape_, n_features_in_
        As in `HistogramEqualizer`.

    See Also
    --------
    LogCorrection : Another fixed curve.
    HistogramEqualizer : Makes a curve for each image.

    Examples
    --------
    >>> GammaCorrection().fit_transform([[0, 4, 64, 255]])
    array([[  0,  32, 128, 255]], dtype=uint8)
    """

    gamma: float = 0.5
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _correction(self) -> Correction:
        gamma = check_real("gamma", self.gamma, 0.01, 100)
        return _apply_curve(lambda levels: (levels / 255) ** gamma)


@auto_init
class LogCorrection(ImageTransformer):
    """Take the logarithm of brightness, which turns a change of light into an offset.

    A level v becomes 255 log(1 + v / offset) / log(1 + 255 / offset). See ``docs/lighting.md``.

    Parameters
    ----------
    offset : float, default=1.0
        In grey levels, from 0.001 to 1000. A larger one brightens shadows, and their noise, less.
    image_shape, n_jobs
        As in `HistogramEqualizer`.

    Attributes
    ----------
    image_shape_, n_features_in_
        As in `HistogramEqualizer`.

    See Also
    --------
    GammaCorrection : Another fixed curve.
    HistogramEqualizer : Makes a curve for each image.

    Examples
    --------
    >>> LogCorrection().fit_transform([[0, 3, 63, 255]])
    array([[  0,  64, 191, 255]], dtype=uint8)
    """

    offset: float = 1.0
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _correction(self) -> Correction:
        offset = check_real("offset", self.offset, 0.001, 1000)
        return _apply_curve(lambda levels: np.log1p(levels / offset) / np.log1p(255 / offset))


def _apply_curve(curve: Callable[[NDArray[np.float64]], NDArray[np.float64]]) -> Correction:
    """Make a correction from a function that takes grey levels to 0..1."""

    def evaluate(levels: NDArray[Any]) -> NDArray[np.uint8]:
        return np.rint(255 * curve(levels.astype(float))).astype(np.uint8)

    table = evaluate(np.arange(256))

    def correct(levels: NDArray[Any], out: NDArray[np.uint8]) -> None:
        if levels.dtype == np.uint8:
            lighting_cpu.look_up(levels.ravel(), table, out.ravel())
        else:
            out[:] = evaluate(levels)

    return correct


def _equalize(levels: NDArray[Any], out: NDArray[np.uint8]) -> None:
    levels, out = levels.reshape(len(levels), -1), out.reshape(len(out), -1)
    if levels.dtype == np.uint8:
        lighting_cpu.equalize_histograms(levels, out)
        return
    for image, row in zip(levels, out, strict=True):
        _, places, counts = np.unique(image, return_inverse=True, return_counts=True)
        # float32 as in the kernel, so that an 8-bit image comes out the same among deep ones.
        ranks = (counts.cumsum() - counts[0]).astype(np.float32)
        row[:] = np.rint(ranks[places] * (255 / ranks[-1]) if ranks[-1] else image)
