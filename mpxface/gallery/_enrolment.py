"""Store labelled photos' faces, a batch at a time, so that an interruption loses little."""

import dataclasses
import warnings
from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from mpxface._compute.threads import in_batches
from mpxface._io.archives import ArchiveReader
from mpxface._io.digests import digest
from mpxface._io.names import check_spellings, tidy_name
from mpxface._io.photo import Photo
from mpxface._io.reading import read_each
from mpxface._io.walking import PhotoLike, expand, is_collection, is_path, photos_in
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Label
from mpxface.datasets._labels import list_people
from mpxface.datasets._layouts import by_file_names
from mpxface.detection._extraction import NO_FACE, FaceExtractor
from mpxface.exceptions import InputError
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


class _Reading(NamedTuple):
    """A photo's new face, or else what the gallery has of it, or else why it has none."""

    file: str
    name: str
    crop: Crops | None = None
    file_digest: bytes | None = None
    stored: StoredFace | None = None
    problem: str = ""


def label_photos(
    arguments: list[PhotoLike], name: Label | Iterable[Label] | None, name_level: int | None
) -> list[Photo]:
    """Label each photo with the name that was given for it, or else by its path or its list."""
    archives = ArchiveReader()
    if name is None:
        return _label_by_paths(arguments, name_level, archives)
    if name_level is not None:
        raise InputError("Give either `name` or `name_level`.")
    if isinstance(name, Set | Mapping):
        raise InputError("Give the names as a list, in the order of the photos.")
    if isinstance(name, Iterable) and not isinstance(name, str | bytes):
        names = list(map(tidy_name, name))
    else:
        names = [tidy_name(name)] * len(arguments)
    if len(names) != len(arguments):
        raise InputError(f"There are {len(arguments)} photos but {len(names)} names.")
    if not all(names):
        raise InputError("A name is empty.")
    photos = [
        dataclasses.replace(photo, label=person)
        for number, (argument, person) in enumerate(zip(arguments, names, strict=True))
        for photo in photos_in(argument, number, archives)
    ]
    if without := sorted(set(names) - {photo.label for photo in photos}):
        raise InputError(f"{arguments[names.index(without[0])]!s} holds no images.")
    return photos


def _label_by_paths(
    arguments: list[PhotoLike], name_level: int | None, archives: ArchiveReader
) -> list[Photo]:
    paths = [Path(expand(each)) for each in arguments if is_path(each)]
    if len(paths) < len(arguments):
        raise InputError("Say who is in the images, with `name`.")
    files = {path: PurePosixPath(path.as_posix()) for path in paths if not is_collection(path)}
    people = by_file_names(list(files.values()), one_person_allowed=True)
    photos = []
    for path in paths:
        if path not in files:
            photos += list_people(path, archives, one_person_allowed=True, name_level=name_level)
        elif person := people.get(files[path]):
            photos.append(dataclasses.replace(Photo.on_disk(str(path), path.name), label=person))
        else:
            raise InputError(f"Say who is in {path} with `name`, or give a folder per person.")
    return photos


def enrol(
    store: GalleryStore,
    photos: Sequence[Photo],
    settings: Settings,
    extractor: FaceExtractor,
    n_threads: int,
    progress: ProgressCallback | None,
) -> tuple[Enrolment, dict[int, str]]:
    """Add faces to the file, which is made with `settings` when there is a first one to store.

    Also return the photos by the ids of their faces.
    """
    known: dict[bytes, StoredFace] = {}
    if store.exists():
        with store.reading() as file:
            file.check()
            known = file.faces_of_files()
    check_spellings([*{face.owner for face in known.values()}, *(photo.label for photo in photos)])

    def read(photo: Photo) -> _Reading:
        if (file_digest := photo.digest()) in known:
            return _Reading(photo.file, photo.label, stored=known[file_digest])
        try:
            return _Reading(photo.file, photo.label, extractor.subject(photo).crop, file_digest)
        except InputError as error:
            return _Reading(photo.file, photo.label, problem=str(error))

    report, meter = Enrolment(extractor.cropped), Meter(progress, "Enrolling", len(photos))
    files = {}
    for batch in in_batches(read_each(read, photos, n_threads), _BATCH_FACES, _BATCH_SECONDS):
        for reading in _store_faces(store, batch, settings):
            _record(reading, report)
            if reading.stored and reading.stored.owner == reading.name:
                files[reading.stored.id] = reading.file
        meter.advance(len(batch))
    return report, files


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


def _store_faces(store: GalleryStore, batch: list[_Reading], settings: Settings) -> list[_Reading]:
    """Return the batch, with what is now stored of each face."""
    crops = {number: each.crop for number, each in enumerate(batch) if each.crop is not None}
    if not crops:
        return batch
    signatures, batch = make_signatures(np.stack(list(crops.values()))), batch.copy()
    with store.writing(dataclasses.asdict(settings)) as file:
        if not (names := file.names()):
            file.set_note("settings", dataclasses.asdict(settings))
        # Another process may have added a name since the first check.
        check_spellings([*names, *(batch[number].name for number in crops)])
        for (number, crop), signature in zip(crops.items(), signatures, strict=True):
            reading = batch[number]
            file_digest = reading.file_digest or digest(crop.tobytes())
            batch[number] = reading._replace(
                stored=file.add(reading.name, crop, file_digest, signature)
            )
        file.mark_changed()
    return batch


def _record(reading: _Reading, report: Enrolment) -> None:
    owner = reading.stored.owner if reading.stored and not reading.stored.is_new else None
    if owner == reading.name:
        report.n_known += 1
    elif owner or reading.problem:
        reason = reading.problem or (
            f"{reading.file} is already enrolled as {owner}. If that is wrong, remove them first."
        )
        report.skipped.append(Skipped(reading.file, reading.name, reason))
        warnings.warn(f"Skipped a photo of {reading.name}. {reason}", stacklevel=4)
    else:
        report.added[reading.name] = report.added.get(reading.name, 0) + 1
