"""Join a person's margin and a face's similarity to them into one score."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface.detection import FoundFace
from mpxface.gallery._allowances import LEAST_ALLOWANCE, MOST_ALLOWANCE, allowances_of
from mpxface.gallery._cohort import Cohort
from mpxface.gallery._matching import Matcher, Ranking
from mpxface.gallery._similarity import Crops

#: The highest scores of strangers, this share of them, fall off exponentially.
TAIL_SHARE = 0.3

# How far a greater similarity draws a margin up towards itself.
_SIMILARITY_WEIGHT = 0.3
# Below the rarity of any threshold that can be asked for.
_REFUSED_RARITY = 0.1


def rarity_of(share: float) -> float:
    """Return how many of the tail's lengths beyond its start this share of strangers reaches."""
    return math.log(TAIL_SHARE / share)


class Tail(NamedTuple):
    """Where strangers' highest margins start, and the distance over which they thin by e."""

    start: float
    length: float

    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed."""
        return self.start + self.length * rarity_of(far)

    def score(
        self, margins: NDArray[np.float64], similarities: NDArray[np.float64], allowances: ArrayLike
    ) -> NDArray[np.float64]:
        """Score margins that lie in the tail. No margin makes up for a lack of similarity."""
        rarities = (margins - self.start) / self.length
        raised = rarities + _SIMILARITY_WEIGHT * np.maximum(similarities - rarities, 0)
        # Those who fail the similarity check keep their order, and stay ahead of the rest.
        least = _REFUSED_RARITY * rarities / (1 + rarities)
        return self.start + self.length * np.maximum(
            np.minimum(raised, np.add(similarities, allowances)), least
        )


@dataclass(frozen=True, eq=False)
class Scorer:
    """Ranks people by their scores.

    Attributes
    ----------
    matcher : Matcher
    sample : ndarray
        The faces that the cohort is chosen from.
    tail : Tail
    usual_similarity : float or None
        The cohort's, or None in a gallery of one person.
    """

    matcher: Matcher
    sample: NDArray[np.intp]
    tail: Tail
    usual_similarity: float | None

    @property
    def n_threads(self) -> int:
        """How many threads it uses."""
        return self.matcher.n_threads

    def rank_faces(
        self, faces: Sequence[FoundFace], top: int, claimed: int | None = None
    ) -> list[Ranking]:
        """Rank all people, or a shortlist, for each face. Anyone `claimed` is among them."""
        crops = np.stack([face.crop for face in faces])
        return self.score(crops, self.matcher.margins(crops, claimed), self.matcher)

    def portable(self) -> Self:
        """Return a scorer that works away from the gallery's file."""
        return replace(self, matcher=self.matcher.in_memory())

    def with_threads(self, n_threads: int) -> Self:
        """Return a scorer that uses this many threads."""
        return replace(self, matcher=replace(self.matcher, n_threads=n_threads))

    def score(self, crops: Crops, by_margin: list[Ranking], matcher: Matcher) -> list[Ranking]:
        """Weigh each margin that might earn a name against the similarity to `matcher`'s faces."""
        tail = self.tail
        counts = [np.count_nonzero(ranking.scores > tail.start) for ranking in by_margin]
        people, margins = (
            np.concatenate([part[:count] for part, count in zip(parts, counts, strict=True)])
            for parts in zip(*by_margin, strict=True)
        )
        pairs = np.column_stack([np.repeat(range(len(crops)), counts), people])
        similarities = matcher.similarities(crops, pairs)
        # An allowance takes a while to find, and a clear match or mismatch needs none.
        lowest, highest = (
            tail.score(margins, similarities, each) for each in (LEAST_ALLOWANCE, MOST_ALLOWANCE)
        )
        if new := sorted(set(people[lowest < highest].tolist()) - self._allowances.keys()):
            found = allowances_of(new, self._cohort, self.usual_similarity, tail.length)
            self._allowances.update(zip(new, found, strict=True))
        allowances = [self._allowances.get(person, LEAST_ALLOWANCE) for person in people.tolist()]
        heads = np.split(tail.score(margins, similarities, allowances), np.cumsum(counts)[:-1])
        rankings = []
        for ranking, head in zip(by_margin, heads, strict=True):
            scores = np.concatenate([head, ranking.scores[len(head) :]])
            order = np.argsort(-scores, kind="stable")
            rankings.append(Ranking(ranking.people[order], scores[order]))
        return rankings

    @functools.cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self.matcher, self.sample)

    @functools.cached_property
    def _allowances(self) -> dict[int, float]:
        return {}
