"""Draw what a fitted model has learned, and why it names someone."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from mpxface._estimators.fused import FusedMacropixelClassifier
from mpxface._estimators.macropixel import MacropixelClassifier
from mpxface._estimators.macropixel.grid import Grid
from mpxface._utils.typing import Estimator, Label
from mpxface._utils.validation import (
    as_array,
    check_choice,
    check_extent,
    check_integer,
    describe_shape,
)
from mpxface.exceptions import InputError
from mpxface.plot._explanation import shade_votes, show_face
from mpxface.plot._palette import VERMILION, WEIGHT_SHADES
from mpxface.plot._style import axes_or_new, literal

type VotingModel = MacropixelClassifier | FusedMacropixelClassifier


def plot_weight_map(
    model: VotingModel, faces: ArrayLike, *, ax: Axes | None = None, channel: str | None = None
) -> Axes:
    """Draw each location's weight, at the centre of its patch, over the mean face.

    Parameters
    ----------
    model : fitted MacropixelClassifier or FusedMacropixelClassifier
    faces : array-like of shape (n_images, height, width) or (n_images, height * width)
        Usually the gallery.
    ax : Axes, optional
        By default, those of a new pyplot figure.
    channel : str, optional
        One of a fused model's; by default, the one with most influence.

    Returns
    -------
    Axes

    See Also
    --------
    plot_vote_map : Where one face's votes came from.
    """
    _check_votes(model)
    if isinstance(model, FusedMacropixelClassifier):
        channel = channel or max(model.channel_weights_, key=model.channel_weights_.__getitem__)
        check_choice("channel", channel, tuple(model.weights_))
        weights, boxes = model.weights_[channel], model.location_boxes_[channel]
    else:
        check_choice("channel", channel, (None,))
        grid = Grid.checked(model.image_shape_, model.patch_size, model.shift, model.stride)
        weights, boxes = model.weights_, grid.boxes().astype(float)
    ax = show_face(axes_or_new(ax), _as_stack(model, faces).mean(axis=0))
    (top, bottom), (left, right) = _edges(boxes[:, 0, ::2]), _edges(boxes[0, :, 1::2])
    extent = left, right, bottom, top
    drawn = ax.imshow(weights, WEIGHT_SHADES, alpha=0.55, extent=extent, interpolation="none")
    ax.figure.colorbar(
        drawn, ax=ax, label=f"Weight in {channel}" if channel else "Weight", shrink=0.7
    )
    return ax


def plot_vote_map(
    model: VotingModel, face: ArrayLike, person: Label | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw which parts of a face voted for someone.

    Parameters
    ----------
    model : fitted MacropixelClassifier or FusedMacropixelClassifier
    face : array-like of shape (height, width) or (height * width,)
    person : label, optional
        By default, whoever the model names.
    ax : Axes, optional
        By default, those of a new pyplot figure.

    Returns
    -------
    Axes

    See Also
    --------
    plot_weight_map : How much each location's vote counts, for every face.
    mpxface.Gallery.explain : Such maps for a photo's best candidates in a gallery file.
    """
    _check_votes(model)
    stack, people = _as_stack(model, [face]), model.classes_.tolist()
    if person is not None and person not in people:
        raise InputError(f"{person!r} is not in the model's classes_.")
    votes = model.vote_maps(stack)[0]
    column = votes.sum(axis=(0, 1)).argmax() if person is None else people.index(person)
    ax = show_face(axes_or_new(ax), stack[0])
    share = shade_votes(ax, votes, column, VERMILION)
    ax.set_title(f"{literal(people[column])}: {share}")
    return ax


