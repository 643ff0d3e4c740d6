"""Read faces stored as arrays, in NumPy's and MATLAB's formats."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.grey import resize
from mpxface._utils.validation import check_pixels
from mpxface.datasets._faces import Faces
from mpxface.exceptions import InputError

_IMAGE_KEYS = ("images", "fea", "X", "x", "data", "faces")
_EMBEDDING_KEYS = ("embeddings", "embedding", "features")
_LABEL_KEYS = ("target", "gnd", "y", "Y", "labels", "label", "names")


def read_mat(file: IO[bytes], where: object) -> dict[str, Any]:
    """Return the variables in a MATLAB file; `where` names it in errors."""
    # SciPy's I/O takes longer to import than the embedded faces take to load.
    from scipy.io import loadmat

    try:
        variables = loadmat(file, squeeze_me=True, spmatrix=False)
    except NotImplementedError as error:
        raise InputError(
            f"{where} is a MATLAB v7.3 file, which cannot be read. Save it again with '-v7'."
        ) from error
    # SciPy raises many kinds of error for damaged data.
    except Exception as error:
        raise InputError(f"{where} is truncated or is not a MATLAB file.") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def read_matrix_file(
    path: Path, image_shape: tuple[int, int] | None, smoothing: str = "bicubic"
) -> Faces:
    """Read a ``.mat`` or ``.npz`` file of images and labels."""
    is_matlab = path.suffix.lower() == ".mat"
    with path.open("rb") as file:
        variables = read_mat(file, path) if is_matlab else _read_npz(file, path)
    try:
        labels = _as_labels(variables[_find_key(variables, _LABEL_KEYS, "labels")])
        key = _find_key(variables, _IMAGE_KEYS + _EMBEDDING_KEYS, "images")
        if key in _EMBEDDING_KEYS or _looks_like_embeddings(variables, key, len(labels)):
            return Faces(_as_embeddings(variables[key], len(labels), image_shape), labels, path)
        by_column = is_matlab or key == "fea"
        images = _as_stack(variables[key], len(labels), variables.get("image_shape"), by_column)
        check_pixels(images)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    resized = np.stack([resize(image, image_shape, smoothing) for image in images])
    return Faces(resized, labels, path)


def _read_npz(file: IO[bytes], path: Path) -> dict[str, Any]:
    try:
        with np.load(file) as arrays:
            known = (*_IMAGE_KEYS, *_EMBEDDING_KEYS, *_LABEL_KEYS, "image_shape")
            return {name: arrays[name] if name in known else None for name in arrays}
    # NumPy and zipfile raise many kinds of error for damaged data.
    except Exception as error:
        if "Object arrays" in str(error):
            raise InputError(
                f"{path} holds Python objects, which are unsafe to load. Save images of one size "
                "as numbers, and labels as numbers or with .astype(str)."
            ) from error
        raise InputError(f"{path} is truncated or is not a NumPy .npz file.") from error


def _find_key(variables: Mapping[str, Any], keys: Sequence[str], role: str) -> str:
    for key in keys:
        if key in variables:
            return key
    raise InputError(
        f"The {role} must be in a top-level variable named {' or '.join(keys)}, but the file has "
        f"{', '.join(variables) or 'none'}."
    )


def _as_labels(stored: ArrayLike) -> NDArray[Any]:
    labels = np.atleast_1d(np.squeeze(stored))
    if labels.ndim != 1:
        raise InputError(f"Expected one label per image, not an array of shape {labels.shape}.")
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels, "utf-8", "backslashreplace")
    if labels.dtype.kind in "fcV":
        if labels.dtype.kind != "f" or not (np.isfinite(labels) & (labels == labels.round())).all():
            raise InputError("Labels must be names or whole numbers, with no NaN.")
        return labels.astype(np.int64)
    # MATLAB pads a matrix of names with spaces.
    return np.char.rstrip(labels.astype(str)) if labels.dtype.kind in "OU" else labels


def _looks_like_embeddings(variables: Mapping[str, Any], key: str, n_images: int) -> bool:
    """Tell whether rows of signed fractions can be no images, since they make no square."""
    rows = variables[key]
    if not (isinstance(rows, np.ndarray) and rows.ndim == 2 and rows.dtype.kind == "f"):
        return False
    has_shape = "image_shape" in variables or math.isqrt(rows.shape[1]) ** 2 == rows.shape[1]
    return len(rows) == n_images and not has_shape and bool((rows < 0).any())


def _as_embeddings(
    stored: ArrayLike, n_images: int, image_shape: tuple[int, int] | None
) -> NDArray[Any]:
    rows = np.asarray(stored)
    if rows.dtype.kind not in "iuf" or rows.ndim != 2 or len(rows) != n_images or not rows.size:
        raise InputError(
            f"Expected a row of numbers for each of {n_images} labels, not {rows.dtype} of shape "
            f"{rows.shape}."
        )
    if image_shape is not None:
        raise InputError("It holds embeddings, which cannot be resized.")
    check_pixels(rows, noun="Embedding")
    return rows[:, None].astype(np.result_type(rows, np.float32))


def _as_stack(
    stored: ArrayLike, n_images: int, stored_shape: ArrayLike | None, by_column: bool
) -> NDArray[Any]:
    """Arrange an array as (n, height, width). Flat images may be listed column by column."""
    pixels = stored.toarray() if hasattr(stored, "toarray") else np.asarray(stored)
    if pixels.ndim == 4 and pixels.shape[3] == 1:
        pixels = pixels[..., 0]
    if pixels.size == 0:
        raise InputError("The set is empty.")
    if pixels.dtype.kind not in "biuf" or pixels.ndim not in (2, 3):
        raise InputError(
            "Expected grey images as numbers, of shape (n, height, width) or (n, pixels), not "
            f"{pixels.dtype} of shape {pixels.shape}."
        )
    is_ambiguous = pixels.ndim == 3 and pixels.shape[0] == pixels.shape[-1] == n_images
    if _is_stacked_last(pixels) if is_ambiguous else len(pixels) != n_images == pixels.shape[-1]:
        pixels = np.moveaxis(pixels, -1, 0)
    if len(pixels) != n_images:
        raise InputError(f"There are {n_images} labels for images of shape {pixels.shape}.")
    if pixels.ndim == 3:
        return pixels
    side = math.isqrt(pixels.shape[1])
    stated = np.ravel([side, side] if stored_shape is None else stored_shape)
    shape = stated.astype(int).tolist() if stated.dtype.kind in "iuf" else []
    if len(shape) != 2 or min(shape) < 1 or math.prod(shape) != pixels.shape[1]:
        raise InputError(
            f"Images of {pixels.shape[1]} pixels are not of shape {stated.tolist()}. Store their "
            "shape as two numbers, in a variable image_shape = [height, width]."
        )
    return pixels.reshape((n_images, *shape), order="F" if by_column else "C")


def _is_stacked_last(pixels: NDArray[Any]) -> bool:
    """Tell which end axis counts images when both could: pixels change less than images do."""
    values = pixels.astype(np.float32)
    first, last = (np.abs(np.diff(values, axis=axis)).sum() for axis in (0, -1))
    if max(first, last) < 1.5 * min(first, last):
        raise InputError(
            f"Cannot tell whether the first or the last axis of {pixels.shape} counts the images. "
            "Save them as (n, pixels), with a variable image_shape = [height, width]."
        )
    return bool(last > first)
