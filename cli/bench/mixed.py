"""Strangers who were photographed like a few of a gallery's people, and unlike the rest."""

import collections
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.grey import resample_stack
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets import load, load_orl
from mpxface.detection import FACE_SIDE

from .galleries import POINTING, YALE, Collection, ask_gallery
from .internals import LARGE_GALLERY_FACES, find_data_file, read_photos

_MAIN_PEOPLE, _MAIN_PHOTOS = 12, 3
_MOST_ODD_PEOPLE, _MOST_ODD_PHOTOS = 3, 40
_N_STRANGERS, _N_KNOWN = 200, 30
_NEWS_PHOTOS = 15

# A title, a file, and the people whom the scores' design did not use. Titles that start with the
# same word show the same people.
_CROPPED = [
    ("ORL 32x32", "ORL_32x32.mat", slice(20)),
    ("ORL 64x64", "ORL_64x64.mat", slice(20)),
    ("Yale 32x32", "Yale_32x32.mat", slice(None)),
    ("Yale-B 32x32", "YaleB_32x32.mat", slice(19, None)),
    ("Yale-B 42x48", "CroppedYale_48x42.zip", slice(19, None)),
    ("PIE JPEG", "PIE_32x32_jpg.zip", slice(34, None)),
    ("PIE frontal", "PIE_pose27.mat", slice(34, None)),
]


class Origin(NamedTuple):
    """Faces that were photographed alike: a stack of crops for each person."""

    title: str
    people: list[NDArray[np.uint8]]

    @property
    def family(self) -> str:
        """The same for all collections that show the same people."""
        return self.title.split()[0]


def read_origins(quick: bool) -> list[Origin]:
    """Return every collection that can be found."""
    faces = load_orl()
    origins = [_origin("ORL embedded", faces.images, faces.target, slice(20))]
    if quick:
        return origins
    for title, file, people in _CROPPED:
        if path := find_data_file(file):
            faces = load(path)
            numbers = [int(re.sub(r"\D", "", str(label))) for label in faces.target]
            origins.append(_origin(title, faces.images, numbers, people))
        else:
            warnings.warn(f"Skipped {title}: it needs {file} in MPXFACE_DATA.", stacklevel=2)
    for collection in YALE, POINTING, _news_photos():
        if shots := [shot for shot in collection.read() if shot.subject is not None]:
            crops, labels = zip(*((shot.subject, shot.person) for shot in shots), strict=True)
            origins.append(_origin(f"{collection.title} photos", crops, labels, slice(None)))
    return origins


def _news_photos() -> Collection:
    """Return the second half of LFW's people who have many photos."""
    names: list[str] = []
    if path := find_data_file("lfw_subset.zip"):
        counts = collections.Counter(person for _, person, _ in read_photos(path))
        names = sorted(name for name, count in counts.items() if count >= _NEWS_PHOTOS)
    wanted = "|".join(f"/{re.escape(name)}/" for name in names[len(names) // 2 :])
    return Collection("LFW", ("lfw_subset.zip",), wanted)


def _origin(title: str, images: Any, labels: Any, people: slice) -> Origin:
    crops, labels = resample_stack(np.asarray(images), (FACE_SIDE, FACE_SIDE)), np.asarray(labels)
    return Origin(title, [crops[labels == label] for label in np.unique(labels)[people]])


def mixed_rows(
    n_draws: int, n_jobs: int | None, quick: bool, progress: ProgressCallback
) -> list[dict[str, Any]]:
    """Return a row for each odd collection, and one for large galleries with each in turn."""
    origins = read_origins(quick)
    cases = [(f"Odd: {odd.title}", [odd], False) for odd in origins]
    if sum(len(crops) for origin in origins for crops in origin.people) > 5 * LARGE_GALLERY_FACES:
        cases.append((f"Odd: each, over {LARGE_GALLERY_FACES} faces", origins, True))
    meter, rows = Meter(progress, "Measuring mixed galleries", len(cases) * n_draws), []
    for title, odd, is_large in cases:
        rates = measure_mixed(odd, origins, n_draws, is_large, n_jobs, meter)
        sizes = {"people": f"1-{_MOST_ODD_PEOPLE}", "photos": f"1-{_MOST_ODD_PHOTOS}"}
        rows.append({"data": title} | sizes | rates)
    return rows


def measure_mixed(
    odd_origins: Sequence[Origin],
    origins: Sequence[Origin],
    n_draws: int,
    is_large: bool = False,
    n_jobs: int | None = None,
    meter: Meter | None = None,
) -> dict[str, Any]:
    """Enrol a few odd people among others, and try the rest of their collection as strangers."""
    random = np.random.default_rng(list(odd_origins[0].title.encode()))
    # For each draw: the odd people's photos named and tried, strangers accepted and tried.
    counts = np.zeros((n_draws, 4))
    for number, row in enumerate(counts):
        odd = odd_origins[number % len(odd_origins)]
        n_odd = random.integers(1, _MOST_ODD_PEOPLE + 1)
        n_photos = round(_MOST_ODD_PHOTOS ** random.random())
        people = _shuffled(odd, random)
        enrolled = [crops[: min(n_photos, len(crops) - 1)] for crops in people[:n_odd]]
        known = [c[len(e) :][:_N_KNOWN] for c, e in zip(people, enrolled, strict=False)]
        others, rest = [each for each in origins if each.family != odd.family], people[n_odd:]
        if is_large:
            enrolled += _crowd(others, random)
        elif others and number % 5:
            main = _shuffled(others[random.integers(len(others))], random)
            enrolled += [
                crops[:_MAIN_PHOTOS] for crops in main[: random.integers(1, _MAIN_PEOPLE + 1)]
            ]
        else:
            # One collection, in which the odd people differ only in their number of photos.
            n_main = min(_MAIN_PEOPLE, len(rest) // 3)
            enrolled, rest = enrolled + [crops[:2] for crops in rest[:n_main]], rest[n_main:]
        strangers = random.permutation(np.concatenate(rest))[:_N_STRANGERS]
        probes = np.concatenate([*known, strangers])
        names = ask_gallery(np.concatenate(enrolled), _labels(enrolled), probes, n_jobs)
        truth = _labels(known)
        n_named, n_accepted = (
            (names[: len(truth)] == truth).sum(),
            (names[len(truth) :] != "").sum(),
        )
        row[:] = n_named, len(truth), n_accepted, len(strangers)
        if meter:
            meter.advance(1)
    named, accepted = (100 * counts[:, ::2] / counts[:, 1::2]).T
    return {
        "named": float(named.mean()),
        "accepted": float(accepted.mean()),
        "worst accepted": float(accepted.max()),
        "LBPH named": None,
        "LBPH accepted": None,
    }


def _shuffled(origin: Origin, random: np.random.Generator) -> list[NDArray[np.uint8]]:
    return [random.permutation(origin.people[n]) for n in random.permutation(len(origin.people))]


def _crowd(origins: Sequence[Origin], random: np.random.Generator) -> list[NDArray[np.uint8]]:
    """Return enough people for a shortlist, from one collection of each family."""
    by_family = {origins[n].family: origins[n] for n in random.permutation(len(origins))}
    people = [crops[:15] for each in by_family.values() for crops in _shuffled(each, random)]
    return people[: np.cumsum(list(map(len, people))).searchsorted(LARGE_GALLERY_FACES) + 1]


def _labels(people: Sequence[NDArray[np.uint8]]) -> NDArray[np.str_]:
    return np.repeat(np.arange(len(people)), list(map(len, people))).astype(str)
