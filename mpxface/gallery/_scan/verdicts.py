"""What people have said about scanned faces, here or in a photo's XMP."""

import collections
from collections.abc import Iterable

from mpxface.gallery._scan.tables import VerdictRow


class Verdicts:
    """Some rows of verdicts, by the ids of their faces.

    Attributes
    ----------
    names : dict of int to str
        Confirmed or imported.
    confirmed, erased : set of int
    rejected, tagged : dict of int to set of str
    exported : dict of int to str
    """

    def __init__(self, rows: Iterable[VerdictRow]) -> None:
        self.names, self.exported = dict[int, str](), dict[int, str]()
        self.confirmed, self.erased = set[int](), set[int]()
        self.rejected = collections.defaultdict[int, set[str]](set)
        self.tagged = collections.defaultdict[int, set[str]](set)
        for face, kind, name in rows:
            match kind:
                case "confirmed":
                    self.names[face] = name
                    self.confirmed.add(face)
                case "imported":
                    self.names[face] = name
                case "rejected":
                    self.rejected[face].add(name)
                case "tagged":
                    self.tagged[face].add(name)
                case "exported":
                    self.exported[face] = name
                case "erased":
                    self.erased.add(face)

    def allows(self, face: int, name: str) -> bool:
        """Tell whether nobody has said that a face is not of this person."""
        return name not in self.rejected.get(face, ())

    def has_seen(self, face: int, name: str) -> bool:
        """Tell whether a name in XMP is no news, having been read there or written there before."""
        return name == self.exported.get(face) or name in self.tagged.get(face, ())
