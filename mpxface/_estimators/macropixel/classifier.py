"""The macropixel classifier of Li's thesis."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from mpxface._estimators.macropixel import weight_maps
from mpxface._estimators.macropixel.base import PatchVotingClassifier
from mpxface._estimators.macropixel.grid import Grid
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.pixels import Pixels, to_pixels
from mpxface._estimators.macropixel.voting import Membership, vote
from mpxface._estimators.macropixel.weighting import MAX_SAMPLE, learn_weights
from mpxface._estimators.sharing import Run, group_images, plan_runs
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Indices, Seed, Splits, StrPath
from mpxface._utils.validation import check_integer
from mpxface.base import auto_init


@auto_init
class MacropixelClassifier(PatchVotingClassifier):
    """Identify faces by letting small patches vote.

    A probe is cut into small patches, called macropixels. Each is scaled to unit length, so that
    its brightness does not matter, and compared with the patches at and around the same place in
    every gallery image. The person who owns the nearest patch gets that location's vote, and the
    most votes win. See ``docs/macropixel.md``.

    Parameters
    ----------
    patch_size : int, default=4
        The side of a patch, or macropixel.
    shift : int, default=2
        How many pixels a patch may move along each axis to find its match.
    stride : int or (int, int), default=1
        The step between locations, or the steps between their rows and their columns.
        ``stride=patch_size`` is the original method, in which patches do not overlap.
    weights : "learn", None, array-like or path, default="learn"
        What each location's vote is worth. "learn" measures, within the gallery, how often the
        location names the right person. None makes all votes equal. A map shaped like `weights_`,
        or a file from `save_weights`, reuses what was learned elsewhere.
    weight_images : int, default=1
        While weights are learned, this many of each person's images stand in for the gallery. They
        are the *templates*, and the other gallery images are matched with them.
    n_repeats : int, default=100
        How many random draws of templates the learned weights average.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    random_state : int, RandomState instance or None, default=0
        Seeds the draws of templates.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where the kernels run. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    weights_ : ndarray of shape (n_location_rows, n_location_columns)
        The weight of each location (equation 4.3 of Li's thesis); ones if `weights` is None.
    image_shape_ : (int, int)
        The height and width of the images.
    n_features_in_ : int
        The pixels per image.

    See Also
    --------
    FusedMacropixelClassifier : Our improvement, which matches several views of a face.

    Notes
    -----
    Weights are learned from at most 512 gallery images, sampled evenly over people, so the time
    that `fit` takes is linear in the size of the gallery.

    References
    ----------
    .. [1] Y. Li, "Face Recognition Using Convolutional Macropixel Comparison Approach", MSc
       thesis, University of Northern British Columbia, 2018.

    Examples
    --------
    >>> from mpxface import MacropixelClassifier
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> model = MacropixelClassifier().fit(X[::2], y[::2])
    >>> model.predict(X[[1, 11]])
    array([1, 2])
    >>> model.weights_.shape
    (25, 25)
    """

    patch_size: int = 4
    shift: int = 2
    stride: int | tuple[int, int] = 1
    weights: ArrayLike | os.PathLike[str] | None = "learn"
    weight_images: int = 1
    n_repeats: int = 100
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    random_state: Seed = 0
    n_jobs: int | None = None
    device: str = "cpu"

    # Each image is rescaled before it is matched.
    _largest_pixel = sys.float_info.max

    def _fit(self, images: NDArray[Any], people: Indices) -> None:
        pixels, grid = to_pixels(images), self._grid()
        (weights,) = self._weigh(pixels, people, [np.arange(len(people))], grid, None)
        self.weights_ = weights.reshape(grid.shape)
        by_person = np.argsort(people, kind="stable")
        self._gallery = PackedGallery(pixels[by_person], grid, np.bincount(people))

    def save_weights(self, path: StrPath) -> None:
        """Write `weights_` to a file that another model can take as its `weights`.

        Parameters
        ----------
        path : path-like
            Written in NumPy's ``.npy`` format, followed by the settings that the map is for.
        """
        check_is_fitted(self)
        weight_maps.save_weights(path, self.weights_, self._gallery.grid)

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        return np.concatenate([scores[:, 0] for scores in self._vote(probes, by_location=False)])

    def _votes_in_boxes(self, probes: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        grid = self._gallery.grid
        votes = np.hstack(list(self._vote(probes, by_location=True))).swapaxes(0, 1)
        yield grid.boxes(), votes.reshape(len(probes), *grid.shape, -1)

    def _vote(self, probes: NDArray[Any], by_location: bool) -> Iterator[NDArray[np.float64]]:
        people = np.arange(len(self.classes_))
        return vote(
            self._gallery,
            Membership([people], people, len(people)),
            weight_maps.check_weights(self.weights_, self._gallery.grid).reshape(1, -1),
            probes,
            self._device_once_fitted(),
            Meter(),
            by_location,
        )

    def _score_in_runs(
        self,
        images: NDArray[Any],
        people: Indices,
        splits: Splits,
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[Run, Iterable[NDArray[np.float64]]]]:
        pixels, grid = to_pixels(images), self._grid()
        weights = self._weigh(pixels, people, [gallery for gallery, _ in splits], grid, progress)
        runs = plan_runs(splits, most_splits=len(splits))
        meter = Meter(progress, "Matching", sum(run.n_pairs for run in runs))
        for run in runs:
            members, sizes, owners, galleries = group_images(
                [splits[i][0] for i in run.splits], people
            )
            batches = vote(
                PackedGallery(pixels[members], grid, sizes),
                Membership(galleries, owners, len(self.classes_)),
                weights[run.splits],
                pixels[run.probes],
                self._device_once_fitted(),
                meter,
            )
            yield run, batches

    def _grid(self) -> Grid:
        return Grid.checked(self.image_shape_, self.patch_size, self.shift, self.stride)

    def _weigh(
        self,
        pixels: Pixels,
        people: Indices,
        galleries: Sequence[Indices],
        grid: Grid,
        progress: ProgressCallback | None,
    ) -> NDArray[np.float64]:
        """Return (n_galleries, n_locations) weights."""
        per_person = check_integer("weight_images", self.weight_images, 1, MAX_SAMPLE // 2 - 1)
        n_repeats = check_integer("n_repeats", self.n_repeats, 1, 10_000)
        if self.weights is None:
            weights = np.ones(grid.shape)
        elif not isinstance(self.weights, str | os.PathLike):
            weights = weight_maps.check_weights(self.weights, grid)
        elif self.weights != "learn":
            weights = weight_maps.load_weights(self.weights, grid)
        else:
            return learn_weights(
                pixels,
                people,
                galleries,
                grid,
                per_person=per_person,
                n_repeats=n_repeats,
                random_state=self.random_state,
                device=self._device_once_fitted(),
                progress=progress,
            )
        return np.tile(weights.ravel(), (len(galleries), 1))
