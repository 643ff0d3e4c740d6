"""Lay one image over another by a shift, a zoom and a turn, and measure what still differs."""

import numba
import numpy as np
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel
from mpxface.kernels.typing import In2D, In3D, Out1D, Out2D

#: Shift across and down, zoom, turn, and a difference in sharpness.
N_TERMS = 5


@numba.njit(inline="always")
def _solve(equations: NDArray[np.float64]) -> None:
    """Reduce positive definite equations, leaving the solution in their last column."""
    for pivot in range(N_TERMS):
        scale = 1 / (equations[pivot, pivot] + 1e-12)
        for column in range(N_TERMS + 1):
            equations[pivot, column] *= scale
        for row in range(N_TERMS):
            factor = equations[row, pivot] if row != pivot else 0.0
            for column in range(N_TERMS + 1):
                equations[row, column] -= factor * equations[pivot, column]


@kernel()
def register(
    images: In3D[np.float32],
    pairs: In2D[np.int64],
    step: int,
    n_rounds: int,
    warps: Out2D[np.float64],
    residuals: Out1D[np.float64],
) -> None:
    """Refine each pair's warp by Gauss-Newton steps, on every `step`-th pixel.

    A residual is the root-mean-square difference that is left, over that of the slope. So it is in
    pixels, whatever the contrast.
    """
    _, height, width = images.shape
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    equations = np.empty((N_TERMS, N_TERMS + 1))
    for pair in range(len(pairs)):
        fixed, moved, warp = images[pairs[pair, 0]], images[pairs[pair, 1]], warps[pair]
        for _ in range(n_rounds):
            equations[:] = 0
            squares, n_used = 0.0, 0
            for y in range(2, height - 2, step):
                for x in range(2, width - 2, step):
                    u, v = x - middle_x, y - middle_y
                    at_x = x + warp[0] + warp[2] * u - warp[3] * v
                    at_y = y + warp[1] + warp[2] * v + warp[3] * u
                    if not (1.5 <= at_x < width - 2.5 and 1.5 <= at_y < height - 2.5):
                        continue
                    left, top = int(at_x), int(at_y)
                    across, down = at_x - left, at_y - top
                    upper = moved[top, left] * (1 - across) + moved[top, left + 1] * across
                    lower = moved[top + 1, left] * (1 - across) + moved[top + 1, left + 1] * across
                    west, east = fixed[y, x - 1], fixed[y, x + 1]
                    north, south = fixed[y - 1, x], fixed[y + 1, x]
                    dx, dy = (east - west) / 2, (south - north) / 2
                    curvature = np.float64(west + east + north + south - 4 * fixed[y, x])
                    error = fixed[y, x] - upper - (lower - upper) * down - warp[4] * curvature
                    terms = (dx, dy, u * dx + v * dy, u * dy - v * dx, curvature, error)
                    for row in range(N_TERMS):
                        for column in range(N_TERMS + 1):
                            equations[row, column] += terms[row] * terms[column]
                    squares, n_used = squares + error * error, n_used + 1
            slopes = equations[0, 0] + equations[1, 1]
            if slopes == 0 or 3 * n_used * step * step < height * width:
                residuals[pair] = np.inf
                break
            residuals[pair] = np.sqrt(squares / slopes)
            _solve(equations)
            for term in range(N_TERMS):
                warp[term] += equations[term, N_TERMS]
