"""Rank the enrolled people for a face: all of them, or a shortlist in a large gallery."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import stream
from mpxface._estimators.macropixel.base import PatchVotingClassifier
from mpxface._utils.sampling import place_within_people
from mpxface.base import with_threads
from mpxface.gallery._contest import Contest, count_contest_faces
from mpxface.gallery._resemblance import Crops, resemblances
from mpxface.gallery._signatures import likeness

#: A contest of more faces than this is held for each probe, among its shortlist.
MAX_CONTEST_FACES = 900
SHORTLIST_FACES = 96
SHORTLIST_FACES_PER_PERSON = 6
#: Resemblance is to this many of a person's faces at most.
MAX_RESEMBLED_FACES = 100


class Ranking(NamedTuple):
    """Some people's numbers and their scores, best first."""

    people: NDArray[np.intp]
    scores: NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Matcher:
    """Matches probes with some of a gallery's faces.

    Attributes
    ----------
    estimator : estimator
        Unfitted, and with nothing left to learn.
    people, signatures : ndarray
        Of all the gallery's faces, sorted by person.
    fetch : callable
        Returns the crops of the faces at some indices.
    faces : ndarray
        The indices of those that take part.
    n_threads : int
    """

    estimator: Any
    people: NDArray[np.intp]
    signatures: NDArray[np.int64]
    fetch: Callable[[NDArray[np.intp]], Crops]
    faces: NDArray[np.intp]
    n_threads: int

    def without(self, faces: NDArray[np.intp]) -> Self:
        """Return a matcher to which these faces are new."""
        return replace(self, faces=np.setdiff1d(self.faces, faces, assume_unique=True))

    def in_memory(self) -> Self:
        """Return a matcher that holds all the crops, and so works away from the gallery's file."""
        return replace(self, fetch=self.fetch(np.arange(len(self.people))).__getitem__)

    def resemblances(self, crops: Crops, pairs: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the resemblance of each (number of a crop, person) pair."""
        return resemblances(crops, pairs, lambda p: self.fetch(self.faces_of(p)), self.n_threads)

    def faces_of(self, person: int) -> NDArray[np.intp]:
        """Return the faces that stand for someone's looks."""
        first, stop = self.faces.searchsorted(self.people.searchsorted([person, person + 1]))
        return self.faces[first:stop][:MAX_RESEMBLED_FACES]

    def leads(self, crops: Crops, claimed: int | None = None) -> list[Ranking]:
        """Rank people by their leads for each crop. Anyone `claimed` is sure to be among them."""
        if not self.uses_shortlists:
            return _rankings(self._whole_contest.people, self._whole_contest.score(crops))

        def rank_one(crop: Crops) -> Ranking:
            contest = self.contest_for(crop, claimed)
            return _rankings(contest.people, contest.score(crop[None]))[0]

        return list(stream(rank_one, crops, min(self.n_threads, len(crops))))

    def mean_leads(self, stacks: list[Crops], claimed: list[int]) -> list[Ranking]:
        """Rank people by their mean leads for each stack of crops, which are all of one size."""
        if not self.uses_shortlists:
            leads = self._whole_contest.score(np.concatenate(stacks))
            means = leads.reshape(len(stacks), -1, leads.shape[1]).mean(axis=1)
            return _rankings(self._whole_contest.people, means)

        def rank_one(number: int) -> Ranking:
            contest = self.contest_for(stacks[number][0], claimed[number])
            return _rankings(contest.people, contest.score(stacks[number]).mean(axis=0)[None])[0]

        return list(stream(rank_one, range(len(stacks)), min(self.n_threads, len(stacks))))

    def contest_for(self, crop: Crops, claimed: int | None = None) -> Contest:
        """Return the contest in which a crop is scored."""
        if not self.uses_shortlists:
            return self._whole_contest
        ranked = self.most_alike(crop)
        # A long enough head of the list spares ranking every person's faces.
        for head in (ranked[: 50 * SHORTLIST_FACES], ranked):
            places = place_within_people(self.people[head])
            shortlist = head[places < SHORTLIST_FACES_PER_PERSON][:SHORTLIST_FACES]
            if len(shortlist) == SHORTLIST_FACES:
                break
        if claimed is not None and claimed not in self.people[shortlist]:
            theirs = ranked[self.people[ranked] == claimed]
            shortlist = np.append(shortlist, theirs[:SHORTLIST_FACES_PER_PERSON])
        return self._contest(np.sort(shortlist), n_jobs=1)

    def most_alike(self, crop: Crops, at_most: int | None = None) -> NDArray[np.intp]:
        """Order the faces by how like a crop their signatures are.

        A quicker and rougher comparison first leaves `at_most` of them.
        """
        if at_most is None or len(self.faces) <= at_most:
            return _by_likeness(self.faces, likeness(crop, self.signatures)[self.faces])
        rough = likeness(crop, self.signatures, shifted=False)[self.faces]
        faces = _by_likeness(self.faces, rough)[:at_most]
        return _by_likeness(faces, likeness(crop, self.signatures[faces]))

    @functools.cached_property
    def uses_shortlists(self) -> bool:
        """Whether each crop has a contest of its own."""
        counts = np.bincount(self.people[self.faces])
        # Other methods learn from the whole gallery, so a part of it would change what they are.
        return (
            isinstance(self.estimator, PatchVotingClassifier)
            and count_contest_faces(counts[counts > 0]) > MAX_CONTEST_FACES
        )

    @functools.cached_property
    def _whole_contest(self) -> Contest:
        return self._contest(self.faces, self.n_threads)

    def _contest(self, faces: NDArray[np.intp], n_jobs: int) -> Contest:
        return Contest(with_threads(self.estimator, n_jobs), self.fetch(faces), self.people[faces])


def _by_likeness(faces: NDArray[np.intp], alike: NDArray[np.int32]) -> NDArray[np.intp]:
    # Distinct keys sort the same way everywhere, and several times faster than a stable sort.
    return np.sort((-alike.astype(np.int64) << 32) + faces) & 0xFFFFFFFF


def _rankings(people: NDArray[np.intp], scores: NDArray[np.float64]) -> list[Ranking]:
    orders = np.argsort(-scores, axis=1, kind="stable")
    return [Ranking(people[o], row[o]) for o, row in zip(orders, scores, strict=True)]
