"""Kohonen's self-organising map."""

import math
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Seed
from mpxface._utils.validation import check_extent, check_integer, check_pixels, check_real
from mpxface.base import auto_init, check_vectors, unfitted_on_error
from mpxface.kernels import som_cpu
from mpxface.kernels.simd import aligned_empty

MAX_MAP_SIDE = 256
MAX_STEPS = 10**7

# About a tenth of a second's multiplications, after which Ctrl-C gets its turn.
_TRAINING_WORK = 2**30
#: The multiplications that are worth a thread.
SEARCH_WORK = 2**26
# Squared distances must stay within float32.
_LARGEST_VALUE = 1e15


@auto_init
class SelfOrganizingMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A grid of vectors that learns to cover the data, with neighbours staying alike.

    The nodes start as random samples. Each step takes the next sample of a shuffled pass, and pulls
    the nearest node and its neighbours towards it, by a Gaussian of their distance on the grid. The
    arithmetic is float32. See ``docs/som-gmm.md``.

    Parameters
    ----------
    map_size : int or (int, int), default=12
        The grid's rows and columns, at most 256 of each.
    n_steps : int, default=100_000
        At most ten million.
    learning_rate, final_learning_rate : float, default=0.5 and 0.01
        How far the nearest node moves towards a sample, as a share of the way. It falls
        geometrically from the first value to the second.
    sigma, final_sigma : float, default=None and 0.5
        The Gaussian's width in nodes, which falls in the same way. By default it starts at half the
        grid's longer side.
    random_state : int, RandomState or None, default=0
    n_jobs : int, optional
        Threads for `predict` and `transform`; by default, all cores. Training is sequential.

    Attributes
    ----------
    nodes_ : ndarray of shape (n_rows, n_columns, n_features)
    n_features_in_ : int

    See Also
    --------
    SOMEncoder, SOMHistogram : Describe an image by its windows' nearest nodes.

    Examples
    --------
    >>> line = np.linspace(0, 1, 100)[:, None]
    >>> som = SelfOrganizingMap((1, 4), n_steps=2000).fit(line)
    >>> np.abs(np.diff(som.predict([[0.1], [0.4], [0.6], [0.9]])))
    array([1, 1, 1], dtype=int32)
    """

    map_size: int | tuple[int, int] = 12
    _: KW_ONLY
    n_steps: int = 100_000
    learning_rate: float = 0.5
    final_learning_rate: float = 0.01
    sigma: float | None = None
    final_sigma: float = 0.5
    random_state: Seed = 0
    n_jobs: int | None = None

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        samples, random = self._check(X, reset=True), check_random_state(self.random_state)
        shape = check_extent("map_size", self.map_size, MAX_MAP_SIDE)
        n_steps = check_integer("n_steps", self.n_steps, 1, MAX_STEPS)
        sigma = max(shape) / 2 if self.sigma is None else self.sigma
        rates = _decay("learning_rate", self.learning_rate, self.final_learning_rate, 1, n_steps)
        sigmas = _decay("sigma", sigma, self.final_sigma, 1000, n_steps)
        count_threads(self.n_jobs)

        starts = samples[np.resize(random.permutation(len(samples)), shape)]
        passes = np.tile(np.arange(len(samples)), (math.ceil(n_steps / len(samples)), 1))
        order = np.random.default_rng(random.randint(2**31)).permuted(passes, axis=1).ravel()
        self.nodes_ = train_nodes(starts, samples, order[:n_steps], rates, sigmas)
        self._n_features_out = samples.shape[1]
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int32]:
        """Find each sample's nearest node.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of shape (n_samples,)
            The node's number, row * n_columns + column; the lowest of any that tie.
        """
        check_is_fitted(self)
        samples, nodes = self._check(X, reset=False), flat_nodes(self)
        starts, offsets = np.arange(0, samples.size, samples.shape[1]), np.arange(samples.shape[1])
        values, winners = samples.ravel(), np.empty(len(samples), np.int32)

        def work(part: slice) -> None:
            som_cpu.find_winners(values, starts[part], offsets, som_cpu.RAW, nodes, winners[part])

        step = max(64, SEARCH_WORK // nodes.size)
        run_in_slices(work, len(samples), step, count_threads(self.n_jobs))
        return winners

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Replace each sample by its nearest node.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)

        Returns
        -------
        ndarray of the same shape
        """
        winners = self.predict(X)
        return flat_nodes(self)[winners]

    def _check(self, X: ArrayLike, reset: bool) -> NDArray[np.float32]:
        (samples,) = check_vectors(self, X, reset=reset)
        check_pixels(samples, _LARGEST_VALUE, "Sample")
        return np.ascontiguousarray(samples, np.float32)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def flat_nodes(som: SelfOrganizingMap) -> NDArray[np.float32]:
    """Return a fitted map's nodes as rows."""
    return np.ascontiguousarray(som.nodes_, np.float32).reshape(-1, som.n_features_in_)


def train_nodes(
    nodes: NDArray[np.float32],
    samples: NDArray[np.float32],
    order: NDArray[np.int64],
    rates: NDArray[np.float64],
    sigmas: NDArray[np.float64],
) -> NDArray[np.float32]:
    """Return (n_rows, n_columns, n_features) nodes after a step for each sample in `order`."""
    n_rows, n_columns, n_features = nodes.shape
    n_blocks = math.ceil(n_rows * n_columns / som_cpu.BLOCK)
    blocks = aligned_empty((n_blocks, n_features, som_cpu.BLOCK), np.float32)
    blocks[:] = np.resize(nodes, (n_blocks, som_cpu.BLOCK, n_features)).swapaxes(1, 2)
    schedule = np.column_stack([rates, np.exp(-0.5 / sigmas**2)])
    for part in batch_slices(len(order), _TRAINING_WORK // blocks.size):
        som_cpu.train_map(samples, order[part], schedule[part], n_rows, n_columns, blocks)
    return np.resize(blocks.swapaxes(1, 2), nodes.shape)


def _decay(
    name: str, first: float, last: float, highest: float, n_steps: int
) -> NDArray[np.float64]:
    first = check_real(name, first, 1e-6, highest)
    last = check_real(f"final_{name}", last, 1e-6, highest)
    return first * np.exp(np.arange(n_steps) * (math.log(last / first) / n_steps))
