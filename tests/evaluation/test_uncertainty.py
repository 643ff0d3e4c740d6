import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import NearestCentroid

from mpxface.datasets import Split, load_orl, make_splits
from mpxface.evaluation import Outcome, Result, compare, error_interval, evaluate, holm
from mpxface.exceptions import InputError


def result_of(people, splits, answers):
    outcomes = [
        Outcome(split, people[split.probes], named, 0)
        for split, named in zip(splits, answers, strict=True)
    ]
    errors = tuple(each.error_percent for each in outcomes)
    return Result(1, errors, 0, classes=np.unique(people), outcomes=tuple(outcomes))


def failing(people, splits, is_wrong):
    """Give no name to the images that each split's row marks."""
    answers = [np.where(row, -1, people)[s.probes] for s, row in zip(splits, is_wrong, strict=True)]
    return result_of(people, splits, answers)


def simulate(n_studies, train, n_splits, noise):
    """Yield two equally good nearest neighbours, on new people each time."""
    random, people = np.random.default_rng(0), np.repeat(np.arange(30), 10)
    for study in range(n_studies):
        spreads = noise * random.lognormal(0, 0.25, (30, 1))[people]
        X = random.normal(size=(30, 24))[people] + spreads * random.normal(size=(300, 24))
        splits = make_splits(people, train, n_splits, study)[train]
        yield [
            result_of(people, splits, [people[g][cdist(x[p], x[g]).argmin(1)] for g, p in splits])
            for x in np.hsplit(X, 2)
        ]


@pytest.mark.slow
@pytest.mark.parametrize(("train", "n_splits", "noise"), [(2, 10, 0.6), (8, 10, 0.5), (5, 1, 0.6)])
def test_intervals_cover_and_equal_methods_rarely_differ(train, n_splits, noise):
    pairs = list(simulate(200, train, n_splits, noise))
    errors = np.array([[each.error_percent for each in pair] for pair in pairs])
    low, high = np.transpose([error_interval(first) for first, _ in pairs])
    assert np.mean((low <= errors.mean()) & (errors.mean() <= high)) >= 0.92
    assert np.mean(high - low) < 1.5 * 2 * 1.96 * errors.std()
    assert np.mean([compare(*pair).p_value < 0.05 for pair in pairs]) <= 0.07
    if n_splits > 1:
        # Taking splits as independent is what must not happen.
        naive = [stats.ttest_rel(a.split_errors, b.split_errors).pvalue for a, b in pairs]
        assert np.mean(np.less(naive, 0.05)) > 0.15


@pytest.fixture
def study():
    people, random = np.repeat(np.arange(12), 6), np.random.default_rng(1)
    splits = make_splits(people, 2, 5)[2]
    return (
        people,
        splits,
        *(failing(people, splits, random.random((5, 72)) < p) for p in (0.2, 0.5)),
    )


def test_mistakes_that_involve_nobody_else_give_the_paired_test_of_people(study):
    *_, better, worse = study
    rates = [[each.error_percent for each in sorted(r.per_person())] for r in (better, worse)]
    expected = stats.ttest_rel(*rates)
    assert compare(better, worse, level=0.9) == pytest.approx(
        (
            better.error_percent - worse.error_percent,
            *expected.confidence_interval(0.9),
            expected.pvalue,
        )
    )
    assert expected.pvalue < 0.001


def test_nadeau_and_bengio_widen_the_plain_t_test(study):
    *_, better, worse = study
    widening = np.sqrt(1 + 5 * 48 / 24)
    plain = stats.ttest_rel(better.split_errors, worse.split_errors)
    assert compare(better, worse, over="splits").p_value == pytest.approx(
        2 * stats.t.sf(abs(plain.statistic) / widening, 4)
    )
    ends = stats.ttest_1samp(worse.split_errors, 0).confidence_interval(0.8)
    expected = worse.error_percent + widening * (np.array(ends) - worse.error_percent)
    assert error_interval(worse, level=0.8, over="splits") == pytest.approx(expected)


def test_with_one_probe_each_the_interval_is_the_binomial_one():
    people, split = np.tile(np.arange(500), 2), Split(np.arange(500), np.arange(500, 1000))
    for n_errors in (0, 7, 500):
        result = failing(people, [split], [np.arange(1000) >= 1000 - n_errors])
        expected = 100 * np.array(stats.binomtest(n_errors, 500).proportion_ci())
        assert error_interval(result) == pytest.approx(expected, abs=0.01)
        assert np.isnan(error_interval(result, over="splits")).all()


def test_repeating_a_split_adds_no_confidence(study):
    people, splits, *_ = study
    for is_wrong in (np.arange(72) % 7 == 0, np.zeros(72, bool)):
        once, often = (failing(people, splits[:1] * n, [is_wrong] * n) for n in (1, 50))
        assert error_interval(often) == pytest.approx(error_interval(once))
        assert error_interval(often).high > 5
        assert np.isnan(error_interval(often, over="splits")).all()


def test_conditions_that_differ_by_design_are_not_noise():
    people, places = np.repeat(np.arange(40), 8), np.tile(np.arange(8), 40)
    splits = [
        Split(np.flatnonzero(places == n), np.flatnonzero((n < places) & (places < n + 4)))
        for n in (0, 4)
    ]
    result = failing(people, splits, [places > 3] * 2)
    low, high = error_interval(result)
    assert result.split_errors == (0, 100)
    assert 42 < low < 50 < high < 58


def test_differences_that_do_not_vary(study):
    people, splits, better, _ = study
    never, always = (failing(people, splits, np.full((5, 72), wrong)) for wrong in (False, True))
    for over in ("people", "splits"):
        assert compare(better, better, over=over) == pytest.approx(
            (0, np.nan, np.nan, 1), nan_ok=True
        )
    assert compare(always, never)[::3] == (100, 2 / 2**12)
    assert np.isnan(compare(always, never, over="splits").p_value)


def test_other_splits_cannot_be_paired(study):
    people, splits, better, _ = study
    for others in (splits[::-1], splits[:4]):
        with pytest.raises(InputError, match="same splits"):
            compare(better, failing(people, others, np.zeros((len(others), 72))))


def test_holm():
    adjusted = holm([0.6, 0.01, np.nan, 0.011, 0.7])
    assert adjusted == pytest.approx([1, 0.04, np.nan, 0.04, 1], nan_ok=True)


def test_a_method_that_names_one_person_is_clearly_worse():
    X, y = load_orl(image_shape=(8, 8), return_X_y=True)
    (good,), (bad,) = (
        evaluate(model, X, y, train=2, splits=2) for model in (NearestCentroid(), DummyClassifier())
    )
    assert error_interval(bad).low > 80
    assert compare(bad, good).p_value < 1e-6
