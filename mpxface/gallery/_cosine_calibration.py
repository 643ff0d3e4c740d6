"""Find the cosine that strangers rarely reach.

A stranger's cosine with one person is close to normal, so its mean and deviation say what the best
of any number of people will be.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from mpxface._compute.threads import stream
from mpxface._networks.cropped_faces import align_cropped, to_rgb
from mpxface._networks.embedding import embed, unit_rows
from mpxface._networks.network import Network
from mpxface._networks.yunet import YuNet
from mpxface.gallery._background import N_PHOTOS, background_faces
from mpxface.gallery._calibration import Trials
from mpxface.gallery._cosines import weigh_by_quality

_BACKGROUND_PHOTOS = 3
# How many people the background faces count as.
_BACKGROUND_PEOPLE = 8
# People who were photographed alike have a longer tail than a normal one.
_WIDENING = 1.05
# This many deviations above strangers' mean, two names are taken to be one person's.
_MISTAKE_DEVIATIONS = 4.5
_MAX_TRIALS, _MAX_PAIRS = 1000, 5_000_000


class Background(NamedTuple):
    """What a network makes of the background faces."""

    mean: float
    deviation: float
    usual_length: float


@dataclass(frozen=True)
class CosineCalibration(Trials):
    """The mean and the deviation of a stranger's score for one of `n_people`."""

    mean: float
    deviation: float
    n_people: int

    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed for anyone."""
        share = -math.expm1(math.log1p(-far) / self.n_people)
        # Student's tail allows for estimates from few people.
        freedom = _BACKGROUND_PEOPLE + 2 * max(2, self.n_strangers)
        return self.mean - _WIDENING * self.deviation * float(stdtrit(freedom, share))


def measure_background(network: Network, yunet: YuNet, n_threads: int) -> Background:
    """Compare the background people with each other."""
    crops, people = background_faces()
    chosen = np.arange(len(people)) % N_PHOTOS < _BACKGROUND_PHOTOS

    def embed_crop(crop: NDArray[np.uint8]) -> NDArray[np.float32]:
        return embed(network, align_cropped(yunet, to_rgb(crop)))

    vectors, people = np.array(list(stream(embed_crop, crops[chosen], n_threads))), people[chosen]
    usual_length = round(float(np.median(np.linalg.norm(vectors, axis=1))), 4) or 1.0
    scores = weigh_by_quality(vectors, usual_length) @ unit_rows(vectors).T
    return Background(*_moments(scores[people[:, None] != people]), usual_length)


def calibrate_cosines(
    vectors: NDArray[np.float32],
    people: NDArray[np.intp],
    sums: NDArray[np.float32],
    background: Background,
) -> CosineCalibration:
    """Try a sample of the faces on everyone else, and lean on the background if people are few."""
    n_trials = min(len(people), _MAX_TRIALS, max(100, _MAX_PAIRS // len(sums)))
    sample = np.linspace(0, len(people) - 1, n_trials).astype(np.intp)
    own, others = held_out_scores(vectors[sample], people[sample], sums, background.usual_length)
    best = others.max(axis=1)
    has_more = np.bincount(people)[people[sample]] > 1
    known = [
        float(s) if s > b else None for s, b in zip(own[has_more], best[has_more], strict=True)
    ]
    moments = np.array(background[:2])
    n_strangers, share = len(set(people[sample].tolist())) * (len(sums) > 1), 0.0
    pairs = others[np.isfinite(others)]
    bar = moments @ [1, _MISTAKE_DEVIATIONS]
    if n_strangers >= _BACKGROUND_PEOPLE:
        middle, high = np.quantile(pairs, [0.5, 0.84])
        bar = max(bar, middle + _MISTAKE_DEVIATIONS * (high - middle))
    if len(pairs := pairs[pairs < bar]):
        share = (n_strangers - 1) / (n_strangers - 1 + _BACKGROUND_PEOPLE)
        moments += share * (np.array(_moments(pairs)) - moments)
    mean, deviation = moments.tolist()
    strangers = best.tolist() if n_strangers else []
    return CosineCalibration(share, n_strangers, strangers, known, mean, deviation, len(sums))


def held_out_scores(
    vectors: NDArray[np.float32],
    people: NDArray[np.intp],
    sums: NDArray[np.float32],
    usual_length: float,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Score enrolled faces for the rest of their own person's, and for each other person."""
    probes = weigh_by_quality(vectors, usual_length)
    own = np.einsum("ij,ij->i", probes, unit_rows(sums[people] - unit_rows(vectors)))
    others = probes @ unit_rows(sums).T
    others[np.arange(len(people)), people] = -np.inf
    return own, others


def _moments(scores: NDArray[Any]) -> tuple[float, float]:
    """Return the mean, and the deviation of the half that matters, without their last bits."""
    mean = float(scores.mean(dtype=float))
    excess = scores[scores >= mean] - mean
    return round(mean, 4), round(
        math.sqrt(np.square(excess).sum(dtype=float) / max(1, len(excess))), 4
    )
