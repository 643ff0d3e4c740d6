"""Turn people's scores into margins, which can be compared from one fit to the next."""

import numpy as np

from mpxface._utils.typing import Matrix

_N_COMPETITORS = 3
# Keeps the score of an enrolled photo finite.
_LEAST_RATIO = 1e-3


def margins_of(scores: Matrix, classifier: object = None) -> Matrix:
    """Take the mean of each row's second to fourth best scores from it."""
    if hasattr(classifier, "perfect_score_"):
        # Distances have no scale that holds from one gallery to the next, but their ratios do.
        distances = np.abs(classifier.perfect_score_ - scores)
        least = _LEAST_RATIO * np.median(distances, axis=1, keepdims=True)
        scores = -np.log(distances + np.where(least, least, 1))
    competitors = np.sort(scores, axis=1)[:, -1 - _N_COMPETITORS : -1]
    return scores - competitors.mean(axis=1, keepdims=True)
