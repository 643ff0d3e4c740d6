"""Galleries that keep aligned faces, and those that compare their embeddings."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import norm

from mpxface import Gallery
from mpxface._io import registered
from mpxface._networks.embedding import sums_by_person, unit_rows
from mpxface._networks.network import Network
from mpxface.exceptions import GalleryError, InputError
from mpxface.gallery._cosine_calibration import Background, calibrate_cosines
from mpxface.gallery._cosines import CosineScorer
from tests.cli.conftest import mpxface  # noqa: F401
from tests.compute.test_distributed import client  # noqa: F401
from tests.gallery.people import NAMES, heads, photo
from tests.gallery.test_storage import query, start
from tests.networks.pooling import pooling_file

# ruff: noqa: F811

FIXTURES = Path(__file__).parents[1] / "gallery"


@pytest.fixture(scope="module")
def enrolled(networks, tmp_path_factory):
    path = tmp_path_factory.mktemp("sface") / "people.db"
    shots = list(np.ndindex(4, 3))
    Gallery(path).enroll(list(map(photo, shots)), [NAMES[p] for p, _ in shots], method="sface")
    return path


@pytest.fixture
def gallery(enrolled, tmp_path):
    return Gallery(shutil.copy(enrolled, tmp_path))


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Return a function that takes the networks away."""

    def go():
        monkeypatch.setenv("MPXFACE_DATA", str(tmp_path / "nothing"))
        monkeypatch.setattr(registered.RegisteredSet, "fetch", lambda *_: pytest.fail("Fetched."))

    return go


def names(gallery, *shots):
    return [row.name for row in gallery.identify([photo(shot) for shot in shots])]


def test_known_people_are_named_and_strangers_are_not(gallery):
    assert names(gallery, *((person, 7) for person in range(19))) == NAMES + [None] * 15
    assert gallery.verify(NAMES[1], photo((1, 8)))
    assert not gallery.verify(NAMES[1], photo((2, 8)))
    (row,) = gallery.identify(photo((2, 8)), top=9)
    assert [score for _, score in row.candidates] == sorted(
        (c.score for c in row.candidates), reverse=True
    )
    assert (len(row.candidates), row.score) == (4, gallery.verify(NAMES[2], photo((2, 8))).score)
    assert gallery.explain(photo((1, 8))).get_suptitle().startswith(f"Match: {NAMES[1]}")
    info = gallery.info()
    assert (info.detector, info.format_version, info.known_named, info.doubts) == (
        "yunet",
        2,
        12,
        (),
    )


def test_a_face_takes_about_ten_kilobytes(gallery):
    before = gallery.path.stat().st_size
    gallery.enroll([photo((9, number)) for number in range(10)], "Nine")
    assert gallery.path.stat().st_size - before < 10 * 12_000


def test_the_method_can_change_without_the_photos(gallery, tmp_path):
    expected = gallery.identify(photo((1, 7)), top=4)
    other = Gallery(tmp_path / "other.db")
    shots = list(np.ndindex(4, 3))
    other.enroll(list(map(photo, shots)), [NAMES[p] for p, _ in shots], detector="yunet")
    assert other.identify(photo((1, 7)))[0].candidates[0].name == NAMES[1]
    assert query(other.path, "SELECT * FROM embeddings") == []
    other.configure(method="sface")
    assert other.identify(photo((1, 7)), top=4) == expected


def test_your_own_network_replaces_every_embedding(gallery, tmp_path):
    model = shutil.copy(pooling_file(16), tmp_path / "own.onnx")
    gallery.configure(parameters={"model": model})
    assert query(gallery.path, "SELECT DISTINCT length(vector) FROM embeddings") == [(4 * 147,)]
    assert gallery.identify(photo((1, 0)))[0].candidates[0].name == NAMES[1]
    shutil.copy(pooling_file(8), model)
    Gallery(gallery.path).info()
    assert query(gallery.path, "SELECT DISTINCT length(vector) FROM embeddings") == [(4 * 588,)]
    model.unlink()
    with pytest.raises(InputError, match=r"Cannot read the network .*own\.onnx"):
        Gallery(gallery.path).identify(photo((1, 0)))
    gallery.configure(parameters={"model": None})
    assert names(gallery, (1, 7)) == [NAMES[1]]


