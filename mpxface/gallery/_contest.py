"""Score probes against some enrolled faces, in a way that can tell a stranger."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._utils.grey import resample_stack
from mpxface.gallery._warps import warp

#: Fewer people than this are joined by decoys.
MIN_CONTESTANTS = 12
#: The shape at which crops are matched. Larger is slower and no more accurate.
MATCH_SHAPE = (48, 48)

# A decoy's features move by about this many pixels of a crop, smoothly over this many.
_WARP_REACH, _WARP_SMOOTHNESS = 5, 10
_N_RIVALS = 3
# Keeps the score of an enrolled photo finite.
_LEAST_RATIO = 1e-3


class Contest:
    """An estimator fitted on some people's faces and, if they are few, on decoys.

    Someone always wins a contest, so a win means something only against worthy rivals. A decoy is
    a warped copy of an enrolled person: no longer their face, but still their camera and lighting,
    which would otherwise draw in any stranger who was photographed the same way.

    Attributes
    ----------
    people : ndarray
        The person in each column of the scores.
    model : estimator
        Its first classes are `people`, and the rest are decoys.
    """

    def __init__(self, estimator: Any, crops: NDArray[np.uint8], people: NDArray[np.intp]) -> None:
        self.people, columns = np.unique(people, return_inverse=True)
        images, labels = [to_match_shape(crops)], [columns]
        for decoy in range(len(self.people), MIN_CONTESTANTS):
            originals = crops[columns == decoy % len(self.people)]
            warped = [
                warp(crop, (decoy, number % 8), _WARP_REACH, _WARP_SMOOTHNESS)
                for number, crop in enumerate(originals)
            ]
            images.append(to_match_shape(warped))
            labels.append(np.full(len(originals), decoy))
        self.model = clone(estimator).fit(np.concatenate(images), np.concatenate(labels))

    def score(self, crops: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Return each person's lead over the second to fourth best contestants, for each crop."""
        scores = self.model.decision_function(to_match_shape(crops))
        if hasattr(self.model, "perfect_score_"):
            # Distances have no scale that holds from one gallery to the next, but their ratios do.
            distances = np.abs(self.model.perfect_score_ - scores)
            least = _LEAST_RATIO * np.median(distances, axis=1, keepdims=True)
            scores = -np.log(distances + np.where(least, least, 1))
        rivals = np.sort(scores, axis=1)[:, -1 - _N_RIVALS : -1]
        return scores[:, : len(self.people)] - rivals.mean(axis=1, keepdims=True)


def count_contest_faces(faces_per_person: NDArray[np.intp]) -> int:
    """Return how many faces, decoys included, a contest between these people holds."""
    return int(np.resize(faces_per_person, max(len(faces_per_person), MIN_CONTESTANTS)).sum())


def to_match_shape(crops: Any) -> NDArray[np.uint8]:
    """Shrink crops to `MATCH_SHAPE`."""
    return resample_stack(np.asarray(crops), MATCH_SHAPE)
