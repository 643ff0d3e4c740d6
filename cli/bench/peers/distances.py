"""Shepard's similarity and the Earth Mover's Distance, by NumPy and OpenCV."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.opencv import import_opencv

from . import batch_slices


def shepard(probes: NDArray[np.number], gallery: NDArray[np.number]) -> NDArray[np.float32]:
    """Work in float32 and in place, on as many rows as stay in the cache."""
    rows, probes = gallery.astype(np.float32, copy=False), probes.astype(np.float32)
    scores = np.empty((len(probes), len(rows)), np.float32)
    for batch in batch_slices(len(rows), math.ceil(2**15 / rows.shape[1])):
        block = rows[batch]
        terms = np.empty_like(block)
        for probe, out in zip(probes, scores[:, batch], strict=True):
            # Beyond this, exp would meet slow subnormal numbers.
            np.minimum(np.abs(np.subtract(block, probe, out=terms), out=terms), 80, out=terms)
            np.exp(np.negative(terms, out=terms), out=terms).sum(axis=1, out=out)
    return scores


def earth_movers(histograms: NDArray[np.floating]) -> NDArray[np.floating]:
    """Make our own two passes round the bins on all pairs at once: far faster than cv2.EMD."""
    surpluses = histograms.T[:, :, None] - histograms.T[:, None]
    spare = lack = total = np.zeros_like(surpluses[0])
    for turn, surplus in enumerate([*surpluses, *surpluses]):
        spare, lack = np.maximum(surplus + lack, 0), np.minimum(surplus + spare, 0)
        total = total + spare - lack if turn >= len(surpluses) else total
    return total + np.abs(surpluses.sum(axis=0))


def prepare_opencv_emd(
    first: NDArray[np.floating], second: NDArray[np.floating]
) -> Callable[[], list[list[float]]]:
    """Pose the transport problems of (n, n_blocks, n_bins) histograms, and return their solver."""
    cv2, n_bins = import_opencv(), first.shape[2]
    steps = np.abs(np.subtract.outer(range(n_bins), range(n_bins)))
    costs = np.minimum(steps, n_bins - steps).clip(0, 2).astype(np.float32)
    # A further bin, at a cost of 2 from the others, makes up the masses.
    costs = np.pad(costs, (0, 1), constant_values=2)
    costs[-1, -1] = 0
    mass = max(first.sum(axis=2).max(), second.sum(axis=2).max()) + 1
    rows, columns = (
        np.dstack([each, mass - each.sum(axis=2)]).astype(np.float32)[..., None]
        for each in (first, second)
    )

    def distance(a: NDArray[np.float32], b: NDArray[np.float32]) -> float:
        return mass * sum(cv2.EMD(p, q, cv2.DIST_USER, costs)[0] for p, q in zip(a, b, strict=True))

    return lambda: [[distance(a, b) for b in columns] for a in rows]
