"""Cross-validate a pose classifier, with people kept apart."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import auc, confusion_matrix, roc_curve

from mpxface._estimators.pose.base import PoseClassifier, find_angles
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.sampling import rank_within_people
from mpxface._utils.validation import check_integer
from mpxface.exceptions import InputError
from mpxface.pose._loading import PosedFaces


@dataclass(frozen=True, eq=False)
class PoseResult:
    """What was said of each tested face, by a model that had not seen it.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    angles : ndarray of shape (n_classes,), or None
        Each class in degrees.
    truth : ndarray of shape (n_faces,)
        Indices into `classes`.
    scores : ndarray of shape (n_faces, n_classes)
    estimates : ndarray of shape (n_faces,)
        From `predict_angle`, or NaN.
    """

    classes: NDArray[Any]
    angles: NDArray[np.float64] | None
    truth: NDArray[np.intp]
    scores: NDArray[np.float64]
    estimates: NDArray[np.float64]

    @property
    def accuracy(self) -> float:
        """The share of faces that were put in the right class."""
        return float(np.mean(self.scores.argmax(axis=1) == self.truth))

    @property
    def class_error(self) -> float | None:
        """The mean distance from the true angle to the predicted class's, in degrees."""
        return None if self.angles is None else self._error(self.angles[self.scores.argmax(axis=1)])

    @property
    def angle_error(self) -> float | None:
        """The same for the continuous estimates."""
        return self._error(self.estimates)

    @property
    def confusion(self) -> NDArray[np.int64]:
        """Counts, with a row for each true class and a column for each predicted one."""
        labels = np.arange(len(self.classes))
        return confusion_matrix(self.truth, self.scores.argmax(axis=1), labels=labels)

    def per_class(self) -> list[dict[str, Any]]:
        """Set each tested class against the others.

        Returns
        -------
        list of dict
            `pose`, `faces`, `sensitivity`, `specificity`, `auc`, and the ROC curve as
            `false_positive_rates` and `true_positive_rates`.
        """
        rows, predicted = [], self.scores.argmax(axis=1)
        for number in np.unique(self.truth):
            is_own = self.truth == number
            false_rates, true_rates, _ = roc_curve(is_own, self.scores[:, number])
            rows.append(
                {
                    "pose": self.classes.tolist()[number],
                    "faces": int(is_own.sum()),
                    "sensitivity": float(np.mean(predicted[is_own] == number)),
                    "specificity": float(np.mean(predicted[~is_own] != number)),
                    "auc": float(auc(false_rates, true_rates)),
                    "false_positive_rates": false_rates.tolist(),
                    "true_positive_rates": true_rates.tolist(),
                }
            )
        return rows

    def _error(self, estimates: NDArray[np.float64]) -> float | None:
        if self.angles is None:
            return None
        return float(np.abs(estimates - self.angles[self.truth]).mean())


def evaluate_poses(
    estimator: PoseClassifier,
    faces: PosedFaces,
    *,
    probes: PosedFaces | None = None,
    n_folds: int = 5,
    mix_people: bool = False,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> PoseResult:
    """Test each fold's faces on a model of all the others.

    Parameters
    ----------
    estimator : DenseSIFTPoseClassifier or PatchSIFTPoseClassifier
        It is cloned, not changed.
    faces : PosedFaces
    probes : PosedFaces, optional
        Test these instead, each on a model that has not seen its person.
    n_folds : int, default=5
        The people, sorted, are assigned in turn to so many folds, or to one each if they are fewer.
    mix_people : bool, default=False
        Assign each pose's faces at random instead. This flatters a method.
    seed : int, default=0
        Seeds that.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    PoseResult
    """
    tested = probes or faces
    classes, poses = np.unique(faces.target, return_inverse=True)
    if unseen := set(tested.target.tolist()) - set(classes.tolist()):
        raise InputError(f"The probes have the pose {min(unseen)}, and the training faces do not.")
    if len(set(tested.target.tolist())) < 2:
        raise InputError("The tested faces all have one pose, and at least two are needed.")
    n_folds = check_integer("n_folds", n_folds, 2)
    if mix_people and probes:
        raise InputError(
            "Separate probes are assigned to folds by person, so people cannot be mixed."
        )
    if mix_people:
        keys = np.random.default_rng(seed).random(len(poses))
        folds = tested_folds = rank_within_people(poses, keys) % n_folds
    else:
        folds, tested_folds = _folds_by_person(faces, tested, n_folds)

    angles = find_angles(classes, estimator.label_angles)
    # A fold that lacks some classes must not decide otherwise what the labels mean.
    labels = poses.astype(str) if angles is None else poses
    meanings = None if angles is None else dict(enumerate(angles.tolist()))
    scores = np.full((len(tested_folds), len(classes)), np.nan)
    estimates = np.empty(len(tested_folds))
    meter = Meter(progress, "Fitting and predicting", len(np.unique(tested_folds)))
    for fold in np.unique(tested_folds):
        model = clone(estimator).set_params(label_angles=meanings)
        model.fit(faces.images[folds != fold], labels[folds != fold])
        rows = np.flatnonzero(tested_folds == fold)
        _, estimates[rows], own_scores = model.predict_all(tested.images[rows])
        scores[np.ix_(rows, model.classes_.astype(int))] = own_scores
        meter.advance(1)
    scores[np.isnan(scores)] = np.nanmin(scores) - 1
    return PoseResult(classes, angles, classes.searchsorted(tested.target), scores, estimates)


def _folds_by_person(faces: PosedFaces, tested: PosedFaces, n_folds: int) -> list[NDArray[np.intp]]:
    if faces.people is None or tested.people is None:
        raise InputError(
            "Folds keep people apart, and it is not known who is in each photo. Use folders "
            "pose/person/, or a list with a 'person' column; or give `mix_people=True`, "
            "which flatters."
        )
    if len(set(faces.people)) < 2:
        raise InputError("Folds keep people apart, and all these photos are of one person.")
    # Pointing'04's names say 01 where a spreadsheet says 1.
    names = np.strings.lstrip(np.concatenate([faces.people, tested.people]), "0")
    ordered = sorted(set(names.tolist()), key=lambda name: (len(name), name))
    numbers = {name: number for number, name in enumerate(ordered)}
    return np.split(np.array([numbers[name] % n_folds for name in names]), [len(faces.people)])
