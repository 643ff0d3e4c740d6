"""Read a data set from image files."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._io.decoding import Photo, decode_grey, open_image
from mpxface._utils.grey import resize
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.validation import check_face_shape, check_pixels, describe_shape
from mpxface.datasets._faces import Faces
from mpxface.datasets._labels import open_labelled
from mpxface.exceptions import InputError


def read_image_files(
    path: Path,
    image_shape: tuple[int, int] | None,
    smoothing: str,
    person_pattern: str | None = None,
    progress: ProgressCallback | None = None,
) -> Faces:
    """Read a folder or an archive in the natural order of its file names, or a list in its own."""
    with open_labelled(path, person_pattern) as labelled:
        if len({each.photo.file for each in labelled}) < len(labelled):
            raise InputError(
                f"{path} lists several faces of one photo. Give `detect=True` to find them."
            )
        meter = Meter(progress, "Reading images", len(labelled))
        images = {}
        for each in labelled:
            images[each.rank] = _read(each.photo, image_shape, smoothing)
            meter.advance(1)

    labelled.sort(key=lambda each: each.rank)
    for each in labelled:
        if images[each.rank].shape != images[0].shape:
            raise InputError(
                f"The images in {path} differ in size: {labelled[0].name} is "
                f"{describe_shape(images[0].shape)} and {each.name} is "
                f"{describe_shape(images[each.rank].shape)}. Give one size, such as "
                "`image_shape=(32, 32)`."
            )
    stack = np.stack([images[each.rank] for each in labelled])
    check_pixels(stack)
    people = np.array([each.person for each in labelled])
    return Faces(stack, people, path, tuple(each.name for each in labelled))


def _read(photo: Photo, image_shape: tuple[int, int] | None, smoothing: str) -> NDArray[Any]:
    with open_image(photo) as image:
        if image_shape is None:
            check_face_shape((image.height, image.width), photo.file)
        return resize(decode_grey(image), image_shape, smoothing)
