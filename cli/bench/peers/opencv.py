"""OpenCV's recognisers that need no pretrained weights, its EMD, and a script for photos."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import Tags

from mpxface._compute.threads import count_threads, run_tasks, stream
from mpxface._utils.opencv import import_opencv
from mpxface.detection import FACE_SIDE
from mpxface.detection._cascade_search import SEARCH_PIXELS
from mpxface.detection._cascades import cascade_file
from mpxface.exceptions import MpxfaceError

#: The best of a few grids on development splits.
LBPH_OPTIONS = {"grid_x": 6, "grid_y": 6}


@contextlib.contextmanager
def opencv_threads(n_threads: int) -> Iterator[None]:
    """Hold OpenCV to a number of threads, if it loads. Some suites run without it."""
    try:
        cv2 = import_opencv()
    except MpxfaceError:
        yield
        return
    original = cv2.getNumThreads()
    cv2.setNumThreads(n_threads)
    try:
        yield
    finally:
        cv2.setNumThreads(original)


@dataclass(eq=False)
class OpenCVRecogniser(ClassifierMixin, BaseEstimator):
    """One of ``cv2.face``'s recognisers, "LBPH", "Eigen" or "Fisher", with the given options."""

    kind: str
    options: dict[str, int] | None
    n_jobs: int | None

    def fit(self, X: NDArray[np.uint8], y: NDArray[Any]) -> Self:
        """Train on a stack of images."""
        self.classes_, people = np.unique(y, return_inverse=True)
        create = getattr(import_opencv().face, f"{self.kind}FaceRecognizer_create")
        self.recogniser_ = create(**self.options or {})
        self.recogniser_.train(list(np.ascontiguousarray(X)), people.astype(np.int32))
        return self

    def predict(self, X: NDArray[np.uint8]) -> NDArray[Any]:
        """Name the nearest person to each image."""
        return self.nearest(X)[0]

    def nearest(self, X: NDArray[np.uint8]) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """Return the nearest person to each image, and the distance."""
        people, distances = np.empty(len(X), np.intp), np.empty(len(X))

        def identify(i: int) -> None:
            people[i], distances[i] = self.recogniser_.predict(np.ascontiguousarray(X[i]))

        run_tasks(identify, range(len(X)), count_threads(self.n_jobs))
        return self.classes_[people], distances

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def hog_and_ridge() -> Pipeline:
    """Make OpenCV's HOG in 8x8 cells of square images, with a self-tuning linear classifier."""

    def describe(images: NDArray[np.uint8]) -> NDArray[np.float32]:
        side = images.shape[1]
        cell = side // 8  # The best of a few on development splits.
        shapes = (side, side), (2 * cell, 2 * cell), (cell, cell), (cell, cell)
        # Square-rooted pixels (the last option) help under hard lighting.
        hog = import_opencv().HOGDescriptor(*shapes, 9, 1, -1, 0, 0.2, True)
        return np.array([hog.compute(image) for image in np.ascontiguousarray(images)], float)

    return make_pipeline(FunctionTransformer(describe), RidgeClassifierCV(np.logspace(-2, 2, 9)))


def prepare_opencv_emd(
    first: NDArray[np.floating], second: NDArray[np.floating]
) -> Callable[[], list[list[float]]]:
    """Pose the transport problems of (n, n_blocks, n_bins) histograms, and return their solver."""
    cv2, n_bins = import_opencv(), first.shape[2]
    steps = np.abs(np.subtract.outer(range(n_bins), range(n_bins)))
    costs = np.minimum(steps, n_bins - steps).clip(0, 2).astype(np.float32)
    # A further bin, at a cost of 2 from the others, makes up the masses.
    costs = np.pad(costs, (0, 1), constant_values=2)
    costs[-1, -1] = 0
    mass = max(first.sum(axis=2).max(), second.sum(axis=2).max()) + 1
    rows, columns = (
        np.dstack([each, mass - each.sum(axis=2)]).astype(np.float32)[..., None]
        for each in (first, second)
    )

    def distance(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
        return mass * sum(cv2.EMD(p, q, cv2.DIST_USER, costs)[0] for p, q in zip(a, b, strict=True))

    return lambda: [[distance(a, b) for b in columns] for a in rows]


class CascadeScript:
    """OpenCV's frontal cascade and LBPH: as tutorials have them, or tuned for speed."""

    def __init__(
        self, is_tuned: bool, enrolled: Sequence[Path], people: NDArray[np.intp], n_threads: int
    ) -> None:
        self._cv2, self._is_tuned, self._n_threads = import_opencv(), is_tuned, n_threads
        find = self._finder()
        crops = {n: found[0] for n, path in enumerate(enrolled) if (found := find(path))}
        self._model = self._cv2.face.LBPHFaceRecognizer_create(**LBPH_OPTIONS)
        self._model.train(list(crops.values()), people[list(crops)].astype(np.int32))

    def identify(self, paths: Sequence[Path]) -> list[list[str]]:
        """Name each photo's faces. The tuned script gives each thread a batch of its own."""

        def work(batch: Sequence[Path]) -> list[list[str]]:
            find = self._finder()
            return [[str(self._model.predict(crop)[0]) for crop in find(path)] for path in batch]

        n_batches = self._n_threads if self._is_tuned else 1
        batches = itertools.batched(paths, math.ceil(len(paths) / n_batches), strict=False)
        with opencv_threads(self._n_threads // n_batches):
            return [names for batch in stream(work, batches, n_batches) for names in batch]

    def _finder(self) -> Callable[[Path], list[NDArray[np.uint8]]]:
        cv2 = self._cv2
        cascade = cv2.CascadeClassifier(str(cascade_file("frontalface_alt")))

        def find(path: Path) -> list[NDArray[np.uint8]]:
            grey = self._read_small(path) if self._is_tuned else cv2.imread(str(path), 0)
            boxes = cascade.detectMultiScale(grey, 1.2 if self._is_tuned else 1.1)
            return [
                cv2.resize(grey[y : y + h, x : x + w], (FACE_SIDE,) * 2, None, 0, 0, cv2.INTER_AREA)
                for x, y, w, h in sorted(boxes, key=lambda box: -box[2])
            ]

        return find

    def _read_small(self, path: Path) -> NDArray[np.uint8]:
        """Read a photo at the size at which we search it."""
        cv2 = self._cv2
        with Image.open(path) as image:
            is_large = math.prod(image.size) >= 4 * SEARCH_PIXELS
        grey = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_2 if is_large else 0)
        zoom = min(1, math.sqrt(SEARCH_PIXELS / grey.size))
        return cv2.resize(grey, None, fx=zoom, fy=zoom)
