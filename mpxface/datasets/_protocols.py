"""Fixed splits: those that papers prescribe, and a gallery and probes that were loaded apart."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.grey import to_grey_levels
from mpxface._utils.sampling import place_within_people
from mpxface._utils.validation import check_choice, check_labels, describe_shape
from mpxface.datasets._copies import find_originals
from mpxface.datasets._faces import Faces
from mpxface.datasets._splits import Split
from mpxface.exceptions import InputError

_N_FOLDS = 10
# In degrees between the light and the camera, where Yale B's subsets 2 to 5 start.
_SUBSET_ANGLES = 12, 25.5, 52, 78

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _ProtocolImages:
    """What protocols choose images by."""

    protocol: str
    names: NDArray[Any]
    people: NDArray[np.intp]
    files: Sequence[str]

    def places(self, needed: int) -> NDArray[np.intp]:
        """Return each image's place among its person's, or raise if anyone has too few."""
        counts = np.bincount(self.people)
        if counts.min() < needed:
            raise InputError(
                f"The {self.protocol} protocol needs {needed} images of everyone, and person "
                f"'{self.names[counts.argmin()]}' has only {counts.min()}. Use random splits."
            )
        return place_within_people(self.people)

    def numbers(self, pattern: str, example: str) -> NDArray[np.int64]:
        """Return a row for each group of a pattern, with its value in every file's name."""
        found = {file: re.match(pattern, PureWindowsPath(file).name, re.I) for file in self.files}
        others = [file for file, match in found.items() if not match]
        if others or len(self.files) != len(self.people):
            raise InputError(
                f"The {self.protocol} protocol reads file names such as {example}, and "
                f"{f'{others[0]} is not one' if others else 'these images have none'}."
            )
        return np.array([match.groups() for file in self.files if (match := found[file])], int).T

    def light_angles(self) -> NDArray[np.float64]:
        """Return the angle between the light and the camera in each of Yale B's images."""
        pattern, example = r"yaleB\d+_P\d+A([+-]\d+)E([+-]\d+)", "yaleB01_P00A+035E-20.pgm"
        return np.degrees(
            np.arccos(np.cos(np.radians(self.numbers(pattern, example))).prod(axis=0))
        )


def _ten_fold(faces: _ProtocolImages) -> Iterator[tuple[Mask, Mask]]:
    places = faces.places(_N_FOLDS)
    for fold in range(_N_FOLDS):
        # 0 for the probes, and 1 for the development images, which go unused.
        turns = (places - fold) % _N_FOLDS
        yield turns > 1, turns == 0


def _one_image(faces: _ProtocolImages) -> Iterator[tuple[Mask, Mask]]:
    places = faces.places(2)
    for place in range(np.bincount(faces.people).min()):
        yield places == place, places != place


def _lighting_subsets(faces: _ProtocolImages) -> Iterator[tuple[Mask, Mask]]:
    subsets = np.digitize(faces.light_angles(), _SUBSET_ANGLES)
    groups = 5 * faces.people + subsets
    is_first = place_within_people(groups) == 0
    for subset in range(5):
        yield (subsets == subset) & is_first, (subsets == subset) & ~is_first


def _frontal_light(faces: _ProtocolImages) -> Iterator[tuple[Mask, Mask]]:
    angles = faces.light_angles()
    yield angles == 0, angles >= _SUBSET_ANGLES[2]


def _ar_neutral(faces: _ProtocolImages) -> Iterator[tuple[Mask, Mask]]:
    (numbers,) = faces.numbers(r"[mw]-\d+-(\d+)\.", "M-001-14.bmp")
    is_neutral = np.isin(numbers, (1, 14))
    yield is_neutral, ~is_neutral


_PROTOCOLS: dict[str, Callable[[_ProtocolImages], Iterator[tuple[Mask, Mask]]]] = {
    "ten-fold": _ten_fold,
    "one-image": _one_image,
    "lighting-subsets": _lighting_subsets,
    "frontal-light": _frontal_light,
    "ar-neutral": _ar_neutral,
}


