"""Disturb faces in known ways, to see how a method copes."""

import zlib
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.utils.validation import check_is_fitted

from mpxface._utils.validation import check_choice, check_real, check_seed
from mpxface.base import auto_init
from mpxface.features._base import Correction, ImageTransformer

Image = NDArray[Any]
Random = np.random.RandomState
Places = NDArray[np.complex128]

# A share of the height, between where eyes lie in a tight crop and in a whole head.
_EYE_LEVEL = 0.35


def _noise(image: Image, density: float, random: Random) -> Image:
    draws = random.random_sample(image.shape)
    return np.where(draws < density, 255 * (draws < density / 2), image)


def _resample(image: Image, source: Callable[[Places], Places]) -> Image:
    """Fill each pixel from a place that depends on its own, both as x + iy from the centre."""
    down, across = np.ogrid[: image.shape[0], : image.shape[1]]
    centre = complex(image.shape[1] - 1, image.shape[0] - 1) / 2
    places = source(across + 1j * down - centre) + centre
    return ndimage.map_coordinates(
        image, [places.imag, places.real], float, order=1, mode="nearest"
    )


def _barrel(image: Image, strength: float, _: Random) -> Image:
    return _resample(image, lambda z: z * (1 + strength * np.abs(z / (z[0, 0] or 1)) ** 2))


def _warp(image: Image, share: float, random: Random) -> Image:
    (height, width), phases = image.shape, random.uniform(0, 2 * np.pi, 2)

    def source(z: Places) -> Places:
        waves = np.sin(
            2 * np.pi * np.array([z.imag / height, z.real / width]) + phases[:, None, None]
        )
        return z + share * width * (waves[0] + 1j * waves[1])

    return _resample(image, source)


def _translation(image: Image, share: float, random: Random) -> Image:
    step = share * image.shape[1] * np.exp(2j * np.pi * random.random_sample())
    return _resample(image, lambda z: z + step)


def _rotation(image: Image, degrees: float, random: Random) -> Image:
    turn = np.exp(1j * np.radians(degrees) * random.choice([-1, 1]))
    return _resample(image, lambda z: z * turn)


def _cover(image: Image, top: float, share: float) -> Image:
    first, covered = round(max(top, 0) * len(image)), image.copy()
    covered[first : first + round(share * len(image))] = 0
    return covered


class _Kind(NamedTuple):
    apply: Callable[[Image, float, Random], Image]
    usual: float
    most: float = 1


#: Each kind of distortion, with its default and greatest strengths.
DISTORTIONS = {
    "noise": _Kind(_noise, 0.02),
    "barrel": _Kind(_barrel, 0.2),
    "pincushion": _Kind(lambda image, strength, random: _barrel(image, -strength, random), 0.2),
    "warp": _Kind(_warp, 0.03),
    "translation": _Kind(_translation, 0.05),
    "rotation": _Kind(_rotation, 5, 180),
    "eyes": _Kind(lambda image, share, _: _cover(image, _EYE_LEVEL - share / 2, share), 0.3),
    "mouth": _Kind(lambda image, share, _: _cover(image, 1 - share, share), 0.35),
}


@auto_init
class Distortion(ImageTransformer):
    """Add noise to each image, warp it, or cover a part of it.

    What is random follows from the seed and the image itself, so it does not depend on the batch.
    Warps are bilinear, with the edge repeated. ``docs/robustness.md`` defines each kind.

    Parameters
    ----------
    kind : str, default="noise"
        Or "barrel", "pincushion", "warp", "translation", "rotation", "eyes" or "mouth".
    strength : float, optional
        Degrees for "rotation", and otherwise from 0 to 1. Each kind has a default.
    random_state : int, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    strength_ : float
    image_shape_ : (int, int)
    n_features_in_ : int

    Examples
    --------
    >>> Distortion("mouth", 0.5).fit_transform([[9, 9, 9, 9]])
    array([[9, 9, 0, 0]], dtype=uint8)
    """

    kind: str = "noise"
    strength: float | None = None
    _: KW_ONLY
    random_state: int = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    @property
    def strength_(self) -> float:
        """The strength that is used."""
        check_is_fitted(self)
        return self._strength()

    def _strength(self) -> float:
        check_choice("kind", self.kind, tuple(DISTORTIONS))
        _, usual, most = DISTORTIONS[self.kind]
        return check_real(
            f"The strength of {self.kind}",
            usual if self.strength is None else self.strength,
            0,
            most,
        )

    def _correction(self) -> Correction:
        strength = self._strength()
        seed = check_seed(self.random_state)

        def correct(levels: NDArray[Any], out: NDArray[np.uint8]) -> None:
            out[:], random = np.rint(levels), Random()
            for image, rounded in zip(levels, out, strict=True):
                random.seed([seed, zlib.crc32(rounded)])
                rounded[:] = np.rint(DISTORTIONS[self.kind].apply(image, strength, random))

        return correct


def shifted_copies(images: NDArray[Any], shift: int) -> NDArray[Any]:
    """Replace each image by its (2 * shift + 1) ** 2 shifts, row by row, repeating its edges."""
    padded = np.pad(images, [(0, 0), (shift, shift), (shift, shift)], "edge")
    shape = images.shape[1:]
    return sliding_window_view(padded, shape, axis=(1, 2)).reshape(-1, *shape)
