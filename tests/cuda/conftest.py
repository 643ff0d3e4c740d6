import pytest

from mpxface._compute.devices import choose_device


@pytest.fixture(scope="session")
def gpu():
    return choose_device("cuda")
