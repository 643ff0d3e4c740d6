"""Store one photo's faces, and carry over what people have said about them."""

import functools
import warnings
from collections.abc import Sequence

from mpxface._io.digests import digest
from mpxface._io.frames import PixelBox, pair_boxes
from mpxface._io.names import fold_name
from mpxface._io.regions import Region
from mpxface._networks.embedding import unit_rows
from mpxface.gallery._scan.decisions import all_names
from mpxface.gallery._scan.reading import DescribedFace, PhotoContent
from mpxface.gallery._scan.spaces import FaceSpace
from mpxface.gallery._scan.tables import FaceRow, PictureRow, PixelRow, VectorRow, VerdictRow
from mpxface.gallery._scan.verdicts import Verdicts
from mpxface.gallery._store import Transaction


class Recorder:
    """Writes pictures and names, within a transaction."""

    def __init__(self, file: Transaction, space: FaceSpace) -> None:
        self._file, self._scan, self._space = file, file.scan, space

    def add_picture(self, content: PhotoContent, earlier: int | None, restore: bool) -> PictureRow:
        """Store a picture and its faces. It may be an edit of an `earlier` one."""
        assert content.frame
        scan = self._scan
        stored = scan.row(PictureRow, digest=content.digest)
        if stored and stored.has_pixels and not restore:
            return stored
        number = stored.id if stored else scan.new_picture_id()
        scan.put(picture := PictureRow(number, content.digest, *content.frame, 1))
        if earlier and not stored:
            self._carry_verdicts(earlier, picture, content.faces)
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
            if region.source == "Automatic":
                continue
            # Someone may be tagged whose face no detector finds.
            face = (
                faces[paired[place]].id if place in paired else self._add_box(picture, region.box)
            )
            if face in verdicts.erased or region.name == verdicts.tagged.get(face):
                continue
            name = self._spellings.setdefault(fold_name(region.name), region.name)
            given = verdicts.names.get(face)
            if name != given and (face in verdicts.confirmed or not verdicts.allows(face, name)):
                warnings.warn(
                    f"The XMP of {where} calls face {face} {name}, against what was decided here.",
                    stacklevel=2,
                )
                continue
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

    def _carry_verdicts(
        self, earlier: int, picture: PictureRow, found: Sequence[DescribedFace]
    ) -> None:
        """Follow each face by its looks, since the file may now be another portrait."""
        scan, space = self._scan, self._space
        faces = {face.id: face for face in scan.rows(FaceRow, picture=earlier)}
        verdicts = list(scan.rows(VerdictRow, id=list(faces)))
        old = list(scan.rows(VectorRow, id=list(faces), model=space.model))
        boxes: dict[int, PixelBox] = {}
        if verdicts and old and found:
            before, now = (
                unit_rows(space.stack([each.vector for each in side]).astype(float))
                for side in (old, found)
            )
            cosines = before @ now.T
            for row, column in enumerate(cosines.argmax(axis=1).tolist()):
                if cosines[:, column].argmax() == row and cosines[row, column] >= space.bars.same:
                    boxes[old[row].id] = found[column].box
        # Of a face without pixels, only the place is known.
        before_edit = scan.row(PictureRow, id=earlier)
        if before_edit and before_edit.frame == picture.frame:
            is_same = len(boxes) == len(old) > 0
            erased = Verdicts(verdicts).erased
            boxes |= {
                f.id: f.box
                for f in faces.values()
                if not f.crop_digest and (is_same or f.id in erased)
            }
        for face, box in boxes.items():
            if own := [row for row in verdicts if row.id == face]:
                new = self._add_box(picture.id, box)
                scan.put(*(row._replace(id=new) for row in own))
