import dataclasses
import functools
import hashlib
import http.server
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mpxface._io import registered as registry
from mpxface._networks.network import registered_network
from mpxface.datasets import NETWORKS, REGISTRY, load, load_orl
from mpxface.exceptions import DatasetUnavailableError
from tests.detection.scenes import scene
from tests.helpers import write_folders
from tests.networks.pooling import pooling_onnx


def test_the_embedded_faces():
    faces = load_orl()
    assert faces.images.shape == (400, 112, 92)
    assert faces.images.dtype == np.uint8
    assert faces.data.shape == (400, 112 * 92)
    np.testing.assert_array_equal(faces.target, np.arange(1, 41).repeat(10))


def test_the_embedded_faces_differ_from_the_original_as_their_card_says(benchmark_file):
    original = load(benchmark_file("orl_faces.zip")).images
    differences = load_orl().images.astype(int) - original
    assert differences[differences != 0].tolist() == [3] * 190


@pytest.mark.parametrize(
    ("name", "file", "shape", "n_people"),
    [
        ("orl-original", "orl_faces.zip", (400, 112, 92), 40),
        ("cai-orl-32", "ORL_32x32.mat", (400, 32, 32), 40),
        ("cai-orl-64", "ORL_64x64.mat", (400, 64, 64), 40),
        ("cai-yale-32", "Yale_32x32.mat", (165, 32, 32), 15),
        ("cai-yale-64", "Yale_64x64.mat", (165, 64, 64), 15),
        ("cai-yaleb-32", "YaleB_32x32.mat", (2414, 32, 32), 38),
        ("pie-jpeg", "PIE_32x32_jpg.zip", (11554, 32, 32), 68),
        ("yale", "yalefaces.zip", (165, 243, 320), 15),
        ("yaleb", "CroppedYale_48x42.zip", (2414, 48, 42), 38),
        ("pointing04", "pointing04_crops96.zip", (2790, 96, 96), 15),
    ],
)
def test_registered_sets_load_by_name(benchmark_file, name, file, shape, n_people):
    path, entry = benchmark_file(file), REGISTRY[name]
    faces = load(name)
    assert (faces.images.shape, len(set(faces.target))) == (shape, n_people)
    if entry.url and entry.files[0].endswith(path.suffix):
        assert hashlib.sha256(path.read_bytes()).hexdigest() == entry.sha256


def test_cai_faces_are_upright(benchmark_file):
    mean_face = load(benchmark_file("ORL_32x32.mat")).images.mean(axis=0)
    assert abs(mean_face - mean_face[:, ::-1]).mean() < abs(mean_face - mean_face[::-1]).mean() / 2


@pytest.fixture
def served(faces, tmp_path, monkeypatch):
    """Register a set that a server on loopback offers, and return the file that it serves."""
    file = tmp_path / "server" / "tiny.npz"
    file.parent.mkdir()
    np.savez(file, images=faces[0], target=faces[1])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=file.parent)
    monkeypatch.setenv("MPXFACE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(registry, "user_cache_path", lambda _: tmp_path / "cache")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        entry = dataclasses.replace(
            REGISTRY["cai-orl-32"],
            name="tiny",
            files=[file.name],
            url=f"http://127.0.0.1:{server.server_port}/{file.name}",
            sha256=hashlib.sha256(file.read_bytes()).hexdigest(),
        )
        monkeypatch.setitem(REGISTRY, "tiny", entry)
        yield file
        server.shutdown()


def test_a_set_is_downloaded_once(served, faces, tmp_path):
    np.testing.assert_array_equal(load("tiny").images, faces[0])
    served.unlink()
    assert load("tiny").source == tmp_path / "cache" / "tiny.npz"


def test_the_data_folder_comes_before_the_cache(served, tmp_path):
    load("tiny")
    served.parent.rename(tmp_path / "data")
    assert load("tiny").source == tmp_path / "data" / "tiny.npz"


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [(lambda file: file.write_text("<html>"), "checksum is wrong"), (Path.unlink, "HTTPError")],
)
def test_a_failed_download_says_what_to_put_where(served, tmp_path, spoil, reason):
    spoil(served)
    with pytest.raises(DatasetUnavailableError, match=f"{reason}.* tiny.npz .* {tmp_path}/data"):
        load("tiny")
    assert not list((tmp_path / "cache").iterdir())


def test_a_set_without_a_download_says_what_to_put_where(served, tmp_path):
    with pytest.raises(DatasetUnavailableError, match=f"AR.zip .* {tmp_path}/data"):
        load("ar")


def test_a_folder_named_like_a_set_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("orl").mkdir()
    with pytest.warns(UserWarning, match=r"write \./orl"):
        assert len(load("orl").images) == 400


def test_a_network_is_downloaded_once_with_its_progress(served, tmp_path, monkeypatch):
    served.write_bytes(data := pooling_onnx() * 2000)
    source = {"url": REGISTRY["tiny"].url, "sha256": hashlib.sha256(data).hexdigest()}
    monkeypatch.setitem(NETWORKS, "sface", dataclasses.replace(NETWORKS["sface"], **source))
    fractions = []
    network = registered_network("sface", lambda _, fraction: fractions.append(fraction))
    assert fractions == sorted(fractions)
    assert {0, 1} < set(fractions)
    served.unlink()
    assert registered_network("sface") is network
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(data[:-1])
    with pytest.raises(DatasetUnavailableError, match="differs from the published file"):
        registered_network("sface")
    file.unlink()
    with pytest.raises(DatasetUnavailableError, match=f"Get {file.name} from .* {tmp_path}/data"):
        registered_network("sface")


def test_lfw_is_found_where_scikit_learn_keeps_it(served, faces, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    write_folders(tmp_path / "lfw_home/lfw_funneled", faces[0][:21], faces[1][:21])
    assert set(load("lfw", min_photos=2).target) == {"s1", "s2"}


def test_lfws_label_is_for_the_face_in_the_middle(served, tmp_path):
    for person in range(2):
        (folder := tmp_path / f"data/lfw/{person}").mkdir(parents=True)
        heads = [(0, 125, 115, 1.1, 0), (120, 300, 125, 1.6, 0)][: 1 + person]
        Image.fromarray(scene((400, 250), *heads)).save(folder / "a.png")
    alone, beside_a_larger = load("lfw", detect=True).images
    assert np.corrcoef(alone.ravel(), beside_a_larger.ravel())[0, 1] > 0.9
