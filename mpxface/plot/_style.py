"""What the plots share: their axes, line styles, and a user's text."""

from typing import Any

from matplotlib.axes import Axes

from mpxface._utils.text import printable
from mpxface.plot._palette import COLOURS

_DASHES = ("-", "--", ":", "-.")


def axes_or_new(ax: Axes | None) -> Axes:
    """Return `ax`, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def line_style(number: int) -> dict[str, Any]:
    """Return a colour and dashes that tell up to 28 lines apart."""
    turn, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[turn % len(_DASHES)]}


def literal(name: object, longest: int = 24) -> str:
    """Return a name in a form that Matplotlib shows as it is, without its middle if it is long."""
    text = printable(str(name))
    if len(text) > longest:
        text = f"{text[: longest // 2 - 1]}…{text[-(longest // 2) :]}"
    # Dollars would start a formula, and a leading underscore would hide a legend's entry.
    return " " * text.startswith("_") + text.replace("$", r"\$")


def finish_lines(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    """Label a plot of lines, with a legend if they have names."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(color="0.9")
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="best", fontsize="small", ncols=1 + len(ax.get_lines()) // 12)
    return ax
