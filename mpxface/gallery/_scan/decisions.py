"""Confirm, reject and erase faces, and enrol some of those that were confirmed."""

import collections
import warnings
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from mpxface._io.decision_lists import Action, Decision, check_code
from mpxface._io.digests import digest
from mpxface._io.names import check_spellings
from mpxface.exceptions import InputError
from mpxface.gallery._aligned_tables import AlignedFace
from mpxface.gallery._scan.results import Naming
from mpxface.gallery._scan.spaces import PooledSpace, crop_of
from mpxface.gallery._scan.tables import FaceRow, GroupRow, PixelRow, VectorRow, VerdictRow
from mpxface.gallery._scan.verdicts import Verdicts
from mpxface.gallery._signatures import make_signatures
from mpxface.gallery._store import Transaction

#: At most so many of the faces that someone is given at once are enrolled. More add little.
MOST_ENROLLED = 30

_NAMING_KINDS = ["confirmed", "imported"]


def all_names(file: Transaction) -> list[str]:
    """Return everyone who is enrolled, or who has a face with no pixels to enrol."""
    return sorted({*file.names(), *(file.scan.names() if file.has_scan() else ())})


def faces_to_name(file: Transaction, number: int, name: str) -> list[int]:
    """Return a group's faces as they were listed, but for any that have since been set apart."""
    rows = file.scan.rows(GroupRow, number=number, is_listed=1) if file.has_scan() else ()
    if not (faces := [row.id for row in rows]):
        raise InputError(f"There is no group {number}. `Gallery.groups` lists them.")
    verdicts = Verdicts(file.scan.rows(VerdictRow, id=faces))
    # Naming a group again corrects the first name.
    ((usual, _),) = collections.Counter(map(verdicts.names.get, faces)).most_common(1)
    faces = [face for face in faces if verdicts.names.get(face) in (None, usual)]
    allowed = [
        face
        for face in faces
        if verdicts.allows(face, name) and verdicts.allows(face, usual or name)
    ]
    return allowed or faces


def apply_decisions(file: Transaction, decisions: Sequence[Decision]) -> Naming:
    """Apply decisions about faces that are scanned or enrolled, or raise."""
    ids = sorted({decision.face for decision in decisions})
    enrolled = file.faces_of_crops()
    crops = {face.id: crop for crop, face in enrolled.items()}
    scanned, losers = dict[int, FaceRow](), set[str]()
    if file.has_scan():
        verdicts = Verdicts(file.scan.rows(VerdictRow, id=ids))
        scanned = {f.id: f for f in file.scan.rows(FaceRow, id=ids) if f.id not in verdicts.erased}
    digests = {face: row.crop_digest for face, row in scanned.items() if row.crop_digest}
    decisions = _checked(decisions, crops.keys() | scanned.keys(), crops | digests)
    check_spellings([*all_names(file), *(each.name for each in decisions if each.name)])

    report, moves = Naming(), collections.defaultdict[str | None, list[int]](list)
    by_action = collections.defaultdict[tuple[Action, str], list[int]](list)
    for face, action, name, _ in decisions:
        by_action[action, name].append(face)
    # A face may be rejected as one person and confirmed as another, and must then be moved.
    confirmed = {face for face, action, _, _ in decisions if action == "confirm"}
    for (action, name), faces in sorted(by_action.items()):
        for face in faces:
            # The same pixels may have been enrolled from a photo, under another id.
            for key in {crops.get(face, b""), digests.get(face, b"")} & enrolled.keys():
                copy, owner, _ = enrolled[key]
                if action == "confirm" and owner != name:
                    moves[name].append(copy)
                elif action == "erase" or (
                    (action, owner) == ("reject", name) and face not in confirmed
                ):
                    moves[None].append(copy)
                losers.add(owner)
        if own := [scanned[face] for face in faces if face in scanned]:
            _record(file, action, name, own)
        if action == "confirm":
            report.confirmed[name] = len(faces)
        report.n_rejected += len(faces) * (action == "reject")
        report.n_erased += len(faces) * (action == "erase")
    for owner_now, faces in moves.items():
        file.reassign(faces, owner_now)
    if file.has_scan():
        for name in report.confirmed:
            rows = [scanned[face] for face in by_action["confirm", name] if face in scanned]
            report.n_enrolled += _enrol(file, name, rows, MOST_ENROLLED)
        report.n_enrolled += top_up(file, losers - report.confirmed.keys())
    if report.n_erased:
        file.set_note("erasing", True)
    if moves or report.n_enrolled:
        file.mark_changed()
    return report


def erase_people(file: Transaction, names: list[str], scanned: Iterable[int]) -> int:
    """Erase people, with the scanned faces that were named after them, and count the faces."""
    # A damaged list might have someone else's faces under these names.
    file.index()
    faces = {face for name in names for face in file.faces_of(name)}
    file.reassign(faces, None)
    if file.has_scan():
        confirmed = [row.id for row in file.scan.rows(VerdictRow, name=names, kind=_NAMING_KINDS)]
        rows = list(file.scan.rows(FaceRow, id=[*scanned, *confirmed]))
        _erase_scanned(file, rows)
        file.scan.delete(VerdictRow, name=names)
        faces |= {row.id for row in rows}
    file.set_note("erasing", True)
    file.mark_changed()
    return len(faces)


