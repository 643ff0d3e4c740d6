"""Find the score that strangers rarely reach, by treating enrolled people as strangers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.base import with_threads
from mpxface.gallery.background import N_PEOPLE, N_PHOTOS, background_faces
from mpxface.gallery.contest import Contest
from mpxface.gallery.matching import Matcher
from mpxface.progress import Meter, ProgressCallback
from mpxface.sampling import rank_within_people

# The highest scores of strangers, this share of them, fall off exponentially.
_TAIL_SHARE = 0.3
_MIN_TAIL_TRIALS = 8
# The embedded people differ more from one another than those of other collections do.
_BACKGROUND_MARGIN = 1.15
# How many held-out people the embedded faces count as, for the tail's start and for its length.
_BACKGROUND_PEOPLE = np.array([6, 24])

_N_FOLDS = 8
_ENOUGH_KNOWN_TRIALS = 32


@dataclass(frozen=True)
class Calibration:
    """A model of strangers' best scores, and the trials behind it.

    Attributes
    ----------
    start, length : float
        Where the tail starts, and the distance over which it falls by a factor of e.
    own_share : float
        The weight of the gallery's own trials in `start`.
    n_strangers : int
    stranger_scores : list of float
        The best score of each held-out person's faces.
    known_scores : list of float or None
        The score of each held-out face whose person stayed, or None if another came first.
    """

    start: float
    length: float
    own_share: float
    n_strangers: int
    stranger_scores: list[float]
    known_scores: list[float | None]

    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed."""
        return self.start + self.length * math.log(_TAIL_SHARE / far)


def calibrate(
    matcher: Matcher, sample: NDArray[np.intp], progress: ProgressCallback | None
) -> Calibration:
    """Hold out the people of a sample of faces, and lean on the embedded faces if they are few."""
    counts = np.bincount(matcher.people)
    n_people, held_out = len(counts), np.unique(matcher.people[sample])
    n_folds = min(_N_FOLDS, len(held_out)) if n_people > 1 else 0
    meter = Meter(progress, "Fitting the threshold", n_folds + 2)
    estimator = with_threads(matcher.estimator, matcher.n_threads)
    tail = _BACKGROUND_MARGIN * _background_tail(estimator, 1 if np.median(counts) < 2 else 3)
    meter.advance(1)

    scores: list[float] = []
    for fold in range(n_folds):
        leaving = np.flatnonzero(np.isin(matcher.people, held_out[fold::n_folds]))
        rankings = matcher.without(leaving).rank(matcher.fetch(np.intersect1d(sample, leaving)))
        scores += [float(ranking.scores[0]) for ranking in rankings]
        meter.advance(1)

    shares = np.zeros(2)
    if scores:
        own = _fit_tail(np.array(scores))
        # The whole gallery gives a stranger more people to resemble than each fold did.
        own[0] -= tail[1] * math.log(1 - len(held_out) / n_folds / n_people)
        # One person's photos are alike, so they count for less than as many people would.
        evidence = (len(held_out) - 1) * math.sqrt(len(scores) / len(held_out))
        shares = evidence / (evidence + _BACKGROUND_PEOPLE) * [1, len(scores) >= _MIN_TAIL_TRIALS]
        tail += shares * (own - tail)
    known = _try_known(matcher, sample[counts[matcher.people[sample]] > 1])
    meter.advance(1)
    start, length = tail.tolist()
    return Calibration(start, length, float(shares[0]), len(held_out) * bool(scores), scores, known)


def _fit_tail(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the start of the highest scores, and their mean excess over it."""
    highest = np.sort(scores)[-math.ceil(_TAIL_SHARE * len(scores)) :]
    return np.array([highest[0], highest.mean() - highest[0]])


def _background_tail(estimator: Any, n_photos: int) -> NDArray[np.float64]:
    """Enrol five embedded people at a time, and try the others as strangers."""
    crops, people = background_faces()
    photos, n_groups = np.arange(len(people)) % N_PHOTOS, N_PEOPLE // 5
    groups = [by == group for by in (people % n_groups, people // 5) for group in range(n_groups)]
    scores = []
    for turn, in_group in enumerate(groups):
        enrolled = in_group & ((photos - turn) % N_PHOTOS < n_photos)
        tried = ~in_group & ((photos + people + turn) % N_PHOTOS < 3)
        contest = Contest(estimator, crops[enrolled], people[enrolled])
        scores.append(contest.score(crops[tried]).max(axis=1))
    return _fit_tail(np.concatenate(scores))


def _try_known(matcher: Matcher, faces: NDArray[np.intp]) -> list[float | None]:
    """Hold out one face of each person at a time, and see whether the rest name it."""
    turns = rank_within_people(matcher.people[faces], faces.astype(float))
    scores: list[float | None] = []
    for turn in np.unique(turns)[:_N_FOLDS]:
        if len(scores) < _ENOUGH_KNOWN_TRIALS:
            tried = faces[turns == turn]
            rankings = matcher.without(tried).rank(matcher.fetch(tried))
            scores += [
                float(ranking.scores[0]) if ranking.people[0] == person else None
                for ranking, person in zip(rankings, matcher.people[tried], strict=True)
            ]
    return scores
