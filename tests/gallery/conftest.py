import shutil

import pytest

from mpxface import Gallery
from tests.gallery.people import NAMES, heads


@pytest.fixture(scope="session")
def enrolled_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "people.db"
    labels = [name for name in NAMES for _ in range(4)]
    Gallery(path).enroll(heads()[: len(NAMES), :4].reshape(-1, 112, 92), labels)
    return path


@pytest.fixture
def gallery(enrolled_file, tmp_path):
    """A gallery of cropped faces: the first four of each of the people in NAMES."""
    return Gallery(shutil.copy(enrolled_file, tmp_path))
