"""Face classifiers that are a chain of public transformers and a classifier of vectors."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.pipeline import make_pipeline

from mpxface.base import FaceClassifier


class ChainClassifier(FaceClassifier):
    """Base of classifiers that fit a pipeline, `pipeline_`, on flat rows of pixels."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from labelled faces.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Grey faces of one size.
        y : array-like of shape (n_images,)
            Who is in each.

        Returns
        -------
        self
        """
        images, people = self._check_gallery(X, y)
        rows, people = self._examples(images.reshape(len(images), -1), people)
        with _plain_arrays():
            self.pipeline_ = make_pipeline(*self._steps()).fit(rows, people)
        return self

    @property
    def perfect_score_(self) -> float:
        """The score of a perfect match, from which any other is a distance."""
        return self.pipeline_[-1].perfect_score_

    @abstractmethod
    def _steps(self) -> list[Any]:
        """Return the unfitted transformers and, last, the classifier."""

    def _examples(
        self, rows: NDArray[Any], people: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Return what the pipeline is fitted on."""
        return rows, people

    def _make(self, kind: Any, **given: Any) -> Any:
        """Make a step with those of our parameters that it has too."""
        step, ours = kind(), self.get_params(deep=False) | {"image_shape": self.image_shape_}
        return step.set_params(
            **{name: ours[name] for name in ours.keys() & step.get_params()} | given
        )

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        *transformers, classifier = (step for _, step in self.pipeline_.steps)
        rows = probes.reshape(len(probes), -1)
        with _plain_arrays():
            for transformer in transformers:
                rows = transformer.transform(rows)
        return classifier._score_people(rows)


def _plain_arrays() -> Any:
    """Spare the steps a second check of the pixels, and a user's wish for data frames."""
    return config_context(assume_finite=True, transform_output="default")
