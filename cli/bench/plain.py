"""For each registered method, the same job done with other libraries."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from mpxface._registry import METHODS

from . import plain_classifiers as classifiers
from . import plain_features as features
from .duels import has_peer
from .rivals import OpenCVRecogniser


class Peer(NamedTuple):
    """An unfitted classifier of 8-bit stacks, and the libraries that it is made of."""

    name: str
    model: Any


def make_peer(method: str, ours: Any, gallery: Any) -> Peer | None:
    """Return the peer of one of our estimators on a gallery, or None if there is none."""
    if method.startswith("som-") and not has_peer("minisom", "minisom"):
        return None
    name, steps = _steps(method, ours, gallery)
    steps = [FunctionTransformer(step) if callable(step) else step for step in steps]
    return Peer(name, make_pipeline(*steps) if steps[1:] else steps[0]) if steps else None


def _steps(method: str, ours: Any, gallery: Any) -> tuple[str, list[Any]]:
    flatten, sklearn = features.flatten, "scikit-learn"
    nearest: Callable[..., Any] = functools.partial(KNeighborsClassifier, 1, algorithm="brute")
    fisher = [LinearDiscriminantAnalysis("eigen", 0.5), nearest(metric="cosine")]
    match method:
        case "macropixel":
            return "NumPy", [classifiers.Macropixels()]
        case "fused":
            return "NumPy", [classifiers.FusedMacropixels()]
        case "eigenfaces":
            return sklearn, [flatten, PCA(), nearest()]
        case "average-eigenfaces":
            # The axes change no ranking, so this is the least that gives the same names.
            return sklearn, [flatten, NearestCentroid()]
        case "fisherfaces":
            return sklearn, [flatten, PCA(), *fisher]
        case "kernel-pca" | "kernel-fisher":
            spread = 2 * flatten(gallery).var(axis=0).sum()
            last = fisher[method == "kernel-pca" :]
            return sklearn, [flatten, KernelPCA(kernel="rbf", gamma=1 / spread), *last]
        case "gabor-pca" | "gabor-kernel-pca" | "gabor-kernel-fisher":
            filter_all = functools.partial(features.gabor_magnitudes, bank=features.gabor_bank())
            inner = _steps(str(METHODS[method].around), ours, filter_all(gallery[::10]))[1]
            return f"OpenCV + {sklearn}", [filter_all, *inner]
        case "som-gmm" | "som-histogram":
            counts = method == "som-histogram"
            codes = features.MapCodes(ours.map_size, ours.step, ours.n_steps, counts)
            last = [PCA(), *fisher] if counts else [classifiers.Mixtures()]
            return f"MiniSom + {sklearn}", [codes, *last]
        case "resample-gmm":
            return f"OpenCV + {sklearn}", [features.thumbnails, classifiers.Mixtures()]
        case "sparse-binary":
            patterns = functools.partial(features.patterns, radii=(1,))
            coding = [features.block_wavelet, patterns, flatten, features.WinnerTakeAll()]
            return "PyWavelets + NumPy", [*coding, classifiers.Shepard()]
        case "dense-lbp":
            return "NumPy", [features.patterns, flatten, classifiers.Shepard()]
        case "lbp-histogram":
            return "OpenCV", [OpenCVRecogniser("LBPH", None, ours.n_jobs)]
        case "lpp" | "emd-lpp" | "block-emd-lpp":
            graph = "euclidean" if method == "lpp" else method.removesuffix("-lpp")
            return f"NumPy + {sklearn}", [features.GraphProjection(graph), nearest()]
        case "sift-match":
            return "OpenCV", [classifiers.KeypointMatcher()]
        case "dense-sift":
            return f"OpenCV + {sklearn}", [classifiers.RidgeOnSIFT()]
        case "patch-sift":
            svm = OneVsRestClassifier(SVC(kernel="poly", degree=2, gamma=1 / 16, coef0=1))
            describe = functools.partial(features.patch_sift, side=ours.side)
            return f"OpenCV + {sklearn}", [describe, StandardScaler(), svm]
    return "", []
