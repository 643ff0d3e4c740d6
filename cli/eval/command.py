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
from . import methods as eval_methods
from .data import DataChoice, data_options
from .files import SCORE_MARKS, check_target, saving_scores
from .measures import Measures, measure_options
from .output import print_results, save_report
from .running import run_each

if TYPE_CHECKING:
    from mpxface.datasets import Split
    from mpxface.evaluation import Result

# Click would break these names at their hyphens.
_METHOD_LIST = textwrap.fill(f"Methods: {', '.join(METHODS)}", 76, break_on_hyphens=False)
_FILE = click.Path(dir_okay=False, path_type=Path)


class _Recorded(click.Command):
    """Keeps its arguments as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["mpxface.command"] = shlex.join(["mpxface", "eval", *args])
        return super().parse_args(ctx, args)


@click.command("eval", cls=_Recorded, epilog=f"\b\n{_METHOD_LIST}")
@data_options
@click.option(
    "--method",
    "methods",
    type=eval_methods.MethodName(),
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
    settings: tuple[tuple[str, Any], ...],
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
    from mpxface.evaluation._leaks import describe_blanks, describe_leaks

    data, measures = _take(DataChoice, options), _take(Measures, options)
    if measures.interval == "splits" and not data.is_resampled:
        raise click.UsageError(
            "--interval splits needs splits that resample one set. Leave it out."
        )
    scores = scores and check_target(scores, "--scores", SCORE_MARKS)
    if report:
        from mpxface.plot.report import MARK

        report = check_target(report, "--report", {".html": MARK, ".htm": MARK})
    parameters = eval_methods.merge_parameters(options, settings)
    # What a user's estimator prints must not land among the results.
    with contextlib.redirect_stdout(sys.stderr):
        estimators = eval_methods.make_estimators(methods, parameters, seed)
    with (
        connect(scheduler) as client,
        output.show_progress() as progress,
        output.announce_compilation(),
    ):
        if client:
            eval_methods.send_own_modules()
        faces, by_size = data.load(seed, parameters.get("n_jobs"), progress)
        images, labels, by_size = data.disturb(faces, by_size, seed)
        files = faces.files * (len(images) // len(faces.images))
        splits = [split for own in by_size.values() for split in own]
        measures.settle(labels, splits, for_report=bool(report))
        notices = [
            describe_leaks(images, labels, splits, files),
            # Detection has already named the photos that it left blank.
            None if data.detect else describe_blanks(faces.images, faces.files),
            eval_methods.describe_devices(estimators, parameters.get("device")),
        ]
        for notice in filter(None, notices):
            output.warn(notice)
        if save_weights:
            _save_weights(save_weights, estimators, images, labels, by_size)

        def measure(estimator: Any, progress: ProgressCallback) -> list[Result]:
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

        with saving_scores(scores, labels, files, data.only_splits) as save:
            results, failures = run_each(estimators, measure, save, progress)

    rows = [
        row | {"parameters": eval_methods.parameters_of(estimators[row["method"]])}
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


def _take(kind: Any, options: dict[str, Any]) -> Any:
    return kind(**{field.name: options.pop(field.name) for field in fields(kind)})


def _versions(uses_opencv: bool) -> dict[str, str]:
    from mpxface._utils.opencv import import_opencv

    return output.versions() | ({"opencv": import_opencv().__version__} if uses_opencv else {})


def _save_weights(
    path: Path,
    estimators: dict[str, Any],
    images: Any,
    labels: Any,
    by_size: dict[int, list[Split]],
) -> None:
    from sklearn.base import clone

    from mpxface._utils.validation import check_integer

    model = estimators.get("macropixel")
    if model is None or model.weights != "learn":
        raise click.UsageError("--save-weights needs --method macropixel with learned weights.")
    templates = check_integer("weight_images", model.weight_images, 1)
    size = next((size for size in by_size if size > templates), None)
    if size is None:
        raise click.UsageError(
            f"--save-weights needs a --train of at least {templates + 1} to learn from."
        )
    gallery = by_size[size][0].gallery
    clone(model).fit(images[gallery], labels[gallery]).save_weights(path)
    click.echo(f"Saved the weights learned from {size} images per person to {path}.", err=True)
