"""Even out the ways in which an archive's pooled vectors vary, of which pose is the chief."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.embedding import unit_rows
from mpxface._utils.batches import batch_slices
from mpxface.gallery._scan.clustering import Vectors

_N_AXES, _SAMPLE_FACES, _BATCH_FACES = 512, 4096, 2048
# Whitening a few faces fully would leave them all equally far apart. So variances are raised by
# their mean, and by as much again for each time that this is the number of faces.
_FEW_FACES = 3000
# Someone is common if this share of the faces is more like them than this many spreads.
_COMMON_SHARE, _COMMON_SPREADS, _COMMON_ROUNDS = 0.02, 2.5, 2


@dataclass(frozen=True, eq=False)
class Whitening:
    """An archive's mean vector, and its axes of variation, each shrunk by its deviation.

    Attributes
    ----------
    mean : ndarray of shape (n_dimensions,)
    axes : ndarray of shape (n_dimensions, n_axes)
    spread : float
        The deviation of the cosine between two of its faces, once they are whitened.
    """

    mean: Vectors
    axes: Vectors
    spread: float

    @classmethod
    def fit(cls, vectors: NDArray[np.int8], people: Vectors | None = None) -> Self:
        """Measure an archive. Given the mean vectors of some `people`, keep what sets them apart.

        A family's own looks would otherwise be among the main ways in which its photos vary.
        """
        sample = vectors[:: math.ceil(len(vectors) / _SAMPLE_FACES)].astype(np.float32)
        mean = sample.mean(axis=0)
        whitening = cls._of_offsets(mean, sample - mean, len(vectors))
        for _ in range(0 if people is None else _COMMON_ROUNDS):
            assert people is not None
            cosines = whitening.apply(sample) @ whitening.apply(people).T
            is_alike = cosines.max(axis=1) > _COMMON_SPREADS * whitening.spread
            owners = np.where(is_alike, 1 + cosines.argmax(axis=1), 0)
            owners[np.bincount(owners)[owners] < _COMMON_SHARE * len(sample)] = 0
            if not owners.any():
                break
            offsets = sample.copy()
            for owner in np.unique(owners):
                offsets[owners == owner] -= sample[owners == owner].mean(axis=0)
            whitening = cls._of_offsets(mean, offsets, len(vectors))
        return whitening

    def apply(self, vectors: NDArray[np.int8] | Vectors) -> Vectors:
        """Return whitened vectors of length 1."""
        whitened = np.empty((len(vectors), _N_AXES), np.float32)
        for rows in batch_slices(len(vectors), _BATCH_FACES):
            whitened[rows] = unit_rows((vectors[rows] - self.mean) @ self.axes)
        return whitened

    @classmethod
    def _of_offsets(cls, mean: Vectors, offsets: Vectors, n_faces: int) -> Self:
        variances, axes = np.linalg.eigh(offsets.T @ offsets)
        floor = max(float(variances.mean()), 1) * (1 + _FEW_FACES / n_faces)
        axes = (axes / np.sqrt(variances + floor))[:, -_N_AXES:].astype(np.float32)
        units = unit_rows(offsets @ axes)
        # The mean squared cosine of all pairs, less that of each face with itself.
        variance = np.square(units.T @ units / len(units)).sum() - 1 / len(units)
        return cls(mean, axes, math.sqrt(max(variance, 1 / _N_AXES)))
