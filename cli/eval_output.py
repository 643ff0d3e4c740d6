"""Print the results of ``mpxface eval``."""

from typing import Any

import click

from . import output

# These say how a result was computed, and cannot change it.
_UNLISTED_PARAMETERS = ("image_shape", "n_jobs", "device")


def print_results(
    run: dict[str, Any], estimators: dict[str, Any], rows: list[dict[str, Any]], output_format: str
) -> None:
    """Print a row for each method and gallery size, with what is needed to run them again."""
    from mpxface.opencv import import_opencv

    if output_format == "json":
        opencv = {"opencv": import_opencv().__version__} if run["detect"] else {}
        output.print_json(run | {"versions": output.versions() | opencv, "results": rows})
    elif output_format == "csv":
        columns = ("method", "train", "splits", "error_percent", "error_std", "seconds")
        output.print_csv(
            [
                {key: row[key] for key in columns}
                | {key: run[key] for key in ("dataset", "size", "seed")}
                | {"parameters": _describe(estimators[row["method"]])}
                | {key: run[key] for key in ("detect", "protocol", "people", "smoothing", "probes")}
                | {"split_errors": _list_errors(row)}
                | {key: run[key] for key in ("every", "distort", "distort_images")}
                for row in rows
            ]
        )
    else:
        _print_table(run, estimators, rows)


def _list_errors(row: dict[str, Any]) -> str:
    return " ".join(f"{error:.2f}" for error in row["split_errors"])


def _describe(estimator: Any) -> str:
    return " ".join(
        f"{name}={value}"
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] not in _UNLISTED_PARAMETERS
    )


def _print_table(
    run: dict[str, Any], estimators: dict[str, Any], rows: list[dict[str, Any]]
) -> None:
    is_random = isinstance(run["splits"], int)
    splits = (
        f"random, seed {run['seed']}"
        if is_random
        else run["protocol"] or run["splits"] or f"fixed, with probes from {run['probes']}"
    )
    data = "{dataset}, {images} images of {people} people at {size}".format(**run)
    click.echo(f"Data: {data}{', cropped to detected faces' if run['detect'] else ''}")
    if numbers := run["only_splits"]:
        is_range = 1 < len(numbers) == numbers[-1] - numbers[0] + 1
        splits += f", only {numbers[0]}-{numbers[-1]}" if is_range else f", only {numbers}"
    click.echo(f"Splits: {splits}")
    if run["distort"]:
        chosen = run["distort_images"]
        click.echo(
            f"Distorted: {run['distort']}, in {f'images {chosen}' if chosen else 'the probes'}"
        )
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
            | (
                {"error % by subset": _list_errors(row)}
                if run["protocol"] == "lighting-subsets"
                else {}
            )
            for row in rows
        ]
    )
