"""Any face classifier, on the output of a bank of Gabor filters."""

from dataclasses import KW_ONLY

from sklearn.base import BaseEstimator, clone

from mpxface._estimators.subspace import EigenfaceClassifier
from mpxface.base import ScoringClassifier, auto_init
from mpxface.chain import ChainClassifier
from mpxface.exceptions import InputError
from mpxface.features import GaborBank


@auto_init
class GaborClassifier(ChainClassifier):
    """Give another classifier the magnitudes of Gabor filters instead of the pixels.

    A Gabor filter responds to stripes of one width and direction. The size of its response changes
    little when a face moves by a pixel. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    estimator : mpxface classifier, optional
        By default, `EigenfaceClassifier`. For other libraries' classifiers, put
        `mpxface.features.GaborBank` in a pipeline.
    n_scales, n_orientations, step : default=5, 8 and 4
        As in `mpxface.features.GaborBank`.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    pipeline_ : Pipeline
        The fitted steps.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    mpxface.features.GaborBank : The filters alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> GaborClassifier().fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    estimator: ScoringClassifier | None = None
    _: KW_ONLY
    n_scales: int = 5
    n_orientations: int = 8
    step: int | tuple[int, int] = 4
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _steps(self) -> list[BaseEstimator]:
        inner = EigenfaceClassifier() if self.estimator is None else self.estimator
        if not isinstance(inner, ScoringClassifier):
            raise InputError(
                f"estimator must be one of mpxface's classifiers, not {inner!r}. For any other, "
                "put mpxface.features.GaborBank in a pipeline."
            )
        # Its images are the filters' output, whatever shape it was told of.
        ours = {"image_shape": None} | ({} if self.n_jobs is None else {"n_jobs": self.n_jobs})
        shared = {name: ours[name] for name in ours.keys() & inner.get_params()}
        return [self._make(GaborBank), clone(inner).set_params(**shared)]
