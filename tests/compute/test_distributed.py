"""A real Dask cluster on loopback, with two workers in processes of their own."""

import json
import os
import socket
import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from PIL import Image
from sklearn.model_selection import GridSearchCV

from mpxface import EigenfaceClassifier, Gallery, MacropixelClassifier
from mpxface._compute import distributed
from mpxface._io import reading as photo_reading
from mpxface._io.photo import Photo
from mpxface.evaluation import evaluate
from mpxface.exceptions import ClusterError, InputError
from mpxface.gallery._scan import reading
from tests.cli.conftest import mpxface  # noqa: F401
from tests.gallery.conftest import enrolled_file, gallery  # noqa: F401
from tests.gallery.people import heads

# ruff: noqa: F811


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as local, Client(local) as made:
        yield made


@pytest.fixture
def inbox(tmp_path):
    """Forty faces, a blank and a broken file."""
    (folder := tmp_path / "inbox").mkdir()
    for number, image in enumerate([*heads()[:8, 5:].reshape(-1, 112, 92), np.zeros((9, 9), "u1")]):
        Image.fromarray(image).save(folder / f"{number}.png")
    (folder / "broken.jpg").write_text("This is no photo.")
    return folder


def kill_a_worker(client):
    before = client.run(os.getpid)
    os.kill(min(before.values()), 9)
    return before.keys()


