"""The views of a face that are matched: a filter, a patch size and a search range each."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._estimators.macropixel.grid import Grid
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.pixels import INT16_PEAK, Pixels, chunks
from mpxface._utils.grey import lift_to_zero, resample_stack, resize, to_grey_levels
from mpxface._utils.validation import describe_shape
from mpxface.exceptions import InputError
from mpxface.features._lighting import band_pass

_SMALLEST_SIDE = 6


@dataclass(frozen=True)
class Channel:
    """One way of comparing two faces.

    Attributes
    ----------
    filter : callable
        From `mpxface.features._lighting.band_pass`.
    patch_size, shift : int
    overhang : int
        How far the outermost patches reach beyond the image.
    max_pixels : int
        Larger images are shrunk to about this size, which sets how much of a face a patch covers.
    prior : float
        The channel's weight until the gallery shows otherwise.
    """

    filter: Callable[[NDArray[Any]], NDArray[np.float32]]
    patch_size: int
    shift: int
    overhang: int
    max_pixels: int
    prior: float

    @property
    def stride(self) -> int:
        """Half a patch: the overlap that costs the kernel least for what it gains."""
        return self.patch_size // 2


_SMALL, _LARGE = 32 * 32, 64 * 64

#: The channel without shifts, and the one that casts no votes; see `pooling` and `regression`.
ALIGNED, POOLED = "aligned", "pooled"

CHANNELS = {
    "wide": Channel(band_pass.fine_detail, 6, 4, overhang=1, max_pixels=_SMALL, prior=4),
    "texture": Channel(band_pass.fine_detail, 6, 4, overhang=1, max_pixels=_LARGE, prior=4),
    "detail": Channel(band_pass.fine_detail, 4, 2, overhang=0, max_pixels=_LARGE, prior=2),
    "edges": Channel(band_pass.horizontal_edges, 4, 2, overhang=1, max_pixels=_SMALL, prior=2),
    "plain": Channel(band_pass.relative_brightness, 4, 1, overhang=0, max_pixels=_SMALL, prior=1),
    # Only well-aligned faces gain from this one, so it has to earn its weight.
    ALIGNED: Channel(band_pass.fine_detail, 4, 0, overhang=1, max_pixels=_LARGE, prior=0.01),
}
#: Every channel's weight until the gallery shows otherwise.
PRIORS = {name: channel.prior for name, channel in CHANNELS.items()} | {POOLED: 2}


@dataclass(frozen=True)
class View:
    """A channel, and the shape to which it brings images."""

    name: str
    image_shape: tuple[int, int]
    pad: bool
    mirror: bool

    @property
    def channel(self) -> Channel:
        """The channel's settings."""
        return CHANNELS[self.name]

    @property
    def shift(self) -> int:
        """The channel's shift, but no more than a fifth of a thumbnail."""
        return min(self.channel.shift, max(self.image_shape) // 5)

    @property
    def margin(self) -> int:
        """The pixels added on each side."""
        return self.shift + self.channel.overhang if self.pad else 0

    @property
    def grid(self) -> Grid:
        """The locations in a padded image."""
        height, width = (length + 2 * self.margin for length in self.image_shape)
        channel = self.channel
        return Grid.checked((height, width), channel.patch_size, self.shift, channel.stride)

    @property
    def copies(self) -> int:
        """How many images each gallery face is matched as."""
        return 2 if self.mirror else 1

    def render(self, levels: NDArray[Any]) -> Pixels:
        """Filter and pad images, rounding to the integers that the kernel matches fastest."""
        pixels = np.empty((len(levels), *self.grid.image_shape), np.int16)
        margins = (0, 0), (self.margin,) * 2, (self.margin,) * 2
        for chunk, rows in chunks(levels, levels.dtype):
            if chunk.shape[1:] != self.image_shape:
                chunk = lift_to_zero(resample_stack(chunk, self.image_shape))
            filtered = self.channel.filter(chunk)
            pixels[rows] = np.pad(np.rint(INT16_PEAK * filtered), margins, "edge")
        return pixels

    def pack(self, levels: NDArray[Any]) -> PackedGallery:
        """Make a gallery with a group for each face: itself, then any mirror image."""
        pixels = self.render(levels)
        if self.mirror:
            pixels = np.stack([pixels, pixels[:, :, ::-1]], axis=1).reshape(-1, *pixels.shape[1:])
        return PackedGallery(pixels, self.grid, np.full(len(levels), self.copies))

    def boxes(self, image_shape: tuple[int, int]) -> NDArray[np.float64]:
        """Return each location's (top, left, bottom, right) in an image of the given shape."""
        zoom = np.divide(image_shape, self.image_shape)
        return np.tile(zoom, 2) * (self.grid.boxes() - self.margin)


def make_views(
    names: Collection[str], image_shape: tuple[int, int], *, shrink: bool, pad: bool, mirror: bool
) -> list[View]:
    """Set channels up for images of one shape."""
    if min(image_shape) < _SMALLEST_SIDE:
        raise InputError(
            f"Images {describe_shape(image_shape)} are too small for the patches, which need "
            f"{_SMALLEST_SIDE} pixels each way."
        )
    n_pixels = math.prod(image_shape)
    # Unless shrinking sets the two well apart, "texture" would only repeat "wide".
    is_repeat = len(set(names) - {POOLED}) > 1 and (n_pixels < 2 * _SMALL or not shrink)
    views = []
    for name, channel in CHANNELS.items():
        if name in names and not (name == "texture" and is_repeat):
            shape = _shrunk(image_shape, channel.max_pixels) if shrink else image_shape
            views.append(View(name, shape, pad, mirror))
    return views


def kept_shape(
    views: Collection[View], is_pooled: bool, image_shape: tuple[int, int]
) -> tuple[int, int]:
    """Return the shape at which faces are kept, from which every channel's can be made."""
    return max([view.image_shape for view in views] + [_shrunk(image_shape, _LARGE)] * is_pooled)


def _shrunk(image_shape: tuple[int, int], max_pixels: int) -> tuple[int, int]:
    zoom = min(1, math.sqrt(max_pixels / math.prod(image_shape)))
    height, width = (max(_SMALLEST_SIDE, round(zoom * side)) for side in image_shape)
    return height, width


def to_levels(images: NDArray[Any], image_shape: tuple[int, int]) -> NDArray[Any]:
    """Return a stack of non-negative grey levels of the given shape."""
    if images.shape[1:] == image_shape:
        return lift_to_zero(to_grey_levels(images))
    return lift_to_zero(np.stack([resize(image, image_shape) for image in images]))
