"""What a gallery answers about its scan."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mpxface.detection import Box
from mpxface.gallery._results import Identification


@dataclass
class ScanReport:
    """What one call of `Gallery.scan` did.

    Attributes
    ----------
    n_new, n_changed, n_moved, n_unchanged : int
        The photos that were given, by what had happened to them since the last scan.
    n_deleted : int
        The photos that are gone, and were forgotten.
    unreachable : list of str
        Those that are gone but were kept, because their disk may only be unplugged.
    n_faces : int
        The faces that were found in new and changed photos.
    n_imported : int
        The names that were taken from XMP.
    errors : list of str
        Why each photo that could not be used was left out.
    """

    n_new: int = 0
    n_changed: int = 0
    n_moved: int = 0
    n_unchanged: int = 0
    n_deleted: int = 0
    unreachable: list[str] = field(default_factory=list)
    n_faces: int = 0
    n_imported: int = 0
    errors: list[str] = field(default_factory=list)


class ScannedFace(NamedTuple):
    """A face's id, its photo's whole path, and its box. Copies of a photo share their ids."""

    id: int
    file: str
    box: Box


class Group(NamedTuple):
    """Unnamed faces that look like one person, and the number that `Gallery.name` takes."""

    number: int
    faces: tuple[ScannedFace, ...]


@dataclass(frozen=True, kw_only=True)
class Finding(Identification):
    """An `Identification` of a scanned face. A confirmed one has no score and no candidates.

    Attributes
    ----------
    id : int
    confirmed : bool
        Whether a person gave the name, here or in another program.
    place : (int, int)
        Its number in the photo, counting from the largest, and how many faces the photo has.
    """

    id: int
    confirmed: bool
    place: tuple[int, int]


@dataclass
class Naming:
    """What some decisions did.

    Attributes
    ----------
    confirmed : dict of str to int
        How many faces each person was given.
    n_rejected, n_erased : int
    n_enrolled : int
        How many of the confirmed faces were enrolled, so that others can be named by them.
    """

    confirmed: dict[str, int] = field(default_factory=dict)
    n_rejected: int = 0
    n_erased: int = 0
    n_enrolled: int = 0


@dataclass
class XmpExport:
    """What one call of `Gallery.export_xmp` did, or would do.

    Attributes
    ----------
    created, updated : list of str
        Sidecars.
    n_unchanged : int
        The sidecars that said everything already.
    problems : list of str
        Why each photo that has named faces was left out.
    """

    created: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    n_unchanged: int = 0
    problems: list[str] = field(default_factory=list)
