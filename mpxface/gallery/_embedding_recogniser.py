"""A gallery whose faces are compared by a network's embeddings."""

import contextlib
import dataclasses
import functools
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.embedding import embed, embed_all, sums_by_person, unit_rows
from mpxface._networks.network import Network, registered_network
from mpxface._networks.yunet import YuNet
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.detection import FoundFace
from mpxface.exceptions import GalleryError
from mpxface.gallery._cosine_calibration import (
    Background,
    CosineCalibration,
    calibrate_cosines,
    held_out_scores,
    measure_background,
)
from mpxface.gallery._cosines import CosineScorer
from mpxface.gallery._mistakes import SuspectLabel
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._results import Identification
from mpxface.gallery._settings import Settings
from mpxface.gallery._store import GalleryStore

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Raise it when scores or thresholds are worked out differently, and stored tuning is made again.
_TUNING_VERSION = 1
_BATCH_FACES = 128
# The chance of any doubt in a review of a gallery that has no mistakes.
_FALSE_DOUBT_RATE = 0.05


class EmbeddingRecogniser(Recogniser):
    """Needs the network only for new faces, so that people can be removed without it.

    Attributes
    ----------
    means : ndarray of shape (n_people, n_dimensions)
        Of length 1.
    """

    calibration: CosineCalibration

    def scorer_on(self, device: str) -> CosineScorer:
        """Return what ranks people. It has only the CPU."""
        self.settings.estimator(device)
        return CosineScorer(
            self._network, self.means, self._background.usual_length, self._n_threads
        )

    def explain(self, face: FoundFace, result: Identification, threshold: float) -> Figure:
        """Draw the probe, and each candidate's most similar face."""
        from mpxface.plot._explanation import draw_explanation

        assert face.aligned is not None
        probe = embed(self._network, face.aligned)
        nearest = []
        for name, _ in result.candidates:
            theirs = np.flatnonzero(self.people == self.names.index(name))
            nearest.append(theirs[np.argmax(unit_rows(self._vectors[theirs]) @ probe)])
        with self._store.reading() as file:
            faces = file.aligned.pixels(self._ids[nearest].tolist())
        return draw_explanation(
            face.aligned, result.candidates, faces, match=result.name, threshold=threshold
        )

    def _prepare(self, signatures: NDArray[np.int64], tuning: dict[str, Any]) -> None:
        model = self.settings.model_digest()
        self._vectors = self._load_embeddings(model)
        self._sums = sums_by_person(self._vectors, self.people)
        self.means = unit_rows(self._sums)
        self._background = load_background(
            self._store, self.settings, self._n_threads, self._progress
        )
        if tuning.get("basis") != (basis := [_TUNING_VERSION, model, self.revision]):
            found = calibrate_cosines(self._vectors, self.people, self._sums, self._background)
            self._keep(
                "tuning", tuning := {"basis": basis, "calibration": dataclasses.asdict(found)}
            )
        self.calibration = CosineCalibration(**tuning["calibration"])

    @functools.cached_property
    def _network(self) -> Network:
        return self.settings.network(self._progress)

    def _load_embeddings(self, model: str) -> NDArray[np.float32]:
        """Read the embeddings, and make any that are missing or are another model's."""
        with self._store.reading() as file:
            stored = file.aligned.embeddings(model)
        missing = [face for face in self._ids.tolist() if face not in stored]
        meter = Meter(self._progress, "Embedding faces", len(missing))
        for rows in batch_slices(len(missing), _BATCH_FACES):
            with self._store.reading() as file:
                faces = list(file.aligned.pixels(missing[rows]))
            made = dict(
                zip(
                    missing[rows],
                    embed_all(self._network, faces, self._n_threads, meter),
                    strict=True,
                )
            )
            stored |= {face: vector.astype("<f4").tobytes() for face, vector in made.items()}
            with contextlib.suppress(GalleryError), self._store.writing() as file:
                for face, vector in made.items():
                    file.aligned.set_embedding(face, model, vector)
        joined = b"".join(map(stored.__getitem__, self._ids.tolist()))
        return np.frombuffer(joined, "<f4").reshape(len(self._ids), -1)

    def _find_mistakes(self, faces: NDArray[np.intp]) -> list[SuspectLabel]:
        if len(self.names) < 2 or not len(faces):
            return []
        owners, counts = self.people[faces], np.bincount(self.people)
        own, others = held_out_scores(
            self._vectors[faces], owners, self._sums, self._background.usual_length
        )
        is_unlike_own = (counts[owners] > 1) & (own < self.calibration.threshold(0.01))
        bar = self.calibration.threshold(_FALSE_DOUBT_RATE / max(50, len(faces)))
        strays, couples = [], set()
        for number in np.flatnonzero(others.max(axis=1) > bar).tolist():
            owner, other = int(owners[number]), int(others[number].argmax())
            if is_unlike_own[number]:
                strays.append(SuspectLabel(owner, other, int(faces[number])))
            else:
                couples.add((min(owner, other), max(owner, other)))
        # One stray photo makes its owner look like the person in it.
        couples -= {(min(stray[:2]), max(stray[:2])) for stray in strays}
        return [*(SuspectLabel(*couple) for couple in sorted(couples)), *strays]


def load_background(
    store: GalleryStore, settings: Settings, n_threads: int, progress: ProgressCallback | None
) -> Background:
    """Return what the gallery's network makes of the background faces, measuring it only once."""
    with store.reading() as file:
        note = file.note("background", required=False)
    if not note or note["basis"] != [_TUNING_VERSION, settings.model_digest()]:
        yunet = YuNet(registered_network("yunet", progress))
        found = measure_background(settings.network(progress), yunet, n_threads)
        note = {"basis": [_TUNING_VERSION, settings.model_digest()], "measures": found}
        with contextlib.suppress(GalleryError), store.writing() as file:
            file.set_note("background", note)
    return Background(*note["measures"])
