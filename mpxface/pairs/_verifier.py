"""The estimator that says whether two faces are one person's."""

import copy
import math
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, column_or_1d

from mpxface._compute.threads import count_threads
from mpxface._estimators.fused import FusedMacropixelClassifier
from mpxface._estimators.fused.channels import POOLED
from mpxface._estimators.sface import SFaceClassifier
from mpxface._io.digests import digest
from mpxface._registry import NAMED_METHODS
from mpxface._utils.progress import Meter
from mpxface._utils.typing import Classifier, Indices
from mpxface._utils.validation import (
    check_choice,
    check_face_shape,
    check_pair,
    check_pixels,
    describe_shape,
)
from mpxface.base import auto_init, check_fitted, number_people, unfitted_on_error
from mpxface.evaluation import roc
from mpxface.evaluation._classifiers import check_classifier
from mpxface.exceptions import InputError
from mpxface.features import SFaceEmbedder
from mpxface.pairs._clusters import deal_folds
from mpxface.pairs._comparers import Comparer, EmbeddingComparer, OneShotComparer, PooledComparer

# What scikit-learn's ``fetch_lfw_pairs`` gives by default.
_LFW_SHAPE = 62, 47
# The threshold is found on one of this many parts of the pairs, after learning from the others.
_N_PARTS = 3


