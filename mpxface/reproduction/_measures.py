"""What a trial can measure. Each gives an outcome per gallery size, ascending."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.sampling import rank_within_people
from mpxface.datasets import Faces, Split
from mpxface.evaluation import Result, evaluate
from mpxface.reproduction._experiments import Data
from mpxface.reproduction._leak import describe_poses, score_poses
from mpxface.reproduction._loading import Task, as_read, load_faces, split
from mpxface.reproduction._store import Outcome


@dataclass(frozen=True)
class Job:
    """What a measure works with. ``read(reader, data, ...)`` remembers what a reader returns."""

    data: Data
    teacher: Data | None
    estimator: Any
    sizes: list[int]
    seed: int
    n_jobs: int | None
    read: Callable[..., Any]
    progress: ProgressCallback | None

    def faces(self, data: Data) -> Faces:
        """Return some data's images."""
        return self.read(load_faces, as_read(data), self.n_jobs)

    def task(self) -> Task:
        """Return the images and splits to test on."""
        return split(self.faces(self.data), self.data, self.sizes, self.seed)

    def evaluate(self, **options: Any) -> list[Result]:
        """Test the estimator on them."""
        X, y, splits = self.task()
        return evaluate(self.estimator, X, y, splits=splits, progress=self.progress, **options)


def _error(job: Job) -> list[Outcome]:
    return [Outcome(list(result.split_errors), result.splits) for result in job.evaluate()]


def _accuracy(job: Job) -> list[Outcome]:
    return [Outcome([100 - error for error in errors], n) for errors, n in _error(job)]


def _ranks(job: Job) -> list[Outcome]:
    return [Outcome((100 * each.cmc).tolist(), each.splits) for each in job.evaluate(metrics=True)]


def _reused_map(job: Job, per_person: int, n_maps: int) -> list[Outcome]:
    """Learn weights beforehand, from images that are then no probes. Splits take maps in turn."""
    X, y, splits = job.task()
    teacher = job.faces(job.teacher or job.data)
    _, people, counts = np.unique(teacher.target, return_inverse=True, return_counts=True)
    ranks = rank_within_people(people, np.random.default_rng(job.seed).random(len(people)))
    errors = {size: np.empty(len(each)) for size, each in splits.items()}
    n_turns = min(n_maps, max(map(len, splits.values())))
    for turn in range(n_turns):
        seen = np.flatnonzero((ranks - turn * per_person) % counts[people] < per_person)
        weights = clone(job.estimator).fit(teacher.images[seen], teacher.target[seen]).weights_
        barred = seen[:0] if job.teacher else seen
        own = {
            size: [Split(gallery, np.setdiff1d(probes, barred)) for gallery, probes in some]
            for size, each in splits.items()
            if (some := each[turn::n_maps])
        }
        weighted = clone(job.estimator).set_params(weights=weights)
        progress = _within(job.progress, turn, n_turns)
        for result in evaluate(weighted, X, y, splits=own, progress=progress):
            errors[result.train][turn::n_maps] = result.split_errors
    return [Outcome(each.tolist(), len(each)) for each in errors.values()]


def _within(progress: ProgressCallback | None, part: int, n_parts: int) -> ProgressCallback | None:
    return progress and (lambda stage, fraction: progress(stage, (part + fraction) / n_parts))


def _map_change(job: Job) -> list[Outcome]:
    """Total how far the last repeat moves the weights. The draws before it are the same."""
    X, y, splits = job.task()
    last, before = job.estimator, clone(job.estimator)
    before.set_params(n_repeats=last.n_repeats - 1)
    meter = Meter(job.progress, "Learning weights", sum(map(len, splits.values())))

    def change(gallery: Any) -> float:
        new, old = (each.fit(X[gallery], y[gallery]).weights_ for each in (last, before))
        meter.advance(1)
        return float(np.abs(new - old).sum())

    return [
        Outcome([change(gallery) for gallery, _ in each], len(each)) for each in splits.values()
    ]


def _pose(job: Job, **options: Any) -> list[Outcome]:
    model = job.estimator
    faces = job.read(describe_poses, job.data, model.sigma, model.vector, job.n_jobs)
    return [Outcome([score_poses(model, faces, job.seed, job.progress, **options)], 1)]


MEASURES: dict[str, Callable[..., list[Outcome]]] = {
    "error": _error,
    "accuracy": _accuracy,
    "ranks": _ranks,
    "reused-map": _reused_map,
    "map-change": _map_change,
    "pose": _pose,
}
