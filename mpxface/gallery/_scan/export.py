"""Write scanned faces' names to XMP sidecars."""

import os
import stat
import warnings
from collections.abc import Mapping, Sequence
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
        photos, writer = photos_with(file.scan, None), file.note("scan")
    meter, written = Meter(scan.progress, "Writing sidecars", len(photos)), dict[int, str | None]()
    try:
        for photo in photos:
            meter.advance(1)
            existing, ids = sidecars.find(photo.file), {face.id for face in photo.faces}
            has_names = any(face in named for face in ids)
            if not (existing or has_names):
                continue
            is_short = short_names and sidecars.owns_stem(photo.file)
            path = existing or f"{Path(photo.file).with_suffix('') if is_short else photo.file}.xmp"
            try:
                # A disk that ignores case may have it under another spelling.
                existing = path if os.path.lexists(path) else None
                data = read_sidecar(path) if existing else b""
                is_known = any(face in verdicts.tagged or face in verdicts.exported for face in ids)
                if not (has_names or is_known or writer.encode() in data):
                    continue
                _check_unchanged(photo)
                tags = FaceTags(data, path, photo.frame, [face.box for face in photo.faces], writer)
                exported = _update(tags, photo, named, verdicts, path)
                if tags.is_changed and not dry_run:
                    _write(path, tags, photo.file)
            except (InputError, OSError) as error:
                report.problems.append(str(error))
                continue
            written |= {f: name for f, name in exported.items() if name != verdicts.exported.get(f)}
            report.n_unchanged += not tags.is_changed
            if tags.is_changed:
                (report.updated if existing else report.created).append(path)
    finally:
        if written and not dry_run:
            _remember(scan, written)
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
    """Make the regions say what the gallery does, and return the name that each face now has."""
    exported: dict[int, str | None] = {}
    names = {region: region.name for region in tags.regions}
    for is_mwg in True, False:
        regions = [region for region in tags.regions if region.is_mwg == is_mwg]
        paired = _pair(photo.faces, regions)
        for face in photo.faces:
            label, region = named.get(face.id), paired.get(face.id)
            source: Source = "Confirmed" if label and label.status == "confirmed" else "Automatic"
            name = label.name if label else ""
            if region is None:
                if name and is_mwg:
                    tags.add(name, face.box, source)
            elif region.name == name and region.source in (None, source):
                pass
            elif _may_change(region, face.id, bool(name), verdicts):
                names[region] = name
                tags.rename(region, name, source) if name else tags.unname(region)
            elif region.name != name:
                if name and is_mwg:
                    warnings.warn(
                        f"{path} calls face {face.id} {region.name}, not {name}, and that was left "
                        "as it is. Correct whichever is wrong.",
                        stacklevel=4,
                    )
                continue
            if is_mwg:
                exported[face.id] = name or None
        # Where the photo has been edited, what we wrote before may no longer lie on a face.
        for region in set(regions) - set(paired.values()):
            if region.is_own:
                names[region] = ""
                tags.unname(region)
    present = {name for name in exported.values() if name}
    earlier = {verdicts.exported.get(face.id, "") for face in photo.faces}
    earlier |= {region.name for region in tags.regions}
    tags.list_people(present, earlier - present - {*names.values(), ""})
    return exported


def _pair(faces: Sequence[FaceRow], regions: Sequence[Region]) -> dict[int, Region]:
    """Return the region on each face, by its id. One with a name comes before one without."""
    paired: dict[int, Region] = {}
    for has_name in False, True:
        some = [region for region in regions if bool(region.name) == has_name]
        places = pair_boxes([face.box for face in faces], [region.box for region in some])
        paired |= {faces[face].id: some[region] for face, region in places.items()}
    return paired


def _may_change(region: Region, face: int, has_name: bool, verdicts: Verdicts) -> bool:
    """Tell a name that the gallery has since thought better of from one that it has not seen."""
    is_guess = has_name and (region.source == "Automatic" or not region.name)
    return region.is_own or is_guess or verdicts.has_seen(face, region.name)


def _write(path: str, tags: FaceTags, photo: str) -> None:
    # Whoever can read the photo, such as a photo server, must be able to read its sidecar.
    mode = stat.S_IMODE(Path(path if Path(path).exists() else photo).stat().st_mode)
    with _SIDECAR.writing(path) as draft:
        draft.write_bytes(tags.to_bytes())
        draft.chmod(mode & 0o666 | 0o200)


def _remember(scan: ScanSnapshot, exported: Mapping[int, str | None]) -> None:
    """Note what was written, since a program that rewrites a region drops our mark on it."""
    with scan.store.writing() as file:
        ids = {face.id for face in file.scan.rows(FaceRow, id=list(exported))}
        ids -= {row.id for row in file.scan.rows(VerdictRow, id=list(ids), kind="erased")}
        file.scan.delete(VerdictRow, id=list(ids), kind="exported")
        file.scan.put(
            *(VerdictRow(face, "exported", name) for face in ids if (name := exported[face]))
        )
