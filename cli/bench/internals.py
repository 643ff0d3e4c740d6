"""All that the benchmarks need from the private modules of galleries, data sets and detection."""

from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from mpxface._io.archives import ArchiveReader
from mpxface.datasets._labels import list_people
from mpxface.datasets._registry import find_data_file
from mpxface.detection._cascades import cascade_file
from mpxface.detection._detector import SEARCH_PIXELS
from mpxface.gallery._background import background_faces
from mpxface.gallery._matching import MAX_EXHAUSTIVE_FACES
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
LARGE_GALLERY_FACES = MAX_EXHAUSTIVE_FACES


def read_photos(path: Path) -> Iterator[tuple[str, str, Image.Image]]:
    """Yield each photo's path within a data set, its person, and the grey image to search."""
    for photo in list_people(path, ArchiveReader()):
        yield photo.within, photo.label, photo.decode("L")[0].copy()
