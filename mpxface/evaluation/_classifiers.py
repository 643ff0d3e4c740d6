"""Get predictions and scores from any classifier, whichever methods it has."""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, get_tags

from mpxface._utils.typing import Classifier
from mpxface.base import ScoringClassifier
from mpxface.exceptions import InputError


def check_classifier(estimator: object) -> None:
    """Raise unless an estimator can learn people and name them."""
    name = type(estimator).__name__
    for method in ("fit", "predict"):
        # Some of scikit-learn's wrappers hide predict until they are fitted.
        if not (hasattr(estimator, method) or hasattr(type(estimator), method)):
            raise InputError(f"{name} has no {method} method, and a classifier is needed.")
    kind = tags.estimator_type if (tags := _tags(estimator)) else None
    if kind not in ("classifier", None):
        raise InputError(f"{name} is a {kind.replace('_', ' ')}, and a classifier is needed.")


def takes_stacks(estimator: object) -> bool:
    """Tell whether the first estimator to see X accepts three dimensions."""
    if isinstance(steps := getattr(estimator, "steps", None), list):
        return takes_stacks(next(step for _, step in steps if hasattr(step, "fit")))
    if (tags := _tags(estimator)) is None:
        return False
    if tags.input_tags.three_d_array or tags.no_validation:
        return True
    inner = getattr(estimator, "estimator", None)
    return inner is not None and takes_stacks(inner)


def shares_work(estimator: object, method: str) -> bool:
    """Tell whether an estimator's method for many splits can stand for `fit` and `predict`."""
    kind = type(estimator)
    # A user's subclass may have changed what fit or predict do, so inheriting is not enough.
    return method in (dir(kind) if _is_ours(estimator) else vars(kind))


def predicts_top_score(model: object) -> TypeGuard[ScoringClassifier]:
    """Tell whether `predict` is known to name the highest score, and so need not be called too."""
    return _is_ours(model) and isinstance(model, ScoringClassifier)


def number_labels(
    predictions: ArrayLike, classes: NDArray[Any], n_expected: int
) -> NDArray[np.int32]:
    """Return each label's place in `classes`, or -1."""
    labels = np.ravel(predictions).tolist()
    if len(labels) != n_expected:
        raise InputError(f"The classifier gave {len(labels)} labels where {n_expected} were due.")
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(label, -1) for label in labels], np.int32)


def score_people(
    model: Classifier, probes: NDArray[Any], enrolled: NDArray[Any], classes: NDArray[Any]
) -> NDArray[np.float64] | None:
    """Return (n_probes, n_classes) scores from a model of the `enrolled`, if it has any."""
    if predicts_top_score(model):
        # For two people, decision_function gives only the difference.
        scores = model._meaningful_scores(probes)
    elif hasattr(model, "decision_function"):
        scores = np.asarray(model.decision_function(probes), float)
    elif hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(probes), float)
    else:
        return None
    if len(enrolled) == 2 and scores.shape in ((len(probes),), (len(probes), 1)):
        scores = np.column_stack([-scores, scores])
    columns = number_labels(getattr(model, "classes_", enrolled), classes, len(enrolled))
    if scores.shape != (len(probes), len(enrolled)) or (columns < 0).any():
        raise InputError(
            f"{type(model).__name__} gave scores of shape {scores.shape} for {len(probes)} probes "
            f"and {len(enrolled)} people. It needs a column for each label, as in its classes_."
        )
    if np.array_equal(columns, np.arange(len(classes))):
        return scores
    table = np.full((len(probes), len(classes)), -np.inf)
    table[:, columns] = scores
    return table


def _is_ours(estimator: object) -> bool:
    return type(estimator).__module__.startswith("mpxface.")


def _tags(estimator: object) -> Tags | None:
    # Neither a plain class nor a mixin without BaseEstimator has any.
    try:
        return get_tags(estimator)
    except AttributeError:
        return None
