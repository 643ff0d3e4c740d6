"""Other recognisers without pretrained weights, as scikit-learn classifiers of 8-bit stacks."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mpxface._compute.threads import count_threads, run_tasks
from mpxface._utils.opencv import import_opencv

#: The best of a few grids on development splits.
LBPH_OPTIONS = {"grid_x": 6, "grid_y": 6}


class OpenCVRecogniser(ClassifierMixin, BaseEstimator):
    """One of ``cv2.face``'s recognisers, "LBPH" or "Fisher", made with the given options."""

    def __init__(self, kind: str, options: dict[str, Any] | None, n_jobs: int | None) -> None:
        self.kind = kind
        self.options = options
        self.n_jobs = n_jobs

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

    def __sklearn_tags__(self) -> Any:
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
