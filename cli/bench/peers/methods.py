"""For each registered method, the same job done with other libraries."""

import functools
from collections.abc import Callable

from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from mpxface._registry import METHODS
from mpxface._utils.typing import Classifier, Estimator

from . import features, has_peer
from .classifiers import KeypointMatcher, MixturePerPerson, NumPyShepard, RidgeOnSIFT
from .features import Array
from .macropixel import NumPyFusedMacropixels, NumPyMacropixels
from .opencv import OpenCVRecogniser

type _Step = Estimator | Callable[[Array], Array]


def make_peer(method: str, ours: Estimator, gallery: Array) -> tuple[str, Classifier | None]:
    """Return the libraries that a method's peer is made of, and it unfitted, if there is one."""
    name, steps = _steps(method, ours, gallery)
    if not steps or (method.startswith("som-") and not has_peer("minisom", "minisom")):
        return "", None
    pipeline = make_pipeline(*(FunctionTransformer(s) if callable(s) else s for s in steps))
    return name, pipeline if steps[1:] else pipeline[0]


def _steps(method: str, ours: Estimator, gallery: Array) -> tuple[str, list[_Step]]:
    parameters = ours.get_params()
    flatten, sklearn = features.flatten, "scikit-learn"
    nearest = functools.partial(KNeighborsClassifier, 1, algorithm="brute")
    fisher = [LinearDiscriminantAnalysis("eigen", 0.5), nearest(metric="cosine")]
    match method:
        case "macropixel":
            return "NumPy", [NumPyMacropixels(n_jobs=parameters["n_jobs"])]
        case "fused":
            return "NumPy", [NumPyFusedMacropixels()]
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
            side, step, n_steps = (parameters[name] for name in ("map_size", "step", "n_steps"))
            last = [PCA(), *fisher] if counts else [MixturePerPerson()]
            return f"MiniSom + {sklearn}", [features.MapCodes(side, step, n_steps, counts), *last]
        case "resample-gmm":
            return f"OpenCV + {sklearn}", [features.opencv_thumbnails, MixturePerPerson()]
        case "sparse-binary":
            patterns = functools.partial(features.numpy_patterns, radii=(1,))
            coding: list[_Step] = [features.block_wavelet, patterns, flatten]
            return "PyWavelets + NumPy", [*coding, features.WinnerTakeAll(), NumPyShepard()]
        case "dense-lbp":
            return "NumPy", [features.numpy_patterns, flatten, NumPyShepard()]
        case "lbp-histogram":
            return "OpenCV", [OpenCVRecogniser("LBPH", None, parameters["n_jobs"])]
        case "lpp" | "emd-lpp" | "block-emd-lpp":
            graph = "euclidean" if method == "lpp" else method.removesuffix("-lpp")
            return f"NumPy + {sklearn}", [features.GraphProjection(graph), nearest()]
        case "sift-match":
            return "OpenCV", [KeypointMatcher()]
        case "dense-sift":
            return f"OpenCV + {sklearn}", [RidgeOnSIFT()]
        case "patch-sift":
            svm = OneVsRestClassifier(SVC(kernel="poly", degree=2, gamma=1 / 16, coef0=1))
            describe = functools.partial(features.patch_sift, side=parameters["side"])
            return f"OpenCV + {sklearn}", [describe, StandardScaler(), svm]
    return "", []
