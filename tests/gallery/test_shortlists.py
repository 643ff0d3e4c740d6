import numpy as np
import pytest

from mpxface import Gallery
from mpxface.gallery import _matching as matching
from tests.gallery.people import heads


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """A gallery whose shortlists hold a fifth of its faces."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "MAX_EXHAUSTIVE_FACES", 30)
        patch.setattr(matching, "SHORTLIST_FACES", 12)
        gallery = Gallery(tmp_path_factory.mktemp("crowd") / "people.db")
        gallery.enroll(heads()[:15, :4].reshape(-1, 112, 92), np.repeat(range(15), 4))
        yield gallery


@pytest.mark.slow
def test_a_shortlist_holds_the_right_person(crowd):
    rows = crowd.identify(heads()[:, 4], top=15)
    assert max(len(row.candidates) for row in rows) <= 12
    assert [row.candidates[0].name for row in rows[:15]] == list(map(str, range(15)))
    assert [row.name for row in rows[15:]] == [None] * 4
    assert rows == Gallery(crowd.path, n_jobs=1).identify(heads()[:, 4], top=15)


def test_a_claim_is_scored_even_if_it_is_off_the_shortlist(crowd):
    (row,) = crowd.identify(heads()[0, 4], top=15)
    absent = min(set(crowd.people) - {name for name, _ in row.candidates})
    assert crowd.verify(absent, heads()[0, 4]).score < 0 < crowd.verify(0, heads()[0, 4]).score
