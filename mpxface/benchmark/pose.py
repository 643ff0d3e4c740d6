"""Time dense SIFT beside OpenCV's."""

import functools
import itertools
from collections.abc import Iterator

from mpxface.benchmark.duels import Duel, embedded_task, run_duels
from mpxface.benchmark.timing import Measurement
from mpxface.features import DenseSIFT
from mpxface.opencv import import_opencv
from mpxface.parallel import count_threads
from mpxface.progress import ProgressCallback


def time_pose(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    """Describe the same grid of upright windows on both sides."""
    n_threads = count_threads(n_jobs or 1)
    grids = [(8, 8)] if quick else [(8, 8), (8, 12), (12, 8)]
    duels = [_dense_sift(*grid, 5 if quick else 200, n_threads) for grid in grids]
    return run_duels("pose", duels, n_threads, report)


def _dense_sift(cells: int, cell_size: int, n_images: int, n_threads: int) -> Duel:
    cv2, side = import_opencv(), cells * cell_size
    images, sift = embedded_task(side, side, n_images)[0], cv2.SIFT_create()
    centres = [cell_size * number - 0.5 for number in range(2, cells - 1)]
    # OpenCV's cells are one and a half times a keypoint's size.
    grid = [cv2.KeyPoint(x, y, cell_size / 1.5, 0) for y, x in itertools.product(centres, centres)]
    ours = functools.partial(
        DenseSIFT(cells, cell_size, n_jobs=n_threads).fit(images).transform, images
    )
    case = f"Dense SIFT, {side}x{side}, {len(grid)} windows, {n_images} images"
    return Duel(case, "OpenCV", ours, lambda: [sift.compute(image, grid) for image in images])
