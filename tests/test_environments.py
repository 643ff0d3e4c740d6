"""Threads, forks, worker processes, interruption and read-only installs."""

import multiprocessing
import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest

import mpxface
from mpxface import MacropixelClassifier
from mpxface._compute.threads import count_threads, run_tasks
from tests.helpers import run_python


def fit_and_score(images, labels):
    return MacropixelClassifier(n_jobs=2).fit(images[::2], labels[::2]).decision_function(images)


def test_concurrent_calls_agree(faces):
    images, labels = faces
    expected = fit_and_score(*faces)
    model = MacropixelClassifier().fit(images[::2], labels[::2])
    with ThreadPoolExecutor(4) as pool:
        futures = [pool.submit(model.decision_function, images) for _ in range(8)]
        futures += [pool.submit(fit_and_score, *faces) for _ in range(8)]
    for future in futures:
        np.testing.assert_array_equal(future.result(), expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_use_after_a_fork(faces):
    expected = fit_and_score(*faces)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(fit_and_score, faces).get(120), expected)


def test_a_memory_mapped_model_predicts(faces, tmp_path):
    images, labels = faces
    joblib.dump(MacropixelClassifier().fit(images[::2], labels[::2]), tmp_path / "model")
    model = joblib.load(tmp_path / "model", mmap_mode="r")
    np.testing.assert_array_equal(model.decision_function(images), fit_and_score(*faces))


def test_joblib_workers_get_their_share_of_the_cores():
    shares = joblib.Parallel(n_jobs=2)(joblib.delayed(count_threads)(None) for _ in range(2))
    assert shares == [max(1, joblib.cpu_count() // 2)] * 2
    assert count_threads(10**6) == joblib.cpu_count()
    assert count_threads(-(10**6)) == count_threads(1) == 1


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
def test_an_error_stops_every_thread(error):
    started, threads_before = [], threading.active_count()
    failed = threading.Event()

    def work(task):
        started.append(task)
        if task == 1:
            failed.set()
            raise error
        failed.wait()
        threading.Event().wait(0.01)

    with pytest.raises(error):
        run_tasks(work, range(1000), n_threads=2)
    assert len(started) < 100
    assert threading.active_count() == threads_before


SCRIPT = """
import mpxface, numpy as np
images = np.random.default_rng(0).integers(0, 256, (3, 9, 9), np.uint8)
print(mpxface.MacropixelClassifier(weights=None).fit(images, [4, 5, 6]).predict(images))
print(mpxface.__file__)
"""


@pytest.mark.slow
def test_an_install_with_nowhere_to_cache_still_runs(tmp_path):
    # Root ignores permissions, so files stand where the cache folders would have to be.
    package = tmp_path / "mpxface"
    shutil.copytree(Path(mpxface.__file__).parent, package, ignore=lambda *_: ["__pycache__"])
    blocked = package / "kernels" / "__pycache__"
    blocked.touch()
    places = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], blocked)
    lines = run_python("-c", SCRIPT, cwd=tmp_path, **places).stdout.splitlines()
    assert lines == ["[4 5 6]", str(package / "__init__.py")]
    assert not list(tmp_path.rglob("*.nbi"))


def test_threads_that_import_opencv_together_all_get_the_whole_of_it():
    script = """
import time
from concurrent.futures import ThreadPoolExecutor
from mpxface._utils.opencv import import_opencv
def load(number):
    time.sleep(0.004 * number)
    return hasattr(import_opencv(), "__path__")
print(all(ThreadPoolExecutor(100).map(load, range(100))))
"""
    assert run_python("-c", script).stdout == "True\n"
