"""Find probes that are copies of a gallery image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface.datasets.copies import find_originals
from mpxface.datasets.splits import Split


class LeakWarning(UserWarning):
    """Identical images fall on both sides of a split."""


def describe_leaks(
    images: NDArray[Any], splits: Sequence[Split], files: Sequence[str] = ()
) -> str | None:
    """Say how many probes equal an image in their gallery, or return None if none does."""
    originals, leaks = find_originals(images), []
    for gallery, probes in splits:
        is_copy = np.isin(originals[probes], originals[gallery], kind="table")
        if is_copy.any():
            leaks.append((gallery, np.asarray(probes)[is_copy], is_copy.mean()))
    if not leaks:
        return None
    gallery, copies, _ = leaks[0]
    pair = copies[0], gallery[np.argmax(originals[gallery] == originals[copies[0]])]
    first, second = (files[n] if files else f"image {n + 1}" for n in sorted(pair))
    return (
        f"Identical images fall on both sides of {len(leaks)} of {len(splits)} splits, such as "
        f"{first} and {second}. Up to {max(leak[2] for leak in leaks):.1%} of a split's probes are "
        "in its gallery, which flatters every method. Remove the copies."
    )
