"""A bank of Gabor filters."""

import functools
import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from mpxface._compute.threads import limit_blas
from mpxface._utils.batches import batch_slices
from mpxface._utils.validation import (
    ANY_SIZE_REMEDY,
    check_extent,
    check_face_shape,
    check_integer,
    describe_shape,
)
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageToImage

_CHUNK_VALUES = 2**19
# Beyond this many deviations, a filter's envelope is cut off.
_REACH = 4


@auto_init
class GaborBank(ImageToImage):
    """The magnitudes of complex Gabor filters, each scaled to mean 0 and variance 1 over an image.

    Scale s has a wavelength of 4 sqrt(2)^s pixels, under a round Gaussian whose deviation is one
    wavelength. The image is mirrored at its edges. The filters' outputs lie one below another, by
    scale and then by orientation. Brightness and contrast do not matter.

    Parameters
    ----------
    n_scales : int, default=5
        At most 12.
    n_orientations : int, default=8
        At most 32, evenly spread over half a turn.
    step : int or (int, int), default=4
        How far apart the outputs are sampled, down and across.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of BLAS threads; by default, as many as it is set to.

    Attributes
    ----------
    output_shape_, image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    mpxface.GaborClassifier : Gives this output to a classifier.

    Examples
    --------
    >>> GaborBank().fit_transform(np.zeros((1, 40, 30))).shape
    (1, 400, 8)
    """

    n_scales: int = 5
    n_orientations: int = 8
    _: KW_ONLY
    step: int | tuple[int, int] = 4
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    _output_dtype = "float64"

    def _read(self, images: NDArray[Any]) -> NDArray[Any]:
        return images

    def _learn(self, levels: NDArray[Any]) -> int:
        n_scales = check_integer("n_scales", self.n_scales, 1, 12)
        n_orientations = check_integer("n_orientations", self.n_orientations, 1, 32)
        (height, width), (down, across) = self.image_shape_, check_extent("step", self.step)
        n_rows, n_columns = math.ceil(height / down), math.ceil(width / across)
        if n_rows * n_columns < 2:
            raise InputError(
                f"A step of {self.step} leaves one sample of images "
                f"{describe_shape(self.image_shape_)}. Use a smaller one, {ANY_SIZE_REMEDY}."
            )
        self.output_shape_ = n_scales * n_orientations * n_rows, n_columns
        check_face_shape(self.output_shape_, "The Gabor filters' output")
        # Each filter is the product of one down the image and one across it.
        self._down = _factors(n_scales, n_orientations, np.sin, height, down)
        factors = _factors(n_scales, n_orientations, np.cos, width, across)
        self._across = np.ascontiguousarray(factors.swapaxes(1, 2)).view(float)
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float64]:
        (n_filters, n_rows, height), n_columns = self._down.shape, self.output_shape_[1]
        out = np.empty((len(levels), n_filters, n_rows * n_columns))

        def fill(part: slice) -> None:
            # Taking one pixel away first leaves a flat image exactly zero.
            images = levels[part] - levels[part, :1, :1].astype(float)
            images -= images.mean(axis=(1, 2), keepdims=True)
            across = images.swapaxes(0, 1).reshape(-1, images.shape[2]) @ self._across
            responses = self._down @ across.view(complex).reshape(n_filters, height, -1)
            sizes = np.sqrt(responses.real**2 + responses.imag**2)
            sizes = sizes.reshape(n_filters, n_rows, -1, n_columns).transpose(2, 0, 1, 3)
            sizes = sizes.reshape(out[part].shape)
            sizes -= sizes.mean(axis=2, keepdims=True)
            spreads = np.sqrt(np.vecdot(sizes, sizes) / sizes.shape[2])[..., None]
            np.divide(sizes, np.where(spreads, spreads, 1), out=out[part])

        with limit_blas(self.n_jobs):
            step = _CHUNK_VALUES // (2 * n_filters * height * n_columns)
            for part in batch_slices(len(levels), step):
                fill(part)
        return out


@functools.lru_cache(8)
def _factors(
    n_scales: int, n_orientations: int, component: np.ufunc, length: int, step: int
) -> NDArray[np.complex128]:
    """Return (n_filters, n_samples, length) matrices that filter and sample along one axis."""
    matrices, first = [], (length - 1) % step // 2
    for wavelength in 4 * math.sqrt(2) ** np.arange(n_scales):
        reach = math.ceil(_REACH * wavelength - 1e-9)
        offsets = np.arange(-reach, reach + 1) / wavelength
        for angle in np.arange(n_orientations) * math.pi / n_orientations:
            taps = np.exp(-(offsets**2) / 2 + 2j * math.pi * component(angle) * offsets)
            matrices.append(ndimage.convolve1d(np.eye(length), taps, axis=0)[first::step])
    return np.array(matrices)
