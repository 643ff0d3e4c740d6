"""Find the score that strangers rarely reach, by treating enrolled people as strangers."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import joblib
import numpy as np
from numpy.typing import NDArray

from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.sampling import rank_within_people
from mpxface.base import FaceClassifier, with_threads
from mpxface.gallery._background import N_PEOPLE, N_PHOTOS, background_faces
from mpxface.gallery._cohort import Cohort
from mpxface.gallery._margins import MarginModel
from mpxface.gallery._matching import Matcher, Ranking
from mpxface.gallery._pooled_matching import PooledMatcher
from mpxface.gallery._scores import TAIL_SHARE, Scorer, Tail

_MIN_TAIL_TRIALS = 8
# The embedded people differ more from one another than those of other collections do, so their
# tail is stretched. They are tried five at a time, though, and more real competitors of several
# photos each leave strangers less of a margin. So it shrinks over this range of people, unless a
# shortlist leaves most of them out.
_BACKGROUND_SCALES, _SCALED_PEOPLE = (1.15, 0.8), (3, 8)
# How many held-out people the embedded faces count as, for the tail's start and for its length.
_BACKGROUND_PEOPLE = np.array([6, 24])
# If a held-out face is named even at this rate, its two people may share a photo or be one. They
# are then no strangers to each other.
_MISTAKE_FAR = 0.01
# No trial counts as lying further out than this many of the tail's lengths.
_FURTHEST = 4
# A gallery that is large enough for the pooled channel needs no embedded faces. Its tail is
# stretched by this over its number of people, because few may all happen to be unlike each other.
_POOLED_CAUTION = 1
# Keeps the tail of a gallery of blank or identical faces from having no length.
_LEAST_MARGIN = 1e-3

_N_FOLDS = 8
_ENOUGH_KNOWN_TRIALS = 32

_background_tails: dict[str, NDArray[np.float64]] = {}


@dataclass(frozen=True)
class Trials(ABC):
    """How a gallery's own faces fared when they were held out.

    Attributes
    ----------
    own_share : float
        The weight of these trials in the threshold.
    n_strangers : int
    stranger_scores : list of float
        The best score of each held-out person's faces.
    known_scores : list of float or None
        The score of each held-out face whose person stayed, or None if another came first.
    """

    own_share: float
    n_strangers: int
    stranger_scores: list[float]
    known_scores: list[float | None]

    @abstractmethod
    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed."""


