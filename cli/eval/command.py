"""``mpxface eval``."""

import contextlib
import shlex
import sys
import textwrap
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpxface._registry import METHODS
from mpxface._utils.progress import ProgressCallback
from mpxface.exceptions import InputError

from .. import output
from ..options import (
    Setting,
    Stride,
    jobs_option,
    paper_format_option,
    scheduler_option,
    seed_option,
)
from .data import DataChoice, data_options
from .files import check_report_path, save_report, save_weight_map
from .measures import Measures, measure_options
from .methods import MethodName, describe_devices, make_estimators, merge_parameters, parameters_of
from .printing import print_results
from .running import run_each
from .user_methods import send_local_modules

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

    from mpxface._utils.typing import Classifier
    from mpxface.evaluation import Result

# Click would break these names at their hyphens.
_METHOD_LIST = textwrap.fill(f"Methods: {', '.join(METHODS)}", 76, break_on_hyphens=False)
_FILE = click.Path(dir_okay=False, path_type=Path)


class _RecordingCommand(click.Command):
    """Keeps its arguments as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["mpxface.command"] = shlex.join(["mpxface", "eval", *args])
        return super().parse_args(ctx, args)


@click.command("eval", cls=_RecordingCommand, epilog=f"\b\n{_METHOD_LIST}")
@data_options
@click.option(
    "--method",
    "methods",
    type=MethodName(),
    metavar="NAME|all|MODULE:CLASS",
    multiple=True,
    default=["macropixel"],
    show_default=True,
    help="One listed below, all of them, or your own classifier. Repeat it to compare methods "
    "with the first, on the same splits.",
)
@click.option("--stride", type=Stride(), help="The step between patches; 4 is the original method.")
@click.option("--patch-size", type=click.IntRange(1), help="The side of a patch.")
@click.option(
    "--shift", type=click.IntRange(0), help="How far a patch, or a gallery image, may move."
)
@click.option("--weights", metavar="learn|none|FILE", help="What each location's vote is worth.")
@click.option(
    "--save-weights",
    type=_FILE,
    help="Save the map learned on the first split of the smallest gallery, for --weights.",
)
@click.option("--set", "settings", type=Setting(), multiple=True, help="Any estimator parameter.")
@seed_option
@jobs_option
@click.option("--device", help="Where the kernels run. [default: cpu]")
@scheduler_option
@measure_options
@click.option("--scores", type=_FILE, help="Save every probe's scores as .csv or .npz.")
@click.option("--report", type=_FILE, help="Write an HTML page of tables, curves and mistakes.")
@paper_format_option
def eval_command(
    methods: tuple[str, ...],
    save_weights: Path | None,
    settings: tuple[tuple[str, object], ...],
    seed: int,
    scheduler: str | None,
    scores: Path | None,
    report: Path | None,
    output_format: str,
    **options: Any,
) -> None:
    """Measure identification error over splits into gallery and probes.

    \b
    Examples:
      mpxface eval --db orl --stride 1
      mpxface eval --db photos/ --size 48x48 --train 2,5
      mpxface eval --db orl --size native --protocol ten-fold --method som-gmm
      mpxface eval --gallery gallery.csv --probes probes.csv --size 30x40 --method dense-lbp
      mpxface eval --db list.csv --detect --method fused
      mpxface eval --db Yale_32x32.mat --splits Yale_splits.zip --weights none
      mpxface eval --method all --train 3 --format markdown
      mpxface eval --method fused --method my_module:MyClassifier --report out.html
    """
    from mpxface._compute.distributed import connect
    from mpxface.evaluation import evaluate
    from mpxface.evaluation._export import saving_scores, score_file_kind
    from mpxface.evaluation._leaks import describe_blanks, describe_leaks

    data, measures = _take(DataChoice, options), _take(Measures, options)
    if measures.interval == "splits" and not data.is_resampled:
        raise click.UsageError(
            "--interval splits needs splits that resample one set. Leave it out."
        )
    if scores:
        score_file_kind(scores).check_target(scores)
    report = report and check_report_path(report)
    parameters = merge_parameters(options, settings)
    # What a user's estimator prints must not land among the results.
    with contextlib.redirect_stdout(sys.stderr):
        estimators = make_estimators(methods, parameters, seed)
    with (
        connect(scheduler) as client,
        output.show_progress() as progress,
        output.announce_compilation(),
    ):
        if client:
            send_local_modules()
        faces, by_size = data.load(seed, parameters.get("n_jobs"), progress)
        images, labels, by_size = data.apply_distortions(faces, by_size, seed)
        files = faces.files * (len(images) // len(faces.images))
        splits = [split for own in by_size.values() for split in own]
        measures.resolve(labels, splits, for_report=bool(report))
        # Once for all the methods, and with file names, which `evaluate` lacks.
        notices = [
            describe_leaks(images, labels, splits, files),
            # Detection has already named the photos that it left blank.
            None if data.detect else describe_blanks(faces.images, faces.files),
            describe_devices(estimators, parameters.get("device")),
        ]
        for notice in filter(None, notices):
            output.warn(notice)
        if save_weights:
            save_weight_map(save_weights, estimators, images, labels, by_size)

        def measure(estimator: Classifier, progress: ProgressCallback) -> list[Result]:
            with contextlib.redirect_stdout(sys.stderr):
                return evaluate(
                    estimator,
                    images,
                    labels,
                    splits=by_size,
                    seed=seed,
                    metrics=measures.metrics,
                    scores=bool(scores),
                    strangers=measures.strangers if measures.open_set else 0,
                    timed=bool(report) or len(estimators) > 1,
                    check_leaks=False,
                    client=client,
                    progress=progress,
                )

        people = sorted(set(labels.tolist()))
        saving = scores and saving_scores(scores, people, files, data.only_splits)
        with saving or contextlib.nullcontext() as save:
            results, failures = run_each(estimators, measure, save, progress)

    rows = [
        row | {"parameters": parameters_of(estimators[row["method"]])}
        for row in measures.rows(results)
    ]
    run = data.record(faces, seed) | {
        "interval": measures.interval,
        "strangers": measures.strangers if measures.open_set else None,
        "command": click.get_current_context().meta["mpxface.command"],
        "versions": _versions(data.detect),
        "warnings": list(filter(None, notices)),
        "failures": failures,
    }
    print_results(run, rows, measures, output_format)
    if report:
        save_report(report, run, rows, measures, results, (images, labels, files))
    if failures:
        raise InputError(
            f"{len(failures)} of {len(estimators)} methods failed: {', '.join(failures)}."
        )


def _take[T: DataclassInstance](kind: type[T], options: dict[str, Any]) -> T:
    """Move the options that are fields of a dataclass into an instance of it."""
    return kind(**{field.name: options.pop(field.name) for field in fields(kind)})


def _versions(uses_opencv: bool) -> dict[str, str]:
    from mpxface._utils.opencv import import_opencv

    return output.versions() | ({"opencv": import_opencv().__version__} if uses_opencv else {})
