"""Time a gallery on photos beside OpenCV scripts, and at a large size."""

import functools
import math
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mpxface._compute.threads import count_threads, stream
from mpxface._utils.opencv import import_opencv
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets import load_orl
from mpxface.detection import FACE_SIDE
from mpxface.gallery import Gallery

from .internals import SEARCH_PIXELS, background_faces, cascade_file
from .rivals import LBPH_OPTIONS
from .timing import Measurement, race

# Width, height and number of photos.
_BATCHES = ((384, 288, 120), (1632, 1224, 40), (4000, 3000, 12))
_N_PEOPLE, _N_ENROLLED = 20, 5
_LARGE_FACES, _LARGE_FACES_PER_PERSON = 100_000, 10


def save_photo(path: Path, number: int, size: tuple[int, int]) -> Path:
    """Save a colour JPEG of an embedded face, on clutter with detail at every scale."""
    random, photo = np.random.default_rng(number), Image.new("RGB", (1, 1), "grey")
    for octave in range(int(math.log2(min(size))), -1, -1):
        photo = photo.resize((size[0] >> octave, size[1] >> octave), Image.Resampling.BICUBIC)
        grain = random.integers(-1, 2, (photo.height, photo.width, 1), np.int16) * (3 + 3 * octave)
        photo = Image.fromarray((np.asarray(photo) + grain).clip(0, 255).astype(np.uint8))
    height = round(size[1] * random.uniform(0.3, 0.6))
    head = Image.fromarray(_portraits()[number]).resize((height * 92 // 112, height))
    photo.paste(head, tuple(random.integers(0, np.subtract(size, head.size)).tolist()))
    photo.save(path, quality=90)
    return path


@functools.cache
def _portraits() -> NDArray[np.uint8]:
    """Return the embedded faces so that number n is of person n % _N_PEOPLE."""
    images = load_orl().images[: 10 * _N_PEOPLE]
    return images[np.arange(len(images)).reshape(_N_PEOPLE, -1).T.ravel()]


class _Script:
    """OpenCV's frontal cascade and LBPH: as tutorials have them, or tuned for speed."""

    def __init__(self, is_tuned: bool, enrolled: Sequence[Path], n_threads: int) -> None:
        self._cv2, self._is_tuned, self._n_threads = import_opencv(), is_tuned, n_threads
        self._model = self._cv2.face.LBPHFaceRecognizer_create(**LBPH_OPTIONS)
        find = self._finder()
        crops = {n: found[0] for n, path in enumerate(enrolled) if (found := find(path))}
        self._model.train(list(crops.values()), np.array(list(crops), np.int32) % _N_PEOPLE)

    def identify(self, paths: Sequence[Path]) -> list[list[str]]:
        """Name each photo's faces. The tuned script gives each thread photos of its own."""

        def work(share: Sequence[Path]) -> list[list[str]]:
            find = self._finder()
            return [[str(self._model.predict(crop)[0]) for crop in find(path)] for path in share]

        n_shares = self._n_threads if self._is_tuned else 1
        size, original = math.ceil(len(paths) / n_shares), self._cv2.getNumThreads()
        self._cv2.setNumThreads(self._n_threads // n_shares)
        try:
            shares = [paths[start : start + size] for start in range(0, len(paths), size)]
            return [names for share in stream(work, shares, n_shares) for names in share]
        finally:
            self._cv2.setNumThreads(original)

    def _finder(self) -> Callable[[Path], list[Any]]:
        cv2 = self._cv2
        cascade = cv2.CascadeClassifier(str(cascade_file("frontalface_alt")))

        def find(path: Path) -> list[Any]:
            grey = self._read_small(path) if self._is_tuned else cv2.imread(str(path), 0)
            boxes = cascade.detectMultiScale(grey, 1.2 if self._is_tuned else 1.1)
            return [
                cv2.resize(grey[y : y + h, x : x + w], (FACE_SIDE,) * 2, None, 0, 0, cv2.INTER_AREA)
                for x, y, w, h in sorted(boxes, key=lambda box: -box[2])
            ]

        return find

    def _read_small(self, path: Path) -> Any:
        """Read a photo at the size at which we search it."""
        cv2 = self._cv2
        with Image.open(path) as image:
            is_large = math.prod(image.size) >= 4 * SEARCH_PIXELS
        grey = cv2.imread(str(path), cv2.IMREAD_REDUCED_GRAYSCALE_2 if is_large else 0)
        zoom = min(1, math.sqrt(SEARCH_PIXELS / grey.size))
        return cv2.resize(grey, None, fx=zoom, fy=zoom)


def time_photos(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    """Identify folders of JPEGs, from opening the files to having the names."""
    n_threads, batches = count_threads(n_jobs), [(384, 288, 4)] if quick else _BATCHES
    meter = Meter(report, "Timing photos", len(batches))
    with tempfile.TemporaryDirectory() as name:
        folder, first = Path(name), _N_PEOPLE * (1 if quick else _N_ENROLLED)
        enrolled = [save_photo(folder / f"{n}.jpg", n, (384, 288)) for n in range(first)]
        gallery = Gallery(folder / "people.db", n_jobs=n_threads)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Skipped a photo")
            gallery.enroll(enrolled, np.arange(first) % _N_PEOPLE, cropped=False)
        plain, tuned = (_Script(is_tuned, enrolled, n_threads) for is_tuned in (False, True))

        def ours(paths: Sequence[Path]) -> list[list[str]]:
            photos = gallery.identify_each(paths)
            return [[c.name for row in rows for c in row.candidates] for rows in photos]

        for width, height, n_photos in batches:
            numbers = np.resize(range(first, len(_portraits())), n_photos).tolist()
            paths = [save_photo(folder / f"{n}.jpg", n, (width, height)) for n in numbers]
            runs = [functools.partial(f, paths) for f in (ours, tuned.identify, plain.identify)]
            # One round of the plain script outlasts all the others' together.
            results = race(runs[:2], n_rounds=1 if quick else 3) + race(runs[2:], n_rounds=1)
            case = f"{n_photos} photos of {width * height / 1e6:.2g} megapixels"
            note = "; ".join(
                f"{who} {n_photos / seconds:.1f} a second, with the right name first in "
                f"{sum(str(n % _N_PEOPLE) in each for n, each in zip(numbers, found, strict=True))}"
                for who, (seconds, found) in zip(("ours", "tuned", "plain"), results, strict=True)
            )
            row = functools.partial(Measurement, "photos", case, n_threads, results[0][0])
            yield row("plain cascade + LBPH", results[2][0])
            yield row("tuned cascade + LBPH", results[1][0], note=note)
            meter.advance(1)


def time_large_gallery(
    n_jobs: int | None, quick: bool, report: ProgressCallback
) -> Iterator[Measurement]:
    """Fill a gallery, and time each thing that a user then does to it, opening it every time."""
    n_threads, n_faces = count_threads(n_jobs), 40 if quick else _LARGE_FACES
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = [save_photo(folder / f"{n}.jpg", n * _N_PEOPLE, (1632, 1224)) for n in range(6)]
        crowd, names = _make_crowd(n_faces)
        steps: dict[str, Callable[[Gallery], Any]] = {
            "enroll them all": lambda gallery: gallery.enroll(crowd, names, cropped=True),
            "add one person": lambda gallery: gallery.enroll(photos[:5], "Ada", cropped=False),
            "identify one photo": lambda gallery: gallery.identify(photos[5], cropped=False),
            "identify 100 faces": lambda gallery: gallery.identify(crowd[:100]),
            "remove one person": lambda gallery: gallery.remove("Ada"),
        }
        meter = Meter(report, "Timing a large gallery", len(steps))
        for step, run in steps.items():
            start = time.perf_counter()
            run(Gallery(folder / "people.db", n_jobs=n_threads))
            seconds = time.perf_counter() - start
            yield Measurement("gallery", f"{n_faces:,} faces: {step}", n_threads, seconds)
            meter.advance(1)


def _make_crowd(n_faces: int) -> tuple[list[NDArray[np.uint8]], list[str]]:
    """Make distinct faces, each person's from bands of four embedded people."""
    crops, people = background_faces()
    bands = crops.reshape(people.max() + 1, -1, 4, FACE_SIDE // 4, FACE_SIDE)
    n_people = n_faces // _LARGE_FACES_PER_PERSON
    choices = np.random.default_rng(0).choice(len(bands) ** 4, n_people, replace=False)
    donors = np.transpose(np.unravel_index(choices, (len(bands),) * 4))
    faces = [
        bands[four, photo, range(4)].reshape(FACE_SIDE, FACE_SIDE)
        for four in donors
        for photo in range(_LARGE_FACES_PER_PERSON)
    ]
    return faces, [f"Person {n // _LARGE_FACES_PER_PERSON}" for n in range(n_faces)]
