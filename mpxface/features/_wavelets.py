"""The wavelet approximation of each block of an image."""

import difflib
import functools
import itertools
import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import pywt
from numpy.typing import NDArray
from scipy.linalg import block_diag

from mpxface._utils.validation import check_choice, check_extent, check_face_shape
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageToImage
from mpxface.features._resampling import apply_taps, to_taps

# With taps in such steps, sums of 8-bit pixels are exact in float64, so equal ones stay equal for
# LBP. Haar's and the spline wavelets' taps need no rounding.
_TAP_STEP = 2.0**-20
_MODES = ("symmetric", "reflect", "constant", "zero", "periodic", "periodization")


@auto_init
class BlockWavelet(ImageToImage):
    """Replace each block of an image by its one-level wavelet approximation.

    A block comes out as from ``pywt.dwt2``, to a few parts in a million and in grey levels. A long
    wavelet makes it larger: the defaults turn 5x5 pixels into 11x11. A last block that is short is
    transformed at its own size. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    wavelet : str, default="rbio2.8"
        Any of ``pywt.wavelist(kind="discrete")``.
    block_size : int or (int, int), default=5
        A block's height and width.
    mode : str, default="symmetric"
        How PyWavelets extends a block. Also "reflect", "constant", "zero", "periodic" or
        "periodization".
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    output_shape_, image_shape_ : (int, int)
    n_features_in_ : int

    Examples
    --------
    >>> BlockWavelet().fit_transform(np.zeros((1, 40, 30))).shape
    (1, 88, 66)
    """

    wavelet: str = "rbio2.8"
    block_size: int | tuple[int, int] = 5
    _: KW_ONLY
    mode: str = "symmetric"
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        name, names = str(self.wavelet).lower(), pywt.wavelist(kind="discrete")
        if name not in names:
            close = difflib.get_close_matches(name, names, 1)
            raise InputError(
                f"The wavelet {self.wavelet!r} is not in pywt.wavelist(kind='discrete'). Try "
                f"{[*close, 'rbio2.8'][0]!r}."
            )
        check_choice("mode", self.mode, _MODES)
        sides = zip(self.image_shape_, check_extent("block_size", self.block_size), strict=True)
        (rows, down), (columns, across) = (_taps(name, self.mode, *each) for each in sides)
        self.output_shape_ = len(rows), len(columns)
        check_face_shape(self.output_shape_, "The wavelet's output")
        # Each axis's taps were divided by the square root of 2.
        self._taps = [rows, 2 * down, columns, across]
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        return apply_taps(levels, self._taps, self.n_jobs)


@functools.lru_cache(64)
def _taps(name: str, mode: str, length: int, block: int) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Return the spans and weights of one axis, as the re-sampling kernel takes them."""
    low_pass = np.rint(np.divide(pywt.Wavelet(name).dec_lo, math.sqrt(2) * _TAP_STEP)) * _TAP_STEP
    wavelet = pywt.Wavelet(filter_bank=[low_pass] * 4)
    blocks = []
    for size in map(len, itertools.batched(range(length), block, strict=False)):
        # PyWavelets cannot reflect a single pixel.
        extension = "constant" if (size, mode) == (1, "reflect") else mode
        blocks.append(pywt.dwt(np.eye(size), wavelet, extension, axis=0)[0])
    return to_taps(block_diag(*blocks))
