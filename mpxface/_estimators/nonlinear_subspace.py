"""Kernel PCA and kernel Fisher analysis."""

from dataclasses import KW_ONLY

from sklearn.base import BaseEstimator

from mpxface._utils.typing import Seed
from mpxface.base import auto_init
from mpxface.chain import ChainClassifier
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.features import ShrinkageLDA
from mpxface.features._kernel_axes import KernelAxes


class _KernelClassifier(ChainClassifier):
    """Base of the classifiers that begin with kernel PCA."""

    @property
    def gamma_(self) -> float:
        """The kernel's coefficient, in the units of the pixels."""
        return self.pipeline_[0].gamma_


@auto_init
class KernelPCAClassifier(_KernelClassifier):
    """The nearest gallery image, by cosine, on the principal axes of a kernel's feature space.

    This is Eigenfaces with a nonlinear kernel in place of the dot product. See
    ``docs/sparse-binary.md``.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default, all.
    kernel : {"rbf", "poly"}, default="rbf"
        ``exp(-gamma |x - y|^2)``, or ``(gamma x.y + 1)^degree``, where x and y are images with the
        gallery's mean subtracted.
    gamma : float, default=1.0
        In units of one over the mean squared distance between gallery images, so that it does not
        depend on the pixels' scale or number.
    degree : int, default=2
        The power of the "poly" kernel.
    max_landmarks : int, default=2000
        A larger gallery is described by this many random images (Nystroem's method), since the time
        of the exact method grows with the cube of the number of images.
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
        The kernel's coefficient in the units of the pixels, as scikit-learn's kernels take it.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    EigenfaceClassifier : The linear version.
    KernelFisherClassifier : Adds axes that set people apart.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> KernelPCAClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    n_components: int | None = None
    _: KW_ONLY
    kernel: str = "rbf"
    gamma: float = 1.0
    degree: int = 2
    max_landmarks: int = 2000
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        cosine = self._make(NearestNeighborClassifier, metric="cosine")
        return [self._make(KernelAxes), cosine]


@auto_init
class KernelFisherClassifier(_KernelClassifier):
    """Fisherfaces in a kernel's feature space: kernel PCA, shrinkage LDA, and the nearest cosine.

    It needs two people. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    n_components, shrinkage : default=None and 0.5
        As in `mpxface.features.ShrinkageLDA`.
    kernel, gamma, degree, max_landmarks, random_state, image_shape, n_jobs
        As in `KernelPCAClassifier`.

    Attributes
    ----------
    classes_, pipeline_, gamma_, image_shape_, n_features_in_
        As in `KernelPCAClassifier`.

    See Also
    --------
    FisherfaceClassifier : The linear version.
    KernelPCAClassifier : The same without LDA.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> KernelFisherClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    n_components: int | None = None
    _: KW_ONLY
    shrinkage: float = 0.5
    kernel: str = "rbf"
    gamma: float = 1.0
    degree: int = 2
    max_landmarks: int = 2000
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        cosine = self._make(NearestNeighborClassifier, metric="cosine")
        return [self._make(KernelAxes, n_components=None), self._make(ShrinkageLDA), cosine]
