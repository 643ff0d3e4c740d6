import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from mpxface import SFaceClassifier
from mpxface.datasets import load, make_splits
from mpxface.exceptions import InputError
from mpxface.features import SFaceEmbedder
from tests.cli.conftest import mpxface  # noqa: F401
from tests.detection.scenes import portraits
from tests.gallery.people import photo
from tests.networks.pooling import pooling_file, pooling_onnx

# ruff: noqa: F811

RANDOM = np.random.default_rng(0)
PEOPLE = np.arange(60) % 12
VECTORS = (RANDOM.normal(size=(12, 128))[PEOPLE] + RANDOM.normal(size=(60, 128))).astype("f4")


def test_your_own_network_gets_rgb_from_0_to_255():
    images = RANDOM.integers(0, 256, (5, 112, 112, 3), np.uint8)
    expected = images.reshape(5, 7, 16, 7, 16, 3).mean(axis=(2, 4)).transpose(0, 3, 1, 2)
    embedder = pickle.loads(pickle.dumps(SFaceEmbedder(pooling_file(), align=False).fit(images)))
    for given in images, images / 255, list(images):
        np.testing.assert_allclose(
            embedder.transform(given), normalize(expected.reshape(5, -1)), 1e-4
        )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "Cannot read the network"),
        (b"version https://git-lfs", "cannot run .* as an ONNX network"),
        (b"", "cannot run .* as an ONNX network"),
        (pooling_onnx(last="Relu"), "not one vector"),
    ],
)
def test_a_file_that_is_no_embedding_network_is_refused(data, message, tmp_path, faces):
    if data is not None:
        (tmp_path / "a.onnx").write_bytes(data)
    with pytest.raises(InputError, match=message):
        SFaceClassifier(tmp_path / "a.onnx", align=False).fit(*faces)


def test_scores_are_cosines_to_each_persons_mean():
    model = SFaceClassifier("precomputed").fit(VECTORS[:36], PEOPLE[:36])
    means = normalize(VECTORS[:36]).reshape(3, 12, -1).mean(axis=0)
    expected = cosine_similarity(VECTORS[36:], means)
    np.testing.assert_allclose(model.decision_function(VECTORS[36:]), expected, atol=1e-6)


def test_splits_share_their_embeddings_and_change_nothing(faces):
    model, (images, labels) = SFaceClassifier(pooling_file(), align=False), faces
    splits = make_splits(labels, 2, 3)[2]
    for (gallery, probes), named in zip(splits, model.predict_splits(*faces, splits), strict=True):
        alone = clone(model).fit(images[gallery], labels[gallery])
        np.testing.assert_array_equal(named, alone.predict(images[probes]))


@pytest.mark.parametrize("key", ["embeddings", "X"])
def test_eval_takes_ready_embeddings_without_any_network(mpxface, key, monkeypatch, tmp_path):
    monkeypatch.setenv("MPXFACE_DATA", str(tmp_path))
    np.savez("a.npz", **{key: VECTORS, "labels": PEOPLE})
    printed = mpxface("eval --db a.npz --train 2 --metrics --report a.html --format json").stdout
    assert [(r["method"], r["error_percent"]) for r in json.loads(printed)["results"]] == [
        ("sface", 0)
    ]
    both = mpxface("eval --db a.npz --train 2 --method sface --method sklearn.svm:SVC").stdout
    assert "60 embeddings of 12 people" in both
    for option in "--size 8x8", "--detect", "--distort noise":
        assert "embeddings" in mpxface(f"eval --db a.npz {option}", fails=True).stderr.lower()


@pytest.mark.usefixtures("networks")
def test_threads_batches_and_colour_change_nothing():
    images = portraits()[::50]
    vectors = SFaceEmbedder(n_jobs=2).fit_transform(images)
    alone = SFaceEmbedder(n_jobs=1).fit(images)
    np.testing.assert_array_equal(alone.transform(images[3:4]), vectors[3:4])
    np.testing.assert_array_equal(alone.transform(np.stack([images] * 3, axis=-1)), vectors)
    assert vectors.shape == (8, 128)


@pytest.mark.usefixtures("networks")
def test_whole_heads_and_tight_crops_are_the_same_people():
    heads = portraits()[:100]
    tight = np.array(
        [Image.fromarray(head[36:104, 12:80]).resize((32, 32)) for head in heads[1::10]]
    )
    cosines = SFaceEmbedder().fit_transform(tight) @ SFaceEmbedder().fit_transform(heads[::10]).T
    assert cosines.argmax(axis=1).tolist() == list(range(10))
    model = make_pipeline(SFaceEmbedder(), LinearSVC()).fit(heads[::10], range(10))
    assert model.score(heads[5::10], range(10)) == 1


@pytest.mark.usefixtures("networks")
def test_cais_crops_are_named_well(benchmark_file):
    faces = load(benchmark_file("Yale_32x32.mat")).every(3)
    ((gallery, probes),) = make_splits(faces.target, 2, 1)[2]
    model = SFaceClassifier().fit(faces.data[gallery], faces.target[gallery])
    assert model.score(faces.data[probes], faces.target[probes]) > 0.95


@pytest.mark.usefixtures("networks")
def test_eval_gives_sface_aligned_faces_and_leaves_out_rare_people(mpxface):
    for person, number in [*np.ndindex(3, 3), (3, 0)]:
        Path(f"in/{person}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(photo((person, number))).save(f"in/{person}/{number}.jpg")
    assert "give --min-photos" in mpxface("eval --db in --train 2", fails=True).stderr
    command = "eval --db in --detect --method sface --min-photos 2 --train 1 --format json"
    run = json.loads(mpxface(command).stdout)
    assert (run["detector"], run["people"], run["results"][0]["error_percent"]) == ("yunet", 3, 0)
    assert run["results"][0]["parameters"]["align"] is False
