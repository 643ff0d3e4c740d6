"""Turn the ``--method`` names of ``mpxface eval`` into estimators."""

import functools
import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from mpxface._registry import METHODS
from mpxface.exceptions import InputError, MpxfaceError

from ..options import merge_settings

_IMPORTABLE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class MethodName(click.ParamType):
    """A registered method, ``all``, or ``package.module:Class``."""

    name = "method"

    def convert(self, value: str, param: Any, ctx: Any) -> str:
        """Check the option's text."""
        if value not in (*METHODS, "all") and not _IMPORTABLE.fullmatch(value):
            self.fail(
                f"{value!r} is not 'all', your own package.module:Class, or one of "
                f"{', '.join(METHODS)}.",
                param,
                ctx,
            )
        return value

    def shell_complete(self, ctx: Any, param: Any, incomplete: str) -> list[CompletionItem]:
        """Offer the registered names."""
        return click.Choice([*METHODS, "all"]).shell_complete(ctx, param, incomplete)


def merge_parameters(
    shortcuts: dict[str, Any], settings: tuple[tuple[str, Any], ...]
) -> dict[str, Any]:
    """Join the options that stand for parameters with those of ``--set``."""
    parameters = {name: value for name, value in shortcuts.items() if value is not None}
    if (word := parameters.get("weights", "").lower()) in ("none", "learn"):
        parameters["weights"] = None if word == "none" else word
    return merge_settings([*parameters.items(), *settings])


def make_estimators(names: Iterable[str], parameters: dict[str, Any], seed: int) -> dict[str, Any]:
    """Give each method those of the parameters that it has."""
    methods = dict.fromkeys(
        each for name in names for each in (METHODS if name == "all" else [name])
    )
    estimators = {
        method: METHODS[method].make() if method in METHODS else _make_own(method, parameters)
        for method in methods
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


def send_own_modules() -> None:
    """Have the modules imported from the current folder travel to workers, which lack them."""
    import cloudpickle

    here = Path.cwd()
    for name, module in list(sys.modules.items()):
        places = here / f"{name}.py", here / name / "__init__.py"
        if name != "mpxface" and Path(getattr(module, "__file__", None) or "") in places:
            cloudpickle.register_pickle_by_value(module)


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Return an estimator's parameters. A plain class with `fit` and `predict` has none."""
    return estimator.get_params() if hasattr(estimator, "set_params") else {}


def describe_devices(estimators: dict[str, Any], device: Any) -> str | None:
    """Say which methods cannot use the device that was asked for."""
    others = [name for name, each in estimators.items() if "device" not in parameters_of(each)]
    if device in (None, "cpu") or not others:
        return None
    return f"These methods have no device parameter, and run on the CPU: {', '.join(others)}."


def describe_error(error: BaseException, method: str) -> str:
    """Put an error in one line, with the place where it left the user's own module."""
    text = " ".join(str(error).split())
    if isinstance(error, MpxfaceError):
        return text
    module = method.partition(":")[0].removesuffix(".py")
    places = [
        f" ({Path(frame.f_code.co_filename).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == module
    ]
    return f"{type(error).__name__}: {text}".removesuffix(": ") + "".join(places[-1:])


def _make_own(method: str, parameters: dict[str, Any]) -> Any:
    from sklearn.base import clone

    from mpxface.evaluation._answers import check_classifier

    found = _find(method)
    try:
        if inspect.isclass(found) and hasattr(found, "fit"):
            found = found(**_required_arguments(found, parameters))
        elif not hasattr(found, "fit"):
            raise InputError("It has no fit method, and a classifier is needed.")
        check_classifier(found)
        return clone(found, safe=False)
    except Exception as error:
        raise InputError(f"Cannot use {method}: {describe_error(error, method)}") from error


def _required_arguments(kind: type, parameters: dict[str, Any]) -> dict[str, Any]:
    required = [
        name
        for name, each in inspect.signature(kind).parameters.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if missing := [name for name in required if name not in parameters]:
        raise InputError(f"Its {missing[0]} has no default. Give it one, or --set it.")
    return {name: parameters[name] for name in required}


def _find(method: str) -> Any:
    module_name, _, name = method.partition(":")
    module_name = module_name.removesuffix(".py")
    # A console script, unlike `python -m`, does not look in the current folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, here)
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if f"{module_name}.".startswith(f"{missing}."):
            raise InputError(
                f"There is no module {module_name} in this folder or installed. Run the command "
                "from its folder, or add that to PYTHONPATH."
            ) from error
        raise InputError(f"Cannot import {module_name}: {describe_error(error, method)}") from error
    try:
        return functools.reduce(getattr, name.split("."), module)
    except AttributeError as error:
        others = [key for key, each in vars(module).items() if hasattr(each, "predict")]
        remedy = f"It has {', '.join(others)}" if others else "Check the spelling"
        raise InputError(f"The module {module_name} has no {name}. {remedy}.") from error
