"""Join a person's lead over their rivals and a face's resemblance to them into one score."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface.gallery._cohort import Cohort
from mpxface.gallery._matching import Matcher, Ranking
from mpxface.gallery._resemblance import Crops

#: The highest scores of strangers, this share of them, fall off exponentially.
TAIL_SHARE = 0.3

# How far a greater resemblance draws a lead up towards itself.
_RESEMBLANCE_WEIGHT = 0.3
# What is added to a resemblance before it limits a score: the least where nothing is known of
# their strangers, and more the less that people who were photographed alike resemble each other.
_LEAST_ALLOWANCE, _MOST_ALLOWANCE = -1, 3
_UNIFORM_RESEMBLANCE, _ALLOWANCE_PER_STEP = -2.5, 2
# Over these ranges someone goes from typical of the gallery to unlike it: in how much less they
# resemble the cohort than its members do, and in their attraction, in lengths of the tail.
_ODDNESS, _ATTRACTION = (1, 2), (1.8, 3)
# A shortlist holds only a few of someone's faces, and so shows less of their attraction.
_SHORTLISTED_ATTRACTION = (1.4, 2.6)
# Below the rarity of any threshold that can be asked for.
_REFUSED_RARITY = 0.1


def rarity_of(share: float) -> float:
    """Return how many of the tail's lengths beyond its start this share of strangers reaches."""
    return math.log(TAIL_SHARE / share)


class Tail(NamedTuple):
    """Where strangers' highest leads start, and the distance over which they thin by e."""

    start: float
    length: float

    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed."""
        return self.start + self.length * rarity_of(far)

    def score(
        self, leads: NDArray[np.float64], resemblances: NDArray[np.float64], allowances: Any
    ) -> Any:
        """Score leads that lie in the tail. No lead makes up for a lack of resemblance."""
        rarities = (leads - self.start) / self.length
        raised = rarities + _RESEMBLANCE_WEIGHT * np.maximum(resemblances - rarities, 0)
        # Those who bear no resemblance stay in the order of their leads, and ahead of the rest.
        least = _REFUSED_RARITY * rarities / (1 + rarities)
        return self.start + self.length * np.maximum(
            np.minimum(raised, resemblances + allowances), least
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
    usual_resemblance : float or None
        The cohort's, or None in a gallery of one person.
    """

    matcher: Matcher
    sample: NDArray[np.intp]
    tail: Tail
    usual_resemblance: float | None

    def rank(self, crops: Crops, claimed: int | None = None) -> list[Ranking]:
        """Rank people for each crop. Anyone `claimed` is sure to be among them."""
        return self.score(crops, self.matcher.leads(crops, claimed), self.matcher)

    def score(self, crops: Crops, by_lead: list[Ranking], matcher: Matcher) -> list[Ranking]:
        """Weigh each lead that might earn a name against the resemblance to `matcher`'s faces."""
        tail = self.tail
        counts = [np.count_nonzero(ranking.scores > tail.start) for ranking in by_lead]
        people, leads = (
            np.concatenate([part[:count] for part, count in zip(parts, counts, strict=True)])
            for parts in zip(*by_lead, strict=True)
        )
        pairs = np.column_stack([np.repeat(range(len(crops)), counts), people])
        resemblances = matcher.resemblances(crops, pairs)
        # An allowance takes a while to find, and a clear match or mismatch needs none.
        lowest, highest = (
            tail.score(leads, resemblances, each) for each in (_LEAST_ALLOWANCE, _MOST_ALLOWANCE)
        )
        if new := sorted(set(people[lowest < highest].tolist()) - self._allowances.keys()):
            self._allowances.update(zip(new, self._allow(new), strict=True))
        allowances = [self._allowances.get(person, _LEAST_ALLOWANCE) for person in people.tolist()]
        heads = np.split(tail.score(leads, resemblances, allowances), np.cumsum(counts)[:-1])
        rankings = []
        for ranking, head in zip(by_lead, heads, strict=True):
            scores = np.concatenate([head, ranking.scores[len(head) :]])
            order = np.argsort(-scores, kind="stable")
            rankings.append(Ranking(ranking.people[order], scores[order]))
        return rankings

    def _allow(self, people: list[int]) -> list[float]:
        """Ask less resemblance of those whose rivals were photographed like them."""
        # Someone who is alone has only their own decoys for rivals.
        if (usual := self.usual_resemblance) is None:
            return [_MOST_ALLOWANCE] * len(people)
        own = min(_MOST_ALLOWANCE, _ALLOWANCE_PER_STEP * (_UNIFORM_RESEMBLANCE - usual))
        if own <= _LEAST_ALLOWANCE:
            return [_LEAST_ALLOWANCE] * len(people)
        # One photo draws in whoever shares its pose.
        trust = np.array([len(self.matcher.faces_of(person)) > 1 for person in people], float)
        # Neither of two people is the odd one, and each has decoys enough.
        has_rivals = self.matcher.people[-1] > 1
        if has_rivals and (left := np.compress(trust > 0, people).tolist()):
            oddness = [usual - self._cohort.resemblance_of(person) for person in left]
            trust[trust > 0] *= np.interp(oddness, _ODDNESS, [1, 0])
        if has_rivals and (left := np.compress(trust > 0, people).tolist()):
            attractions = np.divide(self._cohort.attractions(left), self.tail.length)
            bounds = _SHORTLISTED_ATTRACTION if self.matcher.uses_shortlists else _ATTRACTION
            trust[trust > 0] *= np.interp(attractions, bounds, [1, 0])
        return (_LEAST_ALLOWANCE + trust * (own - _LEAST_ALLOWANCE)).tolist()

    @functools.cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self.matcher, self.sample)

    @functools.cached_property
    def _allowances(self) -> dict[int, float]:
        return {}
