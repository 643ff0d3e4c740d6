"""Fit a small diagonal Gaussian mixture to each person's samples."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel
from mpxface.kernels.typing import In1D, In2D, Out2D, Out3D

_K_MEANS_ROUNDS, _EM_ROUNDS = 10, 20
_TOLERANCE = 1e-3
# A component with less than this of a sample is dropped.
_LEAST_MASS = 1e-10

type Doubles = NDArray[np.float64]


@kernel()
def fit_mixtures(
    samples: In2D[np.float64],
    bounds: In1D[np.int64],
    floors: In1D[np.float64],
    weights: Out2D[np.float64],
    means: Out3D[np.float64],
    variances: Out3D[np.float64],
) -> None:
    """Run k-means from each person's most distant samples, and then EM.

    Parameters
    ----------
    samples : ndarray of shape (n_samples, n_features)
    bounds : ndarray of shape (n_people + 1,)
        Where each person's samples start and end.
    floors : ndarray of shape (n_features,)
        The least variances, all positive.
    weights : ndarray of shape (n_people, n_components)
        Zero for a component that a person has too few distinct samples to fill.
    means, variances : ndarray of shape (n_people, n_components, n_features)
    """
    for person in range(len(bounds) - 1):
        own = samples[bounds[person] : bounds[person + 1]]
        mixture = weights[person], means[person], variances[person]
        shares = np.zeros((len(own), weights.shape[1]))
        _seed(own, means[person])
        for _ in range(_K_MEANS_ROUNDS):
            if not _assign(own, means[person], shares):
                break
            _maximise(own, shares, floors, *mixture)
        previous = -math.inf
        for _ in range(_EM_ROUNDS):
            _maximise(own, shares, floors, *mixture)
            likelihood = _expect(own, shares, *mixture)
            if abs(likelihood - previous) < _TOLERANCE:
                break
            previous = likelihood


@register_jitable
def _squared_distance(first: Doubles, second: Doubles) -> float:
    total = 0.0
    for j in range(len(first)):
        total += (first[j] - second[j]) ** 2
    return total


@register_jitable
def _seed(own: Doubles, means: Doubles) -> None:
    """Start from one end of the longest pair, and add whichever sample is farthest from those."""
    chosen, longest = 0, 0.0
    for i in range(len(own)):
        for other in range(i + 1, len(own)):
            length = _squared_distance(own[i], own[other])
            if length > longest:
                chosen, longest = i, length
    for k in range(len(means)):
        for j in range(own.shape[1]):
            means[k, j] = own[chosen, j]
        longest = 0.0
        for i in range(len(own)):
            length = _nearest(own[i], means[: k + 1])[1]
            if length > longest:
                chosen, longest = i, length


@register_jitable
def _nearest(sample: Doubles, means: Doubles) -> tuple[int, float]:
    nearest, least = 0, math.inf
    for k in range(len(means)):
        distance = _squared_distance(sample, means[k])
        if distance < least:
            nearest, least = k, distance
    return nearest, least


@register_jitable
def _assign(own: Doubles, means: Doubles, shares: Doubles) -> bool:
    """Give each sample wholly to its nearest mean, and tell whether any has moved."""
    has_moved = False
    for i in range(len(own)):
        nearest = _nearest(own[i], means)[0]
        has_moved |= shares[i, nearest] == 0
        for k in range(len(means)):
            shares[i, k] = k == nearest
    return has_moved


@register_jitable
def _maximise(
    own: Doubles,
    shares: Doubles,
    floors: Doubles,
    weights: Doubles,
    means: Doubles,
    variances: Doubles,
) -> None:
    for k in range(len(weights)):
        mass, mean, variance = 0.0, means[k], variances[k]
        for i in range(len(own)):
            mass += shares[i, k]
        weights[k] = mass / len(own) if mass > _LEAST_MASS else 0
        variance[:] = 0
        if weights[k]:
            mean[:] = 0
            for i in range(len(own)):
                for j in range(len(mean)):
                    mean[j] += shares[i, k] / mass * own[i, j]
            for i in range(len(own)):
                for j in range(len(mean)):
                    variance[j] += shares[i, k] / mass * (own[i, j] - mean[j]) ** 2
        for j in range(len(mean)):
            variance[j] = max(variance[j], floors[j])


@register_jitable
def _expect(
    own: Doubles, shares: Doubles, weights: Doubles, means: Doubles, variances: Doubles
) -> float:
    """Share each sample among the components, and return the mean log-likelihood, shifted."""
    for k in range(len(weights)):
        log_peak = np.log(weights[k])
        for j in range(own.shape[1]):
            log_peak -= 0.5 * math.log(variances[k, j])
        for i in range(len(own)):
            spread = 0.0
            for j in range(own.shape[1]):
                spread += (own[i, j] - means[k, j]) ** 2 / variances[k, j]
            shares[i, k] = log_peak - 0.5 * spread
    total = 0.0
    for logs in shares:
        log_sum = -math.inf
        for k in range(len(logs)):
            log_sum = np.logaddexp(log_sum, logs[k])
        for k in range(len(logs)):
            logs[k] = math.exp(logs[k] - log_sum)
        total += log_sum
    return total / len(own)
