"""``mpxface bench``."""

import dataclasses
import pkgutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from mpxface._registry import METHODS, POSE_METHODS

from .. import output
from ..options import format_option
from .errors import TABLES
from .speed import GPU_SUITE, SUITES

if TYPE_CHECKING:
    from .timing import Measurement

_SUITE_LIST = "\n".join(f"{name:10} {suite.summary}" for name, suite in SUITES.items())


@click.command(epilog=f"\b\nSuites:\n{_SUITE_LIST}")
@click.option(
    "--suite",
    "suites",
    type=click.Choice(SUITES),
    multiple=True,
    help="Run only this suite; repeatable. [default: all]",
)
@click.option(
    "--method",
    "methods",
    type=click.Choice([*METHODS, *POSE_METHODS]),
    metavar="NAME",
    multiple=True,
    help="Time only this method in the methods suite; repeatable.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1),
    help="Threads for both sides. [default: 1 to time kernels, all cores to time whole jobs]",
)
@click.option(
    "--errors",
    type=click.Choice(TABLES),
    help="Instead of times, print error rates on the benchmark sets in MPXFACE_DATA.",
)
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    help="With cuda, time the GPU beside the CPU.",
)
@click.option("--quick", is_flag=True, help="Use small inputs: a check that it runs, not a figure.")
@format_option
def bench(
    suites: tuple[str, ...],
    methods: tuple[str, ...],
    errors: str | None,
    jobs: int | None,
    device: str,
    quick: bool,
    output_format: str,
) -> None:
    """Time mpxface beside its peers, and check that the answers agree.

    The exit status is 1 if any answers disagree. MiniSom and scikit-image are used if they are
    installed.
    """
    suites += ("methods",) if methods and "methods" not in suites else ()
    if bool(errors) + bool(suites) + (device == "cuda") > 1:
        raise click.UsageError(
            "--errors, --suite and --device cuda print different tables. Give one of them."
        )
    if errors:
        _print_errors(errors, jobs, quick, output_format)
        return
    from .speed.gpu import describe_gpu
    from .timing import describe_machine

    rows = _run_suites(["cuda"] if device == "cuda" else suites or [*SUITES], methods, jobs, quick)
    machine = describe_machine() + (f"; {describe_gpu()}" if device == "cuda" else "")
    _print_times(rows, machine, output_format)
    if wrong := [row for row in rows if row.disagrees]:
        raise click.ClickException(f"The answers differ from {wrong[0].peer} on {wrong[0].case}.")


def _print_errors(table: str, jobs: int | None, quick: bool, output_format: str) -> None:
    make_rows = pkgutil.resolve_name(f"{__package__}.errors.{TABLES[table]}")
    with output.show_progress() as progress, output.announce_compilation():
        rows = make_rows(jobs, quick, progress)
    if output_format == "json":
        output.print_json({"versions": output.versions(), "results": rows})
    elif output_format == "csv":
        output.print_csv(rows)
    else:
        output.print_table([{key: _cell(value) for key, value in row.items()} for row in rows])


def _run_suites(
    names: Sequence[str], methods: Sequence[str], jobs: int | None, quick: bool
) -> list[Measurement]:
    from mpxface._compute.threads import count_threads

    from .timing import Runner

    rows: list[Measurement] = []
    with output.show_progress() as progress, output.announce_compilation():
        for name in names:
            suite = GPU_SUITE if name == "cuda" else SUITES[name]
            n_threads = count_threads(jobs if suite.uses_all_cores else jobs or 1)
            run = pkgutil.resolve_name(f"{__package__}.speed.{suite.function}")
            progress(f"Timing {name}", 0)
            rows += run(Runner(name, n_threads, quick, progress, methods))
    return rows


def _print_times(rows: Sequence[Measurement], machine: str, output_format: str) -> None:
    records = [dataclasses.asdict(row) | {"speedup": row.speedup} for row in rows]
    if output_format == "json":
        output.print_json({"machine": machine, "versions": output.versions(), "results": records})
    elif output_format == "csv":
        output.print_csv(records)
    else:
        click.echo(f"{machine}\n")
        output.print_table(list(map(_time_cells, rows)), n_text_columns=2)
        click.echo("\n".join(["", *(f"{row.case}: {row.note}" for row in rows if row.note)]))


def _time_cells(row: Measurement) -> dict[str, str]:
    return {
        "case": row.case,
        "peer": _cell(row.peer),
        "threads": _cell(row.threads),
        "our s": _cell(row.seconds, "{:.3g}"),
        "peer s": _cell(row.peer_seconds, "{:.3g}"),
        "speed-up": _cell(row.speedup, "{:.2f}x"),
        "agree": _cell(row.agreement, "{:.2%}"),
        "peak MB": _cell(row.peak_megabytes, "{:.0f}"),
        "at 10x": _cell(row.growth, "{:.1f}x"),
    }


def _cell(value: str | float | None, template: str = "{:.2f}") -> str:
    if value is None:
        return ""
    return template.format(value) if isinstance(value, float) else str(value)