@dataclass(frozen=True)
class Calibration(Trials):
    """A model of strangers' best margins.

    Attributes
    ----------
    start, length : float
        As in `Tail`.
    usual_resemblance : float or None
        `Scorer.usual_similarity`, under the key that gallery files have.
    """

    start: float
    length: float
    usual_resemblance: float | None

    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed."""
        return self.tail.threshold(far)

    @property
    def tail(self) -> Tail:
        """The model."""
        return Tail(self.start, self.length)


def calibrate(
    matcher: Matcher, sample: NDArray[np.intp], progress: ProgressCallback | None
) -> Calibration:
    """Hold out the people of a sample of faces, and lean on the embedded faces if they are few."""
    counts = np.bincount(matcher.people)
    n_people, held_out = len(counts), np.unique(matcher.people[sample])
    n_folds = min(_N_FOLDS, len(held_out)) if n_people > 1 else 0
    meter = Meter(progress, "Fitting the threshold", n_folds + 2)

    tried: list[int] = []
    by_margin: list[Ranking] = []
    for fold in range(n_folds):
        leaving = np.flatnonzero(np.isin(matcher.people, held_out[fold::n_folds]))
        faces = np.intersect1d(sample, leaving)
        by_margin += matcher.without(leaving).margins(matcher.fetch(faces))
        tried += faces.tolist()
        meter.advance(1)
    crops = matcher.fetch(np.array(tried, np.intp))

    couples = np.array(
        [(matcher.people[f], own.people[0]) for f, own in zip(tried, by_margin, strict=True)]
    )
    margins = np.array([ranking.scores[0] for ranking in by_margin])
    is_pooled = isinstance(matcher, PooledMatcher)
    prior = _rough_tail(margins) if is_pooled else _prior_tail(matcher)
    tail, shares = Tail(*prior.tolist()), np.full(2, float(is_pooled))
    meter.advance(1)
    high = np.flatnonzero(margins > tail.start)
    pairs = np.array([(number, couples[number, 1]) for number in high])
    scored = tail.score(margins[high], matcher.similarities(crops, pairs), 0)
    is_named = scored > tail.threshold(_MISTAKE_FAR)
    mistaken = list(map(set, couples[high[is_named]]))
    is_stranger = np.array([set(couple) not in mistaken for couple in couples], bool)
    if (n_strangers := len(np.unique(matcher.people[tried][is_stranger]))) > 1:
        margins = margins[is_stranger]
        own = _fit_tail(margins, _FURTHEST * prior[1])
        if is_pooled:
            tail = Tail(*(own * (1 + _POOLED_CAUTION / n_strangers)).clip(_LEAST_MARGIN).tolist())
        else:
            # The whole gallery gives a stranger more people to resemble than each fold did.
            own[0] -= prior[1] * math.log(1 - len(held_out) / n_folds / n_people)
            # One person's photos are alike, so they count for less than as many people would.
            evidence = (n_strangers - 1) * math.sqrt(len(margins) / n_strangers)
            shares = evidence / (evidence + _BACKGROUND_PEOPLE)
            shares[1] *= len(margins) >= _MIN_TAIL_TRIALS
            tail = Tail(*(prior + shares * (own - prior)).tolist())

    usual = Cohort(matcher, sample).usual_similarity() if len(held_out) > 1 else None
    scorer = Scorer(matcher, sample, tail, usual)
    known = _try_known(scorer, sample[counts[matcher.people[sample]] > 1])
    rankings = scorer.score(crops, by_margin, matcher) if tried else []
    scores = [float(ranking.scores[0]) for ranking in rankings]
    meter.advance(1)
    return Calibration(float(shares[0]), len(held_out) * bool(scores), scores, known, *tail, usual)


def _fit_tail(scores: NDArray[np.float64], furthest: float = math.inf) -> NDArray[np.float64]:
    """Return the start of the highest scores, and their mean excess over it."""
    highest = np.sort(scores)[-math.ceil(TAIL_SHARE * len(scores)) :]
    return np.array([highest[0], np.minimum(highest - highest[0], furthest).mean()])


def _rough_tail(margins: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fit the tail to its lower half, which a few wrong labels do not move."""
    start, middle = np.quantile(margins, [1 - TAIL_SHARE, 1 - TAIL_SHARE / 2])
    return np.array([start, (middle - start) / math.log(2)]).clip(_LEAST_MARGIN)


def _prior_tail(matcher: Matcher) -> NDArray[np.float64]:
    """Return what the embedded faces suggest for a gallery of this size."""
    counts = np.bincount(matcher.people)
    n_photos, scale = 1 if np.median(counts) < 2 else 3, _BACKGROUND_SCALES[0]
    if n_photos > 1 and not matcher.uses_shortlists:
        scale = float(np.interp(len(counts), _SCALED_PEOPLE, _BACKGROUND_SCALES))
    # It is half the work of a small gallery's threshold, and the same for all of them.
    if (key := joblib.hash((matcher.estimator, n_photos))) not in _background_tails:
        estimator = with_threads(matcher.estimator, matcher.n_threads)
        _background_tails[key] = _background_tail(estimator, n_photos)
    return scale * _background_tails[key]


def _background_tail(estimator: FaceClassifier, n_photos: int) -> NDArray[np.float64]:
    """Enrol five embedded people at a time, and try the others as strangers."""
    crops, people = background_faces()
    photos, n_groups = np.arange(len(people)) % N_PHOTOS, N_PEOPLE // 5
    groups = [by == group for by in (people % n_groups, people // 5) for group in range(n_groups)]
    scores = []
    for turn, in_group in enumerate(groups):
        enrolled = in_group & ((photos - turn) % N_PHOTOS < n_photos)
        tried = ~in_group & ((photos + people + turn) % N_PHOTOS < 3)
        model = MarginModel(estimator, crops[enrolled], people[enrolled])
        scores.append(model.score(crops[tried]).max(axis=1))
    return _fit_tail(np.concatenate(scores))


def _try_known(scorer: Scorer, faces: NDArray[np.intp]) -> list[float | None]:
    """Hold out one face of each person at a time, and see whether the rest name it."""
    matcher = scorer.matcher
    turns = rank_within_people(matcher.people[faces], faces.astype(float))
    scores: list[float | None] = []
    for turn in np.unique(turns)[:_N_FOLDS]:
        if len(scores) < _ENOUGH_KNOWN_TRIALS:
            tried = faces[turns == turn]
            rest, crops = matcher.without(tried), matcher.fetch(tried)
            rankings = scorer.score(crops, rest.margins(crops), rest)
            scores += [
                float(ranking.scores[0]) if ranking.people[0] == person else None
                for ranking, person in zip(rankings, matcher.people[tried], strict=True)
            ]
    return scores
