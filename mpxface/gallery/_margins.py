"""Score probes against some enrolled faces, in a way that can tell a stranger."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface._estimators.margins import margins_of
from mpxface._utils.grey import resample_stack
from mpxface.base import FaceClassifier
from mpxface.gallery._warps import warp

#: Fewer people than this are joined by warped copies.
MIN_CLASSES = 12
#: The shape at which crops are matched. Larger is slower and no more accurate.
MATCH_SHAPE = (48, 48)

# A copy's features move by about this many pixels of a crop, smoothly over this many.
_WARP_REACH, _WARP_SMOOTHNESS = 5, 10


class MarginModel:
    """An estimator fitted on some people's faces and, if they are few, on warped copies of them.

    Someone always scores highest, so that means something only against close competitors. A warped
    copy no longer shows a person's face, but keeps their camera and lighting, which would otherwise
    draw in any stranger who was photographed the same way.

    Attributes
    ----------
    people : ndarray
        The person in each column of the scores.
    classifier : estimator
        Its first classes are `people`, and the rest are warped copies.
    """

    def __init__(
        self, estimator: FaceClassifier, crops: NDArray[np.uint8], people: NDArray[np.intp]
    ) -> None:
        self.people, columns = np.unique(people, return_inverse=True)
        images, labels = [to_match_shape(crops)], [columns]
        for copy in range(len(self.people), MIN_CLASSES):
            originals = crops[columns == copy % len(self.people)]
            warped = [
                warp(crop, (copy, number % 8), _WARP_REACH, _WARP_SMOOTHNESS)
                for number, crop in enumerate(originals)
            ]
            images.append(to_match_shape(warped))
            labels.append(np.full(len(originals), copy))
        self.classifier = clone(estimator).fit(np.concatenate(images), np.concatenate(labels))

    def score(self, crops: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Return each person's margin over the second to fourth best classes, for each crop."""
        scores = self.classifier.decision_function(to_match_shape(crops))
        return margins_of(scores, self.classifier)[:, : len(self.people)]


def count_model_faces(faces_per_person: NDArray[np.intp]) -> int:
    """Return how many faces, warped copies included, a model of these people holds."""
    return int(np.resize(faces_per_person, max(len(faces_per_person), MIN_CLASSES)).sum())


def to_match_shape(crops: ArrayLike) -> NDArray[np.uint8]:
    """Shrink crops to `MATCH_SHAPE`."""
    return resample_stack(np.asarray(crops), MATCH_SHAPE)
