"""Describe faces by a pretrained network."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from mpxface._compute.threads import count_threads, stream
from mpxface._networks.alignment import ALIGNED_SIDE
from mpxface._networks.cropped_faces import align_cropped, resize_rgb, to_rgb
from mpxface._networks.embedding import embed, embedding_network, unit_rows
from mpxface._networks.network import registered_network
from mpxface._networks.yunet import YuNet
from mpxface._utils.progress import Meter
from mpxface._utils.typing import StrPath
from mpxface._utils.validation import as_array, check_choice, check_pixels
from mpxface.base import FaceEstimator, auto_init, unfitted_on_error


def split_colour(X: ArrayLike) -> tuple[ArrayLike, NDArray[Any] | None]:
    """Return what can be checked as grey images and, if X is in colour, X itself."""
    given: Any = X if hasattr(X, "shape") and len(X.shape) > 1 else as_array(X)
    if given.shape[3:] != (3,):
        return given, None
    check_pixels(colour := np.asarray(given))
    return colour[..., 0], colour


@auto_init
class SFaceEmbedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, FaceEstimator):
    """Turn each face into a vector of length 1, with the pretrained SFace network or your own.

    Two faces of one person have a high cosine. Nothing is learned from X, which may be grey or,
    with the shape (n, height, width, 3), RGB. The first `fit` downloads the networks unless they
    are on the machine. See ``docs/networks.md``.

    Parameters
    ----------
    model : path-like, optional
        An ONNX file to use instead of SFace. It takes 1x3x112x112 RGB values from 0 to 255.
    align : bool, default=True
        Find each face's landmarks with YuNet, and align it by them. False only resizes, and is for
        faces that are aligned already, such as `mpxface.detection.FoundFace.aligned`.
    image_shape : (int, int), optional
        The (height, width) of flat rows of grey pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    model_digest_ : str
        Embeddings can be compared only if this is the same.
    image_shape_ : (int, int)
    n_features_in_ : int
        The pixels per image.

    See Also
    --------
    mpxface.SFaceClassifier : Names people by these vectors.
    """

    model: StrPath | None = None
    _: KW_ONLY
    align: bool = True
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    @unfitted_on_error
    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Note the images' shape, and load the networks.

        Parameters
        ----------
        X : array-like of shape (n, height, width), (n, height, width, 3) or (n, height * width)
        y : ignored

        Returns
        -------
        self
        """
        self._check_unlabelled(split_colour(X)[0])
        check_choice("align", self.align, (True, False))
        count_threads(self.n_jobs)
        self._network = embedding_network(self.model)
        self._yunet = YuNet(registered_network("yunet")) if self.align else None
        self._n_features_out = len(embed(self._network, np.zeros((ALIGNED_SIDE,) * 2 + (3,), "u1")))
        self.model_digest_ = self._network.digest
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float32]:
        """Embed some faces.

        Parameters
        ----------
        X : array-like
            Grey or colour images of the fitted height and width.

        Returns
        -------
        ndarray of shape (n, 128)
            Another network may give another length.
        """
        grey, colour = split_colour(X)
        images, _ = self._check_images(grey)
        return self._embed(images if colour is None else colour, Meter())

    def _embed(self, images: NDArray[Any], meter: Meter) -> NDArray[np.float32]:
        def embed_one(image: NDArray[Any]) -> NDArray[np.float32]:
            if self._yunet:
                return embed(self._network, align_cropped(self._yunet, to_rgb(image)))
            return embed(self._network, resize_rgb(to_rgb(image), (ALIGNED_SIDE, ALIGNED_SIDE)))

        vectors = np.empty((len(images), self._n_features_out), np.float32)
        for number, vector in enumerate(stream(embed_one, images, count_threads(self.n_jobs))):
            vectors[number] = unit_rows(vector)
            meter.advance(1)
        return vectors
