"""How many faces in news photos a `Gallery` names, with each detector and method."""

import collections
import functools
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mpxface._compute.threads import count_threads
from mpxface._io.archives import ArchiveReader
from mpxface._io.photo import Photo
from mpxface._io.reading import read_all
from mpxface._io.registered import REGISTRY
from mpxface._utils.progress import ProgressCallback
from mpxface.datasets._labels import list_people
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import ExtractedPhoto, FaceExtractor
from mpxface.detection._faces import nearest_face
from mpxface.gallery import EnrolmentError, Gallery

from .. import track
from . import Row, networks_are_here, warn_skipped

# People, and the photos of each that are enrolled.
_SIZES, _QUICK_SIZES = ((80, 10), (50, 5), (80, 1)), ((4, 3),)
_CHOICES = ("fused", "cascade"), ("fused", "yunet"), ("sface", "yunet")
_N_DRAWS, _N_PROBES, _N_STRANGERS = 3, 5, 400
_LEAST_PHOTOS = 15
_CENTRE = 125, 125


def news_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return percentages, with a row for each size of gallery, method and detector.

    Known people are drawn from LFW's best photographed, and strangers from those with one photo.
    """
    if (path := REGISTRY["lfw"].locate()) is None:
        warn_skipped("News photos", REGISTRY["lfw"].files[0])
    if path is None or not networks_are_here("News photos"):
        return []
    n_draws, n_strangers = (1, 10) if quick else (_N_DRAWS, _N_STRANGERS)
    by_person: dict[str, list[Photo]] = collections.defaultdict(list)
    for photo in list_people(path, ArchiveReader()):
        if len(by_person[photo.label]) < _LEAST_PHOTOS:
            by_person[photo.label].append(photo.buffered())
    known = [own for _, own in sorted(by_person.items()) if len(own) == _LEAST_PHOTOS]
    known = known[: 4 if quick else None]
    loners = [own[0] for _, own in sorted(by_person.items()) if len(own) == 1]
    chosen = np.random.default_rng(0).choice(len(loners), n_draws * n_strangers, replace=False)
    photos = [photo for own in known for photo in own] + [loners[n] for n in chosen]

    @functools.cache
    def search(detector: str) -> list[ExtractedPhoto]:
        faces_of = FaceExtractor(detector=make_detector(detector)).faces
        found = read_all(faces_of, photos, count_threads(n_jobs), progress, "Finding faces")
        return [
            ExtractedPhoto(photo.file, photo.within, photo.content, label=photo.label, faces=faces)
            for photo, faces in zip(photos, found, strict=True)
        ]

    rows: list[Row] = []
    for n_people, n_photos in _QUICK_SIZES if quick else _SIZES:
        for method, detector in _CHOICES:
            searched, trials = search(detector), []
            for draw in track(range(n_draws), progress, f"Measuring {method} with {detector}"):
                random = np.random.default_rng([draw, n_people, n_photos])
                orders = random.random((len(known), _LEAST_PHOTOS)).argsort(axis=1)
                orders += _LEAST_PHOTOS * np.arange(len(known))[:, None]
                numbers = random.permutation(orders)[:n_people]
                enrolled = [searched[n] for n in numbers[:, :n_photos].flat]
                probes = [searched[n] for n in numbers[:, -_N_PROBES:].flat]
                strangers = searched[orders.size :][draw::n_draws]
                trials.append(_try_gallery(enrolled, probes, strangers, method, detector, n_jobs))
            rates = 100 * np.array(trials)
            headings = "photos enrolled", "rank 1", "named", "misnamed", "accepted"
            row: Row = {
                "method": method,
                "detector": detector,
                "people": n_people,
                "photos": n_photos,
            }
            row |= zip(headings, rates.mean(axis=0).tolist(), strict=True)
            row["worst named"], row["worst accepted"] = rates[:, 2].min(), rates[:, 4].max()
            rows.append(row)
    return rows


def _try_gallery(
    enrolled: Sequence[ExtractedPhoto],
    probes: Sequence[ExtractedPhoto],
    strangers: Sequence[ExtractedPhoto],
    method: str,
    detector: str,
    n_jobs: int | None,
) -> list[float]:
    """Return the shares that `news_table` has headings for."""
    # With a single photo, nothing but the data set can say which of two faces is meant.
    has_one_each = len({photo.label for photo in enrolled}) == len(enrolled)
    given = list(map(_only_subject, enrolled) if has_one_each else enrolled)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Skipped a photo")
        gallery = Gallery(Path(folder, "people.db"), n_jobs=n_jobs)
        try:
            names = [photo.label for photo in given]
            report = gallery.enroll(given, names, cropped=False, method=method, detector=detector)
        except EnrolmentError as error:
            report = error.enrolment
        rows = gallery.identify(list(map(_only_subject, [*probes, *strangers])))
    answers = list(zip(rows, (photo.label for photo in probes), strict=False))
    return [
        sum(report.added.values()) / len(enrolled),
        sum(bool(row.candidates) and row.candidates[0].name == name for row, name in answers)
        / len(probes),
        sum(row.name == name for row, name in answers) / len(probes),
        sum(row.name not in (None, name) for row, name in answers) / len(probes),
        sum(row.name is not None for row in rows[len(probes) :]) / len(strangers),
    ]


def _only_subject(photo: ExtractedPhoto) -> Photo:
    """Keep the face that LFW's label is for, which is the one nearest the centre."""
    face = nearest_face(photo.faces, _CENTRE)
    return replace(photo, faces=[face] if face else [])
