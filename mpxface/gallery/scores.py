"""Join a person's lead over their rivals and a face's resemblance to them into one score."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

#: The highest scores of strangers, this share of them, fall off exponentially.
TAIL_SHARE = 0.3

_LEAD_WEIGHT = 0.6
# Below the rarity of any threshold that can be asked for.
_REFUSED_RARITY = 0.1


def rarity_of(share: float) -> float:
    """Return how many of the tail's lengths beyond its start this share of strangers reaches."""
    return math.log(TAIL_SHARE / share)


class Tail(NamedTuple):
    """Where strangers' highest leads start, and the distance over which they thin by e."""

    start: float
    length: float

    def threshold(self, far: float) -> float:
        """Return the score that this share of strangers is expected to exceed."""
        return self.start + self.length * rarity_of(far)

    def score(self, leads: NDArray[np.float64], resemblances: NDArray[np.float64]) -> Any:
        """Score leads that lie in the tail. Resemblance can make up for a lead, but not so back."""
        rarities = (leads - self.start) / self.length
        mean = _LEAD_WEIGHT * rarities + (1 - _LEAD_WEIGHT) * resemblances
        # Those who bear no resemblance stay in the order of their leads, and ahead of the rest.
        least = _REFUSED_RARITY * rarities / (1 + rarities)
        return self.start + self.length * np.maximum(np.minimum(mean, resemblances), least)
