"""Distort the probes of some splits, or chosen images of each person."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._utils.sampling import place_within_people
from mpxface._utils.validation import check_integer
from mpxface.datasets import Faces, Split
from mpxface.features import Distortion


def distort(
    faces: Faces,
    splits: Mapping[int, Sequence[Split]],
    distortions: Iterable[Distortion],
    numbers: Iterable[int] | None = None,
) -> tuple[NDArray[np.uint8], NDArray[Any], dict[int, list[Split]]]:
    """Return the images, labels and splits with which `evaluate` measures a distortion's effect.

    Parameters
    ----------
    faces : Faces
    splits : dict of int to list of Split
        As from `mpxface.datasets.make_splits`.
    distortions : iterable of Distortion
        They are applied in turn.
    numbers : iterable of int, optional
        Distort these images of each person, counting from 1, whichever side of a split they fall
        on. By default every probe is distorted, and no gallery image.

    Returns
    -------
    X : ndarray of shape (2 * n_images, height, width)
        The 8-bit images, and then their distorted copies.
    y : ndarray of shape (2 * n_images,)
    splits : dict of int to list of Split
    """
    # This puts the clean images in the same units as the others.
    clean = distorted = Distortion("mouth", 0).fit_transform(faces.images)
    for distortion in distortions:
        distorted = clone(distortion).fit_transform(distorted)
    n_images = len(clean)
    in_gallery, as_probe = np.arange(n_images), np.arange(n_images) + n_images
    if numbers is not None:
        places = 1 + place_within_people(faces.target)
        chosen = [check_integer("An image's number", n, 1, int(places.max())) for n in numbers]
        in_gallery = as_probe = np.where(np.isin(places, chosen), as_probe, in_gallery)
    moved = {
        size: [Split(in_gallery[gallery], as_probe[probes]) for gallery, probes in each]
        for size, each in splits.items()
    }
    return np.concatenate([clean, distorted]), np.tile(faces.target, 2), moved
