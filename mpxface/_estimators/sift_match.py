"""Recognise faces by matching SIFT keypoints."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._compute.threads import count_threads, limit_blas, stream
from mpxface._estimators.sharing import Run, SharedSplitsClassifier
from mpxface._utils.grey import resample, to_8_bit, to_grey_levels
from mpxface._utils.opencv import import_opencv
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Indices, Splits
from mpxface._utils.validation import check_face_shape, check_integer, check_real
from mpxface.base import auto_init
from mpxface.kernels.neighbours_cpu import count_matches

_DESCRIPTOR_LENGTH = 128


@auto_init
class SIFTMatchClassifier(SharedSplitsClassifier):
    """The gallery image in which most of a probe's SIFT keypoints pass Lowe's ratio test.

    OpenCV's SIFT, with its defaults, finds distinctive points and describes each. A probe's
    keypoint matches a gallery image if its nearest keypoint there is clearly nearer than the second
    nearest. A score is the number of matches, plus up to a half for the clearest one, which breaks
    ties. Images without keypoints match nothing, and draw a warning. See ``docs/emd-lpp.md``.

    Parameters
    ----------
    ratio : float, default=0.8
        A keypoint matches if the nearest distance is below this share of the second nearest.
    min_side : int, default=64
        Smaller images are first enlarged to this, since thumbnails have hardly any keypoints.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    descriptors_ : ndarray of shape (n_keypoints, 128)
        Those of all the gallery's images.
    image_shape_ : (int, int)
    n_features_in_ : int

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(return_X_y=True)
    >>> SIFTMatchClassifier().fit(X[:50:2], y[:50:2]).predict(X[11:14:2])
    array([2, 2])
    """

    ratio: float = 0.8
    _: KW_ONLY
    min_side: int = 64
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _fit(self, images: NDArray[Any], people: Indices) -> None:
        self._ratio, (height, width) = check_real("ratio", self.ratio, 0, 1), self.image_shape_
        zoom = max(1, check_integer("min_side", self.min_side, 1, 1024) / min(height, width))
        self._shape = round(zoom * height), round(zoom * width)
        check_face_shape(self._shape, "The images, enlarged to min_side")
        self._order = order = np.argsort(people, kind="stable")
        found = list(stream(self._describe, images[order], count_threads(self.n_jobs)))
        _warn_of_blanks([len(each) > 1 for each in found], "gallery images", "can match nothing")
        self.descriptors_ = np.concatenate(found)
        self._squares = np.vecdot(self.descriptors_, self.descriptors_)
        self._bounds = np.cumsum([0, *map(len, found)])
        self._firsts = people[order].searchsorted(np.arange(len(self.classes_)))

    def _score_in_runs(
        self,
        images: NDArray[Any],
        people: Indices,
        splits: Splits,
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[Run, Iterable[NDArray[np.float64]]]]:
        run, n_people = Run.of(splits, range(len(splits))), len(self.classes_)
        model = clone(self).fit(images[run.gallery], people[run.gallery])
        enrolled = run.gallery[model._order]
        # Each image of each split's gallery competes for its person's cell in that split.
        numbers, members = np.argwhere([np.isin(enrolled, gallery) for gallery, _ in splits]).T
        cells = numbers * n_people + people[enrolled[members]]
        meter = Meter(progress, "Matching keypoints", len(run.probes))

        def best_of_each_person(scores: NDArray[np.float64]) -> NDArray[np.float64]:
            best = np.full(len(splits) * n_people, -np.inf)
            np.maximum.at(best, cells, scores[members])
            meter.advance(1)
            return best.reshape(1, len(splits), n_people)

        yield run, map(best_of_each_person, model._score_images(images[run.probes]))

    def _describe(self, image: NDArray[Any]) -> NDArray[np.float32]:
        pixels = resample(to_8_bit(to_grey_levels(image)), self._shape)
        descriptors = import_opencv().SIFT_create().detectAndCompute(pixels, None)[1]
        return np.empty((0, _DESCRIPTOR_LENGTH), np.float32) if descriptors is None else descriptors

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        return np.array(
            [np.maximum.reduceat(row, self._firsts) for row in self._score_images(probes)]
        )

    def _score_images(self, probes: NDArray[Any]) -> Iterator[NDArray[np.float64]]:
        """Yield each probe's score for every gallery image, in the order of their people."""

        def score(image: NDArray[Any]) -> tuple[NDArray[np.float64], bool]:
            own, scores = self._describe(image), np.empty(len(self._bounds) - 1)
            # Descriptors are small whole numbers, so float32 is exact here.
            squares = -2 * own @ self.descriptors_.T
            squares += self._squares
            squares += np.vecdot(own, own)[:, None]
            count_matches(squares, self._bounds, self._ratio, scores)
            return scores, len(own) > 0

        has_keypoints = []
        # Each thread has probes of its own, so BLAS's threads would only get in their way.
        with limit_blas(1):
            for scores, has_any in stream(score, probes, count_threads(self.n_jobs)):
                has_keypoints.append(has_any)
                yield scores
        _warn_of_blanks(has_keypoints, "probes", "score 0 for everyone and get the first name")


def _warn_of_blanks(has_keypoints: list[bool], what: str, result: str) -> None:
    if n_blanks := len(has_keypoints) - sum(has_keypoints):
        warnings.warn(
            f"SIFT found too few keypoints in {n_blanks} of {len(has_keypoints)} {what}, which "
            f"{result}. They may be dark, flat or small.",
            stacklevel=5,
        )
