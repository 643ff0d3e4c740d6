"""The first steps of Mokoena's thesis: cut out the eyes, nose and mouth, and smooth them."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from mpxface._compute.threads import count_threads, run_tasks
from mpxface._utils.opencv import import_opencv
from mpxface._utils.validation import check_face_shape, check_integer, check_real
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageToImage

#: The eyes, nose and mouth, as (left, top, right, bottom) shares of a face square.
FACE_PARTS = (0.15, 0.15, 0.85, 0.45), (0.25, 0.3, 0.75, 0.65), (0.25, 0.62, 0.75, 0.88)


def check_boxes(boxes: ArrayLike | None) -> NDArray[np.float64]:
    """Return (n_boxes, 4) shares, or raise."""
    message = (
        "boxes must be (left, top, right, bottom) rectangles in shares of the image, from 0 to 1, "
        f"such as [(0.15, 0.15, 0.85, 0.45)], not {boxes!r}. Divide pixels by the width and height."
    )
    try:
        shares = np.array(FACE_PARTS if boxes is None else boxes, float, ndmin=2)
    except (TypeError, ValueError) as error:
        raise InputError(message) from error
    if not (shares.shape[1:] == (4,) and shares.size and 0 <= shares.min() <= shares.max() <= 1):
        raise InputError(message)
    if (shares[:, :2] >= shares[:, 2:]).any():
        raise InputError(message)
    return shares


@auto_init
class FacePatches(ImageToImage):
    """Cut rectangles out of each face, scale each to a square, and set them side by side.

    Parameters
    ----------
    boxes : sequence of (left, top, right, bottom), optional
        In shares of the image's width and height. By default, where the eyes, nose and mouth lie in
        a square from the forehead to the chin.
    side : int, default=200
        Of each square, in pixels.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    output_shape_, image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    PatchSIFT : Describes the joined patches.

    Examples
    --------
    >>> FacePatches().fit_transform(np.zeros((1, 96, 96))).shape
    (1, 200, 600)
    """

    boxes: ArrayLike | None = None
    side: int = 200
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        self._boxes = check_boxes(self.boxes) * np.tile(self.image_shape_[::-1], 2)
        side = check_integer("side", self.side, 1)
        self.output_shape_ = side, side * len(self._boxes)
        check_face_shape(self.output_shape_, "The joined patches")
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        side = self.output_shape_[0]
        out = np.empty((len(levels), side, len(self._boxes), side), np.float32)

        def work(i: int) -> None:
            image = Image.fromarray(levels[i].astype(np.float32))
            for number, box in enumerate(self._boxes.tolist()):
                out[i, :, number] = np.asarray(
                    image.resize((side, side), Image.Resampling.BILINEAR, box)
                )

        run_tasks(work, range(len(levels)), count_threads(self.n_jobs))
        return out


@auto_init
class GuidedFilter(ImageToImage):
    """He, Sun and Tang's filter, with each image as its own guide. It smooths all but strong edges.

    Parameters
    ----------
    radius : int, default=2
        How far the square window reaches. The image's edge is repeated.
    eps : float, default=0.01
        The variance below which a window is smoothed, with white counting as 1.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    output_shape_, image_shape_ : (int, int)
    n_features_in_ : int

    Examples
    --------
    >>> GuidedFilter(1).fit_transform([[[10, 13, 10, 250, 250]]]).round()
    array([[[ 11.,  13.,  14., 246., 249.]]], dtype=float32)
    """

    radius: int = 2
    eps: float = 0.01
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _learn(self, levels: NDArray[Any]) -> int:
        self._window = (2 * check_integer("radius", self.radius, 1, 512) + 1,) * 2
        self._eps = check_real("eps", self.eps, 1e-5, 1e3) * 255**2
        self.output_shape_ = self.image_shape_
        return self.n_features_in_

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        cv2, out = import_opencv(), np.empty(levels.shape, np.float32)

        def average(image: NDArray[Any]) -> NDArray[np.float32]:
            return cv2.blur(image, self._window, borderType=cv2.BORDER_REPLICATE)

        def work(i: int) -> None:
            image = levels[i].astype(np.float32, "C")
            # Far beyond white, float32's squares would lose the variances in their rounding.
            if levels.dtype != np.uint8 and np.abs(image).max() > 2 * 255:
                image = image.astype(float)
            means = average(image)
            variances = np.maximum(average(image * image) - means * means, 0)
            gains = variances / (variances + self._eps)
            out[i] = average(gains) * image + average(means - gains * means)

        run_tasks(work, range(len(levels)), count_threads(self.n_jobs))
        return out
