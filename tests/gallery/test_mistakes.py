"""One mistake in a gallery is pointed out, and does not spoil the rest."""

import numpy as np
import pytest

from mpxface import Gallery
from mpxface.gallery import Doubt
from mpxface.gallery import _mistakes as mistakes
from tests.gallery.people import heads

PEOPLE = [f"Person {number}" for number in range(12)]


@pytest.fixture
def dozen(tmp_path):
    gallery = Gallery(tmp_path / "dozen.db")
    assert gallery.enroll(heads()[:12, :3].reshape(-1, 112, 92), np.repeat(PEOPLE, 3)).doubts == ()
    return gallery


def count_named(gallery):
    rows = gallery.identify(heads()[2:12, 3:].reshape(-1, 112, 92))
    return sum([row.name for row in rows] == np.repeat(PEOPLE[2:], 7))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("photos", "name", "doubt"),
    [
        (slice(3, 7), "Persn 0", Doubt("person", "Persn 0", "Person 0")),
        (slice(4, 5), "Person 1", Doubt("photo", "Person 1", "Person 0", "<image 0>")),
    ],
    ids=["two names", "wrong photo"],
)
def test_a_mistake_is_named_and_costs_the_others_little(dozen, photos, name, doubt):
    before, n_named = dozen.info(), count_named(dozen)
    assert dozen.enroll(heads()[0, photos], name).doubts == (doubt,)
    after = dozen.info()
    assert (before.doubts, after.doubts) == ((), (doubt._replace(file=None),))
    assert after.threshold < 1.15 * before.threshold
    assert count_named(dozen) >= n_named - 2 >= 55
    assert doubt.name in str(doubt)
    assert doubt.other in str(doubt)


@pytest.mark.slow
def test_enrolling_again_says_which_photo_is_wrong(dozen):
    photos = [*heads()[1, :3], heads()[0, 4]]
    dozen.enroll(photos[3], "Person 1")
    assert [doubt.file for doubt in dozen.enroll(photos, "Person 1").doubts] == ["<image 3>"]


@pytest.mark.slow
def test_a_rough_search_of_a_large_gallery_finds_the_same_mistake(dozen, monkeypatch):
    monkeypatch.setattr(mistakes, "_SEARCHED_FACES", 8)
    doubts = dozen.enroll(heads()[0, 3:7], "Persn 0").doubts
    assert doubts == (Doubt("person", "Persn 0", "Person 0"),)
