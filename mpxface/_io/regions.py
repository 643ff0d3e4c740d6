"""The named faces in an XMP packet: regions of the Metadata Working Group, or Microsoft's.

By section 5.9 of the MWG's guidelines 2.0, an area is given by its centre and its size, as shares
of the stored image, before any EXIF orientation is applied.
"""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from mpxface._io import rdf
from mpxface._io.frames import Area, Frame, PixelBox, pair_boxes
from mpxface._io.names import tidy_name
from mpxface._utils.text import printable
from mpxface.exceptions import InputError

#: How we came by a name that we wrote.
type Source = Literal["Automatic", "Confirmed"]

_SOURCES: tuple[Source, ...] = "Automatic", "Confirmed"
_PEOPLE = "Iptc4xmpExt:PersonInImage"
_NAME_FIELDS = {True: "mwg-rs:Name", False: "MPReg:PersonDisplayName"}
_NO_NAME = re.compile(r"unknown( person| face)?|unnamed|unconfirmed|ignored|\?+", re.IGNORECASE)
# A RAW file's size differs by a few rows from one program to the next.
_ASPECT_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Region:
    """A face, whose name is empty if it has none.

    Attributes
    ----------
    name : str
    box : (int, int, int, int)
        In the photo as it is shown.
    source : {"Automatic", "Confirmed"} or None
        None unless mpxface wrote the name, and no other program has changed it.
    is_own : bool
        Whether that was the `writer` who is now reading it.
    is_mwg : bool
    node : element
    """

    name: str
    box: PixelBox
    source: Source | None
    is_own: bool
    is_mwg: bool
    node: rdf.Node


