"""Run ``mpxface eval --pairs``, and give its results."""

import contextlib
import functools
import math
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from mpxface._utils.typing import Classifier
from mpxface.evaluation._summary import FAR
from mpxface.pairs import PairResult, Pairs, PairVerifier, evaluate_pairs, load_pairs

from .. import output
from .methods import make_estimators, merge_parameters, parameters_of, raise_if_failed, run_each
from .printing import check_report_path, print_tables
from .tables import (
    Row,
    Run,
    TextTable,
    describe_methods,
    describe_settings,
    list_failures,
    list_parameters,
)

_PARAMETERS = "stride", "patch_size", "shift", "weights", "n_jobs", "device"
_OTHER_OPTIONS = (
    *("db", "pairs", "train_pairs", "detect", "detector", "size", "smoothing"),
    *("methods", "settings", "seed", "metrics", "far", "report", "output_format"),
)


def run_pairs(**options: Any) -> None:
    """Take the command's options, and refuse those that are about identification."""
    context = click.get_current_context()
    given = {
        name for name in options if context.get_parameter_source(name) != ParameterSource.DEFAULT
    }
    for option in context.command.params:
        if option.name in given - {*_PARAMETERS, *_OTHER_OPTIONS}:
            raise click.UsageError(f"{option.opts[0]} does not apply to --pairs. Leave it out.")
    if not options["pairs"]:
        raise click.UsageError("--train-pairs needs --pairs to test on.")
    report = options["report"] and check_report_path(options["report"])
    methods = options["methods"] if "methods" in given else ["fused"]
    parameters = merge_parameters(
        {name: options[name] for name in _PARAMETERS}, options["settings"]
    )
    with contextlib.redirect_stdout(sys.stderr):
        estimators = make_estimators(methods, parameters, options["seed"])
    detect = options["detect"] or options["detector"] is not None
    detector = options["detector"] or ("yunet" if "sface" in methods else "cascade")
    source = options["db"] if "db" in given else None

    with output.show_progress() as progress, output.announce_compilation():
        with output.count_omissions():
            pairs = load_pairs(
                options["pairs"],
                source,
                training=options["train_pairs"],
                image_shape=options["size"] if isinstance(options["size"], tuple) else None,
                smoothing=options["smoothing"],
                detect=detect,
                detector=detector,
                n_jobs=options["n_jobs"],
                progress=progress,
            )

        def measure(_: str, estimator: Classifier, **keywords: Any) -> PairResult:
            verifier = PairVerifier(estimator, n_jobs=options["n_jobs"])
            return evaluate_pairs(verifier, pairs, **keywords)

        with contextlib.redirect_stdout(sys.stderr):
            results, failures = run_each(estimators, measure, progress)

    rates = options["far"] or FAR
    run = {
        "dataset": source,
        "lists": list(map(str, options["pairs"])),
        "training_lists": list(map(str, options["train_pairs"])),
        **_count(pairs),
        "smoothing": options["smoothing"],
        "detect": detect,
        "detector": detector if detect else None,
        "seed": options["seed"],
        "command": context.meta["mpxface.command"],
        "versions": output.versions(),
        "failures": failures,
        "results": [
            {"method": name, **_figures(own, rates), "parameters": parameters_of(estimators[name])}
            for name, own in results.items()
        ],
    }
    _print(run, options["output_format"])
    if report:
        _save_report(report, run, results)
    raise_if_failed(failures, len(estimators))


def _count(pairs: Pairs) -> dict[str, object]:
    is_tested, (height, width) = pairs.folds >= 0, pairs.images.shape[1:]
    return {
        "images": len(pairs.images),
        "size": f"{width}x{height}",
        "pairs": int(is_tested.sum()),
        "matching_pairs": int(pairs.same[is_tested].sum()),
        "folds": len(set(pairs.folds[is_tested].tolist())),
    }


def _figures(result: PairResult, rates: Sequence[float]) -> Row:
    curve = result.verification
    accepts = (100 * curve.true_accepts_at(rates)).tolist()
    return {
        "accuracy_percent": 100 - result.error_percent,
        "error_percent": result.error_percent,
        "standard_error": result.standard_error,
        "auc": curve.auc,
        "eer_percent": 100 * curve.equal_error_rate,
        "tar_percent": {
            f"{rate:g}": None if math.isnan(share) else share
            for rate, share in zip(rates, accepts, strict=True)
        },
        "fold_errors": result.fold_errors.tolist(),
        "seconds": result.seconds,
    }


def _describe(run: Run) -> list[str]:
    found = {None: "", "cascade": ", cropped to detected faces", "yunet": ", aligned by YuNet"}
    learned = f"learning from {', '.join(run['training_lists'])}"
    return [
        f"Data: {run['dataset'] or 'beside the list'}, {run['images']} images at {run['size']}"
        + found[run["detector"]],
        f"Pairs: {', '.join(run['lists'])}, {run['pairs']} of which {run['matching_pairs']} match, "
        + (learned if run["training_lists"] else f"in {run['folds']} folds"),
    ]


def _table(run: Run) -> TextTable:
    rows = [
        {
            "method": row["method"],
            "accuracy %": f"{row['accuracy_percent']:.2f} ± {row['standard_error']:.2f}",
            "AUC": f"{row['auc']:.4f}",
            "EER %": f"{row['eer_percent']:.2f}",
            **{
                f"TAR % at {100 * float(rate):g}%": "unresolved" if tar is None else f"{tar:.2f}"
                for rate, tar in row["tar_percent"].items()
            },
            "seconds": f"{row['seconds']:.2f}",
        }
        for row in run["results"]
    ]
    notes = [
        "± is the standard error. No fold's threshold, or anything else, was learned from it.",
        "TAR is the share of matching pairs accepted at a rate of false accepts.",
    ]
    if None in run["results"][0]["tar_percent"].values():
        n_differing = run["pairs"] - run["matching_pairs"]
        notes.append(f"{n_differing} pairs of two people cannot resolve the lower rates.")
    return TextTable("Pairs", rows, notes)


def _print(run: Run, output_format: str) -> None:
    if output_format == "json":
        output.print_json(run)
    elif output_format == "csv":
        output.print_csv(list(map(functools.partial(_csv_columns, run), run["results"])))
    else:
        print_tables(_describe(run) + describe_methods(run), [_table(run)], output_format)


def _csv_columns(run: Run, row: Row) -> Row:
    return (
        {key: value for key, value in row.items() if not isinstance(value, dict | list)}
        | {f"tar_percent_at_{rate}": share for rate, share in row["tar_percent"].items()}
        | {key: run[key] for key in ("dataset", "pairs", "folds", "size", "detector")}
        | {"parameters": list_parameters(row)}
    )


def _save_report(path: Path, run: Run, results: dict[str, PairResult]) -> None:
    from mpxface.plot.report import write_curves_report

    write_curves_report(
        path,
        {name: result.verification for name, result in results.items()},
        title=f"Pair verification on {run['dataset'] or run['lists'][0]}",
        facts=_describe(run),
        alerts=list_failures(run["failures"]),
        tables=[_table(run)],
        command=run["command"],
        settings=describe_settings(run),
    )
