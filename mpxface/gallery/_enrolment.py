"""Store labelled photos' faces, a batch at a time, so that an interruption loses little."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import in_batches
from mpxface._io.digests import digest
from mpxface._io.names import check_spellings
from mpxface._io.photo import Photo
from mpxface._io.reading import read_each
from mpxface._networks.embedding import embed
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.detection._extraction import NO_FACE, ExtractedPhoto, FaceExtractor, SeveralFacesError
from mpxface.detection._faces import FoundFace, possible_subjects
from mpxface.exceptions import InputError
from mpxface.gallery._aligned_tables import AlignedFace
from mpxface.gallery._identification import Identifier
from mpxface.gallery._results import Enrolment, Skipped
from mpxface.gallery._settings import Settings
from mpxface.gallery._signatures import make_signatures
from mpxface.gallery._similarity import Crops
from mpxface.gallery._store import GalleryStore, StoredFace

_BATCH_FACES, _BATCH_SECONDS = 1024, 2


class EnrolmentError(InputError):
    """Someone was left without a face. Everyone else is enrolled.

    Attributes
    ----------
    enrolment : Enrolment
        What was done, and why photos were skipped.
    """

    enrolment: Enrolment


class _NewFace(NamedTuple):
    crop: Crops
    file_digest: bytes
    aligned: AlignedFace | None
    embedding: NDArray[np.float32] | None


class _Reading(NamedTuple):
    """A photo's new face, or else what the gallery has of it, or else why it has none."""

    file: str
    name: str
    new: _NewFace | None = None
    stored: StoredFace | None = None
    problem: str = ""


class Enroller:
    """Adds faces to a file, which is made with `settings` when there is a first one to store.

    Attributes
    ----------
    report : Enrolment
    files : dict
        The photos, by the ids of their faces.
    """

    def __init__(
        self,
        store: GalleryStore,
        settings: Settings,
        extractor: FaceExtractor,
        progress: ProgressCallback | None,
    ) -> None:
        self._store, self._settings, self._extractor = store, settings, extractor
        self._progress = progress
        self._network = settings.network(progress) if settings.uses_network else None
        self._known: dict[bytes, StoredFace] = {}
        self.report, self.files = Enrolment(extractor.cropped), dict[int, str]()
        if store.exists():
            with store.reading() as file:
                file.check()
                self._known = file.faces_of_files()

    def add(self, photos: Sequence[Photo], n_threads: int) -> list[Photo]:
        """Enrol each photo's main face. Return the photos that have several, and are put off."""
        owners = {face.owner for face in self._known.values()}
        check_spellings([*owners, *(photo.label for photo in photos)])
        put_off = set()

        def choose(photo: Photo) -> FoundFace | None:
            try:
                return self._extractor.subject(photo)
            except SeveralFacesError:
                put_off.add((photo.file, photo.label))
                return None

        self._add(photos, choose, n_threads, "Enrolling")
        return [photo for photo in photos if (photo.file, photo.label) in put_off]

    def add_matching(self, photos: Sequence[Photo], identifier: Identifier | None) -> None:
        """Enrol from each photo the one face that matches its person, if just one does."""

        def choose(photo: Photo) -> FoundFace:
            faces = self._extractor.faces(photo)
            if identifier and photo.label in identifier.names and faces:
                subjects = possible_subjects(faces)
                scores = np.array(identifier.score_as(photo.label, subjects))
                if np.count_nonzero(scores > identifier.threshold) == 1:
                    return subjects[scores.argmax()]
            return self._extractor.subject(ExtractedPhoto(photo.file, "", (), faces=faces))

        # Scoring has threads of its own.
        self._add(photos, choose, 1, "Choosing among faces")

    def _add(
        self,
        photos: Sequence[Photo],
        choose: Callable[[Photo], FoundFace | None],
        n_threads: int,
        stage: str,
    ) -> None:
        def read(photo: Photo) -> _Reading:
            reading = _Reading(photo.file, photo.label)
            if (file_digest := photo.digest()) in self._known:
                return reading._replace(stored=self._known[file_digest])
            try:
                face = choose(photo)
            except InputError as error:
                return reading._replace(problem=str(error))
            if face is None:
                return reading
            aligned, network = AlignedFace.of(face), self._network
            vector = embed(network, aligned.pixels()) if network and aligned else None
            file_digest = file_digest or digest(face.crop.tobytes())
            return reading._replace(new=_NewFace(face.crop, file_digest, aligned, vector))

        meter = Meter(self._progress, stage, len(photos))
        for batch in in_batches(read_each(read, photos, n_threads), _BATCH_FACES, _BATCH_SECONDS):
            for reading in self._store_faces(batch):
                _record(reading, self.report)
                if reading.stored and reading.stored.owner == reading.name:
                    self.files[reading.stored.id] = reading.file
            meter.advance(len(batch))

    def _store_faces(self, batch: list[_Reading]) -> list[_Reading]:
        """Return the batch, with what is now stored of each face."""
        if not (faces := {number: each.new for number, each in enumerate(batch) if each.new}):
            return batch
        signatures = make_signatures(np.stack([face.crop for face in faces.values()]))
        settings, batch = self._settings, batch.copy()
        with self._store.writing(settings.as_note()) as file:
            # Another process may have added a name since the first check.
            settings.adopt_or_check(file)
            check_spellings([*file.names(), *(batch[number].name for number in faces)])
            for (number, face), signature in zip(faces.items(), signatures, strict=True):
                stored = file.add(batch[number].name, face.crop, face.file_digest, signature)
                if stored.is_new and face.aligned:
                    file.aligned.add(stored.id, face.aligned)
                if stored.is_new and self._network and face.embedding is not None:
                    file.aligned.set_embedding(stored.id, self._network.digest, face.embedding)
                batch[number] = batch[number]._replace(stored=stored)
            file.mark_changed()
        return batch


def check_everyone_has_a_face(report: Enrolment, enrolled: Sequence[str]) -> None:
    """Raise if all of someone's photos were skipped, and they had none before."""
    if faceless := sorted({each.name for each in report.skipped} - set(enrolled)):
        others = f" and {len(faceless) - 5} more" if len(faceless) > 5 else ""
        # Each reason has its own remedy, but for a photo in which nothing was found.
        own = (each for each in report.skipped if each.name == faceless[0])
        hint = "" if report.cropped else ", or give `cropped=True` if the images are cropped faces"
        reasons = (reason for file, _, reason in own if reason != NO_FACE.format(file))
        remedy = next(reasons, f"Use other photos{hint}.")
        error = EnrolmentError(
            f"No face could be enrolled for {', '.join(faceless[:5])}{others}. {remedy}"
        )
        error.enrolment = report
        raise error


def _record(reading: _Reading, report: Enrolment) -> None:
    owner = reading.stored.owner if reading.stored and not reading.stored.is_new else None
    if owner == reading.name:
        report.n_known += 1
    elif owner or reading.problem:
        reason = reading.problem or (
            f"{reading.file} is already enrolled as {owner}. If that is wrong, correct it with "
            "`Gallery.review`."
        )
        report.skipped.append(Skipped(reading.file, reading.name, reason))
        warnings.warn(f"Skipped a photo of {reading.name}. {reason}", stacklevel=5)
    elif reading.stored:
        report.added[reading.name] = report.added.get(reading.name, 0) + 1
