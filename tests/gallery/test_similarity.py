import numpy as np
import pytest
from PIL import Image

from mpxface._utils.grey import resample_stack
from mpxface.gallery import _similarity as similarity
from mpxface.gallery._scores import Tail, rarity_of
from mpxface.gallery._settings import MAX_FAR
from tests.gallery.people import heads


@pytest.fixture(scope="module")
def crops():
    return resample_stack(heads()[:4].reshape(-1, 112, 92), (64, 64))


def test_shrinking_equals_pillows_away_from_the_border(crops):
    expected = Image.fromarray(crops[0].astype("f")).resize((48, 48), Image.Resampling.BICUBIC)
    found = similarity._shrink(crops[:1], 0)[0]
    np.testing.assert_allclose(found[2:-2, 2:-2], np.asarray(expected)[2:-2, 2:-2], atol=1e-3)


def test_a_pair_gets_the_same_answer_in_any_company(crops):
    pairs = np.array([(crop, person) for crop in range(3, 40, 2) for person in range(4)])

    def compare(some, n_threads):
        return similarity.similarities(crops, some, lambda p: crops[10 * p :][:3], n_threads)

    together = compare(pairs, 2)
    assert together.tolist() == [compare(pair[None], 1).item() for pair in pairs]
    is_same = pairs[:, 0] // 10 == pairs[:, 1]
    assert together[~is_same].max() < rarity_of(0.01) < np.median(together[is_same])


def test_no_margin_makes_up_for_a_lack_of_similarity():
    tail, margins = Tail(0.1, 0.05), np.array([0.11, 1, 1e6])
    for far in MAX_FAR, 0.01, 1e-4:
        assert (
            tail.score(margins, np.full(3, rarity_of(far) - 0.01), 0) < tail.threshold(far)
        ).all()
    assert (np.diff([tail.start, *tail.score(margins, np.full(3, -9), 0)]) > 0).all()
