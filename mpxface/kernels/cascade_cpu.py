"""Run a Viola-Jones cascade over an image's windows, a vector of windows at a time.

OpenCV takes one window at a time through the stages. Here a *group* of neighbouring windows fills
the lanes, and each feature is applied to all the groups that still have a window in the running.
A window's *norm* is its area times its standard deviation, or zero once it has failed.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels import simd
from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import LANES
from mpxface.kernels.typing import Floats, In1D, In2D, In3D, Ints, Out2D, Scalar

# The groups that are integrated at a time, and those that go through the stages together, so that
# their sums stay in the second and the first level of cache.
_BAND_GROUPS = 2048
_BATCH_GROUPS = 128

type _Corners = tuple[int, int, int, int]


@register_jitable
def _integrate(image: NDArray[np.uint8], step: int, sums: Ints, squares: Ints) -> None:
    """Write integral images whose rows are split into `step` runs; see `_place`.

    That puts windows `step` pixels apart in adjacent lanes. The sums may wrap round, which cancels.
    """
    # Unsigned, so that indexing need not allow for negative numbers.
    places = np.empty(image.shape[1], np.uint32)
    for x in range(len(places)):
        places[x] = _place(x + 1, step, sums.shape[1])
    for y in range(len(image)):
        total = total_square = np.int64(0)
        for x in range(len(places)):
            level, place = np.int64(image[y, x]), places[x]
            total += level
            total_square += level * level
            sums[y + 1, place] = sums[y, place] + total
            squares[y + 1, place] = squares[y, place] + total_square


@register_jitable
def _place(x: int, step: int, pitch: int) -> int:
    # A step is 1 or 2.
    return (x & (step - 1)) * (pitch >> 1) + (x >> (step - 1))


@register_jitable
def _corners(left: int, top: int, width: int, height: int, step: int, pitch: int) -> _Corners:
    """Return where a box's corners lie in the integral images, from its window's own corner."""
    left, right = _place(left, step, pitch), _place(left + width, step, pitch)
    top, bottom = top * pitch, (top + height) * pitch
    return top + left, top + right, bottom + left, bottom + right


@register_jitable
def _box_sums(sums: Ints, start: int, corners: _Corners) -> simd.Vector:
    upper = simd.load(sums, start + corners[0], LANES) - simd.load(sums, start + corners[1], LANES)
    lower = simd.load(sums, start + corners[3], LANES) - simd.load(sums, start + corners[2], LANES)
    return simd.to_float(upper + lower)


@register_jitable
def _any_alive(norms: simd.Vector) -> bool:
    zero, one = simd.full(LANES, 0), simd.full(LANES, 1)
    return simd.odd_lanes(simd.where_greater(norms, simd.full(LANES, 0.0), one, zero)) != 0


@register_jitable
def _weighted_box(
    boxes: Ints, feature: int, number: int, step: int, pitch: int
) -> tuple[simd.Vector, _Corners]:
    left, top = boxes[feature, number, 0], boxes[feature, number, 1]
    width, height = boxes[feature, number, 2], boxes[feature, number, 3]
    weight = simd.full(LANES, np.float32(boxes[feature, number, 4]))
    return weight, _corners(left, top, width, height, step, pitch)


@register_jitable
def _vote(
    sums: Ints,
    step: int,
    boxes: Ints,
    stumps: Floats,
    starts: NDArray[np.int64],
    norms: Floats,
    votes: Floats,
) -> None:
    """Add up the votes of a stage's features, for the groups that begin at `starts`."""
    pitch = sums.shape[1]
    votes[: len(starts)] = 0
    for feature in range(len(stumps)):
        first_weight, first = _weighted_box(boxes, feature, 0, step, pitch)
        second_weight, second = _weighted_box(boxes, feature, 1, step, pitch)
        threshold = simd.full(LANES, stumps[feature, 0])
        below, above = simd.full(LANES, stumps[feature, 1]), simd.full(LANES, stumps[feature, 2])
        has_third = boxes[feature, 2, 4] != 0
        third_weight, third = _weighted_box(boxes, feature, 2, step, pitch)
        for group in range(len(starts)):
            start, lanes = starts[group], group * LANES
            value = first_weight * _box_sums(sums, start, first)
            value = value + second_weight * _box_sums(sums, start, second)
            if has_third:
                value = value + third_weight * _box_sums(sums, start, third)
            limit = threshold * simd.load(norms, lanes, LANES)
            vote = simd.where_greater(limit, value, below, above)
            simd.store(votes, lanes, simd.load(votes, lanes, LANES) + vote)


