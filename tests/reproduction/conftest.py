import pytest

from tests.reproduction.files import use_folder, write_crops


@pytest.fixture
def data(tmp_path, monkeypatch):
    return use_folder(tmp_path, monkeypatch)


@pytest.fixture
def yale(data):
    """Enough for the thesis's table 5.6."""
    write_crops(data / "Yale_32x32.mat")
    return data / "Yale_32x32.mat"
