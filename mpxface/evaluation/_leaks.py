"""Find what would falsify an error rate: probes that copy a gallery image, and blank images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.datasets._splits import Split
from mpxface.evaluation._copies import number_photos

_MOST_NAMED = 5


class LeakWarning(UserWarning):
    """Copies of one photo fall on both sides of a split."""


def describe_leaks(
    images: NDArray[Any], labels: NDArray[Any], splits: Sequence[Split], files: Sequence[str] = ()
) -> str | None:
    """Say how many probes are copies of an image in their gallery, or return None if none is."""
    photos, leaks = number_photos(images, labels), []
    for gallery, probes in splits:
        is_copy = np.isin(photos[probes], photos[gallery], kind="table")
        if is_copy.any():
            leaks.append((gallery, np.asarray(probes)[is_copy], is_copy.mean()))
    if not leaks:
        return None
    gallery, copies, _ = leaks[0]
    pair = copies[0], gallery[np.argmax(photos[gallery] == photos[copies[0]])]
    first, second = (_name(number, files) for number in sorted(pair))
    return (
        f"Copies of one photo fall on both sides of {len(leaks)} of {len(splits)} splits, such as "
        f"{first} and {second}. Up to {max(leak[2] for leak in leaks):.1%} of a split's probes are "
        "in its gallery, which flatters every method. Remove the copies."
    )


def describe_blanks(images: NDArray[Any], files: Sequence[str] = ()) -> str | None:
    """Name the images that are all of one shade, or return None if none is."""
    if not len(blanks := np.flatnonzero(images.min(axis=(1, 2)) == images.max(axis=(1, 2)))):
        return None
    names = ", ".join(_name(number, files) for number in blanks[:_MOST_NAMED])
    return (
        f"{len(blanks)} of {len(images)} images {'is' if len(blanks) == 1 else 'are'} blank, all "
        f"of one shade: {names}{' and more' * (len(blanks) > _MOST_NAMED)}. A blank counts as a "
        "face of its person until you remove it."
    )


def _name(number: int, files: Sequence[str]) -> str:
    return files[number] if files else f"image {number + 1}"
