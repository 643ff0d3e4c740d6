"""The default threshold keeps its promise on real collections."""

import functools

import numpy as np
import pytest
from scipy import ndimage

from mpxface import Gallery
from mpxface.datasets import load
from mpxface.gallery import _matching as matching
from mpxface_cli.bench.errors.mixed import Domain, measure_mixed, read_domains
from mpxface_cli.bench.errors.open_set import measure_open_set
from mpxface_cli.bench.errors.photos import ORL, POINTING, YALE, PhotoSet

read = functools.cache(PhotoSet.read)


# A smaller gallery gives fewer trials in each draw.
@pytest.mark.slow
@pytest.mark.parametrize(("n_people", "n_draws"), [(10, 3), (2, 15), (1, 30)])
def test_embedded_faces(n_people, n_draws):
    rates = measure_open_set(read(ORL), n_people, 3, n_draws)
    assert rates["named"] >= 80
    assert rates["accepted"] <= 1
    assert rates["worst accepted"] <= 8


def test_yale_photos(benchmark_file):
    benchmark_file("yalefaces.zip")
    assert len(read(YALE)) == 165 - 9
    rates = measure_open_set(read(YALE), 8, 3, n_draws=30)
    assert rates["named"] >= 80
    assert rates["accepted"] <= 1
    assert rates["worst accepted"] <= 8


@pytest.mark.parametrize("n_people", [8, 2])
def test_pointing_frames(benchmark_file, n_people):
    benchmark_file("pointing04_tilt0.zip")
    rates = measure_open_set(read(POINTING), n_people, 3, n_draws=30)
    assert rates["named"] >= 75
    assert rates["accepted"] <= 1
    if n_people == 2 and rates["worst accepted"] > 8:
        pytest.xfail("one gallery of two people names 11.5% of strangers; see docs/accuracy.md")
    assert rates["worst accepted"] <= 8


@pytest.mark.slow
@pytest.mark.parametrize("shortlists", [False, True])
def test_strangers_from_the_odd_camera_of_the_embedded_faces(shortlists, monkeypatch):
    if shortlists:
        monkeypatch.setattr(matching, "MAX_EXHAUSTIVE_FACES", 20)
        monkeypatch.setattr(matching, "SHORTLIST_FACES", 24)
    ((_, people),) = read_domains(quick=True)
    # A closer, softer and darker camera.
    close = [ndimage.zoom(c[:, 14:62, 8:56] // 2, (1, 4 / 3, 4 / 3), order=1) for c in people[10:]]
    odd, main = Domain("Close", close), Domain("Far", people[:10])
    rates = measure_mixed([odd], [odd, main], n_draws=3 if shortlists else 10)
    assert rates["named"] >= 60
    assert rates["accepted"] <= 2
    assert rates["worst accepted"] <= 8


@pytest.mark.parametrize("method", ["fused", "eigenfaces", "fisherfaces"])
@pytest.mark.parametrize(
    ("most", "odd", "n_photos"), [("ORL", "YaleB", 10), ("ORL", "YaleB", 30), ("YaleB", "ORL", 3)]
)
def test_strangers_from_one_persons_camera(benchmark_file, tmp_path, most, odd, n_photos, method):
    random = np.random.default_rng(0)
    many, few = (
        [random.permutation(faces.images[faces.target == p]) for p in np.unique(faces.target)]
        for faces in (load(benchmark_file(f"{name}_32x32.mat")) for name in (most, odd))
    )
    gallery = Gallery(tmp_path / "mixed.db")
    enrolled = np.concatenate([*(crops[:3] for crops in many[:14]), few[0][:n_photos]])
    names = [*np.arange(14).repeat(3), *["odd"] * n_photos]
    gallery.enroll(enrolled, names, cropped=True, method=method)
    strangers = gallery.identify(np.concatenate([crops[:5] for crops in few[1:]]))
    assert np.mean([row.status == "match" for row in strangers]) <= 0.02
