"""Time the Earth Mover's Distance and HOG beside other libraries'."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads
from mpxface._utils.opencv import import_opencv
from mpxface._utils.progress import ProgressCallback
from mpxface.features import HOG, PooledHOG
from mpxface.metrics import pairwise_emd_hat

from .duels import Duel, embedded_task, has_peer, run_duels
from .timing import Measurement


def time_emd(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    """Time the steps of the EMD paper."""
    n_threads, n_images = count_threads(n_jobs or 1), 10 if quick else 200
    gallery, _, probes = embedded_task(60, 60, n_images)
    first, second = (
        PooledHOG().fit_transform(each).reshape(-1, 25, 12) for each in (gallery, probes)
    )
    duels = [_emd(first.astype(dtype), second.astype(dtype), n_threads) for dtype in ("f4", "f8")]
    for side in (40,) if quick else (40, 60, 120):
        duels += _hog(embedded_task(side, side, n_images)[0], n_threads)
    return run_duels("emd", duels, n_threads, report)


def _emd(first: NDArray[Any], second: NDArray[Any], n_threads: int) -> Duel:
    cv2, n_bins = import_opencv(), first.shape[2]
    steps = np.abs(np.subtract.outer(range(n_bins), range(n_bins)))
    # A further bin, at a cost of 2 from the others, makes up the masses.
    costs = np.pad(np.minimum(steps, n_bins - steps).clip(0, 2), (0, 1), constant_values=2).astype(
        "f4"
    )
    costs[-1, -1], mass = 0, max(first.sum(axis=2).max(), second.sum(axis=2).max()) + 1
    sides = [
        np.dstack([each, mass - each.sum(axis=2)]).astype("f4")[..., None]
        for each in (first, second)
    ]

    def opencv() -> list[list[float]]:
        return [
            [
                mass
                * sum(cv2.EMD(p, q, cv2.DIST_USER, costs)[0] for p, q in zip(a, b, strict=True))
                for b in sides[1]
            ]
            for a in sides[0]
        ]

    case = (
        f"EMD, {len(first) * len(second) * first.shape[1]:,} pairs of {n_bins} bins, {first.dtype}"
    )
    ours = functools.partial(pairwise_emd_hat, first, second, n_jobs=n_threads)
    return Duel(case, "OpenCV", ours, opencv, 1, functools.partial(np.isclose, atol=0.01))


def _hog(images: NDArray[np.uint8], n_threads: int) -> Iterator[Duel]:
    """Give the peers the same cells and bins. They vote and normalise a little differently."""
    side, cell = images.shape[1], images.shape[1] // 20
    case = f"HOG, {side}x{side}, {len(images)} images"
    ours = functools.partial(HOG(n_jobs=n_threads).fit(images).transform, images)
    block = 4 * cell, 4 * cell
    peer = import_opencv().HOGDescriptor((side, side), block, block, (cell, cell), 12)
    yield Duel(case, "OpenCV", ours, lambda: [peer.compute(image) for image in images])
    if has_peer("skimage", "scikit-image"):
        from skimage.feature import hog

        # Its blocks always overlap, so a single one is the least work that it can be given.
        options: dict[str, Any] = {
            "pixels_per_cell": (cell, cell),
            "cells_per_block": (20, 20),
            "block_norm": "L2",
        }
        yield Duel(case, "scikit-image", ours, lambda: [hog(i, 12, **options) for i in images])
