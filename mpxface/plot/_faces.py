"""Draw a face, and lay votes over it. Votes have the shape (height, width, n_people)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from numpy.typing import NDArray

from mpxface.plot._palette import COLOURS


def show_face(ax: Axes, face: NDArray[Any], scale: Normalize | None = None) -> Axes:
    """Fill `ax` with a face, by default from its darkest pixel in black to its lightest."""
    height, width = face.shape
    ax.imshow(face, "gray", scale, extent=(0, width, height, 0), interpolation="bicubic")
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return ax


def shade_votes(ax: Axes, votes: NDArray[np.float64], column: int, colour: str) -> str:
    """Shade the face in `ax` where it voted for one person, and return their share in words."""
    fading = LinearSegmentedColormap.from_list("", to_rgba_array([colour] * 2, [0, 0.85]))
    # One scale for everyone, so that two people's maps of a face can be compared.
    peak = np.quantile(votes.max(axis=-1), 0.99)
    ax.imshow(votes[..., column], fading, vmin=0, vmax=peak, extent=ax.images[0].get_extent())
    return f"{votes[..., column].sum() / (votes.sum() or 1):.0%} of the votes"


def shade_winners(ax: Axes, votes: NDArray[np.float64], columns: Sequence[int]) -> None:
    """Colour each region of the face in `ax` that one of the people in `columns` won."""
    colours = np.zeros((votes.shape[-1], 4))
    colours[list(columns)] = to_rgba_array(COLOURS, alpha=0.55)[: len(columns)]
    ax.imshow(colours[votes.argmax(axis=-1)], extent=ax.images[0].get_extent())
