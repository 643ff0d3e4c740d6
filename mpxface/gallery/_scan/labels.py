"""Name scanned faces by the enrolled ones, or suggest a name, without opening a photo."""

import math
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from mpxface._utils.batches import batch_slices
from mpxface._utils.sampling import place_within_people
from mpxface.detection import Box, FoundFace
from mpxface.gallery._embedding_recogniser import EmbeddingRecogniser
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._scan.clustering import Vectors
from mpxface.gallery._scan.snapshot import ScanSnapshot, reading_scan
from mpxface.gallery._scan.spaces import crop_of, pooled_vectors
from mpxface.gallery._scan.tables import PixelRow
from mpxface.gallery._scan.whitening import Whitening

#: Beyond so many faces, a method without a network gives way to the pooled vectors. They are
#: whitened by the archive itself, which names more faces in far less time.
MOST_MATCHED_FACES = 500

# At a fixed rate, a large archive's strangers would outnumber a person's own faces. So it is
# lowered until each person can expect this many wrong names, and this many wrong suggestions.
_WRONG_NAMES, _WRONG_SUGGESTIONS = 0.2, 5
# In a small archive, suggestions reach down to where this share of strangers does.
_SUGGESTING_FAR = 0.1
# A recogniser's threshold is extrapolated no further than this factor.
_MOST_LOWERING = 100
# This share of strangers reaches this many spreads with a person's pooled vector, and it thins by
# e over this many more.
_TAIL_SHARE, _TAIL_START, _TAIL_LENGTH = 0.0135, 2.5, 0.5
_BATCH_SCORES, _BATCH_FACES, _MOST_EXAMPLES = 2**22, 4096, 100


class FaceLabel(NamedTuple):
    """A face's name, how it came by it, and its score unless a person gave it."""

    status: Literal["confirmed", "automatic", "suggested"]
    name: str
    score: float | None = None


class _Scoring(NamedTuple):
    """The enrolled names, their scores for some rows of the scan, and the threshold for a rate.

    `score` is also given the least score that matters.
    """

    names: list[str]
    score: Callable[[np.ndarray, float], np.ndarray]
    threshold: Callable[[float], float]


def label_faces(scan: ScanSnapshot, load: Callable[[], Recogniser]) -> dict[int, FaceLabel]:
    """Return, by their ids, the faces that are or may be of anyone."""
    labels = {face: FaceLabel("confirmed", name) for face, name in scan.verdicts.names.items()}
    undecided = np.flatnonzero(~np.isin(scan.ids, list(labels)))
    with scan.store.reading() as file:
        if not (len(undecided) and file.names()):
            return labels
    is_pooled = not scan.settings.uses_network and len(scan.ids) > MOST_MATCHED_FACES
    scoring = _by_pooled_vectors(scan) if is_pooled else _by_recogniser(scan, load())
    return labels | dict(_judge(scan, undecided, scoring))


def _judge(
    scan: ScanSnapshot, rows: np.ndarray, scoring: _Scoring
) -> Iterator[tuple[int, FaceLabel]]:
    names, far, rejected = scoring.names, scan.settings.far, scan.verdicts.rejected
    per_face, numbers = len(names) / len(scan.ids), {name: n for n, name in enumerate(names)}
    naming = scoring.threshold(min(far, _WRONG_NAMES * per_face))
    suggesting = scoring.threshold(min(max(far, _SUGGESTING_FAR), _WRONG_SUGGESTIONS * per_face))
    for part in batch_slices(len(rows), min(_BATCH_FACES, _BATCH_SCORES // len(names))):
        ids, scores = scan.ids[rows[part]], scoring.score(rows[part], suggesting)
        for place in np.flatnonzero(np.isin(ids, list(rejected))):
            scores[
                place, [numbers[name] for name in rejected[ids[place]] if name in numbers]
            ] = -np.inf
        people, best = scores.argmax(axis=1), scores.max(axis=1)
        close = best > suggesting
        for face, person, score in zip(
            *(each[close].tolist() for each in (ids, people, best)), strict=True
        ):
            yield (
                face,
                FaceLabel("automatic" if score > naming else "suggested", names[person], score),
            )


def _by_recogniser(scan: ScanSnapshot, recogniser: Recogniser) -> _Scoring:
    """Score faces as `Gallery.identify` would."""

    def by_crops(rows: np.ndarray, _: float) -> np.ndarray:
        with reading_scan(scan.store) as file:
            crops = {
                row.id: crop_of(row) for row in file.scan.rows(PixelRow, id=scan.ids[rows].tolist())
            }
        scores = np.full((len(rows), len(recogniser.names)), -np.inf)
        faces = [FoundFace(crop, Box(0, 0, 0, 0)) for crop in crops.values()]
        rankings = recogniser.scorer_on(recogniser.device).rank_faces(faces, 1) if faces else []
        for place, (people, own) in zip(
            scan.ids[rows].searchsorted(list(crops)), rankings, strict=True
        ):
            scores[place, people] = own
        return scores

    def threshold(far: float) -> float:
        return recogniser.threshold(max(far, recogniser.settings.far / _MOST_LOWERING))

    if isinstance(recogniser, EmbeddingRecogniser):
        probes, means = scan.comparable(scan.vectors), recogniser.means
        return _Scoring(recogniser.names, lambda rows, _: probes[rows] @ means.T, threshold)
    return _Scoring(recogniser.names, by_crops, threshold)


def _by_pooled_vectors(scan: ScanSnapshot) -> _Scoring:
    """Score faces by their whitened cosines with each person's mean."""
    names, means = _enrolled_means(scan)
    whitening = Whitening.fit(scan.vectors, means)
    means = whitening.apply(means)

    def threshold(far: float) -> float:
        rarity = math.log(_TAIL_SHARE * len(names) / far)
        return whitening.spread * (_TAIL_START + _TAIL_LENGTH * max(0, rarity))

    return _Scoring(
        names, lambda rows, least: whitening.cosines(scan.vectors[rows], means, least), threshold
    )


def _enrolled_means(scan: ScanSnapshot) -> tuple[list[str], Vectors]:
    with scan.store.reading() as file:
        names, people, ids, _ = file.index()
        is_example = place_within_people(people) < _MOST_EXAMPLES
        people, ids = people[is_example], ids[is_example]
        vectors = scan.vectors[scan.ids.searchsorted(ids).clip(max=len(scan.ids) - 1)]
        # Those that were enrolled from photos have no stored vector.
        others = np.flatnonzero(~np.isin(ids, scan.ids))
        for part in batch_slices(len(others), _BATCH_FACES):
            vectors[others[part]] = pooled_vectors(file.crops(ids[others[part]].tolist()))
    own = np.split(vectors, people.searchsorted(range(1, len(names))))
    return names, np.array([each.mean(axis=0) for each in own], np.float32)
