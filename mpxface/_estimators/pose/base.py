"""What the pose classifiers share: labels that may be angles."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface._utils.validation import check_real
from mpxface.base import FaceClassifier
from mpxface.exceptions import InputError

#: Named arrays, from which a fitted model is made again.
State = dict[str, NDArray[Any]]

#: Each label's angle, or "degrees" if the labels are their own angles.
type LabelAngles = Mapping[Any, float] | str | None


def find_angles(classes: NDArray[Any], label_angles: LabelAngles) -> NDArray[np.float64] | None:
    """Return each class in degrees, or None if the classes have no order."""
    labels = classes.tolist()
    if isinstance(label_angles, Mapping):
        if missing := [label for label in labels if label not in label_angles]:
            raise InputError(
                f"label_angles has no angle for {missing[0]!r}. Give one for every label."
            )
        labels = [label_angles[label] for label in labels]
    elif label_angles is None:
        if not all(type(label) in (int, float) for label in labels) or _are_class_numbers(
            np.array(labels)
        ):
            return None
    elif not (isinstance(label_angles, str) and label_angles == "degrees"):
        raise InputError(f"label_angles must be None, 'degrees' or a dict, not {label_angles!r}.")
    return np.array([check_real("A pose in degrees", label, -360, 360) for label in labels])


def _are_class_numbers(labels: NDArray[Any]) -> bool:
    """Allow for classes that a fold lacks, and for a scale such as -2 to 2."""
    highest = 9 if labels.min() < 0 else max(9, 2 * len(labels))
    return bool((labels % 1 == 0).all() and np.abs(labels).max() <= highest)


class PoseClassifier(FaceClassifier):
    """Base of classifiers of a head's pose about one axis."""

    label_angles: LabelAngles
    n_jobs: int | None
    _state: State
    angles_: NDArray[np.float64] | None

    def predict_angle(self, X: ArrayLike) -> NDArray[np.float64]:
        """Estimate each face's angle.

        Parameters
        ----------
        X : array-like of shape (n_faces, height, width) or (n_faces, height * width)

        Returns
        -------
        ndarray of shape (n_faces,)
            Degrees, within the range of those that were trained on.
        """
        probes = self._check_probes(X)
        if self.angles_ is None:
            raise InputError(
                "These labels are unordered classes, as names and numbers like 0, 1, 2 are taken "
                "to be. Fit with label_angles={label: degrees}, or 'degrees' if that is what they "
                "are."
            )
        return self._to_angles(self._score_people(probes), self.angles_)

    def predict_all(
        self, X: ArrayLike
    ) -> tuple[NDArray[Any], NDArray[np.float64], NDArray[np.float64]]:
        """Give each face's class, angle and scores in one pass.

        Parameters
        ----------
        X : array-like of shape (n_faces, height, width) or (n_faces, height * width)

        Returns
        -------
        labels : ndarray of shape (n_faces,)
        angles : ndarray of shape (n_faces,)
            NaN if the classes have no order.
        scores : ndarray of shape (n_faces, n_classes)
        """
        scores = self._score_people(self._check_probes(X))
        angles = (
            np.full(len(scores), np.nan)
            if self.angles_ is None
            else self._to_angles(scores, self.angles_)
        )
        return self.classes_[scores.argmax(axis=1)], angles, scores

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy. Unlike scikit-learn's own, this takes labels such as 22.5.

        Parameters
        ----------
        X : array-like of shape (n_faces, height, width) or (n_faces, height * width)
        y : array-like of shape (n_faces,)
        sample_weight : array-like of shape (n_faces,), optional

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        return float(np.average(predicted == np.reshape(y, predicted.shape), weights=weights))

    def _to_angles(
        self, scores: NDArray[np.float64], angles: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return angles[scores.argmax(axis=1)]

    def _number_labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        is_real = y.dtype.kind == "f"
        classes, poses = np.unique(y, return_inverse=True) if is_real else super()._number_labels(y)
        if len(classes) < 2:
            raise InputError("All the faces have one pose (1 class), and at least two are needed.")
        self.angles_ = find_angles(classes, self.label_angles)
        return classes, poses

    @abstractmethod
    def _restore(self, state: State) -> None:
        """Finish a model that has its classes and image shape, and keep `state` as `_state`."""
