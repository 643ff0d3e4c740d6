"""Dot products between sets of rows, which are exact and quick for bytes."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.typing import Matrix
from mpxface.kernels.products_cpu import TILE_ROWS, multiply_by_few, multiply_bytes
from mpxface.kernels.simd import HAS_PAIR_MULTIPLY, aligned_empty

_TASK_PROBES, _FEW_ROWS = 64, 4


def has_fast_products(rows: NDArray[Any]) -> bool:
    """Tell whether rows of this type multiply faster than float64."""
    return HAS_PAIR_MULTIPLY and rows.dtype == np.uint8


class CentredRows:
    """A copy of some samples, and their `mean`."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self.rows = rows.copy()
        self.mean = rows.mean(axis=0, dtype=float)

    def __getstate__(self) -> dict[str, object]:
        return {"rows": self.rows, "mean": self.mean}

    def multiply(self, probes: NDArray[Any], n_jobs: int | None) -> tuple[Matrix, Matrix]:
        """Return the centred probes' (n_probes, n_rows) products, and their squared lengths."""
        if not (has_fast_products(self.rows) and has_fast_products(probes)):
            centred = probes - self.mean
            return centred @ self._centred.T, np.vecdot(centred, centred)
        products, squares = _multiply(probes, self._tiles, len(self.rows), count_threads(n_jobs))
        # A product with the mean is the mean of the products.
        with_mean = products.mean(axis=1)
        products -= with_mean[:, None]
        products -= self._with_mean - self._with_mean.mean()
        return products, squares - 2 * with_mean + self._with_mean.mean()

    @functools.cached_property
    def _centred(self) -> Matrix:
        return self.rows - self.mean

    @functools.cached_property
    def _with_mean(self) -> Matrix:
        return np.einsum("ij,j->i", self.rows, self.mean)

    @functools.cached_property
    def _tiles(self) -> NDArray[np.int32]:
        return _to_tiles(self.rows)


def byte_products(first: NDArray[np.uint8], second: NDArray[np.uint8], n_threads: int) -> Matrix:
    """Return ``first @ second.T``."""
    if len(first) < len(second):
        return byte_products(second, first, n_threads).T
    if len(second) <= _FEW_ROWS:
        products = np.empty((len(first), len(second)))
        multiply_by_few(np.ascontiguousarray(first), np.ascontiguousarray(second), products)
        return products
    if not has_fast_products(first):
        return first.astype(float) @ second.astype(float).T
    return _multiply(first, _to_tiles(second), len(second), n_threads)[0]


def _multiply(
    probes: NDArray[np.uint8], tiles: NDArray[np.int32], n_rows: int, n_threads: int
) -> tuple[Matrix, NDArray[np.int64]]:
    products = np.empty((len(probes), len(tiles) * TILE_ROWS))
    squares = np.empty(len(probes), np.int64)

    def work(part: slice) -> None:
        multiply_bytes(np.ascontiguousarray(probes[part]), tiles, products[part], squares[part])

    run_in_slices(work, len(probes), _TASK_PROBES, n_threads)
    return products[:, :n_rows], squares


def _to_tiles(rows: NDArray[np.uint8]) -> NDArray[np.int32]:
    n_rows, n_features = rows.shape
    n_tiles, n_pairs = math.ceil(n_rows / TILE_ROWS), math.ceil(n_features / 2)
    padded = np.zeros((n_tiles * TILE_ROWS, 2 * n_pairs), np.uint8)
    padded[:n_rows, :n_features] = rows
    pairs = padded.view(np.uint16).reshape(n_tiles, TILE_ROWS, n_pairs).swapaxes(1, 2)
    tiles = aligned_empty(pairs.shape, np.int32)
    tiles.view(np.int16)[:] = pairs.copy().view(np.uint8)
    return tiles
