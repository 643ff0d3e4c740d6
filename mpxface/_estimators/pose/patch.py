"""Mokoena's patch-based pose classifier, without its leak."""

import warnings
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from mpxface._estimators.pose.base import LabelAngles, PoseClassifier, State
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Indices, Seed
from mpxface._utils.validation import check_choice, check_integer
from mpxface.base import auto_init
from mpxface.features import FacePatches, GuidedFilter, PatchSIFT
from mpxface.features._patches import check_boxes

# Joined patches take half a megabyte each.
_CHUNK_FACES = 16
_METRICS = "euclidean", "manhattan", "chebyshev", "canberra", "cosine", "correlation", "hamming"


@auto_init
class PatchSIFTPoseClassifier(PoseClassifier):
    """A head's pose, from SIFT on patches of its eyes, nose and mouth.

    This is the method of Mokoena's thesis. Features are standardised by all the training faces
    together, never by class, which would leak the labels. `predict_angle` gives the angle of the
    best class. It needs cropped faces, not whole frames. See ``docs/pose.md``.

    Parameters
    ----------
    sigma, vector : default=3.0 and "per_patch"
        As in `mpxface.features.PatchSIFT`.
    classifier : {"svm", "knn", "tree", "mlp"}, default="svm"
        A quadratic SVM for each class against the rest; the nearest neighbours' vote; a tree of 11
        leaves; or a network of ten logistic units.
    metric : str, default="euclidean"
        For "knn". Also "manhattan", "chebyshev", "canberra", "cosine", "correlation" or "hamming".
    n_neighbors : int, default=3
        For "knn". A tied vote goes to the nearest.
    boxes, side : default=None and 200
        As in `mpxface.features.FacePatches`.
    label_angles : dict or "degrees", optional
        As in `DenseSIFTPoseClassifier`.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    angles_ : ndarray of shape (n_classes,), or None
        Each class in degrees.
    classifier_ : Pipeline
        The standardisation and the classifier, which take descriptors.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    DenseSIFTPoseClassifier : Our improvement.
    mpxface.features.PatchSIFT : The features alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> faces = load_orl().images[:40]
    >>> both = np.concatenate([faces, faces[:, ::-1]])
    >>> model = PatchSIFTPoseClassifier().fit(both[::2], ["upright"] * 20 + ["inverted"] * 20)
    >>> model.predict(both[[1, 41]]).tolist()
    ['upright', 'inverted']
    """

    sigma: float = 3.0
    vector: str = "per_patch"
    classifier: str = "svm"
    _: KW_ONLY
    metric: str = "euclidean"
    n_neighbors: int = 3
    boxes: ArrayLike | None = None
    side: int = 200
    label_angles: LabelAngles = None
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    _standardises = True

    def _fit(self, images: NDArray[Any], poses: Indices) -> None:
        check_choice("classifier", self.classifier, ("svm", "knn", "tree", "mlp"))
        check_choice("metric", self.metric, _METRICS)
        if (self.classifier, self.metric) == ("knn", "hamming"):
            warnings.warn(
                "Hamming distance counts exactly equal numbers, which says little about pose.",
                stacklevel=4,
            )
        seed = np.array(check_random_state(self.random_state).randint(2**31))
        self._restore({"features": self._describe(images), "poses": poses, "seed": seed})

    def _restore(self, state: State) -> None:
        """Fit the classifier, which is quick, so that a saved model need not hold its insides."""
        self._state, seed = state, int(state["seed"])
        match self.classifier:
            case "svm":
                last = OneVsRestClassifier(SVC(kernel="poly", degree=2, gamma=1 / 16, coef0=1))
            case "knn":
                k = check_integer("n_neighbors", self.n_neighbors, 1, len(state["poses"]))
                last = KNeighborsClassifier(
                    k, weights=_favour_nearer, algorithm="brute", metric=self.metric
                )
            case "tree":
                last = DecisionTreeClassifier(max_leaf_nodes=11, random_state=seed)
            case _:
                last = MLPClassifier(
                    (10,), "logistic", solver="lbfgs", alpha=0.1, max_iter=100, random_state=seed
                )
        scaler = StandardScaler() if self._standardises else "passthrough"
        # The network's 100 steps are a setting, not a failure.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.classifier_ = make_pipeline(scaler, last).fit(
                state["features"].astype(float), state["poses"]
            )

    def _describe(self, images: NDArray[Any]) -> NDArray[np.float32]:
        steps = (
            FacePatches(self.boxes, self.side, n_jobs=self.n_jobs),
            GuidedFilter(n_jobs=self.n_jobs),
            PatchSIFT(
                self.sigma, self.vector, n_patches=len(check_boxes(self.boxes)), n_jobs=self.n_jobs
            ),
        )
        described = []
        with config_context(transform_output="default"):
            for rows in batch_slices(len(images), _CHUNK_FACES):
                chunk = images[rows]
                # Fitting only records the shape, where a pipeline's would describe a face too.
                for step in steps:
                    chunk = step.fit(chunk[:1]).transform(chunk)
                described.append(chunk)
        return np.concatenate(described)

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        features = self._describe(probes).astype(float)
        if self.classifier != "svm":
            return self.classifier_.predict_proba(features)
        scores = self.classifier_.decision_function(features)
        return scores if scores.ndim == 2 else np.outer(scores, [-0.5, 0.5])


def _favour_nearer(distances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give each neighbour a vote, and a little more that settles a tie for the nearest."""
    return np.tile(1 + 0.5 ** (2 + np.arange(distances.shape[1])), (len(distances), 1))
