"""Read which of a photo's faces a row of a list means."""

import contextlib
import re
from collections.abc import Sequence

from mpxface.exceptions import InputError

#: A face's number, counting from the largest, or its x, y, width and height.
FaceChoice = int | tuple[int, int, int, int]

_LEFT, _TOP = r"x|left|x ?min|x1", r"y|top|y ?min|y1"
_SIZED = _LEFT, _TOP, r"w(idth)?", r"h(eight)?"
_CORNERED = _LEFT, _TOP, r"right|x ?max|x2", r"bottom|y ?max|y2"
# No photo is wide enough for more thousands than these.
_THOUSANDS_OR_FRACTION = re.compile(r"([1-9]|1\d)[.,]\d{3}")


class FaceColumns:
    """The columns that hold a box or a face's number. It is false if there are none."""

    def __init__(self, headings: Sequence[str]) -> None:
        tidy = [re.sub(r"^b?box ", "", text.lower().replace("_", " ")) for text in headings]

        def find(*patterns: str) -> list[int]:
            found = [[n for n, text in enumerate(tidy) if re.fullmatch(p, text)] for p in patterns]
            return [columns[0] for columns in found] if all(found) else []

        # Beside corners, a width and a height are the photo's.
        self._corners = find(*_CORNERED)
        self._box = self._corners or find(*_SIZED) or find("b?box")
        self._number = find(r"face( ?(number|no\.?|#))?")
        self.columns = {*self._box, *self._number}

    def __bool__(self) -> bool:
        return bool(self.columns)

    def read(self, cells: Sequence[str], line: int) -> FaceChoice | None:
        """Return a row's box, or else its number, or None if it gives neither."""
        box, number = (
            [cells[n] for n in columns if n < len(cells) and cells[n]]
            for columns in (self._box, self._number)
        )
        if unclear := next(filter(_THOUSANDS_OR_FRACTION.fullmatch, box), None):
            raise InputError(
                f"Line {line} has {unclear!r}, which may be thousands or a fraction. Write whole "
                "pixels, without separators."
            )
        with contextlib.suppress(ValueError, OverflowError):
            if box:
                parts = re.split(r"[\s,;]+", box[0].strip("[]() ")) if len(box) == 1 else box
                x, y, width, height = (round(_number(part)) for part in parts)
                width, height = (width - x, height - y) if self._corners else (width, height)
                if min(width, height) > 1:
                    return x, y, width, height
            elif not number:
                return None
            elif (value := _number(number[0])).is_integer() and value >= 1:
                return int(value)
        wanted = "a box of four numbers in pixels" if box else "a face's number, counting from 1"
        raise InputError(f"Line {line} has {' '.join(box or number)!r}, which is not {wanted}.")


def _number(text: str) -> float:
    return float("".join(text.split()).replace(",", "."))
