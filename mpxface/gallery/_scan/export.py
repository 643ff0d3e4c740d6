"""Write scanned faces' names to XMP sidecars."""

import os
import stat
import warnings
from collections.abc import Mapping
from pathlib import Path

from mpxface._io.frames import pair_boxes
from mpxface._io.regions import FaceTags, Region, Source
from mpxface._io.saving import FileKind
from mpxface._io.sidecars import SidecarFinder, read_sidecar
from mpxface._utils.progress import Meter
from mpxface.exceptions import InputError
from mpxface.gallery._scan.files import stamp_of
from mpxface.gallery._scan.labels import FaceLabel
from mpxface.gallery._scan.places import ScannedPhoto, photos_with
from mpxface.gallery._scan.results import XmpExport
from mpxface.gallery._scan.snapshot import ScanSnapshot, reading_scan
from mpxface.gallery._scan.tables import FaceRow, VerdictRow
from mpxface.gallery._scan.verdicts import Verdicts

# It has been parsed by the time that it is replaced.
_SIDECAR = FileKind("a sidecar", lambda _: True)


def export_xmp(
    scan: ScanSnapshot, named: Mapping[int, FaceLabel], dry_run: bool, short_names: bool
) -> XmpExport:
    """Bring up to date the sidecar of each photo that has named faces, or once had."""
    verdicts, report, sidecars = scan.verdicts, XmpExport(), SidecarFinder()
    with reading_scan(scan.store) as file:
        photos = photos_with(file.scan, {*named, *verdicts.tagged, *verdicts.erased})
    meter, written = Meter(scan.progress, "Writing sidecars", len(photos)), dict[int, str | None]()
    try:
        for photo in photos:
            meter.advance(1)
            existing = sidecars.find(photo.file)
            if not (existing or any(face.id in named for face in photo.faces)):
                continue
            is_short = short_names and sidecars.owns_stem(photo.file)
            path = existing or f"{Path(photo.file).with_suffix('') if is_short else photo.file}.xmp"
            try:
                _check_unchanged(photo)
                boxes = [face.box for face in photo.faces]
                tags = FaceTags(read_sidecar(path) if existing else b"", path, photo.frame, boxes)
                tagged = _update(tags, photo, named, verdicts, path)
                if tags.is_changed and not dry_run:
                    _write(path, tags, photo.file)
            except (InputError, OSError) as error:
                report.problems.append(str(error))
                continue
            written |= tagged
            report.n_unchanged += not tags.is_changed
            if tags.is_changed:
                (report.updated if existing else report.created).append(path)
    finally:
        if not dry_run:
            _remember(
                scan,
                {face: name for face, name in written.items() if name != verdicts.tagged.get(face)},
            )
    return report


def _check_unchanged(photo: ScannedPhoto) -> None:
    if not (stamp := stamp_of(photo.file)):
        raise InputError(f"{photo.file} is missing, or its disk is unplugged.")
    if not os.path.isfile(photo.file):  # noqa: PTH113
        raise InputError(f"{photo.file} is in an archive, so it can have no sidecar.")
    # Not the last part, which a change of permissions alters too.
    if stamp.split()[:2] != photo.stamp.split()[:2]:
        raise InputError(f"{photo.file} has changed since it was scanned. Scan it again.")


def _update(
    tags: FaceTags,
    photo: ScannedPhoto,
    named: Mapping[int, FaceLabel],
    verdicts: Verdicts,
    path: str,
) -> dict[int, str | None]:
    """Make the regions say what the gallery does, and return each face's name in them."""
    faces, dropped = photo.faces, set[str]()
    tagged: dict[int, str | None] = {}
    kept = {region: region.name for region in tags.regions}
    ours = {verdicts.tagged.get(face.id) for face in faces}
    for is_mwg in True, False:
        regions = [region for region in tags.regions if region.is_mwg == is_mwg]
        paired = pair_boxes([face.box for face in faces], [region.box for region in regions])
        for place, face in enumerate(faces):
            label, region = named.get(face.id), regions[paired[place]] if place in paired else None
            source: Source = "Confirmed" if label and label.status == "confirmed" else "Automatic"
            if region is None:
                if is_mwg:
                    tagged[face.id] = label and label.name
                    if label:
                        tags.add(label.name, face.box, source)
                continue
            if label and region.name == label.name:
                if region.source == "Automatic" != source:
                    tags.rename(region, label.name, source)
            elif not _may_change(region, face, label, verdicts):
                if label and is_mwg:
                    warnings.warn(
                        f"{path} calls face {face.id} {region.name}, not {label.name}, and that "
                        "was left as it is.",
                        stacklevel=4,
                    )
                continue
            else:
                dropped.add(kept.pop(region))
                tags.rename(region, label.name, source) if label else tags.unname(region)
            tagged[face.id] = label and label.name
        # Where the photo has been edited, what we wrote before may no longer lie on a face.
        for place, region in enumerate(regions):
            if place not in paired.values() and region.source and region.name in ours:
                dropped.add(kept.pop(region))
                tags.unname(region)
    present = {name for name in tagged.values() if name}
    tags.list_people(present, dropped - present - set(kept.values()))
    return tagged


def _may_change(region: Region, face: FaceRow, label: FaceLabel | None, verdicts: Verdicts) -> bool:
    """Tell a name that the gallery has since thought better of from one that it has not seen."""
    if face.id in verdicts.erased:
        return region.source is not None
    return region.name == verdicts.tagged.get(face.id) or bool(
        label and region.source == "Automatic"
    )


def _write(path: str, tags: FaceTags, photo: str) -> None:
    # Whoever can read the photo, such as a photo server, must be able to read its sidecar.
    mode = stat.S_IMODE(Path(path if Path(path).exists() else photo).stat().st_mode)
    with _SIDECAR.writing(path) as draft:
        draft.write_bytes(tags.to_bytes())
        draft.chmod(mode & 0o666 | 0o200)


def _remember(scan: ScanSnapshot, tagged: Mapping[int, str | None]) -> None:
    """Note what was written, so that a scan does not take our own names for a person's."""
    if tagged:
        with scan.store.writing() as file:
            ids = [face.id for face in file.scan.rows(FaceRow, id=list(tagged))]
            erased = {row.id for row in file.scan.rows(VerdictRow, id=ids, kind="erased")}
            file.scan.delete(VerdictRow, id=ids, kind="tagged")
            names = {face: tagged[face] for face in ids if face not in erased}
            file.scan.put(
                *(VerdictRow(face, "tagged", name) for face, name in names.items() if name)
            )
