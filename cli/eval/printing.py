"""Print the results of ``mpxface eval`` in the format that was asked for."""

from typing import Any

import click

from .. import output
from .measures import Measures
from .tables import (
    Row,
    Run,
    caveats,
    describe_methods,
    describe_run,
    list_errors,
    list_parameters,
    make_tables,
    per_person_table,
)


def print_results(run: Run, rows: list[Row], measures: Measures, output_format: str) -> None:
    """Print a row for each method and gallery size, with what is needed to run them again."""
    if output_format == "json":
        output.print_json(run | {"results": rows})
    elif output_format == "csv" and measures.per_person:
        output.print_csv(
            [
                {"method": row["method"], "train": row["train"]} | person
                for row in rows
                for person in row["per_person"]
            ]
        )
    elif output_format == "csv":
        output.print_csv(
            [_csv_columns(run, row) | _optional_csv_columns(row, measures) for row in rows]
        )
    else:
        return _print_tables(run, rows, measures, output_format)
    for caveat in caveats(rows):
        output.warn(caveat)


def _csv_columns(run: Run, row: Row) -> Row:
    first = ("method", "train", "splits", "error_percent", "error_std", "seconds")
    low, high = row["error_interval"] or (None, None)
    return (
        {key: row[key] for key in first}
        | {key: run[key] for key in ("dataset", "size", "seed")}
        | {"parameters": list_parameters(row)}
        | {key: run[key] for key in ("detect", "protocol", "people", "smoothing", "probes")}
        | {"split_errors": list_errors(row)}
        | {key: run[key] for key in ("every", "distort", "distort_images", "interval")}
        | {"error_low": low, "error_high": high}
        | {key: row[key] for key in ("fit_seconds", "predict_seconds")}
    )


def _optional_csv_columns(row: Row, measures: Measures) -> Row:
    """Flatten what was asked for, with the same keys whether or not this row has figures."""

    def pick(*path: str | int) -> object:
        value: Any = row
        for key in path:
            value = value and value[key]
        return value

    cells: Row = {}
    if "comparison" in row:
        cells |= {key: pick("comparison", key) for key in ("baseline", "difference")}
        cells["difference_low"] = pick("comparison", "interval", 0)
        cells["difference_high"] = pick("comparison", "interval", 1)
        cells |= {key: pick("comparison", key) for key in ("p_value", "p_holm")}
    if measures.metrics:
        for k in measures.rank:
            cells[f"rank_{k}_percent"] = pick("metrics", "rank_percent", str(k))
        cells |= {key: pick("metrics", key) for key in ("tied_percent", "eer_percent", "auc")}
        for rate in measures.far:
            cells[f"tar_percent_at_{rate:g}"] = pick("metrics", "tar_percent", f"{rate:g}")
    for rate in measures.stranger_far if measures.open_set else ():
        cells[f"open_set_percent_at_{rate:g}"] = pick("open_set", "tar_percent", f"{rate:g}")
    return cells


def _print_tables(run: Run, rows: list[Row], measures: Measures, output_format: str) -> None:
    for line in describe_run(run) + describe_methods(rows):
        output.print_note(line, output_format)
    tables = make_tables(run, rows, measures)
    if measures.per_person:
        tables.append(per_person_table(rows))
    for table in tables:
        if output_format != "markdown":  # There, each note ends in a blank line.
            click.echo()
        if tables[1:]:
            output.print_note(table.title, output_format)
        output.print_table(table.rows, table.n_text_columns, output_format)
        if output_format == "markdown":
            click.echo()
        for note in table.notes:
            output.print_note(note, output_format)
