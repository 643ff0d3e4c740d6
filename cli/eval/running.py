"""Run ``mpxface eval``: load the data, evaluate each method in turn, and give the results."""

import contextlib
import functools
import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from numpy.typing import NDArray
from sklearn.base import clone

import mpxface
from mpxface._compute.distributed import connect
from mpxface._utils.opencv import import_opencv
from mpxface._utils.typing import Classifier
from mpxface._utils.validation import check_integer
from mpxface.datasets import Faces, Split
from mpxface.evaluation import Result, evaluate, summarise
from mpxface.evaluation._export import saving_scores, score_file_kind
from mpxface.evaluation._leaks import describe_blanks, describe_leaks

from .. import output
from .data import DataChoice
from .measures import Measures
from .methods import (
    describe_devices,
    make_estimators,
    merge_parameters,
    parameters_of,
    raise_if_failed,
    run_each,
)
from .printing import check_report_path, print_results, save_report
from .user_methods import send_local_modules


def run_eval(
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
    """Take the command's options. Those of neither data nor measures are estimators' parameters."""
    options["detect"] |= options["detector"] is not None
    options["detector"] = options["detector"] or ("yunet" if "sface" in methods else "cascade")
    data = DataChoice(**{field.name: options.pop(field.name) for field in fields(DataChoice)})
    measures = Measures(**{field.name: options.pop(field.name) for field in fields(Measures)})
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
        is_default = (
            click.get_current_context().get_parameter_source("methods") == ParameterSource.DEFAULT
        )
        if faces.are_embeddings and is_default:
            estimators = make_estimators(["sface"], parameters, seed)
        inputs = dict.fromkeys(estimators, images)
        if "sface" in estimators:
            inputs["sface"] = _input_for_network(estimators["sface"], faces, images)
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
            _save_weight_map(save_weights, estimators, images, labels, by_size)
        measure = functools.partial(
            evaluate,
            y=labels,
            splits=by_size,
            seed=seed,
            metrics=measures.metrics,
            scores=bool(scores),
            strangers=measures.strangers if measures.open_set else 0,
            timed=bool(report) or len(estimators) > 1,
            check_leaks=False,
            client=client,
        )
        people = sorted(set(labels.tolist()))
        saving = scores and saving_scores(scores, people, files, data.only_splits)
        with saving or contextlib.nullcontext() as save, contextlib.redirect_stdout(sys.stderr):

            def run_one(method: str, estimator: Classifier, **keywords: Any) -> list[Result]:
                return measure(estimator, inputs[method], **keywords)

            def keep(method: str, found: list[Result]) -> list[Result]:
                if not save:
                    return found
                save(method, found)
                return list(map(_without_scores, found))

            results, failures = run_each(estimators, run_one, progress, keep)

    rows = summarise(
        results,
        metrics=measures.metrics,
        open_set=measures.open_set,
        per_person=measures.per_person,
        ranks=measures.rank,
        far=measures.far,
        stranger_far=measures.stranger_far,
        over=measures.interval,
    )
    opencv = {"opencv": import_opencv().__version__} if data.detect else {}
    run = data.record(faces, seed) | {
        "interval": measures.interval,
        "strangers": measures.strangers if measures.open_set else None,
        "command": click.get_current_context().meta["mpxface.command"],
        "versions": output.versions() | opencv,
        "warnings": list(filter(None, notices)),
        "failures": failures,
        "results": [row | {"parameters": parameters_of(estimators[row["method"]])} for row in rows],
    }
    print_results(run, measures, output_format)
    if report:
        save_report(report, run, measures, results, (images, labels, files))
    raise_if_failed(failures, len(estimators))


def _input_for_network(estimator: Classifier, faces: Faces, images: NDArray[Any]) -> NDArray[Any]:
    """Return embeddings or aligned colour faces if there are any, and tell the estimator so."""
    if faces.are_embeddings:
        estimator.set_params(model="precomputed")
    # Distorted faces are to be the same for every method.
    elif faces.aligned is not None and images is faces.images:
        estimator.set_params(align=False)
        return faces.aligned
    return images


def _without_scores(result: Result) -> Result:
    """Free the scores, so that only one method's are in memory at a time."""
    return replace(result, outcomes=tuple(replace(each, scores=None) for each in result.outcomes))


def _save_weight_map(
    path: Path,
    estimators: dict[str, Classifier],
    images: NDArray[Any],
    labels: NDArray[Any],
    by_size: dict[int, list[Split]],
) -> None:
    """Save the map learned on the first split of the smallest gallery that is large enough."""
    model = estimators.get("macropixel")
    if not isinstance(model, mpxface.MacropixelClassifier) or model.weights != "learn":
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
