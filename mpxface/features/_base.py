"""What the transformers of images have in common."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.grey import lift_to_zero, to_grey_levels
from mpxface._utils.validation import ANY_SIZE_REMEDY, check_extent, describe_shape
from mpxface.base import FaceEstimator, unfitted_on_error
from mpxface.exceptions import InputError

#: Reads a C-ordered stack of grey levels, uint8 or float32, and fills a uint8 stack of its shape.
Correction = Callable[[NDArray[Any], NDArray[np.uint8]], None]


class ImageTransformer(OneToOneFeatureMixin, TransformerMixin, FaceEstimator, metaclass=ABCMeta):
    """Base of transformers that correct each image on its own."""

    n_jobs: int | None
    # The input that is worth a thread, for a correction as cheap as a table.
    _task_bytes = 2**22

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and record the images' shape. Nothing is learned.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Grey faces.
        y : ignored

        Returns
        -------
        self
        """
        self._check_unlabelled(X)
        self._correction()
        count_threads(self.n_jobs)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.uint8]:
        """Correct each image.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Faces of the fitted size, spanning 0..255, or 0..1 if float, or 0..65535 if uint16.

        Returns
        -------
        ndarray of the same shape
            uint8, since a dark float image would be taken to span 0..1 by the next step.
        """
        images, layout = self._check_images(X)
        correct = self._correction()
        corrected = np.empty(images.shape, np.uint8)

        def work(part: slice) -> None:
            levels = _within_range(to_grey_levels(images[part]))
            correct(np.ascontiguousarray(levels), corrected[part])

        step = self._task_bytes // images[0].nbytes
        run_in_slices(work, len(images), step, count_threads(self.n_jobs))
        return corrected.reshape(layout)

    @abstractmethod
    def _correction(self) -> Correction:
        """Check the parameters, and return the function that applies them."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["uint8"]
        return tags


class ImageDescriptor(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, FaceEstimator, metaclass=ABCMeta
):
    """Base of transformers that turn each image's grey levels into a row of features."""

    n_jobs: int | None
    _output_dtype = "float32"

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters, and learn whatever the features need.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Grey faces, spanning 0..255, or 0..1 if float, or 0..65535 if uint16.
        y : ignored

        Returns
        -------
        self
        """
        images = self._check_unlabelled(X)
        count_threads(self.n_jobs)
        self._n_features_out = self._learn(self._read(images))
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """Describe each image.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Faces of the fitted size, in any of the ranges that `fit` takes.

        Returns
        -------
        ndarray of shape (n_images, n_features)
        """
        images, _ = self._check_images(X)
        return self._describe(self._read(images)).reshape(len(images), -1)

    def _read(self, images: NDArray[Any]) -> NDArray[Any]:
        """Return the numbers that the features are made from."""
        return to_grey_levels(images)

    @abstractmethod
    def _learn(self, levels: NDArray[Any]) -> int:
        """Fit on a stack of grey levels, and return the number of features."""

    @abstractmethod
    def _describe(self, levels: NDArray[Any]) -> NDArray[Any]:
        """Return each image's features, in any shape."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = [self._output_dtype]
        return tags


class ImageToImage(ImageDescriptor):
    """Base of descriptors whose features are an image of another size."""

    output_shape_: tuple[int, int]

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """Transform each image.

        Parameters
        ----------
        X : array-like of shape (n_images, height, width) or (n_images, height * width)
            Faces of the fitted size, in any of the ranges that `fit` takes.

        Returns
        -------
        ndarray
            A stack of images of `output_shape_`, or flat rows if X was.
        """
        images, layout = self._check_images(X)
        shape = self.output_shape_ if len(layout) > 2 else (-1,)
        return self._describe(self._read(images)).reshape(len(images), *shape)


def number_cells(
    cells: int | tuple[int, int], grid: tuple[int, int], image_shape: tuple[int, int], units: str
) -> NDArray[np.intp]:
    """Return the cell of each place on a grid, both counted row by row, or raise."""
    n_rows, n_columns = check_extent("cells", cells)
    if n_rows > grid[0] or n_columns > grid[1]:
        raise InputError(
            f"Images {describe_shape(image_shape)} have {grid[0]} rows and {grid[1]} columns of "
            f"{units}, too few for cells={cells}. Use fewer cells, {ANY_SIZE_REMEDY}."
        )
    rows, columns = np.indices(grid).reshape(2, -1)
    return rows * n_rows // grid[0] * n_columns + columns * n_columns // grid[1]


def _within_range(levels: NDArray[Any]) -> NDArray[Any]:
    """Lift any image that goes below 0 to start there, then dim any that passes 255."""
    if levels.dtype == np.uint8:
        return levels
    levels = lift_to_zero(levels)
    return levels / (levels.max(axis=(1, 2), keepdims=True, initial=255) / 255)
