"""Print the results of ``mpxface eval``, or write them as a page."""

from pathlib import Path
from typing import Any

import click

from .. import output
from . import tables as eval_tables
from .measures import Measures
from .tables import Row


def print_results(
    run: dict[str, Any], rows: list[Row], measures: Measures, output_format: str
) -> None:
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
        output.print_csv([_columns(run, row) | _more_columns(row, measures) for row in rows])
    else:
        return _print_tables(run, rows, measures, output_format)
    for caveat in eval_tables.caveats(rows):
        output.warn(caveat)


def save_report(
    path: Path,
    run: dict[str, Any],
    rows: list[Row],
    measures: Measures,
    results: dict[str, Any],
    faces: tuple[Any, Any, tuple[str, ...]],
) -> None:
    """Write the page, given the images, labels and file names that were evaluated."""
    from mpxface.plot.report import write_report

    images, labels, files = faces
    write_report(
        path,
        results,
        images,
        labels,
        files=files,
        title=f"Evaluation on {run['dataset']}",
        facts=eval_tables.describe_run(run),
        alerts=run["warnings"] + eval_tables.list_failures(run["failures"]),
        tables=eval_tables.make_tables(run, rows, measures),
        command=run["command"],
        settings=[
            *eval_tables.describe_methods(rows),
            ", ".join(f"{name} {version}" for name, version in run["versions"].items()),
        ],
        over=measures.interval,
    )


def _columns(run: dict[str, Any], row: Row) -> Row:
    first = ("method", "train", "splits", "error_percent", "error_std", "seconds")
    low, high = row["error_interval"] or (None, None)
    return (
        {key: row[key] for key in first}
        | {key: run[key] for key in ("dataset", "size", "seed")}
        | {"parameters": eval_tables.list_parameters(row)}
        | {key: run[key] for key in ("detect", "protocol", "people", "smoothing", "probes")}
        | {"split_errors": eval_tables.list_errors(row)}
        | {key: run[key] for key in ("every", "distort", "distort_images", "interval")}
        | {"error_low": low, "error_high": high}
        | {key: row[key] for key in ("fit_seconds", "predict_seconds")}
    )


def _more_columns(row: Row, measures: Measures) -> Row:
    """Flatten what was asked for, with the same keys whether or not this row has figures."""

    def pick(*path: Any) -> Any:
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


def _print_tables(
    run: dict[str, Any], rows: list[Row], measures: Measures, output_format: str
) -> None:
    for line in eval_tables.describe_run(run) + eval_tables.describe_methods(rows):
        output.print_note(line, output_format)
    tables = eval_tables.make_tables(run, rows, measures)
    if measures.per_person:
        tables.append(eval_tables.per_person_table(rows))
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
