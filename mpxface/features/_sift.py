"""SIFT descriptors of whole faces and patches, for telling poses apart."""

import functools
import math
import warnings
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from mpxface._compute.threads import count_threads, run_in_slices, stream
from mpxface._utils.opencv import import_opencv
from mpxface._utils.validation import check_choice, check_integer, check_real
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageDescriptor
from mpxface.features._resampling import apply_taps, to_taps
from mpxface.kernels.hog_cpu import pool_directions

if TYPE_CHECKING:
    from cv2 import KeyPoint

_CELLS, _LENGTH = 4, 128
_CHUNK_IMAGES = 32
# Gradients that sum to less than this many grey levels are rounding error.
_FLAT = 0.1
# The least response of a keypoint. The 0.1 of Mokoena's thesis leaves none in any face.
_LEAST_RESPONSE = 0.01
_WINDOW = 16


@auto_init
class DenseSIFT(ImageDescriptor):
    """Upright SIFT descriptors on a grid, square-rooted and joined.

    Each image is resized to a square, blurred, and cut into cells, each with a histogram of eight
    gradient directions. Every 4x4 block of cells is one SIFT descriptor. An image that is flat all
    over draws a warning. See ``docs/pose.md``.

    Parameters
    ----------
    cells : int, default=8
        The cells along each side, from 4 to 32.
    cell_size : int, default=12
        In pixels of that square.
    sigma : float, default=0.6
        The blur, in the same pixels.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    PatchSIFT : One descriptor for each part of the face.
    HOG : Unsigned directions, in blocks that do not overlap.

    Examples
    --------
    >>> DenseSIFT().fit_transform([255 * np.eye(96)]).shape
    (1, 3200)
    """

    cells: int = 8
    cell_size: int = 12
    sigma: float = 0.6
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        self._cells = check_integer("cells", self.cells, _CELLS, 32)
        side = self._cells * check_integer("cell_size", self.cell_size, 1, 32)
        sigma = check_real("sigma", self.sigma, 0.01, 100)
        self._taps = [each for n in self.image_shape_ for each in _shrink_and_blur(n, side, sigma)]
        return (self._cells - _CELLS + 1) ** 2 * _LENGTH

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        features = np.empty((len(levels), self._n_features_out), np.float32)

        def work(part: slice) -> None:
            cells = _pool(apply_taps(levels[part], self._taps, 1), self._cells)
            runs = cells.reshape(len(cells), self._cells, -1)
            blocks = sliding_window_view(runs, (_CELLS, 8 * _CELLS), axis=(1, 2))[:, :, ::8]
            described = _normalise(blocks.reshape(len(cells), -1, _LENGTH))
            np.sqrt(described.reshape(len(cells), -1), out=features[part])

        run_in_slices(work, len(levels), _CHUNK_IMAGES, count_threads(self.n_jobs))
        _warn(~features.any(axis=1), "are flat, so their descriptors are zeros and say nothing")
        return features


@auto_init
class PatchSIFT(ImageDescriptor):
    """One vector of SIFT descriptors for an image of patches side by side, as in Mokoena's thesis.

    An image without keypoints gets its "global" descriptor instead. That, and a flat patch, draw a
    warning. See ``docs/pose.md``.

    Parameters
    ----------
    sigma : float, default=3.0
        The blur, in pixels.
    vector : {"per_patch", "global", "strongest", "mean"}, default="per_patch"
        "per_patch" joins an upright descriptor of each whole patch, and "global" is one that spans
        them all. "strongest" describes the strongest keypoint, which is the literal reading of
        Mokoena's thesis. "mean" averages the descriptors of all keypoints.
    n_patches : int, default=3
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    FacePatches, GuidedFilter : The steps before this one.
    DenseSIFT : Descriptors on a grid.

    Examples
    --------
    >>> PatchSIFT().fit_transform([255 * np.tile(np.eye(40), 3)]).shape
    (1, 384)
    """

    sigma: float = 3.0
    vector: str = "per_patch"
    _: KW_ONLY
    n_patches: int = 3
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        self._sigma = check_real("sigma", self.sigma, 0.5, 100)
        check_choice("vector", self.vector, ("per_patch", "global", "strongest", "mean"))
        n_patches = check_integer("n_patches", self.n_patches, 1)
        self._n_parts = n_patches if self.vector == "per_patch" else 1
        if self.image_shape_[1] < self._n_parts:
            raise InputError(
                f"Images {self.image_shape_[1]} wide cannot hold n_patches={n_patches}."
            )
        return self._n_parts * _LENGTH

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        found = stream(self._describe_one, levels, count_threads(self.n_jobs))
        vectors, lacks_keypoints = map(np.array, zip(*found, strict=True))
        _warn(lacks_keypoints, "have no keypoints, and get their global descriptor instead")
        _warn(vectors.max(axis=2).min(axis=1) == 0, "have a flat patch, whose descriptor is zeros")
        return vectors.astype(np.float32)

    def _describe_one(self, levels: NDArray[Any]) -> tuple[NDArray[Any], bool]:
        image, uses_keypoints = levels.astype(np.float32, "C"), self.vector in ("strongest", "mean")
        if uses_keypoints and (keypoints := _find_keypoints(image, self._sigma)):
            blurred = _blur(image, self._sigma / 2)
            chosen = keypoints[: 1 if self.vector == "strongest" else None]
            return np.mean([_describe_keypoint(blurred, k) for k in chosen], axis=0)[None], False
        parts = (_blur(part, self._sigma) for part in np.array_split(image, self._n_parts, axis=1))
        cells = [_pool(np.pad(part, 1, "edge")[None], _CELLS).ravel() for part in parts]
        return _normalise(np.array(cells)), uses_keypoints


