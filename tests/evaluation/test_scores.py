import pickle
import time

import numba
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from mpxface import EigenfaceClassifier, MacropixelClassifier, SIFTMatchClassifier
from mpxface._estimators import sharing
from mpxface.datasets import Split, load_orl, make_splits
from mpxface.evaluation import LeakWarning, evaluate, run_splits
from mpxface.evaluation._mistakes import worst_mistakes
from mpxface.evaluation._protocol import leave_out
from mpxface.exceptions import InputError


class OnlyNames:
    """No scikit-learn in it, and no name for dark faces."""

    def fit(self, X, y):
        self.model = KNeighborsClassifier(1).fit(X, y)

    def predict(self, X):
        return np.where(X.mean(axis=1) < 110, -7, self.model.predict(X))


class Backwards(OnlyNames):
    def decision_function(self, X):
        return self.model.predict_proba(X)[:, ::-1]

    @property
    def classes_(self):
        return self.model.classes_[::-1]


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (MacropixelClassifier(), "decision_function"),
        (EigenfaceClassifier(), "decision_function"),
        (RidgeClassifier(), "decision_function"),
        (KNeighborsClassifier(2), "predict_proba"),
    ],
)
def test_scores_are_those_of_a_fit_that_lacks_someone(faces, estimator, method):
    rows, labels = faces[0][:, :17].reshape(80, -1), faces[1]
    splits = [Split(g[labels[g] != 3], p) for g, p in make_splits(labels, 2, 2)[2]]
    (result,) = evaluate(estimator, rows, labels, splits={2: splits}, scores=True)
    for (gallery, probes), outcome in zip(splits, result.outcomes, strict=True):
        model = clone(estimator).fit(rows[gallery], labels[gallery])
        expected = np.insert(getattr(model, method)(rows[probes]), 2, -np.inf, axis=1)
        np.testing.assert_allclose(outcome.scores, expected)
        np.testing.assert_array_equal(
            result.classes[outcome.predicted], model.predict(rows[probes])
        )
    assert (
        result.split_errors == evaluate(estimator, rows, labels, splits={2: splits})[0].split_errors
    )
    assert result.rank(1) == pytest.approx(1 - result.error_percent / 100)
    assert result.rank(99) == 7 / 8


def test_sift_shares_the_scores_of_refitting(monkeypatch):
    monkeypatch.setattr(sharing, "_MOST_SCORES", 100)
    images, labels = (part[:40:4] for part in load_orl(return_X_y=True))
    splits = [([0, 1, 3, 8], [9, 2]), ([9, 5, 0, 4], [1, 3, 6]), ([3, 5, 8], [0])]
    shared = SIFTMatchClassifier().score_splits(images, labels, splits)
    for (gallery, probes), scores in zip(splits, shared, strict=True):
        model = SIFTMatchClassifier().fit(images[gallery], labels[gallery])
        is_enrolled = np.isin([1, 2, 3, 4], model.classes_)
        np.testing.assert_array_equal(
            scores[:, is_enrolled], model.decision_function(images[probes])
        )
        assert np.isneginf(scores[:, ~is_enrolled]).all()


@pytest.mark.parametrize("estimator", [SVC(), EigenfaceClassifier(), MacropixelClassifier()])
def test_two_people_get_a_column_each(faces, estimator):
    (result,) = evaluate(estimator, faces[0][:20], faces[1][:20], train=3, splits=2, scores=True)
    for outcome in result.outcomes:
        assert outcome.scores.shape == (14, 2)
        np.testing.assert_array_equal(outcome.scores.argmax(axis=1), outcome.predicted)
    assert result.verification.auc > 0.9


def test_a_method_that_knows_nothing_scores_at_chance(faces):
    (result,) = evaluate(DummyClassifier(), *faces, train=2, splits=2, strangers=2)
    assert result.cmc.tolist() == [1 / 8] * 7 + [1]
    assert (result.tied, result.verification.equal_error_rate) == (1, 0.5)
    assert result.verification.true_accepts_at(0.5) == result.open_set.true_accepts_at(0.5) == 0


def test_a_method_without_scores_still_has_errors_and_confusions(faces):
    (result,) = evaluate(OnlyNames(), *faces, train=2, splits=3, scores=True, strangers=2)
    assert (result.is_scored, result.open_set) == (False, None)
    with pytest.raises(InputError, match="decision_function or predict_proba"):
        result.rank(1)
    rows, truth, named = faces[0].reshape(80, -1), [], []
    for gallery, probes in make_splits(faces[1], 2, 3)[2]:
        model = OnlyNames()
        model.fit(rows[gallery], faces[1][gallery])
        truth += faces[1][probes].tolist()
        named += model.predict(rows[probes]).tolist()
    assert -7 in named
    expected = confusion_matrix(truth, named, labels=result.classes)
    np.testing.assert_array_equal(result.confusion.toarray(), expected)
    people = result.per_person()
    assert [each.errors for each in people] == sorted(24 - expected.diagonal(), reverse=True)
    np.fill_diagonal(expected, 0)
    for each in people:
        row = expected[each.person - 1]
        assert each.taken_for == (row.argmax() + 1 if row.any() else None)
        assert each.error_percent == pytest.approx(100 * each.errors / 24)