def wait_for_replacement(client, before):
    deadline = time.monotonic() + 60
    while len(workers := client.nthreads()) < 2 or workers.keys() == before:
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_shared_data_is_loaded_once_on_each_worker_and_then_let_go(client):
    class Counter:
        n_calls = 0

        def __call__(self, item, n_threads):
            self.n_calls += 1
            return os.getpid(), self.n_calls, n_threads

    items, found = zip(*distributed.map_on(client, Counter(), range(30)), strict=True)
    assert items == tuple(range(30))
    assert sorted(pid for pid, n_calls, _ in found if n_calls == 1) == sorted(
        client.run(os.getpid).values()
    )
    assert {n_threads for _, _, n_threads in found} == {1}
    deadline = time.monotonic() + 20
    while any(client.has_what().values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_items_are_not_read_far_ahead_of_a_slow_one(client):
    items = iter(range(1000))
    found = distributed.map_on(client, lambda item, _: time.sleep(1 if item == 0 else 0), items)
    assert next(found) == (0, None)
    assert next(items) < 30


def test_warnings_and_errors_come_back(client):
    def work(item, _):
        warnings.warn("mind this", stacklevel=1)
        if item:
            raise InputError("not that")

    with pytest.warns(UserWarning, match="mind this"):
        list(distributed.map_on(client, work, [0]))
    with pytest.raises(InputError, match=r"On the worker tcp.*: not that"):
        list(distributed.map_on(client, work, [1]))


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(distributed.metadata, "version", lambda _: "0.0.1")
    with pytest.raises(ClusterError, match=r"Install 0\.0\.1 there"):
        list(distributed.map_on(client, max, [1]))


@pytest.mark.slow
@pytest.mark.parametrize("model", [MacropixelClassifier(n_repeats=5), EigenfaceClassifier()])
def test_evaluation_equals_a_local_run(client, faces, model):
    options = {"train": [2, 3], "splits": 3, "scores": True, "strangers": 2, "timed": True}
    runs = evaluate(model, *faces, **options), evaluate(model, *faces, client=client, **options)
    for local, spread in zip(*runs, strict=True):
        assert spread.split_errors == local.split_errors
        assert spread.fit_seconds > 0
        for ours, theirs in zip(local.outcomes, spread.outcomes, strict=True):
            np.testing.assert_allclose(theirs.scores, ours.scores, rtol=1e-12)


def test_eval_sends_a_users_own_module(client, mpxface, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("far_away.py").write_text(
        "from sklearn.neighbors import NearestCentroid\nclass Mine(NearestCentroid): pass"
    )
    command = "eval --size 8x8 --train 2 --splits 3 --method far_away:Mine --format json"
    local, spread = (
        json.loads(mpxface(each).stdout)["results"][0]["split_errors"]
        for each in (command, f"{command} --scheduler {client.scheduler.address}")
    )
    assert spread == local


@pytest.mark.slow
def test_reproduce_equals_a_local_run_and_is_kept(client, mpxface):
    command = "reproduce som-gmm --table 2 --splits 1 --format csv --cache"
    spread = mpxface(f"{command} there --scheduler {client.scheduler.address}")
    assert spread.stdout == mpxface(f"{command} here").stdout
    assert "Computed 0 results and reused 2" in mpxface(f"{command} there").stderr


@pytest.mark.slow
def test_identify_equals_a_local_run(client, gallery, inbox, mpxface):
    command = f"identify {gallery.path} {inbox} --top 2 --format json"
    local = mpxface(command, fails=True)
    spread = mpxface(f"{command} --scheduler {client.scheduler.address} --annotate a", fails=True)
    assert spread.stdout == local.stdout
    assert {row["status"] for row in json.loads(local.stdout)} == {
        *("match", "unknown", "no-face", "error")
    }
    assert len(list(Path("a").iterdir())) == 40


@pytest.mark.slow
def test_a_killed_worker_loses_and_repeats_no_photo(client, gallery, inbox, monkeypatch):
    monkeypatch.setattr(photo_reading, "TASK_PHOTOS", 1)
    losses, requeue = [], distributed._Dispatcher._requeue
    monkeypatch.setattr(
        distributed._Dispatcher, "_requeue", lambda *given: losses.append(1) or requeue(*given)
    )
    found = gallery.identify_each(inbox, client=client)
    rows = next(found)
    before = kill_a_worker(client)
    rows += [row for some in found for row in some]
    assert rows == gallery.identify(inbox)
    assert losses
    wait_for_replacement(client, before)


def test_a_dashboard_or_a_worker_is_not_taken_for_the_scheduler(client, monkeypatch):
    monkeypatch.setattr(distributed, "_CONNECT_SECONDS", 0.5)
    dashboard = f"tcp://127.0.0.1:{client.scheduler_info()['services']['dashboard']}"
    for address in dashboard, min(client.nthreads()):
        with pytest.raises(ClusterError, match="No Dask scheduler"), distributed.connect(address):
            pass
    with distributed.connect(f" {client.scheduler.address}/") as found:
        assert found.nthreads() == client.nthreads()


def test_grid_search_under_joblibs_dask_backend(client, faces):
    search = GridSearchCV(MacropixelClassifier(weights=None), {"stride": [1, 4]}, cv=2, n_jobs=-1)
    with joblib.parallel_config(backend="dask"):
        spread = search.fit(*faces).cv_results_["mean_test_score"]
    local = search.set_params(n_jobs=1).fit(*faces).cv_results_["mean_test_score"]
    np.testing.assert_array_equal(spread, local)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{port}", "ftp://127.0.0.1:{port}", ""])
def test_a_missing_scheduler_gets_one_line(mpxface, monkeypatch, address):
    monkeypatch.setattr(distributed, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = address.format(port=unused.getsockname()[1])
        result = mpxface(["eval", "--scheduler", address], fails=True)
    (line,) = result.stderr.splitlines()
    assert f"No Dask scheduler answers at {address!r}" in line


@pytest.mark.slow
@pytest.mark.parametrize("is_shared", [True, False])
def test_a_scan_equals_a_local_one_and_sends_only_what_workers_cannot_see(
    client, inbox, tmp_path, monkeypatch, is_shared
):
    local, spread = Gallery(tmp_path / "local.db"), Gallery(tmp_path / "spread.db")
    expected = local.scan(inbox)
    sent, buffered = [], Photo.buffered
    monkeypatch.setattr(Photo, "buffered", lambda photo: sent.append(photo.file) or buffered(photo))
    if not is_shared:
        # To the workers, whose own code is not patched, other files now lie at these paths.
        monkeypatch.setattr(reading, "_size_and_time", lambda file: (1, 1))
    assert spread.scan(inbox, client=client) == expected
    assert (expected.n_faces, len(expected.errors)) == (40, 1)
    assert len(sent) == (1 if is_shared else 42)
    places = [
        {frozenset(face[1:] for face in faces) for _, faces in each.groups()}
        for each in (local, spread)
    ]
    assert places[0] == places[1]
