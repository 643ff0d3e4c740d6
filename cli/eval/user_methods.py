"""Import the classifier that ``--method package.module:Class`` names."""

import functools
import importlib
import inspect
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path

from sklearn.base import clone

from mpxface._utils.typing import Classifier
from mpxface.evaluation._classifiers import check_classifier
from mpxface.exceptions import InputError, MpxfaceError


def import_classifier(method: str, parameters: Mapping[str, object]) -> Classifier:
    """Return an instance, made with those of the parameters that have no default."""
    found = _find(method)
    try:
        if not hasattr(found, "fit"):
            raise InputError("It has no fit method, and a classifier is needed.")
        if inspect.isclass(found):
            found = found(**_required_arguments(found, parameters))
        check_classifier(found)
        return clone(found, safe=False)
    except Exception as error:
        raise InputError(f"Cannot use {method}: {describe_error(error, method)}") from error


def send_local_modules() -> None:
    """Have the modules imported from the current folder travel to workers, which lack them."""
    import cloudpickle

    here = Path.cwd()
    for name, module in list(sys.modules.items()):
        places = here / f"{name}.py", here / name / "__init__.py"
        if name != "mpxface" and Path(getattr(module, "__file__", None) or "") in places:
            cloudpickle.register_pickle_by_value(module)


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


def _required_arguments(kind: type, parameters: Mapping[str, object]) -> dict[str, object]:
    required = [
        name
        for name, each in inspect.signature(kind).parameters.items()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if missing := [name for name in required if name not in parameters]:
        raise InputError(f"Its {missing[0]} has no default. Give it one, or --set it.")
    return {name: parameters[name] for name in required}


def _find(method: str) -> object:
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
