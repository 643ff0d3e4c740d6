"""Boxes in a photo as it is shown, and the areas that they have in its pixels as stored."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

#: The x, y, width and height, in pixels.
type PixelBox = tuple[int, int, int, int]

# Other programs draw tighter or wider boxes. This is the least intersection over union.
_LEAST_OVERLAP = 0.25

# For each EXIF orientation: whether the axes are swapped, and whether x and y are then reversed.
_TURNS = {
    1: (False, False, False),
    2: (False, True, False),
    3: (False, True, True),
    4: (False, False, True),
    5: (True, False, False),
    6: (True, True, False),
    7: (True, True, True),
    8: (True, False, True),
}


class Area(NamedTuple):
    """A rectangle's centre and size, as shares of the stored image's width and height."""

    x: float
    y: float
    w: float
    h: float


class Frame(NamedTuple):
    """A photo's size as a viewer shows it, and the EXIF orientation that makes it so."""

    width: int
    height: int
    orientation: int = 1

    @property
    def stored_size(self) -> tuple[int, int]:
        """The width and height before it is turned."""
        is_swapped, _, _ = _TURNS[self.orientation]
        return (self.height, self.width) if is_swapped else (self.width, self.height)

    def box_of(self, area: Area) -> PixelBox:
        """Return where an area is shown. What lies outside the photo is cut off."""
        x, y, w, h = self._reversed(self._swapped(area))
        left, right = (round(self.width * min(max(x + side, 0), 1)) for side in (-w / 2, w / 2))
        top, bottom = (round(self.height * min(max(y + side, 0), 1)) for side in (-h / 2, h / 2))
        return left, top, right - left, bottom - top

    def area_of(self, box: PixelBox) -> Area:
        """Return where a box is stored."""
        x, y, width, height = box
        w, h = width / self.width, height / self.height
        shown = Area(x / self.width + w / 2, y / self.height + h / 2, w, h)
        return self._swapped(self._reversed(shown))

    def _swapped(self, area: Area) -> Area:
        return Area(area.y, area.x, area.h, area.w) if _TURNS[self.orientation][0] else area

    def _reversed(self, area: Area) -> Area:
        _, across, down = _TURNS[self.orientation]
        return area._replace(x=1 - area.x if across else area.x, y=1 - area.y if down else area.y)


def pair_boxes(first: Sequence[PixelBox], second: Sequence[PixelBox]) -> dict[int, int]:
    """Pair up boxes that are round the same face, the closest first, and return their indices."""
    pairs = itertools.product(range(len(first)), range(len(second)))
    close = [(-o, i, j) for i, j in pairs if (o := _overlap(first[i], second[j])) >= _LEAST_OVERLAP]
    paired: dict[int, int] = {}
    for _, i, j in sorted(close):
        if i not in paired and j not in paired.values():
            paired[i] = j
    return paired


def _overlap(first: PixelBox, second: PixelBox) -> float:
    width, height = (
        min(first[n] + first[n + 2], second[n] + second[n + 2]) - max(first[n], second[n])
        for n in (0, 1)
    )
    shared = max(width, 0) * max(height, 0)
    return shared and shared / (first[2] * first[3] + second[2] * second[3] - shared)
