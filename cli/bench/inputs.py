"""What the suites are timed on. All of it is made from the embedded faces."""

import functools
import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from mpxface.datasets import load_orl
from mpxface.detection import FACE_SIDE
from mpxface.gallery._background import background_faces

#: Photo number n of `save_photo` is of person n % PHOTO_PEOPLE.
PHOTO_PEOPLE, N_PHOTOS = 20, 200

_SPLICED_FACES_PER_PERSON = 10


class Workload(NamedTuple):
    """A gallery, who is in each of its images, and probes."""

    gallery: NDArray[Any]
    people: NDArray[np.intp]
    probes: NDArray[Any]


def orl_workload(width: int, height: int, n_gallery: int, n_probes: int = 0) -> Workload:
    """Return gallery images, and probes of the same people in the same order."""
    images, labels = load_orl(image_shape=(height, width), return_X_y=True)
    # Rolled copies stand in for further faces.
    n_copies = math.ceil(max(n_gallery, n_probes) / 200)
    images = np.concatenate([np.roll(images, i, axis=2) for i in range(n_copies)])
    gallery, probes = images[::2][:n_gallery].copy(), images[1::2][:n_probes].copy()
    return Workload(gallery, np.resize(labels[::2] - 1, n_gallery), probes)


@functools.cache
def _orl_by_person() -> NDArray[np.uint8]:
    return load_orl().images.reshape(40, 10, 112, 92)


def jittered_faces(
    width: int, height: int, n_people: int, n_images: int, photos: range, seed: int
) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Return faces sorted by person, each turned, moved, relit and made noisy afresh."""
    random = np.random.default_rng(seed)
    people, images = np.arange(n_images) * n_people // n_images, []
    for number, person in enumerate(people):
        image = Image.fromarray(_orl_by_person()[person, photos[number % len(photos)]])
        move = random.normal(0, 2, 2).tolist()
        image = image.rotate(random.normal(0, 3), Image.Resampling.BILINEAR, translate=move)
        pixels = np.asarray(image.resize((width, height))) * random.uniform(0.8, 1.1)
        images.append((pixels + random.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8))
    return np.array(images), people


def spliced_faces(n_faces: int) -> tuple[list[NDArray[np.uint8]], list[str]]:
    """Return distinct crops and their names, each person's made of bands of four real people."""
    crops, people = background_faces()
    bands = crops.reshape(people.max() + 1, -1, 4, FACE_SIDE // 4, FACE_SIDE)
    n_people = n_faces // _SPLICED_FACES_PER_PERSON
    choices = np.random.default_rng(0).choice(len(bands) ** 4, n_people, replace=False)
    faces = [
        bands[four_people, photo, range(4)].reshape(FACE_SIDE, FACE_SIDE)
        for four_people in np.transpose(np.unravel_index(choices, (len(bands),) * 4))
        for photo in range(_SPLICED_FACES_PER_PERSON)
    ]
    return faces, [f"Person {n // _SPLICED_FACES_PER_PERSON}" for n in range(n_faces)]


def save_photo(path: Path, number: int, size: tuple[int, int]) -> Path:
    """Save a colour JPEG of a face, on clutter with detail at every scale."""
    random, photo = np.random.default_rng(number), Image.new("RGB", (1, 1), "grey")
    for octave in range(int(math.log2(min(size))), -1, -1):
        photo = photo.resize((size[0] >> octave, size[1] >> octave), Image.Resampling.BICUBIC)
        grain = random.integers(-1, 2, (photo.height, photo.width, 1), np.int16) * (3 + 3 * octave)
        photo = Image.fromarray((np.asarray(photo) + grain).clip(0, 255).astype(np.uint8))
    height = round(size[1] * random.uniform(0.3, 0.6))
    portrait = _orl_by_person()[number % PHOTO_PEOPLE, number // PHOTO_PEOPLE]
    head = Image.fromarray(portrait).resize((height * 92 // 112, height))
    photo.paste(head, tuple(random.integers(0, np.subtract(size, head.size)).tolist()))
    photo.save(path, quality=90)
    return path
