"""Run the methods of ``mpxface eval`` in turn, so that one's failure costs no other's results."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mpxface._registry import METHODS
from mpxface._utils.progress import ProgressCallback
from mpxface.exceptions import InputError

from .. import output
from . import methods as eval_methods
from .tables import list_failures

if TYPE_CHECKING:
    from mpxface.evaluation import Result


def run_each(
    estimators: dict[str, Any],
    measure: Callable[[Any, ProgressCallback], list[Result]],
    save: Callable[[str, list[Result]], list[Result]],
    progress: ProgressCallback,
) -> tuple[dict[str, list[Result]], dict[str, str]]:
    """Return the results of the methods that ran, and why the others did not."""
    results, failures, is_alone = {}, {}, len(estimators) == 1
    for method, estimator in estimators.items():

        def report(stage: str, fraction: float, method: str = method) -> None:
            progress(stage if is_alone else f"{method}: {stage}", fraction)

        try:
            results[method] = measure(estimator, report)
        except (Exception, SystemExit) as error:
            if is_alone and method in METHODS:
                raise
            failures[method] = eval_methods.describe_error(error, method)
            if is_alone:
                raise InputError(*list_failures(failures)) from error
            output.warn(list_failures(failures)[-1])
        else:
            results[method] = save(method, results[method])
    if not results:
        raise InputError(f"All {len(failures)} methods failed.")
    return results, failures
