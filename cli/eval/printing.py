"""Give the results of ``mpxface eval`` in the format that was asked for, and as a report."""

from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from mpxface._io.saving import FileKind, marked_with
from mpxface.evaluation import Result
from mpxface.exceptions import InputError

from .. import output
from . import tables
from .measures import Measures
from .tables import Row, Run


def print_results(run: Run, measures: Measures, output_format: str) -> None:
    """Print a row for each method and gallery size, with what is needed to run them again."""
    rows = run["results"]
    if output_format == "json":
        output.print_json(run)
    elif output_format == "csv" and measures.per_person:
        output.print_csv([each for row in rows for each in _csv_people(row)])
    elif output_format == "csv":
        output.print_csv([_csv_columns(run, row) | _asked_columns(row, measures) for row in rows])
    else:
        return _print_tables(run, measures, output_format)
    for caveat in tables.score_caveats(rows) + tables.open_set_caveats(rows):
        output.warn(caveat)


def check_report_path(path: Path) -> Path:
    """Return where to write a report, or raise if it cannot or must not be written there."""
    from mpxface.plot.report import MARK

    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {path} must end in .html or .htm.")
    return FileKind("a report", marked_with(MARK)).check_target(path)


def save_report(
    path: Path,
    run: Run,
    measures: Measures,
    results: dict[str, list[Result]],
    faces: tuple[NDArray[Any], NDArray[Any], tuple[str, ...]],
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
        facts=tables.describe_run(run),
        alerts=run["warnings"] + tables.list_failures(run["failures"]),
        tables=tables.make_tables(run, measures),
        command=run["command"],
        settings=tables.describe_settings(run),
        over=measures.interval,
    )


def _csv_people(row: Row) -> list[Row]:
    return [{"method": row["method"], "train": row["train"]} | each for each in row["per_person"]]


def _csv_columns(run: Run, row: Row) -> Row:
    first = ("method", "train", "splits", "error_percent", "error_std", "seconds")
    low, high = row["error_interval"] or (None, None)
    return (
        {key: row[key] for key in first}
        | {key: run[key] for key in ("dataset", "size", "seed")}
        | {"parameters": tables.list_parameters(row)}
        | {key: run[key] for key in ("detect", "protocol", "people", "smoothing", "probes")}
        | {"split_errors": tables.list_errors(row)}
        | {key: run[key] for key in ("every", "distort", "distort_images", "interval")}
        | {"error_low": low, "error_high": high}
        | {key: row[key] for key in ("fit_seconds", "predict_seconds")}
    )


def _asked_columns(row: Row, measures: Measures) -> Row:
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


def _print_tables(run: Run, measures: Measures, output_format: str) -> None:
    shown = tables.make_tables(run, measures)
    if measures.per_person:
        shown.append(tables.per_person_table(run["results"]))
    print_tables(tables.describe_run(run) + tables.describe_methods(run), shown, output_format)


def print_tables(lines: list[str], shown: list[tables.TextTable], output_format: str) -> None:
    """Print some lines, and then tables with their notes."""
    for line in lines:
        output.print_note(line, output_format)
    for table in shown:
        if output_format != "markdown":  # There, each note ends in a blank line.
            click.echo()
        if shown[1:]:
            output.print_note(table.title, output_format)
        output.print_table(table.rows, table.n_text_columns, output_format)
        if output_format == "markdown":
            click.echo()
        for note in table.notes:
            output.print_note(note, output_format)
