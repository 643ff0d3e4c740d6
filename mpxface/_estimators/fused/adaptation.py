"""Weight the channels anew for a probe that is unlike the gallery, as in much harsher light.

Regression cannot be trusted far from what it has seen. And where shadows leave little to match, a
search over shifts mostly finds false matches, so the channel without shifts may do better.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from mpxface._estimators.fused.channels import ALIGNED, POOLED
from mpxface._utils.typing import Matrix

# Beyond this novelty, the pooled channel fades by this power.
_FAMILIAR, _FADING_POWER = 1.2, 4
# Over this range of novelty, the aligned channel comes to gain this weight for each standard
# deviation by which its winner stands out more than the other channels' does.
_NOVEL, _ALIGNED_GAIN = (1.3, 1.8), 3


def channel_factors(
    parts: Mapping[str, Matrix], shares: Mapping[str, float], novelty: NDArray[np.float64]
) -> dict[str, NDArray[np.float64]]:
    """Return what to multiply each channel's (n_probes, n_people) part by, for each probe."""
    factors = {name: np.ones(len(novelty)) for name in parts}
    factors[POOLED] = np.maximum(novelty / _FAMILIAR, 1) ** -_FADING_POWER
    if shares.get(ALIGNED):
        total = np.sum([factors[name][:, None] * part for name, part in parts.items()], axis=0)
        lead = np.maximum(_prominence(parts[ALIGNED]) - _prominence(total), 0)
        gain = np.interp(novelty, _NOVEL, [0, _ALIGNED_GAIN]) * lead
        factors[ALIGNED] += gain / shares[ALIGNED]
        factors = {name: factor / (1 + gain) for name, factor in factors.items()}
    return factors


def _prominence(scores: Matrix) -> NDArray[np.float64]:
    """Return how many standard deviations each row's best score is above its mean."""
    scores = np.ascontiguousarray(scores)
    deviations = scores.std(axis=1)
    return (scores.max(axis=1) - scores.mean(axis=1)) / np.where(deviations, deviations, 1)
