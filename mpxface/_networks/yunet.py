"""Find faces and their landmarks with YuNet: a search at several sizes, then a look at each hit."""

import cmath
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._networks.network import Network
from mpxface._utils.opencv import import_opencv
from mpxface._utils.squares import Square

#: The least score of a face, and the score that a face on its side or its head does not reach.
LEAST_SCORE, CLEAR_SCORE = 0.75, 0.9

_STRIDES = 8, 16, 32
_OUTPUTS = [f"{part}_{stride}" for stride in _STRIDES for part in ("cls", "obj", "bbox", "kps")]
_MIRRORED_LANDMARKS = [1, 0, 2, 4, 3]
# A face at the limit of the network's sight gets a low score, and a turned one a middling score.
_HINT_SCORE, _TURNED_HINT_SCORE, _TURNED_SCORE = 0.15, 0.35, 0.88
_TURNS = 35, -35, 180, 90, -90
# The network finds faces from about 16 pixels high. Where some are small, others may be smaller.
_SMALL_FACE, _LARGEST_FACE = 24, 500
# A photo with this many faces may well have more in the background.
_GROUP_FACES = 3
# The first search is at this share of the photo's pixels, within these bounds.
_SEARCHED_SHARE, _SEARCHED_PIXELS = 0.16, (300_000, 4_000_000)
# A second is of the whole photo at this size, with a margin for a face that overflows the frame.
_WHOLE_SIDE, _WHOLE_MARGIN = 192, 32
# Tiles bound each thread's memory. What is too large for their overlap is found in the whole.
_TILE_SIDE, _TILE_OVERLAP = 1280, 128
_MAX_LOOKS, _SETTLED_DEGREES = 4, 5
# The landmarks follow only three quarters of a head's lean.
_LEAN_GAIN = 1.3


class _Look(NamedTuple):
    side: int
    face_share: float


# A face is told best among its surroundings. But the landmarks of one that is under 180 pixels
# high stay almost level, however it leans.
_CHECKING_LOOK, _LANDMARK_LOOK = _Look(128, 0.5), _Look(224, 0.82)


class Sighting(NamedTuple):
    """A face's square, which is as high as the face, its (5, 2) landmarks, and a score up to 1."""

    square: Square
    landmarks: NDArray[np.float64]
    score: float


