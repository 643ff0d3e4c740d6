"""Rank the people of a large gallery by `fused`'s pooled channel alone.

With enough faces to learn from, it names more faces in news photos than all the channels together.
"""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import stream
from mpxface._estimators.fused.pooling import LENGTH, Descriptors, cell_boxes, describe
from mpxface._estimators.fused.regression import (
    References,
    Regression,
    Solution,
    Spread,
    count_scales,
)
from mpxface._estimators.macropixel.base import spread_over_pixels
from mpxface._estimators.margins import margins_of
from mpxface.gallery._margins import MATCH_SHAPE, MarginModel, to_match_shape
from mpxface.gallery._matching import Matcher, Ranking, rank
from mpxface.gallery._outliers import Population
from mpxface.gallery._signatures import match_signatures
from mpxface.gallery._similarity import Crops

#: With more faces than this, each probe is matched against a shortlist of its own.
MAX_UNLISTED_FACES = 3000
# Regression fails on a face that is this unlike the gallery, so all the channels vote on it.
_MOST_NOVELTY = 1.8
# Fewer than one stranger in a hundred gets this margin from votes.
_VOTING_THRESHOLD = 0.2
# A shortlist holds from the first number of people to the second, as far as their faces allow.
_LISTED_PEOPLE, _LISTED_FACES = (64, 400), 1000
# What is remembered of people is forgotten when it comes to this many faces, of 8 to 16 kB each.
_MAX_KEPT_FACES = 2**14


