"""Store one photo's faces, and carry over what people have said about them."""

import functools
import warnings
from collections.abc import Sequence

from mpxface._io.digests import digest
from mpxface._io.frames import Frame, PixelBox, pair_boxes
from mpxface._io.names import fold_name
from mpxface._io.regions import Region
from mpxface._networks.embedding import unit_rows
from mpxface.gallery._scan.decisions import all_names
from mpxface.gallery._scan.reading import DescribedFace, PhotoContent
from mpxface.gallery._scan.spaces import FaceSpace
from mpxface.gallery._scan.tables import (
    FaceRow,
    FileRow,
    PictureRow,
    PixelRow,
    VectorRow,
    VerdictRow,
)
from mpxface.gallery._scan.verdicts import Verdicts
from mpxface.gallery._store import Transaction

# Outlines are of one photo if they differ in no more than this share of the bits set in either.
_MOST_CHANGED_SHARE = 0.2


class Recorder:
    """Writes pictures and names, within a transaction.

    Attributes
    ----------
    writer : str
        What marks the regions that this scan has exported.
    superseded : list of int
        The faces that stay behind in pictures that have been edited.
    """

    def __init__(self, file: Transaction, space: FaceSpace) -> None:
        self._file, self._scan, self._space = file, file.scan, space
        self.writer: str = file.note("scan")
        self.superseded: list[int] = []

    def add_picture(self, content: PhotoContent, earlier: int | None, restore: bool) -> PictureRow:
        """Store a picture and its faces. It may be an edit of an `earlier` one."""
        assert content.frame
        scan = self._scan
        stored = scan.row(PictureRow, digest=content.picture_digest)
        if stored and stored.has_pixels and not restore:
            return stored
        number = stored.id if stored else scan.new_picture_id()
        scan.put(
            picture := PictureRow(
                number, content.picture_digest, content.outline, *content.frame, 1
            )
        )
        if earlier and not stored:
            self._follow_edit(earlier, picture, content.faces)
        kept = list(scan.rows(FaceRow, picture=number))
        ids = [face.id for face in kept]
        erased = {row.id for row in scan.rows(VerdictRow, id=ids, kind="erased")}
        if restore:
            scan.delete(VerdictRow, id=list(erased))
            scan.delete(FaceRow, id=list(erased))
            kept, erased = [face for face in kept if face.id not in erased], set()
        paired = pair_boxes([face.box for face in content.faces], [face.box for face in kept])
        for place, (box, pixels, vector) in enumerate(content.faces):
            face = kept[paired[place]].id if place in paired else scan.new_face_id()
            if face not in erased:
                scan.put(FaceRow(face, number, *box, digest(pixels.crop)))
                scan.put(PixelRow(face, *pixels[1:]))
                scan.put(VectorRow(face, self._space.model, vector))
        return picture

    def import_names(
        self, regions: Sequence[Region], faces: Sequence[FaceRow], picture: int, where: str
    ) -> int:
        """Give faces the names that are new in their regions, and count them."""
        scan, n_imported = self._scan, 0
        verdicts = Verdicts(scan.rows(VerdictRow, id=[face.id for face in faces]))
        paired = pair_boxes([region.box for region in regions], [face.box for face in faces])
        for place, region in enumerate(regions):
            # Someone may be tagged whose face no detector finds.
            face = (
                faces[paired[place]].id if place in paired else self._add_box(picture, region.box)
            )
            if face in verdicts.erased or verdicts.has_seen(face, region.name):
                continue
            name = self._spellings.setdefault(fold_name(region.name), region.name)
            given = verdicts.names.get(face)
            if name != given and (face in verdicts.confirmed or not verdicts.allows(face, name)):
                warnings.warn(
                    f"The XMP of {where} calls face {face} {name}, against what was decided here. "
                    "If it is right, confirm that name here too.",
                    stacklevel=2,
                )
                continue
            # A copy of the photo may still have the earlier name, which must not come back.
            if len(list(scan.rows(FileRow, picture=picture))) == 1:
                scan.delete(VerdictRow, id=face, kind="tagged")
            scan.put(VerdictRow(face, "tagged", region.name))
            if name != given:
                scan.delete(VerdictRow, id=face, kind="imported")
                scan.put(VerdictRow(face, "imported", name))
                n_imported += 1
                if given and face in self._file.faces_of(given):
                    self._file.reassign([face], name)
                    self._file.mark_changed()
        return n_imported

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        return {fold_name(name): name for name in all_names(self._file)}

    def _add_box(self, picture: int, box: PixelBox) -> int:
        self._scan.put(face := FaceRow(self._scan.new_face_id(), picture, *box, b""))
        return face.id

    def _follow_edit(
        self, earlier: int, picture: PictureRow, found: Sequence[DescribedFace]
    ) -> None:
        """Pass faces' ids and verdicts on. Copies stay behind, for any file that is unedited."""
        scan = self._scan
        faces = {face.id: face for face in scan.rows(FaceRow, picture=earlier)}
        old = list(scan.rows(VectorRow, id=list(faces), model=self._space.model))
        boxes = self._match(old, found)
        # Of a face without pixels, only the place is known.
        if (before := scan.row(PictureRow, id=earlier)) and _is_same_view(before, picture):
            for face, row in faces.items():
                if not row.crop_digest:
                    area = Frame(before.width, before.height).area_of(row.box)
                    boxes[face] = Frame(picture.width, picture.height).box_of(area)
        for face, box in boxes.items():
            self.superseded.append(copy := scan.new_face_id())
            for table in FaceRow, PixelRow, VectorRow, VerdictRow:
                scan.put(*(table._make((copy, *row[1:])) for row in scan.rows(table, id=face)))
            scan.put(FaceRow(face, picture.id, *box, b""))

    def _match(
        self, old: Sequence[VectorRow], found: Sequence[DescribedFace]
    ) -> dict[int, PixelBox]:
        """Follow each face by its looks, since the file may now be another portrait."""
        if not (old and found):
            return {}
        space = self._space
        before, now = (
            unit_rows(space.stack([each.vector for each in side]).astype(float))
            for side in (old, found)
        )
        cosines = before @ now.T
        return {
            old[row].id: found[column].box
            for row, column in enumerate(cosines.argmax(axis=1).tolist())
            if cosines[:, column].argmax() == row and cosines[row, column] >= space.bars.same
        }


def _is_same_view(first: PictureRow, second: PictureRow) -> bool:
    before, now = int.from_bytes(first.outline), int.from_bytes(second.outline)
    return (before ^ now).bit_count() <= _MOST_CHANGED_SHARE * (before | now).bit_count()
