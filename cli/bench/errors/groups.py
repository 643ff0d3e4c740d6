"""How well a scan of LFW is grouped, and how well its faces are named from a few of them."""

import collections
import contextlib
import math
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from sklearn.metrics.cluster import pair_confusion_matrix

from mpxface._io.archives import ArchiveReader
from mpxface._io.registered import REGISTRY
from mpxface._utils.progress import ProgressCallback
from mpxface.datasets._labels import list_people
from mpxface.gallery import Gallery, ScannedFace

from . import Row, networks_are_here, warn_skipped

_QUICK_PHOTOS = 150
_MIDDLE = 125, 125
_LEAST_PHOTOS, _N_CONFIRMED = 15, 5


def group_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return the pairwise precision and recall of groups, and of names given to a few faces.

    A scan sees no folder's name. LFW's label is for the face nearest a photo's middle, so the
    others are grouped and named too, but not counted.
    """
    rows: list[Row] = []
    for method in ("sface", "fused") if networks_are_here("sface") else ("fused",):
        with _scanned(method, n_jobs, quick, progress) as gallery:
            rows += measure_scan(gallery) if gallery else []
    return rows


def measure_scan(gallery: Gallery) -> Iterator[Row]:
    """Yield the rows for a scan of LFW."""
    method, groups = gallery.info(check=False).method, gallery.groups()
    subjects: dict[str, tuple[ScannedFace, int]] = {}
    members = ((face, number) for number, faces in groups for face in faces)
    for face, number in sorted(members, key=lambda each: _off_centre(each[0])):
        subjects.setdefault(face.file, (face, number))
    ids = np.array([face.id for face, _ in subjects.values()])
    numbers = np.array([number for _, number in subjects.values()])
    people = np.array([Path(file).parent.name for file in subjects])
    # The thresholds were chosen on the other half of the people.
    is_unseen = np.array([zlib.crc32(name.encode()) % 2 == 1 for name in people])
    for title, chosen in ("everyone", slice(None)), ("the unseen half", is_unseen):
        (_, wrong), (missed, right) = pair_confusion_matrix(people[chosen], numbers[chosen])
        yield _row(method, f"pairs in groups, of {title}", right, wrong, right + missed)

    counts = collections.Counter(people[is_unseen].tolist())
    famous = sorted(name for name, count in counts.items() if count >= _LEAST_PHOTOS)
    for n_people in sorted({min(5, len(famous)), len(famous)} - {0}):
        tally = collections.Counter[tuple[str, bool]]()
        with tempfile.TemporaryDirectory() as folder:
            named = Gallery(shutil.copy(gallery.path, folder))
            for name in famous[:n_people]:
                named.confirm(np.sort(ids[people == name])[:_N_CONFIRMED], name)
            truth = dict(zip(ids.tolist(), people.tolist(), strict=True))
            for name in famous[:n_people]:
                rows = named.find(name, suggested=True)
                counted = (row for row in rows if row.id in truth and not row.confirmed)
                tally.update((row.status, truth[row.id] == name) for row in counted)
        n_left = sum(counts[name] - _N_CONFIRMED for name in famous[:n_people])
        for status, title in ("match", "named"), ("unknown", "suggested"):
            right, wrong = tally[status, True], tally[status, False]
            yield _row(method, f"faces {title}, of {n_people} people", right, wrong, n_left)


@contextlib.contextmanager
def _scanned(
    method: str, n_jobs: int | None, quick: bool, progress: ProgressCallback
) -> Iterator[Gallery | None]:
    if not (lfw := REGISTRY["lfw"].locate()):
        warn_skipped("Groups", REGISTRY["lfw"].files[0])
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        if quick:
            for photo in list_people(lfw, ArchiveReader())[:_QUICK_PHOTOS]:
                (copy := Path(folder, "lfw", photo.label, Path(photo.file).name)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                with photo.open() as file:
                    copy.write_bytes(file.read())
        gallery = Gallery(Path(folder, "people.db"), n_jobs=n_jobs, progress=progress)
        gallery.scan(Path(folder, "lfw") if quick else lfw, method=method, cropped=False)
        yield gallery


def _off_centre(face: ScannedFace) -> float:
    x, y, width, height = face.box
    return math.dist((x + width / 2, y + height / 2), _MIDDLE)


def _row(method: str, counted: str, right: int, wrong: int, wanted: int) -> Row:
    precision = 100 * right / (right + wrong) if right + wrong else None
    return {
        "method": method,
        "counted": counted,
        "precision": precision,
        "recall": 100 * right / wanted,
    }
