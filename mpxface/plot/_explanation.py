"""Draw a face, its best candidates, and which regions voted for whom."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from numpy.typing import NDArray

from mpxface.plot._faces import shade_votes, shade_winners, show_face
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

    `candidates` are names and scores, best first. If the method casts `votes`, `columns` says where
    each candidate is on their last axis.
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
        shade_winners(panels[1, 0], votes, columns)
        _set_title(panels[1, 0], "Who won each region")
        for panel, column, colour in zip(panels[1, 1:], columns, COLOURS, strict=False):
            _set_title(panel, shade_votes(panel, votes, column, colour), colour)
    return figure


def _set_title(panel: Axes, title: str, colour: str = "black") -> None:
    panel.set_title(title, color=colour, fontsize="medium", parse_math=False)


def _shorten(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"
