"""Compare probes with a gallery, a block of probes and a band of locations at a time."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import Device
from mpxface._compute.threads import run_tasks
from mpxface._estimators.macropixel.grid import Grid
from mpxface._estimators.macropixel.pixels import (
    Pixels,
    inverse_patch_norms,
    sums_are_exact,
    to_blocks,
    to_planes,
)
from mpxface._utils.progress import Meter
from mpxface.kernels.macropixel_plan import Search
from mpxface.kernels.typing import DeviceArray, Pieces

# Tall bands read the gallery fewer times. These limit a band's table, and its delay of Ctrl-C.
_BAND_BYTES = 2**23
_BAND_COMPARISONS = 2 * 10**9
# A task that holds every block's table may pass those limits by this factor.
_WHOLE_BAND_ALLOWANCE = 6

#: Takes a table on the device (see `mpxface.kernels.macropixel_cpu`), its probes and its locations.
TableReader = Callable[[DeviceArray, slice, slice], None]
#: Takes the tables of all blocks, and their locations.
BandReader = Callable[[DeviceArray, slice], None]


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
        self._kept: dict[tuple[str, bool], Pieces] = {}

    def __reduce__(self) -> tuple[object, ...]:
        # The derived arrays are eight times the size of the pixels, and quick to remake.
        return type(self), (self.pixels, self.grid, np.diff(self.group_starts))

    def block_width(self, n_probes: int, device: Device) -> int:
        """Return the lanes in each table of a scan of this many probes."""
        return device.block_width(n_probes, self._most_lane_rows(device))

    def scan(self, probes: Pixels, read: TableReader, device: Device, meter: Meter) -> None:
        """Compare every probe with every image, and hand each table to `read` on some thread.

        `meter` advances by one for each pair of images.
        """
        width, n_threads = self.block_width(len(probes), device), device.n_threads
        compare, n_blocks = self._comparer(probes, device, meter), math.ceil(len(probes) / width)

        def work(task: tuple[int, range]) -> None:
            block, rows = task
            lanes = slice(block * width, min((block + 1) * width, len(probes)))
            read(compare(range(block, block + 1), rows)[0], lanes, self._locations(rows))

        # The blocks left over after whole rounds are cut finer, so that no thread ends up idle.
        n_whole = n_blocks - n_blocks % n_threads
        tasks = [
            (block, rows) for rows in self._bands(1, width, device) for block in range(n_whole)
        ]
        if left_over := range(n_whole, n_blocks):
            bands = self._bands(math.ceil(n_threads / len(left_over)), width, device)
            tasks += [(block, rows) for rows in bands for block in left_over]
        run_tasks(work, tasks, n_threads)

    def scan_by_band(self, probes: Pixels, read: BandReader, device: Device, meter: Meter) -> None:
        """Scan for a reader that needs all the probes' tables at once, stacked by block."""
        width, n_threads = self.block_width(len(probes), device), device.n_threads
        compare, n_blocks = self._comparer(probes, device, meter), math.ceil(len(probes) / width)
        n_lanes = width * math.ceil(n_blocks / _WHOLE_BAND_ALLOWANCE)

        def work(rows: range) -> None:
            read(compare(range(n_blocks), rows), self._locations(rows))

        run_tasks(work, self._bands(2 * n_threads, n_lanes, device), n_threads)

    def _comparer(
        self, probes: Pixels, device: Device, meter: Meter
    ) -> Callable[[range, range], DeviceArray]:
        """Return a function that makes the tables of some blocks of probes on some rows."""
        grid, kernels = self.grid, device.kernels("macropixel")
        is_exact = all(sums_are_exact(side, grid.patch_size) for side in (self.pixels, probes))
        is_8_bit = self.pixels.dtype == probes.dtype == np.uint8
        search = Search(grid.patch_size, grid.shift, grid.stride, is_exact, is_8_bit)
        paired, width = is_exact and kernels.PAIRS_PIXELS, self.block_width(len(probes), device)
        gallery = self._keep(device, paired), self.group_starts
        packed_probes = device.put(to_blocks(to_planes(probes, paired), width))
        (n_rows, n_columns), n_groups = grid.shape, len(self.group_starts) - 1

        def compare(blocks: range, rows: range) -> DeviceArray:
            tables = device.empty((len(blocks), n_groups, len(rows), n_columns, width), np.float32)
            for number, block in enumerate(blocks):
                n_probes = min(width, len(probes) - block * width)
                kernels.fill_table(
                    search, packed_probes[block], n_probes, *gallery, rows.start, tables[number]
                )
                meter.advance(n_probes * len(self.pixels) * len(rows) / n_rows)
            return tables.reshape(len(blocks), n_groups, len(rows) * n_columns, width)

        return compare

    def _keep(self, device: Device, paired: bool) -> Pieces:
        if (device.name, paired) not in self._kept:
            sizes = np.diff(self.group_starts)
            groups = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
            arrays = to_planes(self.pixels, paired), self._inverse_norms, groups
            self._kept[device.name, paired] = device.keep(*arrays)
        return self._kept[device.name, paired]

    def _most_lane_rows(self, device: Device) -> int:
        """Return the most that a task's lanes times its rows of locations should come to."""
        n_columns, scale = self.grid.shape[1], device.task_scale
        row_bytes = n_columns * (len(self.group_starts) - 1) * 4
        row_comparisons = n_columns * len(self.pixels) * self.grid.n_shifts
        return min(scale * _BAND_BYTES // row_bytes, scale * _BAND_COMPARISONS // row_comparisons)

    def _bands(self, at_least: int, n_lanes: int, device: Device) -> list[range]:
        """Cut the rows of locations into even bands, for tasks of `n_lanes` probes each."""
        n_rows, tallest = self.grid.shape[0], self._most_lane_rows(device) // n_lanes
        n_bands = min(n_rows, max(at_least, math.ceil(n_rows / max(1, tallest))))
        return [range(i * n_rows // n_bands, (i + 1) * n_rows // n_bands) for i in range(n_bands)]

    def _locations(self, rows: range) -> slice:
        n_columns = self.grid.shape[1]
        return slice(rows.start * n_columns, rows.stop * n_columns)


def starts_of(sizes: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    """Return where runs of these sizes start when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