def _erase_scanned(file: Transaction, faces: Sequence[FaceRow]) -> None:
    """Leave only the faces' boxes, so that no later scan brings them back."""
    file.scan.drop_pixels(faces)
    file.scan.delete(VerdictRow, id=[face.id for face in faces])
    file.scan.put(*(VerdictRow(face.id, "erased", "") for face in faces))


def top_up(file: Transaction, names: Iterable[str]) -> int:
    """Enrol confirmed faces of those who have too few, and count them."""
    n_enrolled = 0
    for name in names:
        if (n_wanted := MOST_ENROLLED - len(file.faces_of(name))) > 0:
            faces = [row.id for row in file.scan.rows(VerdictRow, name=name, kind=_NAMING_KINDS)]
            n_enrolled += _enrol(file, name, list(file.scan.rows(FaceRow, id=faces)), n_wanted)
    return n_enrolled


def rename(file: Transaction, old: str, new: str) -> int:
    """Give all of someone's faces and verdicts to a name, and count the faces."""
    faces = set(file.faces_of(old))
    file.reassign(faces, new)
    if file.has_scan():
        # A tag stays as the photo has it, so that the next export knows to replace it.
        kinds = [*_NAMING_KINDS, "rejected"]
        rows = list(file.scan.rows(VerdictRow, name=old, kind=kinds))
        file.scan.delete(VerdictRow, name=old, kind=kinds)
        file.scan.put(*(row._replace(name=new) for row in rows))
        theirs = [row.id for row in file.scan.rows(VerdictRow, name=new, kind=_NAMING_KINDS)]
        file.scan.delete(VerdictRow, id=theirs, kind="rejected", name=new)
        faces |= {row.id for row in rows if row.kind != "rejected"}
    file.mark_changed()
    return len(faces)


def _checked(
    decisions: Sequence[Decision], known: Collection[int], digests: dict[int, bytes]
) -> list[Decision]:
    """Leave out the faces that have changed or gone since a review. Raise at any other stranger."""
    if unknown := [each for each in decisions if each.face not in known and not each.check]:
        raise InputError(f"There is no face {unknown[0].face}. `Gallery.review` shows faces' ids.")
    stale = {
        each.face
        for each in decisions
        if each.check and each.check != check_code(digests.get(each.face, b""))
    }
    usable = [each for each in dict.fromkeys(decisions) if each.face not in stale]
    if stale and not usable:
        raise InputError(
            "None of these faces is here as it was reviewed. The decisions may be for another "
            "gallery."
        )
    if stale:
        warnings.warn(
            f"Skipped {len(stale)} face(s) that have changed or gone since they were reviewed, "
            f"such as {min(stale)}.",
            stacklevel=5,
        )
    return usable


def _record(file: Transaction, action: Action, name: str, faces: Sequence[FaceRow]) -> None:
    scan, ids = file.scan, [face.id for face in faces]
    if action == "erase":
        _erase_scanned(file, faces)
    elif action == "reject":
        scan.delete(VerdictRow, id=ids, kind=_NAMING_KINDS, name=name)
        scan.put(*(VerdictRow(face, "rejected", name) for face in ids))
    else:
        scan.delete(VerdictRow, id=ids, kind=_NAMING_KINDS)
        scan.delete(VerdictRow, id=ids, kind="rejected", name=name)
        scan.put(*(VerdictRow(face, "confirmed", name) for face in ids))


def _enrol(file: Transaction, name: str, faces: Sequence[FaceRow], most: int) -> int:
    """Enrol some that are not yet, spread through the archive so that they vary."""
    own = set(file.faces_of(name))
    fresh = [face.id for face in faces if face.crop_digest and face.id not in own]
    chosen = [fresh[n * len(fresh) // most] for n in range(most)] if len(fresh) > most else fresh
    if not (rows := list(file.scan.rows(PixelRow, id=chosen))):
        return 0
    vectors = {row.id: row for row in file.scan.rows(VectorRow, id=chosen)}
    crops, n_enrolled = np.stack(list(map(crop_of, rows))), 0
    for row, crop, signature in zip(rows, crops, make_signatures(crops), strict=True):
        if file.add(name, crop, digest(b"scanned %d" % row.id), signature, row.id).is_new:
            n_enrolled += 1
            if row.jpeg:
                file.aligned.add(row.id, AlignedFace(row.jpeg, row.landmarks))
            if (vector := vectors[row.id]).model != PooledSpace.model:
                file.aligned.set_embedding(
                    row.id, vector.model, np.frombuffer(vector.vector, "<f4")
                )
    return n_enrolled