def protocol_splits(
    y: ArrayLike, protocol: str, files: Sequence[str] = ()
) -> dict[int, list[Split]]:
    """Make a paper's splits, which ``docs/evaluation.md`` defines.

    Parameters
    ----------
    y : array-like of shape (n_images,)
        Who is in each image.
    protocol : {"ten-fold", "one-image", "lighting-subsets", "frontal-light", "ar-neutral"}
        The first two take each person's images in the order that they come. The next two are for
        Yale B, and the last for AR.
    files : sequence of str, optional
        Each image's file name, which the last three read.

    Returns
    -------
    dict of int to list of Split
        As from `make_splits`, with one key: the fewest gallery images that anyone has in a split.

    Examples
    --------
    >>> protocol_splits(list("aabb"), "one-image")[1][0]
    Split(gallery=array([0, 2]), probes=array([1, 3]))
    """
    check_choice("protocol", protocol, tuple(_PROTOCOLS))
    labels = check_labels(y)
    faces = _ProtocolImages(protocol, *np.unique(labels, return_inverse=True), files)
    return _by_gallery_size(
        labels, [Split(*map(np.flatnonzero, each)) for each in _PROTOCOLS[protocol](faces)]
    )


def _by_gallery_size(labels: NDArray[Any], splits: list[Split]) -> dict[int, list[Split]]:
    """Key some splits by the fewest gallery images of anyone, or raise if one cannot be scored."""
    sizes = []
    for number, (gallery, probes) in enumerate(splits, 1):
        where = f" of split {number}" if splits[1:] else ""
        if not len(probes):
            raise InputError(
                f"There are no probes{where}. Some of the data set's images are missing."
            )
        if len(strangers := np.setdiff1d(labels[probes], labels[gallery])):
            raise InputError(
                f"Person '{strangers[0]}' has probes but no image in the gallery{where}, and so "
                "could never be named. Add one, or leave them out."
            )
        sizes.append(np.unique(labels[gallery], return_counts=True)[1].min())
    return {int(min(sizes)): splits}


def fixed_split(gallery: Faces, probes: Faces) -> tuple[Faces, dict[int, list[Split]]]:
    """Make one data set of two, and the split that parts it again.

    Parameters
    ----------
    gallery, probes : Faces
        Images of one size. Everyone among the probes must be in the gallery, and no probe may equal
        a gallery image.

    Returns
    -------
    faces : Faces
        With the gallery's `source`.
    splits : dict of int to list of Split
        As from `protocol_splits`.
    """
    stacks = [gallery.images, probes.images]
    if stacks[0].shape[1:] != stacks[1].shape[1:]:
        raise InputError(
            f"The gallery's images are {describe_shape(stacks[0].shape[1:])} and the probes "
            f"{describe_shape(stacks[1].shape[1:])}. Load both with one size, such as "
            "`image_shape=(32, 32)`."
        )
    images = np.concatenate(stacks if gallery.are_embeddings else list(map(to_grey_levels, stacks)))
    split = Split(*np.split(np.arange(len(images)), [len(gallery.images)]))
    if len(copies := np.flatnonzero(find_originals(images)[split.probes] < len(split.gallery))):
        name = probes.files[copies[0]] if probes.files else f"number {copies[0] + 1}"
        raise InputError(f"The probe {name} is also in the gallery. Take it out of one of them.")
    target = np.concatenate([gallery.target.astype(str), probes.target.astype(str)])
    files = gallery.files + probes.files if gallery.files and probes.files else ()
    both = [each.aligned for each in (gallery, probes) if each.aligned is not None]
    aligned = np.concatenate(both) if len(both) == 2 else None
    return Faces(images, target, gallery.source, files, aligned), _by_gallery_size(target, [split])
