"""Name faces by a pretrained network's embeddings."""

from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface._estimators.sharing import Splits
from mpxface._networks.embedding import sums_by_person, unit_rows
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import StrPath
from mpxface.base import (
    FaceClassifier,
    auto_init,
    check_fitted,
    check_vectors,
    number_people,
    unfitted_on_error,
)
from mpxface.features._embedding import SFaceEmbedder, split_colour

#: The `model` for which X holds embeddings.
PRECOMPUTED = "precomputed"


@auto_init
class SFaceClassifier(FaceClassifier):
    """Name the person whose mean embedding has the highest cosine with a face's.

    Unlike the other methods, it rests on a network that was trained on other people's photos, and
    its first `fit` may download that. X may be grey or, with the shape (n, height, width, 3), RGB.
    See ``docs/networks.md``.

    Parameters
    ----------
    model : path-like or "precomputed", optional
        An ONNX file to use instead of SFace. With "precomputed", X holds a row of embeddings for
        each face, from any network.
    align, image_shape, n_jobs
        As in `mpxface.features.SFaceEmbedder`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    means_ : ndarray of shape (n_classes, n_dimensions)
        Each person's mean embedding, scaled to a length of 1.
    embedder_ : SFaceEmbedder or None
    n_features_in_ : int

    See Also
    --------
    FusedMacropixelClassifier : Needs no network, and is better in hard light.

    Examples
    --------
    >>> model = SFaceClassifier("precomputed").fit([[1, 0], [0, 1]], ["Ada", "Alan"])
    >>> model.predict([[3, 1]]).tolist()
    ['Ada']
    """

    model: StrPath | None = None
    _: KW_ONLY
    align: bool = True
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Embed labelled faces, and keep each person's mean.

        Parameters
        ----------
        X : array-like of shape (n, height, width), (n, height, width, 3) or (n, n_features)
        y : array-like of shape (n,)
            Who is in each.

        Returns
        -------
        self
        """
        self.means_ = _means(*self._embed_gallery(X, y, None))
        return self

    def predict_splits(
        self, X: ArrayLike, y: ArrayLike, splits: Splits, progress: ProgressCallback | None = None
    ) -> list[NDArray[Any]]:
        """Predict the probes of many splits, embedding each image once.

        Parameters
        ----------
        X, y, splits, progress
            As in `mpxface.MacropixelClassifier.predict_splits`.

        Returns
        -------
        list of ndarray
        """
        classes = np.unique(y)
        return [classes[each.argmax(axis=1)] for each in self.score_splits(X, y, splits, progress)]

    def score_splits(
        self, X: ArrayLike, y: ArrayLike, splits: Splits, progress: ProgressCallback | None = None
    ) -> Iterator[NDArray[np.float64]]:
        """Do as `predict_splits` does, but yield every person's score.

        Parameters
        ----------
        X, y, splits, progress
            As in `predict_splits`.

        Yields
        ------
        ndarray of shape (n_probes, n_people)
            Someone who is not in the split's gallery scores minus infinity.
        """
        vectors, people = clone(self)._embed_gallery(X, y, progress)
        for gallery, probes in splits:
            enrolled, numbers = np.unique(people[gallery], return_inverse=True)
            scores = np.full((len(people[probes]), people.max() + 1), -np.inf)
            scores[:, enrolled] = _cosines(vectors[probes], _means(vectors[gallery], numbers))
            yield scores

    def _embed_gallery(
        self, X: ArrayLike, y: ArrayLike, progress: ProgressCallback | None
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        if isinstance(self.model, str) and self.model == PRECOMPUTED:
            self.embedder_ = None
            rows, labels = check_vectors(self, X, y)
            self.classes_, people = number_people(labels)
            return rows, people
        grey, colour = split_colour(X)
        images, people = self._check_gallery(grey, y)
        self.embedder_ = SFaceEmbedder(self.model, align=self.align, n_jobs=self.n_jobs).fit(images)
        meter = Meter(progress, "Embedding faces", len(images))
        return self.embedder_._embed(images if colour is None else colour, meter), people

    def _check_probes(self, X: ArrayLike) -> NDArray[Any]:
        check_fitted(self)
        if self.embedder_ is None:
            return check_vectors(self, X, reset=False)[0]
        grey, colour = split_colour(X)
        images, _ = self._check_images(grey)
        return images if colour is None else colour

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        vectors = self.embedder_._embed(probes, Meter()) if self.embedder_ else probes
        return _cosines(vectors, self.means_)


def _means(vectors: NDArray[Any], people: NDArray[np.intp]) -> NDArray[Any]:
    return unit_rows(sums_by_person(vectors.astype(float), people))


def _cosines(vectors: NDArray[Any], means: NDArray[Any]) -> NDArray[np.float64]:
    return unit_rows(vectors.astype(float)) @ means.T
