"""The files that ``--report`` and ``--save-weights`` write."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpxface.exceptions import InputError

from .measures import Measures
from .tables import Row, Run, describe_methods, describe_run, list_failures, make_tables

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from mpxface._utils.typing import Classifier
    from mpxface.datasets import Split
    from mpxface.evaluation import Result


def check_report_path(path: Path) -> Path:
    """Return where to write a report, or raise if it cannot or must not be written there."""
    from mpxface._io.saving import FileKind, marked_with
    from mpxface.plot.report import MARK

    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {path} must end in .html or .htm.")
    return FileKind("a report", marked_with(MARK)).check_target(path)


def save_report(
    path: Path,
    run: Run,
    rows: list[Row],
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
        facts=describe_run(run),
        alerts=run["warnings"] + list_failures(run["failures"]),
        tables=make_tables(run, rows, measures),
        command=run["command"],
        settings=[
            *describe_methods(rows),
            ", ".join(f"{name} {version}" for name, version in run["versions"].items()),
        ],
        over=measures.interval,
    )


def save_weight_map(
    path: Path,
    estimators: dict[str, Classifier],
    images: NDArray[Any],
    labels: NDArray[Any],
    by_size: dict[int, list[Split]],
) -> None:
    """Save the map learned on the first split of the smallest gallery that is large enough."""
    from sklearn.base import clone

    from mpxface import MacropixelClassifier
    from mpxface._utils.validation import check_integer

    model = estimators.get("macropixel")
    if not isinstance(model, MacropixelClassifier) or model.weights != "learn":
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