class FaceTags:
    """The face regions and the list of people in one photo's packet.

    Parameters
    ----------
    data : bytes
    where : str
        For messages.
    frame : Frame
    faces : sequence of (int, int, int, int)
        Where the photo is known to have faces.
    writer : str
        Marks the regions that are written, so that they are known again.

    Attributes
    ----------
    regions : list of Region
        Those that it had when it was read.
    is_changed : bool
    """

    def __init__(
        self, data: bytes, where: str, frame: Frame, faces: Sequence[PixelBox], writer: str = ""
    ) -> None:
        self._writer = writer
        self._packet, self._where, self.is_changed = rdf.Packet(data, where), where, False
        self._info = self._packet.find("mwg-rs:Regions")
        # Some programs place regions in the photo as it is shown, whatever size they state.
        frames = self._fit(frame), frame, frame._replace(orientation=1)
        readings = {each: [*self._read_mwg(each), *self._read_microsoft(each)] for each in frames}
        self._frame = max(readings, key=lambda each: _count_on_faces(readings[each], faces))
        self.regions = readings[self._frame]

    def faces(self) -> list[Region]:
        """Return the faces that a person has named elsewhere, each in one of the two forms."""
        named = [each for each in self.regions if each.name]
        once = [each for each in named if each.is_mwg] or named
        return [each for each in once if not each.is_own and each.source != "Automatic"]

    def add(self, name: str, box: PixelBox, source: Source) -> None:
        """Add a region."""
        if self._info is None:
            self._info = self._packet.add("mwg-rs:Regions", "stArea", "stDim", "mpxface")
        if not self._items():
            size = rdf.ensure_field(self._info, "mwg-rs:AppliedToDimensions")
            for key, value in zip(
                ("w", "h", "unit"), (*self._frame.stored_size, "pixel"), strict=True
            ):
                rdf.set_text(size, f"stDim:{key}", str(value))
        item = rdf.add_item(rdf.ensure_field(self._info, "mwg-rs:RegionList"))
        area = rdf.ensure_field(item, "mwg-rs:Area")
        for key, share in self._frame.area_of(box)._asdict().items():
            rdf.set_text(area, f"stArea:{key}", f"{share:.6f}")
        rdf.set_text(area, "stArea:unit", "normalized")
        rdf.set_text(item, "mwg-rs:Type", "Face")
        self.rename(Region("", box, None, False, True, item), name, source)

    def rename(self, region: Region, name: str, source: Source) -> None:
        """Change a region's name."""
        self.is_changed, name = True, printable(name)
        rdf.set_text(region.node, _NAME_FIELDS[region.is_mwg], name)
        if region.is_mwg:
            extensions = rdf.ensure_field(region.node, "mwg-rs:Extensions")
            rdf.set_text(extensions, "mpxface:Writer", self._writer)
            for each in _SOURCES:
                rdf.set_text(extensions, f"mpxface:{each}", name if each == source else None)

    def unname(self, region: Region) -> None:
        """Delete a region of ours, or the name from another program's."""
        self.is_changed = True
        if region.is_own:
            region.node.getparent().remove(region.node)
        else:
            rdf.set_text(region.node, _NAME_FIELDS[region.is_mwg], None)

    def list_people(self, present: Collection[str], absent: Collection[str]) -> None:
        """Put some names in ``PersonInImage``, and take others out."""
        people, listed = self._packet.find(_PEOPLE), set()
        for item in list(rdf.items_of(people)):
            listed.add(name := tidy_name(item.text or ""))
            if name in absent:
                self.is_changed = True
                item.getparent().remove(item)
        for name in sorted(set(map(printable, present)) - listed):
            self.is_changed = True
            people = self._packet.add(_PEOPLE) if people is None else people
            rdf.add_item(people).text = name

    def to_bytes(self) -> bytes:
        """Return the whole packet, without a list of faces or people that has been emptied."""
        people = self._packet.find(_PEOPLE)
        for node, items in (self._info, self._items()), (people, list(rdf.items_of(people))):
            if node is not None and not items and len(node):
                node.getparent().remove(node)
        return self._packet.to_bytes()

    def _items(self) -> list[rdf.Node]:
        return list(rdf.items_of(rdf.field(self._info, "mwg-rs:RegionList")))

    def _fit(self, frame: Frame) -> Frame:
        """Return the frame that the regions were drawn in, or raise if the photo has changed."""
        size = rdf.field(self._info, "mwg-rs:AppliedToDimensions")
        width, height = (_number(rdf.text_of(size, f"stDim:{key}")) for key in "wh")
        if not (width > 0 and height > 0 and self._items()):
            return frame
        # Our own regions are simply written again for the new size.
        if (width, height) != frame.stored_size and all(map(self._is_own, self._items())):
            for item in self._items():
                item.getparent().remove(item)
            self.is_changed = True
            return frame
        for fitting in frame, frame._replace(orientation=1):
            own_width, own_height = fitting.stored_size
            if math.isclose(width / height, own_width / own_height, rel_tol=_ASPECT_TOLERANCE):
                return fitting
        raise InputError(
            f"The regions in {self._where} are for a photo of {width:g}x{height:g}, not of "
            f"{frame.stored_size[0]}x{frame.stored_size[1]}. It may have been cropped or turned."
        )

    def _read_mwg(self, frame: Frame) -> Iterator[Region]:
        size = rdf.field(self._info, "mwg-rs:AppliedToDimensions")
        for item in self._items():
            area = rdf.field(item, "mwg-rs:Area")
            shares = [_number(rdf.text_of(area, f"stArea:{key}")) for key in "xywh"]
            if rdf.text_of(area, "stArea:unit") == "pixel":
                sides = (_number(rdf.text_of(size, f"stDim:{key}")) for key in "whwh")
                shares = [
                    each / (side or math.nan) for each, side in zip(shares, sides, strict=True)
                ]
            if rdf.text_of(item, "mwg-rs:Type").lower() in ("face", ""):
                yield from self._region(item, Area(*shares), frame, is_mwg=True)

    def _read_microsoft(self, frame: Frame) -> Iterator[Region]:
        for item in rdf.items_of(rdf.field(self._packet.find("MP:RegionInfo"), "MPRI:Regions")):
            shares = list(map(_number, rdf.text_of(item, "MPReg:Rectangle").split(",")))
            if len(shares) == 4:
                left, top, w, h = shares
                area = Area(left + w / 2, top + h / 2, w, h)
                yield from self._region(item, area, frame, is_mwg=False)

    def _region(self, item: rdf.Node, area: Area, frame: Frame, is_mwg: bool) -> Iterator[Region]:
        name = tidy_name(rdf.text_of(item, _NAME_FIELDS[is_mwg]))
        if math.isfinite(sum(area)) and min((box := frame.box_of(area))[2:]) > 0:
            name = "" if _NO_NAME.fullmatch(name) and not _source_of(item) else name
            yield Region(name, box, _source_of(item), self._is_own(item), is_mwg, item)

    def _is_own(self, item: rdf.Node) -> bool:
        writer = rdf.text_of(rdf.field(item, "mwg-rs:Extensions"), "mpxface:Writer")
        return writer == self._writer and _source_of(item) is not None


def _count_on_faces(regions: Sequence[Region], faces: Sequence[PixelBox]) -> int:
    return len(pair_boxes([region.box for region in regions if not region.source], faces))


def _source_of(item: rdf.Node) -> Source | None:
    name, extensions = rdf.text_of(item, "mwg-rs:Name"), rdf.field(item, "mwg-rs:Extensions")
    return next(
        (s for s in _SOURCES if name and rdf.text_of(extensions, f"mpxface:{s}") == name), None
    )


def _number(text: str) -> float:
    """Allow for a decimal comma, which some programs take from the locale."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
