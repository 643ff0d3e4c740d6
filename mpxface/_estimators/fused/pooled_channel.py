"""The pooled channel, as fitted on one gallery."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._estimators.fused.adaptation import channel_factors
from mpxface._estimators.fused.channels import POOLED
from mpxface._estimators.fused.pooling import JITTERS, LENGTH, N_CELLS, Descriptors, describe
from mpxface._estimators.fused.regression import Regression, Spread
from mpxface._utils.typing import Indices

# Jittered copies are added for as long as they leave no more faces than this.
_JITTERED_FACES = 512


class PooledChannel:
    """A regression on some faces, which are sorted by person, and on any jittered copies."""

    def __init__(
        self,
        levels: NDArray[Any],
        descriptors: Descriptors,
        people: Indices,
        *,
        mirror: bool,
        jitter: bool,
        adapt: bool,
        n_threads: int,
    ) -> None:
        self.mirror = mirror
        jitters = JITTERS[: max(0, _JITTERED_FACES // len(people) - 1)] if jitter else ()
        copies = [descriptors, *(describe(levels, n_threads, mirror, each) for each in jitters)]
        faces = np.stack(copies, axis=1).reshape(-1, LENGTH)
        self.regression = Regression.fit(faces, people.repeat(len(copies)), n_threads)
        self.spread = Spread.of(descriptors) if adapt else None

    def join(
        self,
        votes: Mapping[str, NDArray[np.float64]],
        shares: Mapping[str, float],
        probes: Descriptors,
        n_threads: int,
        by_location: bool = False,
    ) -> dict[str, NDArray[np.float64]]:
        """Add its part to other channels' (n_probes, 1 or n_locations, n_people), and adapt all."""
        if by_location:
            own = self.regression.score_by_cell(probes).reshape(len(probes), N_CELLS**2, -1)
        else:
            own = self.regression.score(probes, n_threads)[:, None]
        parts = {**votes, POOLED: shares[POOLED] * own}
        if self.spread is None or not votes:
            return parts
        totals = {name: part.sum(axis=1) for name, part in parts.items()}
        factors = channel_factors(totals, shares, self.spread.novelty(probes))
        return {name: factors[name][:, None, None] * part for name, part in parts.items()}
