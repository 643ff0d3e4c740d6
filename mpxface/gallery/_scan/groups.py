"""Group the unnamed faces, under numbers that go on meaning the same people."""

import collections
import contextlib
from collections.abc import Collection

import numpy as np

from mpxface._compute.threads import limit_blas
from mpxface._io.digests import digest
from mpxface._utils.typing import Indices
from mpxface.exceptions import GalleryError
from mpxface.gallery._scan.clustering import cluster
from mpxface.gallery._scan.places import photos_with
from mpxface.gallery._scan.results import Group, ScannedFace
from mpxface.gallery._scan.snapshot import ScanSnapshot, reading_scan
from mpxface.gallery._scan.tables import GroupRow


def list_groups(scan: ScanSnapshot, named: Collection[int]) -> list[Group]:
    """Return the groups of the other faces, largest first, and store them for `Gallery.name`.

    Named faces are clustered too, so that naming some changes nothing about the rest.
    """
    if not (ids := scan.ids.tolist()):
        return []
    with reading_scan(scan.store) as file:
        stored = {row.id: row for row in file.scan.rows(GroupRow)}
        note = file.note("groups", required=False) or {"basis": None, "last": 0}
        photos = photos_with(file.scan, (face for face in ids if face not in named))
    basis = [scan.space.model, list(scan.space.bars), digest(scan.ids).hex()]
    numbers = np.array([stored[face].number if face in stored else 0 for face in ids])
    if note["basis"] != basis or not numbers.all():
        bars, vectors = scan.space.bars, scan.comparable(scan.vectors)
        with limit_blas(scan.n_threads):
            clusters = cluster(vectors, bars.average, bars.between_centroids, scan.progress)
        is_unnamed = np.array([face not in named for face in ids])
        numbers = _number(clusters, numbers, is_unnamed, max(note["last"], numbers.max()))
    number_of = dict(zip(ids, numbers.tolist(), strict=True))
    groups = collections.defaultdict[int, list[ScannedFace]](list)
    for photo in photos:
        for face in photo.faces:
            if face.id in number_of and face.id not in named:
                groups[number_of[face.id]].append(ScannedFace(face.id, photo.file, face.box))

    def row_for(face: int, number: int) -> GroupRow:
        # A group that has been named stays as it was listed, so that the name can be corrected.
        if number not in groups:
            return GroupRow(face, number, int(stored.get(face) == (face, number, 1)))
        return GroupRow(face, number, int(face not in named))

    changed = [row for face in ids if (row := row_for(face, number_of[face])) != stored.get(face)]
    if changed or note["basis"] != basis:
        # A read-only gallery can be looked at, though not named.
        with contextlib.suppress(GalleryError), scan.store.writing() as file:
            file.scan.put(*changed)
            file.set_note("groups", {"basis": basis, "last": max(note["last"], int(numbers.max()))})
    order = sorted(groups, key=lambda number: (-len(groups[number]), number))
    return [Group(number, tuple(groups[number])) for number in order]


def _number(clusters: Indices, earlier: Indices, is_unnamed: np.ndarray, last: int) -> Indices:
    """Pass each number on to the cluster that has most of its faces, and give out new ones."""
    numbers, sizes = np.zeros(clusters.max() + 1, int), np.bincount(earlier)
    pairs = collections.Counter(zip(clusters.tolist(), earlier.tolist(), strict=True))
    for (heir, number), n_shared in reversed(pairs.most_common()):
        if number and 2 * n_shared > sizes[number]:
            numbers[heir] = number
    order = np.argsort(-np.bincount(clusters, is_unnamed), kind="stable")
    new = order[numbers[order] == 0]
    numbers[new] = last + 1 + np.arange(len(new))
    return numbers[clusters]
