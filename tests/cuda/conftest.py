import pytest

from mpxface.devices import choose_device


@pytest.fixture(scope="session")
def gpu():
    return choose_device("cuda")
