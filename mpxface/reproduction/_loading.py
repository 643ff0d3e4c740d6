"""Turn declared data into images and splits."""

import itertools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.grey import resize
from mpxface.datasets import REGISTRY, Faces, Split, load, make_splits, protocol_splits
from mpxface.evaluation import distort
from mpxface.features import Distortion
from mpxface.features._distortions import shifted_copies
from mpxface.pose import PosedFaces, load_poses
from mpxface.reproduction._experiments import DataSpec
from mpxface.reproduction._sources import locate

#: The X, y and splits that `mpxface.evaluation.evaluate` takes.
type SplitImages = tuple[NDArray[Any], NDArray[Any], dict[int, list[Split]]]


def _of_each_sex(faces: Faces, n_people: int, last_image: int) -> Faces:
    """Keep AR's first men and first women, whose names start with m and w."""
    names = sorted(set(faces.target.tolist()), key=str.lower)
    by_sex = itertools.groupby(names, key=lambda name: name[0].lower())
    people = [name for _, own in by_sex for name in itertools.islice(own, n_people)]
    numbers = np.array([re.findall(r"-(\d+)\.", Path(file).name)[0] for file in faces.files], int)
    return faces._keep(np.isin(faces.target, people) & (numbers <= last_image))


#: The parts of the databases that the papers use.
PARTS: dict[str, Callable[[Faces], Faces]] = {
    "ten people": lambda faces: faces.first_people(10),
    "subYB": lambda faces: faces.first_people(30).every(4),
    "hundred people": lambda faces: _of_each_sex(faces, 50, 26),
    "subAR": lambda faces: _of_each_sex(faces, 15, 13),
}
#: The same for those with poses: the pans, and the greatest tilt.
POSED_PARTS: dict[str | None, tuple[tuple[float, ...], int | None]] = {
    "four poses": ((-45, -22.5, 22.5, 45), None),
    "four pans": ((-45, -15, 15, 45), 15),
    "near frontal": ((-30, -15, 0, 15, 30), 15),
}


def load_posed(data: DataSpec, n_jobs: int | None) -> PosedFaces:
    """Return the face squares of a database of poses."""
    pans, most_tilt = POSED_PARTS[data.part]
    return load_poses(locate(data.source), poses=pans, within=most_tilt, n_jobs=n_jobs)


def load_faces(data: DataSpec, n_jobs: int | None) -> Faces:
    """Return the declared part of a database, at the declared size."""
    path = locate(data.source)
    if data.part in POSED_PARTS:
        posed = load_posed(data, n_jobs)
        images = np.stack([resize(image, data.image_shape) for image in posed.images])
        return Faces(images, np.asarray(posed.people), path, posed.files)
    # Only the registry knows which part of a file's name is the person.
    is_named = data.source in REGISTRY and REGISTRY[data.source].person_pattern
    faces = load(data.source if is_named else path, image_shape=data.image_shape)
    return PARTS[data.part](faces) if data.part else faces


def split(faces: Faces, data: DataSpec, sizes: Iterable[int], seed: int) -> SplitImages:
    """Make the splits of some gallery sizes, or the protocol's, and then any altered images."""
    if data.protocol == "frontal-pose":
        is_frontal = np.array([bool(re.search(r"\+0\+0\.", file)) for file in faces.files])
        splits = {2: [Split(np.flatnonzero(is_frontal), np.flatnonzero(~is_frontal))]}
    elif data.protocol:
        splits = protocol_splits(faces.target, data.protocol, faces.files)
    else:
        how = locate(data.split_files) if data.split_files else data.n_splits or 1
        splits = make_splits(faces.target, sizes, how, seed)
    splits = {size: each[: data.n_splits] for size, each in splits.items()}
    if data.distortion:
        steps = [Distortion(data.distortion, random_state=seed)]
        return distort(faces, splits, steps, data.distorted)
    if data.shifted:
        # Each image becomes its nine shifts. Galleries get all, and probes the middle one.
        rows = np.arange(9 * len(faces.images)).reshape(-1, 9)
        splits = {
            size: [Split(rows[gallery].ravel(), rows[probes, 4]) for gallery, probes in each]
            for size, each in splits.items()
        }
        return shifted_copies(faces.images, 1), faces.target.repeat(9), splits
    return faces.images, faces.target, splits
