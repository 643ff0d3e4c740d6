"""He and Niyogi's Locality Preserving Projections."""

import itertools
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from mpxface._compute.devices import choose_device
from mpxface._compute.threads import limit_blas
from mpxface._utils.batches import batch_slices
from mpxface._utils.typing import Matrix
from mpxface._utils.validation import check_choice, check_integer, check_real
from mpxface.base import auto_init, check_vectors, number_people, unfitted_on_error
from mpxface.exceptions import DeviceError, InputError
from mpxface.features._graphs import Graph, block_emd_graph, emd_graph, euclidean_graph, label_graph
from mpxface.features._projection import Projection, check_n_components, leading_axes, peak_signs
from mpxface.metrics._emd import check_histograms

# Directions with less than this share of the largest variance are left out, which is what keeps
# the problem solvable when features outnumber samples.
_LEAST_VARIANCE = 1e-10
# Eigenvalues, which lie from -1 to 1, that are this close count as one.
_SAME = 1e-9
_CHUNK_COLUMNS = 256


@auto_init
class LocalityPreservingProjection(Projection):
    """The linear map under which samples that a graph joins stay closest.

    Let X hold the centred samples, W the weights of the graph's edges, and D the sums of W's rows
    on its diagonal. The axes v solve X'WX v = mu (X'DX + ridge) v within the span of the samples.
    Those with the largest mu keep joined samples closest, and come first. See ``docs/emd-lpp.md``.

    Parameters
    ----------
    n_components : int, optional
        The most axes to keep. By default all, or with the label graph one fewer than the people.
    graph : {"euclidean", "emd", "block-emd", "labels"}, default="euclidean"
        "euclidean" joins two samples if either is among the other's nearest. "emd" does so by the
        Earth Mover's Distance of their histograms, summed over blocks. "block-emd" makes such a
        graph for each block, and averages them. "labels" joins the samples of each person.
    n_neighbors : int, default=5
        How many count as nearest. It must be less than the number of samples.
    ridge : float, default=0.0
        What is added to X'DX, as a share of its mean eigenvalue.
    scaling : {"unit", "variance"}, default="unit"
        Give each axis unit length, or make v'(X'DX + ridge) v equal 1.
    n_bins : int, default=12
        Unless `fit` is given histograms, EMD takes X's rows as blocks of this many bins.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where the EMD graphs' distances are taken. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        If all samples are alike, one row of zeros.
    eigenvalues_ : ndarray of shape (n_components,)
        Each axis's mu.
    mean_ : ndarray of shape (n_features,)
    n_features_in_ : int

    See Also
    --------
    PrincipalComponents : Keeps the most variance.
    ShrinkageLDA : Sets people apart.

    Examples
    --------
    >>> two_rows = [[x, y] for x in range(0, 20, 2) for y in (0, 3)]
    >>> LocalityPreservingProjection(1, n_neighbors=1).fit(two_rows).components_.round(3) + 0
    array([[0., 1.]])
    """

    n_components: int | None = None
    _: KW_ONLY
    graph: str = "euclidean"
    n_neighbors: int = 5
    ridge: float = 0.0
    scaling: str = "unit"
    n_bins: int = 12
    n_jobs: int | None = None
    device: str = "cpu"

    @unfitted_on_error
    def fit(
        self, X: ArrayLike, y: ArrayLike | None = None, histograms: ArrayLike | None = None
    ) -> Self:
        """Find the axes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features) or (n_samples, height, width)
        y : array-like of shape (n_samples,), optional
            Who each sample is of. Only the label graph uses it.
        histograms : array-like of shape (n_samples, n_blocks, n_bins), optional
            What the EMD graphs compare, if not X itself.

        Returns
        -------
        self
        """
        check_choice("graph", self.graph, ("euclidean", "emd", "block-emd", "labels"))
        check_choice("scaling", self.scaling, ("unit", "variance"))
        ridge, limit = (
            check_real("ridge", self.ridge, 0, 1e6),
            check_n_components(self.n_components),
        )
        k = check_integer("n_neighbors", self.n_neighbors, 1)
        device = choose_device(self.device, self.n_jobs)
        if device.name != "cpu" and "emd" not in self.graph:
            raise DeviceError(
                f"Only the EMD graphs are made on a GPU, not that of {self.graph!r}. Use "
                "device='cpu'."
            )
        if self.graph == "labels":
            samples, labels = check_vectors(self, X, y)
            classes, people = number_people(labels)
            limit = limit or max(1, len(classes) - 1)
        elif k >= len(samples := check_vectors(self, X)[0]):
            raise InputError(
                f"n_neighbors={k} must be less than the number of training samples, n_samples = "
                f"{len(samples)}. Lower it, or use eigenfaces (EigenfaceClassifier), which needs "
                "no graph."
            )
        self.mean_ = samples.mean(axis=0, dtype=float)
        centred = samples - self.mean_
        with limit_blas(self.n_jobs):
            if self.graph == "labels":
                graph = label_graph(people)
            elif self.graph == "euclidean":
                graph = euclidean_graph(centred, k)
            else:
                join = emd_graph if self.graph == "emd" else block_emd_graph
                graph = join(self._blocks(samples, histograms), k, device)
            self.eigenvalues_, axes, mixing = _solve(centred, graph, ridge, limit)
        scales = peak_signs(axes)
        if self.scaling == "unit":
            lengths = np.sqrt(np.vecdot(axes, axes))[:, None]
            scales = scales / np.where(lengths, lengths, 1)
        self.components_ = np.multiply(axes, scales, out=axes)
        self._keep_dual_form(samples, None if mixing is None else (mixing * scales).T)
        return self

    def _blocks(self, samples: NDArray[Any], histograms: ArrayLike | None) -> NDArray[Any]:
        if histograms is None:
            n_bins = check_integer("n_bins", self.n_bins, 1)
            if samples.shape[1] % n_bins:
                raise InputError(
                    f"Rows of {samples.shape[1]} features are not histograms of n_bins={n_bins}. "
                    "Set n_bins, or give fit the histograms."
                )
            histograms = samples.reshape(len(samples), -1, n_bins)
        histograms = check_histograms(histograms, "the histograms")
        if len(histograms) != len(samples):
            raise InputError(f"There are {len(samples)} samples but {len(histograms)} histograms.")
        return histograms.reshape(len(samples), -1, histograms.shape[-1])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.graph == "labels"
        return tags


