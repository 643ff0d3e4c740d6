"""Turn declared models into estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline

import mpxface.features
from mpxface._registry import METHODS, POSE_METHODS
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.features import LocalityPreservingProjection
from mpxface.metrics import pairwise_emd_hat
from mpxface.reproduction._experiments import ModelSpec


class NearestHistograms(ClassifierMixin, BaseEstimator):
    """The nearest row of histograms, by "emd" or "manhattan": what EMD is worth by itself."""

    def __init__(self, metric: str = "emd", n_bins: int = 12) -> None:
        self.metric = metric
        self.n_bins = n_bins

    def fit(self, X: NDArray[Any], y: NDArray[Any]) -> Self:
        """Keep the rows and their people."""
        self.rows_, self.people_ = X, np.asarray(y)
        return self

    def predict(self, X: NDArray[Any]) -> NDArray[Any]:
        """Return the person of each row's nearest."""
        if self.metric == "emd":
            blocks = (rows.reshape(len(rows), -1, self.n_bins) for rows in (X, self.rows_))
            return self.people_[pairwise_emd_hat(*blocks).argmin(axis=1)]
        return self.people_[cdist(X, self.rows_, "cityblock").argmin(axis=1)]


_CLASSIFIERS = {kind.__name__: kind for kind in (NearestNeighborClassifier, NearestHistograms)}


def build(model: ModelSpec, seed: int, n_jobs: int | None, device: str) -> BaseEstimator:
    """Return the estimator, with the seed, threads and device in every step that takes them."""
    steps = [_make(step) for step in (*model.steps, model)]
    estimator = make_pipeline(*steps) if model.steps else steps[0]
    for step in filter(takes_device, steps):
        step.set_params(device=device)
    given = {"random_state": seed, "n_jobs": n_jobs}
    return estimator.set_params(
        **{name: given[_own(name)] for name in estimator.get_params() if _own(name) in given}
    )


def describe(estimator: BaseEstimator) -> dict[str, str]:
    """Return all that decides an estimator's answers, defaults included."""
    return {
        name: type(value).__name__ if hasattr(value, "fit") else repr(value)
        for name, value in ({"": estimator} | estimator.get_params()).items()
        if _own(name) not in ("n_jobs", "steps")
    }


def takes_device(estimator: BaseEstimator) -> bool:
    """Tell whether any step of an estimator has CUDA kernels for its settings."""
    if hasattr(estimator, "steps"):
        return any(takes_device(step) for _, step in estimator.steps)
    if isinstance(estimator, NearestNeighborClassifier):
        return estimator.metric == "shepard"
    if isinstance(estimator, LocalityPreservingProjection):
        return "emd" in estimator.graph
    return hasattr(estimator, "device") and getattr(estimator, "preset", None) != "supervised"


def _make(model: ModelSpec) -> BaseEstimator:
    if method := (METHODS | POSE_METHODS).get(model.name):
        estimator = method.make()
    else:
        estimator = (_CLASSIFIERS.get(model.name) or getattr(mpxface.features, model.name))()
    return estimator.set_params(**dict(model.settings))


def _own(parameter: str) -> str:
    return parameter.rpartition("__")[2]
