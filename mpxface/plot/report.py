"""Write an evaluation as one HTML page that needs no other file, and no script."""

import base64
import contextlib
import functools
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import RcStyleType
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from mpxface._io.saving import replacing
from mpxface._utils.grey import to_8_bit, to_grey_levels
from mpxface._utils.typing import StrPath
from mpxface._utils.validation import as_array, check_labels
from mpxface.evaluation import MeanRoc, Result
from mpxface.evaluation._mistakes import worst_mistakes
from mpxface.plot import _curves, _palette
from mpxface.plot._confusion import plot_confusion
from mpxface.plot._pages import load_template
from mpxface.plot._style import literal

#: Near the start of every report, to tell it from a page that must not be overwritten.
MARK = "mpxface report"

_MOST_FACES, _MOST_NAMED, _MOST_CONFUSED, _MOST_LISTED = 24, 40, 20, 12
_FACE_PIXELS = 160
_CURVE_INCHES, _MATRIX_INCHES = (4.8, 3.5), (6.4, 6.2)
# Text stays text, which the browser can set in any script, and a user's own style stays out.
_STYLE: RcStyleType = [
    "default",
    {"svg.fonttype": "none", "svg.hashsalt": MARK, "savefig.dpi": 150},
]


class _TableLike(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def rows(self) -> Sequence[Mapping[str, str]]: ...
    @property
    def notes(self) -> Sequence[str]: ...
    @property
    def n_text_columns(self) -> int: ...


class _CaptionedPlot(NamedTuple):
    title: str
    caption: str
    source: str


def write_report(
    path: StrPath,
    results: Mapping[str, Sequence[Result]],
    X: ArrayLike,
    y: ArrayLike,
    *,
    files: Sequence[str] = (),
    title: str = "Evaluation",
    facts: Sequence[str] = (),
    alerts: Sequence[str] = (),
    tables: Sequence[_TableLike] = (),
    command: str = "",
    settings: Sequence[str] = (),
    over: str = "people",
) -> None:
    """Write the page of ``mpxface eval --report``, whole or not at all.

    Parameters
    ----------
    path : path-like
    results : dict of str to list of Result
        Each method's, on the same splits.
    X : array-like of shape (n_images, height, width)
    y : array-like of shape (n_images,)
        What they were evaluated on.
    files : sequence of str, optional
        Each image's name.
    title, facts, alerts, command, settings : str or sequence of str, optional
        Plain text: the heading, lines under it, warnings, and how to run it again.
    tables : sequence, optional
        Each has a `title`, `rows` as dicts of text, `notes` and `n_text_columns`.
    over : {"people", "splits"}, default="people"
        As in `mpxface.evaluation.error_interval`.
    """
    images, labels = as_array(X), check_labels(y)
    with _own_style():
        curves = _draw_curves(results, over)
        methods = [
            {
                "name": method,
                "result": result,
                "matrices": _draw_matrices(result),
                "people": [each for each in result.per_person() if each.errors],
                "mistakes": worst_mistakes(result, images, labels, _MOST_FACES),
            }
            for method, (result, *_) in results.items()
        ]
    _write_page(
        path,
        title=title,
        facts=facts,
        alerts=alerts,
        tables=tables,
        command=command,
        settings=settings,
        curves=curves,
        methods=methods,
        has_sizes=any(own[1:] for own in results.values()),
        face=lambda number: _encode_face(images[number]),
        file=lambda number: files[number] if files else f"image {number + 1}",
    )


def write_curves_report(path: StrPath, curves: Mapping[str, MeanRoc], **text: object) -> None:
    """Write a page with some methods' verification curves, and text as for `write_report`."""
    lines = [(literal(name, _curves.LONGEST_NAME), curve) for name, curve in curves.items()]
    drawings = [
        ("Verification ROC", "All the tested pairs together.", _curves.draw_roc),
        ("Verification DET", "Dots are the equal error rates.", _curves.draw_det),
    ]
    with _own_style():
        pictures = [
            _CaptionedPlot(title, caption, _encode_curves(functools.partial(draw, lines)))
            for title, caption, draw in drawings
        ]
    _write_page(path, curves=pictures, methods=[], **text)


@contextlib.contextmanager
def _own_style() -> Iterator[None]:
    with matplotlib.style.context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _write_page(path: StrPath, **parts: object) -> None:
    page = load_template("report.html").render(
        mark=MARK, palette=_palette, most_listed=_MOST_LISTED, **parts
    )
    with replacing(Path(path)) as draft:
        draft.write_text(page, encoding="utf-8")


def _draw_curves(results: Mapping[str, Sequence[Result]], over: str) -> list[_CaptionedPlot]:
    pictures, (first, *others) = [], results.values()
    if first[1:]:
        # Methods without scores go last, so that the others keep their colours in every plot.
        ordered = dict(sorted(results.items(), key=lambda item: not item[1][0].is_scored))
        draw = functools.partial(_curves.plot_error_by_gallery_size, ordered, over=over)
        caption = "Up to four methods get 95% intervals."
        pictures.append(_CaptionedPlot("Error against gallery size", caption, _encode_curves(draw)))
    scored = {name: own[0] for name, own in results.items() if own[0].is_scored}
    if not scored:
        return pictures
    has_strangers = all(result.open_set for result in scored.values())
    # One method gets a line for each gallery size, and several get one each.
    lines = scored if others or not first[1:] else first
    drawings = [
        ("Cumulative match", "Probes whose person is within a rank.", _curves.plot_cmc),
        ("Verification ROC", "Every probe claims to be everyone enrolled.", _curves.plot_roc),
        ("Verification DET", "Dots are the splits' mean equal error rates.", _curves.plot_det),
        ("Open set", "Strangers are people left out of the fit.", _curves.plot_open_set),
    ]
    return pictures + [
        _CaptionedPlot(title, caption, _encode_curves(functools.partial(draw_lines, lines)))
        for title, caption, draw_lines in drawings[: 3 + has_strangers]
    ]


def _draw_matrices(result: Result) -> list[_CaptionedPlot]:
    caption = "Right answers are blue and mistakes red, summed over the splits."
    pictures = [_CaptionedPlot("Confusion matrix", caption, _encode_matrix(result))]
    if len(result.classes) > _MOST_NAMED and result.error_percent:
        title = f"{_MOST_CONFUSED} people with the commonest mistakes"
        source = _encode_matrix(result, _MOST_CONFUSED)
        pictures.append(_CaptionedPlot(title, "Counts of those people's probes.", source))
    return pictures


def _encode_matrix(result: Result, most: int | None = None) -> str:
    figure = Figure(_MATRIX_INCHES, layout="constrained")
    plot_confusion(result, ax=figure.subplots(), most=most)
    return _encode_figure(figure)


def _encode_curves(draw: Callable[..., Axes]) -> str:
    figure = Figure(_CURVE_INCHES, layout="constrained")
    ax = draw(ax=figure.subplots())
    if (n_lines := len(ax.get_lines())) > 4 and (legend := ax.get_legend()):
        # So long a legend would cover the lines.
        legend.remove()
        n_columns = 3 if max(len(text.get_text()) for text in legend.texts) < 21 else 1
        figure.legend(loc="outside lower center", ncols=n_columns, fontsize=8, frameon=False)
        figure.set_figheight(_CURVE_INCHES[1] + 0.17 * -(-n_lines // n_columns))
    return _encode_figure(figure)


def _encode_figure(figure: Figure) -> str:
    encoded = io.BytesIO()
    figure.savefig(encoded, format="svg", metadata={"Date": None})
    return _as_data_url(encoded, "svg+xml")


def _encode_face(image: NDArray[Any]) -> str:
    encoded, picture = io.BytesIO(), Image.fromarray(to_8_bit(to_grey_levels(image)))
    picture.thumbnail((_FACE_PIXELS, _FACE_PIXELS))
    picture.save(encoded, "PNG")
    return _as_data_url(encoded, "png")


def _as_data_url(encoded: io.BytesIO, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"
