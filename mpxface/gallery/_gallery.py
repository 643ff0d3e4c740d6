"""The `Gallery` class, through which users enrol people and name faces."""

import dataclasses
import io
import itertools
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mpxface._compute.threads import stream
from mpxface._io.archives import ArchiveReader
from mpxface._io.names import tidy_name
from mpxface._io.photo import Photo
from mpxface._io.pictures import save_figure
from mpxface._io.walking import (
    PhotoLike,
    PhotosLike,
    as_arguments,
    only_photo,
    photos_in,
    walk_photos,
)
from mpxface._utils.progress import Meter
from mpxface._utils.typing import DaskClient, Label
from mpxface._utils.validation import check_integer
from mpxface.detection._extraction import NO_FACE
from mpxface.exceptions import InputError
from mpxface.gallery._enrolment import Enroller, check_everyone_has_a_face
from mpxface.gallery._identification import Identifier, Rows, Snapshot, identify_while_enrolled
from mpxface.gallery._labelling import label_photos
from mpxface.gallery._recogniser import Recogniser, find_name
from mpxface.gallery._results import Enrolment, GalleryInfo, Identification, Verification
from mpxface.gallery._scan import decisions
from mpxface.gallery._scan.methods import ScanMethods
from mpxface.gallery._settings import MAX_FAR
from mpxface.plot._annotation import save_annotated

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The chance that someone else in a person's photo passes for them.
_SUBJECT_FAR = 0.01


