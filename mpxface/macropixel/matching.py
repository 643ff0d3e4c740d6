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
# A task that holds every block's table may pass those limits by this factor.
_WHOLE_BAND_ALLOWANCE = 6

#: Takes a table (see `mpxface.kernels.macropixel_cpu`), its probes and its locations.
TableReader = Callable[[NDArray[np.float32], slice, slice], None]
#: Takes the tables of all blocks, and their locations.
BandReader = Callable[[NDArray[np.float32], slice], None]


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
        compare, n_blocks = self._comparer(probes, meter), math.ceil(len(probes) / LANES)

        def work(task: tuple[int, range]) -> None:
            block, rows = task
            lanes = slice(block * LANES, min((block + 1) * LANES, len(probes)))
            read(compare(range(block, block + 1), rows)[0], lanes, self._locations(rows))

        # The blocks left over after whole rounds are cut finer, so that no thread ends up idle.
        n_whole = n_blocks - n_blocks % n_threads
        tasks = [(block, rows) for rows in self._bands(1) for block in range(n_whole)]
        if left_over := range(n_whole, n_blocks):
            bands = self._bands(math.ceil(n_threads / len(left_over)))
            tasks += [(block, rows) for rows in bands for block in left_over]
        run_tasks(work, tasks, n_threads)

    def scan_by_band(self, probes: Pixels, read: BandReader, n_threads: int, meter: Meter) -> None:
        """Scan for a reader that needs all the probes' tables at once, stacked by block."""
        compare, blocks = self._comparer(probes, meter), range(math.ceil(len(probes) / LANES))
        bands = self._bands(2 * n_threads, math.ceil(len(blocks) / _WHOLE_BAND_ALLOWANCE))
        run_tasks(lambda rows: read(compare(blocks, rows), self._locations(rows)), bands, n_threads)

    def _comparer(self, probes: Pixels, meter: Meter) -> Callable[[range, range], NDArray[Any]]:
        """Return a function that makes the tables of some blocks of probes on some rows."""
        grid = self.grid
        paired = can_pair(self.pixels, grid.patch_size) and can_pair(probes, grid.patch_size)
        if paired not in self._planes:
            self._planes[paired] = to_planes(self.pixels, paired)
        gallery = self._planes[paired], self._inverse_norms, self.group_starts
        packed_probes = to_blocks(to_planes(probes, paired))
        is_8_bit = self.pixels.dtype == probes.dtype == np.uint8
        match = match_kernel(
            Plan.fastest(grid.patch_size, grid.shift, grid.stride, paired, is_8_bit)
        )
        n_rows, n_columns = grid.shape
        n_groups, row_stride = len(self.group_starts) - 1, grid.stride[0]

        def compare(blocks: range, rows: range) -> NDArray[np.float32]:
            halves = aligned_empty((2 * grid.shift + 1, n_columns, LANES), np.float32)
            tables = aligned_empty((len(blocks), n_groups, len(rows), n_columns, LANES), np.float32)
            top = rows.start * row_stride
            for block, table in zip(blocks, tables, strict=True):
                match(packed_probes[block], *gallery, top, row_stride, halves, table)
                n_probes = min(LANES, len(probes) - block * LANES)
                meter.advance(n_probes * len(self.pixels) * len(rows) / n_rows)
            return tables.reshape(len(blocks), n_groups, -1, LANES)

        return compare

    def _bands(self, at_least: int, load: int = 1) -> list[range]:
        """Cut the rows of locations into even bands, for tasks that make `load` tables each."""
        n_rows, n_columns = self.grid.shape
        row_bytes = n_columns * (len(self.group_starts) - 1) * LANES * 4
        row_comparisons = n_columns * len(self.pixels) * LANES * self.grid.n_shifts
        tallest = min(_BAND_BYTES // row_bytes, _BAND_COMPARISONS // row_comparisons) // load
        n_bands = min(n_rows, max(at_least, math.ceil(n_rows / max(1, tallest))))
        return [range(i * n_rows // n_bands, (i + 1) * n_rows // n_bands) for i in range(n_bands)]

    def _locations(self, rows: range) -> slice:
        n_columns = self.grid.shape[1]
        return slice(rows.start * n_columns, rows.stop * n_columns)


def starts_of(sizes: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    """Return where runs of these sizes start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
