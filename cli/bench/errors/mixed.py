"""Strangers who were photographed like a few of a gallery's people, and unlike the rest.

Faces that were photographed alike are a domain. The few people are "odd", and so is their domain.
"""

import collections
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._io.archives import ArchiveReader
from mpxface._io.registered import find_data_file
from mpxface._utils.grey import resample_stack
from mpxface._utils.progress import ProgressCallback
from mpxface.datasets import load, load_orl
from mpxface.datasets._labels import list_people
from mpxface.detection import FACE_SIDE
from mpxface.gallery._matching import MAX_EXHAUSTIVE_FACES

from .. import track
from . import Row, warn_skipped
from .photos import POINTING, YALE, PhotoSet, ask_gallery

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


class Domain(NamedTuple):
    """Faces that were photographed alike: a stack of crops for each person."""

    title: str
    people: list[NDArray[np.uint8]]

    @property
    def family(self) -> str:
        """The same for all domains that show the same people."""
        return self.title.split()[0]


def read_domains(quick: bool) -> list[Domain]:
    """Return every domain that can be found."""
    faces = load_orl()
    domains = [_domain("ORL embedded", faces.images, faces.target, slice(20))]
    if quick:
        return domains
    for title, file, people in _CROPPED:
        if path := find_data_file(file):
            faces = load(path)
            numbers = [int(re.sub(r"\D", "", str(label))) for label in faces.target]
            domains.append(_domain(title, faces.images, numbers, people))
        else:
            warn_skipped(title, file)
    for photo_set in YALE, POINTING, _news_photos():
        if photos := [photo for photo in photo_set.read() if photo.subject is not None]:
            crops, labels = zip(*((photo.subject, photo.person) for photo in photos), strict=True)
            domains.append(_domain(f"{photo_set.title} photos", crops, labels, slice(None)))
    return domains


def _news_photos() -> PhotoSet:
    """Return the second half of LFW's people who have many photos."""
    names: list[str] = []
    if path := find_data_file("lfw_subset.zip"):
        counts = collections.Counter(photo.label for photo in list_people(path, ArchiveReader()))
        names = sorted(name for name, count in counts.items() if count >= _NEWS_PHOTOS)
    wanted = "|".join(f"/{re.escape(name)}/" for name in names[len(names) // 2 :])
    return PhotoSet("LFW", ("lfw_subset.zip",), wanted)


def _domain(title: str, images: ArrayLike, labels: ArrayLike, people: slice) -> Domain:
    crops, labels = resample_stack(np.asarray(images), (FACE_SIDE, FACE_SIDE)), np.asarray(labels)
    return Domain(title, [crops[labels == label] for label in np.unique(labels)[people]])


def mixed_rows(
    n_draws: int, n_jobs: int | None, quick: bool, progress: ProgressCallback
) -> list[Row]:
    """Return a row for each odd domain, and one for large galleries with each in turn."""
    domains = read_domains(quick)
    cases = [(f"Odd: {odd.title}", [odd], False) for odd in domains]
    n_faces = sum(len(crops) for domain in domains for crops in domain.people)
    if n_faces > 5 * MAX_EXHAUSTIVE_FACES:
        cases.append((f"Odd: each, over {MAX_EXHAUSTIVE_FACES} faces", domains, True))
    sizes = {"people": f"1-{_MOST_ODD_PEOPLE}", "photos": f"1-{_MOST_ODD_PHOTOS}"}
    return [
        {"data": title, **sizes, **measure_mixed(odd, domains, n_draws, is_large, n_jobs, progress)}
        for title, odd, is_large in cases
    ]


def measure_mixed(
    odd_domains: Sequence[Domain],
    domains: Sequence[Domain],
    n_draws: int,
    is_large: bool = False,
    n_jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> Row:
    """Enrol a few odd people among others, and try the rest of their domain as strangers."""
    random = np.random.default_rng(list(odd_domains[0].title.encode()))
    # For each draw, the percentages of the odd people's photos named, and of strangers accepted.
    rates = np.zeros((n_draws, 2))
    for number in track(range(n_draws), progress, "Measuring mixed galleries"):
        odd = odd_domains[number % len(odd_domains)]
        n_odd = random.integers(1, _MOST_ODD_PEOPLE + 1)
        n_photos = round(_MOST_ODD_PHOTOS ** random.random())
        people = _shuffled(odd, random)
        enrolled = [crops[: min(n_photos, len(crops) - 1)] for crops in people[:n_odd]]
        known = [c[len(e) :][:_N_KNOWN] for c, e in zip(people, enrolled, strict=False)]
        others, rest = [each for each in domains if each.family != odd.family], people[n_odd:]
        if is_large:
            enrolled += _many_people(others, random)
        elif others and number % 5:
            main = _shuffled(others[random.integers(len(others))], random)
            enrolled += [
                crops[:_MAIN_PHOTOS] for crops in main[: random.integers(1, _MAIN_PEOPLE + 1)]
            ]
        else:
            # One domain, in which the odd people differ only in their number of photos.
            n_main = min(_MAIN_PEOPLE, len(rest) // 3)
            enrolled, rest = enrolled + [crops[:2] for crops in rest[:n_main]], rest[n_main:]
        strangers = random.permutation(np.concatenate(rest))[:_N_STRANGERS]
        probes = np.concatenate([*known, strangers])
        names = ask_gallery(np.concatenate(enrolled), _labels(enrolled), probes, n_jobs)
        truth = _labels(known)
        is_named, is_accepted = names[: len(truth)] == truth, names[len(truth) :] != ""
        rates[number] = 100 * is_named.sum() / len(truth), 100 * is_accepted.sum() / len(strangers)
    named, accepted = rates.T
    return {
        "named": float(named.mean()),
        "accepted": float(accepted.mean()),
        "worst accepted": float(accepted.max()),
        "LBPH named": None,
        "LBPH accepted": None,
    }


def _shuffled(domain: Domain, random: np.random.Generator) -> list[NDArray[np.uint8]]:
    return [random.permutation(domain.people[n]) for n in random.permutation(len(domain.people))]


def _many_people(domains: Sequence[Domain], random: np.random.Generator) -> list[NDArray[np.uint8]]:
    """Return enough people for a shortlist, from one domain of each family."""
    by_family = {domains[n].family: domains[n] for n in random.permutation(len(domains))}
    people = [crops[:15] for each in by_family.values() for crops in _shuffled(each, random)]
    return people[: np.cumsum(list(map(len, people))).searchsorted(MAX_EXHAUSTIVE_FACES) + 1]


def _labels(people: Sequence[NDArray[np.uint8]]) -> NDArray[np.str_]:
    return np.repeat(np.arange(len(people)), list(map(len, people))).astype(str)
