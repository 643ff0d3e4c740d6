"""All that the benchmarks need from the private modules of galleries, data sets and detection."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from mpxface._io.decoding import decode_reduced, open_image
from mpxface.datasets._labels import open_labelled
from mpxface.datasets._registry import find_data_file
from mpxface.detection._cascades import cascade_file
from mpxface.detection._detector import SEARCH_PIXELS
from mpxface.gallery._background import background_faces
from mpxface.gallery._matching import MAX_CONTEST_FACES
from mpxface.gallery._settings import Settings

__all__ = [
    "DEFAULT_FAR",
    "LARGE_GALLERY_FACES",
    "SEARCH_PIXELS",
    "background_faces",
    "cascade_file",
    "find_data_file",
    "read_photos",
]

#: The share of strangers that a gallery accepts by default.
DEFAULT_FAR = Settings.far
#: With more faces than this, a gallery matches each probe against a shortlist.
LARGE_GALLERY_FACES = MAX_CONTEST_FACES


def read_photos(path: Path) -> Iterator[tuple[str, str, Image.Image]]:
    """Yield each photo's path within a data set, its person, and the grey image to search."""
    with open_labelled(path) as labelled:
        for each in labelled:
            with open_image(each.photo) as image:
                grey = decode_reduced(image, "L")[0].copy()
            yield each.name, each.person, grey
