"""Compare probes with a gallery, a block of probes and a band of locations at a time."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.kernels.macropixel_cpu import match_kernel
from mpxface.kernels.simd import LANES, aligned_empty
from mpxface.macropixel.grid import Grid
from mpxface.macropixel.pixels import Pixels, can_pair, inverse_patch_norms, to_blocks, to_planes
from mpxface.parallel import run_tasks
from mpxface.progress import Meter

# A band's table should stay in the level-2 cache, and its work should not delay Ctrl-C.
_BAND_BYTES = 2**19
_BAND_COMPARISONS = 10**8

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
        match = match_kernel(grid.patch_size, grid.shift, grid.stride[1], paired)
        tops = np.array(grid.corners(0)) - grid.shift
        n_rows, n_columns = grid.shape
        n_groups = len(self.group_starts) - 1

        def compare(task: tuple[slice, int]) -> None:
            rows, block = task
            locations = slice(rows.start * n_columns, rows.stop * n_columns)
            lanes = slice(block * LANES, min((block + 1) * LANES, len(probes)))
            best = aligned_empty((n_columns, LANES), np.float32)
            table = aligned_empty((locations.stop - locations.start, n_groups, LANES), np.float32)
            match(
                blocks[block],
                planes,
                self._inverse_norms,
                self.group_starts,
                tops[rows],
                best,
                table,
            )
            read(table, lanes, locations)
            n_pairs = (lanes.stop - lanes.start) * len(planes)
            meter.advance(n_pairs * (rows.stop - rows.start) / n_rows)

        # Band by band, so that all blocks meet the same gallery rows while those are in cache.
        run_tasks(compare, itertools.product(self._bands(), range(len(blocks))), n_threads)

    def _bands(self) -> list[slice]:
        n_rows, n_columns = self.grid.shape
        row_bytes = n_columns * (len(self.group_starts) - 1) * LANES * 4
        row_comparisons = n_columns * len(self.pixels) * LANES * self.grid.n_shifts
        height = max(1, min(_BAND_BYTES // row_bytes, _BAND_COMPARISONS // row_comparisons))
        return [slice(top, min(top + height, n_rows)) for top in range(0, n_rows, height)]


def starts_of(sizes: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    """Return where runs of these sizes start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
