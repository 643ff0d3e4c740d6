"""Compute units of work, in this process or on a cluster. Nothing is written."""

import dataclasses
import functools
import warnings
from collections.abc import Callable, Iterator

from mpxface._compute.distributed import map_on
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import DaskClient
from mpxface.evaluation import LeakWarning
from mpxface.exceptions import MpxfaceError
from mpxface.reproduction._cache import ExperimentResult, code_digest
from mpxface.reproduction._measures import MEASURES
from mpxface.reproduction._units import WorkUnit


def compute_units(
    units: list[WorkUnit], client: DaskClient | None, progress: ProgressCallback
) -> Iterator[tuple[str, ExperimentResult]]:
    """Yield each experiment's key and result, as soon as its unit is finished."""
    if client is None:
        for number, unit in enumerate(units, 1):
            report = functools.partial(progress, f"{number} of {len(units)}: {unit}")
            report(0)
            yield from _compute(unit, report).items()
    else:
        finished = map_on(client, _compute_on_worker, units, in_order=False)
        for number, (unit, results) in enumerate(finished, 1):
            progress(f"Finished {number} of {len(units)}: {unit}", 1)
            yield from results.items()


def _compute_on_worker(unit: WorkUnit, n_threads: int) -> dict[str, ExperimentResult]:
    if unit.code != code_digest():
        raise MpxfaceError("A worker has another mpxface or other libraries. Install the same.")
    return _compute(dataclasses.replace(unit, n_jobs=unit.n_jobs or n_threads), lambda _: None)


def _compute(unit: WorkUnit, report: Callable[[float], None]) -> dict[str, ExperimentResult]:
    measure, options = MEASURES[unit.experiment.measure], dict(unit.experiment.options)
    with warnings.catch_warnings():
        if unit.experiment.data.has_copies:
            warnings.simplefilter("ignore", LeakWarning)
        results = measure(unit, lambda _, fraction: report(fraction), **options)
    return {key: result for (key, _), result in zip(unit.sizes, results, strict=True)}
