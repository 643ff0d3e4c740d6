"""``mpxface eval``."""

from __future__ import annotations

from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpxface.methods import METHODS

from . import output
from .eval_data import DataChoice, data_options
from .eval_output import print_results
from .options import Setting, Stride, format_option

if TYPE_CHECKING:
    from mpxface.datasets import Split


@click.command("eval")
@data_options
@click.option(
    "--method",
    "methods",
    type=click.Choice(list(METHODS)),
    multiple=True,
    default=["macropixel"],
    show_default=True,
    help="Repeat it to compare methods on the same splits.",
)
@click.option("--stride", type=Stride(), help="The step between patches; 4 is the original method.")
@click.option("--patch-size", type=click.IntRange(1), help="The side of a patch.")
@click.option(
    "--shift", type=click.IntRange(0), help="How far a patch, or a gallery image, may move."
)
@click.option("--weights", metavar="learn|none|FILE", help="What each location's vote is worth.")
@click.option(
    "--save-weights",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save the map learned on the first split of the smallest gallery, for --weights.",
)
@click.option("--set", "settings", type=Setting(), multiple=True, help="Any estimator parameter.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Seeds the splits and the estimators.",
)
@click.option("--jobs", "n_jobs", type=int, help="Threads. [default: all cores]")
@click.option("--device", help="Where the kernels run. [default: cpu]")
@format_option
def eval_command(
    methods: tuple[str, ...],
    save_weights: Path | None,
    settings: tuple[tuple[str, Any], ...],
    seed: int,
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
    """
    from mpxface.evaluation import evaluate

    data = DataChoice(**{field.name: options.pop(field.name) for field in fields(DataChoice)})
    parameters = _merge_parameters(options, settings)
    estimators = _make_estimators(methods, parameters, seed)
    with output.show_progress() as progress, output.announce_compilation():
        faces, by_size = data.load(seed, parameters.get("n_jobs"), progress)
        images, labels, by_size = data.disturb(faces, by_size, seed)
        if save_weights:
            _save_weights(save_weights, estimators, images, labels, by_size)
        rows = [
            {
                "method": method,
                "train": result.train,
                "splits": result.splits,
                "error_percent": result.error_percent,
                "error_std": result.error_std,
                "seconds": round(result.seconds, 3),
                "split_errors": result.split_errors,
                "parameters": estimator.get_params(),
            }
            for method, estimator in estimators.items()
            for result in evaluate(estimator, images, labels, splits=by_size, progress=progress)
        ]

    print_results(data.record(faces, seed), estimators, rows, output_format)


def _merge_parameters(
    shortcuts: dict[str, Any], settings: tuple[tuple[str, Any], ...]
) -> dict[str, Any]:
    parameters = {name: value for name, value in shortcuts.items() if value is not None}
    if (word := parameters.get("weights", "").lower()) in ("none", "learn"):
        parameters["weights"] = None if word == "none" else word
    for name, value in settings:
        if parameters.setdefault(name, value) != value:
            raise click.UsageError(f"{name} is given twice, with different values. Keep one.")
    return parameters


def _make_estimators(
    methods: tuple[str, ...], parameters: dict[str, Any], seed: int
) -> dict[str, Any]:
    """Give each method those of the parameters that it has."""
    estimators = {method: METHODS[method].make() for method in methods}
    known = {name for estimator in estimators.values() for name in estimator.get_params()}
    # A method without a device runs on the CPU.
    known |= {"device"} if parameters.get("device") == "cpu" else set()
    if unknown := sorted(parameters.keys() - known):
        raise click.UsageError(
            f"{unknown[0]} is not a parameter of {' or '.join(estimators)}. Choose from "
            f"{', '.join(sorted(known))}."
        )
    wanted = {"random_state": seed, "estimator__random_state": seed} | parameters
    for estimator in estimators.values():
        estimator.set_params(
            **{name: wanted[name] for name in wanted.keys() & estimator.get_params()}
        )
    return estimators


def _save_weights(
    path: Path,
    estimators: dict[str, Any],
    images: Any,
    labels: Any,
    by_size: dict[int, list[Split]],
) -> None:
    from sklearn.base import clone

    from mpxface.validation import check_integer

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
