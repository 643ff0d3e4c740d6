"""Compare probes with a gallery, a block of probes and a band of locations at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.kernels.macropixel_cpu import match_kernel
from mpxface.kernels.macropixel_plan import Plan
from mpxface.kernels.simd import LANES, aligned_empty
from mpxface.macropixel.grid import Grid
from mpxface.macropixel.pixels import Pixels, can_pair, inverse_patch_norms, to_blocks, to_planes
from mpxface.parallel import run_tasks
from mpxface.progress import Meter

# Tall bands read the gallery fewer times. These limit a band's table, and its delay of Ctrl-C.
_BAND_BYTES = 2**23
_BAND_COMPARISONS = 2 * 10**9

#: Takes a table (see `mpxface.kernels.macropixel_cpu`), its probes and its locations.
TableReader = Callable[[NDArray[np.float32], slice, slice], None]


class PackedGallery:
    """Gallery images, laid out for the matching kernel.

    Parameters
    ----------
    pixels : ndarray of shape (n_images, height, width)
        From `to_pixels`, with each group's images next to each other.
    grid : Grid
    group_sizes : ndarray, optional
        The number of images in each group. By default every image is its own group.
    """

    def __init__(
        self, pixels: Pixels, grid: Grid, group_sizes: NDArray[np.intp] | None = None
    ) -> None:
        self.pixels = pixels
        self.grid = grid
        sizes = np.ones(len(pixels), np.int64) if group_sizes is None else group_sizes
        self.group_starts = starts_of(sizes)
        self._inverse_norms = inverse_patch_norms(pixels, grid.patch_size)
        self._planes: dict[bool, NDArray[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # The derived arrays are eight times the size of the pixels, and quick to remake.
        return type(self), (self.pixels, self.grid, np.diff(self.group_starts))

    def scan(self, probes: Pixels, read: TableReader, n_threads: int, meter: Meter) -> None:
        """Compare every probe with every image, and hand each table to `read` on some thread.

        `meter` advances by one for each pair of images.
        """
        grid = self.grid
        paired = can_pair(self.pixels, grid.patch_size) and can_pair(probes, grid.patch_size)
        if paired not in self._planes:
            self._planes[paired] = to_planes(self.pixels, paired)
        planes, blocks = self._planes[paired], to_blocks(to_planes(probes, paired))
        match = match_kernel(Plan.fastest(grid.patch_size, grid.shift, grid.stride, paired))
        gallery = planes, self._inverse_norms, self.group_starts
        n_rows, n_columns = grid.shape
        n_groups, row_stride = len(self.group_starts) - 1, grid.stride[0]

        def compare(task: tuple[int, range]) -> None:
            block, rows = task
            halves = aligned_empty((2 * grid.shift + 1, n_columns, LANES), np.float32)
            table = aligned_empty((n_groups, len(rows), n_columns, LANES), np.float32)
            match(blocks[block], *gallery, rows.start * row_stride, row_stride, halves, table)
            lanes = slice(block * LANES, min((block + 1) * LANES, len(probes)))
            locations = slice(rows.start * n_columns, rows.stop * n_columns)
            read(table.reshape(n_groups, -1, LANES), lanes, locations)
            meter.advance((lanes.stop - lanes.start) * len(planes) * len(rows) / n_rows)

        # The blocks left over after whole rounds are cut finer, so that no thread ends up idle.
        n_whole = len(blocks) - len(blocks) % n_threads
        tasks = [(block, rows) for rows in self._bands(1) for block in range(n_whole)]
        if left_over := range(n_whole, len(blocks)):
            bands = self._bands(math.ceil(n_threads / len(left_over)))
            tasks += [(block, rows) for rows in bands for block in left_over]
        run_tasks(compare, tasks, n_threads)

    def _bands(self, at_least: int) -> list[range]:
        """Cut the rows of locations into bands of nearly equal height."""
        n_rows, n_columns = self.grid.shape
        row_bytes = n_columns * (len(self.group_starts) - 1) * LANES * 4
        row_comparisons = n_columns * len(self.pixels) * LANES * self.grid.n_shifts
        tallest = max(1, min(_BAND_BYTES // row_bytes, _BAND_COMPARISONS // row_comparisons))
        n_bands = min(n_rows, max(at_least, math.ceil(n_rows / tallest)))
        return [range(i * n_rows // n_bands, (i + 1) * n_rows // n_bands) for i in range(n_bands)]


def starts_of(sizes: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    """Return where runs of these sizes start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
