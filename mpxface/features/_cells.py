"""Divide a grid into the cells that histograms are counted in."""

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.validation import ANY_SIZE_REMEDY, check_extent, describe_shape
from mpxface.exceptions import InputError


def number_cells(
    cells: int | tuple[int, int], grid: tuple[int, int], image_shape: tuple[int, int], units: str
) -> NDArray[np.intp]:
    """Return the cell of each place on a grid, both counted row by row, or raise."""
    n_rows, n_columns = check_extent("cells", cells)
    if n_rows > grid[0] or n_columns > grid[1]:
        raise InputError(
            f"Images {describe_shape(image_shape)} have {grid[0]} rows and {grid[1]} columns of "
            f"{units}, too few for cells={cells}. Use fewer cells, {ANY_SIZE_REMEDY}."
        )
    rows, columns = np.indices(grid).reshape(2, -1)
    return rows * n_rows // grid[0] * n_columns + columns * n_columns // grid[1]
