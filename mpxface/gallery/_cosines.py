"""Score faces by the cosine between their embeddings and each person's mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.embedding import embed_all, unit_rows
from mpxface._networks.network import Network
from mpxface._utils.batches import batch_slices
from mpxface.detection import FoundFace
from mpxface.gallery._matching import Ranking

# More than the rounding of a product in single precision.
_ROUNDING = 1e-4
_BATCH_SCORES = 2**23


def weigh_by_quality(vectors: NDArray[Any], usual_length: float) -> NDArray[Any]:
    """Return unit vectors, shortened where the network's own were short.

    That is so for a dark or blurred face, and such faces resemble each other whoever they are.
    """
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return unit_rows(vectors) * np.sqrt(np.minimum(1, lengths / usual_length))[:, None]


@dataclass(frozen=True, eq=False)
class CosineScorer:
    """Ranks people for faces that have been aligned.

    Attributes
    ----------
    network : Network
    means : ndarray of shape (n_people, n_dimensions)
        Of length 1.
    usual_length : float
        That of a clear face's embedding.
    n_threads : int
    """

    network: Network
    means: NDArray[np.float32]
    usual_length: float
    n_threads: int

    def rank_faces(
        self, faces: Sequence[FoundFace], top: int, claimed: int | None = None
    ) -> list[Ranking]:
        """Return at least the `top` people for each face, and anyone `claimed`."""
        aligned = [face.aligned for face in faces if face.aligned is not None]
        return self.rank(embed_all(self.network, aligned, self.n_threads), top, claimed)

    def rank(self, vectors: NDArray[np.float32], top: int, claimed: int | None) -> list[Ranking]:
        """Do the same for embeddings."""
        probes, rankings = weigh_by_quality(vectors, self.usual_length), []
        place = -min(top, len(self.means))
        for rows in batch_slices(len(probes), _BATCH_SCORES // len(self.means)):
            for probe, rough in zip(probes[rows], probes[rows] @ self.means.T, strict=True):
                least = rough.max() if top == 1 else np.partition(rough, place)[place]
                people = np.flatnonzero(rough >= least - _ROUNDING)
                people = people if claimed is None else np.union1d(people, [claimed])
                # A matrix product's last bits depend on the batch and on the threads.
                scores = (self.means[people] * probe.astype(float)).sum(axis=1)
                order = np.argsort(-scores, kind="stable")
                rankings.append(Ranking(people[order], scores[order]))
        return rankings

    def portable(self) -> Self:
        """Return a scorer that works away from the gallery's file."""
        return self

    def with_threads(self, n_threads: int) -> Self:
        """Return a scorer that uses this many threads."""
        return replace(self, n_threads=n_threads)
