"""The similarity check: how like one person a face is, whoever else is enrolled.

A margin over competitors means little if they were photographed differently or far less often,
since a camera, a light or sheer numbers will then win it. Similarity needs no competitors. It is
how well a face's patches match the person's, less two things: what their camera explains, which a
warped copy of the face still matches, and what any face explains, which the embedded people match.
"""

import functools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from mpxface._compute.devices import Device, DeviceArray
from mpxface._compute.threads import stream
from mpxface._estimators.macropixel.grid import Grid
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.pixels import INT16_PEAK, probe_inverse_norms
from mpxface._utils.progress import Meter
from mpxface.detection import FACE_SIDE
from mpxface.features._lighting.band_pass import horizontal_edges
from mpxface.gallery._background import N_PHOTOS, background_faces
from mpxface.gallery._warps import warp_moves
from mpxface.kernels.soft_votes_cpu import FLOOR

Crops = NDArray[np.uint8]

_SIDE, _PATCH, _SHIFT = 48, 8, 4
_GRID = Grid.checked((_SIDE + 2 * _SHIFT,) * 2, _PATCH, _SHIFT, _PATCH // 2)
_N_WARPS, _WARP_REACH, _WARP_SMOOTHNESS = 2, 3, 5
_BATCH_FACES = 256

# These even out strangers' similarity over the collections that docs/accuracy.md names.
_WARPED_WEIGHT, _BACKGROUND_WEIGHT, _PER_LOG_FACES = 0.65, 0.6, 0.07
# Strangers' tail in the most uniform of those collections, as in `scores.Tail`.
_TAIL_START, _TAIL_LENGTH = -0.316, 0.04


class FaceTemplate:
    """Someone's faces and their mirror images, ready to be compared with."""

    def __init__(self, faces: Crops) -> None:
        pixels, self.n_faces = _render(_shrink(faces, 0)), len(faces)
        both = np.vstack([pixels, pixels[..., ::-1]])
        self.packed = PackedGallery(both, _GRID, np.array([len(both)]))


class PreparedProbes:
    """Faces that are ready to be compared with people."""

    def __init__(self, crops: Crops) -> None:
        plain, *warped = (_shrink(crops, warp) for warp in range(1 + _N_WARPS))
        self._pixels = np.stack(list(map(_render, [plain, *warped])), axis=1)
        # A patch in shadow holds mostly noise.
        blocks = plain.reshape(len(crops), _SIDE // 4, 4, _SIDE // 4, 4).sum(axis=4).sum(axis=2)
        rows = blocks[:, 1:] + blocks[:, :-1]
        self._weights = np.sqrt(rows[..., 1:] + rows[..., :-1] + 1).reshape(len(crops), -1)
        self._weights /= self._weights.sum(axis=1, keepdims=True)
        self._background = (_match(_background(), self._pixels[:, 0]) * self._weights).sum(axis=1)

    def similarity(
        self, chosen: slice | NDArray[np.bool_], person: FaceTemplate
    ) -> NDArray[np.float64]:
        """Compare some probes with one person's faces.

        The result is a rarity: in the most uniform collections, a share of strangers of the order
        of `far` passes `scores.rarity_of(far)`.
        """
        pixels = self._pixels[chosen]
        matches = _match(person.packed, pixels.reshape(-1, *_GRID.image_shape))
        means = (matches.reshape(*pixels.shape[:2], -1) * self._weights[chosen, None]).sum(axis=2)
        excess = (
            means[:, 0]
            - _WARPED_WEIGHT * means[:, 1:].mean(axis=1)
            - _BACKGROUND_WEIGHT * self._background[chosen]
            - _PER_LOG_FACES * math.log(person.n_faces)
        )
        return (excess.astype(float) - _TAIL_START) / _TAIL_LENGTH


def similarities(
    crops: Crops,
    pairs: NDArray[np.intp],
    faces_of: Callable[[int], Crops],
    n_threads: int,
) -> NDArray[np.float64]:
    """Return the similarity of each (number of a crop, person) pair."""

    def compare(batch: NDArray[np.intp]) -> NDArray[np.float64]:
        numbers, people = pairs[batch].T
        probes, found = PreparedProbes(crops[numbers]), np.empty(len(batch))
        for person in np.unique(people).tolist():
            found[people == person] = probes.similarity(
                people == person, FaceTemplate(faces_of(person))
            )
        return found

    found = np.empty(len(pairs))
    if len(pairs):
        n_batches = max(min(n_threads, len(pairs) // 16), math.ceil(len(pairs) / _BATCH_FACES))
        order = np.argsort(pairs[:, 1], kind="stable")
        parts = stream(compare, np.array_split(order, n_batches), min(n_threads, n_batches))
        found[order] = np.concatenate(list(parts))
    return found


def _match(gallery: PackedGallery, probes: NDArray[np.int16]) -> NDArray[np.float32]:
    """Return minus the logarithm of each probe's best distance at each location."""
    cosines = probe_inverse_norms(probes, _GRID)

    def read(table: DeviceArray, lanes: slice, locations: slice) -> None:
        cosines[lanes, locations] *= table[0, :, : lanes.stop - lanes.start].T

    gallery.scan(probes, read, Device(1), Meter())
    return -np.log(1 + FLOOR - cosines)


@functools.cache
def _background() -> PackedGallery:
    return FaceTemplate(background_faces()[0][::N_PHOTOS]).packed


def _render(levels: NDArray[np.float32]) -> NDArray[np.int16]:
    """Find edges, and give them the same strength all over the face."""
    edges = horizontal_edges(levels)
    strength = np.sqrt(ndimage.gaussian_filter(edges * edges, 2, mode="nearest", axes=(1, 2)))
    floor = 0.1 * strength.reshape(len(edges), -1).mean(axis=1)[:, None, None] + 1e-6
    pixels = np.rint(INT16_PEAK * np.tanh(edges / (strength + floor))).astype(np.int16)
    return np.pad(pixels, [(0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT)], "edge")


def _shrink(crops: Crops, warp: int) -> NDArray[np.float32]:
    levels = _resampler(warp) @ crops.reshape(len(crops), -1).T.astype(np.float32)
    return np.ascontiguousarray(levels.T).clip(0, 255).reshape(-1, _SIDE, _SIDE)


@functools.cache
def _resampler(warp: int) -> sparse.csr_array:
    """Return the matrix that warps and shrinks in one step, so that every copy is equally sharp."""
    zoom, taps = FACE_SIDE / _SIDE, np.arange(-2, 4)
    places = (np.indices((_SIDE, _SIDE)).reshape(2, -1) + 0.5) * zoom - 0.5
    if warp:
        moves = warp_moves((7, warp), _WARP_REACH, _WARP_SMOOTHNESS)
        places += [ndimage.map_coordinates(each, places, order=1) for each in moves]
    sources = np.floor(places).astype(int)[..., None] + taps
    # Keys's cubic, widened by the zoom, on an image that is mirrored at its border.
    x = np.abs(sources - places[..., None]) / zoom
    down, across = np.where(
        x < 1, (1.5 * x - 2.5) * x * x + 1, (x < 2) * (1 - x) * (x - 2) ** 2 / 2
    )
    rows, columns = np.pad(np.arange(FACE_SIDE), FACE_SIDE, "symmetric")[sources + FACE_SIDE]
    weights = down[:, :, None] * across[:, None]
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    pixels = FACE_SIDE * rows[:, :, None] + columns[:, None]
    starts = np.arange(0, weights.size + 1, len(taps) ** 2)
    return sparse.csr_array(
        (weights.astype(np.float32).ravel(), pixels.ravel(), starts), (_SIDE**2, FACE_SIDE**2)
    )
