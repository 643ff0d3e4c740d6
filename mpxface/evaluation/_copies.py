"""Find the images of a set that are the same photo."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise_distances_chunked

from mpxface._utils.grey import resample_stack, to_grey_levels
from mpxface.datasets._copies import find_originals
from mpxface.kernels import registration_cpu

_SIDE, _SMALLEST_SIDE = 32, 12
# Each image is compared with its person's nearest few, or with more while the pairs stay few.
_FEWEST_NEIGHBOURS, _PAIRS = 2, 2500

# Residuals and movements are in pixels of a whole thumbnail. Two frames of one sitting have moved
# a little and differ a little. A copy hardly differs, has not moved at all, or was cropped anew:
# then it has moved further than a head can without changing. The limits part the known copies
# in Yale from the closest frames in ORL, PIE and Pointing'04.
_WORTH_REFINING = 0.3
_SAME = 0.045
_UNMOVED, _RECOMPRESSED = 0.07, 0.15
_RECROPPED_FROM, _RECROPPED, _RECROPPED_PER_PIXEL = 1.1, 0.11, 0.065


def number_photos(images: NDArray[Any], people: NDArray[Any]) -> NDArray[np.intp]:
    """Give the images that show the same photo the same number.

    Equal arrays always count. In a stack of grey images, so do a person's images that were saved
    again, resized or cropped a little differently.
    """
    originals = find_originals(images)
    is_stack = images.ndim == 3 and images.dtype.kind in "buif"
    if not is_stack or min(images.shape[1:]) < _SMALLEST_SIDE or not np.isfinite(images).all():
        return originals
    distinct = np.unique(originals)
    thumbnails = _thumbnails(images[distinct])
    pairs = _neighbours(thumbnails, people[distinct])
    links = np.vstack([distinct[pairs[_are_copies(thumbnails, pairs)]], list(enumerate(originals))])
    graph = coo_array((np.ones(len(links)), links.T), shape=(len(images),) * 2)
    return connected_components(graph, directed=False)[1]


def _thumbnails(images: NDArray[Any]) -> NDArray[np.float32]:
    levels = to_grey_levels(images)
    shape = min(_SIDE, images.shape[1]), min(_SIDE, images.shape[2])
    return (levels if shape == images.shape[1:] else resample_stack(levels, shape)).astype("f")


def _neighbours(thumbnails: NDArray[np.float32], people: NDArray[Any]) -> NDArray[np.int64]:
    """Return the pairs that are worth comparing."""
    n_nearest = max(_FEWEST_NEIGHBOURS, 2 * _PAIRS // len(people))
    order = np.argsort(people, kind="stable")
    pairs = []
    for own in np.split(order, np.unique(people[order], return_index=True)[1][1:]):
        if len(own) <= n_nearest + 1:
            nearest = np.tile(own, (len(own), 1))
        else:
            rows = thumbnails[own].reshape(len(own), -1)
            chunks = pairwise_distances_chunked(rows, working_memory=32)
            nearest = np.vstack([own[chunk.argsort()[:, : n_nearest + 1]] for chunk in chunks])
        pairs.append(np.column_stack([own.repeat(nearest.shape[1]), nearest.ravel()]))
    first, second = np.sort(np.vstack(pairs)).T
    codes = np.unique((first * len(people) + second)[first != second])
    return np.column_stack(divmod(codes, len(people)))


def _are_copies(thumbnails: NDArray[np.float32], pairs: NDArray[np.int64]) -> NDArray[np.bool_]:
    residuals, movements = _register(thumbnails, pairs)
    after_recropping = np.minimum(_RECROPPED, _RECROPPED_PER_PIXEL * movements)
    return (
        (residuals <= _SAME)
        | (residuals <= _RECOMPRESSED) & (movements <= _UNMOVED)
        | (residuals <= after_recropping) & (movements >= _RECROPPED_FROM)
    )


def _register(
    thumbnails: NDArray[np.float32], pairs: NDArray[np.int64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return what differs once each pair is aligned, and how far that moved a typical pixel."""
    warps, residuals = np.zeros((len(pairs), registration_cpu.N_TERMS)), np.empty(len(pairs))
    fine = gaussian_filter(thumbnails, 1, axes=(1, 2))
    coarse = gaussian_filter(fine, 1.5, axes=(1, 2))
    registration_cpu.register(coarse, pairs, 2, 4, warps, residuals)
    close = np.flatnonzero(residuals < _WORTH_REFINING)
    close_warps, close_residuals = warps[close], residuals[close]
    registration_cpu.register(fine, pairs[close], 1, 4, close_warps, close_residuals)
    warps[close], residuals[close] = close_warps, close_residuals
    spread = np.hypot(*thumbnails.shape[1:]) / np.sqrt(12)
    movements = np.linalg.norm(warps[:, :4] * [1, 1, spread, spread], axis=1)
    scale = _SIDE / min(thumbnails.shape[1:])
    return scale * residuals, scale * movements
