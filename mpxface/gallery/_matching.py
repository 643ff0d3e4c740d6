"""Rank the enrolled people for a face: all of them, or a shortlist in a large gallery."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import stream
from mpxface._estimators.macropixel.base import PatchVotingClassifier
from mpxface._utils.sampling import place_within_people
from mpxface.base import FaceClassifier, with_threads
from mpxface.gallery._margins import MarginModel, count_model_faces, to_match_shape
from mpxface.gallery._signatures import match_signatures
from mpxface.gallery._similarity import Crops, similarities

#: With more faces than this, each probe is matched against a shortlist of its own.
MAX_EXHAUSTIVE_FACES = 900
SHORTLIST_FACES = 96
SHORTLIST_FACES_PER_PERSON = 6
#: The similarity check is against this many of a person's faces at most.
MAX_TEMPLATE_FACES = 100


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

    estimator: FaceClassifier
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

    def similarities(self, crops: Crops, pairs: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the similarity of each (number of a crop, person) pair."""
        return similarities(crops, pairs, lambda p: self.fetch(self.faces_of(p)), self.n_threads)

    def faces_of(self, person: int) -> NDArray[np.intp]:
        """Return the faces that stand for someone's looks."""
        return self.faces[self._starts[person] : self._starts[person + 1]][:MAX_TEMPLATE_FACES]

    def margins(self, crops: Crops, claimed: int | None = None) -> list[Ranking]:
        """Rank people by their margins for each crop. Anyone `claimed` is sure to be among them."""
        return self.mean_margins(crops[:, None], [claimed] * len(crops))

    def mean_margins(self, stacks: Crops, claimed: Sequence[int | None]) -> list[Ranking]:
        """Rank people by their mean margins for each stack of crops, which are all of one size."""
        if not self.uses_shortlists:
            margins = self._whole_model.score(np.concatenate(stacks))
            means = margins.reshape(len(stacks), -1, margins.shape[1]).mean(axis=1)
            return rank(self._whole_model.people, means)

        return self._rank_shortlisted(stacks, claimed)

    def vote_maps(self, crop: Crops) -> tuple[NDArray[np.float64] | None, NDArray[np.intp]]:
        """Return any (height, width, n_classes) votes of a crop, and who the first classes are."""
        model = self._model_for(crop)
        if not isinstance(model.classifier, PatchVotingClassifier):
            return None, model.people
        return model.classifier.vote_maps(to_match_shape([crop]))[0], model.people

    def _rank_shortlisted(self, stacks: Crops, claimed: Sequence[int | None]) -> list[Ranking]:
        def rank_one(number: int) -> Ranking:
            model = self._shortlist_model(stacks[number][0], claimed[number])
            return rank(model.people, model.score(stacks[number]).mean(axis=0)[None])[0]

        return list(stream(rank_one, range(len(stacks)), min(self.n_threads, len(stacks))))

    def _model_for(self, crop: Crops) -> MarginModel:
        return self._shortlist_model(crop, None) if self.uses_shortlists else self._whole_model

    def _shortlist_model(self, crop: Crops, claimed: int | None) -> MarginModel:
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
        return self._fit(np.sort(shortlist), n_jobs=1)

    def most_alike(self, crop: Crops, at_most: int | None = None) -> NDArray[np.intp]:
        """Order the faces by how like a crop their signatures are.

        A quicker and rougher comparison first leaves `at_most` of them.
        """
        if at_most is None or len(self.faces) <= at_most:
            return _best_first(self.faces, match_signatures(crop, self.signatures)[self.faces])
        rough = match_signatures(crop, self.signatures, shifted=False)[self.faces]
        faces = _best_first(self.faces, rough)[:at_most]
        return _best_first(faces, match_signatures(crop, self.signatures[faces]))

    @functools.cached_property
    def uses_shortlists(self) -> bool:
        """Whether each crop has a model of its own."""
        counts = np.bincount(self.people[self.faces])
        # Other methods learn from the whole gallery, so a part of it would change what they are.
        return (
            isinstance(self.estimator, PatchVotingClassifier)
            and count_model_faces(counts[counts > 0]) > MAX_EXHAUSTIVE_FACES
        )

    @functools.cached_property
    def _starts(self) -> list[int]:
        return self.people[self.faces].searchsorted(np.arange(self.people[-1] + 2)).tolist()

    @functools.cached_property
    def _whole_model(self) -> MarginModel:
        return self._fit(self.faces, self.n_threads)

    def _fit(self, faces: NDArray[np.intp], n_jobs: int) -> MarginModel:
        return MarginModel(
            with_threads(self.estimator, n_jobs), self.fetch(faces), self.people[faces]
        )


def _best_first(faces: NDArray[np.intp], alike: NDArray[np.int32]) -> NDArray[np.intp]:
    # Distinct keys sort the same way everywhere, and several times faster than a stable sort.
    return np.sort((-alike.astype(np.int64) << 32) + faces) & 0xFFFFFFFF


def rank(people: NDArray[np.intp], scores: NDArray[np.float64]) -> list[Ranking]:
    """Order the people of the columns by each row of scores."""
    orders = np.argsort(-scores, axis=1, kind="stable")
    return [Ranking(people[o], row[o]) for o, row in zip(orders, scores, strict=True)]
