"""scikit-learn's own checks, on every registered method and every transformer.

Their tables have a handful of columns, so an adapter draws each row as an image.
"""

import numpy as np
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

from mpxface import classifiers, features
from mpxface._estimators.pose.base import PoseClassifier
from mpxface._registry import METHODS, NAMED_METHODS, POSE_METHODS
from mpxface.base import FaceEstimator
from tests.helpers import for_small_images


def draw_rows(X):
    """Map rows to flat images that are alike where the rows are. Bad input stays bad."""
    if sparse.issparse(X):
        return X
    table = np.asarray(X)
    if table.ndim != 2 or table.size == 0 or table.dtype.kind == "c":
        return X
    # The size follows the width, so that a change of width is a change of image shape.
    n_pixels = (11 + min(table.shape[1], 20)) ** 2
    random = np.random.default_rng(0)
    waves, phases = random.normal(size=(table.shape[1], n_pixels)), 7 * random.random(n_pixels)
    with np.errstate(invalid="ignore"):
        angles = (table.astype(float)[:, :, None] * waves).sum(axis=1) + phases
        return np.rint(128 + 100 * np.sin(angles))


class RowsAsImages:
    def _check_gallery(self, X, y):
        return super()._check_gallery(draw_rows(X), y)

    def _check_unlabelled(self, X):
        return super()._check_unlabelled(draw_rows(X))

    def _check_images(self, X):
        return super()._check_images(draw_rows(X))


def adapt(estimator):
    if not issubclass(estimator, FaceEstimator):
        return estimator()
    # Pickle looks classes up by name in their module.
    name = estimator.__name__
    return globals().setdefault(
        name, type(name, (RowsAsImages, estimator), {"__module__": __name__})
    )()


ESTIMATORS = [
    adapt(m.load()).set_params(**m.make().get_params(deep=False)) for m in NAMED_METHODS.values()
]
ESTIMATORS += [adapt(method.load()) for method in POSE_METHODS.values()]
ESTIMATORS += [getattr(classifiers, name)() for name in classifiers.__all__]
TRANSFORMERS = [adapt(getattr(features, name)) for name in features.__all__]
for each in ESTIMATORS + TRANSFORMERS:
    for_small_images(each)
EXPECTED_FAILURES = dict.fromkeys(
    ["check_n_features_in", "check_n_features_in_after_fitting"],
    "n_features_in_ counts the pixels that the adapter drew, not the table's columns",
)


def expected_failures(estimator):
    failures = EXPECTED_FAILURES if isinstance(estimator, RowsAsImages) else {}
    if isinstance(estimator, PoseClassifier):
        return failures | {"check_classifiers_regression_target": "22.5 degrees is a class"}
    return failures


@pytest.mark.slow
@parametrize_with_checks(ESTIMATORS + TRANSFORMERS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator", ESTIMATORS, ids=[*NAMED_METHODS, *POSE_METHODS, *classifiers.__all__]
)
def test_no_tag_switches_the_checks_off(estimator):
    assert len(list(estimator_checks_generator(estimator))) >= 50


@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=features.__all__)
def test_no_tag_switches_the_transformer_checks_off(transformer):
    assert len(list(estimator_checks_generator(transformer))) >= 45


@pytest.mark.parametrize("method", METHODS)
def test_n_features_in_counts_pixels(method, faces):
    model = for_small_images(METHODS[method].make()).fit(*faces)
    assert model.n_features_in_ == 20 * 17
    with pytest.raises(ValueError, match=r"X has 339 features, but \w+ is expecting 340 features"):
        model.predict(np.ones((2, 339)))