def test_columns_follow_the_models_own_classes(faces):
    backwards, forwards = (
        evaluate(model, *faces, train=2, splits=1, scores=True)[0].outcomes[0].scores
        for model in (Backwards(), KNeighborsClassifier(1))
    )
    np.testing.assert_array_equal(backwards, forwards)


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Ridge(), "is a regressor"),
        (KMeans(), "is a clusterer"),
        (object(), "no fit method"),
        (SVC(decision_function_shape="ovo"), "a column for each label"),
    ],
)
def test_what_cannot_be_scored_is_refused(faces, estimator, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(estimator, *faces, train=2, splits=1, metrics=True)


def test_strangers_are_left_out_of_the_fit(faces):
    images, labels = faces
    (result,) = evaluate(MacropixelClassifier(), *faces, train=2, splits=3, seed=4, strangers=3)
    chosen = set()
    for split, curve in zip(make_splits(labels, 2, 3, 4)[2], result.open_set.splits, strict=True):
        gallery, probes = leave_out(labels, split, 3, 4)
        model = MacropixelClassifier().fit(images[gallery], labels[gallery])
        chosen.add(tuple(model.classes_))
        best = model.decision_function(images[probes]).max(axis=1)
        is_known = np.isin(labels[probes], model.classes_)
        is_right = model.predict(images[probes]) == labels[probes]
        assert (curve.n_genuine, curve.n_impostors) == (40, 24)
        third = np.sort(best[~is_known])[-3]
        assert curve.true_accepts_at(2 / 24) == pytest.approx(
            np.sum(is_right & (best > third)) / 40
        )
        assert curve.true_accepts_at(1) == pytest.approx(is_right.sum() / 40)
    assert len(chosen) == 3
    with pytest.raises(InputError, match="Leave out from 1 to 6"):
        evaluate(MacropixelClassifier(), *faces, strangers=7)


def test_splits_can_be_run_apart_in_other_processes(faces):
    splits = make_splits(faces[1], 3, 4)[3]
    work, arguments = pickle.loads(pickle.dumps((run_splits, (MacropixelClassifier(), *faces))))
    apart = work(*arguments, splits[:1], "scores") + work(*arguments, splits[1:], "scores")
    together = work(*arguments, splits, "scores")
    for one, other in zip(pickle.loads(pickle.dumps(apart)), together, strict=True):
        np.testing.assert_array_equal(one.scores, other.scores)
        assert one.verification.auc == other.verification.auc


def test_metrics_keep_no_scores_and_shared_work_is_timed_on_request(faces):
    (plain,), (timed,) = (
        evaluate(MacropixelClassifier(), *faces, train=2, splits=2, metrics=True, timed=timed)
        for timed in (False, True)
    )
    assert plain.is_scored
    assert (plain.outcomes[0].scores, plain.fit_seconds, plain.predict_seconds) == (None,) * 3
    assert min(timed.fit_seconds, timed.predict_seconds) > 0


def test_compiling_is_not_a_methods_time(faces):
    spent = []

    class Compiles(DummyClassifier):
        def fit(self, X, y):
            function = numba.njit(lambda x: x + 1)
            start = time.perf_counter()
            function.compile("int64(int64)")
            spent.append(time.perf_counter() - start)
            time.sleep(0.05)
            outcome = super().fit(X, y)
            spent.append(time.perf_counter() - start)
            return outcome

    (result,) = evaluate(Compiles(), *faces, train=2, splits=1)
    compiling, total = spent
    assert 0.05 <= result.fit_seconds < total - compiling / 2
    assert result.seconds == result.fit_seconds + result.predict_seconds


def test_copies_warn_only_when_a_split_parts_them(faces):
    images, labels = faces[0].copy(), faces[1]
    images[3], images[[10, 11]] = images[0], 0
    together, apart = (
        {2: [Split(np.array(gallery), np.setdiff1d(range(20), gallery))]}
        for gallery in ([0, 3, 10, 12], [0, 1, 10, 12])
    )
    evaluate(DummyClassifier(), images, labels, splits=together)
    with pytest.warns(
        LeakWarning, match=r"1 of 1 splits, such as image 1 and image 4\. Up to 6\.2%"
    ):
        evaluate(DummyClassifier(), images, labels, splits=apart)


def test_a_mistake_is_shown_with_the_neighbour_that_caused_it(faces):
    images, labels = faces
    model = KNeighborsClassifier(1, metric="correlation")
    (result,) = evaluate(model, images.astype(float), labels, train=2, splits=1)
    (outcome,), rows = result.outcomes, images.reshape(80, -1).astype(float)
    gallery, probes = outcome.split
    mistakes = worst_mistakes(result, images, labels, 99)
    assert sorted(each.probe for each in mistakes) == probes[outcome.is_wrong].tolist() != []
    model.fit(rows[gallery], labels[gallery])
    for each in mistakes:
        assert each.match == gallery[model.kneighbors(rows[[each.probe]])[1].item()]
        assert (labels[each.match], labels[each.own]) == (each.named, each.person)
        assert each.own in gallery
    n_people = len({each.person for each in mistakes})
    assert len({each.person for each in mistakes[:n_people]}) == n_people
