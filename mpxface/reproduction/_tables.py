"""Fill in a table with our results and the published figures."""

import dataclasses
import statistics
from collections.abc import Mapping

from mpxface.reproduction._cache import ExperimentResult
from mpxface.reproduction._experiments import Experiment, TableSpec
from mpxface.reproduction._planning import ExperimentPlan
from mpxface.reproduction._published import PublishedTable
from mpxface.reproduction._report import Cell, TableReport

_COPIES = "The database repeats some photos, which flatters our figures and the paper's alike."


def fill_table(
    table: TableSpec,
    published: PublishedTable | None,
    plans: Mapping[Experiment, ExperimentPlan],
    reused: Mapping[str, ExperimentResult],
    computed: Mapping[str, ExperimentResult],
) -> TableReport:
    """Return a table's report, given the results of earlier runs and of this one by their keys."""
    reference, claim, approximate, figures = published or (None, None, None, {})
    cells, used = [], []
    for row, column, experiment, place in table.cells():
        plan, figure = plans[experiment], figures.get((row, column))
        cell = Cell(row, column, None, figure, None if figure is None else approximate)
        if plan.experiment:
            values, n_splits = reused.get(plan.key) or computed[plan.key]
            cell = dataclasses.replace(
                cell,
                # A match curve ends at the number of people, and would stay level from there.
                measured=statistics.fmean(values) if place is None else values[: place + 1][-1],
                std=statistics.pstdev(values) if place is None and n_splits > 1 else None,
                splits=n_splits,
                data=plan.experiment.data.source,
                stand_in=bool(plan.stand_ins),
                quick=n_splits < (plan.full_splits or 0),
                reused=plan.key in reused,
            )
        cells.append(cell)
        used.append(plan)
    has_copies = any(plan.experiment and plan.experiment.data.has_copies for plan in used)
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
