"""Unweighted macropixel voting as it would best be written with other libraries."""

import importlib.util
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from mpxface._compute.threads import run_tasks
from mpxface._estimators.macropixel.grid import Grid

#: Returns, for each query row, the index of the nearest of some unit rows.
Search = Callable[[NDArray[np.float32], NDArray[np.float32]], NDArray[Any]]

#: Where two cosines are equal but for rounding, we share the vote and the peers pick one.
REQUIRED_VOTE_AGREEMENT = 0.98

# Similarities are made in pieces that the argmax still finds in cache.
_SIMILARITY_BYTES = 2**22


def vote_agreement(scores: NDArray[Any], votes: NDArray[Any]) -> float:
    """Return the share of a peer's votes that we gave to the same people."""
    return float(np.minimum(scores, votes).sum() / votes.sum())


def _numpy_search(queries: NDArray[np.float32], candidates: NDArray[np.float32]) -> NDArray[Any]:
    step = max(16, _SIMILARITY_BYTES // (4 * len(candidates)))
    starts = range(0, len(queries), step)
    return np.concatenate([(queries[i : i + step] @ candidates.T).argmax(axis=1) for i in starts])


def available_searches() -> dict[str, Search]:
    """Return NumPy's search, and FAISS's if it is installed."""
    searches: dict[str, Search] = {"NumPy matmul + argmax": _numpy_search}
    if importlib.util.find_spec("faiss"):
        import faiss

        def faiss_search(queries: NDArray[Any], candidates: NDArray[Any]) -> NDArray[Any]:
            faiss.omp_set_num_threads(1)
            return faiss.knn(queries, candidates, 1, faiss.METRIC_INNER_PRODUCT)[1][:, 0]

        searches["FAISS knn"] = faiss_search
    return searches


class PatchVoter:
    """Extracts patches and runs one search per location, with locations spread over threads."""

    def __init__(self, search: Search, grid: Grid, n_threads: int) -> None:
        self.search = search
        self.grid = grid
        self.n_threads = n_threads
        self._thread_pools = ThreadpoolController()

    def count_votes(
        self, gallery: NDArray[Any], people: NDArray[np.intp], probes: NDArray[Any]
    ) -> NDArray[np.intp]:
        """Return (n_probes, n_people) votes."""
        grid = self.grid
        queries, candidates = patches_of(probes, grid), unit_patches(gallery, grid)
        corners = list(itertools.product(grid.corners(0), grid.corners(1)))
        winners = np.empty((len(corners), len(probes)), np.intp)

        def search_location(location: int) -> None:
            nearest = self.search(*_window_at(queries, candidates, *corners[location], grid.shift))
            winners[location] = people[nearest % len(gallery)]

        # Threads over locations share out the argmax too, which BLAS's own threads would not.
        with self._thread_pools.limit(limits=1):
            run_tasks(search_location, range(len(corners)), self.n_threads)
        return np.array([np.bincount(column, minlength=people.max() + 1) for column in winners.T])


def patches_of(images: NDArray[Any], grid: Grid) -> NDArray[np.float32]:
    """View images as (top, left, image, patch row, patch column)."""
    windows = sliding_window_view(images.astype(np.float32), (grid.patch_size,) * 2, axis=(1, 2))
    return np.moveaxis(windows, 0, 2)


def unit_patches(images: NDArray[Any], grid: Grid) -> NDArray[np.float32]:
    """Extract (top, left, image, pixel) patches of unit length."""
    patches = np.ascontiguousarray(patches_of(images, grid))
    patches = patches.reshape(*patches.shape[:3], -1)
    patches *= (1 / np.maximum(np.sqrt(np.einsum("...i,...i", patches, patches)), 1e-15))[..., None]
    return patches


def windows_of(queries: NDArray[Any], candidates: NDArray[Any], grid: Grid) -> Iterator[Any]:
    """Yield each location's rows of probe patches, and of the gallery's by shift and image."""
    for top, left in itertools.product(grid.corners(0), grid.corners(1)):
        yield _window_at(queries, candidates, top, left, grid.shift)


def _window_at(queries: Any, candidates: Any, top: int, left: int, shift: int) -> tuple[Any, Any]:
    window = candidates[top - shift : top + shift + 1, left - shift : left + shift + 1]
    n_pixels = window.shape[-1]
    return queries[top, left].reshape(-1, n_pixels), window.reshape(-1, n_pixels)
