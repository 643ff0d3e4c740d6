import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mpxface import MacropixelClassifier
from mpxface.datasets import make_splits
from mpxface.evaluation import evaluate


class AlwaysTheFirstPerson(MacropixelClassifier):
    def predict(self, X):
        return np.full(len(X), self.classes_[0])


@pytest.mark.parametrize(
    ("estimator", "needs_rows"),
    [
        (MacropixelClassifier(), False),
        (AlwaysTheFirstPerson(), False),
        (make_pipeline(FunctionTransformer(lambda X: X[:, 2:]), MacropixelClassifier()), False),
        (GridSearchCV(MacropixelClassifier(weights=None), {"stride": [2, 4]}, cv=2), False),
        (KNeighborsClassifier(1), True),
        (make_pipeline(PCA(5, random_state=0), KNeighborsClassifier(1)), True),
    ],
)
def test_errors_equal_cross_val_score(faces, estimator, needs_rows):
    images, labels = faces
    results = evaluate(estimator, images, labels, train=[4, 2], splits=3, seed=5)
    assert [(result.train, result.splits) for result in results] == [(2, 3), (4, 3)]
    X = images.reshape(80, -1) if needs_rows else images
    for result in results:
        splits = make_splits(labels, result.train, 3, seed=5)[result.train]
        expected = 100 * (1 - cross_val_score(clone(estimator), X, labels, cv=splits))
        assert result.split_errors == pytest.approx(expected)
        assert (result.error_percent, result.error_std) == pytest.approx(
            (expected.mean(), expected.std())
        )


def test_shuffled_labels_score_at_chance(faces):
    labels = np.random.default_rng(0).permutation(faces[1])
    (result,) = evaluate(MacropixelClassifier(), faces[0], labels, train=5)
    assert result.error_percent > 80


def test_each_stage_reports_rising_progress_to_the_end(faces):
    stages = {}

    def progress(stage, fraction):
        stages.setdefault(stage, []).append(fraction)

    evaluate(MacropixelClassifier(), *faces, progress=progress)
    assert list(stages) == ["Learning weights", "Matching"]
    for fractions in stages.values():
        assert fractions == sorted(fractions)
        assert fractions[0] < 0.5
        assert fractions[-1] == pytest.approx(1)


def test_labels_may_be_a_column(faces):
    images, labels = faces
    splits = make_splits(labels[:, None], 2, 2)
    (as_column,) = evaluate(KNeighborsClassifier(1), images, labels[:, None], splits=splits)
    (flat,) = evaluate(KNeighborsClassifier(1), images, labels, train=2, splits=2)
    assert as_column.split_errors == flat.split_errors
