"""The work of an evaluation: fit, predict and score a list of splits."""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numba.core import event
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface._compute.distributed import count_workers, map_on
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Classifier, DaskClient
from mpxface.base import with_threads
from mpxface.datasets._splits import Split
from mpxface.evaluation._classifiers import (
    number_labels,
    predicts_top_score,
    score_people,
    shares_work,
)
from mpxface.evaluation._ranking import ranks
from mpxface.evaluation._results import Outcome
from mpxface.evaluation._thresholds import verification_roc

type Keep = Literal["names", "ranks", "metrics", "scores"]
type Scores = NDArray[np.float64] | None

_BATCHES_PER_WORKER = 8


def run_splits(
    estimator: Classifier,
    images: NDArray[Any],
    labels: NDArray[Any],
    splits: Sequence[Split],
    keep: Keep = "names",
    progress: ProgressCallback | None = None,
    *,
    share: bool = True,
) -> list[Outcome]:
    """Run some splits. The outcomes do not depend on how splits are divided among calls.

    Parameters
    ----------
    estimator : classifier
        It is cloned, not changed.
    images, labels : ndarray
        The whole data set, with the images in a shape that the estimator takes.
    splits : sequence of Split
    keep : {"names", "ranks", "metrics", "scores"}, default="names"
        Each adds to the one before: who was named, the ranks and best scores, the verification
        curve, and all the scores, which can be large.
    progress : callable, optional
    share : bool, default=True
        Let an estimator with ``predict_splits`` or ``score_splits`` take all the splits at once.

    Returns
    -------
    list of Outcome
    """
    runner = _SplitRunner(estimator, images, labels, *np.unique(labels, return_inverse=True), keep)
    if share and shares_work(estimator, method := _method_for(keep)):
        return runner.run_shared(method, splits, progress)
    meter, outcomes = Meter(progress, "Fitting and predicting", len(splits)), []
    for split in splits:
        outcomes.append(runner.run_one(split))
        meter.advance(1)
    return outcomes


def run_splits_on(
    client: DaskClient,
    estimator: Classifier,
    images: NDArray[Any],
    labels: NDArray[Any],
    splits: Sequence[Split],
    keep: Keep = "names",
    progress: ProgressCallback | None = None,
    *,
    share: bool = True,
) -> list[Outcome]:
    """Do as `run_splits` does, with the splits divided among the workers of a Dask cluster."""

    def work(batch: Sequence[Split], n_threads: int) -> list[Outcome]:
        return run_splits(
            with_threads(estimator, n_threads), images, labels, batch, keep, share=share
        )

    # What splits share is done again for each batch, so each worker then gets only one.
    is_shared = share and shares_work(estimator, _method_for(keep))
    n_batches = count_workers(client) * (1 if is_shared else _BATCHES_PER_WORKER)
    batches = itertools.batched(splits, math.ceil(len(splits) / n_batches), strict=False)
    meter, outcomes = Meter(progress, "Running on the cluster", len(splits)), []
    for batch, found in map_on(client, work, batches):
        outcomes += found
        meter.advance(len(batch))
    return outcomes


def _method_for(keep: Keep) -> str:
    return "predict_splits" if keep == "names" else "score_splits"


@dataclass
class _Stopwatch:
    seconds: float = 0.0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Add the time that passes, less what Numba takes to compile or load kernels."""
        compiling: list[float] = []
        start = time.perf_counter()
        with event.install_timer("numba:compiler_lock", compiling.append):
            yield
        self.seconds += max(0.0, time.perf_counter() - start - sum(compiling))


@dataclass(frozen=True)
class _SplitRunner:
    estimator: Classifier
    images: NDArray[Any]
    labels: NDArray[Any]
    classes: NDArray[Any]
    people: NDArray[np.intp]
    keep: Keep

    def run_shared(
        self, method: str, splits: Sequence[Split], progress: ProgressCallback | None
    ) -> list[Outcome]:
        watch, outcomes = _Stopwatch(), []
        with watch.running():
            given = iter(
                getattr(self.estimator, method)(self.images, self.labels, splits, progress)
            )
        for split in splits:
            with watch.running():
                answer = next(given)
            if self.keep == "names":
                outcomes.append(self._outcome(split, answer, None))
            else:
                outcomes.append(self._outcome(split, None, answer))
        # A generator may have warnings to give after its last split.
        next(given, None)
        return [replace(each, seconds=watch.seconds / len(splits)) for each in outcomes]

    def run_one(self, split: Split) -> Outcome:
        gallery, probes = (self.images[side] for side in split)
        model, labels = clone(self.estimator, safe=False), self.labels[split[0]]
        fitting, predicting = _Stopwatch(), _Stopwatch()
        with fitting.running():
            model.fit(gallery, labels)
        named = scores = None
        if self.keep == "names" or not predicts_top_score(model):
            with predicting.running():
                named = model.predict(probes)
        if self.keep != "names":
            with predicting.running() if named is None else contextlib.nullcontext():
                scores = score_people(model, probes, np.unique(labels), self.classes)
        return replace(
            self._outcome(split, named, scores),
            seconds=fitting.seconds + predicting.seconds,
            fit_seconds=fitting.seconds,
            predict_seconds=predicting.seconds,
        )

    def _outcome(self, split: Split, named: ArrayLike | None, scores: Scores) -> Outcome:
        """Reduce a split's output to what is kept. Without names, the highest score is named."""
        split = Split(*split)
        truth = self.people[split.probes].astype(np.int32)
        if named is None and scores is not None:
            predicted = scores.argmax(axis=1).astype(np.int32)
        else:
            predicted = number_labels(np.asarray(named), self.classes, len(truth))
        outcome = Outcome(split, truth, predicted, 0.0)
        if scores is None:
            return outcome
        places, best = ranks(scores, truth, predicted), scores.max(axis=1)
        is_best = scores == best[:, None]
        is_tied = is_best[np.arange(len(truth)), truth] & (np.count_nonzero(is_best, axis=1) > 1)
        enrolled = np.unique(self.people[split.gallery])
        can_verify = self.keep != "ranks" and len(enrolled) > 1 and np.isin(truth, enrolled).any()
        return replace(
            outcome,
            ranks=places,
            best_scores=best,
            n_tied=int(is_tied.sum()),
            verification=verification_roc(scores, truth) if can_verify else None,
            scores=scores if self.keep == "scores" else None,
        )
