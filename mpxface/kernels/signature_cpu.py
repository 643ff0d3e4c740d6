"""Macropixel matching on one-bit images, which is cheap enough to try on every enrolled face."""

import numpy as np

from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import count_bits
from mpxface.kernels.typing import In1D, In2D, In3D, Out1D


@kernel()
def compare_signatures(
    probe: In3D[np.int64],
    gallery: In2D[np.int64],
    worths: In1D[np.int32],
    likeness: Out1D[np.int32],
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
