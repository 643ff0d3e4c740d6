"""Macropixel matching by matrix products, in NumPy and in PyTorch."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mpxface._compute.threads import limit_blas, run_tasks
from mpxface._estimators.fused.channels import CHANNELS, View, make_views
from mpxface._estimators.macropixel.grid import Grid
from mpxface._utils.batches import batch_slices

from .classifiers import PeerClassifier
from .features import Array

type _Patches = NDArray[np.float32]

# Similarities are made in batches that the argmax still finds in cache.
_BATCH_SIMILARITIES = 2**20
_TORCH_SIMILARITIES = 2**28


def _numpy_search(queries: _Patches, candidates: _Patches) -> NDArray[np.intp]:
    batches = batch_slices(len(queries), max(16, _BATCH_SIMILARITIES // len(candidates)))
    return np.concatenate([(queries[batch] @ candidates.T).argmax(axis=1) for batch in batches])


def count_votes_by_torch(
    gallery: Array, people: NDArray[np.intp], probes: Array, grid: Grid, device: str
) -> NDArray[np.float32]:
    """Count unweighted votes with a batched matrix product for each row of locations."""
    import torch

    size, shift, stride = grid.patch_size, grid.shift, grid.stride[1]

    def patches(images: Array) -> torch.Tensor:
        """Return (top, left, image, pixel)."""
        windows = torch.tensor(images, device=device).float().unfold(1, size, 1).unfold(2, size, 1)
        return windows.permute(1, 2, 0, 3, 4).flatten(3)

    candidates, queries = torch.nn.functional.normalize(patches(gallery), dim=3), patches(probes)
    owners, n_columns = torch.tensor(people, device=device), grid.shape[1]
    batch_size = max(1, _TORCH_SIMILARITIES // (n_columns * grid.n_shifts * len(gallery)))
    votes = torch.zeros((len(probes), people.max() + 1), device=device)
    for top in grid.corners(0):
        windows = candidates[top - shift : top + shift + 1].unfold(1, 2 * shift + 1, stride)
        windows = windows.permute(1, 0, 4, 2, 3).reshape(n_columns, -1, size * size)
        row = queries[top, shift::stride][:n_columns]
        for batch in batch_slices(len(probes), batch_size):
            nearest = torch.bmm(row[:, batch], windows.mT).argmax(dim=2).T
            winners = owners[nearest % len(gallery)]
            votes[batch].scatter_add_(1, winners, votes.new_ones(winners.shape))
    return votes.cpu().numpy()


@dataclass(eq=False)
class NumPyMacropixels(PeerClassifier):
    """The method of Li's thesis, with the parameters of `MacropixelClassifier`."""

    patch_size: int = 4
    shift: int = 2
    stride: int = 1
    weights: str | None = "learn"
    n_jobs: int = 1

    def _fit(self, gallery: Array) -> None:
        self.grid_ = Grid.checked(gallery.shape[1:], self.patch_size, self.shift, self.stride)
        self.patches_ = _unit_patches(gallery, self.grid_)
        self.weights_ = self._learn_weights(gallery) if self.weights else None

    def _learn_weights(self, gallery: Array) -> Array:
        sizes, random = np.bincount(self.people_), np.random.default_rng(0)
        templates = self.starts_ + random.integers(sizes, size=(100, len(sizes)))
        own = templates[:, self.people_]
        counts = [
            (np.take_along_axis(cosines.T, own, 0) >= cosines.T[templates].max(axis=1)).sum(axis=1)
            for cosines in _best_cosines(gallery, self.patches_, self.grid_)
        ]
        # Each template matches itself.
        right = np.array(counts) - len(sizes)
        return (right / right.max(axis=0)).mean(axis=1)

    def _score(self, probes: Array) -> Array:
        queries, corners = _patches_of(probes, self.grid_), _corners(self.grid_)
        nearest = np.empty((len(corners), len(probes)), np.intp)

        def search(location: int) -> None:
            rows = _rows_at(queries, self.patches_, *corners[location], self.shift)
            nearest[location] = _numpy_search(*rows)

        # Threads over locations share out the argmax too, which BLAS's own threads would not.
        with limit_blas(1):
            run_tasks(search, range(len(corners)), self.n_jobs)
        winners = self.people_[nearest.T % len(self.people_)]
        return np.array([np.bincount(own, self.weights_, len(self.classes_)) for own in winners])


