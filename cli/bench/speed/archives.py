"""The suite that times what a user does to a large scan.

Finding 100,000 faces would take most of an hour, so made-up faces are put straight into the file.
"""

import itertools
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from mpxface._io.digests import digest
from mpxface._io.frames import Frame
from mpxface._networks.alignment import ALIGNED_SIDE
from mpxface._networks.embedding import unit_rows
from mpxface._utils.grey import resample
from mpxface.detection import Box, FoundFace
from mpxface.gallery._scan.clustering import cluster
from mpxface.gallery._scan.files import stamp_of, volume_finder
from mpxface.gallery._scan.reading import DescribedFace, PhotoContent, describe
from mpxface.gallery._scan.recording import Recorder
from mpxface.gallery._scan.spaces import EmbeddingSpace, PooledSpace
from mpxface.gallery._scan.tables import FileRow
from mpxface.gallery._settings import Settings
from mpxface.gallery._store import GalleryStore

from ..errors import networks_are_here
from ..inputs import spliced_faces
from ..timing import Measurement, Peer, Rounds, Runner
from .commands import run_command

_COMMANDS = {
    "scan again, unchanged": "scan people.db photos",
    "groups": "groups people.db",
    "name the largest group": "name people.db 1 Ada",
    "find that person": "find people.db Ada",
    "groups again": "groups people.db",
    "review": "review people.db",
    "export": "export people.db --xmp",
    "remove that person": "remove people.db Ada",
}
_FACES_PER_PHOTO, _PHOTOS_PER_FOLDER = 2, 200
# As for SFace on news photos: one person's faces have a cosine of about 0.65.
_EMBEDDING_LENGTH, _OWN_SHARE = 12, 0.65


def time_archive(runner: Runner) -> Iterator[Measurement]:
    """Time clustering beside SciPy's, and then each command in a process of its own."""
    n_faces = 200 if runner.quick else 100_000
    vectors, least = unit_rows(_embeddings(n_faces // 5)), EmbeddingSpace.bars.average

    def with_scipy() -> NDArray[np.intp]:
        return hierarchy.fcluster(
            hierarchy.linkage(vectors, "average", "cosine"), 1 - least, "distance"
        )

    peer = Peer("SciPy's average linkage", with_scipy, 0.99, adjusted_rand_score)
    ours = partial(cluster, vectors, least, np.inf)
    yield runner.measure(f"cluster {len(vectors):,} embeddings", ours, peer, Rounds(1))

    for method in ("sface", "fused") if networks_are_here("sface") else ("fused",):
        with tempfile.TemporaryDirectory() as folder:
            yield from _time_commands(runner, Path(folder).resolve(), method, n_faces)


def _time_commands(
    runner: Runner, folder: Path, method: str, n_faces: int
) -> Iterator[Measurement]:
    fill_scan(folder / "people.db", folder / "photos", method, n_faces)
    for step, command in runner.track(list(_COMMANDS.items())[: 2 if runner.quick else None]):
        seconds, megabytes = run_command(command, str(folder), runner.n_threads)
        title = f"{method}, {n_faces:,} faces: {step}"
        yield Measurement("archive", title, runner.n_threads, seconds, peak_megabytes=megabytes)


def fill_scan(gallery: Path, photos: Path, method: str, n_faces: int) -> None:
    """Make a scan of empty files, as if each had shown some faces."""
    settings = Settings(method=method).with_detector(None, is_empty=True)
    space = (
        EmbeddingSpace(settings.model_digest(), settings.network)
        if settings.uses_network
        else PooledSpace()
    )
    crops, volume_of = spliced_faces(n_faces)[0], volume_finder()
    boxes = [Box(100 * n, 0, 100, 100) for n in range(_FACES_PER_PHOTO)]
    aligned = np.dstack([resample(crops[0], (ALIGNED_SIDE, ALIGNED_SIDE))] * 3)
    if settings.uses_network:
        pixels = describe(FoundFace(crops[0], boxes[0], aligned=aligned), space).pixels
        faces = (
            DescribedFace(box, pixels._replace(crop=crop.tobytes()), vector.tobytes())
            for box, crop, vector in zip(itertools.cycle(boxes), crops, _embeddings(n_faces))
        )
    else:
        faces = (
            describe(FoundFace(crop, box), space)
            for box, crop in zip(itertools.cycle(boxes), crops)
        )
    with GalleryStore(gallery).writing(settings.as_note()) as file:
        file.begin_scan()
        recorder = Recorder(file, space)
        for number, own in enumerate(itertools.batched(faces, _FACES_PER_PHOTO, strict=True)):
            path = photos / str(number // _PHOTOS_PER_FOLDER) / f"{number}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            content = PhotoContent(
                key := digest(bytes(path)), key, bytes(32), Frame(100 * len(own), 100), own
            )
            picture = recorder.add_picture(content, None, restore=False)
            file.scan.put(
                FileRow(
                    os.fsencode(path),
                    key,
                    picture.id,
                    stamp_of(str(path)),
                    "",
                    volume_of(str(path)),
                )
            )


def _embeddings(n_faces: int) -> NDArray[np.float32]:
    """Return those of an archive where a few people are in thousands of photos, and most in one."""
    random = np.random.default_rng(0)
    people = np.unique(random.zipf(1.05, n_faces), return_inverse=True)[1]
    own, noise = (unit_rows(random.standard_normal((n_faces, 128), np.float32)) for _ in range(2))
    mixed = _OWN_SHARE**0.5 * own[people] + (1 - _OWN_SHARE) ** 0.5 * noise
    return (_EMBEDDING_LENGTH * mixed).astype("<f4")