def plot_eigenfaces(
    model: Estimator,
    n_faces: int = 12,
    *,
    ax: Axes | None = None,
    image_shape: tuple[int, int] | None = None,
) -> Axes:
    """Draw a projection's leading axes as faces, row by row. Mid-grey is zero.

    Parameters
    ----------
    model : fitted estimator
        One with `components_` over pixels, such as a PCA, or a classifier or pipeline that holds
        one, such as `EigenfaceClassifier` or `FisherfaceClassifier`.
    n_faces : int, default=12
    ax : Axes, optional
        By default, those of a new pyplot figure.
    image_shape : (int, int), optional
        The height and width, if the model does not know them and they differ.

    Returns
    -------
    Axes
    """
    check_is_fitted(model)
    projections = [part.components_ for part in _parts(model) if hasattr(part, "components_")]
    if not projections:
        raise InputError(f"{type(model).__name__} has no components_. Use EigenfaceClassifier.")
    axes = projections[0][: check_integer("n_faces", n_faces, 1)]
    shape = _tile_shape(axes.shape[1], image_shape or getattr(model, "image_shape_", None))
    peaks = np.abs(axes).max(axis=1, keepdims=True)
    n_columns = math.ceil(math.sqrt(len(axes)))
    tiles = np.full((math.ceil(len(axes) / n_columns) * n_columns, axes.shape[1]), np.nan)
    tiles[: len(axes)] = axes / np.where(peaks, peaks, 1)
    return _show_tiles(ax, tiles.reshape(-1, n_columns, *shape), Normalize(-1, 1))


def plot_som(
    model: Estimator, *, ax: Axes | None = None, window: int | tuple[int, int] | None = None
) -> Axes:
    """Draw each node of a self-organising map as a window of pixels, in its place on the grid.

    Parameters
    ----------
    model : fitted estimator
        A `SelfOrganizingMap`, or a transformer or classifier that holds one, such as
        `SOMGMMClassifier`. Of two maps, the first is drawn.
    ax : Axes, optional
        By default, those of a new pyplot figure.
    window : int or (int, int), optional
        A node's height and width, if the model does not know them and they differ.

    Returns
    -------
    Axes
    """
    check_is_fitted(model)
    for part in _parts(model):
        window = window or getattr(part, "window", None)
        if hasattr(part, "nodes_"):
            shape = _tile_shape(part.nodes_.shape[2], window)
            return _show_tiles(ax, part.nodes_.reshape(*part.nodes_.shape[:2], *shape))
    raise InputError(f"{type(model).__name__} has no self-organising map. Use SOMGMMClassifier.")


def _parts(model: object) -> Iterator[object]:
    """Yield a model, and then the fitted steps and maps inside it."""
    yield model
    inner = [getattr(model, name) for name in ("pipeline_", "map_") if hasattr(model, name)]
    inner += [*getattr(model, "maps_", ()), *(step for _, step in getattr(model, "steps", ()))]
    for part in inner:
        yield from _parts(part)


def _check_votes(model: object) -> None:
    if not hasattr(model, "vote_maps"):
        raise InputError(f"{type(model).__name__} casts no votes. Use MacropixelClassifier.")
    check_is_fitted(model)


def _as_stack(model: VotingModel, faces: ArrayLike | list[ArrayLike]) -> NDArray[Any]:
    images, shape = as_array(faces), model.image_shape_
    if images.shape[1:] not in (shape, (math.prod(shape),)):
        raise InputError(
            f"The model takes faces {describe_shape(shape)}, not of shape {images.shape[1:]}."
        )
    return images.reshape(-1, *shape)


def _edges(spans: NDArray[Any]) -> tuple[float, float]:
    """Return where a line of cells starts and stops, if each is centred on its (start, stop)."""
    centres = spans.mean(axis=1)
    width = np.ptp(centres) / (len(spans) - 1) if len(spans) > 1 else np.ptp(spans)
    return centres[0] - width / 2, centres[-1] + width / 2


def _tile_shape(n_values: int, shape: int | tuple[int, int] | None) -> tuple[int, int]:
    height, width = check_extent("The shape", shape or math.isqrt(n_values))
    if height * width != n_values:
        raise InputError(
            f"The model's vectors have {n_values} values, and so are not images "
            f"{describe_shape((height, width))}. If they are pixels, give their height and width."
        )
    return height, width


def _show_tiles(ax: Axes | None, tiles: NDArray[Any], scale: Normalize | None = None) -> Axes:
    """Draw (n_rows, n_columns, height, width) tiles as one image, with gaps between them."""
    spaced = np.pad(tiles.astype(float), ((0, 0), (0, 0), (0, 1), (0, 1)), constant_values=np.nan)
    ax, sheet = axes_or_new(ax), np.vstack([np.hstack(row) for row in spaced])[:-1, :-1]
    ax.imshow(sheet, "gray", scale, interpolation="none")
    ax.set_axis_off()
    return ax
