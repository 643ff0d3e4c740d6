"""Describe a face by the kinds of patch that each part of it holds, wherever in the part they lie.

The filters are random directions among a patch's low frequencies. They tell faces apart better than
filters learned from faces do, because those crowd round the few patterns that everyone has.
"""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import run_in_slices
from mpxface._utils.grey import lift_to_zero, resample_stack
from mpxface.kernels.pooling_cpu import N_COEFFICIENTS, N_WAVES, PATCH, UNIT, pool_responses

#: The cells along each side of a face.
N_CELLS = 8
_N_FILTERS = 64
#: The bytes in a descriptor.
LENGTH = N_CELLS**2 * 2 * _N_FILTERS

# Faces are brought to the first side if they have few pixels, and else to the second.
_SIDES, _FEW_PIXELS = (32, 48), 40 * 40
# A filter responds to a patch whose cosine with it is beyond this.
_LEAST_COSINE = 0.45
# Faces are weaker in higher frequencies, so each is multiplied by itself to this power.
_EMPHASIS = 1.5
# Before a logarithm, this keeps noise in the darkest levels from being blown up.
_BLACK_LEVEL = 10
# Cells count for less towards the border, where hair and background come in, by a Gaussian of this
# many cells down and across.
_WINDOW = 5, 4.2
# Faces then just fill a byte.
_BYTE_SCALE = 600
_TASK_FACES = 16

type Descriptors = NDArray[np.uint8]


class Jitter(NamedTuple):
    """How far a face is enlarged on each side, and moved, in sixteenths of its side."""

    growth: int = 0
    down: int = 0
    across: int = 0


_UNMOVED = Jitter()
#: The most useful come first.
JITTERS = Jitter(1), Jitter(-1), Jitter(down=1), Jitter(down=-1), Jitter(across=1)


def describe(
    levels: NDArray[Any], n_threads: int, mirror: bool = True, jitter: Jitter = _UNMOVED
) -> Descriptors:
    """Return (n_faces, LENGTH) descriptors, which are the same for a `mirror` image if asked."""
    side = _SIDES[levels[0].size > _FEW_PIXELS]
    descriptors = np.empty((len(levels), LENGTH), np.uint8)
    # The pixels' weights in a cell add up to the square of 4 times its side.
    scales = _cell_weights() * (_BYTE_SCALE / (1 + mirror) / (UNIT * 4 * side / N_CELLS))
    growth, down, across = (side // 16 * each for each in jitter)
    shape, margin = (side + 2 * growth,) * 2, PATCH // 2 + side // 16
    window = [
        slice(start := side // 16 + growth - move, start + side + PATCH - 1)
        for move in (down, across)
    ]

    def work(part: slice) -> None:
        faces = levels[part]
        if faces.shape[1:] != shape:
            faces = lift_to_zero(resample_stack(faces, shape))
        # Around a level of 100, a step of 1 stays a step of 1.
        logs = (100 + _BLACK_LEVEL) * np.log(faces.astype(np.float32) + _BLACK_LEVEL)
        padded = np.pad(logs, [(0, 0), (margin, margin), (margin, margin)], "edge")[:, *window]
        roots = _pool(padded) + _pool(padded[..., ::-1]) if mirror else _pool(padded)
        roots *= scales
        descriptors[part] = np.rint(roots, out=roots).clip(max=255, out=roots)

    run_in_slices(work, len(levels), _TASK_FACES, n_threads)
    return descriptors


def cell_boxes(image_shape: tuple[int, int]) -> NDArray[np.float64]:
    """Return each cell's (top, left, bottom, right) in an image of the given shape."""
    corners = np.moveaxis(np.indices((N_CELLS, N_CELLS)), 0, -1)
    return np.concatenate([corners, corners + 1], axis=2) * np.tile(image_shape, 2) / N_CELLS


def _pool(padded: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the square roots of the pooled responses, in which no common pattern dominates."""
    sums = np.empty((len(padded), N_CELLS + 2, N_CELLS + 2, 2 * _N_FILTERS), np.int32)
    threshold = round(_LEAST_COSINE * UNIT**2)
    pool_responses(np.ascontiguousarray(padded), *_cosine_basis(), _filters(), threshold, sums)
    roots = sums[:, 1:-1, 1:-1].astype(np.float32).reshape(len(padded), LENGTH)
    return np.sqrt(roots, out=roots)


@functools.cache
def _cell_weights() -> NDArray[np.float32]:
    offsets = np.arange(N_CELLS) - (N_CELLS - 1) / 2
    down, across = (np.exp(-np.square(offsets / sigma) / 2) for sigma in _WINDOW)
    return np.outer(down, across).astype(np.float32).repeat(2 * _N_FILTERS)


@functools.cache
def _cosine_basis() -> tuple[NDArray[np.float32], NDArray[np.int64], NDArray[np.float32]]:
    """Return a patch's lowest frequencies but its mean, as `pool_responses` takes them."""
    waves = np.cos(np.pi * np.outer(np.arange(N_WAVES), np.arange(PATCH) + 0.5) / PATCH)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    lowest = sorted(np.ndindex(N_WAVES, N_WAVES), key=lambda each: each[0] ** 2 + each[1] ** 2)
    down, across = np.array(lowest[1 : N_COEFFICIENTS + 1]).T
    gains = np.hypot(down, across) ** _EMPHASIS
    taps = waves[across] * (gains / gains.max())[:, None]
    return waves.astype(np.float32), down.astype(np.int64), taps.astype(np.float32)


@functools.cache
def _filters() -> NDArray[np.int32]:
    """Return unit filters from several random orthogonal bases, as pairs of int16."""
    # RandomState's numbers, unlike a Generator's, are promised never to change.
    noise = np.random.RandomState(0).normal(size=(5, N_COEFFICIENTS, N_COEFFICIENTS))
    filters = np.rint(UNIT * np.hstack(list(np.linalg.qr(noise).Q))[:, :_N_FILTERS]).astype(
        np.int16
    )
    return filters.reshape(-1, 2, _N_FILTERS).swapaxes(1, 2).copy().view(np.int32)[..., 0]
