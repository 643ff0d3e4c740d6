"""Find faces: a coarse search of the whole photo, then a close look at everything that it hit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.opencv import import_opencv
from mpxface._utils.squares import Square, rotation
from mpxface.detection._cascades import WINDOW, load_cascade

#: Larger photos are searched at this size.
SEARCH_PIXELS = 800_000

_LEVEL_RATIO = 1.2
# The cascades were trained on sharp windows, so a level is sampled from one of twice its size.
_LEVELS_PER_OCTAVE = 4
# Below this many pixels, a level is so cheap that every window is tried, not every other.
_DENSE_PIXELS = 6000
# Lets a window reach past the edge, for a face that fills the frame.
_BORDER = 2
# OpenCV's is 10, which loses faces in shadow.
_MIN_CONTRAST = 6.0

# A close look tries each of 8x8 shifts in a tile for every angle and zoom.
_ANGLES, _ZOOMS = np.reshape(np.meshgrid(np.arange(-3, 4) * 8.0, 1.08 ** np.arange(-3, 4)), (2, -1))
_N_SHIFTS = 8
_TILE = WINDOW + _N_SHIFTS - 1
_TILE_AXES = np.array([zoom * rotation(angle) for angle, zoom in zip(_ANGLES, _ZOOMS, strict=True)])
_TILE_PLACES = np.einsum("tij,jxy->tyxi", _TILE_AXES, np.indices((_TILE, _TILE)) - (_TILE - 1) / 2)
_TILE_PLACES = _TILE_PLACES.reshape(-1, _TILE, 2).astype(np.float32)
_TILE_TOPS = (_TILE * np.arange(len(_TILE_AXES))[:, None] + np.arange(_N_SHIFTS)).ravel()
_MAX_LOOKS = 3
# What is found by chance in a photo that lies on its side seldom has this many.
_CLEAR_HITS = 60


class Detection(NamedTuple):
    """A face's square, whether it is seen "frontal" or in "profile", and how many windows agree.

    A profile faces the image's left unless it was found `mirrored`. `strength` is the evidence as
    a multiple of the least that is accepted, and `turn` is the part of the square's angle that
    comes from the whole photo lying on its side.
    """

    square: Square
    view: str
    hits: int
    mirrored: bool = False
    strength: float = 0.0
    is_clear: bool = False
    turn: int = 0
    landmarks: NDArray[np.float64] | None = None


class _SearchPass(NamedTuple):
    view: str
    angle: float
    mirrored: bool
    first_level: int

    @property
    def flip(self) -> tuple[int, int]:
        return -1 if self.mirrored else 1, 1


_CASCADES = {"frontal": "frontalface_alt", "profile": "profileface"}
# In order of trust. Tilted and turned faces are sought from twice the size of upright ones.
_SEARCHES = (
    _SearchPass("frontal", 0, False, 0),
    _SearchPass("frontal", 28, False, _LEVELS_PER_OCTAVE),
    _SearchPass("frontal", -28, False, _LEVELS_PER_OCTAVE),
    _SearchPass("profile", 0, False, _LEVELS_PER_OCTAVE),
    _SearchPass("profile", 0, True, _LEVELS_PER_OCTAVE),
)


class _Level(NamedTuple):
    pixels: NDArray[np.uint8]
    zoom: NDArray[np.float64]


def detect(image: NDArray[np.uint8], is_glance: bool = False) -> list[Detection]:
    """Find the faces in a grey photo, largest first. A glance is for upright frontal ones only."""
    levels = _make_pyramid(image)
    faces: list[Detection] = []
    for search in _SEARCHES[:1] if is_glance else _SEARCHES:
        guesses = [hit for level in levels[search.first_level :] for hit in _scan(level, search)]
        for guess in _merge(guesses):
            if any(_is_same(guess, face.square) for face in faces):
                continue
            found = _refine(levels, guess, search)
            overlapping = [face for face in faces if found.square.distance(face.square) < 0.6]
            strength = found.hits / _hits_needed(found.square, image.size)
            found = found._replace(strength=strength, is_clear=found.hits >= _CLEAR_HITS)
            if found.strength >= 1 and all(_displaces(found, face) for face in overlapping):
                faces = [face for face in faces if face not in overlapping] + [found]
    return sorted(faces, key=lambda face: -face.square.side)


def _hits_needed(square: Square, n_pixels: int) -> float:
    """Ask more of a small face, since a photo has more small windows that can pass by chance."""
    return 12 + 10 * max(0, math.log2(math.sqrt(n_pixels) / square.side / 2))


def _is_same(first: Square, second: Square) -> bool:
    return first.distance(second) < 0.25 and abs(math.log2(first.side / second.side)) < 0.6


def _displaces(new: Detection, old: Detection) -> bool:
    return new.hits > old.hits * (1 if new.view == old.view else 3)


def _make_pyramid(image: NDArray[np.uint8]) -> list[_Level]:
    cv2 = import_opencv()
    size = np.array(image.shape[::-1])
    zoom = min(1, math.sqrt(SEARCH_PIXELS / image.size))
    levels: list[_Level] = []
    if (factor := int(1 / zoom)) > 1 and zoom * size.min() >= 1:
        # Averaging is far faster by a whole factor.
        image = cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)
    while zoom * size.min() >= WINDOW - 2 * _BORDER:
        source = levels[max(0, len(levels) - _LEVELS_PER_OCTAVE)].pixels if levels else image
        level_size = np.rint(zoom * size).astype(int)
        levels.append(_Level(cv2.resize(source, level_size), level_size / size))
        zoom /= _LEVEL_RATIO
    return levels


def _scan(level: _Level, search: _SearchPass) -> list[Square]:
    """Return the windows of one level that pass the cascade."""
    cv2 = import_opencv()
    axes, size = rotation(search.angle) * search.flip, np.array(level.pixels.shape[::-1])
    view_size = np.rint(np.abs(axes.T) @ size).astype(int) + 2 * _BORDER
    if search.angle:
        to_level = np.column_stack([axes, (size - 1 - axes @ (view_size - 1)) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(level.pixels, to_level, view_size, flags=flags, borderValue=128)
    else:
        pixels = cv2.flip(level.pixels, 1) if search.mirrored else level.pixels
        view = cv2.copyMakeBorder(pixels, *[_BORDER] * 4, cv2.BORDER_REPLICATE)
    step = 1 if level.pixels.size < _DENSE_PIXELS else 2
    tops = np.arange(0, len(view) - WINDOW + 1, step)
    passed = load_cascade(_CASCADES[search.view]).scan(view, tops, step, _MIN_CONTRAST)
    if not passed.any():
        return []
    centres = (step * np.argwhere(passed)[:, ::-1] + (WINDOW - view_size) / 2) @ axes.T + size / 2
    side = WINDOW / level.zoom.mean()
    return [Square(x, y, side, search.angle) for x, y in (centres / level.zoom).tolist()]


def _merge(hits: Sequence[Square]) -> Iterator[Square]:
    """Yield the mean of each cluster of windows."""
    while hits:
        near = [hit for hit in hits if _is_same(hits[0], hit)]
        hits = [hit for hit in hits if not _is_same(hits[0], hit)]
        yield Square(*np.mean([astuple(hit) for hit in near], axis=0).tolist())


def _refine(levels: Sequence[_Level], guess: Square, search: _SearchPass) -> Detection:
    """Move a square to the middle of the windows that pass around it, until it stays put."""
    for _ in range(_MAX_LOOKS):
        found = _look_closely(levels, guess, search)
        if found.square.distance(guess) < 0.03 and abs(found.square.angle - guess.angle) < 4:
            break
        guess = found.square
    return found


def _look_closely(levels: Sequence[_Level], guess: Square, search: _SearchPass) -> Detection:
    cv2 = import_opencv()
    sharp = [level for level in levels if level.zoom[0] * guess.side >= 2 * WINDOW]
    pixels, zoom = sharp[-1] if sharp else levels[0]
    axes = rotation(guess.angle) * search.flip * guess.side / WINDOW
    centre = np.array([guess.x, guess.y])
    to_level = np.column_stack([zoom[:, None] * axes, zoom * centre - 0.5])
    places = cv2.transform(_TILE_PLACES, to_level)
    tiles = cv2.remap(pixels, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    passed = load_cascade(_CASCADES[search.view]).scan(tiles, _TILE_TOPS, 1, _MIN_CONTRAST)
    tile, row, column = passed.reshape(-1, _N_SHIFTS, _N_SHIFTS).nonzero()
    if not len(tile):
        return Detection(guess, search.view, 0)
    shifts = np.column_stack([column, row]) - (_N_SHIFTS - 1) / 2
    x, y = (centre + axes @ np.einsum("hij,hj->i", _TILE_AXES[tile], shifts) / len(tile)).tolist()
    side = guess.side * math.exp(np.log(_ZOOMS[tile]).mean())
    angle = guess.angle + search.flip[0] * float(_ANGLES[tile].mean())
    return Detection(Square(x, y, side, angle), search.view, len(tile), search.mirrored)
