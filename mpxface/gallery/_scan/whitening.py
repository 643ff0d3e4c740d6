"""Even out the ways in which an archive's pooled vectors vary, of which pose is the chief."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.embedding import unit_rows
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Indices
from mpxface.gallery._scan.clustering import Vectors

_N_AXES, _BATCH_FACES = 512, 2048
# With a quarter as many, the errors in the axes make several times as many strangers look alike.
_SAMPLE_FACES = 16384
# Whitening a few faces fully would leave them all equally far apart. So variances are raised by
# their mean, and by as much again for each time that this is the number of faces.
_FEW_FACES = 3000
# Someone is common if this share of the faces, and this many, reach so many spreads with them.
_COMMON_SHARE, _COMMON_FACES, _COMMON_SPREADS = 0.02, 50, 2.5
_MEANS_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Whitening:
    """An archive's mean vector, and its axes of variation, each shrunk by its deviation.

    Attributes
    ----------
    mean : ndarray of shape (n_dimensions,)
    axes : ndarray of shape (n_dimensions, n_axes)
    spread : float
        The deviation of the cosine between two of its faces, once they are whitened.
    shortest : float
        Hardly any face's whitened vector is shorter than this before it is scaled.
    """

    mean: Vectors
    axes: Vectors
    spread: float
    shortest: float

    @classmethod
    def fit(cls, vectors: NDArray[np.int8], people: Vectors | None = None) -> Self:
        """Measure an archive. Given the mean vectors of some `people`, keep what sets them apart.

        A family's own looks would otherwise be among the main ways in which its photos vary.
        """
        sample = vectors[:: math.ceil(len(vectors) / _SAMPLE_FACES)].astype(np.float32)
        mean = sample.mean(axis=0)
        whitening = cls._of_offsets(mean, sample - mean, len(vectors))
        if people is None or not (owners := whitening._common_owners(sample, people)).any():
            return whitening
        for owner in np.unique(owners):
            sample[owners == owner] -= sample[owners == owner].mean(axis=0)
        return cls._of_offsets(mean, sample, len(vectors))

    def apply(self, vectors: NDArray[np.int8] | Vectors) -> Vectors:
        """Return whitened vectors of length 1."""
        whitened = np.empty((len(vectors), _N_AXES), np.float32)
        for rows in batch_slices(len(vectors), _BATCH_FACES):
            whitened[rows] = unit_rows((vectors[rows] - self.mean) @ self.axes)
        return whitened

    def cosines(
        self, vectors: NDArray[np.int8] | Vectors, others: Vectors, least: float
    ) -> Vectors:
        """Return the cosines with some whitened vectors, or 0 for a face that reaches no `least`.

        That spares whitening most faces.
        """
        directions = self.axes @ others.T
        cosines = np.zeros((len(vectors), len(others)), np.float32)
        for rows in batch_slices(len(vectors), _BATCH_FACES):
            offsets = vectors[rows] - self.mean
            products = offsets @ directions
            close = products.max(axis=1) > least * self.shortest
            lengths = np.linalg.norm(offsets[close] @ self.axes, axis=1, keepdims=True)
            cosines[rows][close] = products[close] / lengths
        return cosines

    def _common_owners(self, sample: Vectors, people: Vectors) -> Indices:
        """Say roughly which faces are of each common person, counting from 1. The rest get 0."""
        least = _COMMON_SPREADS * self.spread
        cosines = self.cosines(sample, self.apply(people), least)
        owners = np.where(cosines.max(axis=1) > least, 1 + cosines.argmax(axis=1), 0)
        owners[np.bincount(owners)[owners] < max(_COMMON_SHARE * len(sample), _COMMON_FACES)] = 0
        if owners.any():
            # Few of a common person's faces stand out, but k-means finds the rest from them.
            units = self.apply(sample)
            for _ in range(_MEANS_ROUNDS):
                present = np.unique(owners)
                members = (owners == present[:, None]).astype(np.float32)
                centres = members @ units / members.sum(axis=1, keepdims=True)
                owners = present[
                    (units @ centres.T - np.vecdot(centres, centres) / 2).argmax(axis=1)
                ]
        return owners

    @classmethod
    def _of_offsets(cls, mean: Vectors, offsets: Vectors, n_faces: int) -> Self:
        variances, axes = np.linalg.eigh(offsets.T @ offsets)
        floor = max(float(variances.mean()), 1) * (1 + _FEW_FACES / n_faces)
        axes = (axes / np.sqrt(variances + floor))[:, -_N_AXES:].astype(np.float32)
        some = offsets[:: math.ceil(len(offsets) / _BATCH_FACES)] @ axes
        units, shortest = unit_rows(some), float(np.quantile(np.linalg.norm(some, axis=1), 0.01))
        # The mean squared cosine of all pairs, less that of each face with itself.
        variance = np.square(units.T @ units / len(units)).sum() - 1 / len(units)
        return cls(mean, axes, math.sqrt(max(variance, 1 / _N_AXES)), shortest)
