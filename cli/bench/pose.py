"""Time dense SIFT beside OpenCV's."""

import functools
from collections.abc import Iterator

from mpxface._compute.threads import count_threads
from mpxface._utils.progress import ProgressCallback
from mpxface.features import DenseSIFT

from .duels import Duel, embedded_task, run_duels
from .plain_features import dense_sift
from .timing import Measurement


def time_pose(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    """Describe the same grid of upright windows on both sides."""
    n_threads = count_threads(n_jobs or 1)
    grids = [(8, 8)] if quick else [(8, 8), (8, 12), (12, 8)]
    duels = [_dense_sift(*grid, 5 if quick else 200, n_threads) for grid in grids]
    return run_duels("pose", duels, n_threads, report)


def _dense_sift(cells: int, cell_size: int, n_images: int, n_threads: int) -> Duel:
    side = cells * cell_size
    images = embedded_task(side, side, n_images)[0]
    ours = functools.partial(
        DenseSIFT(cells, cell_size, n_jobs=n_threads).fit(images).transform, images
    )
    case = f"Dense SIFT, {side}x{side}, {(cells - 3) ** 2} windows, {n_images} images"
    return Duel(case, "OpenCV", ours, functools.partial(dense_sift, images, cells, cell_size))
