"""Let an estimator of plain vectors take images in other units than those it was fitted in.

Its rows may be pixels or any real features, so the rule of `grey.py` cannot simply be applied: a
row of small features is no image that spans 0..1.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.grey import LEVEL_TOLERANCE, to_grey_levels, white_of

# No method takes faces under 6x6.
_LEAST_PIXELS = 36
# Rows whose usual peak is below this share of white are taken for features.
_DIMMEST = 1 / 32


@dataclass(frozen=True)
class PixelUnits:
    """The value of white in some images, and the least and the greatest of their peaks."""

    white: int
    lowest_peak: float
    highest_peak: float

    @classmethod
    def of(cls, rows: NDArray[Any]) -> Self | None:
        """Return the units of flat images, or None for rows that do not look like images."""
        peaks = rows.max(axis=1).astype(float)
        peaks = peaks[peaks > 0]
        if rows.shape[1] < _LEAST_PIXELS or not len(peaks):
            return None
        usual, is_float = np.sort(peaks)[len(peaks) // 2], rows.dtype.kind in "bf"
        white = 1 if usual <= 2 and is_float else 255 if usual <= 2 * 255 else 65535
        is_pixel_type = rows.dtype.type in (np.uint8, np.uint16)
        if not is_pixel_type and (
            usual < _DIMMEST * white or peaks.max() > 2 * 65535 or rows.min() < -usual / 4
        ):
            return None
        return cls(white, peaks.min(), peaks.max())

    def convert(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Bring the rows that are images in other units into these, and leave the others be."""
        if rows.dtype == np.uint8 and self.white == 255:
            return rows
        whites = white_of(rows[:, None]).ravel()
        if not len(others := np.flatnonzero(whites != self.white)):
            return rows
        given, whites = rows[others], whites[others]
        peaks = given.max(axis=1).astype(float)
        fits_better = self._misfit(peaks * self.white / whites) < self._misfit(peaks)
        # However dark an 8-bit image is, its pixels lie on its own units' 256 levels.
        on_own_levels = _is_8_bit(given, whites[:, None]) & ~_is_8_bit(given, self.white)
        # Beside numbers in the thousands, though, small whole ones may be anything.
        on_own_levels &= self.white <= 255
        if not len(others := others[fits_better | on_own_levels]):
            return rows
        levels = to_grey_levels(rows[others, None])[:, 0]
        scaled = levels if self.white == 255 else levels.astype(float) * self.white / 255
        if len(others) == len(rows):
            return scaled
        mixed = rows.astype(float)
        mixed[others] = scaled
        return mixed

    def _misfit(self, peaks: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return by what factor each peak lies outside the fitted ones, or 1."""
        peaks = np.where(peaks > 0, peaks, self.lowest_peak)
        return np.maximum(np.maximum(self.lowest_peak / peaks, peaks / self.highest_peak), 1)


def _is_8_bit(rows: NDArray[Any], white: int | NDArray[np.int64]) -> NDArray[np.bool_]:
    levels = rows.astype(float) * 255 / white
    return (np.abs(levels - np.rint(levels).clip(0, 255)) <= LEVEL_TOLERANCE).all(axis=1)
