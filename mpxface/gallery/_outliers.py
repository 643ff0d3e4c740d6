"""Find the people whose photos were taken unlike their competitors', from pooled descriptors."""

import numpy as np
from numpy.typing import NDArray

from mpxface._estimators.fused.pooling import Descriptors
from mpxface._utils.sampling import mean_of_each_person
from mpxface.features._products import byte_products
from mpxface.gallery._margins import MIN_CLASSES

# The part of single faces' variance that is not down to who they are.
_WITHIN_SHARE = 0.7
# Someone needs more neighbours than a few friends who share their camera.
_N_NEIGHBOURS = 4
# A gallery is of mixed origin if the squared distance that takes in the first share of its people
# is below the second share of that between any two.
_NEAR_SHARE, _MIXED_SHARE = 0.08, 0.62
# Over these ranges of distance, where 1 is usual, someone goes from typical to an outlier: from
# the mean face, and in a mixed gallery also from their neighbours.
_FROM_CENTRE, _FROM_NEIGHBOURS = (1.25, 1.5), (0.98, 1.1)


class Population:
    """How some people's mean faces lie, given their faces sorted by person."""

    def __init__(self, faces: Descriptors, people: NDArray[np.intp]) -> None:
        self._people, numbers, counts = np.unique(people, return_inverse=True, return_counts=True)
        self._centre, self._usual_count = faces.mean(axis=0), float(np.median(counts))
        means = mean_of_each_person(faces, numbers)
        self._means = np.rint(means).astype(np.uint8)
        squares = np.square(means - self._centre).sum(axis=1)
        groups = np.split(faces, counts.cumsum()[:-1])
        variances = [own.var(axis=0, ddof=1).sum() for own in groups if len(own) > 1]
        has_enough = len(variances) >= MIN_CLASSES
        self._within = np.median(variances) if has_enough else _WITHIN_SHARE * np.median(squares)
        # Each 1 keeps a gallery of identical faces from dividing by zero.
        self._between = max(np.median(squares - self._within / counts), 1)
        distances = self._distances(self._means, self._people)
        self._usual_gap = max(np.median(distances[:, _N_NEIGHBOURS - 1]), 1)
        near = np.median(distances[:, max(_N_NEIGHBOURS - 1, int(_NEAR_SHARE * len(means)))])
        self._is_mixed = near < _MIXED_SHARE * np.median(distances[:, :-1].mean(axis=1))

    def typicality(self, people: list[int], faces: list[Descriptors]) -> NDArray[np.float64]:
        """Return 1 for each person who is typical, down to 0 for an outlier."""
        means = np.array([own.mean(axis=0) for own in faces])
        # Few photos say little of their camera, and so earn no wider limit.
        noise = self._within / np.maximum(list(map(len, faces)), self._usual_count)
        squares = np.square(means - self._centre).sum(axis=1) / (self._between + noise)
        typicality = np.interp(np.sqrt(squares), _FROM_CENTRE, [1, 0])
        if self._is_mixed:
            distances = self._distances(np.rint(means).astype(np.uint8), np.array(people))
            gaps = distances[:, _N_NEIGHBOURS - 1] + self._within / self._usual_count - noise
            typicality *= np.interp(np.sqrt(gaps / self._usual_gap), _FROM_NEIGHBOURS, [1, 0])
        return typicality

    def _distances(self, means: Descriptors, people: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the ascending squared distances to the others, and last to oneself as infinite."""
        own, others = (np.square(each, dtype=np.int32).sum(axis=1) for each in (means, self._means))
        distances = own[:, None] + others - 2 * byte_products(means, self._means, 1)
        distances[people[:, None] == self._people] = np.inf
        return np.sort(distances, axis=1)
