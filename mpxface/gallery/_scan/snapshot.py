"""A scan's vectors and verdicts, as they stood at one moment."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import stream
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.exceptions import GalleryError
from mpxface.gallery._cosines import weigh_by_quality
from mpxface.gallery._embedding_recogniser import load_background
from mpxface.gallery._scan.clustering import Vectors
from mpxface.gallery._scan.spaces import FaceSpace
from mpxface.gallery._scan.tables import PixelRow, VectorRow, VerdictRow
from mpxface.gallery._scan.verdicts import Verdicts
from mpxface.gallery._scan.whitening import Whitening
from mpxface.gallery._settings import Settings
from mpxface.gallery._store import GalleryStore, Transaction

_BATCH_FACES = 256


class ScanSnapshot:
    """The scanned faces that have pixels, and the verdicts on all.

    Attributes
    ----------
    store : GalleryStore
    settings : Settings
    space : FaceSpace
    ids : ndarray of shape (n_faces,)
        Ascending.
    vectors : ndarray of shape (n_faces, n_dimensions)
        As they are stored.
    verdicts : Verdicts
    """

    def __init__(
        self,
        store: GalleryStore,
        settings: Settings,
        space: FaceSpace,
        n_threads: int,
        progress: ProgressCallback | None,
    ) -> None:
        self.store, self.settings, self.space = store, settings, space
        self.n_threads, self.progress = n_threads, progress
        with reading_scan(store) as file:
            rows = file.scan.rows(VectorRow)
            vectors = {
                face: vector if model == space.model else b"" for face, model, vector in rows
            }
            self.verdicts = Verdicts(file.scan.rows(VerdictRow))
        vectors |= self._describe([face for face, vector in vectors.items() if not vector])
        vectors = {face: vector for face, vector in vectors.items() if vector}
        self.ids = np.fromiter(vectors, np.int64, len(vectors))
        self.vectors = space.stack(list(vectors.values()))

    def comparable(self, vectors: NDArray[Any]) -> Vectors:
        """Turn stored vectors into those whose products are compared with the space's bars."""
        if not self.settings.uses_network:
            return self._whitening.apply(vectors)
        background = load_background(self.store, self.settings, self.n_threads, self.progress)
        return weigh_by_quality(vectors, background.usual_length)

    @functools.cached_property
    def _whitening(self) -> Whitening:
        return Whitening.fit(self.vectors)

    def _describe(self, faces: list[int]) -> dict[int, bytes]:
        """Make the vectors that were another method's."""
        space, made = self.space, dict[int, bytes]()
        meter = Meter(self.progress, "Describing faces", len(faces))
        for part in batch_slices(len(faces), _BATCH_FACES):
            with reading_scan(self.store) as file:
                rows = list(file.scan.rows(PixelRow, id=faces[part]))
            described = stream(space.describe, rows, self.n_threads)
            made |= zip((row.id for row in rows), described, strict=True)
            with contextlib.suppress(GalleryError), self.store.writing() as file:
                # Not for a face that has been erased meanwhile.
                left = list(file.scan.rows(VectorRow, id=[row.id for row in rows]))
                file.scan.put(*(VectorRow(row.id, space.model, made[row.id]) for row in left))
            meter.advance(len(faces[part]))
        return made


@contextlib.contextmanager
def reading_scan(store: GalleryStore) -> Iterator[Transaction]:
    """Begin a transaction that changes nothing, or raise if there is no scan."""
    with store.reading() as file:
        if not file.has_scan():
            raise GalleryError(f"{store.path} holds no scan. `Gallery.scan` makes one.")
        yield file
