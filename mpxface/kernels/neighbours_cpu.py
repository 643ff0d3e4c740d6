"""Pick the least entries of rows of distances."""

import functools
from typing import Any

import numpy as np

from mpxface.kernels.compiler import kernel
from mpxface.kernels.typing import In1D, In2D, KernelFunction, Out1D, Out2D


@functools.cache
def neighbour_picker(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the kernel for one type of float."""

    @kernel(dtype)
    def pick_neighbours(
        distances: In2D[Any], first: int, n_samples: int, neighbours: Out2D[np.int64]
    ) -> None:
        """Find the nearest others to samples `first` and on, the earliest of any that tie."""
        k = neighbours.shape[1]
        least = np.empty(k, distances.dtype)
        for row in range(len(neighbours)):
            nearest, n_kept, bound = neighbours[row], 0, np.inf
            for other in range(n_samples):
                distance = distances[row, other]
                if (distance < bound or n_kept < k) and other != first + row:
                    place = min(n_kept, k - 1)
                    while place and least[place - 1] > distance:
                        least[place], nearest[place] = least[place - 1], nearest[place - 1]
                        place -= 1
                    least[place], nearest[place] = distance, other
                    n_kept = min(n_kept + 1, k)
                    bound = least[n_kept - 1]

    return pick_neighbours


@kernel()
def count_matches(
    squares: In2D[np.float32], bounds: In1D[np.int64], ratio: float, scores: Out1D[np.float64]
) -> None:
    """Apply Lowe's ratio test within each gallery image.

    Parameters
    ----------
    squares : ndarray of shape (n_probe_keypoints, n_gallery_keypoints)
        Squared distances.
    bounds : ndarray of shape (n_images + 1,)
        Where each image's keypoints start and end.
    ratio : float
    scores : ndarray of shape (n_images,)
        The keypoints that pass, plus up to a half for how clearly the best one stands out.
    """
    for image in range(len(scores)):
        n_matches, best = 0, 1.0
        for keypoint in range(len(squares) if bounds[image + 1] - bounds[image] > 1 else 0):
            nearest = second = np.float32(np.inf)
            for other in range(np.uint64(bounds[image]), np.uint64(bounds[image + 1])):
                square = squares[keypoint, other]
                second, nearest = min(second, max(nearest, square)), min(nearest, square)
            share = np.float64(nearest) / second if second else 1.0
            n_matches, best = n_matches + (share < ratio * ratio), min(best, share)
        scores[image] = n_matches + (1 - best) / 2
