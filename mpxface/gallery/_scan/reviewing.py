"""Choose the faces for the review page, and fetch their pictures."""

import collections
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from PIL import Image

from mpxface._io.decision_lists import check_code
from mpxface.gallery._scan.labels import FaceLabel
from mpxface.gallery._scan.places import photos_with
from mpxface.gallery._scan.results import Group
from mpxface.gallery._scan.spaces import crop_of
from mpxface.gallery._scan.tables import FaceRow, PixelRow
from mpxface.gallery._store import Transaction
from mpxface.plot._review import Section, Thumbnail

# A section has at most the second number of faces, and fewer when many people share the page.
_LEAST_SHOWN, _MOST_SHOWN = 8, 200


def choose_sections(
    file: Transaction, labels: Mapping[int, FaceLabel], groups: Sequence[Group], most: int
) -> tuple[list[Section], int]:
    """Return sections with about `most` faces in all, and how many sections are left out."""
    enrolled = {face.id: crop for crop, face in file.faces_of_crops().items()}
    by_person = collections.defaultdict[tuple[str, str], list[int]](list)
    # Where a group is mostly not suggested as someone, its faces are better seen together.
    together = set()
    for _, members in groups:
        if 2 * sum(face.id in labels for face in members) < len(members):
            together |= {face.id for face in members}
    for face, label in sorted(labels.items(), key=lambda each: -(each[1].score or 0)):
        if face not in together:
            by_person[label.status, label.name].append(face)
    names = sorted(file.names())
    # The likeliest suggestions come first, and the least likely automatic names.
    people = [
        *(("suggested", name, by_person["suggested", name]) for name in names),
        *(("automatic", name, by_person["automatic", name][::-1]) for name in names),
        *(("enrolled", name, file.faces_of(name)) for name in names),
    ]
    people = [each for each in people if each[2]]
    room = most // 2 if groups else most
    limit = int(np.clip(room // max(1, len(people)), _LEAST_SHOWN, _MOST_SHOWN))
    chosen = list(_within(people, limit, room))
    shown = {face for _, _, faces, _ in chosen for face in faces}
    unnamed = [
        ("group", str(number), faces)
        for number, members in groups
        if (faces := [face for face in dict.fromkeys(m.id for m in members) if face not in shown])
    ]
    chosen = [*_within(unnamed, _MOST_SHOWN, most - len(shown)), *chosen]
    thumbnails = _thumbnails(file, [face for each in chosen for face in each[2]], enrolled)
    sections = [
        Section(kind, title, [thumbnails[face] for face in faces if face in thumbnails], total)
        for kind, title, faces, total in chosen
    ]
    return sections, len(people) + len(unnamed) - len(chosen)


def _within(
    sections: Iterable[tuple[str, str, list[int]]], limit: int, room: int
) -> Iterator[tuple[str, str, list[int], int]]:
    for kind, title, faces in sections:
        if (n_shown := min(len(faces), limit, room)) <= 0:
            return
        room -= n_shown
        step = len(faces) / n_shown if kind == "group" else 1
        yield kind, title, [faces[int(n * step)] for n in range(n_shown)], len(faces)


def _thumbnails(
    file: Transaction, ids: list[int], enrolled: dict[int, bytes]
) -> dict[int, Thumbnail]:
    pictures: dict[int, bytes] = {}
    digests, files = dict(enrolled), dict[int, str]()
    if file.has_scan():
        rows = file.scan.rows(PixelRow, id=ids)
        pictures = {row.id: row.jpeg or _encode(crop_of(row)) for row in rows}
        digests |= {row.id: row.crop_digest for row in file.scan.rows(FaceRow, id=list(pictures))}
        files = {f.id: photo.file for photo in photos_with(file.scan, ids) for f in photo.faces}
    others = [face for face in ids if face in enrolled and face not in pictures]
    if file.note("settings").get("detector") == "yunet":
        pictures |= file.aligned.jpegs(others)
    else:
        pictures |= zip(others, map(_encode, file.crops(others)), strict=True)
    return {
        face: Thumbnail(face, check_code(digests[face]), files.get(face, ""), jpeg)
        for face, jpeg in pictures.items()
    }


def _encode(crop: np.ndarray) -> bytes:
    Image.fromarray(crop).save(encoded := io.BytesIO(), "JPEG", quality=90)
    return encoded.getvalue()
