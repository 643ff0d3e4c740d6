"""Ask less similarity of those whose competitors were photographed like them.

An allowance is added to a similarity before that limits a score. It is least where nothing is known
of a person's strangers, and more the less that people who were photographed alike resemble each
other.
"""

import numpy as np
from numpy.typing import NDArray

from mpxface.gallery._cohort import Cohort
from mpxface.gallery._pooled_matching import PooledMatcher

LEAST_ALLOWANCE, MOST_ALLOWANCE = -1, 7

# Below this usual similarity, each step adds to the allowance, up to a limit. Regression has
# learned what a gallery's people have in common, so its margins need less checking than votes do.
_UNIFORM_SIMILARITY = -2.5
_VOTING_STEP, _VOTING_LIMIT = 2, 3
_POOLED_STEP, _POOLED_START = 3, 3
# Over these ranges someone goes from typical of the gallery to unlike it: in how much less they
# resemble the cohort than its members do, and in their camera bias, in lengths of the tail.
_ATYPICALITY, _CAMERA_BIAS = (1, 2), (1.8, 3)
# A shortlist holds only a few of someone's faces, and so shows less of their camera bias.
_SHORTLISTED_CAMERA_BIAS = (1.4, 2.6)
# The same for the pooled channel, in which a warped face keeps more of who it is.
_POOLED_CAMERA_BIAS = 4, 7
_ONE_PHOTO_TRUST = 0.3


def allowances_of(
    people: list[int], cohort: Cohort, usual: float | None, tail_length: float
) -> list[float]:
    """Return each person's allowance, given the cohort's usual similarity if there is a cohort."""
    # Someone who is alone has only warped copies of themselves for competitors.
    if usual is None:
        return [_VOTING_LIMIT] * len(people)
    matcher, steps = cohort.matcher, _UNIFORM_SIMILARITY - usual
    if isinstance(matcher, PooledMatcher):
        most = min(MOST_ALLOWANCE, _POOLED_START + _POOLED_STEP * steps)
    else:
        most = min(_VOTING_LIMIT, _VOTING_STEP * steps)
    if most <= LEAST_ALLOWANCE:
        return [LEAST_ALLOWANCE] * len(people)

    if isinstance(matcher, PooledMatcher):
        trust = matcher.typicality(people)
        trust[_have_one_photo(people, cohort)] *= _ONE_PHOTO_TRUST
        bounds: tuple[float, float] = _POOLED_CAMERA_BIAS
    else:
        trust = _trust_in_votes(people, cohort, usual)
        bounds = _SHORTLISTED_CAMERA_BIAS if matcher.uses_shortlists else _CAMERA_BIAS
    if _has_competitors(cohort) and (left := np.compress(trust > 0, people).tolist()):
        camera_biases = np.divide(cohort.camera_biases(left), tail_length)
        trust[trust > 0] *= np.interp(camera_biases, bounds, [1, 0])
    return (LEAST_ALLOWANCE + trust * (most - LEAST_ALLOWANCE)).tolist()


def _trust_in_votes(people: list[int], cohort: Cohort, usual: float) -> NDArray[np.float64]:
    trust = np.where(_have_one_photo(people, cohort), 0.0, 1.0)
    if _has_competitors(cohort) and (left := np.compress(trust > 0, people).tolist()):
        atypicality = [usual - cohort.similarity_of(person) for person in left]
        trust[trust > 0] *= np.interp(atypicality, _ATYPICALITY, [1, 0])
    return trust


def _have_one_photo(people: list[int], cohort: Cohort) -> list[bool]:
    """One photo draws in whoever shares its pose."""
    return [len(cohort.matcher.faces_of(person)) == 1 for person in people]


def _has_competitors(cohort: Cohort) -> bool:
    """Neither of two people is the odd one, and each has warped copies enough."""
    return bool(cohort.matcher.people[-1] > 1)