class NumPyFusedMacropixels(PeerClassifier):
    """The fused method on our own filters, likewise, with fixed weights for the channels."""

    def _fit(self, gallery: Array) -> None:
        self.channels_ = []
        is_other = self.people_[:, None] != self.people_
        for view in make_views(CHANNELS, gallery.shape[1:], shrink=True, pad=True, mirror=True):
            pixels = view.render(gallery)
            patches = _unit_patches(np.concatenate([pixels, pixels[:, :, ::-1]]), view.grid)
            locations = []
            for distances in self._distances(view, pixels, patches):
                penalties = ((is_other / np.square(np.square(distances))).mean(axis=1)) ** 0.05
                np.fill_diagonal(distances, np.inf)
                true = self._votes(distances * penalties)[range(len(gallery)), self.people_]
                locations.append((penalties, np.mean(true**2) ** 1.25))
            self.channels_.append((view, patches, locations))

    def _score(self, probes: Array) -> Array:
        scores = np.zeros((len(probes), len(self.classes_)))
        for view, patches, locations in self.channels_:
            share = view.channel.prior / sum(weight for _, weight in locations)
            found = self._distances(view, view.render(probes), patches)
            for distances, (penalties, weight) in zip(found, locations, strict=True):
                scores += share * weight * self._votes(distances * penalties)
        return scores

    def _distances(self, view: View, pixels: Array, patches: Array) -> Iterator[Array]:
        for cosines in _best_cosines(pixels, patches, view.grid):
            yield 1.01 - cosines.reshape(len(pixels), 2, -1).max(axis=1)

    def _votes(self, distances: Array) -> Array:
        votes = 1 / np.square(np.square(np.minimum.reduceat(distances, self.starts_, axis=1)))
        return votes / np.linalg.norm(votes, axis=1, keepdims=True)


def _best_cosines(probes: Array, patches: Array, grid: Grid) -> Iterator[Array]:
    """Yield (n_probes, n_images) for each location."""
    unit_probes = _unit_patches(probes, grid)
    for top, left in _corners(grid):
        queries, candidates = _rows_at(unit_probes, patches, top, left, grid.shift)
        yield (queries @ candidates.T).reshape(len(queries), grid.n_shifts, -1).max(axis=1)


def _patches_of(images: Array, grid: Grid) -> NDArray[np.float32]:
    """View images as (top, left, image, patch row, patch column)."""
    windows = sliding_window_view(images.astype(np.float32), (grid.patch_size,) * 2, axis=(1, 2))
    return np.moveaxis(windows, 0, 2)


def _unit_patches(images: Array, grid: Grid) -> NDArray[np.float32]:
    """Extract (top, left, image, pixel) patches of unit length."""
    patches = np.ascontiguousarray(_patches_of(images, grid))
    patches = patches.reshape(*patches.shape[:3], -1)
    patches *= (1 / np.maximum(np.sqrt(np.einsum("...i,...i", patches, patches)), 1e-15))[..., None]
    return patches


def _corners(grid: Grid) -> list[tuple[int, int]]:
    return list(itertools.product(grid.corners(0), grid.corners(1)))


def _rows_at(
    queries: _Patches, candidates: _Patches, top: int, left: int, shift: int
) -> tuple[_Patches, _Patches]:
    """Return a location's rows of probe patches, and of the gallery's by shift and image."""
    window = candidates[top - shift : top + shift + 1, left - shift : left + shift + 1]
    n_pixels = window.shape[-1]
    return queries[top, left].reshape(-1, n_pixels), window.reshape(-1, n_pixels)