def test_removal_leaves_no_trace_and_needs_no_network(gallery, offline):
    offline()
    rows = query(
        gallery.path,
        "SELECT jpeg, landmarks, vector FROM aligned JOIN embeddings USING (face) JOIN faces ON "
        "faces.id = face JOIN people ON people.id = person WHERE name = 'Person B'",
    )
    traces = [blob[len(blob) // 2 :][:16] for row in rows for blob in row]
    assert len(traces) == 9
    assert all(trace in gallery.path.read_bytes() for trace in traces)
    assert gallery.remove("Person B") == 3
    assert not any(trace in gallery.path.read_bytes() for trace in traces)
    assert len(gallery.info().people) == 3


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE embeddings SET vector = zeroblob(512) WHERE face = 2",
        "UPDATE aligned SET jpeg = substr(jpeg, 1, 900) WHERE face = 2",
        "DELETE FROM aligned WHERE face = 2",
    ],
)
def test_damage_is_noticed(gallery, statement):
    query(gallery.path, statement)
    with pytest.raises(GalleryError, match="is damaged"):
        gallery.info()


def test_a_kill_in_mid_write_loses_nothing_enrolled(gallery):
    before = gallery.info()
    script = """
from tests.gallery.people import photo
store.AlignedTables.set_embedding = lambda *_: os._exit(9)
gallery.enroll(photo((9, 0)), "Newcomer")
"""
    assert start(script, gallery.path).wait() == 9
    assert Gallery(gallery.path).info() == before


def test_a_cluster_gives_the_same_rows(gallery, client):
    photos = [photo((0, 5), (9, 1)), photo(), photo((3, 6))]
    assert gallery.identify(photos, client=client, top=2) == gallery.identify(photos, top=2)


@pytest.mark.parametrize("method", ["sface", "fused"])
def test_of_two_faces_the_one_like_the_persons_others_is_enrolled(gallery, method):
    groups = [photo((9, 0), (1, 4)), photo((9, 1), (10, 1)), photo((1, 5), (1, 6))]
    with pytest.warns(UserWarning, match="shows 2 faces"):
        report = gallery.enroll(groups, NAMES[1], method=method)
    assert report.added == {NAMES[1]: 1}
    assert [each.file for each in report.skipped] == ["<image 1>", "<image 2>"]
    gallery.configure(method="sface")
    assert (gallery.info().known_named, names(gallery, (9, 0))) == (13, [None])


def test_mistakes_among_the_names_are_pointed_out(gallery):
    (doubt,) = gallery.enroll(photo((1, 5)), NAMES[0]).doubts
    assert doubt == ("photo", NAMES[0], NAMES[1], "<image 0>")
    (doubt,) = gallery.enroll([photo((3, 5)), photo((3, 6))], "Twin").doubts
    assert doubt == ("person", NAMES[3], "Twin", None)
    assert names(gallery, (2, 7), (12, 0)) == [NAMES[2], None]


def test_cropped_faces_are_aligned_too(networks, tmp_path):
    gallery = Gallery(tmp_path / "a.db")
    assert gallery.enroll(heads()[:2, 0], NAMES[:2], method="sface").cropped
    assert [row.name for row in gallery.identify(heads()[:4, 5])] == [*NAMES[:2], None, None]


