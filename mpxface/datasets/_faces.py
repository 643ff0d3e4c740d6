"""What every loader returns."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.sampling import place_within_people
from mpxface._utils.validation import check_integer
from mpxface.exceptions import InputError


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
    aligned : ndarray of shape (n_images, 112, 112, 3), or None
        If YuNet found the faces and they were not resized: each in colour, as SFace takes it.
    """

    images: NDArray[Any]
    target: NDArray[Any]
    source: Path
    files: tuple[str, ...] = ()
    aligned: NDArray[np.uint8] | None = None

    @property
    def are_embeddings(self) -> bool:
        """Whether `images` holds a network's embeddings, with the shape (n_images, 1, length)."""
        return self.images.shape[1] == 1 and self.images.dtype.kind == "f" and not self.files

    @property
    def data(self) -> NDArray[Any]:
        """The images as rows of pixels, for estimators that need two dimensions."""
        return self.images.reshape(len(self.images), -1)

    def first_people(self, n_people: int) -> Faces:
        """Keep only the people who come first.

        Parameters
        ----------
        n_people : int

        Returns
        -------
        Faces
        """
        people = list(dict.fromkeys(self.target.tolist()))
        n_people = check_integer("The number of people", n_people, 1, len(people))
        return self._keep(np.isin(self.target, people[:n_people]))

    def every(self, step: int) -> Faces:
        """Keep each person's first image, and every `step`-th after it.

        Parameters
        ----------
        step : int

        Returns
        -------
        Faces
        """
        return self._keep(place_within_people(self.target) % check_integer("step", step, 1) == 0)

    def with_at_least(self, n_images: int) -> Faces:
        """Keep only the people who have this many images.

        Parameters
        ----------
        n_images : int

        Returns
        -------
        Faces
        """
        kept = has_enough(self.target, n_images)
        return self if kept.all() else self._keep(kept)

    def _keep(self, kept: NDArray[np.bool_]) -> Faces:
        files = tuple(itertools.compress(self.files, kept))
        aligned = None if self.aligned is None else self.aligned[kept]
        return Faces(self.images[kept], self.target[kept], self.source, files, aligned)


def has_enough(people: ArrayLike, n_images: int) -> NDArray[np.bool_]:
    """Tell for each image whether its person has this many, and raise if nobody has."""
    _, numbers, counts = np.unique(people, return_inverse=True, return_counts=True)
    if check_integer("min_photos", n_images, 1) > counts.max():
        raise InputError(f"Nobody has {n_images} photos. The most is {counts.max()}.")
    return counts[numbers] >= n_images
