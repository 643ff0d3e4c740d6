"""Load the photos that lists of pairs name."""

import collections
import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._io.archives import ArchiveReader
from mpxface._io.folders import natural_order
from mpxface._io.formats import has_image_suffix
from mpxface._io.lists import is_list, locate
from mpxface._io.photo import Photo
from mpxface._io.walking import is_collection, list_collection
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Indices, StrPath
from mpxface.datasets._loading import check_options, find_source
from mpxface.datasets._photos import PhotoLoader
from mpxface.exceptions import InputError
from mpxface.pairs._clusters import deal_folds
from mpxface.pairs._lists import ListedPair, read_pairs

_N_FOLDS = 10
_LFW_PATH = re.compile(r"(.*/)?([^/]+)/\2_\d{4}\.\w+")


@dataclass(frozen=True, eq=False)
class Pairs:
    """Faces, and pairs of them.

    Attributes
    ----------
    images : ndarray of shape (n_images, height, width)
    indices : ndarray of shape (n_pairs, 2)
        ``images[indices]`` is what `PairVerifier` takes.
    same : ndarray of bool, of shape (n_pairs,)
    folds : ndarray of shape (n_pairs,)
        From 0, or -1 for a pair that is only learned from.
    files : tuple of str
    aligned : ndarray of shape (n_images, 112, 112, 3), or None
        As in `mpxface.datasets.Faces`.
    """

    images: NDArray[Any]
    indices: Indices
    same: NDArray[np.bool_]
    folds: Indices
    files: tuple[str, ...] = ()
    aligned: NDArray[np.uint8] | None = None


def load_pairs(
    lists: StrPath | Sequence[StrPath],
    source: StrPath | None = None,
    *,
    training: StrPath | Sequence[StrPath] = (),
    image_shape: tuple[int, int] | None = None,
    smoothing: str = "bicubic",
    detect: bool = False,
    detector: str = "cascade",
    n_jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> Pairs:
    """Read pairs, their folds and their photos. ``docs/pairs.md`` gives the lists' forms.

    Parameters
    ----------
    lists : path-like, or sequence of these
        The pairs to test. Several lists are joined.
    source : str or path-like, optional
        The registered set, folder or archive that holds the photos. Paths are also looked for
        beside their list.
    training : path-like, or sequence of these, optional
        Pairs to learn from. `lists` are then one fold.
    image_shape, smoothing, detect, detector, n_jobs, progress : optional
        As in `mpxface.datasets.load`. Of LFW's photos, the face nearest the centre is taken.

    Returns
    -------
    Pairs
    """
    image_shape = check_options(image_shape, smoothing, detector)
    tested, taught = (
        [(path, *read_pairs(path)) for path in _as_paths(each)] for each in (lists, training)
    )
    if not tested:
        raise InputError("Give at least one list of pairs.")
    finder = _PhotoFinder(None if source is None else find_source(source, progress)[0])
    rows = [(path, row, is_lfw) for path, own, is_lfw in tested + taught for row in own]
    found = [finder.find(name, *each) for each in rows for name in (each[1].first, each[1].second)]
    # In the order of an archive, which a compressed tar needs.
    photos = sorted({photo.file: photo for photo in found}.values(), key=finder.place)
    numbers = {photo.file: number for number, photo in enumerate(photos)}
    indices = np.reshape([numbers[photo.file] for photo in found], (-1, 2))
    same = np.array([row.same for _, row, _ in rows])

    for number in np.flatnonzero(~same & (indices[:, 0] == indices[:, 1]))[:1]:
        path, row, _ = rows[number]
        raise InputError(f"{path}: Line {row.line} says that a photo does not match itself.")
    n_tested = sum(len(own) for _, own, _ in tested)
    folds = np.where(np.arange(len(rows)) < n_tested, 0, -1)
    if not taught:
        folds = _folds([row for _, row, _ in rows], indices, same)

    is_lfw = all(is_lfw for *_, is_lfw in rows) or all(
        _LFW_PATH.fullmatch(photo.file.replace("\\", "/")) for photo in photos
    )
    loader = PhotoLoader(image_shape, smoothing, detect, detector, n_jobs, progress, is_lfw)
    images, aligned = loader.read(photos, finder.path or tested[0][0])
    return Pairs(images, indices, same, folds, tuple(photo.within for photo in photos), aligned)


def _as_paths(given: StrPath | Sequence[StrPath]) -> list[Path]:
    paths = [given] if isinstance(given, str | os.PathLike) else given
    return [Path(path).expanduser() for path in paths]


def _folds(rows: Sequence[ListedPair], indices: Indices, same: NDArray[np.bool_]) -> Indices:
    """Return the folds that the lists give, or else make some."""
    names = {row.fold for row in rows}
    if len(names) == 1:
        return deal_folds(indices, same, _N_FOLDS)
    if None in names:
        raise InputError("Only some of the lists have folds. Give them one at a time.")
    numbers = {name: n for n, name in enumerate(sorted(map(str, names), key=natural_order))}
    return np.array([numbers[str(row.fold)] for row in rows])


class _PhotoFinder:
    """Looks up photos in any collection by the ends of their paths, or else beside a list."""

    def __init__(self, path: Path | None) -> None:
        if path and (is_list(path) or not is_collection(path)):
            raise InputError(f"{path} is no folder or archive, in which to find the pairs' photos.")
        self.path = path
        photos = list_collection(path, ArchiveReader()) if path else []
        self._places = {photo.file: place for place, photo in enumerate(photos)}
        self._by_ending: dict[str, list[Photo]] = collections.defaultdict(list)
        self._by_stem: dict[str, list[Photo]] = collections.defaultdict(list)
        for photo in photos:
            name = _tidy(photo.within)
            for start in range(len(name.parts)):
                self._by_ending["/".join(name.parts[start:])].append(photo)
            if has_image_suffix(name.name):
                self._by_stem[name.stem].append(photo)

    def place(self, photo: Photo) -> int:
        """Return where a photo comes in the collection."""
        return self._places.get(photo.file, -1)

    def find(self, written: str, listed_in: Path, row: ListedPair, is_lfw: bool) -> Photo:
        """Return the photo that a list means, or raise."""
        name, where = _tidy(written), f"{listed_in}: Line {row.line} names {written}"
        if is_lfw and not self.path:
            raise InputError(f"{where}. Say where the photos are, with `source`.")
        found = self._by_stem.get(name.name.replace(" ", "_"), []) if is_lfw else []
        found = found or (self._by_stem if is_lfw else self._by_ending).get(str(name), [])
        found = [photo for photo in found if _tidy(photo.within) == name] or found
        if found[1:]:
            raise InputError(f"{where}, which may be {found[0].within} or {found[1].within}.")
        if found:
            return found[0]
        if not is_lfw and os.path.isfile(path := locate(written, listed_in.parent)):  # noqa: PTH113
            return Photo.on_disk(os.path.normpath(path), written)
        places = [f"in {self.path}"] * bool(self.path) + ["beside the list"] * (not is_lfw)
        raise InputError(f"{where}, which is not {' or '.join(places)}.")


def _tidy(path: str) -> PurePosixPath:
    return PurePosixPath(unicodedata.normalize("NFC", path).replace("\\", "/"))
