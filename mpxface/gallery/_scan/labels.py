"""Name scanned faces by the enrolled ones, or suggest a name, without opening a photo."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter
from mpxface._utils.typing import Indices
from mpxface.detection import Box, FoundFace
from mpxface.gallery._cosines import rank_by_cosine
from mpxface.gallery._embedding_recogniser import EmbeddingRecogniser
from mpxface.gallery._matching import Ranking
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._scan.snapshot import ScanSnapshot, reading_scan
from mpxface.gallery._scan.spaces import crop_of
from mpxface.gallery._scan.tables import PixelRow

# At the gallery's own rate, a large archive's strangers would outnumber a person's faces. So it is
# lowered until each person can expect this many wrong faces, but by no more than this factor.
_WRONG_FACES, _MOST_LOWERING = 0.2, 100
# Suggestions reach down to where this share of strangers does.
_SUGGESTING_FAR = 0.05
# How many people a face can be rejected as, and still be given to the next.
_RUNNERS_UP = 3
# With more faces than this, a method without a network tries those most like each person, a batch
# at a time, until a batch has this few of theirs.
_MOST_UNLISTED, _BATCH_FACES, _FEW_NAMED = 1000, 128, 1
_BATCH_SCORES, _EXAMPLES_PER_PERSON = 2**23, 100


class FaceLabel(NamedTuple):
    """A face's name, how it came by it, and its score unless a person gave it."""

    status: Literal["confirmed", "automatic", "suggested"]
    name: str
    score: float | None = None


def label_faces(
    scan: ScanSnapshot, recogniser: Recogniser | None, names: Sequence[str] | None = None
) -> dict[int, FaceLabel]:
    """Return, by their ids, the faces that are or may be of some people, or of anyone."""
    labels = {face: FaceLabel("confirmed", name) for face, name in scan.verdicts.names.items()}
    undecided = np.flatnonzero(~np.isin(scan.ids, list(labels)))
    if recogniser and len(undecided):
        people = [n for n, name in enumerate(recogniser.names) if names is None or name in names]
        judge = _Judge(scan, recogniser)
        if people and isinstance(recogniser, EmbeddingRecogniser):
            labels |= judge.by_embeddings(undecided, recogniser.means, people)
        elif people:
            labels |= judge.by_crops(undecided, people)
    return {face: label for face, label in labels.items() if names is None or label.name in names}


def naming_threshold(recogniser: Recogniser, n_faces: int) -> float:
    """Return the score above which a face among so many is named."""
    far = recogniser.settings.far
    lowered = _WRONG_FACES * len(recogniser.names) / max(1, n_faces)
    return recogniser.threshold(min(far, max(lowered, far / _MOST_LOWERING)))


class _Judge:
    """Scores faces, which are given by their places in the scan, as `Gallery.identify` would."""

    def __init__(self, scan: ScanSnapshot, recogniser: Recogniser) -> None:
        self._scan, self._recogniser = scan, recogniser
        self._naming = naming_threshold(recogniser, len(scan.ids))
        self._suggesting = recogniser.threshold(max(_SUGGESTING_FAR, recogniser.settings.far))

    def by_embeddings(
        self, faces: Indices, means: np.ndarray, people: list[int]
    ) -> dict[int, FaceLabel]:
        scan, wanted = self._scan, means[people].T
        probes, close = scan.comparable(scan.vectors), []
        for rows in batch_slices(len(faces), _BATCH_SCORES // max(len(people), probes.shape[1])):
            close.append(faces[rows][(probes[faces[rows]] @ wanted).max(axis=1) > self._suggesting])
        faces = np.concatenate(close)
        rankings = rank_by_cosine(probes[faces], means, _RUNNERS_UP)
        return dict(self._labels(scan.ids[faces].tolist(), rankings))

    def by_crops(self, faces: Indices, people: list[int]) -> dict[int, FaceLabel]:
        scan, judged = self._scan, dict[int, FaceLabel | None]()

        def judge(some: Indices) -> dict[int, FaceLabel]:
            ids = scan.ids[some].tolist()
            judged.update(self._judge_crops([face for face in ids if face not in judged]))
            return {face: label for face in ids if (label := judged.get(face))}

        labels: dict[int, FaceLabel] = {}
        if len(faces) <= _MOST_UNLISTED:
            for rows in batch_slices(len(faces), _BATCH_FACES):
                labels |= judge(faces[rows])
            return labels
        meter = Meter(scan.progress, "Naming faces", len(people))
        for person, resemblance in zip(people, self._resemblances(people), strict=True):
            name, order = self._recogniser.names[person], faces[np.argsort(-resemblance[faces])]
            for rows in batch_slices(len(order), _BATCH_FACES):
                own = {face: each for face, each in judge(order[rows]).items() if each.name == name}
                labels |= own
                if sum(each.status == "automatic" for each in own.values()) <= _FEW_NAMED:
                    break
            meter.advance(1)
        return labels

    def _resemblances(self, people: list[int]) -> Iterator[np.ndarray]:
        scan, recogniser = self._scan, self._recogniser

        def example(person: int) -> np.ndarray:
            with scan.store.reading() as file:
                crops = file.crops(
                    recogniser.ids[recogniser.people == person][:_EXAMPLES_PER_PERSON].tolist()
                )
            vectors = [scan.space.describe(PixelRow(0, crop.tobytes(), b"", b"")) for crop in crops]
            return scan.comparable(scan.space.stack(vectors)).mean(axis=0)

        for rows in batch_slices(len(people), _BATCH_SCORES // len(scan.ids)):
            examples = np.array(list(map(example, people[rows])))
            yield from scan.whitening.resemblance(scan.vectors, examples)

    def _judge_crops(self, ids: list[int]) -> dict[int, FaceLabel | None]:
        with reading_scan(self._scan.store) as file:
            rows = list(file.scan.rows(PixelRow, id=ids))
        faces = [FoundFace(crop_of(row), Box(0, 0, 0, 0)) for row in rows]
        scorer = self._recogniser.scorer_on(self._recogniser.device)
        rankings = scorer.rank_faces(faces, _RUNNERS_UP) if faces else []
        return dict.fromkeys(ids) | dict(self._labels([row.id for row in rows], rankings))

    def _labels(self, ids: list[int], rankings: list[Ranking]) -> Iterator[tuple[int, FaceLabel]]:
        names, verdicts = self._recogniser.names, self._scan.verdicts
        for face, (people, scores) in zip(ids, rankings, strict=True):
            for person, score in zip(people[:_RUNNERS_UP].tolist(), scores.tolist(), strict=False):
                if score <= self._suggesting:
                    break
                if verdicts.allows(face, names[person]):
                    label = FaceLabel("automatic", names[person], score)
                    yield (
                        face,
                        label if score > self._naming else label._replace(status="suggested"),
                    )
                    break
