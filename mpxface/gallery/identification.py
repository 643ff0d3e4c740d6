"""Name the faces in a stream of photos."""

from collections.abc import Iterable, Iterator

import numpy as np

from mpxface.detection import Box
from mpxface.gallery.framing import Framing, read_faces
from mpxface.gallery.matching import Ranking
from mpxface.gallery.recogniser import Recogniser
from mpxface.gallery.results import Candidate, Identification
from mpxface.gallery.sources import Source
from mpxface.parallel import in_batches

# The kernels match a vector of faces in the time of one, but results should not wait long.
_BATCH_PHOTOS, _BATCH_SECONDS = 64, 1


def identify(
    recogniser: Recogniser, sources: Iterable[Source], framing: Framing, threshold: float, top: int
) -> Iterator[tuple[Source, list[Identification]]]:
    """Yield each source in order, with a row for each face or one that says why there is none."""
    matcher = recogniser.matcher
    readings = read_faces(sources, framing.faces, matcher.n_threads)
    for batch in in_batches(readings, _BATCH_PHOTOS, _BATCH_SECONDS):
        crops = [face.crop for _, faces, _ in batch for face in faces]
        rankings = iter(matcher.rank(np.stack(crops)) if crops else ())
        for source, faces, error in batch:
            rows = [
                judge(source.file, face.box, next(rankings), recogniser.names, threshold, top)
                for face in faces
            ]
            lack = Identification(source.file, "error" if error else "no-face", error=error)
            yield source, rows or [lack]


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
