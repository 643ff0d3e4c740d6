"""Local binary patterns, and their histograms."""

import math
import sys
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import Device, DeviceMixin
from mpxface._compute.threads import run_in_slices
from mpxface._utils.validation import ANY_SIZE_REMEDY, check_choice, check_integer, describe_shape
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageDescriptor, ImageToImage, number_cells
from mpxface.kernels import lbp_cpu

_TASK_PIXELS = 2**20

# A uniform pattern changes at most twice on the way round.
_IS_UNIFORM = np.array(
    [(code ^ (code >> 1 | code << 7) & 255).bit_count() <= 2 for code in range(256)]
)
_RANKS = np.where(_IS_UNIFORM, _IS_UNIFORM.cumsum() - 1, _IS_UNIFORM.sum()).astype(np.uint8)


@auto_init
class LocalBinaryPattern(DeviceMixin, ImageToImage):
    """Replace each pixel by eight bits that say which of its neighbours are no brighter.

    The neighbours lie on a square, and bits 0 to 7 go clockwise from its top-left corner. Only the
    order of grey levels matters. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    radius : int or sequence of int, default=1
        How far away the neighbours are. With several, their code images lie one below another.
    uniform : bool, default=False
        Keep apart only the 58 *uniform* patterns, whose bits change at most twice on the way round.
        They are numbered 0 to 57, and all others become 58.
    pad : bool, default=True
        Repeat the image's edge, so that every pixel has a code. Otherwise a border as wide as the
        largest radius is dropped.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where the codes are made. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    output_shape_, image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    LBPHistogram : Counts the patterns in cells.
    SparseCode : Shortens an image of patterns.

    Examples
    --------
    >>> LocalBinaryPattern(pad=False).fit_transform([[[1, 2, 3], [4, 5, 6], [7, 8, 9]]])
    array([[[135]]], dtype=uint8)
    """

    radius: int | tuple[int, ...] = 1
    _: KW_ONLY
    uniform: bool = False
    pad: bool = True
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    _output_dtype = "uint8"
    # Pixels are only compared.
    _largest_pixel = sys.float_info.max

    def _read(self, images: NDArray[Any]) -> NDArray[Any]:
        return _comparable(images)

    def _learn(self, levels: NDArray[Any]) -> int:
        check_choice("pad", self.pad, (True, False))
        self._device_for_fitting()
        self._coder = _Coder(self.image_shape_, self.radius, self.uniform, self.pad)
        n_radii, height, width = self._coder.shape
        self.output_shape_ = n_radii * height, width
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.uint8]:
        codes = np.empty((len(levels), *self._coder.shape), np.uint8)
        device = self._device_once_fitted()
        run_in_slices(
            lambda part: self._coder.fill(levels[part], codes[part], device),
            len(levels),
            device.task_scale * _TASK_PIXELS // codes[0].size,
            device.n_threads,
        )
        return codes


@auto_init
class LBPHistogram(DeviceMixin, ImageDescriptor):
    """Count the local binary patterns in each cell of an image.

    Each count is divided by the image's total, and its square root is taken. So each image's
    features have unit length, and the cosine of two is Hellinger's similarity of their histograms.
    See ``docs/sparse-binary.md``.

    Parameters
    ----------
    cells : int or (int, int), default=8
        The rows and columns of cells.
    radius : int or sequence of int, default=(1, 2)
        As in `LocalBinaryPattern`. Each has histograms of its own.
    uniform : bool, default=True
        Count in 59 bins rather than 256.
    image_shape, n_jobs, device
        As in `LocalBinaryPattern`.

    Attributes
    ----------
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    LocalBinaryPattern : The patterns themselves.

    Examples
    --------
    >>> LBPHistogram((2, 3), radius=1).fit_transform(np.zeros((1, 40, 30))).shape
    (1, 354)
    """

    cells: int | tuple[int, int] = 8
    radius: int | tuple[int, ...] = (1, 2)
    _: KW_ONLY
    uniform: bool = True
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None
    device: str = "cpu"

    def _read(self, images: NDArray[Any]) -> NDArray[Any]:
        return _comparable(images)

    def _learn(self, levels: NDArray[Any]) -> int:
        self._device_for_fitting()
        self._coder = _Coder(self.image_shape_, self.radius, self.uniform, pad=True)
        cells = number_cells(self.cells, self.image_shape_, self.image_shape_, "pixels")
        cells = np.add.outer(np.arange(self._coder.shape[0]) * (cells.max() + 1), cells).ravel()
        n_bins = int(_RANKS.max()) + 1 if self.uniform else 256
        self._first_bins = (cells * n_bins).astype(np.uint32)
        return int(cells.max() + 1) * n_bins

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        features = np.empty((len(levels), self._n_features_out), np.float32)
        device = self._device_once_fitted()

        def work(part: slice) -> None:
            counts = features[part]
            codes = np.empty((len(counts), *self._coder.shape), np.uint8)
            self._coder.fill(levels[part], codes, device)
            lbp_cpu.count_codes(codes.reshape(len(codes), -1), self._first_bins, counts)
            np.sqrt(np.divide(counts, len(self._first_bins), out=counts), out=counts)

        step = device.task_scale * _TASK_PIXELS // (len(self._first_bins) + self._n_features_out)
        run_in_slices(work, len(levels), step, device.n_threads)
        return features


class _Coder:
    """Checked settings, which make (n_radii, height, width) codes of each image."""

    def __init__(
        self, image_shape: tuple[int, int], radius: object, uniform: bool, pad: bool
    ) -> None:
        radii = list(radius) if isinstance(radius, tuple | list | range | np.ndarray) else []
        self._radii = [check_integer("radius", each, 1) for each in radii or [radius]]
        check_integer("The number of radii", len(self._radii), 1, 16)
        check_choice("uniform", uniform, (True, False))
        reach, self._table = max(self._radii), _RANKS if uniform else _RANKS[:0]
        if 2 * reach >= min(image_shape):
            raise InputError(
                f"A radius of {reach} does not fit images {describe_shape(image_shape)}. Use "
                f"a smaller one, {ANY_SIZE_REMEDY}."
            )
        height, width = (side - 2 * reach * (not pad) for side in image_shape)
        self.shape = len(self._radii), height, width

    def fill(self, levels: NDArray[Any], codes: NDArray[np.uint8], device: Device) -> None:
        """Write the codes of a stack of images."""
        code = device.kernels("lbp").pattern_coder(levels.dtype)
        code(np.ascontiguousarray(levels), np.array(self._radii), self._table, codes)


def _comparable(images: NDArray[Any]) -> NDArray[Any]:
    return images if images.dtype in (np.uint8, np.float32) else images.astype(float, copy=False)
