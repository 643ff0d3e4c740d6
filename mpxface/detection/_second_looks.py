"""Find faces in a photo that is dark, or that lies on its side without a tag that says so."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.opencv import import_opencv
from mpxface._utils.squares import Square, rotation
from mpxface.detection._cascade_search import Detection
from mpxface.detection._detectors import Detector

# A second look must find more than the first needs to, since it is four more chances to err.
_LEAST_ON_SECOND_LOOK, _LEAST_GAIN_IN_STRENGTH = 2, 1.5
_GLANCE_PIXELS = 400_000

# A photo that spans fewer grey levels is stretched before it is searched.
_LEAST_RANGE, _MAX_GAIN = 128, 16
_SAMPLED_PIXELS = 2**16
# Where a lamp or a window keeps that from happening, the shadows alone are lifted.
_SHADOW_LEVEL, _LEAST_SHADOW_SHARE, _DARK_SHARE = 42, 0.05, 0.5


class _Viewing(NamedTuple):
    """A way to look at a photo: with its shadows lifted or not, and turned anticlockwise."""

    is_lifted: bool
    quarter_turns: int

    def of(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        lit = stretch(pixels, 0, _SHADOW_LEVEL) if self.is_lifted else pixels
        return np.ascontiguousarray(np.rot90(lit, self.quarter_turns))


def search(
    pixels: NDArray[np.uint8], detector: Detector, reduction: float
) -> tuple[list[Detection], NDArray[np.uint8]]:
    """Return a photo's faces, and its pixels as they should be cut: brightened if it is dark."""
    step = math.ceil(math.sqrt(pixels.size / _SAMPLED_PIXELS))
    sample = np.ascontiguousarray(pixels[::step, ::step])
    if (highest := int(sample.max())) - (lowest := int(sample.min())) < _LEAST_RANGE:
        pixels, sample = (stretch(each, lowest, highest) for each in (pixels, sample))
    faces = detector.detect(pixels, reduction, False)
    if any(face.is_clear for face in faces):
        return faces, pixels
    small = _shrink(pixels)
    strength, view = max(
        (_strength(detector.detect(v.of(small), 1, True)), v) for v in _views(sample)
    )
    if strength < max(_LEAST_ON_SECOND_LOOK, _LEAST_GAIN_IN_STRENGTH * _strength(faces)):
        return faces, pixels
    found = [
        _turn_back(face, view, pixels.shape)
        for face in detector.detect(view.of(pixels), reduction, False)
    ]
    if not view.quarter_turns:
        # Lifting the shadows has burnt out the faces that were in the light.
        found += [f for f in faces if all(f.square.distance(g.square) > 0.6 for g in found)]
    return sorted(found, key=lambda face: -face.square.side) or faces, pixels


def _views(sample: NDArray[np.uint8]) -> Iterator[_Viewing]:
    yield from (_Viewing(False, turns) for turns in (1, 2, 3))
    if (shadow := np.mean(sample < _SHADOW_LEVEL)) > _LEAST_SHADOW_SHARE:
        yield from (_Viewing(True, turns) for turns in range(4 if shadow > _DARK_SHARE else 1))


def _strength(faces: Sequence[Detection]) -> float:
    return max((face.strength for face in faces), default=0)


def stretch(pixels: NDArray[np.uint8], black: int, white: int) -> NDArray[np.uint8]:
    """Spread a range of grey levels over all of them, or as far as noise allows."""
    gain = min(_MAX_GAIN, 255 / max(1, white - black))
    table = np.rint((np.arange(256) - black) * gain).clip(0, 255).astype(np.uint8)
    return import_opencv().LUT(pixels, table)


def _shrink(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    cv2 = import_opencv()
    factor = min(
        math.ceil(math.sqrt(math.prod(pixels.shape[:2]) / _GLANCE_PIXELS)), *pixels.shape[:2]
    )
    # Averaging is far faster by a whole factor.
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def _turn_back(face: Detection, view: _Viewing, shape: tuple[int, ...]) -> Detection:
    """Express a face that was found in a view in the photo's own coordinates."""
    turn = (0, 90, 180, -90)[view.quarter_turns]
    middle = np.array(shape[1::-1]) / 2

    def to_photo(points: ArrayLike) -> NDArray[np.float64]:
        return (
            middle + np.subtract(points, middle[::-1] if turn % 180 else middle) @ rotation(turn).T
        )

    x, y = to_photo([face.square.x, face.square.y]).tolist()
    return face._replace(
        square=Square(x, y, face.square.side, face.square.angle + turn),
        turn=face.turn + turn,
        landmarks=None if face.landmarks is None else to_photo(face.landmarks),
    )
