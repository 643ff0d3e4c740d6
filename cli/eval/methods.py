"""Turn the ``--method`` names of ``mpxface eval`` into estimators, and run them."""

from collections.abc import Callable, Iterable
from typing import Any

import click

from mpxface._registry import METHODS, NAMED_METHODS
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Classifier
from mpxface.exceptions import InputError

from .. import output
from ..options import merge_settings
from .tables import list_failures
from .user_methods import describe_error, import_classifier


def merge_parameters(
    shortcuts: dict[str, Any], settings: tuple[tuple[str, object], ...]
) -> dict[str, Any]:
    """Join the options that stand for parameters with those of ``--set``."""
    parameters = {name: value for name, value in shortcuts.items() if value is not None}
    if (word := parameters.get("weights", "").lower()) in ("none", "learn"):
        parameters["weights"] = None if word == "none" else word
    return merge_settings([*parameters.items(), *settings])


def make_estimators(
    names: Iterable[str], parameters: dict[str, object], seed: int
) -> dict[str, Classifier]:
    """Give each method those of the parameters that it has."""
    methods = dict.fromkeys(
        each for name in names for each in (METHODS if name == "all" else [name])
    )
    estimators = {
        name: NAMED_METHODS[name].make()
        if name in NAMED_METHODS
        else import_classifier(name, parameters)
        for name in methods
    }
    known = {name for estimator in estimators.values() for name in parameters_of(estimator)}
    # Any method can be run with these: --jobs also reads photos, and the CPU is the default.
    harmless = {"n_jobs", "device"} if parameters.get("device") == "cpu" else {"n_jobs"}
    if unknown := sorted(parameters.keys() - known - harmless):
        if unknown[0] == "device":
            raise click.UsageError(
                f"There are no CUDA kernels for {' or '.join(estimators)}. Leave --device out."
            )
        choice = f"Choose from {', '.join(sorted(known))}" if known else "Leave it out"
        raise click.UsageError(
            f"{unknown[0]} is not a parameter of {' or '.join(estimators)}. {choice}."
        )
    for estimator in estimators.values():
        own = parameters_of(estimator)
        seeds = {name: seed for name in own if name.split("__")[-1] == "random_state"}
        if wanted := seeds | {name: parameters[name] for name in parameters.keys() & own}:
            estimator.set_params(**wanted)
    return estimators


def parameters_of(estimator: Classifier) -> dict[str, object]:
    """Return an estimator's parameters. A plain class with `fit` and `predict` has none."""
    return estimator.get_params() if hasattr(estimator, "set_params") else {}


def describe_devices(estimators: dict[str, Classifier], device: object) -> str | None:
    """Say which methods cannot use the device that was asked for."""
    others = [name for name, each in estimators.items() if "device" not in parameters_of(each)]
    if device in (None, "cpu") or not others:
        return None
    return f"These methods have no device parameter, and run on the CPU: {', '.join(others)}."


def run_each[Found](
    estimators: dict[str, Classifier],
    measure: Callable[..., Found],
    progress: ProgressCallback,
    keep: Callable[[str, Found], Found] = lambda _, found: found,
) -> tuple[dict[str, Found], dict[str, str]]:
    """Return what to `keep` of the methods that ran, and why the others did not."""
    results, failures, is_alone = {}, {}, len(estimators) == 1
    for method, estimator in estimators.items():

        def report(stage: str, fraction: float, method: str = method) -> None:
            progress(stage if is_alone else f"{method}: {stage}", fraction)

        try:
            found = measure(method, estimator, progress=report)
        except (Exception, SystemExit) as error:
            if is_alone and method in NAMED_METHODS:
                raise
            failures[method] = describe_error(error, method)
            if is_alone:
                raise InputError(*list_failures(failures)) from error
            output.warn(list_failures(failures)[-1])
        else:
            results[method] = keep(method, found)
    if not results:
        raise InputError(f"All {len(failures)} methods failed.")
    return results, failures


def raise_if_failed(failures: dict[str, str], n_methods: int) -> None:
    """End the command with an error if any method failed, once the others' results are out."""
    if failures:
        raise InputError(f"{len(failures)} of {n_methods} methods failed: {', '.join(failures)}.")
