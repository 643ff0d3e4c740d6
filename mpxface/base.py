"""The scikit-learn plumbing that the face classifiers and transformers share."""

import functools
import inspect
import math
from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from dataclasses import MISSING, make_dataclass
from typing import Any, Concatenate, Self, TypeGuard, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from mpxface._utils.units import PixelUnits
from mpxface._utils.validation import (
    as_array,
    check_face_shape,
    check_pair,
    check_pixels,
    describe_shape,
)
from mpxface.exceptions import InputError

# Any array of whole numbers, truth values or text names people.
_LABEL_KINDS = "uibU"
# Sums of the squares of larger features could overflow float64.
_MAX_FEATURE_VALUE = 1e100


@dataclass_transform(eq_default=False)
def auto_init[Estimator: BaseEstimator](cls: type[Estimator]) -> type[Estimator]:
    """Give an estimator the constructor of a dataclass, which only stores its arguments.

    The annotated attributes are the parameters, after those of any parent that is decorated too.
    """
    annotations = inspect.get_annotations(cls)
    fields = [(name, kind, getattr(cls, name, MISSING)) for name, kind in annotations.items()]
    parent = getattr(cls, "_parameter_fields", object)
    # Were the estimator itself a dataclass, Dask would copy it without what it has learned.
    cls._parameter_fields = make_dataclass(
        cls.__name__, fields, bases=(parent,), eq=False, repr=False
    )
    cls.__init__ = cls._parameter_fields.__init__
    return cls


def unfitted_on_error[Estimator, **Arguments, Result](
    fit: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Make a `fit` that raises leave its estimator unfitted, not half old and half new."""

    @functools.wraps(fit)
    def guarded(self: Estimator, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            # These are the attributes by which scikit-learn tells that an estimator is fitted.
            for name in list(vars(self)):
                if name.endswith("_") or name == "_n_features_out":
                    delattr(self, name)
            raise

    return guarded


class StackEstimator(BaseEstimator):
    """Base of estimators that take a stack of images as well as rows."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


class FaceEstimator(StackEstimator):
    """Base of estimators that take grey images of one size, as a stack or as flat rows."""

    image_shape: tuple[int, int] | None
    # Sums of the squares of larger values could overflow float32.
    _largest_pixel = 1e12

    def _check_unlabelled(self, X: ArrayLike) -> NDArray[Any]:
        """Record the image shape, and return the images as a stack."""
        table, stacked_shape = _flatten(X)
        (rows,) = _check_rows(self, table)
        return self._record_shape(rows, stacked_shape)

    def _record_shape(
        self, rows: NDArray[Any], stacked_shape: tuple[int, int] | None
    ) -> NDArray[Any]:
        image_shape = _resolve_shape(rows.shape[1], stacked_shape, self.image_shape)
        check_face_shape(image_shape)
        check_pixels(rows, self._largest_pixel)
        self.image_shape_ = image_shape
        return rows.reshape(-1, *image_shape)

    def _check_images(self, X: ArrayLike) -> tuple[NDArray[Any], tuple[int, ...]]:
        """Return images of the fitted shape as a stack, and the shape in which they came."""
        check_fitted(self)
        given = _with_shape(X)
        table, stacked_shape = _flatten(given)
        fitted = f"the model was fitted on images {describe_shape(self.image_shape_)}"
        if stacked_shape and stacked_shape != self.image_shape_:
            raise InputError(
                f"The probes' shape differs: they are {describe_shape(stacked_shape)}, but "
                f"{fitted}. Resize them to match."
            )
        shape = table.shape
        if len(shape) == 2 and shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input: {fitted}. Pass a stack of images of "
                "that shape; for a single image, pass [image]."
            )
        (rows,) = _check_rows(self, table, reset=False)
        check_pixels(rows, self._largest_pixel)
        return rows.reshape(-1, *self.image_shape_), given.shape


class ScoringClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """Base of classifiers that give each person a score."""

    @property
    def _scores_are_relative(self) -> bool:
        """Whether a fitted model's score for a person says something only beside other people's."""
        return False

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """Score every person for each probe; higher is more alike.

        Parameters
        ----------
        X : array-like of shape (n_probes, height, width) or (n_probes, n_features)
            Faces, or their features, of the fitted size.

        Returns
        -------
        ndarray of shape (n_probes, n_classes)
            Columns follow `classes_`. For two people the shape is (n_probes,), as scikit-learn
            requires: the second person's score minus the first's.

        Raises
        ------
        InputError
            If only one person was fitted, and the method scores people against each other.
        """
        scores = self._meaningful_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Name the person with the highest score for each probe.

        Parameters
        ----------
        X : array-like of shape (n_probes, height, width) or (n_probes, n_features)
            Faces, or their features, of the fitted size.

        Returns
        -------
        ndarray of shape (n_probes,)
            Labels from `classes_`.
        """
        scores = self._score_people(self._check_probes(X))
        return self.classes_[scores.argmax(axis=1)]

    def _meaningful_scores(self, X: ArrayLike) -> NDArray[np.float64]:
        probes = self._check_probes(X)
        self._check_scorable(len(self.classes_))
        return self._score_people(probes)

    def _check_scorable(self, n_people: int) -> None:
        if n_people == 1 and self._scores_are_relative:
            raise InputError(
                f"{type(self).__name__} was fitted on one person (1 class), and its scores mean "
                "nothing without others to compare with. Fit on more people. To compare two faces, "
                "use mpxface.gallery.compare or PairVerifier."
            )

    @abstractmethod
    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        """Return (n_probes, n_classes) scores for checked probes."""

    @abstractmethod
    def _check_probes(self, X: ArrayLike) -> NDArray[Any]:
        """Return X as an array, or raise."""


class FaceClassifier(ScoringClassifier, FaceEstimator):
    """Base of classifiers that take stacks of grey images."""

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from labelled faces.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Cropped grey faces, spanning 0..255, or 0..1 if float, or 0..65535 if uint16.
        y : array-like of shape (n_images,)
            Who is in each. A pose classifier takes angles about one axis, or classes.

        Returns
        -------
        self
        """
        self._fit(*self._check_gallery(X, y))
        return self

    def _fit(self, images: NDArray[Any], people: NDArray[np.intp]) -> None:
        """Learn from checked images, and their indices in `classes_`."""
        raise NotImplementedError

    def _number_labels(self, y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
        return number_people(y)

    def _check_gallery(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Record the image shape and the classes, and return the images and their class numbers."""
        table, stacked_shape = _flatten(X)
        rows, labels = _check_rows(self, table, y)
        classes, people = self._number_labels(labels)
        images = self._record_shape(rows, stacked_shape)
        self.classes_ = classes
        return images, people

    def _check_probes(self, X: ArrayLike) -> NDArray[Any]:
        return self._check_images(X)[0]


def with_threads[Model](estimator: Model, n_threads: int) -> Model:
    """Return an estimator like this one, in which any `n_jobs` that is None is this number."""
    if not (hasattr(estimator, "get_params") and hasattr(estimator, "set_params")):
        return estimator
    parameters = estimator.get_params()
    names = [name for name in parameters if name.split("__")[-1] == "n_jobs"]
    unset = {name: n_threads for name in names if parameters[name] is None}
    return clone(estimator).set_params(**unset) if unset else estimator


def number_people(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct labels, and each sample's index among them."""
    # Not check_classification_targets, which warns when most people have one photo.
    kind = "multiclass" if y.dtype.kind in _LABEL_KINDS else type_of_target(y, input_name="y")
    if kind not in ("binary", "multiclass"):
        raise InputError(f"Unknown label type: {kind}. y must name a person for each image.")
    return np.unique(y, return_inverse=True)


def check_fitted(estimator: BaseEstimator) -> None:
    """Raise as ``check_is_fitted`` does, without the cost of its reading the tags."""
    if not hasattr(estimator, "n_features_in_"):
        check_is_fitted(estimator)


def _check_rows(
    estimator: BaseEstimator, X: ArrayLike, *y: ArrayLike | None, reset: bool = True
) -> list[NDArray[Any]]:
    """Return the rows, and any labels, as ``validate_data`` does, but without reading the values.

    Its search for data frames takes longer than matching one probe, so plain arrays skip it.
    """
    if (
        _is_array(X, 2, "uif")
        and X.itemsize <= 8
        and all(_is_array(labels, 1, _LABEL_KINDS) and len(labels) == len(X) for labels in y)
        and not hasattr(estimator, "feature_names_in_")
        and (reset or X.shape[1] == estimator.n_features_in_)
    ):
        estimator.n_features_in_ = X.shape[1]
        return [X, *map(np.asarray, y)]
    checked = validate_data(estimator, X, *y, reset=reset, ensure_all_finite=False)
    rows, *labels = checked if y else [checked]
    # Neither Numba nor LAPACK takes longdouble. What overflows here is refused as infinite.
    with np.errstate(over="ignore"):
        rows = rows.astype(float) if rows.itemsize > 8 else rows
    return [rows, *labels]


def _is_array(value: object, n_axes: int, kinds: str) -> TypeGuard[NDArray[Any]]:
    if type(value) is not np.ndarray:
        return False
    return value.ndim == n_axes and value.dtype.kind in kinds and value.size > 0


def check_vectors(
    estimator: BaseEstimator, X: ArrayLike, *y: ArrayLike | None, reset: bool = True
) -> list[NDArray[Any]]:
    """Check the input of an estimator of vectors, and return the rows and then any labels.

    Any images are flattened, held to the fitted shape, and brought into the fitted units.
    """
    table, shape = _flatten(X)
    if reset:
        estimator._stacked_shape = shape
    elif shape and estimator._stacked_shape not in (None, shape):
        raise InputError(
            f"X has images of shape {shape}, not {estimator._stacked_shape} as fitted."
        )
    rows, *labels = _check_rows(estimator, table, *y, reset=reset)
    if not get_config()["assume_finite"]:
        check_pixels(rows, _MAX_FEATURE_VALUE, "Sample")
    if reset:
        estimator._units = PixelUnits.of(rows)
    if estimator._units:
        rows = estimator._units.convert(rows)
    return [rows, *labels]


def _with_shape(X: ArrayLike) -> Any:
    """Stack a list or a column of images, and leave tables for scikit-learn to check."""
    return as_array(X) if len(getattr(X, "shape", ())) < 2 and not issparse(X) else X


def _flatten(X: ArrayLike) -> tuple[Any, tuple[int, int] | None]:
    """Return X with one row per image, and (height, width) if it came as a stack."""
    given = _with_shape(X)
    if given.shape[:1] == (0,):
        raise InputError("X is empty: it has 0 samples, and at least one image is needed.")
    if len(given.shape) < 3:
        return given, None
    if given.shape[3:] not in ((), (1,)):
        raise InputError(
            f"X has shape {tuple(given.shape)}, but grey images of shape (n, height, width) are "
            "needed. Convert colour images to grey, or drop the channel axis."
        )
    return np.asarray(given).reshape(len(given), -1), (given.shape[1], given.shape[2])


def _resolve_shape(
    n_pixels: int, stacked_shape: tuple[int, int] | None, image_shape: tuple[int, int] | None
) -> tuple[int, int]:
    if image_shape is not None:
        image_shape = check_pair("image_shape", image_shape)
        if stacked_shape not in (None, image_shape) or math.prod(image_shape) != n_pixels:
            found = stacked_shape or f"rows of {n_pixels} pixels"
            raise InputError(f"image_shape={image_shape} does not match the images in X: {found}.")
        return image_shape
    if stacked_shape is not None:
        return stacked_shape
    side = math.isqrt(n_pixels)
    if side * side != n_pixels:
        raise InputError(
            f"Rows of {n_pixels} pixels (n_features={n_pixels}) are not square images. Pass "
            "image_shape=(height, width), or X of shape (n, height, width)."
        )
    return side, side