@dataclass
class _Solved:
    """What matchers with the same references have worked out so far."""

    references: References | None = None
    solutions: dict[bytes, Solution] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class PooledMatcher(Matcher):
    """A matcher that describes a face, and solves for a person, when first they are needed.

    Attributes
    ----------
    references : ndarray
        The ascending indices of the faces that everyone is set against.
    vote_scale : float
        What margins from votes are multiplied by, to be held to the same threshold.
    """

    references: NDArray[np.intp]
    vote_scale: float = 1.0
    _descriptors: dict[int, Descriptors] = field(default_factory=dict)
    _solved: _Solved = field(default_factory=_Solved)

    def without(self, faces: NDArray[np.intp]) -> Self:
        """Return a matcher to which these faces are new."""
        rest, references = super().without(faces), np.setdiff1d(self.references, faces)
        if len(references) == len(self.references):
            return rest
        return replace(rest, references=references, _solved=_Solved())

    def held_to(self, threshold: float) -> Self:
        """Return a matcher whose votes suit this threshold for one stranger in a hundred."""
        return replace(self, vote_scale=threshold / _VOTING_THRESHOLD)

    def in_memory(self) -> Self:
        """Return a matcher that holds all the crops, and nothing that follows from them."""
        return replace(super().in_memory(), _descriptors={}, _solved=_Solved())

    def mean_margins(self, stacks: Crops, claimed: Sequence[int | None]) -> list[Ranking]:
        """Rank people by their mean margins for each stack of crops, which are all of one size."""
        probes = self._describe(np.concatenate(stacks)).reshape(len(stacks), -1, LENGTH)
        is_novel = self._is_novel(probes[:, 0])
        novel, usual = np.flatnonzero(is_novel).tolist(), np.flatnonzero(~is_novel).tolist()
        found: dict[int, Ranking] = {}
        if novel:
            voted = self._rank_shortlisted(stacks[novel], [claimed[n] for n in novel])
            for number, (people, margins) in zip(novel, voted, strict=True):
                found[number] = Ranking(people, self.vote_scale * margins)

        def rank_among(people: NDArray[np.intp], model: Regression, rows: list[int]) -> None:
            margins = margins_of(model.score(probes[rows].reshape(-1, LENGTH), self.n_threads))
            means = margins.reshape(-1, stacks.shape[1], len(people)).mean(axis=1)
            found.update(zip(rows, rank(people, means), strict=True))

        if self.uses_shortlists:
            listed = stream(
                lambda n: self._shortlist(stacks[n][0], claimed[n]), usual, self.n_threads
            )
            for number, people in zip(usual, listed, strict=True):
                rank_among(people, self._regress(people), [number])
        else:
            rank_among(*self._everyone, usual)
        return [found[number] for number in range(len(stacks))]

    def vote_maps(self, crop: Crops) -> tuple[NDArray[np.float64] | None, NDArray[np.intp]]:
        """Return the (height, width, n_people) parts of a crop's scores, and those people."""
        if self._is_novel(probe := self._describe(crop[None])):
            return super().vote_maps(crop)
        people = self._shortlist(crop, None) if self.uses_shortlists else self._everyone[0]
        parts = self._regress(people).score_by_cell(probe)
        return spread_over_pixels(parts, cell_boxes(MATCH_SHAPE), MATCH_SHAPE)[0], people

    def typicality(self, people: list[int]) -> NDArray[np.float64]:
        """Return 1 for each person who was photographed like many others, down to 0."""
        faces = [self._fetch_described(self.faces_of(person)) for person in people]
        return self._population.typicality(people, faces)

    @functools.cached_property
    def uses_shortlists(self) -> bool:
        """Whether each crop is scored for only some people."""
        return len(self.faces) > MAX_UNLISTED_FACES

    def _model_for(self, crop: Crops) -> MarginModel:
        return self._shortlist_model(crop, None)

    def _is_novel(self, probes: Descriptors) -> NDArray[np.bool_]:
        return self._spread.novelty(probes) > _MOST_NOVELTY

    def _shortlist(self, crop: Crops, claimed: int | None) -> NDArray[np.intp]:
        """Return the people whose signatures are most like a crop's, in ascending order."""
        best = np.full(len(self._counts), -1, np.int32)
        alike = match_signatures(crop, self.signatures)[self.faces]
        np.maximum.at(best, self.people[self.faces], alike)
        least, most = _LISTED_PEOPLE
        people = np.argsort(-best, kind="stable")[: min(most, np.count_nonzero(self._counts))]
        people = people[: max(least, self._counts[people].cumsum().searchsorted(_LISTED_FACES))]
        return np.unique(people if claimed is None else np.append(people, claimed))

    def _regress(self, people: NDArray[np.intp]) -> Regression:
        solved = self._solved
        if len(self._descriptors) > _MAX_KEPT_FACES:
            self._descriptors.clear()
            solved.solutions = {}
        if solved.references is None:
            faces, owners = self._fetch_described(self.references), self.people[self.references]
            solved.references = References(faces, owners, self.n_threads)
        # Another matcher may have solved for the same person with other faces.
        solutions, own = solved.solutions, [self.faces_of(person) for person in people.tolist()]
        if new := [faces for faces in own if faces.tobytes() not in solutions]:
            others = [faces[~self._is_reference[faces]] for faces in new]
            described = self._fetch_described(np.concatenate(others))
            found = solved.references.solve(
                [int(self.people[faces[0]]) for faces in new],
                np.split(described, np.cumsum(list(map(len, others)))[:-1]),
                self.n_threads,
            )
            solutions.update(zip((faces.tobytes() for faces in new), found, strict=True))
        scales = count_scales(np.array(list(map(len, own))), self._usual_count)
        return Regression.join(solved.references, (solutions[f.tobytes()] for f in own), scales)

    def _fetch_described(self, faces: NDArray[np.intp]) -> Descriptors:
        found = {face: self._descriptors.get(face) for face in faces.tolist()}
        if new := [face for face, descriptor in found.items() if descriptor is None]:
            fresh = dict(zip(new, self._describe(self.fetch(np.array(new))), strict=True))
            self._descriptors.update(fresh)
            found |= fresh
        return np.array(list(found.values()), np.uint8).reshape(-1, LENGTH)

    def _describe(self, crops: Crops) -> Descriptors:
        mirror = self.estimator.get_params()["mirror"]
        return describe(to_match_shape(crops), self.n_threads, mirror)

    @functools.cached_property
    def _everyone(self) -> tuple[NDArray[np.intp], Regression]:
        people = np.flatnonzero(self._counts)
        return people, self._regress(people)

    @functools.cached_property
    def _spread(self) -> Spread:
        return Spread.of(self._fetch_described(self.references))

    @functools.cached_property
    def _population(self) -> Population:
        return Population(self._fetch_described(self.references), self.people[self.references])

    @functools.cached_property
    def _counts(self) -> NDArray[np.intp]:
        return np.bincount(self.people[self.faces])

    @functools.cached_property
    def _usual_count(self) -> float:
        """The geometric mean of people's faces, which a newcomer hardly changes."""
        return math.exp(np.log(np.bincount(self.people)).mean())

    @functools.cached_property
    def _is_reference(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(len(self.people)), self.references)
