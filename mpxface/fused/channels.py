"""The views of a face that are matched: a filter, a patch size and a search range each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.features import lighting
from mpxface.macropixel.grid import Grid
from mpxface.macropixel.matching import PackedGallery
from mpxface.macropixel.pixels import INT16_PEAK, Pixels, chunks


@dataclass(frozen=True)
class Channel:
    """One way of comparing two faces.

    Attributes
    ----------
    filter : callable
        From `mpxface.features.lighting`.
    patch_size, shift : int
    overhang : int
        How far the outermost patches reach beyond the image.
    prior : float
        The channel's weight until the gallery shows otherwise.
    """

    filter: Callable[[NDArray[Any]], NDArray[np.float32]]
    patch_size: int
    shift: int
    overhang: int
    prior: float

    @property
    def stride(self) -> int:
        """Half a patch: the overlap that costs the kernel least for what it gains."""
        return self.patch_size // 2


CHANNELS = {
    "wide": Channel(lighting.fine_detail, patch_size=6, shift=4, overhang=1, prior=4),
    "detail": Channel(lighting.fine_detail, patch_size=4, shift=2, overhang=0, prior=2),
    "edges": Channel(lighting.horizontal_edges, patch_size=4, shift=2, overhang=0, prior=2),
    "plain": Channel(lighting.relative_brightness, patch_size=4, shift=2, overhang=0, prior=1),
    # Only well-aligned faces gain from this one, so it has to earn its weight.
    "aligned": Channel(lighting.fine_detail, patch_size=4, shift=0, overhang=1, prior=0.01),
}


@dataclass(frozen=True)
class View:
    """A channel applied to images of one shape."""

    name: str
    image_shape: tuple[int, int]
    pad: bool
    mirror: bool

    @property
    def channel(self) -> Channel:
        """The channel's settings."""
        return CHANNELS[self.name]

    @property
    def margin(self) -> int:
        """The pixels added on each side."""
        return self.channel.shift + self.channel.overhang if self.pad else 0

    @property
    def grid(self) -> Grid:
        """The locations in a padded image."""
        height, width = (length + 2 * self.margin for length in self.image_shape)
        channel = self.channel
        return Grid.checked((height, width), channel.patch_size, channel.shift, channel.stride)

    @property
    def copies(self) -> int:
        """How many images each gallery face is matched as."""
        return 2 if self.mirror else 1

    def render(self, levels: NDArray[Any]) -> Pixels:
        """Filter and pad images, rounding to the integers that the kernel matches fastest."""
        pixels = np.empty((len(levels), *self.grid.image_shape), np.int16)
        margins = (0, 0), (self.margin,) * 2, (self.margin,) * 2
        for chunk, rows in chunks(levels, np.float32):
            pixels[rows] = np.pad(np.rint(INT16_PEAK * self.channel.filter(chunk)), margins, "edge")
        return pixels

    def pack(self, levels: NDArray[Any]) -> PackedGallery:
        """Make a gallery with a group for each face."""
        pixels = self.render(levels)
        if self.mirror:
            pixels = np.stack([pixels, pixels[:, :, ::-1]], axis=1).reshape(-1, *pixels.shape[1:])
        return PackedGallery(pixels, self.grid, np.full(len(levels), self.copies))

    def boxes(self) -> NDArray[np.float64]:
        """Return each location's (top, left, bottom, right) in the unpadded image."""
        corners = np.stack(np.meshgrid(*map(self.grid.corners, (0, 1)), indexing="ij"), axis=-1)
        corners -= self.margin
        return np.dstack([corners, corners + self.channel.patch_size]).astype(float)
