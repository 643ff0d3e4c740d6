"""Draw a face, its best candidates, and which regions voted for whom."""

from typing import Any

import numpy as np
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from mpxface.gallery._contest import to_match_shape
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._resemblance import Crops
from mpxface.gallery._results import Identification

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#009e73", "#d55e00", "#0072b2", "#cc79a7", "#e69f00", "#56b4e9")
MAX_CANDIDATES = len(_COLOURS)
_MAX_NAME_LENGTH = 22


def draw(recogniser: Recogniser, crop: Crops, result: Identification, threshold: float) -> Figure:
    """Put the probe and each candidate's most similar face above, and their votes below."""
    matcher = recogniser.matcher
    contest, alike = matcher.contest_for(crop), matcher.most_alike(crop)
    people = [recogniser.names.index(name) for name, _ in result.candidates]
    faces = matcher.fetch(np.array([alike[matcher.people[alike] == p][0] for p in people]))
    has_votes = hasattr(contest.model, "vote_maps")

    n_rows, n_columns = 1 + has_votes, 1 + len(people)
    figure = Figure((max(6, 2.1 * n_columns), 0.4 + 2.4 * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False)
    verdict = f"Match: {_shorten(result.name)}" if result.name else "Unknown"
    figure.suptitle(
        f"{verdict} (score {result.score:.3f}, threshold {threshold:.3f})", parse_math=False
    )
    _show(axes[0, 0], crop, "Probe")
    for column, (name, score) in enumerate(result.candidates):
        title = f"{_shorten(name)}\nscore {score:.3f}"
        _show(axes[0, 1 + column], faces[column], title, _COLOURS[column])
    if has_votes:
        votes = contest.model.vote_maps(to_match_shape([crop]))[0]
        _show_votes(axes[1], crop, votes, contest.people.searchsorted(people))
    return figure


def _show_votes(
    axes: Any, crop: Crops, votes: NDArray[np.float64], columns: NDArray[np.intp]
) -> None:
    palette = np.zeros((votes.shape[-1], 4))
    palette[columns] = to_rgba_array(_COLOURS[: len(columns)], alpha=0.55)
    _show(axes[0], crop, "Who won each region")
    axes[0].imshow(palette[votes.argmax(axis=-1)], extent=(0, 1, 0, 1))
    peak = np.quantile(votes[..., columns].max(axis=-1), 0.99)
    for panel, column, colour in zip(axes[1:], columns, _COLOURS, strict=False):
        _show(panel, crop, f"{votes[..., column].sum() / votes.sum():.0%} of the votes", colour)
        fading = LinearSegmentedColormap.from_list("", to_rgba_array([colour] * 2, [0, 0.85]))
        panel.imshow(votes[..., column], fading, vmin=0, vmax=peak, extent=(0, 1, 0, 1))


def _show(panel: Any, crop: Crops, title: str, colour: str = "black") -> None:
    panel.imshow(crop, "gray", vmin=0, vmax=255, extent=(0, 1, 0, 1), interpolation="bicubic")
    panel.set_title(title, color=colour, fontsize="medium", parse_math=False)
    panel.set_axis_off()


def _shorten(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"
