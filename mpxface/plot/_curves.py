"""Draw the curves of one or more results."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter
from scipy.special import ndtr, ndtri

from mpxface.evaluation import MeanRoc, Result, error_interval
from mpxface.exceptions import InputError
from mpxface.plot._style import axes_or_new, finish_lines, line_style, literal

Results = Result | Sequence[Result] | Mapping[str, Result | Sequence[Result]]
type Curves = list[tuple[str, MeanRoc]]

_DET_TICKS = np.array([0.001, 0.1, 1, 5, 20, 50, 80, 95, 99])
_MOST_BANDS = 4
LONGEST_NAME = 40


def plot_cmc(results: Results, *, ax: Axes | None = None) -> Axes:
    """Draw the share of probes whose person is within each rank.

    Parameters
    ----------
    results : Result, list of Result, or dict of str to either
        From `mpxface.evaluation.evaluate` with ``metrics=True``. Each is a line, and a dict's keys
        name the methods.
    ax : Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    Axes

    See Also
    --------
    plot_confusion : Who was mistaken for whom at rank 1.
    plot_open_set : Identification when some probes are strangers.
    """
    ax, lines = axes_or_new(ax), list(_named(results))
    for number, (name, result) in enumerate(lines):
        rates = 100 * result.cmc
        ax.plot(np.arange(1, len(rates) + 1), rates, label=name, **line_style(number))
    n_people = max(len(result.classes) for _, result in lines)
    steps = (1, 2, 5) if n_people <= 100 else (1, 3)
    ticks = [step * 10**power for power in range(7) for step in steps]
    ax.set(xscale="log", xticks=[tick for tick in ticks if tick <= n_people], xlim=(1, n_people))
    _plain_numbers(ax.xaxis)
    return finish_lines(ax, "Rank", "Identified, %")


def plot_roc(results: Results, *, ax: Axes | None = None) -> Axes:
    """Draw verification's true against false accepts, from the least rate that can be resolved.

    Parameters
    ----------
    results, ax
        As in `plot_cmc`.

    Returns
    -------
    Axes

    See Also
    --------
    plot_det : The same rates, on scales that spread out small errors.
    """
    return draw_roc([(name, each.verification) for name, each in _named(results)], ax=ax)


def draw_roc(curves: Curves, *, ax: Axes | None = None) -> Axes:
    """Do as `plot_roc` does for curves that have their labels."""
    return _draw_accepts(axes_or_new(ax), curves, "False accepts, %", "True accepts, %")


def plot_open_set(results: Results, *, ax: Axes | None = None) -> Axes:
    """Draw known probes that are accepted and rightly named, against strangers accepted.

    Parameters
    ----------
    results, ax
        As in `plot_cmc`, but evaluated with `strangers`.

    Returns
    -------
    Axes

    See Also
    --------
    plot_roc : Verification, where each probe claims to be one person.
    """
    curves = []
    for name, result in _named(results):
        if result.open_set is None:
            raise InputError("This result has no open set. Give evaluate strangers=0.25.")
        curves.append((name, result.open_set))
    return _draw_accepts(axes_or_new(ax), curves, "Strangers accepted, %", "Known faces named, %")


def plot_det(results: Results, *, ax: Axes | None = None) -> Axes:
    """Draw verification's false rejects against false accepts, on normal-deviate scales.

    A dot marks each equal error rate. These scales have no zero, so a line ends at the bottom edge
    where its false rejects do.

    Parameters
    ----------
    results, ax
        As in `plot_cmc`.

    Returns
    -------
    Axes

    See Also
    --------
    plot_roc : The same rates, as true against false accepts.
    """
    return draw_det([(name, each.verification) for name, each in _named(results)], ax=ax)


def draw_det(curves: Curves, *, ax: Axes | None = None) -> Axes:
    """Do as `plot_det` does for curves that have their labels."""
    ax = axes_or_new(ax)
    least_rejects = min(50 / curve.splits[0].n_genuine for _, curve in curves)
    least_accepts, most_rejects = min(50 / curve.n_impostors for _, curve in curves), 50.0
    for number, (name, curve) in enumerate(curves):
        (accepts, accepted), style = curve.curve(), line_style(number)
        ax.plot(100 * accepts, 100 - 100 * accepted, label=name, **style)
        equal = 100 * curve.equal_error_rate
        ax.scatter([equal], [equal], 18, style["color"], zorder=3)
        most_rejects = max(most_rejects, 100 - 100 * accepted[0])
    scale = (lambda p: ndtri(np.clip(p / 100, 1e-12, 1 - 1e-12)), lambda z: 100 * ndtr(z))
    ax.set_xscale("function", functions=scale)
    ax.set_yscale("function", functions=scale)
    ax.set(xticks=_DET_TICKS, yticks=_DET_TICKS)
    ax.set(xlim=(least_accepts, 80), ylim=(min(least_rejects, 1), min(most_rejects + 5, 99.5)))
    _plain_numbers(ax.xaxis, ax.yaxis)
    return finish_lines(ax, "False accepts, %", "False rejects, %")


def plot_error_by_gallery_size(
    results: Results, *, ax: Axes | None = None, over: str = "people"
) -> Axes:
    """Draw each method's error against images per person; up to four get their 95% intervals.

    Parameters
    ----------
    results, ax
        As in `plot_cmc`, but each method is a line, and no scores are needed.
    over : {"people", "splits"}, default="people"
        As in `mpxface.evaluation.error_interval`.

    Returns
    -------
    Axes

    See Also
    --------
    mpxface.evaluation.error_interval : The intervals as numbers.
    """
    ax, methods = axes_or_new(ax), _by_method(results)
    for number, (name, own) in enumerate(methods.items()):
        sizes, style = [result.train for result in own], line_style(number)
        errors, label = [result.error_percent for result in own], literal(name, LONGEST_NAME)
        ax.plot(sizes, errors, marker="o", markersize=4, label=label, clip_on=False, **style)
        if len(methods) <= _MOST_BANDS:
            low, high = np.transpose([error_interval(result, over=over) for result in own])
            # A band over one size would have no width.
            shade = ax.fill_between if own[1:] else ax.vlines
            shade(sizes, low, high, color=style["color"], alpha=0.15, linewidth=0 if own[1:] else 8)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_ylim(bottom=0)
    return finish_lines(ax, "Gallery images per person", "Error, %")


def _draw_accepts(ax: Axes, curves: Curves, xlabel: str, ylabel: str) -> Axes:
    for number, (name, curve) in enumerate(curves):
        rates = 100 * np.array(curve.curve())
        ax.plot(*rates, label=name, drawstyle="steps-post", **line_style(number))
    ax.set(xscale="log", xlim=(min(50, *(100 / each.n_impostors for _, each in curves)), 100))
    _plain_numbers(ax.xaxis)
    return finish_lines(ax, xlabel, ylabel)


def _plain_numbers(*axes: Axis) -> None:
    for axis in axes:
        axis.set_major_formatter(
            FuncFormatter(lambda value, _: np.format_float_positional(value, 8, trim="-"))
        )
        axis.set_minor_formatter(NullFormatter())


def _by_method(results: Results) -> dict[str, list[Result]]:
    methods = results if isinstance(results, Mapping) else {"": results}
    listed = {
        name: [own] if isinstance(own, Result) else list(own) for name, own in methods.items()
    }
    if not (listed and all(listed.values())):
        raise InputError("There is nothing to draw. Give at least one result of each method.")
    return listed


def _named(results: Results) -> Iterator[tuple[str, Result]]:
    """Yield each result with what tells it from the others."""
    for method, own in _by_method(results).items():
        for result in own:
            size = f"{result.train} per person" if own[1:] else ""
            yield ", ".join(filter(None, (literal(method, LONGEST_NAME), size))), result
