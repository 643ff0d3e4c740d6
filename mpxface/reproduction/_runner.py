"""Run a paper's experiments: plan them, compute what is not stored, and fill in the tables."""

import dataclasses
import functools
import os
import statistics
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from mpxface._compute.distributed import map_on
from mpxface._utils.progress import ProgressCallback
from mpxface.reproduction._experiments import Pick, Table, Trial
from mpxface.reproduction._papers import find_paper
from mpxface.reproduction._published import Published, read_published
from mpxface.reproduction._report import Cell, Report, TableReport
from mpxface.reproduction._store import Outcome, Store

if TYPE_CHECKING:
    from mpxface.reproduction._planning import Planned
    from mpxface.reproduction._units import Unit

_COPIES = "The database repeats some photos, which flatters our figures and the paper's alike."


def reproduce(
    paper: str,
    tables: str | int | Iterable[str | int] = (),
    *,
    splits: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    device: str = "cpu",
    cache: str | os.PathLike[str] | None = None,
    recompute: bool = False,
    client: Any = None,
    progress: ProgressCallback | None = None,
) -> Report:
    """Run a paper's experiments, as ``mpxface reproduce`` does.

    Data is looked for in ``MPXFACE_DATA`` and the download cache. Cells whose data is missing are
    left empty. See ``docs/reproduction.md``.

    Parameters
    ----------
    paper : {"macropixel", "som-gmm", "sparse-binary", "emd-lpp", "pose"}
    tables : str, int or iterable of them, optional
        Their names. By default all the paper's own, without our further ones.
    splits : int, optional
        Run only the first so many splits of each experiment, for a quick look.
    seed : int, default=0
        Seeds the random splits, the disturbances and the estimators.
    n_jobs : int, optional
        The threads of each unit of work; by default, all the cores that are allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Given to the estimators that take one.
    cache : path-like, optional
        The folder in which results are kept. By default it is in the user's cache folder.
    recompute : bool, default=False
        Replace the kept results instead of using them.
    client : dask.distributed.Client, optional
        A cluster whose workers have the same data. See ``docs/cluster.md``.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    Report

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report = reproduce("som-gmm", 3, splits=1, cache=folder)
    >>> cell = report.tables["3"]["8x10", "box"]
    >>> cell.published, cell.splits, cell.quick
    (2.25, 1, True)
    """
    # Imported here so that the experiments can be listed without Numba and scikit-learn.
    from mpxface._compute.threads import count_threads
    from mpxface._utils.validation import check_device, check_integer
    from mpxface.reproduction._planning import Planner

    source = find_paper(paper)
    check_device(device)
    count_threads(n_jobs)
    chosen = source.select([tables] if isinstance(tables, str | int | float) else tables)
    planner = Planner(
        None if splits is None else check_integer("splits", splits, 1),
        check_integer("seed", seed, 0, 2**32 - 1),
        n_jobs,
        device,
    )
    trials = dict.fromkeys(trial for table in chosen for _, _, trial, _ in _cells(table))
    plans = {trial: planner.plan(trial) for trial in trials}
    runnable = {plan.key: plan for plan in plans.values() if plan.trial}
    if device != "cpu" and runnable and not planner.uses_device(runnable.values()):
        warnings.warn("None of these methods takes a device, so they run on the CPU.", stacklevel=2)

    store = Store(Path(cache).expanduser() if cache else user_cache_path("mpxface") / "results")
    stored = {} if recompute else {key: found for key in runnable if (found := store.get(key))}
    units = planner.units(plan for key, plan in runnable.items() if key not in stored)
    computed: dict[str, Outcome] = {}
    for outcomes in _run(units, client, progress):
        for key, outcome in outcomes.items():
            store.put(key, outcome)
        computed |= outcomes

    published = read_published(source.name)
    reports = {
        table.name: _report(table, published.get(table.name), plans, stored, computed)
        for table in chosen
    }
    return Report(source.name, source.citation, reports, len(computed), len(stored), store.folder)


def _work(unit: Unit, n_threads: int) -> dict[str, Outcome]:
    from mpxface.reproduction._units import compute

    return compute(dataclasses.replace(unit, n_jobs=unit.n_jobs or n_threads))


def _run(
    units: list[Unit], client: Any, progress: ProgressCallback | None
) -> Iterator[dict[str, Outcome]]:
    if client is None:
        yield from _in_turn(units, progress or (lambda stage, fraction: None))
        return
    for number, (unit, outcomes) in enumerate(map_on(client, _work, units, in_order=False), 1):
        if progress:
            progress(f"Finished {number} of {len(units)}: {unit}", 1)
        yield outcomes


def _in_turn(units: list[Unit], progress: ProgressCallback) -> Iterator[Any]:
    """Compute in this process, which can also tell how far each unit has come."""
    from mpxface.reproduction._units import compute

    def report(stage: str, _: str, fraction: float) -> None:
        progress(stage, fraction)

    for number, unit in enumerate(units, 1):
        stage = f"{number} of {len(units)}: {unit}"
        progress(stage, 0)
        yield compute(unit, functools.partial(report, stage))


def _cells(table: Table) -> Iterator[tuple[str, str, Trial, int | None]]:
    for row, cells in table.rows.items():
        for column, cell in cells.items():
            trial, place = cell if isinstance(cell, Pick) else (cell, None)
            yield row, column, trial, place


def _report(
    table: Table,
    published: Published | None,
    plans: Mapping[Trial, Planned],
    stored: Mapping[str, Outcome],
    computed: Mapping[str, Outcome],
) -> TableReport:
    reference, claim, approximate, figures = published or Published(None, None, None, {})
    cells = []
    for row, column, trial, place in _cells(table):
        plan, figure = plans[trial], figures.get((row, column))
        ours: dict[str, Any] = {}
        if plan.trial:
            values, n_splits = stored.get(plan.key) or computed[plan.key]
            is_mean = place is None and n_splits > 1
            ours = {
                # A match curve ends at the number of people, and would stay level from there.
                "measured": statistics.fmean(values) if place is None else values[: place + 1][-1],
                "std": statistics.pstdev(values) if is_mean else None,
                "splits": n_splits,
                "data": plan.trial.data.source,
                "stand_in": bool(plan.stand_ins),
                "quick": n_splits < (plan.full_splits or 0),
                "reused": plan.key in stored,
            }
        mark = None if figure is None else approximate
        cells.append(Cell(row, column, published=figure, approximate=mark, **ours))
    used = [plans[trial] for _, _, trial, _ in _cells(table)]
    has_copies = any(plan.trial and plan.trial.data.has_copies for plan in used)
    return TableReport(
        table.name,
        table.title,
        table.quantity,
        reference,
        claim,
        tuple(cells),
        table.notes + (_COPIES,) * has_copies,
        tuple(dict.fromkeys(note for plan in used for note in plan.stand_ins)),
        tuple(dict.fromkeys(file for plan in used for file in plan.missing)),
    )
