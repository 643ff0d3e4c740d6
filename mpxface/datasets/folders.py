"""Read faces from image files: a folder per person, or a benchmark's file names."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mpxface.datasets.faces import Faces
from mpxface.datasets.images import IMAGE_SUFFIXES, decode_grey, open_image, resize
from mpxface.datasets.registry import REGISTRY
from mpxface.datasets.trees import natural_order, open_tree
from mpxface.exceptions import InputError
from mpxface.progress import Meter, ProgressCallback
from mpxface.validation import check_face_shape, check_finite, describe_shape

# Extended Yale B comes with unlit frames and with frames that its makers marked as bad.
_NOT_FACES = re.compile(r"yaleB\d\d_P\d\d(_Ambient\.|.*\.bad$)")
_SUBSET_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}


def read_image_files(
    path: Path,
    image_shape: tuple[int, int] | None,
    person_pattern: str | None = None,
    progress: ProgressCallback | None = None,
) -> Faces:
    """Read a folder or an archive, in the natural order of its file names."""
    images = {}
    with open_tree(path) as tree:
        meter = Meter(progress, "Reading images", len(tree))
        for name, opener in tree.items():
            # The Yale download holds one photo twice, with and without ".gif".
            is_copy = name.suffix == ".gif" and name.with_suffix("") in tree
            if not is_copy and not _NOT_FACES.match(name.name):
                image = _read_if_image(opener, f"{path}/{name}", image_shape)
                if image is not None:
                    images[name] = image
            meter.advance(1)
    if not images:
        raise InputError(f"{path} holds no images. Expected a folder of photos for each person.")

    names = sorted(images, key=natural_order)
    people = _by_pattern(names, person_pattern) if person_pattern else _find_people(names, path)
    if not people:
        raise InputError(f"No image in {path} is named as this data set's files are.")
    if strays := [name for name in names if name not in people]:
        warnings.warn(
            f"Skipped {len(strays)} image(s) in {path} that belong to no person, such as "
            f"{strays[0]}.",
            stacklevel=2,
        )
    first, *others = people
    for name in others:
        if images[name].shape != images[first].shape:
            raise InputError(
                f"The images in {path} differ in size: {first} is "
                f"{describe_shape(images[first].shape)} and {name} is "
                f"{describe_shape(images[name].shape)}. Give one size, such as --size 32x32."
            )
    stack = np.stack([images[name] for name in people])
    check_finite(stack)
    return Faces(stack, np.array(list(people.values())), path)


def _read_if_image(
    opener: Callable[[], IO[bytes]], where: str, image_shape: tuple[int, int] | None
) -> NDArray[Any] | None:
    is_image = PurePosixPath(where).suffix.lower() in IMAGE_SUFFIXES
    try:
        with opener() as file, open_image(file) as image:
            is_image = True
            if image_shape is None:
                check_face_shape((image.height, image.width), where)
            return resize(decode_grey(image), image_shape)
    except InputError:
        raise
    # Pillow and the archive readers raise many kinds of error for damaged data.
    except Exception as error:
        if not is_image:
            return None
        reason = str(error).split(" <")[0]
        raise InputError(
            f"{where} is truncated, damaged or not a supported image ({reason}). Save it again "
            "as PNG or JPEG, or remove it."
        ) from error


def _by_pattern(names: list[PurePosixPath], pattern: str) -> dict[PurePosixPath, str]:
    return {name: match[1] for name in names if (match := re.match(pattern, name.name))}


def _find_people(names: list[PurePosixPath], path: Path) -> dict[PurePosixPath, str]:
    """Take people from the first level with several folders, or else from known file names."""
    depth = 0
    while people := {name: name.parts[depth] for name in names if len(name.parts) > depth + 1}:
        folders = {folder.lower() for folder in people.values()}
        if len(folders) > 1 and folders <= _SUBSET_NAMES:
            raise InputError(
                f"{path} holds subsets ({', '.join(sorted(folders))}) rather than a folder per "
                "person. Name one of them, or merge them."
            )
        if len(set(people.values())) > 1:
            return people
        depth += 1
    for entry in REGISTRY.values():
        people = _by_pattern(names, entry.person_pattern) if entry.person_pattern else {}
        if 2 * len(people) > len(names):
            return people
    raise InputError(
        f"Cannot tell who is who in {path}. Put each person's photos in a folder of their own, "
        "for at least two people."
    )
