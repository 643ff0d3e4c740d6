"""What every loader returns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Faces:
    """Grey images of one size, and who is in each.

    Attributes
    ----------
    images : ndarray of shape (n_images, height, width)
    target : ndarray of shape (n_images,)
        The person in each image.
    source : Path
        The file or folder that they were read from.
    files : tuple of str
        Each image's path within `source`; empty if the images were stored as one array.
    """

    images: NDArray[Any]
    target: NDArray[Any]
    source: Path
    files: tuple[str, ...] = ()

    @property
    def data(self) -> NDArray[Any]:
        """The images as rows of pixels, for estimators that need two dimensions."""
        return self.images.reshape(len(self.images), -1)
