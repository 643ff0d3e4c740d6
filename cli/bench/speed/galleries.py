"""The suites that time a `Gallery`: on photos beside OpenCV scripts, and at a large size."""

import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface import Gallery
from mpxface._networks.embedding import sums_by_person, unit_rows
from mpxface._networks.network import registered_network
from mpxface.gallery._cosines import CosineScorer

from ..errors import networks_are_here
from ..inputs import N_PHOTOS, PHOTO_PEOPLE, save_photo, spliced_faces
from ..peers.networks import NetworkScript
from ..peers.opencv import CascadeScript
from ..timing import Job, Measurement, Peer, Rounds, Runner

# Width, height and number of photos.
_QUICK_SIZES = ((384, 288, 4),)
_SIZES = (384, 288, 120), (1632, 1224, 40), (4000, 3000, 12)


class _Script(NamedTuple):
    name: str
    identify: Callable[[Sequence[Path]], list[list[str]]]
    rounds: Rounds


def time_photos(runner: Runner) -> Iterator[Measurement]:
    """Identify folders of JPEGs, from opening the files to having the names."""

    def make_scripts(enrolled: Sequence[Path], people: NDArray[np.intp]) -> list[_Script]:
        tuned, plain = (CascadeScript(t, enrolled, people, runner.n_threads) for t in (True, False))
        # One round of the plain script outlasts all the others' together.
        return [
            _Script("tuned cascade + LBPH", tuned.identify, Rounds(1 if runner.quick else 3)),
            _Script("plain cascade + LBPH", plain.identify, Rounds(1)),
        ]

    return _time_identify(runner, "fused", make_scripts)


def time_networks(runner: Runner) -> Iterator[Measurement]:
    """Do the same with YuNet and SFace, and time matching an embedding with a large gallery."""

    def make_scripts(enrolled: Sequence[Path], people: NDArray[np.intp]) -> list[_Script]:
        script = NetworkScript(enrolled, people)
        return [_Script("plain YuNet + SFace", script.identify, Rounds(1 if runner.quick else 3))]

    if not networks_are_here("the networks suite"):
        return
    yield from _time_identify(runner, "sface", make_scripts)
    n_faces = 1000 if runner.quick else 100_000
    vectors = np.random.default_rng(0).standard_normal((n_faces + 1, 128), np.float32)
    for n_people in n_faces // 10, n_faces:
        means = unit_rows(sums_by_person(vectors[1:], np.arange(n_faces) % n_people))
        scorer = CosineScorer(registered_network("sface"), means, 1, runner.n_threads)
        title = f"match one face with {n_faces:,} of {n_people:,} people"
        yield runner.measure(title, partial(scorer.rank, vectors[:1], 1, None))


def _time_identify(
    runner: Runner,
    method: str,
    make_scripts: Callable[[Sequence[Path], NDArray[np.intp]], list[_Script]],
) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name:
        folder, n_enrolled = Path(name), PHOTO_PEOPLE * (1 if runner.quick else 5)
        enrolled = [save_photo(folder / f"{n}.jpg", n, (384, 288)) for n in range(n_enrolled)]
        people = np.arange(n_enrolled) % PHOTO_PEOPLE
        gallery = Gallery(folder / "people.db", n_jobs=runner.n_threads)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipped a photo")
            gallery.enroll(enrolled, people, cropped=False, method=method)
        scripts = make_scripts(enrolled, people)

        def identify(paths: Sequence[Path]) -> list[list[str]]:
            photos = gallery.identify_each(paths)
            return [[c.name for row in rows for c in row.candidates] for rows in photos]

        for width, height, n_photos in runner.track(_QUICK_SIZES if runner.quick else _SIZES):
            numbers = np.resize(range(n_enrolled, N_PHOTOS), n_photos).tolist()
            paths = [save_photo(folder / f"{n}.jpg", n, (width, height)) for n in numbers]
            title = f"{n_photos} photos of {width * height / 1e6:.2g} megapixels"
            ours = partial(identify, paths)
            for script in scripts:
                peer = Peer(script.name, partial(script.identify, paths))
                row, answers = runner.measure_with_answers(title, ours, peer, script.rounds)
                our_count, their_count = (_count_right(numbers, names) for names in answers)
                row.note = (
                    f"we identify {n_photos / row.seconds:.1f} a second, with the right name first "
                    f"in {our_count}, and the {script.name.split()[0]} script in {their_count}."
                )
                yield row


def _count_right(numbers: list[int], names: list[list[str]]) -> int:
    return sum(str(n % PHOTO_PEOPLE) in each for n, each in zip(numbers, names, strict=True))


def time_large_gallery(runner: Runner) -> Iterator[Measurement]:
    """Fill a gallery, and time each thing that a user then does to it, opening it every time."""
    n_faces = 40 if runner.quick else 100_000
    faces, names = spliced_faces(n_faces)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = [save_photo(folder / f"{n}.jpg", n * PHOTO_PEOPLE, (1632, 1224)) for n in range(6)]
        open_gallery = partial(Gallery, folder / "people.db", n_jobs=runner.n_threads)
        jobs: dict[str, Job] = {
            "enroll them all": lambda: open_gallery().enroll(faces, names, cropped=True),
            "add one person": lambda: open_gallery().enroll(photos[:5], "Ada", cropped=False),
            "identify one photo": lambda: open_gallery().identify(photos[5], cropped=False),
            "identify 100 faces": lambda: open_gallery().identify(faces[:100]),
            "remove one person": lambda: open_gallery().remove("Ada"),
        }
        for step, job in runner.track(jobs.items()):
            yield runner.measure(f"{n_faces:,} faces: {step}", job, rounds=Rounds(1))
