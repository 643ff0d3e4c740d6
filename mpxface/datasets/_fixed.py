"""Join a gallery and probes that were loaded apart."""

import numpy as np

from mpxface._utils.grey import to_grey_levels
from mpxface._utils.validation import describe_shape
from mpxface.datasets._copies import find_originals
from mpxface.datasets._faces import Faces
from mpxface.datasets._protocols import by_gallery_size
from mpxface.datasets._splits import Split
from mpxface.exceptions import InputError


def fixed_split(gallery: Faces, probes: Faces) -> tuple[Faces, dict[int, list[Split]]]:
    """Make one data set of two, and the split that parts it again.

    Parameters
    ----------
    gallery, probes : Faces
        Images of one size. Everyone among the probes must be in the gallery, and no probe may equal
        a gallery image.

    Returns
    -------
    faces : Faces
        With the gallery's `source`.
    splits : dict of int to list of Split
        As from `protocol_splits`.
    """
    stacks = [gallery.images, probes.images]
    if stacks[0].shape[1:] != stacks[1].shape[1:]:
        raise InputError(
            f"The gallery's images are {describe_shape(stacks[0].shape[1:])} and the probes "
            f"{describe_shape(stacks[1].shape[1:])}. Load both with one size, such as "
            "`image_shape=(32, 32)`."
        )
    images = np.concatenate([to_grey_levels(stack) for stack in stacks])
    split = Split(*np.split(np.arange(len(images)), [len(gallery.images)]))
    if len(copies := np.flatnonzero(find_originals(images)[split.probes] < len(split.gallery))):
        name = probes.files[copies[0]] if probes.files else f"number {copies[0] + 1}"
        raise InputError(f"The probe {name} is also in the gallery. Take it out of one of them.")
    target = np.concatenate([gallery.target.astype(str), probes.target.astype(str)])
    files = gallery.files + probes.files if gallery.files and probes.files else ()
    return Faces(images, target, gallery.source, files), by_gallery_size(target, [split])
