"""What a very large gallery loses by scoring only a shortlist of its people for each face."""

import collections
import itertools
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads
from mpxface._io.archives import ArchiveReader
from mpxface._io.reading import read_all
from mpxface._io.registered import REGISTRY
from mpxface._utils.grey import resample_stack
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.sampling import place_within_people
from mpxface.datasets import load
from mpxface.datasets._labels import list_people
from mpxface.detection import FACE_SIDE
from mpxface.detection._extraction import FaceExtractor
from mpxface.gallery import Gallery
from mpxface.gallery._crop_recogniser import CropRecogniser

from . import Row, warn_skipped

_N_PEOPLE, _N_ENROLLED, _LEAST_PHOTOS = 80, 10, 15
_N_OTHERS, _N_STRANGERS = 10_000, 400


def shortlist_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return percentages with and without a shortlist, for people from LFW among many others.

    The others are the rest of LFW, and then PIE's faces until there are enough.
    """
    if not ((lfw := REGISTRY["lfw"].locate()) and REGISTRY["pie-jpeg"].locate()):
        warn_skipped("The shortlist", REGISTRY["lfw"].files[0], REGISTRY["pie-jpeg"].files[0])
        return []
    photos = list_people(lfw, ArchiveReader())
    counts = collections.Counter(photo.label for photo in photos)
    famous = sorted(name for name, count in counts.items() if count >= _LEAST_PHOTOS)
    loners = sorted(name for name, count in counts.items() if count == 1)
    random = np.random.default_rng(0)
    known = random.permutation(famous)[: 12 if quick else _N_PEOPLE]
    strangers = random.permutation(loners)[: 10 if quick else _N_STRANGERS]
    if quick:
        wanted = {*known, *strangers}
        photos = [photo for photo in photos if photo.label in wanted]
    found = read_all(
        FaceExtractor().central, photos, count_threads(n_jobs), progress, "Finding faces"
    )
    crops = np.array([face.crop for face in found if face])
    names = np.array([photo.label for photo in itertools.compress(photos, found)])

    places, is_known = place_within_people(names), np.isin(names, known)
    is_probe = is_known & (places >= _N_ENROLLED) & (places < _LEAST_PHOTOS)
    is_stranger = np.isin(names, strangers)
    is_other = ~is_known & ~is_stranger
    others = np.flatnonzero(is_other)[:_N_OTHERS]
    enrolled = np.r_[np.flatnonzero(is_known & (places < _N_ENROLLED)), others]
    more_crops, more_names = _pie_faces(100 if quick else _N_OTHERS - len(others))
    probes = list(np.concatenate([crops[is_probe], crops[is_stranger]]))

    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "people.db")
        Gallery(path, n_jobs=n_jobs, progress=progress).enroll(
            [*crops[enrolled], *more_crops], [*names[enrolled], *more_names], cropped=True
        )
        for title, uses_shortlists in ("a shortlist", True), ("everyone", False):
            gallery = Gallery(path, n_jobs=n_jobs)
            recogniser = gallery._recogniser("cpu")
            assert isinstance(recogniser, CropRecogniser)
            vars(recogniser.matcher)["uses_shortlists"] = uses_shortlists
            start = time.perf_counter()
            answers = gallery.identify(probes)
            seconds = time.perf_counter() - start
            own = list(zip(answers, names[is_probe], strict=False))
            rows.append(
                {
                    "scored": title,
                    "faces": len(enrolled) + len(more_crops),
                    "rank 1": 100
                    * statistics.fmean([a.candidates[0].name == name for a, name in own]),
                    "named": 100 * statistics.fmean([a.name == name for a, name in own]),
                    "accepted": 100 * statistics.fmean([bool(a.name) for a in answers[len(own) :]]),
                    "ms a face": 1000 * seconds / len(probes),
                }
            )
    return rows


def _pie_faces(n_faces: int) -> tuple[NDArray[np.uint8], list[str]]:
    pie = load("pie-jpeg")
    chosen = np.linspace(0, len(pie.images) - 1, n_faces).astype(np.intp)
    crops = resample_stack(pie.images[chosen], (FACE_SIDE, FACE_SIDE))
    return crops, [f"PIE {person}" for person in pie.target[chosen]]
