"""Load faces by name or by path."""

import os
import warnings
from pathlib import Path
from typing import Any, Literal, overload

from numpy.typing import NDArray

from mpxface._io.registered import REGISTRY, RegisteredSet
from mpxface._io.walking import is_collection
from mpxface._registry import DETECTORS
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.validation import check_choice, check_face_shape, check_pair, describe_shape
from mpxface.datasets._faces import Faces
from mpxface.datasets._matrices import read_matrix_file
from mpxface.exceptions import InputError

_MAX_SIDE = 2048


def load(
    source: str | os.PathLike[str],
    *,
    image_shape: tuple[int, int] | None = None,
    smoothing: str = "bicubic",
    detect: bool = False,
    detector: str = "cascade",
    name_level: int | None = None,
    min_photos: int = 1,
    n_jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> Faces:
    """Load a registered data set, or faces of your own.

    Parameters
    ----------
    source : str or path-like
        A name in `REGISTRY`, which is downloaded if need be; a folder with a folder per person; a
        zip or tar of one; a list of paths and names; or a ``.npz`` or ``.mat`` file. See
        ``docs/datasets.md``.
    image_shape : (int, int), optional
        Resize to this height and width. By default images keep their size.
    smoothing : {"bicubic", "bilinear", "box"}, default="bicubic"
        Pillow's filter for that, which widens as far as images shrink. "box" averages areas.
    detect : bool, default=False
        Replace each photo by its largest face, at 64x64, before any resizing. Photos without a
        face become black images, with one warning.
    detector : {"cascade", "yunet"}, default="cascade"
        What finds those faces. YuNet aligns them by their landmarks.
    name_level : int, optional
        Which part of a photo's path within the folder or archive is the person, counting from 1.
        By default that is worked out from the names.
    min_photos : int, default=1
        Leave out the people who have fewer photos.
    n_jobs : int, optional
        The number of threads that find faces; by default, all the cores that are allowed.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    Faces
    """
    image_shape = check_options(image_shape, smoothing, detector)
    path, entry = find_source(source, progress)
    if not (is_collection(path) or path.suffix.lower() in (".mat", ".npz")):
        raise InputError(
            f"{path} is not a data set. Give a folder per person, a zip or tar of one, a .csv "
            "list, or a .npz or .mat file."
        )
    if not (detect or is_collection(path)):
        return read_matrix_file(path, image_shape, smoothing).with_at_least(min_photos)
    # Imported here because it loads Numba, which listing the data sets does not need.
    from mpxface.datasets._photos import PhotoLoader

    loader = PhotoLoader(image_shape, smoothing, detect, detector, n_jobs, progress)
    if is_collection(path):
        return loader.load_files(path, entry, name_level, min_photos)
    if (stored := read_matrix_file(path, None)).are_embeddings:
        raise InputError(f"{path} holds embeddings, in which no faces can be found.")
    return loader.crop_stack(stored.with_at_least(min_photos))


def check_options(
    image_shape: tuple[int, int] | None, smoothing: str, detector: str
) -> tuple[int, int] | None:
    """Raise unless `load` takes these, and return the shape as a tuple."""
    check_choice("smoothing", smoothing, ("bicubic", "bilinear", "box"))
    check_choice("detector", detector, DETECTORS)
    if image_shape is not None:
        image_shape = check_pair("image_shape", image_shape)
        check_face_shape(image_shape, "The size asked for")
        if max(image_shape) > _MAX_SIDE:
            raise InputError(
                f"The size asked for: {describe_shape(image_shape)} is over the limit of "
                f"{_MAX_SIDE:,} pixels a side."
            )
    return image_shape


def find_source(
    source: str | os.PathLike[str], progress: ProgressCallback | None
) -> tuple[Path, RegisteredSet | None]:
    """Return where a data set is, downloaded if need be, and its entry if it is registered."""
    path, entry = Path(source).expanduser(), None
    if isinstance(source, str) and source in REGISTRY:
        if path.exists():
            warnings.warn(
                f"Using the registered data set {source!r}. For the one here, write ./{source}.",
                stacklevel=3,
            )
        path, entry = REGISTRY[source].fetch(progress), REGISTRY[source]

    if source == "" or not path.exists():
        raise InputError(
            f"'{source}' is not a file, a folder or a registered data set ({', '.join(REGISTRY)})."
        )
    return path, entry


@overload
def load_orl(
    *, image_shape: tuple[int, int] | None = None, return_X_y: Literal[False] = False
) -> Faces: ...
@overload
def load_orl(
    *, image_shape: tuple[int, int] | None = None, return_X_y: Literal[True]
) -> tuple[NDArray[Any], NDArray[Any]]: ...
def load_orl(
    *, image_shape: tuple[int, int] | None = None, return_X_y: bool = False
) -> Faces | tuple[NDArray[Any], NDArray[Any]]:
    """Load the embedded ORL faces: ten 8-bit images of each of 40 people, numbered from 1.

    When using them, give credit to AT&T Laboratories Cambridge. ``datasets/orl.md`` says how this
    copy differs from the original.

    Parameters
    ----------
    image_shape : (int, int), optional
        Resize to this height and width. By default the images are 112 high and 92 wide.
    return_X_y : bool, default=False
        Return ``(images, target)`` instead.

    Returns
    -------
    Faces or (ndarray, ndarray)

    Examples
    --------
    >>> load_orl().images.shape
    (400, 112, 92)
    """
    faces = load(REGISTRY["orl"].fetch(), image_shape=image_shape)
    return (faces.images, faces.target) if return_X_y else faces
