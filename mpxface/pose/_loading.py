"""Load face squares with their poses."""

import itertools
import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads
from mpxface._io.folders import natural_order
from mpxface._io.photo import Photo
from mpxface._io.reading import read_all
from mpxface._io.walking import is_collection
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Label
from mpxface._utils.validation import check_choice
from mpxface.datasets import REGISTRY
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import look_cropped
from mpxface.exceptions import InputError
from mpxface.pose._labels import PoseListing, to_labels
from mpxface.pose._squares import cut_annotated, square_extractor


@dataclass(frozen=True, eq=False)
class PosedFaces:
    """Face squares and their poses.

    Attributes
    ----------
    images : ndarray of shape (n_faces, 96, 96)
    target : ndarray of shape (n_faces,)
        Numbers if all the labels are, and otherwise text.
    people : ndarray of shape (n_faces,), or None
        None unless it is known who is in every photo.
    files : tuple of str
    faceless : tuple of str
        The photos that were left out, since no face was found.
    """

    images: NDArray[np.uint8]
    target: NDArray[Any]
    people: NDArray[np.str_] | None
    files: tuple[str, ...]
    faceless: tuple[str, ...] = ()


def load_poses(
    source: str | os.PathLike[str],
    axis: str = "pan",
    *,
    poses: Iterable[Label] | None = None,
    within: float | None = None,
    cropped: bool | None = None,
    detector: str = "cascade",
    n_jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> PosedFaces:
    """Read Pointing'04, colour FERET, a folder per pose, or a list, as ``docs/pose.md`` describes.

    Parameters
    ----------
    source : str or path-like
        "pointing04", or a folder, an archive or a CSV list.
    axis : {"pan", "tilt"}, default="pan"
    poses : iterable, optional
        Keep only these.
    within : float, optional
        Keep only photos whose angle about the other axis is at most this, either way.
    cropped : bool, optional
        Take each image as a face square (True), or detect its largest face (False). By default
        Pointing'04's own boxes are used, and for other images that is decided from their looks.
    detector : {"cascade", "yunet"}, default="cascade"
        What finds the faces, where they are detected.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    PosedFaces
    """
    check_choice("axis", axis, ("pan", "tilt"))
    path = Path(source).expanduser()
    if source == "pointing04":
        path = REGISTRY["pointing04"].fetch(progress)
    if source == "" or not (path.exists() and is_collection(path)):
        raise InputError(f"'{source}' is not pointing04, a folder, an archive or a CSV list.")
    listing, n_threads = PoseListing(path, axis), count_threads(n_jobs)
    labels = to_labels([photo.label for photo in listing.photos])
    is_kept = _select(listing, labels, poses, within)
    photos = list(itertools.compress(listing.photos, is_kept))
    boxes, finder = {}, make_detector(detector, progress)
    if cropped is None and all(photo.file in listing.box_files for photo in photos):
        boxes = {photo.file: _read_box(listing.box_files[photo.file], photo) for photo in photos}
    elif cropped is None:
        cropped = look_cropped(photos, finder, n_threads)
    extractor = square_extractor(bool(cropped), finder)

    def read(photo: Photo) -> NDArray[np.uint8] | None:
        if boxes:
            return cut_annotated(photo.decode("L")[0], *boxes[photo.file])
        return face.crop if (face := extractor.largest(photo)) else None

    squares = read_all(read, photos, n_threads, progress, "Reading faces")
    found = [number for number, square in enumerate(squares) if square is not None]
    faceless = tuple(photos[n].within for n, square in enumerate(squares) if square is None)
    if not found:
        raise InputError(
            f"Found no face in {source}. Give `cropped=True` if its images are cropped faces."
        )
    if faceless:
        warnings.warn(
            f"Left out {len(faceless)} of {len(photos)} photos with no face, such as "
            f"{faceless[0]}.",
            stacklevel=2,
        )
    found.sort(key=lambda number: natural_order(photos[number].within))
    people = [listing.people.get(photos[number].file) for number in found]
    return PosedFaces(
        np.array([squares[number] for number in found]),
        labels[is_kept][found],
        np.array(people) if all(people) else None,
        tuple(photos[number].within for number in found),
        faceless,
    )


def _select(
    listing: PoseListing, labels: NDArray[Any], poses: Iterable[Label] | None, within: float | None
) -> NDArray[np.bool_]:
    is_kept = np.ones(len(labels), bool)
    if poses is not None:
        wanted = list(map(str, poses))
        wanted = wanted if labels.dtype.kind == "U" else to_labels(wanted).tolist()
        if absent := [pose for pose in wanted if pose not in labels.tolist()]:
            known = ", ".join(map(str, np.unique(labels)[:30]))
            raise InputError(f"No photo has the pose {absent[0]}. There are {known}.")
        is_kept &= np.isin(labels, wanted)
    if within is not None:
        others = np.array([listing.other_angles.get(each.file) for each in listing.photos], float)
        if np.isnan(others).any():
            raise InputError("`within` needs both angles, which only Pointing'04's names give.")
        is_kept &= np.abs(others) <= within
    if not is_kept.any():
        raise InputError("No photo has those angles.")
    return is_kept


def _read_box(text_file: Photo, photo: Photo) -> list[int]:
    """Return the centre, width and height with which Pointing'04's text files end."""
    with text_file.open() as file:
        match = re.search(rb"Face" + rb"\s+(\d{1,4})" * 4, file.read(1000))
    if not match or not (int(match[3]) and int(match[4])):
        raise InputError(f"The text file of {photo.file} holds no face box. Give `cropped=False`.")
    return list(map(int, match.groups()))
