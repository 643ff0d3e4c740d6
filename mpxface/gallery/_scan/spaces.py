"""The vectors by which scanned faces are compared with each other, before anyone is named."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._estimators.fused.pooling import LENGTH, N_CELLS, describe
from mpxface._networks.embedding import embed
from mpxface._networks.network import Network
from mpxface.detection import FACE_SIDE
from mpxface.gallery._aligned_tables import AlignedFace
from mpxface.gallery._background import background_faces
from mpxface.gallery._margins import to_match_shape
from mpxface.gallery._scan.tables import PixelRow
from mpxface.gallery._settings import Settings
from mpxface.gallery._similarity import Crops

_CELL_AXES = 32
# Each cell's coordinates just fit a signed byte when they are divided by this.
_QUANTUM = 2


class Bars(NamedTuple):
    """The least cosines: for `cluster`, of a look-alike, and of one face in two edits."""

    average: float
    between_centroids: float
    alike: float
    same: float


class FaceSpace(ABC):
    """Makes a vector of each face.

    Attributes
    ----------
    model : str
        Vectors of different models cannot be compared.
    """

    model: str
    dtype: ClassVar[str]
    bars: ClassVar[Bars]

    @abstractmethod
    def describe(self, face: PixelRow) -> bytes:
        """Return a face's vector, as it is stored."""

    def stack(self, vectors: list[bytes]) -> NDArray[Any]:
        """Return stored vectors as rows."""
        return np.frombuffer(b"".join(vectors), self.dtype).reshape(
            len(vectors), -1 if vectors else 1
        )


class EmbeddingSpace(FaceSpace):
    """A network's embeddings. `load` is called for it only when a face has to be described."""

    dtype = "<f4"
    bars = Bars(average=0.48, between_centroids=0.6, alike=0.42, same=0.6)

    def __init__(self, model: str, load: Callable[[], Network]) -> None:
        self.model, self._load = model, load

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model, "network": self.network}

    @functools.cached_property
    def network(self) -> Network:
        """The network."""
        return self._load()

    def describe(self, face: PixelRow) -> bytes:
        """Return the embedding."""
        pixels = AlignedFace(face.jpeg, face.landmarks).pixels()
        return embed(self.network, pixels).astype(self.dtype).tobytes()


class PooledSpace(FaceSpace):
    """`fused`'s pooled descriptor, cut to an eighth along axes from the background faces."""

    # Change it when the descriptor changes, and stored vectors are made again.
    model = "pooled 1"
    dtype = "i1"
    bars = Bars(average=0.45, between_centroids=0.47, alike=0.3, same=0.7)

    def describe(self, face: PixelRow) -> bytes:
        """Return the face's `pooled_vectors`."""
        return pooled_vectors(crop_of(face)[None]).tobytes()


def space_of(settings: Settings, load_network: Callable[[], Network]) -> FaceSpace:
    """Return the space for a gallery's method."""
    if settings.uses_network:
        return EmbeddingSpace(settings.model_digest(), load_network)
    return PooledSpace()


def pooled_vectors(crops: Crops) -> NDArray[np.int8]:
    """Return the coordinates of the cells in one half, since mirroring has merged the halves."""
    mean, axes = _cell_axes()
    cells = (_cells(crops) - mean)[:, :, : N_CELLS // 2]
    return np.rint(cells @ axes / _QUANTUM).clip(-127, 127).astype(np.int8).reshape(len(crops), -1)


def crop_of(face: PixelRow) -> Crops:
    """Return a face's grey crop."""
    return np.frombuffer(face.crop, np.uint8).reshape(FACE_SIDE, FACE_SIDE)


def _cells(crops: Crops) -> NDArray[np.uint8]:
    return describe(to_match_shape(crops), 1).reshape(-1, N_CELLS, N_CELLS, LENGTH // N_CELLS**2)


@functools.cache
def _cell_axes() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    cells = _cells(background_faces()[0])
    offsets = (cells - (mean := cells.mean(axis=0))).reshape(-1, cells.shape[-1])
    axes = np.linalg.eigh(offsets.T @ offsets).eigenvectors[:, -_CELL_AXES:]
    # Each machine's LAPACK may give an axis either sign.
    return mean, axes * np.sign(axes[np.abs(axes).argmax(axis=0), range(_CELL_AXES)])
