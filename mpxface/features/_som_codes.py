"""Describe an image by the nodes that its windows fall on."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from mpxface._compute.threads import count_threads
from mpxface._utils.typing import Seed
from mpxface._utils.validation import check_extent, check_real
from mpxface.base import auto_init
from mpxface.features._base import ImageDescriptor, number_cells
from mpxface.features._som import MAX_MAP_SIDE, SelfOrganizingMap, flat_nodes
from mpxface.features._windows import Windows


@auto_init
class SOMEncoder(ImageDescriptor):
    """Replace each window of an image by the mean of its nearest node, as Lenc and Král do.

    At 92x112 the defaults give 644 values, and a second map makes those 42. See
    ``docs/som-gmm.md``.

    Parameters
    ----------
    map_size : int or (int, int), default=12
        The map's rows and columns.
    second_map_size : int or (int, int), optional
        Take the values as a small image, and encode that in the same way with another map.
    window : int or (int, int), default=5
        A window's height and width, at most 64.
    step : int or (int, int), default=4
        How far apart windows are, down and across.
    n_steps : int, default=100_000
        How many random windows each map is trained on.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    maps_ : list of SelfOrganizingMap
    output_shape_ : (int, int)
        The rows and columns that an image's values come from.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    SOMHistogram : Counts the nearest nodes in cells.
    SelfOrganizingMap : The map alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> SOMEncoder(12, 10).fit_transform(load_orl().images[:3]).shape
    (3, 42)
    """

    map_size: int | tuple[int, int] = 12
    second_map_size: int | tuple[int, int] | None = None
    _: KW_ONLY
    window: int | tuple[int, int] = 5
    step: int | tuple[int, int] = 4
    n_steps: int = 100_000
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        random = check_random_state(self.random_state)
        self._windows = [Windows.checked(self.image_shape_, self.window, self.step)]
        sizes = [self.map_size]
        if self.second_map_size is not None:
            sizes.append(check_extent("second_map_size", self.second_map_size, MAX_MAP_SIDE))
            grid, subject = self._windows[0].grid, "the first map's output, which is"
            self._windows.append(Windows.checked(grid, self.window, self.step, subject=subject))
        self.maps_: list[SelfOrganizingMap] = []
        for windows, size in zip(self._windows, sizes, strict=True):
            som = SelfOrganizingMap(size, n_steps=self.n_steps, n_jobs=self.n_jobs)
            self.maps_.append(windows.train(som, self._describe(levels), random))
        self.output_shape_ = self._windows[-1].grid
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[Any]:
        """Pass images through the maps that have been trained so far."""
        for windows, som in zip(self._windows, self.maps_, strict=False):
            brightness, n_windows = flat_nodes(som).mean(axis=1), math.prod(windows.grid)
            rows = windows.encode(
                som, levels, brightness.take, n_windows, count_threads(self.n_jobs)
            )
            levels = rows.reshape(-1, *windows.grid)
        return levels


@auto_init
class SOMHistogram(ImageDescriptor):
    """Count which nodes win the contrast-normalised windows in each cell of an image.

    Each window is given to its nearest node of a self-organising map. The features are the square
    roots of the counts, divided so that each image's have unit length. See ``docs/som-gmm.md``.

    Parameters
    ----------
    map_size : int or (int, int), default=10
        The map's rows and columns.
    cells : int or (int, int), default=(4, 3)
        The rows and columns of cells.
    window : int or (int, int), default=5
        A window's height and width, at most 64.
    step : int or (int, int), default=2
        How far apart windows are, down and across.
    damping : float, default=100.0
        A window x becomes (x - mean) / sqrt(variance + damping), so that noise in flat areas stays
        small. It is in grey levels squared.
    n_steps : int, default=50_000
        How many random windows the map is trained on.
    random_state, image_shape, n_jobs
        As in `SOMEncoder`.

    Attributes
    ----------
    map_ : SelfOrganizingMap
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    SOMEncoder : Keeps a value for each window.
    SelfOrganizingMap : The map alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> SOMHistogram().fit_transform(load_orl().images[:3]).shape
    (3, 1200)
    """

    map_size: int | tuple[int, int] = 10
    cells: int | tuple[int, int] = (4, 3)
    _: KW_ONLY
    window: int | tuple[int, int] = 5
    step: int | tuple[int, int] = 2
    damping: float = 100.0
    n_steps: int = 50_000
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        damping = check_real("damping", self.damping, 1e-3, 1e6)
        self._windows = Windows.checked(self.image_shape_, self.window, self.step, damping)
        cells = number_cells(self.cells, self._windows.grid, self.image_shape_, "windows")
        som = SelfOrganizingMap(self.map_size, n_steps=self.n_steps, n_jobs=self.n_jobs)
        self.map_ = self._windows.train(som, levels, check_random_state(self.random_state))
        n_nodes = len(flat_nodes(self.map_))
        self._first_bins = cells * n_nodes
        return int(cells.max() + 1) * n_nodes

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        n_bins = self._n_features_out

        def count(winners: NDArray[np.int32]) -> NDArray[np.float64]:
            bins = winners + self._first_bins + n_bins * np.arange(len(winners))[:, None]
            counts = np.bincount(bins.ravel(), minlength=len(winners) * n_bins)
            return np.sqrt(counts.reshape(-1, n_bins) / winners.shape[1])

        return self._windows.encode(self.map_, levels, count, n_bins, count_threads(self.n_jobs))
