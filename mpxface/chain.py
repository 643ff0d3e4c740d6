"""Face classifiers that are a chain of public transformers and a classifier of vectors."""

import functools
import inspect
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from mpxface._utils.batches import batch_slices
from mpxface.base import FaceClassifier, FaceEstimator

# Images go through the steps this many pixels at a time, since features can be far larger.
_CHUNK_PIXELS = 2**20


class ChainClassifier(FaceClassifier):
    """Base of classifiers that fit a pipeline, `pipeline_`."""

    # If not, the transformers are fitted on one image, to learn its shape.
    _learns_features = True

    def _fit(self, images: NDArray[Any], people: NDArray[np.intp]) -> None:
        images, people = self._examples(images, people)
        pipeline = make_pipeline(*self._steps())
        with _plain_arrays():
            if self._learns_features:
                pipeline.fit(_as_input(pipeline, images), people, **self._fit_arguments(images))
            else:
                pipeline[:-1].fit(images[:1])
                pipeline[-1].fit(np.concatenate(list(_features(pipeline, images))), people)
        self.pipeline_ = pipeline

    def set_params(self, **params: object) -> Self:
        """Set parameters. Those that say where the work is done also reach the fitted steps."""
        super().set_params(**params)
        for _, step in self.pipeline_.steps if hasattr(self, "pipeline_") else ():
            names = params.keys() & step.get_params() & {"n_jobs", "device"}
            step.set_params(**{name: params[name] for name in names})
        return self

    @property
    def perfect_score_(self) -> float:
        """The score of a perfect match, from which any other is a distance."""
        return self.pipeline_[-1].perfect_score_

    @property
    def _scores_are_relative(self) -> bool:
        return any(getattr(step, "_scores_are_relative", False) for step in self.pipeline_)

    @abstractmethod
    def _steps(self) -> list[BaseEstimator]:
        """Return the unfitted transformers and, last, the classifier."""

    def _examples(
        self, images: NDArray[Any], people: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Return what the pipeline is fitted on."""
        return images, people

    def _fit_arguments(self, images: NDArray[Any]) -> dict[str, object]:
        """Return any further arguments of the pipeline's `fit`."""
        return {}

    def _make(self, kind: type, **given: object) -> BaseEstimator:
        """Make a step with those of our parameters that it has too."""
        shared = _parameter_names(type(self)) & _parameter_names(kind)
        ours = {name: getattr(self, name) for name in shared}
        return kind(**ours | dict.fromkeys(shared & {"image_shape"}, self.image_shape_) | given)

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        classifier = self.pipeline_[-1]
        with _plain_arrays():
            chunks = map(classifier._check_probes, _features(self.pipeline_, probes))
            return np.concatenate(list(map(classifier._score_people, chunks)))


@functools.cache
def _parameter_names(kind: type) -> frozenset[str]:
    return frozenset(inspect.signature(kind).parameters)


def _as_input(pipeline: Pipeline, images: NDArray[Any]) -> NDArray[Any]:
    return images if isinstance(pipeline[0], FaceEstimator) else images.reshape(len(images), -1)


def _features(pipeline: Pipeline, images: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Yield what the last step takes, a chunk at a time."""
    for rows in batch_slices(len(images), max(64, _CHUNK_PIXELS // images[0].size)):
        chunk = _as_input(pipeline, images[rows])
        for _, transformer in pipeline.steps[:-1]:
            chunk = transformer.transform(chunk)
        yield chunk


def _plain_arrays() -> AbstractContextManager[None]:
    """Spare the steps a second check of the pixels, and a user's global settings."""
    return config_context(
        assume_finite=True, transform_output="default", enable_metadata_routing=False
    )
