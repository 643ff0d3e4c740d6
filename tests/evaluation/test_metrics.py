import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score, roc_curve, top_k_accuracy_score

from mpxface.evaluation import MeanRoc, cmc, ranks, roc, verification_roc
from mpxface.exceptions import InputError

few_values = st.lists(st.integers(0, 9), min_size=1, max_size=40)


def test_without_ties_the_cmc_is_scikit_learns_top_k():
    random = np.random.default_rng(0)
    scores, truth = random.random((200, 9)), random.integers(9, size=200)
    expected = [top_k_accuracy_score(truth, scores, k=k) for k in range(1, 9)]
    assert cmc(scores, truth) == pytest.approx([*expected, 1])


def test_ties_count_against_the_probe_whatever_the_order_of_people():
    random = np.random.default_rng(0)
    scores, truth = random.integers(3, size=(200, 6)), random.integers(6, size=200)
    expected = rankdata(-scores, "max", axis=1)[np.arange(200), truth]
    np.testing.assert_array_equal(ranks(scores, truth), expected)
    np.testing.assert_array_equal(ranks(scores[:, ::-1], 5 - truth), expected)
    assert cmc(np.ones((6, 6)), np.arange(6)).tolist() == [0, 0, 0, 0, 0, 1]


def test_the_classifiers_answer_comes_first():
    scores = [[5, 5, 1, 0], [5, 5, 1, 0], [9, 5, 1, 0], [9, 5, 1, 0], [9, 5, 1, 0], [9, 5, 1, 0]]
    assert ranks(scores, [0, 1, 0, 0, 3, 3], [0, 0, 2, -1, 3, -1]).tolist() == [1, 2, 2, 2, 1, 4]


def test_someone_who_is_not_enrolled_is_never_found_or_claimed():
    scores, truth = [[3, 1, -np.inf], [2, 0, -np.inf]], [0, 2]
    assert cmc(scores, truth).tolist() == [0.5, 0.5, 0.5]
    curve = verification_roc(scores, truth)
    assert (curve.n_genuine, curve.n_impostors, curve.auc) == (1, 3, 1)


@given(few_values, few_values)
def test_the_roc_is_that_of_every_threshold(genuine, impostors):
    curve, right, wrong = roc(genuine, impostors), np.array(genuine), np.array(impostors)
    for threshold, false, true in zip(
        curve.thresholds, curve.false_accepts, curve.true_accepts, strict=True
    ):
        expected = np.mean(wrong >= threshold), np.mean(right >= threshold)
        assert (false, true) == pytest.approx(expected)
    for allowed in range(1, len(wrong) + 1):
        best = max(np.mean(right >= t) for t in range(11) if np.sum(wrong >= t) <= allowed)
        assert curve.true_accepts_at(allowed / len(wrong)) == pytest.approx(best)
    claims = np.arange(len(right) + len(wrong)) < len(right), genuine + impostors
    assert curve.auc == pytest.approx(roc_auc_score(*claims))
    false, true, _ = roc_curve(*claims)
    crossing = brentq(lambda x: 1 - x - np.interp(x, false, true), -1e-9, 1 + 1e-9)
    assert curve.equal_error_rate == pytest.approx(crossing, abs=1e-6)


def test_normal_scores_give_the_rates_of_theory():
    random = np.random.default_rng(0)
    curve = roc(random.normal(3, size=20_000), random.normal(size=400_000))
    assert curve.equal_error_rate == pytest.approx(norm.sf(1.5), abs=0.003)
    assert curve.true_accepts_at(0.01) == pytest.approx(norm.sf(norm.isf(0.01) - 3), abs=0.01)


def test_a_rate_needs_enough_impostors_in_every_split():
    large, small = roc([5000], np.arange(1000)), roc([5000], np.arange(999))
    assert large.true_accepts_at(0.001) == 1
    assert np.isnan(small.true_accepts_at([0.001, 0])).all()
    mean = MeanRoc((large,) * 9 + (small,))
    assert np.isnan(mean.true_accepts_at(0.001))
    rates, accepts = mean.curve()
    assert (rates[0], rates[-1], accepts.min()) == (1 / 999, 1, 1)


def test_infinite_scores():
    curve = roc([np.inf, 1, -np.inf, -np.inf], [-np.inf, 0, 2, np.inf])
    assert curve.true_accepts_at([0.25, 0.5, 1]).tolist() == [0.25, 0.5, 0.5]
    assert roc([-np.inf], [1, 2]).true_accepts_at(1) == 0


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: cmc([1, 2], [0, 1]), "a column for each person"),
        (lambda: cmc([[1, 2]], ["a"]), "column numbers"),
        (lambda: cmc([[1, 2]], [2]), "from 0 to 1"),
        (lambda: cmc([[1, np.nan]], [0]), "NaN"),
        (lambda: roc([], [1]), "both genuine and impostor"),
        (lambda: roc([1], [np.nan, 0]), "NaN"),
        (lambda: roc([1], [0]).true_accepts_at(5), "from 0 to 1"),
    ],
)
def test_unusable_scores_are_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
