"""What the commands that work on a gallery share."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from mpxface._utils.progress import ProgressCallback

from .. import output
from ..options import Rate

if TYPE_CHECKING:
    from mpxface.gallery import Gallery


gallery_argument = click.argument("path", metavar="GALLERY")
far_option = click.option(
    "--far",
    type=Rate(),
    help="The share of strangers to be given a name, such as 0.1%. [default: the gallery's]",
)
cropped_option = click.option(
    "--cropped/--detect",
    default=None,
    help="Take each image as a cropped face, or search it for faces. [default: the gallery's way]",
)
face_ids_option = click.option(
    "--face",
    "faces",
    metavar="ID",
    type=click.IntRange(1),
    multiple=True,
    help="A face's id, as review, groups and find show it; repeatable.",
)


@contextlib.contextmanager
def open_gallery(
    path: str, n_jobs: int | None = None, device: str = "cpu", bar: bool = True
) -> Iterator[Gallery]:
    """Yield a gallery that shows its progress."""
    from mpxface.gallery import Gallery

    with reporting() as progress:
        yield Gallery(path, n_jobs=n_jobs, device=device, progress=progress if bar else None)


@contextlib.contextmanager
def reporting() -> Iterator[ProgressCallback]:
    """Yield a callback for progress, while photos are read and matched."""
    # Pillow remarks on odd metadata and large images, without naming the file.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    with output.show_progress() as progress, output.announce_compilation():
        yield progress