def _solve(
    centred: Matrix, graph: Graph, ridge: float, limit: int | None
) -> tuple[Matrix, Matrix, Matrix | None]:
    """Return the eigenvalues, the axes and, if samples are few, the axes as sums of samples.

    `centred` is overwritten, to save its memory.
    """
    roots = np.sqrt(graph @ np.ones(len(centred)))[:, None]
    weighted, is_wide = np.multiply(centred, roots, out=centred), len(centred) <= centred.shape[1]
    # One decomposition gives both the samples' span and the whitening of X'DX within it.
    sums, basis = leading_axes(
        weighted @ weighted.T if is_wide else weighted.T @ weighted, None, _LEAST_VARIANCE
    )
    whitening = 1 / np.sqrt(sums + ridge * sums.mean())
    if is_wide:
        affinity = _affinity(basis * (np.sqrt(sums) * whitening) / roots, graph)
        basis *= whitening / np.sqrt(sums)
    else:
        basis *= whitening
        affinity = basis.T @ _affinity(np.divide(weighted, roots, out=weighted), graph) @ basis
    values, vectors = np.linalg.eigh(affinity)
    values, vectors = values[::-1], vectors[:, ::-1]
    starts = np.flatnonzero(np.diff(values, prepend=np.inf, append=-np.inf) < -_SAME)
    n_needed = starts[starts.searchsorted(min(limit or len(values), len(values)))]
    axes = np.ascontiguousarray(vectors[:, :n_needed].T) @ basis.T
    axes, mixing = (axes @ weighted, axes * roots.T) if is_wide else (axes, None)
    # Where an eigenvalue repeats, as on a graph in pieces, rounding would choose the axes. Those
    # at right angles to each other give the same distances every time.
    for start, end in itertools.pairwise(starts[starts <= n_needed]):
        if end - start > 1:
            turn = np.linalg.eigh(axes[start:end] @ axes[start:end].T)[1].T
            for rows in (axes,) if mixing is None else (axes, mixing):
                rows[start:end] = turn @ rows[start:end]
    return values[:limit], axes[:limit], None if mixing is None else mixing[:limit]


def _affinity(samples: Matrix, graph: Graph) -> Matrix:
    """Return X'WX without a second copy of X."""
    batches = batch_slices(samples.shape[1], _CHUNK_COLUMNS)
    return np.hstack([samples.T @ (graph @ samples[:, columns]) for columns in batches])
