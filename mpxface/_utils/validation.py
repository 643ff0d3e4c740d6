"""Checks on parameters and image arrays, shared by the estimators and the loaders."""

import math
import sys
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface.exceptions import InputError

#: The largest image, in pixels, that is taken for a cropped face.
MAX_FACE_PIXELS = 1024 * 1024

#: How to end a message about images that are too small for a method.
ANY_SIZE_REMEDY = "or eigenfaces (EigenfaceClassifier), which works at any size"


def check_integer(name: str, value: object, lowest: int, highest: float = math.inf) -> int:
    """Return `value` as an int, or raise if it is not a whole number in the range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if lowest <= number <= highest:
            return number
    bounds = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest}"
    raise InputError(f"{name} must be a whole number {bounds}, not {value!r}.")


def check_real(name: str, value: object, lowest: float, highest: float) -> float:
    """Return `value` as a float, or raise if it is not a number in the range."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if lowest <= number <= highest:
            return number
    raise InputError(f"{name} must be a number from {lowest:g} to {highest:g}, not {value!r}.")


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    """Raise unless `value` is one of a few words, truth values or None."""
    if not (isinstance(value, str | bool | np.bool_ | None) and value in choices):
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def check_device(name: object) -> None:
    """Raise unless `name` is that of a device, whether or not this machine has it."""
    check_choice("device", name, ("cpu", "cuda"))


def check_seed(value: object) -> int:
    """Return a `random_state` as an int that NumPy can be seeded with, or raise."""
    return check_integer("random_state", value, 0, 2**32 - 1)


def check_pair(name: str, value: object) -> tuple[int, int]:
    """Return `value` as two positive ints, for rows and columns."""
    if not isinstance(value, tuple | list | np.ndarray) or np.shape(value) != (2,):
        raise InputError(f"{name} must be two whole numbers, (rows, columns), not {value!r}.")
    return check_integer(name, value[0], 1), check_integer(name, value[1], 1)


def check_extent(name: str, value: object, highest: float = math.inf) -> tuple[int, int]:
    """Return rows and columns, given as a pair or as one number for both."""
    is_pair = isinstance(value, tuple | list | np.ndarray)
    rows, columns = check_pair(name, value) if is_pair else (value, value)
    return check_integer(name, rows, 1, highest), check_integer(name, columns, 1, highest)


def describe_shape(image_shape: tuple[int, ...]) -> str:
    """Spell out a (height, width), since arrays and the command line order the two differently."""
    return f"{image_shape[1]} wide by {image_shape[0]} high"


def check_face_shape(image_shape: tuple[int, int], subject: str = "The images") -> None:
    """Raise if images are too large to be cropped faces."""
    if math.prod(image_shape) > MAX_FACE_PIXELS:
        raise InputError(
            f"{subject}: {describe_shape(image_shape)} is over the limit of {MAX_FACE_PIXELS:,} "
            "pixels for a cropped face. Resize, for example with `load(..., image_shape=(64, 64))`."
        )


def check_pixels(
    images: NDArray[Any], largest: float = sys.float_info.max, noun: str = "Image"
) -> None:
    """Raise, naming the first such image, if any pixel is NaN, infinite or beyond `largest`."""
    if images.dtype.kind != "f" and images.itemsize < 8:
        return
    if -largest <= float(images.min(initial=0)) <= float(images.max(initial=0)) <= largest:
        return
    peaks = np.abs(images.reshape(len(images), -1).astype(np.longdouble)).max(axis=1)
    index = int(np.argmin(peaks <= largest))
    if np.isfinite(peaks[index]):
        raise InputError(f"{noun} {index} has values beyond {largest:g}. Scale them down.")
    cause = "NaN" if np.isnan(peaks[index]) else "infinity"
    raise InputError(f"{noun} {index} contains {cause}. Every value must be a finite number.")


def check_labels(y: ArrayLike) -> NDArray[Any]:
    """Return the labels of a set that can be evaluated, flattened if they came as a column."""
    labels = np.asarray(y)
    if labels.size == 0:
        raise InputError("The set is empty.")
    if labels.shape[1:] not in ((), (1,)) or labels.ndim == 0:
        raise InputError(f"y must be one label per image, not an array of shape {labels.shape}.")
    if (labels == labels.flat[0]).all():
        raise InputError("All the images are of one person. Identification needs at least two.")
    return labels.ravel()


def as_array(X: ArrayLike | Sequence[ArrayLike]) -> NDArray[Any]:
    """Stack a list or a column of images."""
    is_column = getattr(X, "dtype", None) == np.dtype(object) and getattr(X, "ndim", 0) == 1
    try:
        return np.asarray(list(np.asarray(X)) if is_column else X)
    except ValueError as error:
        raise InputError("The images differ in size. Resize them all to one shape.") from error
