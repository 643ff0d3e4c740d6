"""``mpxface bench``."""

import dataclasses

import click

from mpxface._registry import METHODS, POSE_METHODS

from .. import output
from ..options import format_option

_SUITES = (
    "matching",
    "fused",
    "threads",
    "splits",
    "thesis",
    "som",
    "subspaces",
    "patterns",
    "emd",
    "pose",
    "photos",
    "gallery",
    "methods",
    "commands",
)


@click.command()
@click.option(
    "--suite",
    "suites",
    type=click.Choice(_SUITES),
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
    type=click.Choice(["accuracy", "ablation", "open-set", "robustness"]),
    help="Instead of times, print error rates on the benchmark sets in MPXFACE_DATA.",
)
@click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    help="With cuda, time the GPU beside the CPU, and beside PyTorch if installed.",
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

    \b
    matching  fit + predict against NumPy's matrix product, and FAISS if installed
    fused     the fused classifier's predict against the thesis's method
    threads   all cores against one
    splits    a 350-split table against refitting for each split
    thesis    the thesis's timed operation, with peak memory
    som       maps against MiniSom if installed; re-sampling and mixtures
    subspaces Eigenfaces and Fisherfaces against OpenCV and scikit-learn
    patterns  LBP against scikit-image if installed; Shepard, LBP histograms and filters
    emd       EMD and HOG against OpenCV and scikit-image
    pose      dense SIFT against OpenCV's on the same grid
    photos    identify against scripts of OpenCV's cascade and LBPH
    gallery   adding, identifying and removing with 100,000 faces enrolled
    methods   every method's fit and predict against a plain version, smallest lead first
    commands  every command's time and memory

    The exit status is 1 if any answers disagree.
    """
    suites += ("methods",) if methods and "methods" not in suites else ()
    if bool(errors) + bool(suites) + (device == "cuda") > 1:
        raise click.UsageError(
            "--errors, --suite and --device cuda print different tables. Give one of them."
        )
    if errors:
        _print_errors(errors, jobs, quick, output_format)
    else:
        _print_times(("cuda",) if device == "cuda" else suites, methods, jobs, quick, output_format)


def _print_errors(table: str, jobs: int | None, quick: bool, output_format: str) -> None:
    from . import catalogue as benchmark

    tables = {
        "accuracy": benchmark.accuracy_table,
        "ablation": benchmark.ablation_table,
        "open-set": benchmark.open_set_table,
        "robustness": benchmark.robustness_table,
    }
    with output.show_progress() as progress, output.announce_compilation():
        rows = tables[table](jobs, quick, progress)
    if output_format == "json":
        output.print_json({"versions": output.versions(), "results": rows})
    elif output_format == "csv":
        output.print_csv(rows)
    else:
        output.print_table([{key: _cell(value) for key, value in row.items()} for row in rows])


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)


def _print_times(
    suites: tuple[str, ...],
    methods: tuple[str, ...],
    jobs: int | None,
    quick: bool,
    output_format: str,
) -> None:
    from .catalogue import describe_gpu, describe_machine, run_suites

    with output.show_progress() as progress, output.announce_compilation():
        rows = run_suites(
            suites or _SUITES, n_jobs=jobs, quick=quick, methods=methods, progress=progress
        )
    machine = describe_machine() + (f"; {describe_gpu()}" if "cuda" in suites else "")
    records = [dataclasses.asdict(row) | {"speedup": row.speedup} for row in rows]
    if output_format == "json":
        output.print_json({"machine": machine, "versions": output.versions(), "results": records})
    elif output_format == "csv":
        output.print_csv(records)
    else:
        click.echo(f"{machine}\n")
        output.print_table(
            [
                {
                    "case": row.case,
                    "peer": row.peer or "",
                    "threads": str(row.threads),
                    "our s": f"{row.seconds:.3g}",
                    "peer s": _number(row.peer_seconds, "{:.3g}"),
                    "speed-up": _number(row.speedup, "{:.2f}x"),
                    "agree": _number(row.agreement, "{:.2%}"),
                    "peak MB": _number(row.peak_megabytes, "{:.0f}"),
                    "at 10x": _number(row.growth, "{:.1f}x"),
                }
                for row in rows
            ],
            n_text_columns=2,
        )
        click.echo()
        for row in rows:
            if row.note:
                click.echo(f"{row.case}: {row.note}")
    if wrong := [row for row in rows if row.disagrees]:
        raise click.ClickException(f"The answers differ from {wrong[0].peer} on {wrong[0].case}.")


def _number(value: float | None, template: str) -> str:
    return "" if value is None else template.format(value)
