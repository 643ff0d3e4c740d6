"""Identification over repeated splits, with everyone enrolled or with some people as strangers."""

import functools
import itertools
import warnings
import zlib
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Classifier, DaskClient, StrPath
from mpxface._utils.validation import as_array, check_labels, check_real
from mpxface.datasets._splits import Split, make_splits
from mpxface.evaluation._classifiers import check_classifier, takes_stacks
from mpxface.evaluation._leaks import LeakWarning, describe_leaks
from mpxface.evaluation._results import Outcome, Result
from mpxface.evaluation._running import Keep, run_splits, run_splits_on
from mpxface.evaluation._thresholds import MeanRoc, roc
from mpxface.exceptions import InputError


def evaluate(
    estimator: Classifier,
    X: ArrayLike,
    y: ArrayLike,
    *,
    train: int | Iterable[int] | None = None,
    splits: int | StrPath | Mapping[int, Sequence[Split]] = 10,
    seed: int = 0,
    metrics: bool = False,
    scores: bool = False,
    strangers: float = 0,
    timed: bool = False,
    check_leaks: bool = True,
    client: DaskClient | None = None,
    progress: ProgressCallback | None = None,
) -> list[Result]:
    """Fit on each split's gallery and count the errors on its probes, as ``mpxface eval`` does.

    Parameters
    ----------
    estimator : scikit-learn classifier
        It is cloned, not changed. One whose class defines ``predict_splits``, or for scores
        ``score_splits``, gets all the splits at once, so that it can share work between them.
    X : array-like of shape (n_images, height, width) or (n_images, n_features)
        Images are flattened if the estimator, or its first step, takes only two dimensions.
    y : array-like of shape (n_images,)
        Who is in each image.
    train, splits, seed
        As in `mpxface.datasets.make_splits`. `splits` may also be a mapping like the one that it
        returns, in which case the other two are not used, except that `seed` chooses strangers.
    metrics : bool, default=False
        Keep the ranks and the verification curves, from ``decision_function`` or else
        ``predict_proba``. An estimator with neither gives results that are not `is_scored`.
    scores : bool, default=False
        Keep those and every split's scores, at 8 bytes for each probe and person.
    strangers : int or float, default=0
        Run each split again with this number or share of its people left out of the fit, for
        `Result.open_set`. It implies `metrics`.
    timed : bool, default=False
        If the splits share their work, also run the first of each size on its own, for
        `Result.fit_seconds` and `Result.predict_seconds`.
    check_leaks : bool, default=True
        Look for copies of one photo on both sides of a split.
    client : dask.distributed.Client, optional
        A cluster to run the splits, with the same results. See ``docs/cluster.md``.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    list of Result
        One per gallery size, ascending.

    Warns
    -----
    LeakWarning
        If a probe is a copy of an image in its gallery. Re-encoded and resized copies are found
        in a stack of grey images; in flat rows, only identical ones.

    Examples
    --------
    >>> from mpxface import MacropixelClassifier
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> results = evaluate(MacropixelClassifier(), X, y, train=[2, 5], splits=3)
    >>> [(result.train, result.splits) for result in results]
    [(2, 3), (5, 3)]
    """
    check_classifier(estimator)
    images, labels = as_array(X), check_labels(y)
    if len(images) != len(labels):
        raise InputError(f"There are {len(images)} images but {len(labels)} labels.")
    by_size = splits if isinstance(splits, Mapping) else make_splits(labels, train, splits, seed)
    sizes, positions = sorted(by_size), np.arange(len(labels))
    closed = [Split(positions[g], positions[p]) for size in sizes for g, p in by_size[size]]
    opened = [leave_out(labels, split, strangers, seed) for split in closed] if strangers else []
    if check_leaks and (leaks := describe_leaks(images, labels, closed)):
        warnings.warn(leaks, LeakWarning, stacklevel=2)
    if images.ndim > 2 and not takes_stacks(estimator):
        images = images.reshape(len(images), -1)

    runner = functools.partial(run_splits_on, client) if client else run_splits
    run = functools.partial(runner, estimator, images, labels, progress=progress)
    keep: Keep = "scores" if scores else "metrics" if metrics or strangers else "names"
    outcomes = run(closed, keep)
    open_outcomes = run(opened, "ranks") if opened and outcomes[0].ranks is not None else []
    results, classes = [], np.unique(labels)
    bounds = itertools.accumulate((len(by_size[size]) for size in sizes), initial=0)
    for size, (start, stop) in zip(sizes, itertools.pairwise(bounds), strict=True):
        own = alone = outcomes[start:stop]
        if timed and own[0].fit_seconds is None:
            alone = run([closed[start]], share=False)
        result = Result(
            size,
            tuple(outcome.error_percent for outcome in own),
            sum(outcome.seconds for outcome in own),
            _mean_time([outcome.fit_seconds for outcome in alone]),
            _mean_time([outcome.predict_seconds for outcome in alone]),
            classes,
            tuple(own),
            _open_set_roc(labels, open_outcomes[start:stop]) if open_outcomes else None,
        )
        results.append(result)
    return results


def leave_out(labels: NDArray[Any], split: Split, strangers: float, seed: int) -> Split:
    """Take a number or a share of the probes' people out of a gallery, leaving their probes."""
    gallery, probes = split
    enrolled = np.unique(labels[gallery])
    tried = np.intersect1d(enrolled, labels[probes])
    most = min(len(enrolled) - 2, len(tried) - 1)
    if isinstance(strangers, Integral):
        count = int(strangers)
    else:
        count = max(1, min(most, round(check_real("strangers", strangers, 0, 1) * len(tried))))
    if not 1 <= count <= most:
        remedy = f"Leave out from 1 to {most}" if most > 0 else "The open set needs more people"
        raise InputError(
            f"Cannot make strangers of {count} of the {len(tried)} people with probes: two must "
            f"stay enrolled, and one of them have probes. {remedy}."
        )
    # Seeded by the split itself, so that its strangers do not depend on which others are run.
    random = np.random.default_rng([seed, zlib.crc32(np.asarray(gallery, "<i8").tobytes())])
    is_stranger = np.isin(labels[gallery], random.choice(tried, count, replace=False))
    return Split(np.asarray(gallery)[~is_stranger], probes)


def _open_set_roc(labels: NDArray[Any], outcomes: Sequence[Outcome]) -> MeanRoc:
    """Accept each probe's best match if it reaches a threshold; a wrong name is never a success."""
    curves = []
    for outcome in outcomes:
        is_known = np.isin(labels[outcome.split.probes], labels[outcome.split.gallery])
        best = np.asarray(outcome.best_scores)
        curves.append(roc(np.where(outcome.is_wrong, -np.inf, best)[is_known], best[~is_known]))
    return MeanRoc(tuple(curves))


def _mean_time(times: list[float | None]) -> float | None:
    return None if None in times else float(np.mean(np.array(times)))