def test_version_2_opens_whole(networks, tmp_path):
    """The file holds photos of the embedded people 2 and 3, three each. Never remake it."""
    gallery = Gallery(shutil.copy(FIXTURES / "gallery_v2.db", tmp_path))
    info = gallery.info()
    assert info.people == {"s2": 3, "s3 é": 3}
    assert (info.cropped, info.method, info.detector, info.far) == (False, "sface", "yunet", 0.02)
    assert names(gallery, (0, 7), (1, 7), (2, 7)) == ["s2", "s3 é", None]
    stored = query(gallery.path, "SELECT vector FROM embeddings ORDER BY face")
    query(gallery.path, "DELETE FROM embeddings")
    Gallery(gallery.path).info()
    remade = query(gallery.path, "SELECT vector FROM embeddings ORDER BY face")
    old, new = ([np.frombuffer(blob, "<f4") for (blob,) in rows] for rows in (stored, remade))
    np.testing.assert_allclose(new, old, atol=0.02)
    gallery.configure(method="fused")
    assert gallery.identify(photo((0, 1)))[0].name == "s2"


def test_version_2_can_be_read_and_changed_without_the_networks(tmp_path, offline):
    offline()
    gallery = Gallery(shutil.copy(FIXTURES / "gallery_v2.db", tmp_path))
    assert (gallery.remove("s2"), gallery.info().people) == (3, {"s3 é": 3})


@pytest.mark.parametrize(
    "options",
    ["--method sface", "a.png --name A --method sface", "a.png --name A --detector yunet"],
)
def test_version_1_must_be_enrolled_again_for_the_networks(mpxface, offline, options):
    offline()
    path = Path(shutil.copy(FIXTURES / "gallery_v1.db", "old.db"))
    Image.fromarray(heads()[0, 5]).save("a.png")
    assert "must be enrolled again" in mpxface(f"enroll old.db {options}", fails=True).stderr
    assert path.read_bytes() == (FIXTURES / "gallery_v1.db").read_bytes()


def test_version_1_stays_so_until_it_is_emptied(networks, tmp_path):
    gallery = Gallery(shutil.copy(FIXTURES / "gallery_v1.db", tmp_path))
    gallery.enroll(heads()[0, 5], "s2", far=0.03)
    assert gallery.info().format_version == 1
    assert (
        "detector" not in query(gallery.path, "SELECT json FROM notes WHERE key = 'settings'")[0][0]
    )
    gallery.remove("s2", "s3 é")
    gallery.enroll(photo((0, 0)), "s2", method="sface")
    assert (gallery.info().format_version, names(gallery, (0, 5))) == (2, ["s2"])


def test_sface_cannot_have_the_cascade(mpxface):
    Image.fromarray(heads()[0, 5]).save("a.png")
    command = "enroll new.db a.png --name A --method sface --detector cascade"
    assert "needs the landmarks of --detector yunet" in mpxface(command, fails=True).stderr
    assert not os.path.exists("new.db")  # noqa: PTH110


@pytest.mark.parametrize("n_people", [1, 5, 80, 3000])
def test_the_threshold_holds_for_any_number_of_people(n_people):
    random = np.random.default_rng(0)

    def draw(count):
        return unit_rows(random.normal(size=(count, 128)) + 0.3).astype(np.float32)

    vectors, people = draw(n_people), np.arange(n_people)
    found = calibrate_cosines(vectors, people, vectors, Background(0.083, 0.087, 1))
    assert norm.isf(0.05 / n_people) < (found.threshold(0.05) - 0.083) / 0.08
    accepted = np.mean((draw(5000) @ vectors.T).max(axis=1) > found.threshold(0.05))
    assert 0.002 < accepted < 0.05


def test_a_ranking_is_exact_whatever_its_batch():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(3000, 128)).astype(np.float32)
    means = unit_rows(sums_by_person(vectors[20:], np.arange(2980) % 700))
    scorer = CosineScorer(Network("none", b""), means, 1, 1)
    expected = unit_rows(vectors[:20].astype(float)) @ means.T
    for number, (people, scores) in enumerate(scorer.rank(vectors[:20], 5, 7)):
        assert people[:5].tolist() == np.argsort(-expected[number])[:5].tolist()
        assert 7 in people
        np.testing.assert_allclose(scores, expected[number, people], atol=1e-6)
        np.testing.assert_array_equal(scorer.rank(vectors[[number]], 5, 7)[0].scores, scores)