@auto_init
class PairVerifier(ClassifierMixin, BaseEstimator):
    """Tell whether the two faces of a pair are of the same person.

    It learns from pairs of other people, and needs no names. See ``docs/pairs.md``.

    Parameters
    ----------
    method : str or classifier, default="fused"
        A name as for ``--method``, or a classifier with `decision_function` or `predict_proba`.
    image_shape : (int, int), optional
        The (height, width) of each face, if a pair is one flat row. Square faces do not need it,
        and nor do scikit-learn's 62x47 LFW faces.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels for two people, and for one.
    threshold_ : float
        The score that was most accurate on training pairs that were held out.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    evaluate_pairs : Measure it over folds, describing each face only once.
    mpxface.gallery.compare : Compare two photos, with nothing to learn from.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> faces = load_orl(image_shape=(32, 32)).images
    >>> first = np.arange(0, 390, 5)
    >>> X = faces[np.r_[np.c_[first, first + 1], np.c_[first, first + 10]]]
    >>> model = PairVerifier().fit(X, np.repeat([1, 0], len(first)))
    >>> model.predict(faces[[[391, 392], [391, 2]]])
    array([1, 0])
    """

    method: str | Classifier = "fused"
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.three_d_array = True
        return tags

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn how one person's faces differ, and where to put the threshold.

        Parameters
        ----------
        X : array-like of shape (n_pairs, 2, height, width), with a last axis of 3 for RGB
            Cropped faces. A pair may also be one flat row of grey pixels.
        y : array-like of shape (n_pairs,)
            1 or True for one person, and 0 or False for two. Of any other two labels, the one
            that sorts last means one person.

        Returns
        -------
        self
        """
        images, pairs = self._distinct_faces(X)
        classes, same = number_people(column_or_1d(y))
        if len(same) != len(pairs):
            raise InputError(f"X has {len(pairs)} pairs, but y has {len(same)} labels.")
        if len(classes) != 2:
            raise InputError(
                f"y must have two labels, for one person and for two, but it has {len(classes)}."
            )
        comparer = self._make_comparer()
        self._comparer, self.threshold_ = learn_pairs(
            comparer, comparer.describe(images, Meter()), pairs, same.astype(bool)
        )
        self.classes_, self.image_shape_ = classes, images.shape[1:3]
        self.n_features_in_ = 2 * images[0].size
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Score pairs, from the threshold: above zero means one person.

        Parameters
        ----------
        X : array-like
            As in `fit`, with faces of the same size.

        Returns
        -------
        ndarray of shape (n_pairs,)
        """
        check_fitted(self)
        images, pairs = self._distinct_faces(X)
        if images.shape[1:3] != self.image_shape_:
            raise InputError(
                f"The faces are {describe_shape(images.shape[1:3])}, but the verifier was fitted "
                f"on faces {describe_shape(self.image_shape_)}. Resize them to match."
            )
        described = self._comparer.describe(images, Meter())
        return self._comparer.score(described, pairs) - self.threshold_

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Say of each pair whether it shows one person.

        Parameters
        ----------
        X : array-like
            As in `fit`, with faces of the same size.

        Returns
        -------
        ndarray of shape (n_pairs,)
            Labels from `classes_`.
        """
        is_same = self.decision_function(X) > 0
        return self.classes_[is_same.astype(int)]

    def _make_comparer(self) -> Comparer:
        method, n_threads = self.method, count_threads(self.n_jobs)
        if isinstance(method, str):
            check_choice("method", method, tuple(NAMED_METHODS))
            method = NAMED_METHODS[method].make()
        check_classifier(method)
        if isinstance(method, SFaceClassifier):
            embedder = SFaceEmbedder(model=method.model, align=method.align, n_jobs=n_threads)
            return EmbeddingComparer(embedder, n_threads)
        if isinstance(method, FusedMacropixelClassifier) and POOLED in method.channels:
            return PooledComparer(method.mirror, n_threads)
        return OneShotComparer(clone(method, safe=False), n_threads)

    def _distinct_faces(self, X: ArrayLike) -> tuple[NDArray[Any], Indices]:
        """Return each face once, and the pairs as indices."""
        try:
            given = np.asarray(X)
        except ValueError as error:
            raise InputError("The faces in X differ in size. Resize them to one.") from error
        if given.ndim == 2:
            given = given.reshape(len(given), 2, *self._flat_shape(given.shape[1]))
        if given.ndim < 4 or given.shape[1] != 2 or given.shape[4:] not in ((), (3,)):
            raise InputError(
                f"X has shape {given.shape}, but pairs of shape (n, 2, height, width) are needed."
            )
        if not len(given):
            raise InputError("X is empty, and at least one pair is needed.")
        images = given.reshape(-1, *given.shape[2:])
        check_face_shape(images.shape[1:3])
        check_pixels(images)
        numbers: dict[bytes, int] = {}
        found = [numbers.setdefault(digest(image.tobytes()), len(numbers)) for image in images]
        return images[np.unique(found, return_index=True)[1]], np.reshape(found, (-1, 2))

    def _flat_shape(self, n_values: int) -> tuple[int, int]:
        side = math.isqrt(n_values // 2)
        shapes = [(side, side), _LFW_SHAPE]
        if self.image_shape is not None:
            shapes = [check_pair("image_shape", self.image_shape)]
        for shape in shapes:
            if 2 * math.prod(shape) == n_values:
                return shape
        raise InputError(
            f"Rows of {n_values} values are not two grey faces of a known shape. Pass "
            "image_shape=(height, width), or X of shape (n, 2, height, width)."
        )


def learn_pairs(
    comparer: Comparer, faces: NDArray[Any], pairs: Indices, same: NDArray[np.bool_]
) -> tuple[Comparer, float]:
    """Return a fitted copy of a comparer, and the most accurate threshold for new people."""
    is_held_out = deal_folds(pairs, same, _N_PARTS) == 0
    matching = pairs[same & ~is_held_out]
    if not len(matching) or same.all():
        raise InputError(
            "There are too few pairs to learn from. They must include matching pairs of at least "
            "two people, and a pair that does not match."
        )
    trial = copy.copy(comparer).fit(faces, matching)
    # Pairs of two people teach it nothing, so any of them will do if none was held out.
    differing = ~same & is_held_out if (~same & is_held_out).any() else ~same
    genuine, impostors = (
        trial.score(faces, some[:: math.ceil(2 * len(some) / comparer.n_trials)])
        for some in (pairs[same & is_held_out], pairs[differing])
    )
    curve = roc(genuine, impostors)
    gains = same.mean() * curve.true_accepts - (1 - same.mean()) * curve.false_accepts
    scores = np.unique(np.r_[genuine, impostors])
    # Halfway between the lowest score that is accepted and the next one down.
    place = scores.searchsorted(curve.thresholds[gains.argmax()])
    threshold = np.r_[np.nextafter(scores[0], -np.inf), (scores[1:] + scores[:-1]) / 2, scores[-1]]
    all_matching = np.concatenate([matching, pairs[same & is_held_out]])
    return copy.copy(comparer).fit(faces, all_matching), float(threshold[place])