def _pool(padded: NDArray[np.float32], n_cells: int) -> NDArray[np.float32]:
    cells = np.empty((len(padded), n_cells, n_cells, 8), np.float32)
    pool_directions(padded, cells)
    return cells


def _normalise(descriptors: NDArray[Any]) -> NDArray[Any]:
    """Apply Lowe's rule: unit length, no entry above 0.2, and unit length again."""
    lengths = np.sqrt(np.vecdot(descriptors, descriptors))[..., None]
    clipped = np.minimum(descriptors, np.where(lengths > _FLAT, 0.2 * lengths, 0))
    clipped *= 1 / (np.sqrt(np.vecdot(clipped, clipped))[..., None] + 1e-7)
    return clipped


def _blur(image: NDArray[np.float32], sigma: float) -> NDArray[np.float32]:
    cv2 = import_opencv()
    # Taking one pixel away first leaves a flat image exactly zero.
    return cv2.GaussianBlur(image - image[0, 0], (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


@functools.lru_cache(8)
def _shrink_and_blur(n_in: int, n_out: int, sigma: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the taps that average areas, blur, and repeat the edge once."""
    edges = np.arange(n_out + 1)[:, None] * n_in / n_out
    areas = np.diff(np.clip(edges - np.arange(n_in), 0, 1), axis=0) * n_out / n_in
    blurred = ndimage.gaussian_filter1d(areas, sigma, axis=0, mode="nearest", truncate=3)
    return to_taps(np.pad(blurred, [(1, 1), (0, 0)], "edge"))


def _find_keypoints(image: NDArray[np.float32], sigma: float) -> list[KeyPoint]:
    """Return those of Lowe's first three octaves, strongest first."""
    detector = import_opencv().SIFT_create(0, 3, 1.5 * _LEAST_RESPONSE, 10, sigma)
    found = detector.detect(np.rint(image).clip(0, 255).astype(np.uint8))
    # The doubled image is octave -1, which OpenCV packs into a byte.
    kept = [k for k in found if k.octave & 255 in (255, 0, 1) and k.response >= _LEAST_RESPONSE]
    return sorted(kept, key=lambda k: (-k.response, k.pt, k.angle))


def _describe_keypoint(image: NDArray[np.float32], keypoint: KeyPoint) -> NDArray[np.float64]:
    """Describe a window of fixed size, turned to the keypoint, with each vote in a single bin."""
    down, across = np.indices((_WINDOW + 2,) * 2) - (_WINDOW + 1) / 2
    places = complex(*keypoint.pt) + (across + 1j * down) * np.exp(
        1j * math.radians(keypoint.angle)
    )
    window = ndimage.map_coordinates(image, [places.imag, places.real], float, 1, "nearest")
    slopes = window[1:-1, 2:] - window[1:-1, :-2] + 1j * (window[2:, 1:-1] - window[:-2, 1:-1])
    weights = np.exp(-(down**2 + across**2)[1:-1, 1:-1] / (2 * (_WINDOW / 2) ** 2))
    rows, columns = np.indices(slopes.shape) * _CELLS // _WINDOW
    bins = (rows * _CELLS + columns) * 8 + np.floor(np.angle(slopes) * 4 / np.pi).astype(int) % 8
    return _normalise(np.bincount(bins.ravel(), (np.abs(slopes) * weights).ravel(), _LENGTH))


def _warn(is_affected: ArrayLike, problem: str) -> None:
    if n_affected := np.count_nonzero(is_affected):
        warnings.warn(f"{n_affected} of {np.size(is_affected)} images {problem}.", stacklevel=4)
