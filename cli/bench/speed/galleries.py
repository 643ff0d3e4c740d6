"""The suites that time a `Gallery`: on photos beside OpenCV scripts, and at a large size."""

import tempfile
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mpxface import Gallery

from ..inputs import N_PHOTOS, PHOTO_PEOPLE, save_photo, spliced_faces
from ..peers.opencv import CascadeScript
from ..timing import Job, Measurement, Peer, Rounds, Runner

# Width, height and number of photos.
_QUICK_SIZES = ((384, 288, 4),)
_SIZES = (384, 288, 120), (1632, 1224, 40), (4000, 3000, 12)


def time_photos(runner: Runner) -> Iterator[Measurement]:
    """Identify folders of JPEGs, from opening the files to having the names."""
    with tempfile.TemporaryDirectory() as name:
        folder, n_enrolled = Path(name), PHOTO_PEOPLE * (1 if runner.quick else 5)
        enrolled = [save_photo(folder / f"{n}.jpg", n, (384, 288)) for n in range(n_enrolled)]
        people = np.arange(n_enrolled) % PHOTO_PEOPLE
        gallery = Gallery(folder / "people.db", n_jobs=runner.n_threads)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipped a photo")
            gallery.enroll(enrolled, people, cropped=False)
        tuned = CascadeScript(True, enrolled, people, runner.n_threads)
        plain = CascadeScript(False, enrolled, people, runner.n_threads)
        # One round of the plain script outlasts all the others' together.
        scripts = ("tuned", tuned, Rounds(1 if runner.quick else 3)), ("plain", plain, Rounds(1))

        def identify(paths: Sequence[Path]) -> list[list[str]]:
            photos = gallery.identify_each(paths)
            return [[c.name for row in rows for c in row.candidates] for rows in photos]

        for width, height, n_photos in runner.track(_QUICK_SIZES if runner.quick else _SIZES):
            numbers = np.resize(range(n_enrolled, N_PHOTOS), n_photos).tolist()
            paths = [save_photo(folder / f"{n}.jpg", n, (width, height)) for n in numbers]
            title = f"{n_photos} photos of {width * height / 1e6:.2g} megapixels"
            ours = partial(identify, paths)
            for kind, script, rounds in scripts:
                peer = Peer(f"{kind} cascade + LBPH", partial(script.identify, paths))
                row, answers = runner.measure_with_answers(title, ours, peer, rounds)
                our_count, their_count = (_count_right(numbers, names) for names in answers)
                row.note = (
                    f"we identify {n_photos / row.seconds:.1f} a second, with the right name first "
                    f"in {our_count}, and the {kind} script in {their_count}."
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
