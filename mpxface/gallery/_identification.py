"""Name the faces in a stream of photos."""

import collections
import contextlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

from mpxface._compute.distributed import map_on
from mpxface._compute.threads import in_batches
from mpxface._io.photo import Photo
from mpxface._io.reading import in_tasks
from mpxface._utils.typing import DaskClient
from mpxface.detection import Box, FoundFace
from mpxface.detection._extraction import Extraction, FaceExtractor
from mpxface.gallery._matching import Ranking
from mpxface.gallery._results import Candidate, Identification

# The kernels match a vector of faces in the time of one, but results should not wait long.
_BATCH_PHOTOS, _BATCH_SECONDS = 64, 1

#: A row for each of a photo's faces, or one that says why it has none.
type Rows = list[Identification]


class Ranker(Protocol):
    """Ranks a gallery's people for faces, by their crops or by their embeddings."""

    @property
    def n_threads(self) -> int:
        """How many threads it uses."""

    def rank_faces(
        self, faces: Sequence[FoundFace], top: int, claimed: int | None = None
    ) -> list[Ranking]:
        """Return the `top` people for each face, and anyone `claimed`. It may return more."""

    def portable(self) -> Self:
        """Return one that works away from the gallery's file."""

    def with_threads(self, n_threads: int) -> Self:
        """Return one that uses this many threads."""


@dataclass
class Identifier:
    """All that it takes to name the faces in photos."""

    scorer: Ranker
    names: list[str]
    extractor: FaceExtractor
    threshold: float
    top: int

    def identify(self, photos: Iterable[Photo]) -> Iterator[tuple[Photo, Rows]]:
        """Yield each photo in order, with its rows."""
        extractions = self.extractor.extract_each(photos, self.scorer.n_threads)
        for batch in in_batches(extractions, _BATCH_PHOTOS, _BATCH_SECONDS, Extraction.held_bytes):
            found = [face for each in batch for face in each.faces]
            rankings = iter(self.scorer.rank_faces(found, self.top) if found else ())
            for photo, faces, error, size in batch:
                rows = [self.decide(photo.file, face.box, next(rankings)) for face in faces]
                lack = Identification(photo.file, "error" if error else "no-face", error=error)
                yield photo, [replace(row, size=size) for row in rows or [lack]]

    def identify_on(
        self, client: DaskClient, photos: Iterable[Photo]
    ) -> Iterator[tuple[Photo, Rows]]:
        """Do the same on a Dask cluster, which is sent the files and so need not see the disk."""
        work = replace(self, scorer=self.scorer.portable())._identify_batch
        for batch, found in map_on(client, work, in_tasks(photos)):
            yield from zip(batch, found, strict=True)

    def decide(self, file: str, box: Box, ranking: Ranking) -> Identification:
        """Name the best candidate if their score is above the threshold."""
        best = zip(ranking.people[: self.top], ranking.scores[: self.top].tolist(), strict=True)
        candidates = tuple(Candidate(self.names[person], score) for person, score in best)
        name, score = candidates[0]
        if score > self.threshold:
            return Identification(file, "match", name, score, box, candidates)
        return Identification(file, "unknown", None, score, box, candidates)

    def score_as(self, name: str, faces: Sequence[FoundFace]) -> list[float]:
        """Return each face's score for one person."""
        person = self.names.index(name)
        rankings = self.scorer.rank_faces(faces, 1, person)
        return [scores[people == person].item() for people, scores in rankings]

    def _identify_batch(self, photos: list[Photo], n_threads: int) -> list[Rows]:
        if self.scorer.n_threads != n_threads:
            self.scorer = self.scorer.with_threads(n_threads)
        return [rows for _, rows in self.identify(photos)]


class Snapshot(NamedTuple):
    """One revision of a gallery: how it names photos, and whether all its people are still in."""

    identify: Callable[[Iterable[Photo]], Generator[Rows]]
    is_still_enrolled: Callable[[], bool]


def identify_while_enrolled(
    groups: Iterable[Iterator[Photo]], snapshot: Snapshot, reload: Callable[[], Snapshot]
) -> Generator[Rows]:
    """Yield each photo's rows, and do again what was read ahead if someone has been removed.

    No group is asked for until the one before it is done.
    """
    waiting: collections.deque[Photo] = collections.deque()

    def feed(photos: Iterator[Photo]) -> Iterator[Photo]:
        yield from list(waiting)
        for photo in map(Photo.unpacked, photos):
            waiting.append(photo)
            yield photo

    for photos in groups:
        while True:
            with contextlib.closing(snapshot.identify(feed(photos))) as results:
                for rows in results:
                    if not snapshot.is_still_enrolled():
                        break
                    waiting.popleft()
                    yield rows
            if not waiting:
                break
            snapshot = reload()
