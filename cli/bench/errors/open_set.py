"""How many known faces a `Gallery` names, and how many strangers, at its own threshold."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.progress import ProgressCallback
from mpxface._utils.sampling import rank_within_people
from mpxface.gallery._settings import Settings

from .. import track
from ..peers.opencv import LBPH_OPTIONS, OpenCVRecogniser
from . import Row
from .mixed import mixed_rows
from .photos import ORL, POINTING, YALE, SearchedPhoto, ask_gallery

_N_DRAWS = 30


def open_set_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return percentages named and accepted, with a row per data set and size of gallery."""
    rows: list[Row] = []
    n_draws = 1 if quick else _N_DRAWS
    for photo_set in (ORL,) if quick else (YALE, POINTING, ORL):
        if not (photos := photo_set.read()):
            continue
        half = (len({photo.person for photo in photos}) + 1) // 2
        sizes = [(half, 3)] if quick else [(half, 3), (5, 3), (2, 3), (1, 3), (5, 1), (1, 1)]
        for n_people, n_photos in track(sizes, progress, f"Measuring {photo_set.title}"):
            rates = measure_open_set(photos, n_people, n_photos, n_draws, n_jobs)
            rows.append({"data": photo_set.title, "people": n_people, "photos": n_photos, **rates})
    return rows + mixed_rows(n_draws, n_jobs, quick, progress)


def measure_open_set(
    photos: Sequence[SearchedPhoto],
    n_people: int,
    n_photos: int,
    n_draws: int,
    n_jobs: int | None = None,
) -> Row:
    """Enrol random people and photos, and try all the other photos on each such gallery."""
    names, people = np.unique([photo.person for photo in photos], return_inverse=True)
    is_usable = np.array([photo.subject is not None for photo in photos])
    crops = np.array([crop for photo in photos for crop in photo.crops])
    photo_of_crop = np.repeat(np.arange(len(photos)), [len(photo.crops) for photo in photos])
    truth, random = names[people[photo_of_crop]], np.random.default_rng(0)
    # For each draw and method: known photos named and tried, strangers accepted and tried.
    counts = np.zeros((n_draws, 2, 4))
    for draw in counts:
        is_known = np.isin(people, random.choice(len(names), n_people, replace=False))
        is_given = is_known & (rank_within_people(people, random.random(len(people))) < n_photos)
        enrolled = np.flatnonzero(is_given & is_usable)
        faces = np.array([photos[i].subject for i in enrolled.tolist()])
        labels = names[people[enrolled]]
        answers = ask_gallery(faces, labels, crops, n_jobs), _ask_lbph(faces, labels, crops)
        for row, given in zip(draw, answers, strict=True):
            is_right = np.bincount(photo_of_crop, given == truth, len(photos))
            has_name = np.bincount(photo_of_crop, given != "", len(photos))
            known, strangers = is_right[is_known & ~is_given] > 0, has_name[~is_known] > 0
            row[:] = known.sum(), len(known), strangers.sum(), len(strangers)
    totals = counts.sum(axis=0)
    (named, accepted), lbph = (100 * totals[:, ::2] / totals[:, 1::2]).tolist()
    return {
        "named": named,
        "accepted": accepted,
        "worst accepted": float(np.max(100 * counts[:, 0, 2] / counts[:, 0, 3])),
        "LBPH named": lbph[0] if n_people > 1 else None,
        "LBPH accepted": lbph[1] if n_people > 1 else None,
    }


def _ask_lbph(
    faces: NDArray[np.uint8], labels: NDArray[np.str_], probes: NDArray[np.uint8]
) -> NDArray[np.str_]:
    """Set LBPH's threshold at the default rate, trying each enrolled person as a stranger."""
    if len(set(labels)) == 1:
        return np.full(len(probes), "")
    model = OpenCVRecogniser("LBPH", LBPH_OPTIONS, 1)
    as_strangers = [
        model.fit(faces[labels != name], labels[labels != name]).nearest(faces[labels == name])[1]
        for name in set(labels)
    ]
    names, distances = model.fit(faces, labels).nearest(probes)
    return np.where(distances < np.quantile(np.concatenate(as_strangers), Settings.far), names, "")
