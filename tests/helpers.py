"""What several test files need."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sklearn.base import clone

from mpxface._compute.devices import Device, choose_device
from tests.networks.pooling import pooling_file

CPU = Device(1)


def on_each_device(n_examples, n_simulated, **strategies):
    """Make a property test of a function of a device, with fewer examples in the simulator."""

    def decorate(check):
        @pytest.mark.parametrize("name", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
        def test(name):
            is_slow = name == "cuda" and numba.config.ENABLE_CUDASIM

            @settings(max_examples=n_simulated if is_slow else n_examples)
            @given(st.fixed_dictionaries(strategies))
            def run(drawn):
                check(choose_device(name), **drawn)

            run()

        return test

    return decorate


def write_folders(root, images, labels, suffix=".png"):
    """Save a folder per person, and return `root`."""
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        folder = root / f"s{label}"
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}{suffix}")
    return root


def run_python(*arguments, cwd=None, **environment):
    """Run a fresh interpreter, require that it succeeds, and return the finished process."""
    process = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    return process


def assert_same_as_refitting(model, images, labels, splits):
    shared = model.predict_splits(images, labels, splits)
    assert not hasattr(model, "classes_")
    for (gallery, probes), predicted in zip(splits, shared, strict=True):
        expected = clone(model).fit(images[gallery], labels[gallery]).predict(images[probes])
        np.testing.assert_array_equal(predicted, expected)


def for_small_images(estimator):
    """Give HOG few enough cells for 12 pixels, enlarge patches little, and download no network."""
    smaller = {"blocks": 3, "side": 16}
    if "SFace" in type(estimator).__name__:
        smaller = {"model": pooling_file(), "align": False}
    return estimator.set_params(
        **{name: smaller[name] for name in smaller.keys() & estimator.get_params()}
    )


def modules_loaded_by(*words):
    """Run a command in a fresh interpreter, and return the names of all that it imports."""
    log = run_python("-X", "importtime", "-m", "mpxface_cli", *words).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}
