"""Find the photos that show some people, or faces like a given one."""

from collections.abc import Collection, Mapping

import numpy as np

from mpxface.gallery._results import Candidate
from mpxface.gallery._scan.labels import FaceLabel
from mpxface.gallery._scan.places import photos_with
from mpxface.gallery._scan.results import Finding
from mpxface.gallery._scan.snapshot import ScanSnapshot, reading_scan


def faces_like(scan: ScanSnapshot, vector: bytes) -> dict[int, float]:
    """Return the cosines of the faces that are like one, by their ids."""
    if not len(scan.ids):
        return {}
    cosines = scan.comparable(scan.vectors) @ scan.comparable(scan.space.stack([vector]))[0]
    close = np.flatnonzero(cosines >= scan.space.bars.alike)
    return dict(zip(scan.ids[close].tolist(), cosines[close].tolist(), strict=True))


def find_faces_of(
    scan: ScanSnapshot,
    labels: Mapping[int, FaceLabel],
    names: Collection[str],
    alike: Mapping[int, float] | None,
) -> list[Finding]:
    """Return the faces of the people and any that are `alike`, in photos that have them all."""
    theirs = {face: label.name for face, label in labels.items() if label.name in names}
    with reading_scan(scan.store) as file:
        photos = photos_with(file.scan, theirs if alike is None else alike)
    rows, cosines = [], alike or {}
    for photo in photos:
        faces = [face for face in photo.faces if face.id not in scan.verdicts.erased]
        if len({theirs.get(face.id) for face in faces} - {None}) < len(names):
            continue
        for number, face in enumerate(faces, 1):
            if face.id not in theirs and face.id not in cosines:
                continue
            status, name, score = labels.get(face.id) or ("suggested", "", None)
            is_named = status != "suggested"
            rows.append(
                Finding(
                    photo.file,
                    "match" if is_named else "unknown",
                    name if is_named else None,
                    cosines.get(face.id, score),
                    face.box,
                    () if score is None else (Candidate(name, score),),
                    size=photo.frame[:2],
                    id=face.id,
                    confirmed=status == "confirmed",
                    place=(number, len(faces)),
                )
            )
    best: dict[str, float] = {}
    for row in rows:
        best[row.file] = max(best.get(row.file, 0), cosines.get(row.id, 0))
    return sorted(rows, key=lambda row: -best[row.file])
