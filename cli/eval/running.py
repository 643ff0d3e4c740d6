"""Run the methods of ``mpxface eval`` in turn, so that one's failure costs no other's results."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from mpxface._registry import METHODS
from mpxface._utils.progress import ProgressCallback
from mpxface.exceptions import InputError

from .. import output
from .tables import list_failures
from .user_methods import describe_error

if TYPE_CHECKING:
    from mpxface._utils.typing import Classifier
    from mpxface.evaluation import Result


def run_each(
    estimators: dict[str, Classifier],
    measure: Callable[[Classifier, ProgressCallback], list[Result]],
    save_scores: Callable[[str, list[Result]], None] | None,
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
            failures[method] = describe_error(error, method)
            if is_alone:
                raise InputError(*list_failures(failures)) from error
            output.warn(list_failures(failures)[-1])
        else:
            if save_scores:
                save_scores(method, results[method])
                results[method] = [_without_scores(result) for result in results[method]]
    if not results:
        raise InputError(f"All {len(failures)} methods failed.")
    return results, failures


def _without_scores(result: Result) -> Result:
    """Free the scores, so that only one method's are in memory at a time."""
    return replace(result, outcomes=tuple(replace(each, scores=None) for each in result.outcomes))
