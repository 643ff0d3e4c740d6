"""The fixed splits that papers prescribe."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface.datasets.splits import Split
from mpxface.exceptions import InputError
from mpxface.sampling import rank_within_people
from mpxface.validation import check_choice, check_labels

_N_FOLDS = 10

# Takes each image's place among its person's, and the fewest images that anyone has.
_Protocol = Callable[[NDArray[np.intp], int], Iterator[Split]]


def _ten_fold(places: NDArray[np.intp], _: int) -> Iterator[Split]:
    for fold in range(_N_FOLDS):
        # 0 for the probes, and 1 for the development images, which go unused.
        turns = (places - fold) % _N_FOLDS
        yield Split(np.flatnonzero(turns > 1), np.flatnonzero(turns == 0))


def _one_image(places: NDArray[np.intp], fewest: int) -> Iterator[Split]:
    for place in range(fewest):
        yield Split(np.flatnonzero(places == place), np.flatnonzero(places != place))


# Each with the images that it needs of everyone.
_PROTOCOLS: dict[str, tuple[_Protocol, int]] = {
    "ten-fold": (_ten_fold, _N_FOLDS),
    "one-image": (_one_image, 2),
}


def protocol_splits(y: ArrayLike, protocol: str) -> dict[int, list[Split]]:
    """Make a paper's splits, numbering each person's images from 0 in the order that they come.

    Parameters
    ----------
    y : array-like of shape (n_images,)
        Who is in each image.
    protocol : {"ten-fold", "one-image"}
        Both are Lenc and Král's. Fold f of "ten-fold" tests the images whose number ends in f,
        sets the next ones aside for development, and enrolls the rest. "one-image" enrolls image 0
        of everyone and tests all others, then image 1, and so on while everyone has one.

    Returns
    -------
    dict of int to list of Split
        As from `make_splits`, with one key: the fewest gallery images that anyone has in a split.

    Examples
    --------
    >>> protocol_splits(list("aabb"), "one-image")[1][0]
    Split(gallery=array([0, 2]), probes=array([1, 3]))
    """
    check_choice("protocol", protocol, tuple(_PROTOCOLS))
    make, needed = _PROTOCOLS[protocol]
    names, people, counts = np.unique(check_labels(y), return_inverse=True, return_counts=True)
    if counts.min() < needed:
        raise InputError(
            f"The {protocol} protocol needs {needed} images of everyone, and person "
            f"'{names[counts.argmin()]}' has only {counts.min()}. Use random splits."
        )
    splits = list(
        make(rank_within_people(people, np.arange(len(people), dtype=float)), counts.min())
    )
    return {int(min(np.bincount(people[gallery]).min() for gallery, _ in splits)): splits}
