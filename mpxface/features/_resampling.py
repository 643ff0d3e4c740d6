"""Resize images as ImageMagick's filters do."""

import functools
import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.validation import check_choice, check_extent, check_face_shape
from mpxface.base import auto_init
from mpxface.features._base import ImageToImage
from mpxface.kernels.resample_cpu import resampler

_TASK_PIXELS = 2**21


class _Filter(NamedTuple):
    support: float
    weigh: Callable[[NDArray[np.float64]], NDArray[np.float64]]


_FILTERS = {
    "point": _Filter(0, np.ones_like),
    "box": _Filter(0.5, np.ones_like),
    "triangle": _Filter(1, lambda x: 1 - x),
    "hermite": _Filter(1, lambda x: (1 - x) ** 2 * (1 + 2 * x)),
    "cubic": _Filter(2, lambda x: (2 - x) ** 3 - 4 * np.maximum(1 - x, 0) ** 3),
}


@auto_init
class Resampler(ImageToImage):
    """Resize each image as ImageMagick's ``-filter F -resize WxH!`` does.

    See ``docs/som-gmm.md``.

    Parameters
    ----------
    output_shape : int or (int, int), default=(10, 8)
        The new height and width, smaller or larger than the images'.
    filter : {"point", "box", "triangle", "hermite", "cubic"}, default="box"
        In any case. "cubic" is the smooth B-spline, not the usual bicubic filter.
    rounded : bool, default=True
        Round to whole grey levels, halves upwards, as saving an 8-bit file would.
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
    >>> Resampler((1, 3)).fit_transform([[[0, 10, 20, 40, 80, 160, 200, 255]]])
    array([[[ 10.,  60., 205.]]], dtype=float32)
    """

    output_shape: int | tuple[int, int] = (10, 8)
    filter: str = "box"
    _: KW_ONLY
    rounded: bool = True
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        name = self.filter.lower() if isinstance(self.filter, str) else self.filter
        check_choice("filter", name, tuple(_FILTERS))
        check_choice("rounded", self.rounded, (True, False))
        self.output_shape_ = check_extent("output_shape", self.output_shape)
        check_face_shape(self.output_shape_, "output_shape")
        axes = zip(self.image_shape_, self.output_shape_, strict=True)
        self._taps = [array for sizes in axes for array in _taps(name, *sizes)]
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        resized = apply_taps(levels, self._taps, self.n_jobs)
        return np.floor(resized + 0.5, out=resized) if self.rounded else resized


def apply_taps(
    levels: NDArray[Any], taps: list[NDArray[Any]], n_jobs: int | None
) -> NDArray[np.float32]:
    """Filter a stack with the spans and weights of its rows, and those of its columns."""
    filtered = np.empty((len(levels), len(taps[0]), len(taps[2])), np.float32)

    def work(part: slice) -> None:
        resampler(levels.dtype)(np.ascontiguousarray(levels[part]), *taps, filtered[part])

    step = _TASK_PIXELS // (levels[0].size + 8 * filtered[0].size)
    run_in_slices(work, len(levels), step, count_threads(n_jobs))
    return filtered


def to_taps(matrix: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return the spans and weights of a filter that is given as an (n_out, n_in) matrix."""
    used = [np.trim_zeros(row) for row in matrix]
    spans = np.column_stack([(matrix != 0).argmax(axis=1), list(map(len, used))]).astype(np.int64)
    return spans, np.array([np.resize(row, spans[:, 1].max()) for row in used])


@functools.lru_cache(64)
def _taps(name: str, n_in: int, n_out: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Return each output pixel's first input pixel and their number, and their weights."""
    support, weigh = _FILTERS[name]
    scale = max(n_in / n_out, 1)
    reach = max(support * scale, 0.5)
    # The nudge gives a pixel that lies exactly between two boxes to the first.
    centres = (np.arange(n_out) + 0.5) * (n_in / n_out) + 1e-12
    firsts, ends = (
        np.clip(centres + side + 0.5, 0, n_in).astype(np.int64) for side in (-reach, reach)
    )
    pixels = firsts[:, None] + np.arange((ends - firsts).max())
    distances = np.abs(pixels + 0.5 - centres[:, None]) / scale
    weights = weigh(np.minimum(distances, support)) * (pixels < ends[:, None])
    return np.column_stack([firsts, ends - firsts]), weights / weights.sum(axis=1, keepdims=True)
