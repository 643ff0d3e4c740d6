"""Kernel PCA and kernel Fisher analysis, on scikit-learn's kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import KernelPCA
from sklearn.kernel_approximation import Nystroem
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from mpxface.chain import ChainClassifier
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.features import PrincipalComponents, ShrinkageLDA
from mpxface.validation import check_choice, check_integer, check_real


class _KernelClassifier(ChainClassifier):
    """Base of the classifiers that work in a kernel's feature space."""

    kernel: str
    gamma: float
    degree: int
    max_landmarks: int
    random_state: Any

    def _examples(
        self, images: NDArray[Any], people: NDArray[np.intp]
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        self._n_images = len(images)
        mean_square = 2 * float(images.var(axis=0, dtype=float).sum())
        self.gamma_ = check_real("gamma", self.gamma, 1e-6, 100) / (mean_square or 1)
        return images, people

    def _kernel_axes(self, n_components: int | None) -> list[Any]:
        """Return the steps that project on the principal axes of the feature space."""
        check_choice("kernel", self.kernel, ("rbf", "poly"))
        degree = check_integer("degree", self.degree, 1, 10)
        kernel = {"kernel": self.kernel, "gamma": self.gamma_, "degree": degree, "coef0": 1}
        n_landmarks = check_integer("max_landmarks", self.max_landmarks, 1)
        limit = (
            self._n_images
            if n_components is None
            else check_integer("n_components", n_components, 1)
        )
        steps = [FunctionTransformer(np.float64), StandardScaler(with_std=False)]
        if self._n_images <= n_landmarks:
            return [*steps, KernelPCA(limit, eigen_solver="dense", **kernel)]
        features = Nystroem(n_components=n_landmarks, random_state=self.random_state, **kernel)
        return [*steps, features, self._make(PrincipalComponents, n_components=limit)]


class KernelPCAClassifier(_KernelClassifier):
    """The nearest gallery image, by cosine, on the principal axes of a kernel's feature space.

    Pixels are not rescaled, so use the same units in `fit` and `predict`. See
    ``docs/sparse-binary.md``.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all.
    kernel : {"rbf", "poly"}, default="rbf"
        exp(-gamma |x - y|^2), or (gamma x.y + 1)^degree, of images less the gallery's mean.
    gamma : float, default=1.0
        In units of one over the mean squared distance between gallery images, so that it does not
        depend on the pixels' scale or number.
    degree : int, default=2
    max_landmarks : int, default=2000
        A larger gallery is described by this many random images (Nystroem's method), since the
        exact way takes the cube of its size.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    gamma_ : float
        As scikit-learn takes it.
    image_shape_ : (int, int)
    n_features_in_ : int

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> KernelPCAClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str = "rbf",
        gamma: float = 1.0,
        degree: int = 2,
        max_landmarks: int = 2000,
        random_state: Any = 0,
        image_shape: tuple[int, int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.max_landmarks = max_landmarks
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def _steps(self) -> list[Any]:
        cosine = self._make(NearestNeighborClassifier, metric="cosine")
        return [*self._kernel_axes(self.n_components), cosine]


class KernelFisherClassifier(_KernelClassifier):
    """Fisherfaces in a kernel's feature space: kernel PCA, shrinkage LDA, and the nearest cosine.

    It needs two people. Pixels are not rescaled, so use the same units in `fit` and `predict`. See
    ``docs/sparse-binary.md``.

    Parameters
    ----------
    n_components, shrinkage : default=None and 0.5
        As in `mpxface.features.ShrinkageLDA`.
    kernel : {"rbf", "poly"}, default="rbf"
        exp(-gamma |x - y|^2), or (gamma x.y + 1)^degree, of images less the gallery's mean.
    gamma : float, default=1.0
        In units of one over the mean squared distance between gallery images, so that it does not
        depend on the pixels' scale or number.
    degree : int, default=2
    max_landmarks : int, default=2000
        A larger gallery is described by this many random images (Nystroem's method), since the
        exact way takes the cube of its size.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    gamma_ : float
        As scikit-learn takes it.
    image_shape_ : (int, int)
    n_features_in_ : int

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> KernelFisherClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        shrinkage: float = 0.5,
        kernel: str = "rbf",
        gamma: float = 1.0,
        degree: int = 2,
        max_landmarks: int = 2000,
        random_state: Any = 0,
        image_shape: tuple[int, int] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.max_landmarks = max_landmarks
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def _steps(self) -> list[Any]:
        cosine = self._make(NearestNeighborClassifier, metric="cosine")
        return [*self._kernel_axes(None), self._make(ShrinkageLDA), cosine]
