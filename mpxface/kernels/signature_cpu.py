"""Macropixel matching on one-bit images, which is cheap enough to try on every enrolled face."""

import numpy as np
from numba import int32, int64
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel, reads, writes
from mpxface.kernels.simd import count_bits


@kernel(reads(int64, 3), reads(int64, 2), reads(int32, 1), writes(int32, 1))
def compare_signatures(
    probe: NDArray[np.int64],
    gallery: NDArray[np.int64],
    worths: NDArray[np.int32],
    likeness: NDArray[np.int32],
) -> None:
    """Sum each patch's worth at its best shift, and keep the best of the probe's versions.

    Parameters
    ----------
    probe : ndarray of shape (n_versions, n_shifts, n_patches)
    gallery : ndarray of shape (n_faces, n_patches)
    worths : ndarray of shape (65,)
        What a patch adds, by the number of bits that differ.
    likeness : ndarray of shape (n_faces,)
    """
    n_versions, n_shifts, n_patches = probe.shape
    fewest = np.empty(n_patches, np.int64)
    for face in range(len(gallery)):
        best = 0
        for version in range(n_versions):
            for patch in range(n_patches):
                fewest[patch] = 64
            for shift in range(n_shifts):
                for patch in range(n_patches):
                    differing = count_bits(probe[version, shift, patch] ^ gallery[face, patch])
                    fewest[patch] = min(fewest[patch], differing)
            total = 0
            for patch in range(n_patches):
                total += worths[fewest[patch]]
            best = max(best, total)
        likeness[face] = best
