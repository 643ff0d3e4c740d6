"""Weight the channels: by how well they identify the gallery's own images, or as given."""

import reprlib
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from mpxface._estimators.fused.channels import POOLED, PRIORS, View
from mpxface._estimators.fused.learning import LeaveOneOut
from mpxface._estimators.macropixel.weight_maps import check_weights
from mpxface.exceptions import InputError

#: What scores are multiplied by to give log-odds, until the gallery shows otherwise.
PRIOR_SHARPNESS = 40.0
#: How much log-likelihood it costs to move a weight by 1 from its prior.
PRIOR_STRENGTH = 3.0
#: The same for the pooled channel, which a few faces show to be better than it is.
POOLED_STRENGTH = 300.0


def weigh_channels(
    results: Sequence[LeaveOneOut], priors: NDArray[np.float64], names: Sequence[str]
) -> NDArray[np.float64]:
    """Find the weights under which the channels' summed scores best predict the true people.

    This is a multinomial logistic regression with one non-negative coefficient per channel, pulled
    towards the priors so that a handful of images cannot move it far. The coefficients turn the
    channels' scores into log-odds.
    """
    truth = np.arange(len(results[0].truth)), results[0].truth
    scores = PRIOR_SHARPNESS * np.stack([result.scores for result in results])
    strengths = np.array([POOLED_STRENGTH if name == POOLED else PRIOR_STRENGTH for name in names])

    def loss_and_gradient(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        # einsum, since BLAS may add in another order on another number of threads.
        log_odds = log_softmax(np.einsum("c,cip->ip", weights, scores), axis=1)
        residuals = np.exp(log_odds)
        residuals[truth] -= 1
        deviations = weights - priors
        return (
            (strengths * np.square(deviations)).sum() - log_odds[truth].sum(),
            2 * strengths * deviations + np.einsum("ip,cip->c", residuals, scores),
        )

    # Above zero, so that even a gallery that predicts nothing still ranks its people.
    bounds = [(prior / 1000, None) for prior in priors]
    found = minimize(loss_and_gradient, priors, jac=True, method="L-BFGS-B", bounds=bounds)
    return PRIOR_SHARPNESS * found.x


def check_weighting(name: str, value: object) -> None:
    """Raise unless `value` is of a kind that `weights` and `channel_weights` take."""
    if not (isinstance(value, Mapping | None) or (isinstance(value, str) and value == "learn")):
        raise InputError(
            f"{name} must be 'learn', None or a dict like another model's {name}_, not "
            f"{reprlib.repr(value)}."
        )


def channel_shares(
    given: str | Mapping[str, float] | None, names: Sequence[str]
) -> NDArray[np.float64]:
    """Return the weights in a dict, or else the priors, scaled to sum to 1."""
    if isinstance(given, Mapping):
        unstated = {POOLED: 0.0} if POOLED in names else {}
        shares = _in_order("channel_weights", unstated | dict(given), names)
        if not (
            all(isinstance(s, Real) and 0 <= float(s) < np.inf for s in shares) and any(shares)
        ):
            raise InputError("channel_weights must be finite, non-negative and not all zero.")
    else:
        shares = [PRIORS[name] for name in names]
    return np.divide(shares, np.sum(shares, dtype=float))


def location_weights(
    given: str | Mapping[str, ArrayLike] | None, views: Sequence[View]
) -> list[NDArray[np.float64]]:
    """Return the maps in a dict, or else equal weights, flattened and scaled to sum to 1."""
    if isinstance(given, Mapping):
        stated = _in_order("weights", given, [view.name for view in views])
        maps = [_check_map(each, view) for each, view in zip(stated, views, strict=True)]
    else:
        maps = [np.ones(view.grid.shape) for view in views]
    return [each.ravel() / each.sum() for each in maps]


def _check_map(given: ArrayLike, view: View) -> NDArray[np.float64]:
    name = f"weights[{view.name!r}]"
    try:
        weights = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers.") from error
    if weights.shape != view.grid.shape:
        raise InputError(
            f"{name} has shape {weights.shape}, but {view.grid.shape} is needed. Take it from a "
            "model with the same image size, pad and shrink."
        )
    try:
        return check_weights(weights, view.grid)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _in_order[Entry](name: str, given: Mapping[str, Entry], names: Sequence[str]) -> list[Entry]:
    if set(given) != set(names):
        raise InputError(f"{name} must have one entry for each of the channels {', '.join(names)}.")
    return [given[name] for name in names]
