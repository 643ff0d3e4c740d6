"""Results on stdout; progress and notices on stderr."""

import contextlib
import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from typing import Any, Literal

import click

from mpxface._utils.progress import ProgressCallback
from mpxface._utils.text import for_spreadsheet, printable

from .wording import count, for_command_line

type _Side = Literal["left", "right"]

# An underscore within a word, as in n_jobs, means nothing to Markdown.
_MARKDOWN = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # A row that starts with one of these would be read as part of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


def print_json(document: object) -> None:
    """Print a JSON document."""
    click.echo(json.dumps(document, indent=2, default=str))


def print_json_list(items: Iterable[object]) -> None:
    """Print a long JSON list, an item to a line."""
    lines = ",\n".join(map(json.dumps, items))
    click.echo(f"[\n{lines}\n]")


def print_csv(rows: Sequence[Mapping[str, object]]) -> None:
    """Print rows under a header of their keys."""
    table = [rows[0], *([row.get(key) for key in rows[0]] for row in rows)]
    sys.stdout.write(csv_lines(map(for_spreadsheet, cells) for cells in table))


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    """Return CSV rows that end in line feeds."""
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()


def print_note(text: str, output_format: str = "table") -> None:
    """Print a line about a table: a paragraph in Markdown, and a comment in LaTeX."""
    text = printable(text)
    if output_format == "markdown":
        text = f"{_markdown(text)}\n"
    click.echo(f"% {text}" if output_format == "latex" else text)


def warn(text: str) -> None:
    """Print a warning on stderr."""
    click.echo(f"Warning: {printable(for_command_line(text))}", err=True)


def print_table(
    rows: Sequence[dict[str, str]], n_text_columns: int = 1, output_format: str = "table"
) -> None:
    """Print rows under a header of their keys, with the numbers right-aligned and never cut.

    The format is ``table``, ``markdown``, or ``latex`` for a ``tabular`` that needs booktabs.
    """
    cells = [list(map(printable, line)) for line in (rows[0], *(row.values() for row in rows))]
    sides: list[_Side] = ["left" if n < n_text_columns else "right" for n in range(len(rows[0]))]
    printers = {"table": _print_plain, "markdown": _print_markdown, "latex": _print_latex}
    printers[output_format](cells, sides)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _print_markdown(cells: list[list[str]], sides: list[_Side]) -> None:
    head, *body = (list(map(_markdown, line)) for line in cells)
    rule = [":---" if side == "left" else "---:" for side in sides]
    for line in (head, rule, *body):
        click.echo(f"| {' | '.join(line)} |")


def _print_latex(cells: list[list[str]], sides: list[_Side]) -> None:
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in cells)
    begin = rf"\begin{{tabular}}{{{''.join(side[0] for side in sides)}}}"
    lines = begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"
    click.echo("\n".join(lines))


def _print_plain(cells: list[list[str]], sides: list[_Side]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading, side in zip(cells[0], sides, strict=True):
        table.add_column(heading, justify=side)
    for line in cells[1:]:
        table.add_row(*line)
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


def versions() -> dict[str, str]:
    """Return the versions of everything that a result depends on."""
    packages = ("mpxface", "numba", "numpy", "pillow", "scikit-learn", "scipy")
    return {"python": sys.version.split()[0]} | {name: metadata.version(name) for name in packages}


@contextlib.contextmanager
def show_progress(logged: str = "Downloading") -> Iterator[ProgressCallback]:
    """Yield a callback that draws a bar on a terminal.

    Elsewhere, as in a batch job, it prints each stage whose name starts with `logged`.
    """
    from rich import progress
    from rich.console import Console

    hidden = not sys.stderr.isatty()
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("Starting", total=1)

    def report(stage: str, fraction: float) -> None:
        if stage != bar.tasks[task].description:
            bar.reset(task, description=stage)
            if hidden and stage.startswith(logged):
                click.echo(stage, err=True)
        bar.update(task, completed=fraction)

    with contextlib.nullcontext() if hidden else bar:
        yield report


@contextlib.contextmanager
def announce_compilation() -> Iterator[None]:
    """Say so, once, if a kernel is not in the cache."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                self.announced = True
                print("Compiling kernels; later runs reuse them.", file=sys.stderr)

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


@contextlib.contextmanager
def count_omissions() -> Iterator[None]:
    """Say afterwards how many files were passed over, and why."""
    import logging

    from mpxface._io.omissions import Omission, logger

    paths: dict[Omission, dict[str, None]] = {omission: {} for omission in Omission}

    class Collector(logging.Handler):
        def emit(self, record: Any) -> None:
            path, omission = record.args
            paths[omission][path] = None

    logger.addHandler(collector := Collector())
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(collector)
        logger.setLevel(logging.NOTSET)
        counts = [
            f"{count(len(own), *omission.value)} ({next(iter(own))}{', ...' * (len(own) > 1)})"
            for omission, own in paths.items()
            if own
        ]
        if counts:
            click.echo(printable(f"Passed over {'; '.join(counts)}."), err=True)
