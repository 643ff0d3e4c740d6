"""Check, save and load weight maps.

A file is two NumPy ``.npy`` records, one after the other: the map, so that `numpy.load` reads it,
and a JSON string with the format version and the grid that the map was learned on.
"""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._estimators.macropixel.grid import Grid
from mpxface._io.saving import FileKind
from mpxface._utils.typing import StrPath
from mpxface.exceptions import InputError

FORMAT_VERSION = 1

_UNREADABLE = (ValueError, KeyError, TypeError, MemoryError)


def check_weights(weights: ArrayLike, grid: Grid) -> NDArray[np.float64]:
    """Return a private float copy of a map, or raise if it cannot weight the grid's locations."""
    try:
        weights = np.array(weights, np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError("weights must be 'learn', None, an array of numbers or a path.") from error
    if weights.shape != grid.shape:
        raise InputError(
            f"The weights have shape {weights.shape}, but the weight map for {grid} needs shape "
            f"{grid.shape}. Learn the map with the same image size, patch size, shift and stride."
        )
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise InputError("The weights must be finite (no NaN), non-negative and not all zero.")
    return weights


def save_weights(path: StrPath, weights: NDArray[np.float64], grid: Grid) -> None:
    """Write a map. It replaces nothing but another map, and that only once it is whole."""
    description = {"version": FORMAT_VERSION, **dataclasses.asdict(grid)}
    with FileKind("a weight map", _is_weight_map).writing(path) as draft, draft.open("wb") as file:
        np.save(file, weights)
        np.save(file, json.dumps(description))


def load_weights(path: StrPath, grid: Grid) -> NDArray[np.float64]:
    """Read a map written by `save_weights` or by `numpy.save`, and check it against `grid`."""
    try:
        weights, description = _read(Path(path).expanduser())
        if description is not None:
            _check_description(description, grid)
        return check_weights(weights, grid)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(
            f"Cannot open the weights file {path}: {error.strerror}. weights takes 'learn', None, "
            "an array or the path of a saved map."
        ) from error
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is truncated or is not a weight map. Make one with "
            "`MacropixelClassifier.save_weights`."
        ) from error


def _read(path: Path) -> tuple[NDArray[Any], dict[str, Any] | None]:
    with path.open("rb") as file:
        weights = np.lib.format.read_array(file)
        return weights, json.loads(np.lib.format.read_array(file).item()) if file.peek() else None


def _check_description(description: dict[str, Any], grid: Grid) -> None:
    if description["version"] > FORMAT_VERSION:
        raise InputError("This weight map was saved by a newer mpxface. Upgrade to read it.")
    saved = Grid.checked(
        tuple(description["image_shape"]),
        description["patch_size"],
        description["shift"],
        description["stride"],
    )
    if saved != grid:
        raise InputError(
            f"The weight map (shape {saved.shape}) was learned on {saved}, not on {grid}. Use "
            "the same settings, or learn another map."
        )


def _is_weight_map(path: Path) -> bool:
    try:
        return _read(path)[1] is not None
    except _UNREADABLE:
        return False