@register_jitable
def _drop_failures(starts: NDArray[np.int64], norms: Floats, votes: Floats, needed: float) -> int:
    """Move the groups that still have a window to the front, and count them."""
    n_kept = 0
    for group in range(len(starts)):
        norm = simd.where_greater(
            simd.load(votes, group * LANES, LANES),
            simd.full(LANES, needed),
            simd.load(norms, group * LANES, LANES),
            simd.full(LANES, 0.0),
        )
        simd.store(norms, n_kept * LANES, norm)
        starts[n_kept] = starts[group]
        n_kept += _any_alive(norm)
    return n_kept


@kernel()
def scan_windows(
    image: In2D[np.uint8],
    tops: In1D[np.int64],
    step: int,
    window: int,
    min_contrast: Scalar[np.float32],
    boxes: In3D[np.int32],
    stumps: In2D[np.float32],
    stage_starts: In1D[np.int64],
    stage_thresholds: In1D[np.float32],
    passed: Out2D[np.bool_],
) -> None:
    """Mark the square windows that pass every stage.

    Parameters
    ----------
    image : ndarray of shape (height, width)
    tops : ndarray of shape (n_rows,)
        Where each row of windows starts, in ascending order.
    step : {1, 2}
        The pixels from one window of a row to the next.
    window : int
        The side of a window.
    min_contrast : float
        A window whose standard deviation is no more than this fails at once.
    boxes : ndarray of shape (n_features, 3, 5)
        Each feature's three (left, top, width, height, weight).
    stumps : ndarray of shape (n_features, 3)
        Each feature's threshold, its vote for a value below that, and its vote for the rest.
    stage_starts, stage_thresholds : ndarray
        Each stage's first feature, and the votes that a window must exceed in it.
    passed : ndarray of shape (n_rows, n_windows_per_row)
        False to begin with.
    """
    n_across = (passed.shape[1] + LANES - 1) // LANES
    band_rows = max(1, _BAND_GROUPS // n_across)
    pitch = step * (image.shape[1] // step + LANES + 1)
    tallest = 0
    for row in range(0, len(tops), band_rows):
        tallest = max(tallest, tops[min(row + band_rows, len(tops)) - 1] - tops[row] + window)
    sums = np.zeros((tallest + 1, pitch), np.int32)
    squares = np.zeros((tallest + 1, pitch), np.int32)
    starts = np.empty(_BATCH_GROUPS, np.int64)
    norms = np.empty((_BATCH_GROUPS, LANES), np.float32)
    votes = np.empty((_BATCH_GROUPS, LANES), np.float32)
    # As in OpenCV, the contrast leaves out the window's outermost pixels.
    inner, area = _corners(1, 1, window - 2, window - 2, step, pitch), np.float32((window - 2) ** 2)
    least_spread = simd.full(LANES, (min_contrast * area) ** 2)

    for first_row in range(0, len(tops), band_rows):
        band = tops[first_row : first_row + band_rows]
        _integrate(image[band[0] : band[-1] + window], step, sums, squares)
        row = across = 0
        while across < n_across:
            # Down the columns of groups, since windows above one another share most of their sums.
            n_live = 0
            while n_live < _BATCH_GROUPS and across < n_across:
                start = starts[n_live] = (band[row] - band[0]) * pitch + across * LANES
                total = _box_sums(sums, start, inner)
                spread = simd.full(LANES, area) * _box_sums(squares, start, inner) - total * total
                spread = simd.where_greater(spread, least_spread, spread, simd.full(LANES, 0.0))
                simd.store(norms, n_live * LANES, simd.square_root(spread))
                n_live += _any_alive(spread)
                row, across = (row + 1, across) if row + 1 < len(band) else (0, across + 1)

            stage = 0
            while n_live and stage < len(stage_thresholds):
                features = slice(stage_starts[stage], stage_starts[stage + 1])
                _vote(sums, step, boxes[features], stumps[features], starts[:n_live], norms, votes)
                n_live = _drop_failures(starts[:n_live], norms, votes, stage_thresholds[stage])
                stage += 1

            for group in range(n_live):
                depth, column = divmod(starts[group], pitch)
                found = first_row
                while tops[found] < band[0] + depth:
                    found += 1
                for lane in range(min(LANES, passed.shape[1] - column)):
                    passed[found, column + lane] = norms[group, lane] > 0
