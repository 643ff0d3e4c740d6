"""Split a data set into galleries and probes, at random or as files say."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._io.archives import ArchiveReader, is_archive
from mpxface._io.folders import natural_order
from mpxface._io.registered import find_data_file
from mpxface._io.walking import list_collection
from mpxface._utils.sampling import rank_within_people
from mpxface._utils.validation import check_integer, check_labels
from mpxface.datasets._matrices import read_mat
from mpxface.exceptions import InputError

DEFAULT_SIZES = range(2, 9)
MAX_SPLITS = 10_000


class Split(NamedTuple):
    """The indices of the images that are enrolled, and of those to be identified."""

    gallery: NDArray[np.intp]
    probes: NDArray[np.intp]


def make_splits(
    y: ArrayLike,
    train: int | Iterable[int] | None = None,
    splits: int | str | os.PathLike[str] = 10,
    seed: int = 0,
) -> dict[int, list[Split]]:
    """Make or read splits with a fixed number of gallery images per person.

    Parameters
    ----------
    y : array-like of shape (n_images,)
        Who is in each image.
    train : int or iterable of int, optional
        The gallery images per person. By default, every size in the split files, or those of 2 to
        8 that leave everyone a probe.
    splits : int or path-like, default=10
        How many random splits to make of each size, or the path of Cai's split files: one
        ``.mat`` file, or a folder or archive of them.
    seed : int, default=0
        Seeds random splits. A split does not depend on which others are asked for.

    Returns
    -------
    dict of int to list of Split
        The splits of each gallery size, sizes ascending.
    """
    labels = check_labels(y)
    sizes = None
    if train is not None:
        wanted = train if isinstance(train, Iterable) and not isinstance(train, str) else [train]
        sizes = sorted({check_integer("train", size, 1) for size in wanted})
        if not sizes:
            raise InputError("train is empty. Give at least one gallery size.")
    if not isinstance(splits, str | os.PathLike):
        n_splits = check_integer("splits", splits, 1, MAX_SPLITS)
        return _random_splits(labels, sizes, n_splits, check_integer("seed", seed, 0))

    found = _read_splits(_find_split_files(splits), labels)
    if missing := [size for size in sizes or () if size not in found]:
        raise InputError(
            f"{splits} has no splits with {missing[0]} gallery images per person. Its sizes are "
            f"{', '.join(map(str, sorted(found)))}."
        )
    return {size: found[size] for size in sizes or sorted(found)}


def _random_splits(
    labels: NDArray[Any], sizes: list[int] | None, n_splits: int, seed: int
) -> dict[int, list[Split]]:
    names, people, counts = np.unique(labels, return_inverse=True, return_counts=True)
    fewest = f"person '{names[counts.argmin()]}' has only {counts.min()}"
    if sizes is None:
        sizes = [size for size in DEFAULT_SIZES if size < counts.min()] or [1]
        if sizes[-1] < DEFAULT_SIZES[-1] < counts.max():
            warnings.warn(f"Gallery sizes stop at {sizes[-1]}, since {fewest}.", stacklevel=3)
    if sizes[-1] > counts.min():
        raise InputError(
            f"Cannot put {sizes[-1]} images per person in the gallery: {fewest}. Lower `train`, "
            "or give `min_photos`."
        )
    if sizes[-1] == counts.max():
        raise InputError(
            f"With {sizes[-1]} gallery images per person no probes are left, since everyone has "
            f"only {counts.max()}. Lower `train`, or add images."
        )
    keys = np.random.default_rng(seed).random((n_splits, len(people)))
    ranks = rank_within_people(people, keys)
    return {
        size: [Split(np.flatnonzero(row < size), np.flatnonzero(row >= size)) for row in ranks]
        for size in sizes
    }


def _find_split_files(splits: str | os.PathLike[str]) -> Path:
    path = Path(splits).expanduser()
    found = path if path.exists() else find_data_file(path)
    if splits == "" or found is None:
        raise InputError(
            f"splits must be a count or the path of split files; '{splits}' is neither."
        )
    return found


def _read_splits(path: Path, labels: NDArray[Any]) -> dict[int, list[Split]]:
    people = np.unique(labels, return_inverse=True)[1]
    found = defaultdict(list)
    for where, variables in _split_files(path):
        split = Split(*(_indices(variables, key, where) for key in ("trainIdx", "testIdx")))
        used = np.concatenate(split)
        if used.max() >= len(labels):
            raise InputError(
                f"{where} names image {used.max() + 1}, but the data set has {len(labels)}. "
                "These splits were made for another one."
            )
        if len(np.unique(used)) < len(used):
            raise InputError(f"{where} lists an image twice, or as both gallery and probe.")
        per_person = np.bincount(people[split.gallery], minlength=people.max() + 1)
        if per_person.min() != per_person.max():
            raise InputError(
                f"{where} gives people from {per_person.min()} to {per_person.max()} gallery "
                "images each. These splits were made for another data set, or another order of it."
            )
        found[int(per_person[0])].append(split)
    if not found:
        raise InputError(f"{path} holds no .mat split files.")
    return found


def _split_files(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each split file's name and variables. Cai publishes a zip per gallery size."""
    if not (path.is_dir() or is_archive(path)):
        with path.open("rb") as single:
            yield str(path), read_mat(single, path)
        return
    files = sorted(list_collection(path, ArchiveReader()), key=lambda f: natural_order(f.within))
    for each in files:
        if each.file.lower().endswith(".mat"):
            with each.open() as file:
                variables = read_mat(file, each.file)
            # The faces themselves often lie beside their splits.
            if "trainIdx" in variables or "testIdx" in variables:
                yield each.file, variables
    for inner in (Path(each.file) for each in files if not each.in_archive):
        if inner.name.lower().endswith("train.zip") and not inner.with_suffix("").is_dir():
            yield from _split_files(inner)


def _indices(variables: dict[str, Any], key: str, where: str) -> NDArray[np.intp]:
    numbers = np.ravel(variables.get(key, []))
    is_numeric = numbers.size and numbers.dtype.kind in "iuf"
    if not (
        is_numeric and ((numbers >= 1) & (numbers < 2**31) & (numbers == numbers.round())).all()
    ):
        raise InputError(f"{where} is not a split file: it needs {key}, image numbers from 1.")
    return numbers.astype(np.intp) - 1
