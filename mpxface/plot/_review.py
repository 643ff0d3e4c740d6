"""Write the page on which faces are named by eye. It needs no other file, and no network."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mpxface._io.saving import FileKind, marked_with, private
from mpxface._utils.text import printable
from mpxface.plot import _palette
from mpxface.plot._pages import load_template, read_resource

_MARK = "mpxface review"
#: Only an earlier page is overwritten.
REVIEW_PAGE = FileKind("a review page", marked_with(_MARK))


class Thumbnail(NamedTuple):
    """A face's id and check, its photo if that is known, and its picture."""

    id: int
    check: str
    file: str
    jpeg: bytes


class Section(NamedTuple):
    """Faces of one "group", or that are "suggested", "automatic" or "enrolled" as one person.

    The title is the group's number or the name, and `total` counts those not shown too.
    """

    kind: str
    title: str
    faces: Sequence[Thumbnail]
    total: int


def write_review(
    path: Path, gallery: str, sections: Sequence[Section], names: Sequence[str], n_left_out: int
) -> None:
    """Write the page, for its owner alone to read."""

    def encode(face: Thumbnail) -> tuple[int, str, str, str]:
        return face.id, face.check, printable(face.file), base64.b64encode(face.jpeg).decode()

    data = [each._asdict() | {"faces": list(map(encode, each.faces))} for each in sections]
    page = load_template("review.html").render(
        mark=_MARK,
        palette=_palette,
        gallery=gallery,
        data={"sections": data, "names": list(names)},
        n_left_out=n_left_out,
        script=read_resource("review.js"),
    )
    with REVIEW_PAGE.writing(path) as draft, open(draft, "wb", opener=private) as file:
        file.write(page.encode())
