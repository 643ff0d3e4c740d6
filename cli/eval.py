"""``mpxface eval``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mpxface.methods import METHODS

from . import output
from .options import Numbers, Setting, Size, Stride, format_option

if TYPE_CHECKING:
    from mpxface.datasets import Faces, Split

# These say how a result was computed, and cannot change it.
_UNLISTED_PARAMETERS = ("image_shape", "n_jobs", "device")


@click.command("eval")
@click.option(
    "--db",
    default="orl",
    show_default=True,
    metavar="NAME|PATH",
    help="A name from 'mpxface datasets', a folder per person, a zip of one, a CSV list of paths "
    "and names, a .npz or a .mat.",
)
@click.option("--detect", is_flag=True, help="Replace each photo by its largest face, at 64x64.")
@click.option(
    "--size",
    type=Size(),
    help="Resize the images, or 'native'. [default: 32x32 for orl, else native]",
)
@click.option(
    "--method",
    "methods",
    type=click.Choice(list(METHODS)),
    multiple=True,
    default=["macropixel"],
    show_default=True,
    help="Repeat it to compare methods on the same splits.",
)
@click.option(
    "--train",
    type=Numbers(),
    multiple=True,
    help="Gallery images per person. [default: 2-8, or the sizes in the split files]",
)
@click.option(
    "--splits",
    default="10",
    show_default=True,
    metavar="COUNT|PATH",
    help="How many random splits, or Cai's split files.",
)
@click.option(
    "--protocol",
    type=click.Choice(["ten-fold", "one-image"]),
    help="A paper's own splits, instead of --train and --splits.",
)
@click.option("--only-splits", type=Numbers(), help="Run only these of them, such as 21-50.")
@click.option("--stride", type=Stride(), help="The step between patches; 4 is the original method.")
@click.option("--patch-size", type=click.IntRange(1), help="The side of a patch.")
@click.option("--shift", type=click.IntRange(0), help="How far a patch may move to find its match.")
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
    db: str,
    detect: bool,
    size: tuple[int, int] | str | None,
    methods: tuple[str, ...],
    train: tuple[list[int], ...],
    splits: str,
    protocol: str | None,
    only_splits: list[int] | None,
    save_weights: Path | None,
    settings: tuple[tuple[str, Any], ...],
    seed: int,
    output_format: str,
    **shortcuts: Any,
) -> None:
    """Measure identification error over splits into gallery and probes.

    \b
    Examples:
      mpxface eval --db orl --stride 1
      mpxface eval --db photos/ --size 48x48 --train 2,5
      mpxface eval --db orl --size native --protocol ten-fold --method som-gmm
      mpxface eval --db list.csv --detect --method fused
      mpxface eval --db Yale_32x32.mat --splits Yale_splits.zip --weights none
    """
    from mpxface.datasets import load, make_splits, protocol_splits
    from mpxface.evaluation import evaluate
    from mpxface.opencv import import_opencv

    has_splits = (
        click.get_current_context().get_parameter_source("splits") != ParameterSource.DEFAULT
    )
    if protocol and (train or has_splits):
        raise click.UsageError("--protocol makes its own splits. Leave out --train and --splits.")
    parameters = _merge_parameters(shortcuts, settings)
    estimators = _make_estimators(methods, parameters, seed)
    split_source = int(splits) if splits.strip().isdecimal() else splits
    with output.show_progress() as progress, output.announce_compilation():
        image_shape, n_jobs = _image_shape(db, size), parameters.get("n_jobs")
        faces = load(db, image_shape=image_shape, detect=detect, n_jobs=n_jobs, progress=progress)
        if protocol:
            by_size = protocol_splits(faces.target, protocol)
        else:
            by_size = make_splits(faces.target, set().union(*train) or None, split_source, seed)
        if only_splits:
            by_size = _select_splits(by_size, only_splits)
        if save_weights:
            _save_weights(save_weights, estimators, faces, by_size)
        rows = [
            {
                "method": method,
                "train": result.train,
                "splits": result.splits,
                "error_percent": result.error_percent,
                "error_std": result.error_std,
                "seconds": round(result.seconds, 3),
                "split_errors": result.split_errors,
                "parameters": estimator.get_params(deep=False),
            }
            for method, estimator in estimators.items()
            for result in evaluate(
                estimator, faces.images, faces.target, splits=by_size, progress=progress
            )
        ]

    height, width = faces.images.shape[1:]
    run = {
        "dataset": db,
        "source": str(faces.source),
        "images": len(faces.images),
        "people": len(set(faces.target.tolist())),
        "size": f"{width}x{height}",
        "splits": None if protocol else split_source,
        "protocol": protocol,
        "only_splits": only_splits,
        "seed": seed,
        "detect": detect,
    }
    if output_format == "json":
        versions = output.versions() | ({"opencv": import_opencv().__version__} if detect else {})
        output.print_json(run | {"versions": versions, "results": rows})
    elif output_format == "csv":
        columns = ("method", "train", "splits", "error_percent", "error_std", "seconds")
        context = {key: run[key] for key in ("dataset", "size", "seed")}
        output.print_csv(
            [
                {key: row[key] for key in columns}
                | context
                | {"parameters": _describe(estimators[row["method"]]), "detect": detect}
                | {"protocol": protocol}
                for row in rows
            ]
        )
    else:
        _print_table(run, estimators, rows)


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
    estimators = {method: METHODS[method].load()() for method in methods}
    known = {name for estimator in estimators.values() for name in estimator.get_params()}
    # A method without a device runs on the CPU.
    known |= {"device"} if parameters.get("device") == "cpu" else set()
    if unknown := sorted(parameters.keys() - known):
        raise click.UsageError(
            f"{unknown[0]} is not a parameter of {' or '.join(estimators)}. Choose from "
            f"{', '.join(sorted(known))}."
        )
    wanted = {"random_state": seed} | parameters
    for estimator in estimators.values():
        estimator.set_params(
            **{name: wanted[name] for name in wanted.keys() & estimator.get_params()}
        )
    return estimators


def _image_shape(db: str, size: tuple[int, int] | str | None) -> tuple[int, int] | None:
    from mpxface.datasets import REGISTRY

    if size is None and db in REGISTRY and (default := REGISTRY[db].default_size):
        return default[1], default[0]
    return size if isinstance(size, tuple) else None


def _select_splits(by_size: dict[int, list[Split]], numbers: list[int]) -> dict[int, list[Split]]:
    if numbers[-1] > (n_splits := min(map(len, by_size.values()))):
        raise click.UsageError(
            f"--only-splits names {numbers[-1]}, but there are {n_splits} splits."
        )
    return {size: [each[number - 1] for number in numbers] for size, each in by_size.items()}


def _save_weights(
    path: Path,
    estimators: dict[str, Any],
    faces: Faces,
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
    clone(model).fit(faces.images[gallery], faces.target[gallery]).save_weights(path)
    click.echo(f"Saved the weights learned from {size} images per person to {path}.", err=True)


def _describe(estimator: Any) -> str:
    parameters = estimator.get_params(deep=False)
    return " ".join(
        f"{name}={value}" for name, value in parameters.items() if name not in _UNLISTED_PARAMETERS
    )


def _print_table(
    run: dict[str, Any], estimators: dict[str, Any], rows: list[dict[str, Any]]
) -> None:
    is_random = isinstance(run["splits"], int)
    splits = f"random, seed {run['seed']}" if is_random else run["protocol"] or run["splits"]
    data = "{dataset}, {images} images of {people} people at {size}".format(**run)
    click.echo(f"Data: {data}{', cropped to detected faces' if run['detect'] else ''}")
    if numbers := run["only_splits"]:
        is_range = 1 < len(numbers) == numbers[-1] - numbers[0] + 1
        splits += f", only {numbers[0]}-{numbers[-1]}" if is_range else f", only {numbers}"
    click.echo(f"Splits: {splits}")
    for method, estimator in estimators.items():
        click.echo(f"{method}: {_describe(estimator)}")
    click.echo()
    output.print_table(
        [
            {
                "method": row["method"],
                "images per person": str(row["train"]),
                "splits": str(row["splits"]),
                "error %": f"{row['error_percent']:.2f} ± {row['error_std']:.2f}",
                "seconds": f"{row['seconds']:.2f}",
            }
            for row in rows
        ]
    )
