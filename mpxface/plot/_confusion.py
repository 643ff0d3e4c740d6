"""Draw a confusion matrix, of a few classes or of thousands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csr_array, sparray

from mpxface._utils.validation import check_integer
from mpxface.evaluation import Result
from mpxface.exceptions import InputError
from mpxface.plot._palette import RIGHT_SHADES, WRONG_SHADES
from mpxface.plot._style import axes_or_new, literal

_MOST_NUMBERED, _MOST_CELLS = 20, 120
_NAMES_PER_INCH = 8.5


def plot_confusion(
    counts: Result | list[Result] | ArrayLike | sparray,
    names: Sequence[object] | NDArray[Any] | None = None,
    *,
    ax: Axes | None = None,
    most: int | None = None,
) -> Axes:
    """Draw right answers in blue and mistakes in red, each on its own scale.

    Beyond 120 classes a cell would be too small to see, so each is a dot.

    Parameters
    ----------
    counts : Result, or array-like or sparse array of shape (n_classes, n_classes)
        Rows are the true classes, and columns those that were named.
    names : sequence, optional
        By default a result's `classes`, or numbers from 0.
    ax : Axes, optional
        By default, those of a new pyplot figure.
    most : int, optional
        Show only so many classes: those of the most frequent mistakes.

    Returns
    -------
    Axes

    See Also
    --------
    mpxface.evaluation.Result : Its `confusion` holds these counts.
    """
    if isinstance(counts, list) and counts and isinstance(counts[0], Result):
        if counts[1:]:
            raise InputError(
                "A confusion matrix shows one gallery size. Pass one of these results."
            )
        (counts,) = counts
    if isinstance(counts, Result):
        counts, names = counts.confusion, counts.classes if names is None else names
    matrix = csr_array(counts)
    labels = list(range(matrix.shape[0]) if names is None else names)
    if matrix.shape != (len(labels),) * 2:
        raise InputError(f"counts has shape {matrix.shape}, not a row and a column for each name.")
    if most is not None:
        kept = _most_confused(matrix, check_integer("most", most, 2))
        matrix, labels = matrix[kept][:, kept], [labels[number] for number in kept]

    ax, cells, n_classes = axes_or_new(ax), matrix.tocoo(), len(labels)
    room = max(2, int(_NAMES_PER_INCH * min(ax.bbox.size) / ax.figure.dpi))
    for is_right, shades in ((True, RIGHT_SHADES), (False, WRONG_SHADES)):
        own = np.flatnonzero(((cells.row == cells.col) == is_right) & (cells.data > 0))
        # The largest counts go last, and so on top.
        own = own[np.argsort(cells.data[own])]
        drawn = _draw_cells(ax, cells, own, shades)
    if n_classes > _MOST_NUMBERED and len(own):
        ticks = MaxNLocator(5, integer=True, min_n_ticks=1)
        ax.figure.colorbar(drawn, ax=ax, label="Mistakes", shrink=0.5, ticks=ticks)
    step = 1 if n_classes <= room else -(-n_classes // min(room // 2, _MOST_NUMBERED))
    places, texts = range(0, n_classes, step), [literal(name, 18) for name in labels[::step]]
    ax.set_xticks(places, texts, rotation=0 if len("".join(texts)) < 40 else 90)
    ax.set_yticks(places, texts)
    ax.tick_params(length=2, labelsize="x-small" if len(places) > _MOST_NUMBERED else "small")
    edges = -0.5, n_classes - 0.5
    ax.set(xlim=edges, ylim=edges[::-1], aspect="equal", xlabel="Predicted", ylabel="True")
    return ax


def _draw_cells(
    ax: Axes, cells: coo_array, chosen: NDArray[np.intp], shades: str
) -> ScalarMappable:
    rows, columns, values = cells.row[chosen], cells.col[chosen], cells.data[chosen]
    n_classes = cells.shape[0]
    # The palest shades would hide a count of one.
    colours = ListedColormap(colormaps[shades](np.linspace(0.3, 0.95, 256)))
    peak = max(2, values.max(initial=0))
    scale = Normalize(min(1, values.min(initial=1)), peak)
    if n_classes > _MOST_CELLS:
        return ax.scatter(
            columns,
            rows,
            4,
            values,
            marker="s",
            cmap=colours,
            norm=scale,
            linewidths=0,
            rasterized=True,
        )
    table = np.full((n_classes, n_classes), np.nan)
    table[rows, columns] = values
    if n_classes <= _MOST_NUMBERED:
        for row, column, value in zip(rows, columns, values, strict=True):
            colour, size = "white" if scale(value) > 0.4 else "black", min(9, 120 / n_classes)
            ax.text(column, row, f"{value:g}", color=colour, ha="center", va="center", size=size)
    return ax.imshow(table, colours, scale, interpolation="none")


def _most_confused(matrix: csr_array, most: int) -> NDArray[np.intp]:
    cells = matrix.tocoo()
    order = np.argsort(-cells.data * (cells.row != cells.col), kind="stable")
    pairs = np.column_stack([cells.row, cells.col])[order]
    return np.sort(list(dict.fromkeys(pairs.ravel().tolist()))[:most])
