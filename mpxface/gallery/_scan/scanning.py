"""Bring a scan up to date with some folders, a batch at a time, so that a kill loses little."""

import itertools
import os
from collections.abc import Iterator, Sequence

from mpxface._compute.threads import in_batches
from mpxface._io.sidecars import named_regions
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import DaskClient
from mpxface.detection._extraction import FaceExtractor
from mpxface.exceptions import InputError
from mpxface.gallery._scan.decisions import top_up
from mpxface.gallery._scan.files import (
    ListedPhoto,
    list_photos,
    sort_out_missing,
    stamp_of,
    volume_finder,
)
from mpxface.gallery._scan.reading import PhotoContent, PhotoReader
from mpxface.gallery._scan.recording import Recorder
from mpxface.gallery._scan.results import ScanReport
from mpxface.gallery._scan.spaces import FaceSpace
from mpxface.gallery._scan.tables import FaceRow, FileRow, PictureRow, ScanTables, VerdictRow
from mpxface.gallery._settings import Settings
from mpxface.gallery._store import GalleryStore

_BATCH_PHOTOS, _BATCH_SECONDS = 1024, 2


class Scanner:
    """One scan of some whole paths, which lists their photos as it is made.

    Attributes
    ----------
    listed : dict of str to ListedPhoto
    report : ScanReport
    """

    def __init__(self, store: GalleryStore, roots: Sequence[str], restore: bool) -> None:
        self._store, self._roots, self._restore = store, roots, restore
        self._stored: dict[str, FileRow] = {}
        self._digests: dict[int, bytes] = {}
        if store.exists():
            with store.reading() as file:
                if file.has_scan():
                    self._load(file.scan)
        self.listed, self.report = list_photos(roots, self._stored), ScanReport()
        if not (self.listed or self._missing()):
            raise InputError(
                f"{roots[0]} holds no images." if roots else "There are no photos to scan."
            )
        self._volume_of = volume_finder()
        self._found: dict[str, FileRow] = {}
        self._arrived: dict[int, int] = {}
        self._failed: list[str] = []
        self._superseded: set[int] = set()

    def read(
        self,
        settings: Settings,
        extractor: FaceExtractor,
        space: FaceSpace,
        n_threads: int,
        client: DaskClient | None,
        progress: ProgressCallback | None,
    ) -> None:
        """Store the photos that are new or have changed, and any new names in sidecars."""
        unread, retagged = [], []
        for path, each in self.listed.items():
            if not (each.stored and each.is_unchanged and each.stored.picture in self._digests):
                unread.append(each.photo)
            elif each.sidecar_stamp != each.stored.sidecar_stamp:
                retagged.append(
                    (path, PhotoContent(each.stored.digest, self._digests[each.stored.picture]))
                )
            else:
                self._found[path] = each.stored
                self.report.n_unchanged += 1
        if (unread or retagged) and self._store.exists():
            with self._store.reading() as file:
                file.check()
        rows = (row for row in self._stored.values() if row.picture in self._digests)
        reader = PhotoReader(
            extractor, space, {row.digest: self._digests[row.picture] for row in rows}
        )
        contents: Iterator[tuple[str, PhotoContent]] = iter(())
        if unread:
            contents = (
                reader.read_on(client, unread) if client else reader.read_here(unread, n_threads)
            )
        meter = Meter(progress, "Scanning", len(unread) + len(retagged))
        for batch in in_batches(itertools.chain(retagged, contents), _BATCH_PHOTOS, _BATCH_SECONDS):
            self._failed += [path for path, content in batch if content.error]
            self.report.errors += [content.error for _, content in batch if content.error]
            if usable := [(path, content) for path, content in batch if not content.error]:
                with self._store.writing(settings.as_note()) as file:
                    settings.adopt_or_check(file)
                    file.begin_scan()
                    recorder = Recorder(file, space)
                    for path, content in usable:
                        self._record(file.scan, recorder, self.listed[path], content)
                    self._superseded.update(recorder.superseded)
            meter.advance(len(batch))

    def finish(self, prune: bool) -> None:
        """Forget the files that have been moved or deleted, and enrol faces that XMP has named."""
        if not (self._stored or self._found):
            return
        report, missing = self.report, self._missing()
        # The file that a photo was moved from may lie outside the folders that were given.
        moved = {
            path: row
            for path, row in self._stored.items()
            if row.picture in self._arrived
            and path not in self.listed
            and (path in missing or not stamp_of(path))
        }
        for row in moved.values():
            if self._arrived.get(row.picture):
                self._arrived[row.picture] -= 1
                report.n_new, report.n_moved = report.n_new - 1, report.n_moved + 1
            else:
                report.n_deleted += 1
        earlier = {row.picture for row in self._stored.values()}
        present = (row for row in self._found.values() if row.picture in earlier)
        lost = [row for path, row in missing.items() if path not in moved]
        deleted, unreachable = (
            (lost, []) if prune else sort_out_missing(lost, present, self._failed)
        )
        report.n_deleted += len(deleted)
        report.unreachable = [os.fsdecode(row.path) for row in unreachable]
        with self._store.writing() as file:
            if file.has_scan():
                for row in *moved.values(), *deleted:
                    file.scan.delete(FileRow, path=row.path)
                _release_pictures(file.scan, self._superseded)
                if top_up(file, file.scan.names()):
                    file.mark_changed()

    def _load(self, scan: ScanTables) -> None:
        self._stored = {os.fsdecode(row.path): row for row in scan.rows(FileRow)}
        self._digests = {row.id: row.digest for row in scan.rows(PictureRow, has_pixels=1)}
        if self._restore:
            erased = [row.id for row in scan.rows(VerdictRow, kind="erased")]
            for face in scan.rows(FaceRow, id=erased):
                self._digests.pop(face.picture, None)

    def _missing(self) -> dict[str, FileRow]:
        """Return the stored files that should have been listed, and were not."""
        roots = tuple(os.path.join(root, "") for root in self._roots)  # noqa: PTH118
        return {
            path: row
            for path, row in self._stored.items()
            if path not in self.listed and path.startswith(roots)
        }

    def _record(
        self, scan: ScanTables, recorder: Recorder, listed: ListedPhoto, content: PhotoContent
    ) -> None:
        path, stored, report = listed.photo.file, listed.stored, self.report
        if content.frame:
            picture = recorder.add_picture(content, stored and stored.picture, self._restore)
            report.n_faces += len(content.faces)
        elif known := scan.row(PictureRow, digest=content.picture_digest, has_pixels=1):
            picture = known
        else:
            report.errors.append(f"{path} was forgotten by another program meanwhile. Scan again.")
            return
        stamps = listed.stamp, listed.sidecar_stamp
        scan.put(
            row := FileRow(
                os.fsencode(path), content.digest, picture.id, *stamps, self._volume_of(path)
            )
        )
        # A sidecar that stayed as it was while the picture changed is of the earlier picture.
        is_stale = (
            stored and stored.picture != picture.id and stored.sidecar_stamp == listed.sidecar_stamp
        )
        sidecar = None if is_stale else listed.sidecar
        if sidecar or content.xmp:
            faces = list(scan.rows(FaceRow, picture=picture.id))
            boxes = [face.box for face in faces]
            if regions := named_regions(
                path, picture.frame, sidecar, content.xmp, boxes, recorder.writer
            ):
                report.n_imported += recorder.import_names(regions, faces, picture.id, path)
        self._found[path] = row
        if not stored:
            report.n_new += 1
            self._arrived[picture.id] = self._arrived.get(picture.id, 0) + 1
        elif stored.picture == picture.id:
            report.n_unchanged += 1
        else:
            report.n_changed += 1


def _release_pictures(scan: ScanTables, superseded: set[int]) -> None:
    """Delete the pictures that no file has, but keep any decisions in case they come back."""
    if pictures := scan.pictures_without_files():
        faces = list(scan.rows(FaceRow, picture=pictures))
        scan.drop_pixels(faces)
        decided = scan.rows(
            VerdictRow, id=[face.id for face in faces], kind=["confirmed", "rejected", "erased"]
        )
        judged = {row.id for row in decided} - superseded
        for table in FaceRow, VerdictRow:
            scan.delete(table, id=[face.id for face in faces if face.id not in judged])
        kept = {face.picture for face in faces if face.id in judged}
        rows = list(scan.rows(PictureRow, id=list(kept)))
        scan.delete(PictureRow, id=pictures)
        scan.put(*(row._replace(has_pixels=0) for row in rows))
