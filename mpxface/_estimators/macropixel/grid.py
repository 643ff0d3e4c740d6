"""Where a probe's patches lie."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.validation import check_extent, check_integer, describe_shape
from mpxface.exceptions import InputError


@dataclass(frozen=True)
class Grid:
    """The locations of the probe patches in an image, numbered row by row."""

    image_shape: tuple[int, int]
    patch_size: int
    shift: int
    stride: tuple[int, int]

    @classmethod
    def checked(
        cls,
        image_shape: tuple[int, int],
        patch_size: int,
        shift: int,
        stride: int | tuple[int, int],
    ) -> Self:
        """Make a grid from a user's parameters, or raise if it has no location."""
        patch_size = check_integer("patch_size", patch_size, 1)
        shift = check_integer("shift", shift, 0)
        strides = check_extent("stride", stride)
        if min(image_shape) < patch_size + 2 * shift:
            raise InputError(
                f"Images {describe_shape(image_shape)} are too small for patch_size={patch_size} "
                f"and shift={shift}, which need {patch_size + 2 * shift} pixels each way. Use "
                "larger images, or a smaller patch or shift."
            )
        # Any stride beyond the image means one location, so this changes nothing but the range.
        rows, columns = map(min, strides, image_shape, strict=True)
        return cls(image_shape, patch_size, shift, (rows, columns))

    def corners(self, axis: int) -> range:
        """Return where the probe patches start along one axis."""
        last = self.image_shape[axis] - self.shift - self.patch_size
        return range(self.shift, last + 1, self.stride[axis])

    def boxes(self) -> NDArray[np.int64]:
        """Return each location's (top, left, bottom, right), by row and column of locations."""
        corners = np.stack(np.meshgrid(*map(self.corners, (0, 1)), indexing="ij"), axis=-1)
        return np.dstack([corners, corners + self.patch_size])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns of locations."""
        return len(self.corners(0)), len(self.corners(1))

    @property
    def n_locations(self) -> int:
        """The number of locations."""
        return math.prod(self.shape)

    @property
    def n_shifts(self) -> int:
        """The number of patches per gallery image that one probe patch is compared with."""
        return (2 * self.shift + 1) ** 2

    def __str__(self) -> str:
        return (
            f"images {describe_shape(self.image_shape)} with patch_size={self.patch_size}, "
            f"shift={self.shift} and stride={self.stride}"
        )