class _Pyramid:
    """A photo and its halves, which are made as they are needed. Averaging by two is quick."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self._levels = [pixels]
        self.size = np.array(pixels.shape[1::-1])

    def resized(self, zoom: float) -> NDArray[np.uint8]:
        level, _ = self._level(math.floor(-math.log2(zoom)))
        return import_opencv().resize(level, np.ceil(zoom * self.size).astype(int))

    def cut(self, square: Square, side: int) -> NDArray[np.uint8]:
        level, zoom = self._level(math.ceil(math.log2(square.side / side)))
        moved = Square(zoom * square.x, zoom * square.y, zoom * square.side, square.angle)
        return moved.cut(level, side, on_black=True)

    def _level(self, n_halvings: int) -> tuple[NDArray[np.uint8], float]:
        cv2, levels = import_opencv(), self._levels
        while len(levels) <= n_halvings and min(levels[-1].shape[:2]) > 1:
            levels.append(
                cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )
        n_halvings = min(max(0, n_halvings), len(levels) - 1)
        return levels[n_halvings], 0.5**n_halvings


@dataclass(frozen=True, eq=False)
class YuNet:
    """The detector of Wu, Peng and Yu (2023), on RGB pixels."""

    network: Network

    def find(
        self, pixels: NDArray[np.uint8], reduction: float = 1, is_glance: bool = False
    ) -> list[Sighting]:
        """Search a photo that has been shrunk by `reduction`. A glance misses small faces."""
        n_pixels = math.prod(pixels.shape[:2])
        searched = np.clip(_SEARCHED_SHARE * n_pixels * reduction**2, *_SEARCHED_PIXELS)
        zoom = min(1, math.sqrt((_SEARCHED_PIXELS[0] / 2 if is_glance else searched) / n_pixels))
        photo, whole = _Pyramid(pixels), _WHOLE_SIDE / max(pixels.shape[:2])
        faces = self._confirm(photo, self._scan(photo, zoom), [])
        if zoom * photo.size.min() > _LARGEST_FACE or not faces:
            faces = self._confirm(photo, self._scan(photo, whole, _WHOLE_MARGIN), faces)
        finest = min(1, math.sqrt(_SEARCHED_PIXELS[1] / n_pixels))
        while zoom < 1 and not is_glance:
            if any(zoom * face.square.side < _SMALL_FACE for face in faces):
                zoom = min(1, 2 * zoom)
            elif len(faces) not in range(1, _GROUP_FACES) and finest > 1.2 * zoom:
                zoom = finest
            else:
                break
            faces = self._confirm(photo, self._scan(photo, zoom), faces)
        return faces

    def find_filling(self, pixels: NDArray[np.uint8], square: Square) -> Sighting | None:
        """Return the upright face that about fills a square, if one is seen there."""
        found = self._look(photo := _Pyramid(pixels), square, _CHECKING_LOOK)
        found = found and self._place_landmarks(photo, found)
        return found if found and found.score >= LEAST_SCORE else None

    def _place_landmarks(self, photo: _Pyramid, face: Sighting) -> Sighting:
        """Look at a face enlarged, turning with the head until it is upright."""
        for _ in range(_MAX_LOOKS):
            if not (found := self._look(photo, face.square, _LANDMARK_LOOK)):
                break
            points = found.landmarks @ [1, 1j]
            across, down = points @ [-1, 1, 0, -1, 1], points @ [-1, -1, 0, 1, 1]
            # In a profile the eyes nearly meet, and the way down to the mouth says more.
            angle = math.degrees(cmath.phase(across - 1j * down))
            lean = (angle - face.square.angle + 180) % 360 - 180
            is_settled = abs(lean) < _SETTLED_DEGREES
            square = replace(found.square, angle=face.square.angle + _LEAN_GAIN * lean)
            face = Sighting(square, found.landmarks, max(face.score, found.score))
            if is_settled:
                break
        # The network's errors on a face and on its mirror image partly cancel.
        if twin := self._look(photo, face.square, _LANDMARK_LOOK, mirrored=True):
            return face._replace(landmarks=(face.landmarks + twin.landmarks) / 2)
        return face

    def _look(
        self, photo: _Pyramid, guess: Square, how: _Look, mirrored: bool = False
    ) -> Sighting | None:
        """Run the network on a square alone, and return any face in the middle of it."""
        view = replace(guess, side=guess.side / how.face_share)
        middle = Square(how.side / 2, how.side / 2, how.face_share * how.side)
        cut = photo.cut(view, how.side)
        for square, landmarks, score in self._run(cut[:, ::-1] if mirrored else cut):
            if mirrored:
                square = replace(square, x=how.side - square.x)
                landmarks = landmarks[_MIRRORED_LANDMARKS] * (-1, 1) + (how.side, 0)
            if square.distance(middle) < 0.35 and square.side > 0.4 * middle.side:
                x, y = view.locate((square.x, square.y), how.side).tolist()
                found = Square(x, y, square.side * view.side / how.side, view.angle)
                return Sighting(found, view.locate(landmarks, how.side), score)
        return None

    def _confirm(
        self, photo: _Pyramid, hints: list[Sighting], faces: list[Sighting]
    ) -> list[Sighting]:
        """Return the faces, and those hints at others that a close look bears out."""
        for hint in hints:
            if any(_is_same(hint, face) for face in faces):
                continue
            found = self._look(photo, hint.square, _CHECKING_LOOK)
            for angle in _TURNS if hint.score > _TURNED_HINT_SCORE else ():
                if found and found.score >= CLEAR_SCORE:
                    break
                turned = self._look(photo, replace(hint.square, angle=angle), _CHECKING_LOOK)
                if turned and turned.score > max(_TURNED_SCORE, found.score + 0.02 if found else 0):
                    found = turned
            if found and found.score >= LEAST_SCORE:
                found = self._place_landmarks(photo, found)
                if all(found.score > face.score for face in faces if _is_same(found, face)):
                    faces = [face for face in faces if not _is_same(found, face)] + [found]
        return faces

    def _scan(self, photo: _Pyramid, zoom: float, margin: int = 0) -> list[Sighting]:
        """Return what the network sees in a resized photo, best first, in the photo's pixels."""
        level = photo.resized(zoom)
        scale = photo.size / level.shape[1::-1]
        level = np.pad(level, [(margin, margin), (margin, margin), (0, 0)]) if margin else level
        hints = []
        for rows, columns in itertools.product(*map(_tiles, level.shape[:2])):
            corner = np.array([columns.start, rows.start]) - margin
            for square, landmarks, score in self._run(level[rows, columns]):
                x, y = (scale * (corner + np.array([square.x, square.y]))).tolist()
                hints.append(
                    Sighting(
                        Square(x, y, square.side * scale.max()), scale * (corner + landmarks), score
                    )
                )
        return sorted(hints, key=lambda hint: -hint.score)

    def _run(self, image: NDArray[np.uint8]) -> list[Sighting]:
        """Decode the network's outputs, which hold a guess for each cell of three grids."""
        cv2, (height, width) = import_opencv(), image.shape[:2]
        padded = cv2.copyMakeBorder(image, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT)
        outputs = self.network.run(padded[..., ::-1], _OUTPUTS)
        tables = []
        for stride, parts in zip(_STRIDES, itertools.batched(outputs, 4, strict=True), strict=True):
            is_face, is_object, boxes, points = (part[0] for part in parts)
            squared = (is_face * is_object).ravel()
            (cells,) = np.nonzero(squared > _HINT_SCORE**2)
            corners = np.column_stack(np.divmod(cells, padded.shape[1] // stride)[::-1])
            places = np.hstack([boxes[cells, :2], points[cells]]) + np.tile(corners, 6)
            sides = np.exp(boxes[cells, 2:])
            tables.append(
                np.column_stack([np.sqrt(squared[cells]), stride * sides, stride * places])
            )
        scores, sizes, centres, landmarks = np.split(np.vstack(tables), [1, 3, 5], axis=1)
        kept = cv2.dnn.NMSBoxes(np.hstack([centres - sizes / 2, sizes]), scores.ravel(), 0, 0.3)
        return [
            Sighting(
                Square(*np.append(centres[n], sizes[n].max()).tolist()),
                landmarks[n].reshape(5, 2),
                scores[n].item(),
            )
            for n in kept
        ]


def _is_same(first: Sighting, second: Sighting) -> bool:
    """Tell whether one lies on the other. A far smaller face may be seen past someone's cheek."""
    smaller, larger = sorted([first.square.side, second.square.side])
    return first.square.distance(second.square) < (0.35 if 2 * smaller > larger else 0.25)


def _tiles(length: int) -> Iterator[slice]:
    n_tiles = max(1, math.ceil((length - _TILE_OVERLAP) / (_TILE_SIDE - _TILE_OVERLAP)))
    side = math.ceil((length + (n_tiles - 1) * _TILE_OVERLAP) / n_tiles)
    for start in np.linspace(0, length - side, n_tiles).astype(int).tolist():
        yield slice(start, start + side)
