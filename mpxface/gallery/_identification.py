"""Name the faces in a stream of photos."""

import collections
import contextlib
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mpxface._compute.distributed import map_on
from mpxface._compute.threads import in_batches
from mpxface.detection import Box
from mpxface.gallery._framing import Framing, read_faces
from mpxface.gallery._matching import Ranking
from mpxface.gallery._results import Candidate, Identification
from mpxface.gallery._scores import Scorer
from mpxface.gallery._sources import Source

# The kernels match a vector of faces in the time of one, but results should not wait long.
_BATCH_PHOTOS, _BATCH_SECONDS = 64, 1
_PARCEL_PHOTOS, _PARCEL_BYTES = 32, 2**25

Labelled = tuple[Source, list[Identification]]


@dataclass
class Identifier:
    """All that it takes to name the faces in photos."""

    scorer: Scorer
    names: list[str]
    framing: Framing
    threshold: float
    top: int

    def identify(self, sources: Iterable[Source]) -> Iterator[Labelled]:
        """Yield each source in order, with a row for each face or one that says why it has none."""
        readings = read_faces(sources, self.framing.faces, self.scorer.matcher.n_threads)
        for batch in in_batches(readings, _BATCH_PHOTOS, _BATCH_SECONDS):
            crops = [face.crop for _, faces, _ in batch for face in faces]
            rankings = iter(self.scorer.rank(np.stack(crops)) if crops else ())
            for source, faces, error in batch:
                rows = [
                    judge(
                        source.file, face.box, next(rankings), self.names, self.threshold, self.top
                    )
                    for face in faces
                ]
                lack = Identification(source.file, "error" if error else "no-face", error=error)
                yield source, rows or [lack]

    def identify_on(self, client: Any, sources: Iterable[Source]) -> Iterator[Labelled]:
        """Do the same on a Dask cluster, which is sent the files and so need not see the disk."""
        scorer = replace(self.scorer, matcher=self.scorer.matcher.in_memory())
        work = replace(self, scorer=scorer)._identify_parcel
        for parcel, found in map_on(client, work, _parcels(sources)):
            yield from zip(parcel, found, strict=True)

    def _identify_parcel(self, parcel: list[Source], n_threads: int) -> list[list[Identification]]:
        if (matcher := self.scorer.matcher).n_threads != n_threads:
            self.scorer = replace(self.scorer, matcher=replace(matcher, n_threads=n_threads))
        return [rows for _, rows in self.identify(parcel)]


#: Names photos in order, and a test of whether everyone whom it knows is still enrolled.
type Naming = tuple[
    Callable[[Iterable[Source]], Generator[list[Identification]]], Callable[[], bool]
]


def name_while_enrolled(
    groups: Iterable[Iterator[Source]], naming: Naming, reload: Callable[[], Naming]
) -> Generator[list[Identification]]:
    """Yield each photo's rows, and do again what was read ahead if someone has been removed.

    No group is asked for until the one before it is done.
    """
    waiting: collections.deque[Source] = collections.deque()

    def feed(sources: Iterator[Source]) -> Iterator[Source]:
        yield from list(waiting)
        for source in map(Source.unpacked, sources):
            waiting.append(source)
            yield source

    for sources in groups:
        while True:
            name, is_whole = naming
            with contextlib.closing(name(feed(sources))) as results:
                for rows in results:
                    if not is_whole():
                        break
                    waiting.popleft()
                    yield rows
            if not waiting:
                break
            naming = reload()


def _parcels(sources: Iterable[Source]) -> Iterator[list[Source]]:
    """Read the files, and group them."""
    parcel: list[Source] = []
    n_bytes = 0
    for source in sources:
        parcel.append(source.read())
        n_bytes += parcel[-1].n_bytes
        if len(parcel) == _PARCEL_PHOTOS or n_bytes > _PARCEL_BYTES:
            yield parcel
            parcel, n_bytes = [], 0
    if parcel:
        yield parcel


def judge(
    file: str, box: Box, ranking: Ranking, names: list[str], threshold: float, top: int
) -> Identification:
    """Name the best candidate if their score is above the threshold."""
    best = zip(ranking.people[:top], ranking.scores[:top].tolist(), strict=True)
    candidates = tuple(Candidate(names[person], score) for person, score in best)
    name, score = candidates[0]
    if score > threshold:
        return Identification(file, "match", name, score, box, candidates)
    return Identification(file, "unknown", None, score, box, candidates)
