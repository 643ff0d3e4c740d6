"""Look for two names that are one person, and for a photo that is filed under the wrong name."""

import math
import statistics
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import stream
from mpxface.gallery._matching import Matcher

_N_COMPETITORS, _SEARCHED_FACES = 2, 2000
_FACES_PER_SUSPECT = 12
# Similarities, as rarities. Two people's faces must mostly be alike, or one face very alike and
# far less like its own person. Both bars rise with the number of people who could be alike.
_MOSTLY_ALIKE, _VERY_ALIKE, _FAR_LESS = 2, 4, 5


class SuspectLabel(NamedTuple):
    """Two people who look like one or, given a face, a face of `person` that looks like `other`."""

    person: int
    other: int
    face: int | None = None


def find_mistakes(matcher: Matcher, faces: NDArray[np.intp]) -> list[SuspectLabel]:
    """Review some faces."""
    if not (matcher.people[-1] and len(faces)):
        return []
    crops, rise = matcher.fetch(faces), math.log(matcher.people[-1] + 1) / 2
    n_faces = np.bincount(matcher.people)

    def competitors(number: int) -> list[tuple[int, int]]:
        owner = matcher.people[faces[number]]
        # Their own faces must not crowd everyone else out.
        n_searched = _SEARCHED_FACES + n_faces[owner]
        people = matcher.people[matcher.most_alike(crops[number], n_searched)]
        others = people[people != owner][:100].tolist()
        return [(number, person) for person in list(dict.fromkeys(others))[:_N_COMPETITORS]]

    found = stream(competitors, range(len(faces)), matcher.n_threads)
    pairs = np.array([pair for own in found for pair in own])
    similarities = matcher.similarities(crops, pairs)
    suspects: dict[tuple[int, ...], list[tuple[int, int, float]]] = {}
    for (number, other), similarity in zip(pairs.tolist(), similarities, strict=True):
        if similarity > _MOSTLY_ALIKE + rise:
            couple = tuple(sorted([matcher.people[faces[number]], other]))
            suspects.setdefault(couple, []).append((int(faces[number]), other, similarity))

    mistakes = []
    for (first, second), alike in sorted(suspects.items()):
        own = {
            face: _similarity_to_own(matcher, face)
            for face, _, r in alike
            if r > _VERY_ALIKE + rise
        }
        strays = [
            SuspectLabel(first + second - other, other, face)
            for face, other, similarity in alike
            if similarity - own.get(face, math.nan) > _FAR_LESS
        ]
        # One stray photo makes its owner look like the person in it, but not the other way round.
        is_mutual = all(
            _usual_similarity(matcher, *way) > _MOSTLY_ALIKE + rise
            for way in ((first, second), (second, first))
        )
        has_no_other_photo = any(map(math.isnan, own.values()))
        is_one = is_mutual or (has_no_other_photo and not strays)
        mistakes += [SuspectLabel(first, second)] if is_one else strays
    return mistakes


def without_mistakes(matcher: Matcher, faces: NDArray[np.intp]) -> NDArray[np.intp]:
    """Leave out each stray face, and one of any two people who look like one."""
    for _, other, face in find_mistakes(matcher, faces):
        faces = faces[matcher.people[faces] != other if face is None else faces != face]
    return faces


def _similarity_to_own(matcher: Matcher, face: int) -> float:
    """Compare a face with the rest of its person's, or return NaN if there are none."""
    faces, person = np.array([face]), matcher.people[face]
    if len(matcher.faces_of(person)) == 1:
        return math.nan
    return matcher.without(faces).similarities(matcher.fetch(faces), np.array([[0, person]]))[0]


def _usual_similarity(matcher: Matcher, person: int, other: int) -> float:
    crops = matcher.fetch(matcher.faces_of(person)[:_FACES_PER_SUSPECT])
    pairs = np.array([(number, other) for number in range(len(crops))])
    return statistics.median_low(matcher.similarities(crops, pairs))
