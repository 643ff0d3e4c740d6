"""Yu and others' two projections on Earth Mover's graphs, and plain LPP beside them."""

from dataclasses import KW_ONLY
from typing import Any, NamedTuple

from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from mpxface._utils.validation import check_choice, check_integer
from mpxface.base import auto_init
from mpxface.chain import ChainClassifier
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.features import HOG, LocalityPreservingProjection, PooledHOG

_FEATURES = {"pixels": [], "pooled-hog": [PooledHOG], "hog": [HOG]}


class _Preset(NamedTuple):
    ridge: float
    scaling: str
    metric: str


_PRESETS = {
    "paper": _Preset(0, "unit", "euclidean"),
    "robust": _Preset(0.1, "variance", "cosine"),
    "supervised": _Preset(0.1, "variance", "cosine"),
}


@auto_init
class LPPClassifier(ChainClassifier):
    """The nearest gallery image after Locality Preserving Projections on a Euclidean graph.

    A graph joins each gallery image to its nearest neighbours. Locality Preserving Projections
    (LPP) then finds the axes on which joined images stay closest, and probes are matched on those
    axes. See ``docs/emd-lpp.md``.

    Parameters
    ----------
    features : {"pixels", "pooled-hog", "hog"}, default="pixels"
        What is projected. Yu and others' paper calls these F1, F2 and F3.
    preset : {"paper", "robust", "supervised"}, default="paper"
        "paper" has axes of unit length, no ridge, and Euclidean matching. "robust" has a ridge of
        0.1, whitened axes and cosines. "supervised" is that on the graph of labels, and is the most
        accurate.
    n_components, n_neighbors : default=None and 5
        As in `mpxface.features.LocalityPreservingProjection`.
    ridge : float, optional
        The regularisation of the projection, in place of the preset's.
    metric : {"euclidean", "cosine"}, optional
        How projected faces are compared, in place of the preset's choice.
    blocks, cells, n_bins : default=5, 4 and 12
        As in `mpxface.features.HOG`.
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
    EMDLPPClassifier : Builds the graph from Earth Mover's Distances.
    mpxface.features.LocalityPreservingProjection : The projection alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> LPPClassifier(preset="supervised").fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    features: str = "pixels"
    _: KW_ONLY
    preset: str = "paper"
    n_components: int | None = None
    n_neighbors: int = 5
    ridge: float | None = None
    metric: str | None = None
    blocks: int | tuple[int, int] = 5
    cells: int | tuple[int, int] = 4
    n_bins: int = 12
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    _graph = "euclidean"

    def _steps(self) -> list[BaseEstimator]:
        check_choice("features", self.features, tuple(_FEATURES))
        check_choice("preset", self.preset, tuple(_PRESETS))
        check_choice("metric", self.metric, (None, "euclidean", "cosine"))
        ridge, scaling, metric = _PRESETS[self.preset]
        projection = self._make(
            LocalityPreservingProjection,
            graph="labels" if self.preset == "supervised" else self._graph,
            ridge=ridge if self.ridge is None else self.ridge,
            scaling=scaling,
        )
        nearest = NearestNeighborClassifier(self.metric or metric, n_jobs=self.n_jobs)
        return [*map(self._make, _FEATURES[self.features]), projection, nearest]

    def _fit_arguments(self, images: NDArray[Any]) -> dict[str, object]:
        if self._graph == "euclidean" or self.preset == "supervised":
            return {}
        n_bins = check_integer("n_bins", self.n_bins, 4)
        pooled = self._make(PooledHOG).fit_transform(images)
        return {"localitypreservingprojection__histograms": pooled.reshape(len(images), -1, n_bins)}


@auto_init
class EMDLPPClassifier(LPPClassifier):
    """Locality Preserving Projections on a graph of Earth Mover's Distances.

    This is Algorithm 1 of Yu and others' paper. The Earth Mover's Distance (EMD) between histograms
    of gradient directions (HOG) decides which gallery images are neighbours. It only builds the
    graph: probes are matched after the projection. See ``docs/emd-lpp.md``.

    Parameters
    ----------
    features : {"pixels", "pooled-hog", "hog"}, default="pixels"
    preset, n_components, n_neighbors, ridge, metric, blocks, cells, n_bins, image_shape, n_jobs
        As in `LPPClassifier`.
    device : {"cpu", "cuda"}, default="cpu"
        Where the graph's distances are taken. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `LPPClassifier`.

    See Also
    --------
    LPPClassifier : Builds the graph from Euclidean distances.
    BlockEMDLPPClassifier : Builds a graph for each block.
    mpxface.metrics.pairwise_emd_hat : The distance.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> EMDLPPClassifier(preset="robust").fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    _: KW_ONLY
    device: str = "cpu"

    _graph = "emd"


@auto_init
class BlockEMDLPPClassifier(EMDLPPClassifier):
    """Locality Preserving Projections on the mean of one graph for each block of the face.

    This is Algorithm 2 of Yu and others' paper. Each block of the face chooses its own neighbours,
    by the Earth Mover's Distance, and the blocks' graphs are averaged. See ``docs/emd-lpp.md``.

    Parameters
    ----------
    features : {"pixels", "pooled-hog", "hog"}, default="hog"
    preset, n_components, n_neighbors, ridge, metric, blocks, cells, n_bins, image_shape, n_jobs
        As in `LPPClassifier`.
    device : {"cpu", "cuda"}, default="cpu"
        Where the graph's distances are taken. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_, pipeline_, image_shape_, n_features_in_
        As in `LPPClassifier`.

    See Also
    --------
    EMDLPPClassifier : Builds one graph for the whole face.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(40, 30), return_X_y=True)
    >>> BlockEMDLPPClassifier(preset="robust").fit(X[::2], y[::2]).predict(X[11:14:2])
    array([2, 2])
    """

    features: str = "hog"

    _graph = "block-emd"
