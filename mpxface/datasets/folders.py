"""Read faces from image files: a folder per person, or a benchmark's file names."""

import contextlib
import re
import warnings
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from mpxface.datasets.faces import Faces
from mpxface.datasets.images import IMAGE_SUFFIX, decode_grey, open_image
from mpxface.datasets.registry import REGISTRY
from mpxface.datasets.trees import natural_order, open_tree
from mpxface.exceptions import InputError
from mpxface.grey import resize
from mpxface.progress import Meter, ProgressCallback
from mpxface.validation import check_face_shape, check_finite, describe_shape

# Extended Yale B comes with unlit frames and with frames that its makers marked as bad.
_NOT_FACES = re.compile(r"yaleB\d\d_P\d\d(_Ambient\.|.*\.bad$)")
_MAX_GROUPS = 3
_SUBSET_NAME = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|gallery|probes?|query|session)"
    r"[ _-]?(set|data|images|\d*)",
    re.IGNORECASE,
)


def read_image_files(
    path: Path,
    image_shape: tuple[int, int] | None,
    person_pattern: str | None = None,
    progress: ProgressCallback | None = None,
) -> Faces:
    """Read a folder or an archive, in the natural order of its file names."""
    with open_tree(path) as tree:
        # The Yale download holds one photo twice, with and without ".gif".
        found = [
            name
            for name in tree
            if not (name.suffix == ".gif" and name.with_suffix("") in tree)
            and not _NOT_FACES.match(name.name)
            and _is_image(name, tree[name])
        ]
        if not found:
            raise InputError(f"{path} holds no images. Expected a folder of photos per person.")
        names = sorted(found, key=natural_order)
        people = _by_pattern(names, person_pattern) if person_pattern else _find_people(names, path)
        if not people:
            raise InputError(f"No image in {path} is named as this data set's files are.")
        _warn_of_omissions(list(tree), names, people, path)
        meter = Meter(progress, "Reading images", len(people))
        images = {}
        for name in filter(people.__contains__, found):
            images[name] = _read(tree[name], f"{path}/{name}", image_shape)
            meter.advance(1)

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
    return Faces(stack, np.array(list(people.values())), path, tuple(map(str, people)))


def _is_image(name: PurePosixPath, opener: Callable[[], IO[bytes]]) -> bool:
    if IMAGE_SUFFIX.fullmatch(name.suffix):
        return True
    # Pillow raises many kinds of error for files that merely start as an image does.
    with contextlib.suppress(Exception), opener() as file, open_image(file):
        return True
    return False


def _read(
    opener: Callable[[], IO[bytes]], where: str, image_shape: tuple[int, int] | None
) -> NDArray[Any]:
    try:
        with opener() as file, open_image(file) as image:
            if image_shape is None:
                check_face_shape((image.height, image.width), where)
            return resize(decode_grey(image), image_shape)
    except InputError:
        raise
    # Pillow and the archive readers raise many kinds of error for damaged data.
    except Exception as error:
        reason = str(error).split(" <")[0]
        raise InputError(
            f"{where} is truncated, damaged or not a supported image ({reason}). Save it again "
            "as PNG or JPEG, or remove it."
        ) from error


def _warn_of_omissions(
    files: list[PurePosixPath],
    images: list[PurePosixPath],
    people: dict[PurePosixPath, str],
    path: Path,
) -> None:
    if strays := [name for name in images if name not in people]:
        warnings.warn(
            f"Skipped {len(strays)} image(s) in {path} that belong to no person, such as "
            f"{strays[0]}.",
            stacklevel=3,
        )
    with_images = {folder for name in images for folder in name.parents}
    if without := sorted({name.parent for name in files} - with_images):
        warnings.warn(
            f"Found no readable image in {len(without)} folder(s) of {path}, such as {without[0]}.",
            stacklevel=3,
        )


def _by_pattern(names: list[PurePosixPath], pattern: str) -> dict[PurePosixPath, str]:
    return {name: match[1] for name in names if (match := re.match(pattern, name.name))}


def _find_people(names: list[PurePosixPath], path: Path) -> dict[PurePosixPath, str]:
    """Take people from the first level with several folders, or else from known file names."""
    depth = 0
    while people := {name: name.parts[depth] for name in names if len(name.parts) > depth + 1}:
        if len(set(people.values())) > 1:
            _check_not_groups(people, depth, path)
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


def _check_not_groups(people: dict[PurePosixPath, str], depth: int, path: Path) -> None:
    """Raise if the folders taken for people look like groups of people's folders instead."""
    folders = sorted(set(people.values()))
    below = [name.parts[depth + 1] for name in people if len(name.parts) > depth + 2]
    # Many people with albums are fine. A few folders of many folders could be either.
    is_nested = len(folders) <= _MAX_GROUPS < len(set(below)) and 2 * len(below) > len(people)
    if is_nested or all(map(_SUBSET_NAME.fullmatch, folders)):
        raise InputError(
            f"{path} seems to hold groups ({', '.join(folders[:5])}) rather than a folder per "
            "person. Name one of them, or put each person's photos directly in one folder."
        )
