"""Draw a face, its best candidates, and which regions voted for whom."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from mpxface.plot._palette import COLOURS

# The last colour is black, which would not show on a face.
MAX_CANDIDATES = len(COLOURS) - 1
_MAX_NAME_LENGTH = 22


def draw_explanation(
    probe: NDArray[np.uint8],
    candidates: Sequence[tuple[str, float]],
    faces: NDArray[np.uint8],
    *,
    match: str | None,
    threshold: float,
    votes: NDArray[np.float64] | None = None,
    columns: Sequence[int] = (),
) -> Figure:
    """Put the probe and each candidate's face above, and their votes below.

    `candidates` are names and scores, best first. If the method casts `votes`, of shape (height,
    width, n_people), `columns` says where each candidate is on their last axis.
    """
    n_rows, n_columns = 1 if votes is None else 2, 1 + len(candidates)
    figure = Figure((max(6, 2.1 * n_columns), 0.4 + 2.4 * n_rows), layout="constrained")
    panels = figure.subplots(n_rows, n_columns, squeeze=False)
    verdict = f"Match: {_shorten(match)}" if match else "Unknown"
    figure.suptitle(
        f"{verdict} (score {candidates[0][1]:.3f}, threshold {threshold:.3f})", parse_math=False
    )
    # The probe lies under the votes as well.
    for panel, face in zip(panels.flat, [probe, *faces, *[probe] * n_columns], strict=False):
        show_face(panel, face, Normalize(0, 255))
    _set_title(panels[0, 0], "Probe")
    for panel, (name, score), colour in zip(panels[0, 1:], candidates, COLOURS, strict=False):
        _set_title(panel, f"{_shorten(name)}\nscore {score:.3f}", colour)
    if votes is not None:
        colours = np.zeros((votes.shape[-1], 4))
        colours[list(columns)] = to_rgba_array(COLOURS, alpha=0.55)[: len(columns)]
        panels[1, 0].imshow(colours[votes.argmax(-1)], extent=panels[1, 0].images[0].get_extent())
        _set_title(panels[1, 0], "Who won each region")
        for panel, column, colour in zip(panels[1, 1:], columns, COLOURS, strict=False):
            _set_title(panel, shade_votes(panel, votes, column, colour), colour)
    return figure


def show_face(ax: Axes, face: NDArray[Any], scale: Normalize | None = None) -> Axes:
    """Fill `ax` with a face, by default from its darkest pixel in black to its lightest."""
    height, width = face.shape[:2]
    ax.imshow(face, "gray", scale, extent=(0, width, height, 0), interpolation="bicubic")
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return ax


def shade_votes(ax: Axes, votes: NDArray[np.float64], column: int, colour: str) -> str:
    """Shade the face in `ax` where it voted for one person, and return their share in words."""
    fading = LinearSegmentedColormap.from_list("", to_rgba_array([colour] * 2, [0, 0.85]))
    # The pooled channel also counts against people.
    votes = votes.clip(0)
    # One scale for everyone, so that two people's maps of a face can be compared.
    peak = np.quantile(votes.max(axis=-1), 0.99)
    ax.imshow(votes[..., column], fading, vmin=0, vmax=peak, extent=ax.images[0].get_extent())
    return f"{votes[..., column].sum() / (votes.sum() or 1):.0%} of the votes"


def _set_title(panel: Axes, title: str, colour: str = "black") -> None:
    panel.set_title(title, color=colour, fontsize="medium", parse_math=False)


def _shorten(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"
