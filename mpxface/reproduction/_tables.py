"""Fill in a table with our results and the published figures. Nothing that computes reads those."""

import math
import statistics
import tomllib
from collections.abc import Container, Mapping
from dataclasses import replace
from importlib import resources
from typing import NamedTuple

from mpxface.reproduction._cache import ExperimentResult
from mpxface.reproduction._experiments import TableSpec
from mpxface.reproduction._report import Cell, TableReport
from mpxface.reproduction._units import RunPlan

_COPIES = "The database repeats some photos, which flatters our figures and the paper's alike."


class PublishedTable(NamedTuple):
    """What a paper gives for one table. ``published.toml`` explains the fields."""

    figures: dict[tuple[str, str], float]
    reference: str | None = None
    claim: str | None = None
    approximate: str | None = None


def read_published(paper: str) -> dict[str, PublishedTable]:
    """Return a paper's entries by table, with their figures by row and column."""
    text = resources.files(__package__).joinpath("published.toml").read_text(encoding="utf-8")
    tables = {}
    for name, entry in tomllib.loads(text)[paper].items():
        columns = entry.pop("columns", ())
        figures = {
            (row, str(column)): float(value)
            for row, values in entry.pop("rows", {}).items()
            for column, value in zip(columns, values, strict=True)
            if not math.isnan(value)
        }
        tables[name] = PublishedTable(figures, **entry)
    return tables


def fill_table(
    table: TableSpec,
    published: PublishedTable | None,
    plan: RunPlan,
    results: Mapping[str, ExperimentResult],
    reused: Container[str],
) -> TableReport:
    """Return a table's report, given all results by their keys and the keys of earlier runs'."""
    figures, reference, claim, approximate = published or PublishedTable({})
    cells, used = [], []
    for (row, column), experiment in table.cells().items():
        found, figure = plan.available[experiment], figures.get((row, column))
        cell = Cell(row, column, None, figure, None if figure is None else approximate)
        if key := plan.keys.get(experiment):
            (values, n_splits), place = results[key], experiment.place
            cell = replace(
                cell,
                # A match curve ends at the number of people, and would stay level from there.
                measured=statistics.fmean(values) if place is None else values[: place + 1][-1],
                std=statistics.pstdev(values) if place is None and n_splits > 1 else None,
                splits=n_splits,
                data=found.data.source,
                stand_in=bool(found.stand_ins),
                quick=n_splits < (found.data.n_splits or 0),
                reused=key in reused,
            )
        cells.append(cell)
        used.append(found)
    has_copies = any(found.data.has_copies and not found.missing for found in used)
    return TableReport(
        table.name,
        table.title,
        table.quantity,
        reference,
        claim,
        tuple(cells),
        table.notes + (_COPIES,) * has_copies,
        tuple(dict.fromkeys(note for found in used for note in found.stand_ins)),
        tuple(dict.fromkeys(file for found in used for file in found.missing)),
    )
