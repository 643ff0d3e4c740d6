"""Tan and Triggs's chain of corrections for difficult lighting."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.validation import check_real
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import Correction, ImageTransformer
from mpxface.kernels import lighting_cpu

# The logarithm of the largest gain. An image with no contrast would ask for an infinite one.
_MAX_LOG_GAIN = 60


@auto_init
class TanTriggs(ImageTransformer):
    """Remove shading, and even out the contrast that is left.

    The steps are a gamma curve, a difference of two Gaussian blurs, an optional mask, and::

        I = I / mean(|I| ** alpha) ** (1 / alpha)
        I = I / mean(min(tau, |I|) ** alpha) ** (1 / alpha)
        I = tau * tanh(I / tau)

    The result's range, -tau..tau, is returned as 0..255. See ``docs/lighting.md``.

    Parameters
    ----------
    gamma : float, default=0.2
        The power that grey levels are raised to, up to 1. With 0, it is log(1 + level).
    sigma0, sigma1 : float, default=1.0 and 2.0
        The inner and the outer blur, in pixels. The inner must be the smaller, and may be 0.
    alpha : float, default=0.1
        From 0.01 to 2. A small power keeps highlights from setting the contrast.
    tau : float, default=10.0
        Where large values are cut off, from 1 to 1000.
    mask : array-like of bool of shape (height, width), optional
        False where pixels are to be ignored and come out mid-grey.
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
    HistogramEqualizer, GammaCorrection, LogCorrection : Change grey levels, but leave shading.

    References
    ----------
    X. Tan and B. Triggs, "Enhanced local texture feature sets for face recognition under difficult
    lighting conditions", IEEE Transactions on Image Processing 19, 2010.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> face = load_orl().images[0].astype(float)
    >>> bright, dim = TanTriggs().fit_transform([face, face / 16])
    >>> bool(np.abs(bright - dim.astype(int)).max() <= 1)
    True
    """

    gamma: float = 0.2
    sigma0: float = 1.0
    sigma1: float = 2.0
    alpha: float = 0.1
    tau: float = 10.0
    _: KW_ONLY
    mask: ArrayLike | None = None
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    # Little enough for the float copies, which it passes over many times, to stay in cache.
    _task_bytes = 2**16

    def _correction(self) -> Correction:
        gamma = check_real("gamma", self.gamma, 0, 1)
        alpha, tau = check_real("alpha", self.alpha, 0.01, 2), check_real("tau", self.tau, 1, 1000)
        sigmas = [check_real(name, getattr(self, name), 0, 100) for name in ("sigma0", "sigma1")]
        if sigmas[0] >= sigmas[1]:
            raise InputError(f"sigma0={sigmas[0]:g} must be less than sigma1={sigmas[1]:g}.")
        inner, outer = map(_gaussian_taps, sigmas)
        mask = self._check_mask()
        table = _compress(np.arange(256), gamma)

        def correct(levels: NDArray[Any], out: NDArray[np.uint8]) -> None:
            if levels.dtype == np.uint8:
                detail = np.empty(levels.shape, np.float32)
                lighting_cpu.look_up_floats(levels.ravel(), table, detail.ravel())
            else:
                detail = _compress(levels, gamma)
            lighting_cpu.subtract_blurs(detail, inner, outer, detail)
            if mask is not None:
                detail *= mask
            counted = detail.reshape(len(detail), -1) if mask is None else detail[:, mask]
            detail *= _gains(counted, alpha, tau)[:, None, None]
            np.tanh(detail, out=detail)
            detail *= 127.5
            # The cast rounds down, so this rounds 127.5 + detail to the nearest level.
            np.add(detail, 128, out=out, casting="unsafe")

        return correct

    def _check_mask(self) -> NDArray[np.bool_] | None:
        if self.mask is None:
            return None
        mask = np.asarray(self.mask)
        if mask.shape != self.image_shape_ or mask.dtype.kind not in "biu" or not mask.any():
            raise InputError(
                f"mask must be truth values, not all false, of the shape {self.image_shape_}."
            )
        return mask.astype(bool)


def _compress(levels: NDArray[Any], gamma: float) -> NDArray[np.float32]:
    levels = levels.astype(float)
    return (levels**gamma if gamma else np.log1p(levels)).astype(np.float32)


def _gaussian_taps(sigma: float) -> NDArray[np.float32]:
    """Return a blur's weights at distances from 1 to three sigmas."""
    weights = np.exp(-0.5 * (np.arange(1, math.ceil(3 * sigma) + 1) / sigma) ** 2)
    return (weights / (1 + 2 * weights.sum())).astype(np.float32)


def _gains(rows: NDArray[np.float32], alpha: float, tau: float) -> NDArray[np.float32]:
    """Return what to multiply each row by, for both normalisations and the division by tau."""
    # Rows must be contiguous, or the order in which a mean adds up would depend on the batch.
    powers = np.abs(rows, order="C")
    with np.errstate(divide="ignore"):
        # NumPy's logarithm and exponential are vectorised on more processors than its power is.
        np.log(powers, out=powers)
        powers *= alpha
        np.exp(powers, out=powers)
        # The first normalisation cancels, except that it sets where the second one cuts off.
        np.minimum(powers, tau**alpha * powers.mean(axis=1, keepdims=True), out=powers)
        log_gains = -np.log(powers.mean(axis=1)) / alpha
    gains: NDArray[Any] = np.exp(np.minimum(log_gains, _MAX_LOG_GAIN)) / tau
    return gains
