"""Regress each person's membership on pooled descriptors: 1 for their faces, and 0 for others'.

That discounts whatever varies among one person's photos or is shared by many people, such as pose
and expression. A person is set against at most `MAX_REFERENCES` faces, so that the work grows only
as the gallery does, and each person's regression can be solved when it is first needed.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._estimators.fused.learning import LeaveOneOut
from mpxface._estimators.fused.pooling import LENGTH, N_CELLS, Descriptors
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Indices, Matrix
from mpxface.features._products import byte_products

MAX_REFERENCES = 1024
#: About a fiftieth of a descriptor's usual squared distance from the mean face.
RIDGE = 2e4

# A few faces may be closer together than any collection's are.
_LEAST_VARIANCE = 7e5
# Coefficients are multiples of this, so that scores are exact whatever order BLAS adds in.
_QUANTUM = 2.0**-40
_BATCH_PEOPLE, _BATCH_PROBES = 256, 1024


class Solution(NamedTuple):
    """One person's regression, as coefficients of the references and of their other faces."""

    shared: NDArray[np.float64]
    own: NDArray[np.float64]
    own_faces: Descriptors


class Spread(NamedTuple):
    """Some faces' mean, in whole numbers, and their usual squared distance from it."""

    centre: Descriptors
    variance: float

    @classmethod
    def of(cls, faces: Descriptors) -> Self:
        """Measure them."""
        centre = np.rint(faces.mean(axis=0)).astype(np.uint8)
        return cls(centre, max(float(cls(centre, 1).novelty(faces).mean()), _LEAST_VARIANCE))

    def novelty(self, probes: Descriptors) -> NDArray[np.float64]:
        """Return each probe's squared distance from the mean, where 1 is usual."""
        squares = np.empty(len(probes))
        for rows in batch_slices(len(probes), _BATCH_PEOPLE):
            offsets = np.subtract(probes[rows], self.centre, dtype=np.int32)
            squares[rows] = np.einsum("ij,ij->i", offsets, offsets)
        return squares / self.variance


class References:
    """The faces that everyone is set against, and whose they are."""

    def __init__(self, faces: Descriptors, people: Indices, n_threads: int) -> None:
        self.faces, self.people = faces, people
        self._inverse = _regularised_inverse(faces, n_threads)

    def solve(
        self, people: Sequence[int], other_faces: Sequence[Descriptors], n_threads: int
    ) -> Iterable[Solution]:
        """Solve for each person, given those of their faces that are not references."""
        for batch in batch_slices(len(people), _BATCH_PEOPLE):
            products = byte_products(np.concatenate(other_faces[batch]), self.faces, n_threads)
            mixtures, start = products @ self._inverse, 0
            for person, faces in zip(people[batch], other_faces[batch], strict=True):
                shared, own = self._inverse[self.people == person].sum(axis=0), np.empty(0)
                if len(faces):
                    # Eliminating the references leaves as many equations as there are other faces.
                    rows = slice(start, start := start + len(faces))
                    left = byte_products(faces, faces, 1) - mixtures[rows] @ products[rows].T
                    left += RIDGE * np.eye(len(faces))
                    own = np.linalg.solve(left, 1 - products[rows] @ shared)
                    shared -= own @ mixtures[rows]
                yield Solution(_quantise(shared), _quantise(own), faces)


@dataclass(frozen=True, eq=False)
class Regression:
    """Some people's solutions, ready to score.

    Attributes
    ----------
    faces : ndarray
        The references.
    shared : ndarray of shape (n_people, n_references)
    own_faces, own, owners : ndarray
        Everyone's other faces, with the coefficient and the person of each.
    scales : ndarray of shape (n_people,)
    """

    faces: Descriptors
    shared: Matrix
    own_faces: Descriptors
    own: NDArray[np.float64]
    owners: Indices
    scales: NDArray[np.float64]

    @classmethod
    def join(
        cls, references: References, solutions: Iterable[Solution], scales: NDArray[np.float64]
    ) -> Self:
        """Put solutions side by side."""
        shared, own, faces = zip(*solutions, strict=True)
        owners = np.repeat(np.arange(len(own)), list(map(len, own)))
        joined = np.concatenate(faces), np.concatenate(own)
        return cls(references.faces, np.array(shared), *joined, owners, scales)

    @classmethod
    def fit(cls, faces: Descriptors, people: Indices, n_threads: int) -> Self:
        """Solve for everyone in a gallery that is sorted by person."""
        is_reference = np.zeros(len(people), bool)
        is_reference[np.arange(MAX_REFERENCES) * len(people) // MAX_REFERENCES] = True
        references = References(faces[is_reference], people[is_reference], n_threads)
        present, counts = np.unique(people, return_counts=True)
        others = np.split(faces[~is_reference], people[~is_reference].searchsorted(present[1:]))
        solutions = references.solve(present.tolist(), others, n_threads)
        return cls.join(references, solutions, count_scales(counts, np.median(counts)))

    def score(self, probes: Descriptors, n_threads: int) -> Matrix:
        """Return (n_probes, n_people) scores, of about 0 for the wrong people."""
        scores = np.empty((len(probes), len(self.scales)))
        people, starts = np.unique(self.owners, return_index=True)
        for rows in batch_slices(len(probes), _BATCH_PROBES):
            scores[rows] = byte_products(probes[rows], self.faces, n_threads) @ self.shared.T
            if len(people):
                parts = byte_products(probes[rows], self.own_faces, n_threads) * self.own
                scores[rows, people] += np.add.reduceat(parts, starts, axis=1)
        return scores * self.scales

    def score_by_cell(self, probes: Descriptors) -> NDArray[np.float64]:
        """Return (n_probes, N_CELLS, N_CELLS, n_people) parts of the scores."""
        weights = self.shared @ self.faces
        for face, coefficient, person in zip(self.own_faces, self.own, self.owners, strict=True):
            weights[person] += coefficient * face
        # What the mean face would score says nothing of any part of this one.
        mean, cells = self.faces.mean(axis=0), (-1, N_CELLS, N_CELLS, LENGTH // N_CELLS**2)
        parts = np.einsum("nrcf,prcf->nrcp", (probes - mean).reshape(cells), weights.reshape(cells))
        return (parts + weights @ mean / N_CELLS**2) * self.scales


def count_scales(counts: NDArray[np.intp], usual: float) -> NDArray[np.float64]:
    """Return the factors that make strangers' scores as wide for few faces as for many."""
    return np.sqrt(usual / counts)


def leave_one_out(faces: Descriptors, people: Indices, n_threads: int) -> LeaveOneOut:
    """Identify each face whose person has another by the rest, which needs only one inverse."""
    _, truth, counts = np.unique(people, return_inverse=True, return_counts=True)
    inverse, targets = _regularised_inverse(faces, n_threads), np.eye(len(counts), dtype=int)[truth]
    scores = targets - _quantise(inverse @ targets) / _quantise(inverse.diagonal())[:, None]
    rows = counts[truth] > 1
    scales = count_scales(counts, np.median(counts))
    return LeaveOneOut(np.ones(1), scores[rows] * scales, truth[rows])


def _regularised_inverse(faces: Descriptors, n_threads: int) -> Matrix:
    products = byte_products(faces, faces, n_threads) + RIDGE * np.eye(len(faces))
    return np.linalg.inv(products).astype(float, copy=False)


def _quantise(coefficients: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.rint(coefficients / _QUANTUM) * _QUANTUM
