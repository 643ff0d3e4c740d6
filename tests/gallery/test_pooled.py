"""Galleries that are large enough to use the pooled channel alone."""

import re

import numpy as np
import pytest
from scipy import ndimage

from mpxface import Gallery
from mpxface._estimators.fused.pooling import describe
from mpxface.datasets import load, load_orl
from mpxface.gallery import _crop_recogniser, _pooled_matching
from mpxface.gallery._outliers import Population
from mpxface.gallery._pooled_matching import PooledMatcher

pytestmark = pytest.mark.slow

HEADS = load_orl().images.reshape(40, 10, 112, 92)
KNOWN, STRANGERS = HEADS[:18, 7:].reshape(-1, 112, 92), HEADS[18:, :5].reshape(-1, 112, 92)
TRUTH = np.arange(18).repeat(3).astype(str)


def enrolled(path, **options):
    gallery = Gallery(path / "people.db")
    gallery.enroll(HEADS[:18, :7].reshape(-1, 112, 92), np.arange(18).repeat(7), **options)
    return gallery


def is_pooled(gallery):
    return isinstance(gallery._recogniser("cpu").matcher, PooledMatcher)


@pytest.fixture(params=["everyone", "few references", "shortlists"])
def gallery(request, tmp_path, monkeypatch):
    if request.param != "everyone":
        monkeypatch.setattr(_crop_recogniser, "MAX_REFERENCES", 90)
        monkeypatch.setattr(_pooled_matching, "_MAX_KEPT_FACES", 100)
    if request.param == "shortlists":
        monkeypatch.setattr(_pooled_matching, "MAX_UNLISTED_FACES", 50)
        monkeypatch.setattr(_pooled_matching, "_LISTED_PEOPLE", (6, 8))
    return enrolled(tmp_path)


def test_it_names_its_people_and_no_strangers(gallery):
    assert is_pooled(gallery)
    rows = gallery.identify(KNOWN, top=3)
    assert np.mean([row.name for row in rows] == TRUTH) >= 0.9
    assert sum(row.status == "match" for row in gallery.identify(STRANGERS)) <= 1
    again = Gallery(gallery.path, n_jobs=1).identify(KNOWN[::-7], top=3)
    assert [row.candidates for row in again] == [row.candidates for row in rows[::-7]]
    claims = [gallery.verify(name, KNOWN[3]) for name in range(18)]
    assert [claim.name for claim in claims if claim] == ["1"]
    assert len(gallery.explain(KNOWN[3]).axes) == 8


def test_a_removed_person_becomes_a_stranger(gallery):
    gallery.remove("1")
    assert is_pooled(gallery)
    assert [row.name for row in gallery.identify(KNOWN[:7:3])] == ["0", None, "2"]


def test_stated_channels_are_kept(tmp_path):
    assert not is_pooled(enrolled(tmp_path, parameters={"channels": "edges"}))


def test_strangers_from_one_persons_camera_are_not_named(tmp_path):
    close = ndimage.zoom(HEADS[18:, :, 24:108, 11:81] // 2, (1, 1, 4 / 3, 4 / 3), order=1)
    gallery = enrolled(tmp_path)
    gallery.enroll(close[0, :7], "odd")
    assert [row.name for row in gallery.identify(close[0, 7:])].count("odd") >= 2
    strangers = gallery.identify(np.concatenate(close[1:, :5]))
    assert np.mean([row.status == "match" for row in strangers]) <= 0.02


def test_two_names_for_one_person_do_not_raise_the_threshold(tmp_path):
    gallery = enrolled(tmp_path)
    before = gallery.info().threshold
    assert gallery.enroll(HEADS[2, 7:], "twin").doubts
    assert gallery.info().threshold < 1.2 * before


def test_faces_in_unseen_light_are_left_to_the_votes(benchmark_file, tmp_path):
    faces = load(benchmark_file("CroppedYale_48x42.zip"))
    gallery = Gallery(tmp_path / "people.db")
    is_frontal = np.array([bool(re.search("A.00[05]E.[012]0", name)) for name in faces.files])
    gallery.enroll(faces.images[is_frontal], faces.target[is_frontal], cropped=True)
    assert is_pooled(gallery)
    is_harsh = np.array(["085E" in name for name in faces.files])
    rows = gallery.identify(faces.images[is_harsh])
    assert np.mean([row.candidates[0].name for row in rows] == faces.target[is_harsh]) >= 0.8


def test_an_odd_camera_is_noticed_in_a_gallery_of_mixed_origin(benchmark_file):
    def people_of(name, n_people):
        faces = load(benchmark_file(name), image_shape=(48, 48))
        own = [faces.images[faces.target == p] for p in np.unique(faces.target)[:n_people]]
        return [describe(each[:: len(each) // 6][:6], 1) for each in own]

    usual = [
        p for n in ("ORL_32x32", "YaleB_32x32", "PIE_pose27") for p in people_of(f"{n}.mat", 18)
    ]
    population = Population(np.concatenate(usual), np.arange(54).repeat(6))
    assert np.median(population.typicality(list(range(54)), usual)) > 0.5
    odd = people_of("Yale_32x32.mat", 15)
    assert population.typicality([54] * 15, odd).mean() < 0.1
