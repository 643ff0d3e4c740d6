import os
import shutil
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import settings

from mpxface.datasets import NETWORKS, load_orl

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

# Tests change the working directory.
if os.environ.get("MPXFACE_DATA"):
    os.environ["MPXFACE_DATA"] = str(Path(os.environ["MPXFACE_DATA"]).resolve())


def pytest_configure(config):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "0" if config.option.markexpr == "gpu" else "1"
    numba.core.config.reload_config()


def pytest_collection_modifyitems(items):
    # Published sets such as Yale hold some photos twice, and `evaluate` rightly says so.
    expected = pytest.mark.filterwarnings("ignore::mpxface.evaluation.LeakWarning")
    for item in items:
        if "benchmark_file" in item.fixturenames:
            item.add_marker(expected)
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def benchmark_file():
    """Return a function that finds a file in MPXFACE_DATA, or skips the test."""
    folder = os.environ.get("MPXFACE_DATA")
    if not folder:
        pytest.skip("MPXFACE_DATA does not name a folder of benchmark files")

    def find(name):
        path = Path(folder, name)
        if not path.exists():
            pytest.skip(f"{name} is not in MPXFACE_DATA")
        return path

    return find


@pytest.fixture(scope="session")
def networks(benchmark_file):
    """The pretrained networks' files. A test that lacks them is skipped, and downloads nothing."""
    return {name: benchmark_file(entry.files[0]) for name, entry in NETWORKS.items()}


@pytest.fixture(scope="session")
def faces():
    """Ten images each of eight people, 20 high and 17 wide, read-only."""
    images, labels = load_orl(image_shape=(20, 17), return_X_y=True)
    images.flags.writeable = False
    return images[:80], labels[:80]


@pytest.fixture
def noise():
    """Images without identity, on which the least difference in a vote changes a prediction."""
    images = np.random.default_rng(0).integers(0, 256, (70, 10, 13), np.uint8)
    images[:5], images[5:10] = 0, images[10:15]
    return images, np.array(list("gfedcba") * 10)


@pytest.fixture(scope="session")
def program():
    """Return a function that finds a program on the PATH, or skips the test."""
    return lambda name: shutil.which(name) or pytest.skip(f"{name} is not installed")
