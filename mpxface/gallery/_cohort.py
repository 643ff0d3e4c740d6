"""Learn how far strangers resemble a gallery's people, and for whom that holds."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.sampling import place_within_people
from mpxface.gallery._matching import Matcher
from mpxface.gallery._similarity import FaceTemplate, PreparedProbes
from mpxface.gallery._warps import warp

_N_PEOPLE, _N_FACES = 12, 3
# Fine warps, which leave nothing of who it is.
_N_WARPS, _WARP_REACH, _WARP_SMOOTHNESS = 4, 4, 3


@dataclass(frozen=True, eq=False)
class Cohort:
    """A few faces each of a few enrolled people, who stand for the gallery.

    Attributes
    ----------
    matcher : Matcher
    sample : ndarray
        The faces that they are chosen from.
    """

    matcher: Matcher
    sample: NDArray[np.intp]

    def usual_similarity(self) -> float:
        """Return the median similarity of one member's face to another member."""
        people, probes, members = self._members
        found = [probes.similarity(people != p, member) for p, member in members.items()]
        return float(np.median(np.concatenate(found)))

    def similarity_of(self, person: int) -> float:
        """Return the same between someone and the members, averaged over both ways."""
        people, probes, members = self._members
        crops = self.matcher.fetch(self.matcher.faces_of(person))
        own = PreparedProbes(crops[:_N_FACES])
        outward = [own.similarity(slice(None), each) for p, each in members.items() if p != person]
        inward = probes.similarity(people != person, FaceTemplate(crops))
        return float(np.median(outward) + np.median(inward)) / 2

    def camera_biases(self, people: list[int]) -> list[float]:
        """Return the margin over the next two people that each one's warped faces still get."""
        matcher = self.matcher
        stacks = []
        for person in people:
            crops = matcher.fetch(np.resize(matcher.faces_of(person), _N_WARPS))
            warped = [warp(c, (9, n), _WARP_REACH, _WARP_SMOOTHNESS) for n, c in enumerate(crops)]
            stacks.append(np.array(warped))
        rankings = matcher.mean_margins(np.array(stacks), people)
        return [
            (scores[ranked == person] - scores[ranked != person][:2].mean()).item()
            for person, (ranked, scores) in zip(people, rankings, strict=True)
        ]

    @functools.cached_property
    def _members(self) -> tuple[NDArray[np.intp], PreparedProbes, dict[int, FaceTemplate]]:
        people = self.matcher.people[self.sample]
        is_member = np.isin(people, np.unique(people)[:_N_PEOPLE])
        is_member &= place_within_people(people) < _N_FACES
        crops, people = self.matcher.fetch(self.sample[is_member]), people[is_member]
        return (
            people,
            PreparedProbes(crops),
            {p: FaceTemplate(crops[people == p]) for p in set(people.tolist())},
        )
