"""Load face squares with their poses."""

import os
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads, stream
from mpxface._io.trees import is_archive, natural_order
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.validation import check_choice
from mpxface.datasets import REGISTRY
from mpxface.datasets._labels import has_labels
from mpxface.exceptions import InputError
from mpxface.gallery._framing import look_cropped
from mpxface.gallery._sources import Source
from mpxface.pose._labels import Posed, open_posed, to_labels
from mpxface.pose._squares import cut_annotated, find_squares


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
    poses: Iterable[Any] | None = None,
    within: float | None = None,
    cropped: bool | None = None,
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
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    PosedFaces
    """
    check_choice("axis", axis, ("pan", "tilt"))
    path = (
        REGISTRY["pointing04"].fetch(progress)
        if source == "pointing04"
        else Path(source).expanduser()
    )
    if source == "" or not (path.exists() and has_labels(path)):
        raise InputError(f"'{source}' is not pointing04, a folder, an archive or a CSV list.")
    n_threads = count_threads(n_jobs)
    with open_posed(path, axis) as everything:
        labels = to_labels([each.pose for each in everything])
        is_kept = _select(everything, labels, poses, within)
        chosen = [each for each, kept in zip(everything, is_kept, strict=True) if kept]
        sources = [
            Source(each.photo.file, each.name, each.photo, is_archive(path)) for each in chosen
        ]
        uses_boxes = cropped is None and all(each.open_box for each in chosen)
        boxes = [_read_box(each) if uses_boxes else None for each in chosen]
        is_cropped = not uses_boxes and (
            look_cropped(sources, n_threads) if cropped is None else cropped
        )

        def read(pair: tuple[Source, Any]) -> NDArray[np.uint8] | None:
            photo, box = pair
            if box:
                return cut_annotated(photo.decode("L")[0], *box)
            return next((face.crop for face in find_squares(photo, is_cropped)), None)

        meter, squares = Meter(progress, "Reading faces", len(chosen)), {}
        for number, square in enumerate(
            stream(read, zip(map(Source.unpacked, sources), boxes, strict=True), n_threads)
        ):
            if square is not None:
                squares[number] = square
            meter.advance(1)

    faceless = tuple(each.name for number, each in enumerate(chosen) if number not in squares)
    if not squares:
        raise InputError(
            f"Found no face in {source}. Give `cropped=True` if its images are cropped faces."
        )
    if faceless:
        warnings.warn(
            f"Left out {len(faceless)} of {len(chosen)} photos with no face, such as "
            f"{faceless[0]}.",
            stacklevel=2,
        )
    order = sorted(squares, key=lambda number: natural_order(PurePosixPath(chosen[number].name)))
    people = [chosen[number].person for number in order]
    return PosedFaces(
        np.array([squares[number] for number in order]),
        labels[is_kept][order],
        np.array(people) if all(people) else None,
        tuple(chosen[number].name for number in order),
        faceless,
    )


def _select(
    photos: list[Posed], labels: NDArray[Any], poses: Any, within: float | None
) -> NDArray[np.bool_]:
    is_kept = np.ones(len(photos), bool)
    if poses is not None:
        wanted = list(map(str, poses))
        wanted = wanted if labels.dtype.kind == "U" else to_labels(wanted).tolist()
        if absent := [pose for pose in wanted if pose not in labels.tolist()]:
            known = ", ".join(map(str, np.unique(labels)[:30]))
            raise InputError(f"No photo has the pose {absent[0]}. There are {known}.")
        is_kept &= np.isin(labels, wanted)
    if within is not None:
        others = np.array([each.other_angle for each in photos], float)
        if np.isnan(others).any():
            raise InputError("`within` needs both angles, which only Pointing'04's names give.")
        is_kept &= np.abs(others) <= within
    if not is_kept.any():
        raise InputError("No photo has those angles.")
    return is_kept


def _read_box(posed: Posed) -> list[int]:
    """Return the centre, width and height with which Pointing'04's text files end."""
    with posed.open_box() as file:  # type: ignore[misc]
        match = re.search(rb"Face" + rb"\s+(\d{1,4})" * 4, file.read(1000))
    if not match or not (int(match[3]) and int(match[4])):
        raise InputError(
            f"The text file of {posed.photo.file} holds no face box. Give `cropped=False`."
        )
    return list(map(int, match.groups()))