class Gallery(ScanMethods):
    """Enrolled people, kept in one file, and the means to find them in photos.

    Every change is saved at once, and seen by other processes. A gallery is biometric data, and
    its answers are no basis for access control or for accusing anyone. See ``docs/gallery.md``,
    and ``docs/archive.md`` for `scan` and the methods that work on a scan.

    Wherever *photos* are taken, they are a path, a PIL image, a grey, RGB or RGBA array, an image
    file's bytes or its open file, or a sequence of these. A path leads to an image file, a folder,
    a zip or tar, or a CSV list.

    Parameters
    ----------
    path : path-like
        The file, which the first `enroll` or `scan` makes.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where faces are matched. They are read and detected on the CPU.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Examples
    --------
    >>> import tempfile
    >>> from mpxface.datasets import load_orl
    >>> faces = load_orl().images
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     gallery = Gallery(f"{folder}/people.db")
    ...     gallery.enroll(faces[10:15], "Ada").added
    ...     [face.name for face in gallery.identify([faces[15], faces[20]])]
    {'Ada': 5}
    ['Ada', None]
    """

    def enroll(
        self,
        photos: PhotosLike,
        name: Label | Iterable[Label] | None = None,
        *,
        name_level: int | None = None,
        regions: bool | None = None,
        face: int | None = None,
        cropped: bool | None = None,
        detector: str | None = None,
        method: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        far: float | None = None,
    ) -> Enrolment:
        """Add each photo's face, and bring the threshold up to date.

        Of several faces of similar size, the one that matches the person's other photos is taken.
        If that is unclear, or a photo has no face or cannot be read, it is skipped with a warning.
        One that is already enrolled is not stored again.

        Parameters
        ----------
        photos : path, image, or sequence of these
        name : str or sequence of str, optional
            Who is in all the photos, or in each. By default the folders, the files' names or the
            list say.
        name_level : int, optional
            As in `mpxface.datasets.load`.
        regions : bool, optional
            Take names from the face regions in the photos' XMP (True), or never (False). By
            default they are taken unless the paths say who the photos are of.
        face : int, optional
            Which face of each photo, counting from the largest. A list can instead give each row
            a box or a number.
        cropped : bool, optional
            Take the images as cropped faces (True), or search them (False). By default an
            empty gallery decides from the images, and keeps to that from then on.
        detector : {"cascade", "yunet"}, optional
            What finds faces, for as long as the gallery holds any. By default it is the cascade,
            or YuNet for the method "sface".
        method, parameters, far : optional
            As in `configure`.

        Returns
        -------
        Enrolment

        Raises
        ------
        EnrolmentError
            If someone ends up with no face at all. The others stay enrolled.
        """
        settings = self._settings_for(method, parameters, far, detector)
        labelled = label_photos(as_arguments(photos), name, name_level, regions)
        if not labelled:
            raise InputError("There are no photos to enroll.")
        if face is not None:
            if any(photo.face for photo in labelled):
                raise InputError(
                    "The list or the XMP says which faces to enroll. Leave out `face`."
                )
            number = check_integer("face", face, 1)
            labelled = [dataclasses.replace(photo, face=number) for photo in labelled]
        if self._is_empty():
            settings = self._with_kind(settings, cropped, labelled)
            cropped = settings.cropped
        extractor = settings.extractor(cropped, self._progress)
        enroller = Enroller(self._store, settings, extractor, self._progress)
        groups, report = enroller.add(labelled, self._n_threads), enroller.report
        if self.people:
            self.configure(method=method, parameters=parameters, far=far)
        if groups:
            enroller.add_matching(groups, self._subject_identifier() if self.people else None)
            places = {photo.file: place for place, photo in enumerate(labelled)}
            report.skipped.sort(key=lambda skipped: places[skipped.file])
        if enrolled := self.people:
            report.doubts = self._recogniser(self._device).doubts(enroller.files)
        check_everyone_has_a_face(report, enrolled)
        return report

    def remove(self, name: Label, *more_names: Label) -> int:
        """Erase people from the file: their names, their faces, and what was learned from them.

        That includes the scanned faces that have their names, which later scans pass over.

        Parameters
        ----------
        name, *more_names : str
            If any is not enrolled, nobody is removed.

        Returns
        -------
        int
            How many faces were erased: none if this only finished a removal that was cut short.
        """
        known, typed = self._all_names(), (name, *more_names)
        folded = {tidy_name(each).casefold() for each in typed}
        n_faces = 0
        if not (self._is_erasing() and folded.isdisjoint(map(str.casefold, known))):
            names = sorted({find_name(each, known) for each in typed})
            scanned = self._scanned_faces_of(names)
            with self._store.writing() as file:
                n_faces = decisions.erase_people(file, names, scanned)
        self._loaded = None
        self._refresh()
        return n_faces

    def identify(self, photos: PhotosLike, **options: Any) -> list[Identification]:
        """Name every face in some photos.

        Parameters
        ----------
        photos : path, image, or sequence of these
        **options
            As in `identify_each`.

        Returns
        -------
        list of Identification
            One for each face, and one for each photo that has none or cannot be read.
        """
        return [row for rows in self.identify_each(as_arguments(photos), **options) for row in rows]

    def identify_each(
        self,
        photos: PhotosLike,
        *,
        top: int = 1,
        far: float | None = None,
        cropped: bool | None = None,
        annotate: str | os.PathLike[str] | None = None,
        skip: Callable[[str], bool] | None = None,
        client: DaskClient | None = None,
    ) -> Generator[list[Identification]]:
        """Name faces a photo at a time, holding only a few photos in memory.

        Parameters
        ----------
        photos : path, image, or sequence or iterator of these
            An iterator, such as of a camera's frames, is asked for each item only when the one
            before it has been answered. A sequence is read ahead, on all threads.
        top : int, default=1
            How many candidates to list for each face.
        far : float, optional
            A false-accept rate to use instead of the stored one.
        cropped : bool, optional
            Take the images as cropped faces (True), or search them (False), whatever the gallery.
        annotate : path-like, optional
            A folder for copies of the photos that have faces, with boxes and names drawn on.
        skip : callable, optional
            Given a photo's `file`, says whether to leave it out.
        client : dask.distributed.Client, optional
            A cluster to do the work, with the same results. See ``docs/cluster.md``.

        Returns
        -------
        iterator of list of Identification
            Each photo's faces, largest first, or one row with the status "no-face" or "error".
            Nobody who has been removed in the meantime is named.
        """
        top = check_integer("top", top, 1)
        is_live = isinstance(photos, Iterator) and not isinstance(photos, io.IOBase)
        arguments = [] if is_live else as_arguments(photos)
        folder = None if annotate is None else Path(annotate).expanduser().resolve()

        def finish(identified: tuple[Photo, Rows]) -> Rows:
            photo, rows = identified
            if folder and rows[0].box:
                save_annotated(photo, rows, folder)
            meter.advance(1)
            return rows

        def load() -> Snapshot:
            # The workers' GPUs will do, where this machine has none.
            recogniser = self._recogniser("cpu" if client else self._device)
            identifier = self._identifier(recogniser, far, cropped, top)

            def identify(some: Iterable[Photo]) -> Generator[Rows]:
                found = (
                    identifier.identify_on(client, some) if client else identifier.identify(some)
                )
                n_threads = self._n_threads if folder else 1
                return stream(finish, found, n_threads, lambda each: each[0].held_bytes)

            return Snapshot(identify, recogniser.is_still_enrolled)

        def wanted(found: Iterable[Photo]) -> Iterator[Photo]:
            return (photo for photo in found if not (skip and skip(photo.file)))

        snapshot, meter = load(), Meter()
        groups: Iterable[Iterator[Photo]]
        if is_live and isinstance(photos, Iterator):
            archives = ArchiveReader()
            groups = (wanted(photos_in(each, n, archives)) for n, each in enumerate(photos))
            if client:
                groups = [itertools.chain.from_iterable(groups)]
        elif self._progress:
            listed = list(wanted(walk_photos(arguments)))
            groups, meter = [iter(listed)], Meter(self._progress, "Identifying", len(listed) or 1)
        else:
            groups = [wanted(walk_photos(arguments))]
        return identify_while_enrolled(groups, snapshot, load)

    def verify(
        self,
        name: Label,
        photo: PhotoLike,
        *,
        far: float | None = None,
        cropped: bool | None = None,
    ) -> Verification:
        """Check whether a photo is of an enrolled person.

        Parameters
        ----------
        name : str
        photo : path or image
            It must have one face, or one that is clearly the largest.
        far, cropped : optional
            As in `identify_each`.

        Returns
        -------
        Verification
        """
        only = only_photo(photo)
        identifier = self._identifier(self._recogniser(self._device), far, cropped)
        claimed, threshold = find_name(name, identifier.names), identifier.threshold
        face = identifier.extractor.subject(only)
        (score,) = identifier.score_as(claimed, [face])
        return Verification(only.file, claimed, score > threshold, score, threshold, face.box)

    def explain(
        self,
        photo: PhotoLike,
        output: str | os.PathLike[str] | None = None,
        *,
        face: int = 1,
        top: int = 3,
        far: float | None = None,
        cropped: bool | None = None,
    ) -> "Figure":  # noqa: UP037 (`inspect.signature` would fail on the bare name)
        """Draw a face, its best candidates, and which regions voted for whom.

        Parameters
        ----------
        photo : path or image
        output : path-like, optional
            A PNG or JPEG file to write. Only an earlier explanation is overwritten.
        face : int, default=1
            Which of the photo's faces, counting from the largest.
        top : int, default=3
            How many candidates to draw, at most 6.
        far, cropped : optional
            As in `identify_each`.

        Returns
        -------
        matplotlib.figure.Figure
        """
        from mpxface.plot._explanation import MAX_CANDIDATES

        top, only = check_integer("top", top, 1, MAX_CANDIDATES), only_photo(photo)
        recogniser = self._recogniser(self._device)
        identifier = self._identifier(recogniser, far, cropped, top)
        if not (faces := identifier.extractor.faces(only)):
            raise InputError(NO_FACE.format(only.file))
        chosen = faces[check_integer("face", face, 1, len(faces)) - 1]
        (ranking,) = identifier.scorer.rank_faces([chosen], top)
        result = identifier.decide(only.file, chosen.box, ranking)
        figure = recogniser.explain(chosen, result, identifier.threshold)
        if output is not None:
            save_figure(figure, Path(output).expanduser(), "explanation")
        return figure

    def info(self, *, check: bool = True) -> GalleryInfo:
        """Describe the gallery's people, settings and threshold.

        Parameters
        ----------
        check : bool, default=True
            Read the whole file, raise if it is damaged, and look for mistakes among the faces.

        Returns
        -------
        GalleryInfo
        """
        with self._store.reading() as file:
            if check:
                file.check()
            is_erasing, version = bool(file.note("erasing", required=False)), file.version()
            counts = (
                (file.scan.count_files(), file.scan.count_faces()) if file.has_scan() else (0, 0)
            )
        settings = dataclasses.asdict(self._settings())
        info = GalleryInfo({}, format_version=version, is_erasing=is_erasing, **settings)
        info = dataclasses.replace(info, scanned_photos=counts[0], scanned_faces=counts[1])
        if not self.people:
            return info
        recogniser = self._recogniser(self._device)
        threshold = recogniser.threshold()
        n_faces, trials = np.bincount(recogniser.people).tolist(), recogniser.calibration
        return dataclasses.replace(
            info,
            people=dict(zip(recogniser.names, n_faces, strict=True)),
            threshold=threshold,
            own_share=trials.own_share,
            stranger_people=trials.n_strangers,
            stranger_trials=len(trials.stranger_scores),
            strangers_accepted=sum(score > threshold for score in trials.stranger_scores),
            known_trials=len(trials.known_scores),
            known_named=sum(s is not None and s > threshold for s in trials.known_scores),
            doubts=recogniser.doubts() if check else (),
        )

    def _subject_identifier(self) -> Identifier:
        """Return one whose threshold is for a claim to be one person, and not any of them."""
        recogniser = self._recogniser(self._device)
        return self._identifier(
            recogniser, min(MAX_FAR, _SUBJECT_FAR * len(recogniser.names)), None
        )

    def _identifier(
        self, recogniser: Recogniser, far: float | None, cropped: bool | None, top: int = 1
    ) -> Identifier:
        scorer = recogniser.scorer_on(self._device)
        extractor = recogniser.settings.extractor(cropped, self._progress)
        return Identifier(scorer, recogniser.names, extractor, recogniser.threshold(far), top)
