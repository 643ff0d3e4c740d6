import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

from mpxface import PairVerifier
from mpxface._registry import METHODS
from mpxface.datasets import load_orl
from mpxface.exceptions import InputError
from mpxface.pairs import PairResult, Pairs, _comparers, evaluate_pairs
from mpxface.pairs._clusters import deal_folds

FIRSTS = np.arange(0, 400, 5)
# A matching pair and then another, for each half of each person's photos.
INDICES = np.c_[FIRSTS, FIRSTS + 3, FIRSTS + 1, (FIRSTS + 12) % 400].reshape(-1, 2)
SAME = np.tile([1, 0], 80)


def pairs_of(image_shape):
    return load_orl(image_shape=image_shape).images[INDICES]


@pytest.fixture(scope="module")
def X():
    return pairs_of((32, 32))


def test_it_verifies_people_whom_it_has_not_seen(X):
    model = PairVerifier().fit(X[:80], SAME[:80])
    assert model.score(X[80:], SAME[80:]) >= 0.9
    scores = model.decision_function(X[80:])
    np.testing.assert_array_equal(model.predict(X[80:]), scores > 0)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(restored.decision_function(X[80:, ::-1]), scores, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHODS, RidgeClassifier()], ids=str)
def test_every_method_is_well_above_chance(method):
    X = pairs_of((48, 40))
    model = PairVerifier(method).fit(X[:48], SAME[:48])
    scores = model.decision_function(X[120:])
    assert np.mean(scores[::2, None] > scores[1::2]) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize("form", ["pairs", "data", "colour"])
def test_it_takes_scikit_learns_lfw_arrays(form):
    pairs = pairs_of((62, 47)) / np.float32(255)
    X = {"pairs": pairs, "data": pairs.reshape(160, -1), "colour": np.stack([pairs] * 3, -1)}[form]
    assert cross_val_score(PairVerifier(), X, SAME, cv=StratifiedKFold(4)).mean() >= 0.9


def test_labels_may_be_words(X):
    words = np.array(["different", "same"])
    predictions = PairVerifier().fit(X[:80], words[SAME[:80]]).predict(X[80:])
    expected = PairVerifier().fit(X[:80], SAME[:80] > 0).predict(X[80:])
    np.testing.assert_array_equal(predictions == "same", expected)


def test_scores_are_cosines_after_whitening_the_differences(monkeypatch):
    monkeypatch.setattr(_comparers, "_RIDGE", 5e4)
    monkeypatch.setattr(_comparers, "_BATCH_PAIRS", 3)
    faces = np.random.default_rng(0).integers(0, 256, (30, 12), np.uint8)
    matching, tested = np.arange(16).reshape(-1, 2), np.arange(16, 30).reshape(-1, 2)
    differences = faces[:16:2] - faces[1:16:2].astype(float)
    values, axes = np.linalg.eigh(differences.T @ differences + 5e4 * np.eye(12))
    white = (faces - faces[:16].mean(axis=0)) @ axes / np.sqrt(values)
    white /= np.linalg.norm(white, axis=1, keepdims=True)
    scores = _comparers.PooledComparer(True, 1).fit(faces, matching).score(faces, tested)
    np.testing.assert_allclose(scores, np.vecdot(white[16::2], white[17::2]), atol=1e-5)


def test_a_folds_own_labels_cannot_reach_its_scores():
    pairs = Pairs(load_orl(image_shape=(32, 32)).images, INDICES, SAME > 0, np.arange(160) // 40)
    result = evaluate_pairs("fused", pairs)
    flipped = evaluate_pairs("fused", replace(pairs, same=pairs.same ^ (pairs.folds == 0)))
    np.testing.assert_array_equal(flipped.scores[:40], result.scores[:40])
    assert flipped.fold_errors[0] == 100 - result.fold_errors[0] > 80
    model = PairVerifier().fit(pairs.images[INDICES[40:]], SAME[40:])
    assert 100 * model.score(pairs.images[INDICES[:40]], SAME[:40]) == 100 - result.fold_errors[0]


def test_the_figures_of_a_result():
    scores, same = np.array([3, -1, 1, -2, 2, 4, -3, -4.0]), np.tile([True, True, False, False], 2)
    result = PairResult(scores, same, np.repeat([0, 1], 4), 0)
    assert (result.error_percent, result.standard_error) == (25, pytest.approx(25))
    assert result.verification.auc == 15 / 16
    alone = replace(result, folds=np.zeros(8, int))
    assert alone.standard_error == pytest.approx(np.sqrt(25 * 75 / 8))


def test_a_persons_matching_pairs_share_a_fold():
    indices = np.transpose(np.triu_indices(60, 1))
    people = indices // 5
    same = people[:, 0] == people[:, 1]
    folds = deal_folds(indices, same, 10)
    assert len({*zip(people[same, 0], folds[same], strict=True)}) == 12
    assert set(folds[same]) == set(folds[~same]) == set(range(10))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X[:, 0], y), "n, 2, height, width"),
        (lambda X, y: (X.reshape(160, -1)[:, 1:], y), "image_shape"),
        (lambda X, y: (X, y[1:]), "159 labels"),
        (lambda X, y: (X, np.ones(160)), "two labels"),
        (lambda X, y: (X[:2], y[:2]), "too few pairs"),
        (lambda X, y: (X[:0], y[:0]), "empty"),
        (lambda X, y: (X * np.nan, y), "NaN"),
        (lambda X, y: ([(X[0, 0], X[0, 1, 1:])], [1]), "differ in size"),
    ],
)
def test_bad_input_names_its_cause(X, spoil, message):
    model = PairVerifier()
    with pytest.raises(InputError, match=message):
        model.fit(*spoil(X, SAME))
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_faces_of_another_size_are_refused(X):
    with pytest.raises(InputError, match="Resize"):
        clone(PairVerifier()).fit(X, SAME).predict(X[..., 1:])
