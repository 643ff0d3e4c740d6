"""``mpxface reproduce``."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from . import output
from .options import device_option, jobs_option, paper_format_option, scheduler_option, seed_option

if TYPE_CHECKING:
    from mpxface.reproduction import Cell, TableReport
    from mpxface.reproduction._experiments import Paper


@click.command("reproduce")
@click.argument("paper", required=False)
@click.option(
    "--table",
    "tables",
    multiple=True,
    metavar="N",
    help="Only this table or figure, such as 5.4 or fig2; repeatable. [default: the paper's own]",
)
@click.option("--list", "only_list", is_flag=True, help="List the tables, and run nothing.")
@click.option(
    "--splits",
    type=click.IntRange(1),
    help="Run only the first so many splits, for a quick look. [default: as many as the paper]",
)
@seed_option
@jobs_option
@device_option
@scheduler_option
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where finished results are kept. [default: mpxface/results in your cache folder]",
)
@click.option("--recompute", is_flag=True, help="Replace kept results instead of using them.")
@paper_format_option
def reproduce_command(
    paper: str | None,
    tables: tuple[str, ...],
    only_list: bool,
    scheduler: str | None,
    output_format: str,
    **options: Any,
) -> None:
    """Run a paper's experiments, and print our figures beside the published ones.

    PAPER is macropixel, som-gmm, sparse-binary, emd-lpp or pose. Data is read from the folder
    that MPXFACE_DATA names. An interrupted run goes on where it stopped.

    \b
    Examples:
      mpxface reproduce --list
      mpxface reproduce som-gmm
      mpxface reproduce macropixel --table 5.10 --splits 5
    """
    from mpxface.reproduction import PAPERS, reproduce
    from mpxface.reproduction._papers import find_paper

    names = [name for each in tables for name in each.split(",")]
    if paper is None and (names or not only_list):
        raise click.UsageError(f"Name a paper: {', '.join(PAPERS)}. --list shows their tables.")
    if paper is None or only_list:
        papers = PAPERS.values() if paper is None else [find_paper(paper)]
        _print_list(papers, names, output_format)
        return
    from mpxface._compute.distributed import connect

    with (
        connect(scheduler) as client,
        output.show_progress(logged="") as progress,
        output.announce_compilation(),
    ):
        report = reproduce(paper, names, client=client, progress=progress, **options)

    if output_format == "json":
        settings = {name: options[name] for name in ("splits", "seed", "device")}
        filled = [asdict(table) | {"mean_gap": table.mean_gap} for table in report.tables.values()]
        document = vars(report) | {"tables": filled} | settings
        output.print_json(document | {"versions": output.versions()})
    elif output_format == "csv":
        output.print_csv([row for table in report.tables.values() for row in _records(table)])
    else:
        output.print_note(report.citation, output_format)
        for table in report.tables.values():
            _print_table(table, output_format)
    if not report.n_computed + report.n_reused:
        files = dict.fromkeys(file for table in report.tables.values() for file in table.missing)
        raise click.ClickException(
            f"Nothing was measured. The folder that MPXFACE_DATA names lacks {', '.join(files)}."
        )
    reuse = f" from {report.cache}; --recompute replaces them" if report.n_reused else ""
    click.echo(
        f"Computed {report.n_computed} results and reused {report.n_reused}{reuse}.", err=True
    )


def _print_list(papers: Iterable[Paper], names: list[str], output_format: str) -> None:
    rows: list[dict[str, Any]] = [
        {"paper": paper.name, "table": table.name, "extra": table.extra, "title": table.title}
        for paper in papers
        for table in (paper.select(names) if names else paper.tables)
    ]
    if output_format == "json":
        output.print_json(rows)
    elif output_format == "csv":
        output.print_csv(rows)
    else:
        shown = [row | {"extra": "extra" if row["extra"] else ""} for row in rows]
        output.print_table(shown, 4, output_format)
        click.echo()
        output.print_note("Extra tables are ours, and run only with --table.", output_format)


def _records(table: TableReport) -> list[dict[str, Any]]:
    """Return a row for each cell. The notes, for which CSV has no place, go to stderr."""
    for note in _notes(table):
        click.echo(f"{table.name}: {note}", err=True)
    return [{"table": table.name} | asdict(cell) for cell in table.cells]


def _print_table(table: TableReport, output_format: str) -> None:
    click.echo()
    label = table.reference or f"{table.name}, which is not in the paper"
    output.print_note(f"{table.title} ({label})", output_format)
    has_published = any(cell.published is not None for cell in table.cells)
    if has_published or any(cell.measured is not None for cell in table.cells):
        ours = "ours on stand-in data" if table.stand_ins else "ours"
        output.print_note(
            f"{table.quantity}: {ours}{' (published)' * has_published}", output_format
        )
        columns = dict.fromkeys((cell.column for cell in table.cells), "")
        rows = {cell.row: {"": cell.row} | columns for cell in table.cells}
        for cell in table.cells:
            rows[cell.row][cell.column] = _text(cell)
        output.print_table(list(rows.values()), 1, output_format)
        if output_format == "markdown":
            click.echo()
    for note in _notes(table):
        output.print_note(note, output_format)


def _text(cell: Cell) -> str:
    ours = "no data" if cell.measured is None else f"{cell.measured:.2f}"
    if cell.published is None:
        return ours
    theirs = (
        f"{cell.approximate}{cell.published:g}" if cell.approximate else f"{cell.published:.2f}"
    )
    return f"{ours} ({theirs})"


def _notes(table: TableReport) -> list[str]:
    notes = [f"Missing: {file}. Put it in MPXFACE_DATA." for file in table.missing]
    if not (measured := [cell for cell in table.cells if cell.measured is not None]):
        return notes
    notes += [f"Stand-in: {note}" for note in table.stand_ins]
    if quick := [cell.splits for cell in measured if cell.quick]:
        notes.append(
            f"Quick look: only {quick[0]} of the splits, so these are not the full figures."
        )
    if table.mean_gap is not None:
        notes.append(f"Mean gap from the published figures: {table.mean_gap:.2f} points.")
    if table.claim:
        notes.append(f"We lack the published figures. The paper's text: {table.claim}")
    if n_reused := sum(cell.reused for cell in measured):
        notes.append(f"Reused from an earlier run: {n_reused} of {len(measured)} figures.")
    return [*notes, *table.notes]
