"""Closed-set identification over repeated splits."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_regressor
from sklearn.utils import get_tags

from mpxface.datasets.splits import Split, make_splits
from mpxface.exceptions import InputError
from mpxface.progress import Meter, ProgressCallback
from mpxface.validation import as_array, check_labels


@dataclass(frozen=True)
class Result:
    """The errors at one gallery size.

    Attributes
    ----------
    train : int
        Gallery images per person.
    split_errors : tuple of float
        The percentage of probes that were misidentified in each split.
    seconds : float
        The time spent fitting and predicting. Work that sizes share is divided among them by
        their number of splits.
    """

    train: int
    split_errors: tuple[float, ...]
    seconds: float

    @property
    def splits(self) -> int:
        """The number of splits."""
        return len(self.split_errors)

    @property
    def error_percent(self) -> float:
        """The mean error over the splits."""
        return float(np.mean(self.split_errors))

    @property
    def error_std(self) -> float:
        """The standard deviation of the splits' errors, in percentage points."""
        return float(np.std(self.split_errors))


def evaluate(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    train: int | Iterable[int] | None = None,
    splits: int | str | os.PathLike[str] | Mapping[int, Sequence[Split]] = 10,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> list[Result]:
    """Fit on each split's gallery and count the errors on its probes, as ``mpxface eval`` does.

    Parameters
    ----------
    estimator : scikit-learn classifier
        It is cloned, not changed. One whose class defines ``predict_splits`` gets all the splits
        at once, so that it can share work between them.
    X : array-like of shape (n_images, height, width) or (n_images, n_features)
        Images are flattened if the estimator, or its first step, takes only two dimensions.
    y : array-like of shape (n_images,)
        Who is in each image.
    train, splits, seed
        As in `mpxface.datasets.make_splits`. `splits` may also be a mapping like the one that it
        returns, in which case the other two are not used.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    list of Result
        One per gallery size, ascending.

    Examples
    --------
    >>> from mpxface import MacropixelClassifier
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> results = evaluate(MacropixelClassifier(), X, y, train=[2, 5], splits=3)
    >>> [(result.train, result.splits) for result in results]
    [(2, 3), (5, 3)]
    """
    if is_regressor(estimator):
        raise InputError(f"{type(estimator).__name__} is a regressor, and a classifier is needed.")
    images, labels = as_array(X), check_labels(y)
    if len(images) != len(labels):
        raise InputError(f"There are {len(images)} images but {len(labels)} labels.")
    by_size = splits if isinstance(splits, Mapping) else make_splits(labels, train, splits, seed)
    if images.ndim > 2 and not _takes_stacks(estimator):
        images = images.reshape(len(images), -1)

    every_split = [split for size in sorted(by_size) for split in by_size[size]]
    predict = _predict_together if _shares_work(estimator) else _predict_each
    outcomes = iter(predict(estimator, images, labels, every_split, progress))
    results = []
    for size in sorted(by_size):
        errors, seconds = [], 0.0
        for (_, probes), (predicted, elapsed) in zip(by_size[size], outcomes, strict=False):
            errors.append(100 * float(np.mean(predicted != labels[probes])))
            seconds += elapsed
        results.append(Result(size, tuple(errors), seconds))
    return results


def _predict_together(
    estimator: Any,
    images: NDArray[Any],
    labels: NDArray[Any],
    splits: list[Split],
    progress: ProgressCallback | None,
) -> list[tuple[NDArray[Any], float]]:
    start = time.perf_counter()
    predictions = estimator.predict_splits(images, labels, splits, progress)
    elapsed = time.perf_counter() - start
    return [(predicted, elapsed / len(splits)) for predicted in predictions]


def _predict_each(
    estimator: Any,
    images: NDArray[Any],
    labels: NDArray[Any],
    splits: list[Split],
    progress: ProgressCallback | None,
) -> list[tuple[NDArray[Any], float]]:
    meter = Meter(progress, "Fitting and predicting", len(splits))
    outcomes = []
    for gallery, probes in splits:
        start = time.perf_counter()
        predicted = clone(estimator).fit(images[gallery], labels[gallery]).predict(images[probes])
        outcomes.append((predicted, time.perf_counter() - start))
        meter.advance(1)
    return outcomes


def _shares_work(estimator: Any) -> bool:
    # A user's subclass may have changed what fit or predict do, so inheriting is not enough.
    kind = type(estimator)
    is_ours = kind.__module__.startswith("mpxface.")
    return "predict_splits" in (dir(kind) if is_ours else vars(kind))


def _takes_stacks(estimator: Any) -> bool:
    """Tell whether the first estimator to see X accepts three dimensions."""
    if hasattr(estimator, "steps"):
        return _takes_stacks(next(step for _, step in estimator.steps if hasattr(step, "fit")))
    tags = get_tags(estimator)
    if tags.input_tags.three_d_array or tags.no_validation:
        return True
    inner = getattr(estimator, "estimator", None)
    return inner is not None and _takes_stacks(inner)
