"""Measure what each unit of work asks for, in this process or on a cluster."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.distributed import map_on
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.sampling import rank_within_people
from mpxface._utils.typing import DaskClient
from mpxface.datasets import Split
from mpxface.evaluation import Result, evaluate
from mpxface.exceptions import MpxfaceError
from mpxface.reproduction._cache import ExperimentResult, code_digest
from mpxface.reproduction._experiments import DataSpec
from mpxface.reproduction._leak import describe_poses, score_poses
from mpxface.reproduction._units import WorkUnit


def measure_units(
    units: list[WorkUnit], client: DaskClient | None, progress: ProgressCallback
) -> Iterator[tuple[str, ExperimentResult]]:
    """Yield each result with its key, as soon as its unit is finished."""
    if client is None:
        for number, unit in enumerate(units, 1):
            yield from _measure(unit, progress, f"{number} of {len(units)}: {unit}").items()
    else:
        finished = map_on(client, _measure_on_worker, units, in_order=False)
        for number, (unit, results) in enumerate(finished, 1):
            progress(f"Finished {number} of {len(units)}: {unit}", 1)
            yield from results.items()


def _measure_on_worker(unit: WorkUnit, n_threads: int) -> dict[str, ExperimentResult]:
    if unit.code != code_digest():
        raise MpxfaceError("A worker has another mpxface or other libraries. Install the same.")
    return _measure(replace(unit, n_jobs=unit.n_jobs or n_threads), lambda *_: None, "")


def _measure(unit: WorkUnit, progress: ProgressCallback, stage: str) -> dict[str, ExperimentResult]:
    progress(stage, 0)
    measure, options = MEASURES[unit.experiment.measure], dict(unit.experiment.options)
    results = measure(unit, lambda _, fraction: progress(stage, fraction), **options)
    return {unit.keys[size]: each for size, each in zip(sorted(unit.keys), results, strict=True)}


def _evaluate(unit: WorkUnit, progress: ProgressCallback, metrics: bool = False) -> list[Result]:
    X, y, splits = unit.split_images()
    model, check = unit.make_estimator(), not unit.experiment.data.has_copies
    return evaluate(
        model, X, y, splits=splits, metrics=metrics, check_leaks=check, progress=progress
    )


def _error(unit: WorkUnit, progress: ProgressCallback) -> list[ExperimentResult]:
    results = _evaluate(unit, progress)
    return [ExperimentResult(list(each.split_errors), each.splits) for each in results]


def _accuracy(unit: WorkUnit, progress: ProgressCallback) -> list[ExperimentResult]:
    results = _error(unit, progress)
    return [ExperimentResult([100 - error for error in errors], n) for errors, n in results]


def _ranks(unit: WorkUnit, progress: ProgressCallback) -> list[ExperimentResult]:
    results = _evaluate(unit, progress, metrics=True)
    return [ExperimentResult((100 * each.cmc).tolist(), each.splits) for each in results]


def _reused_map(
    unit: WorkUnit, progress: ProgressCallback, per_person: int, n_maps: int
) -> list[ExperimentResult]:
    """Learn weights beforehand, from images that are then no probes. Splits take maps in turn."""
    X, y, splits = unit.split_images()
    data, source = unit.experiment.data, unit.experiment.weight_source
    faces = unit.faces(DataSpec(source) if source else data)
    _, people, counts = np.unique(faces.target, return_inverse=True, return_counts=True)
    ranks = rank_within_people(people, np.random.default_rng(unit.seed).random(len(people)))
    errors = {size: np.empty(len(each)) for size, each in splits.items()}
    n_turns = min(n_maps, max(map(len, splits.values())))
    for turn in range(n_turns):
        seen = np.flatnonzero((ranks - turn * per_person) % counts[people] < per_person)
        weights = unit.make_estimator().fit(faces.images[seen], faces.target[seen]).weights_
        barred = seen[:0] if source else seen
        own = {
            size: [Split(gallery, np.setdiff1d(probes, barred)) for gallery, probes in some]
            for size, each in splits.items()
            if (some := each[turn::n_maps])
        }
        weighted = unit.make_estimator().set_params(weights=weights)
        part, check = _part(progress, turn, n_turns), not data.has_copies
        for result in evaluate(weighted, X, y, splits=own, check_leaks=check, progress=part):
            errors[result.train][turn::n_maps] = result.split_errors
    return [ExperimentResult(each.tolist(), len(each)) for each in errors.values()]


def _part(progress: ProgressCallback, number: int, n_parts: int) -> ProgressCallback:
    return lambda stage, fraction: progress(stage, (number + fraction) / n_parts)


def _map_change(unit: WorkUnit, progress: ProgressCallback) -> list[ExperimentResult]:
    """Total how far the last repeat moves the weights. The draws before it are the same."""
    X, y, splits = unit.split_images()
    last = unit.make_estimator()
    before = unit.make_estimator().set_params(n_repeats=last.n_repeats - 1)
    meter = Meter(progress, "Learning weights", sum(map(len, splits.values())))

    def change(gallery: NDArray[np.intp]) -> float:
        new, old = (each.fit(X[gallery], y[gallery]).weights_ for each in (last, before))
        meter.advance(1)
        return float(np.abs(new - old).sum())

    return [
        ExperimentResult([change(gallery) for gallery, _ in each], len(each))
        for each in splits.values()
    ]


def _pose(unit: WorkUnit, progress: ProgressCallback, **options: Any) -> list[ExperimentResult]:
    model = unit.make_estimator()
    faces = unit.read(describe_poses, unit.experiment.data, model.sigma, model.vector)
    return [ExperimentResult([score_poses(model, faces, unit.seed, progress, **options)], 1)]


#: Each takes a unit, a progress callback and options, and gives a result per size, ascending.
MEASURES: dict[str, Callable[..., list[ExperimentResult]]] = {
    "error": _error,
    "accuracy": _accuracy,
    "ranks": _ranks,
    "reused-map": _reused_map,
    "map-change": _map_change,
    "pose": _pose,
}
