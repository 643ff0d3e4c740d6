"""The methods of `Gallery` that scan an archive, and name, search and export its faces."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from mpxface._io.decision_lists import Action, Decision, DecisionList, read_decisions
from mpxface._io.names import check_spellings, tidy_name
from mpxface._io.walking import PhotoLike, as_arguments, is_path, only_photo
from mpxface._utils.typing import DaskClient, Label, StrPath
from mpxface._utils.validation import check_integer
from mpxface.detection._extraction import SeveralFacesError
from mpxface.exceptions import InputError
from mpxface.gallery._base import GalleryBase
from mpxface.gallery._recogniser import find_name
from mpxface.gallery._scan import decisions
from mpxface.gallery._scan.export import export_xmp
from mpxface.gallery._scan.files import whole_path
from mpxface.gallery._scan.finding import faces_like, find_faces_of
from mpxface.gallery._scan.groups import list_groups
from mpxface.gallery._scan.labels import FaceLabel, label_faces
from mpxface.gallery._scan.reading import describe
from mpxface.gallery._scan.results import Finding, Group, Naming, ScanReport, XmpExport
from mpxface.gallery._scan.reviewing import choose_sections
from mpxface.gallery._scan.scanning import Scanner
from mpxface.gallery._scan.snapshot import ScanSnapshot
from mpxface.gallery._scan.spaces import FaceSpace, space_of
from mpxface.gallery._settings import Settings
from mpxface.plot._review import REVIEW_PAGE, write_review

_LARGEST_ID = 2**63 - 1


class ScanMethods(GalleryBase):
    """See ``docs/archive.md``."""

    @property
    def has_scan(self) -> bool:
        """Whether the file holds a scan."""
        if not self._store.exists():
            return False
        with self._store.reading() as file:
            return file.has_scan()

    def scan(
        self,
        photos: StrPath | Iterable[StrPath],
        *,
        method: str | None = None,
        detector: str | None = None,
        cropped: bool | None = None,
        prune: bool = False,
        restore: bool = False,
        client: DaskClient | None = None,
    ) -> ScanReport:
        """Find and keep every face in some photos, and take any names from their XMP.

        **This stores the faces and paths of people who were never enrolled.** Only new and changed
        files are read, so the same call also finishes a scan that was interrupted.

        Parameters
        ----------
        photos : path-like, or sequence of these
            Folders, files, zip or tar files, or lists.
        method, detector, cropped : optional
            As in `enroll`.
        prune : bool, default=False
            Forget missing photos even where their disk may only be unplugged.
        restore : bool, default=False
            Find again, unnamed, the faces in these photos that were erased.
        client : dask.distributed.Client, optional
            A cluster to do the work. Workers that can see the photos read them themselves.

        Returns
        -------
        ScanReport
        """
        # A folder that is gone can still be pruned.
        arguments = as_arguments(photos, must_exist=not prune)
        if not all(map(is_path, arguments)):
            raise InputError("A scan keeps each photo's path, so give paths and not images.")
        settings = self._settings_for(method, None, None, detector)
        scanner = Scanner(self._store, [whole_path(p) for p in filter(is_path, arguments)], restore)
        if self._is_empty():
            listed = [each.photo for each in scanner.listed.values()]
            settings = self._with_kind(settings, cropped, listed)
        elif method:
            self.configure(method=method)
        extractor = settings.extractor(cropped, self._progress)
        scanner.read(
            settings, extractor, self._space(settings), self._n_threads, client, self._progress
        )
        scanner.finish(prune)
        return scanner.report

    def groups(self) -> list[Group]:
        """Group the scanned faces that have no name, by person.

        Returns
        -------
        list of Group
            Largest first, down to single faces. A number is never given to another group.
        """
        scan = self._snapshot()
        return list_groups(scan, _named(self._labels(scan)))

    def name(
        self, group: int | Iterable[int] | Group | StrPath, name: Label | None = None
    ) -> Naming:
        """Confirm that whole groups are of one person, or apply a file of decisions.

        Some of the faces are enrolled, and others in the scan are then named by them.

        Parameters
        ----------
        group : int, sequence of int, Group or path-like
            Numbers from `groups`, or the file that the page from `review` saves.
        name : str, optional
            For groups.

        Returns
        -------
        Naming
        """
        if not is_path(group):
            group = group.number if isinstance(group, Group) else group
            listed = DecisionList([], dict.fromkeys(_as_ids("group", group), _as_name(name)))
        elif name is None:
            listed = read_decisions(Path(group).expanduser())
        else:
            raise InputError(f"Give a group's number with a name, not {os.fspath(group)!r}.")
        return self._apply(listed)

    def confirm(self, faces: int | Iterable[int], name: Label) -> Naming:
        """Say who some scanned or enrolled faces are of. No later scan changes that.

        Parameters
        ----------
        faces : int or sequence of int
            Their ids.
        name : str

        Returns
        -------
        Naming
        """
        return self._decide(faces, "confirm", _as_name(name))

    def reject(self, faces: int | Iterable[int], name: Label) -> Naming:
        """Say that some faces are not of a person. No later scan changes that.

        Parameters
        ----------
        faces : int or sequence of int
            Their ids.
        name : str

        Returns
        -------
        Naming
        """
        return self._decide(faces, "reject", find_name(name, self._all_names()))

    def remove_faces(self, faces: int | Iterable[int]) -> int:
        """Erase single faces, scanned or enrolled. Later scans pass over them.

        Parameters
        ----------
        faces : int or sequence of int
            Their ids.

        Returns
        -------
        int
            How many were erased: none if this only finished an erasure that was cut short.
        """
        was_erasing = self._is_erasing()
        try:
            return self._decide(faces, "erase", "").n_erased
        except InputError:
            if not was_erasing:
                raise
        self._store.finish_erasing()
        return 0

    def rename(self, old: Label, new: Label) -> int:
        """Change someone's name. If another person has the new one, the two become one.

        Parameters
        ----------
        old, new : str

        Returns
        -------
        int
            How many enrolled or confirmed faces had the old name.
        """
        with self._store.writing() as file:
            names = decisions.all_names(file)
            before, after = find_name(old, names), _as_name(new)
            check_spellings([*(name for name in names if name != before), after])
            return decisions.rename(file, before, after)

    def find(
        self, *names: Label, like: PhotoLike | None = None, suggested: bool = False
    ) -> list[Finding]:
        """Find people in the scanned photos.

        Parameters
        ----------
        *names : str
            Only photos that show them all are given.
        like : path or image, optional
            A photo of someone else to find, who need not be enrolled. The scores of their faces
            are cosines with this one, and the best come first.
        suggested : bool, default=False
            Also give faces that are only suggested for the names, with the status "unknown".

        Returns
        -------
        list of Finding
            One for each of their faces.
        """
        if not names and like is None:
            raise InputError("Give the names to find, or a photo with `like`.")
        scan, alike = self._snapshot(), None
        known = self._all_names()
        wanted = sorted({find_name(name, known) for name in names})
        if like is not None:
            photo = only_photo(like)
            try:
                face = scan.settings.extractor(None, self._progress).subject(photo)
            except SeveralFacesError as error:
                raise InputError(f"{photo.file} shows several faces. Crop it to one.") from error
            alike = faces_like(scan, describe(face, scan.space).vector)
        labels = self._labels(scan)
        return find_faces_of(scan, labels if suggested else _named(labels), wanted, alike)

    def review(self, output: StrPath, *, most_faces: int = 5000) -> int:
        """Write a page on which to name, confirm and reject faces. `name` applies what it saves.

        Parameters
        ----------
        output : path-like
            An HTML file. Only an earlier review page is overwritten.
        most_faces : int, default=5000
            How many faces the page may hold.

        Returns
        -------
        int
            How many it holds.
        """
        most_faces, path = (
            check_integer("most_faces", most_faces, 1),
            REVIEW_PAGE.check_target(output),
        )
        labels: dict[int, FaceLabel] = {}
        groups: list[Group] = []
        if self.has_scan:
            labels = self._labels(scan := self._snapshot())
            groups = list_groups(scan, _named(labels))
        with self._store.reading() as file:
            sections, n_left_out = choose_sections(file, labels, groups, most_faces)
            names = decisions.all_names(file)
        write_review(path, self.path.name, sections, names, n_left_out)
        return sum(len(section.faces) for section in sections)

    def export_xmp(self, *, dry_run: bool = False, short_names: bool = False) -> XmpExport:
        """Write the named faces of each scanned photo to its sidecar. No photo is changed.

        Parameters
        ----------
        dry_run : bool, default=False
            Only say what would be written.
        short_names : bool, default=False
            Call a new sidecar ``a.xmp``, as Lightroom does, rather than ``a.jpg.xmp``.

        Returns
        -------
        XmpExport
        """
        scan = self._snapshot()
        return export_xmp(scan, _named(self._labels(scan)), dry_run, short_names)

    def forget_scan(self) -> int:
        """Erase all scanned faces, paths and decisions. Enrolled people stay.

        Returns
        -------
        int
            How many photos were forgotten.
        """
        n_photos = 0
        with self._store.writing() as file:
            if file.has_scan():
                n_photos = file.scan.count_files()
                file.forget_scan()
        self._store.finish_erasing()
        return n_photos

    def _decide(self, faces: int | Iterable[int], action: Action, name: str) -> Naming:
        listed = [Decision(face, action, name) for face in _as_ids("faces", faces)]
        return self._apply(DecisionList(listed, {}))

    def _apply(self, listed: DecisionList) -> Naming:
        with self._store.writing() as file:
            decided = {each.face for each in listed.faces}
            for number, person in listed.groups.items():
                faces = decisions.faces_to_name(file, number, person)
                listed.faces.extend(
                    Decision(f, "confirm", person) for f in faces if f not in decided
                )
            report = decisions.apply_decisions(file, listed.faces)
        self._store.finish_erasing()
        return report

    def _is_erasing(self) -> bool:
        with self._store.reading() as file:
            return bool(file.note("erasing", required=False))

    def _all_names(self) -> list[str]:
        with self._store.reading() as file:
            return decisions.all_names(file)

    def _space(self, settings: Settings) -> FaceSpace:
        return space_of(settings, lambda: settings.network(self._progress))

    def _snapshot(self) -> ScanSnapshot:
        settings = self._settings()
        return ScanSnapshot(
            self._store, settings, self._space(settings), self._n_threads, self._progress
        )

    def _labels(self, scan: ScanSnapshot) -> dict[int, FaceLabel]:
        return label_faces(scan, lambda: self._recogniser(self._device))

    def _scanned_faces_of(self, names: Sequence[str]) -> list[int]:
        named = _named(self._labels(self._snapshot())) if self.has_scan else {}
        return [face for face, label in named.items() if label.name in names]


def _named(labels: dict[int, FaceLabel]) -> dict[int, FaceLabel]:
    return {face: label for face, label in labels.items() if label.status != "suggested"}


def _as_ids(argument: str, numbers: int | Iterable[int]) -> list[int]:
    several = (
        numbers if isinstance(numbers, Iterable) and not isinstance(numbers, str) else [numbers]
    )
    return [check_integer(argument, number, 1, _LARGEST_ID) for number in several]


def _as_name(name: object) -> str:
    if name is None or not (tidy := tidy_name(name)):
        raise InputError("The name is empty.")
    return tidy
