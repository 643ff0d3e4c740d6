"""Fast face recognition, as scikit-learn estimators."""

import importlib
from typing import TYPE_CHECKING, Any

from mpxface._registry import NAMED_METHODS, POSE_METHODS

if TYPE_CHECKING:
    from mpxface._estimators.binary_patterns import DenseLBPClassifier as DenseLBPClassifier
    from mpxface._estimators.binary_patterns import LBPHistogramClassifier as LBPHistogramClassifier
    from mpxface._estimators.binary_patterns import (
        SparseBinaryPatternClassifier as SparseBinaryPatternClassifier,
    )
    from mpxface._estimators.emd_lpp import BlockEMDLPPClassifier as BlockEMDLPPClassifier
    from mpxface._estimators.emd_lpp import EMDLPPClassifier as EMDLPPClassifier
    from mpxface._estimators.emd_lpp import LPPClassifier as LPPClassifier
    from mpxface._estimators.fused import FusedMacropixelClassifier as FusedMacropixelClassifier
    from mpxface._estimators.gabor import GaborClassifier as GaborClassifier
    from mpxface._estimators.macropixel import MacropixelClassifier as MacropixelClassifier
    from mpxface._estimators.nonlinear_subspace import (
        KernelFisherClassifier as KernelFisherClassifier,
    )
    from mpxface._estimators.nonlinear_subspace import KernelPCAClassifier as KernelPCAClassifier
    from mpxface._estimators.sface import SFaceClassifier as SFaceClassifier
    from mpxface._estimators.sift_match import SIFTMatchClassifier as SIFTMatchClassifier
    from mpxface._estimators.som_gmm import ResampleGMMClassifier as ResampleGMMClassifier
    from mpxface._estimators.som_gmm import SOMGMMClassifier as SOMGMMClassifier
    from mpxface._estimators.som_gmm import SOMHistogramClassifier as SOMHistogramClassifier
    from mpxface._estimators.subspace import (
        AverageEigenfaceClassifier as AverageEigenfaceClassifier,
    )
    from mpxface._estimators.subspace import EigenfaceClassifier as EigenfaceClassifier
    from mpxface._estimators.subspace import FisherfaceClassifier as FisherfaceClassifier
    from mpxface.gallery import Gallery as Gallery
    from mpxface.pairs import PairVerifier as PairVerifier
    from mpxface.pose import DenseSIFTPoseClassifier as DenseSIFTPoseClassifier
    from mpxface.pose import PatchSIFTPoseClassifier as PatchSIFTPoseClassifier

_ESTIMATORS = {method.class_name: method for method in (NAMED_METHODS | POSE_METHODS).values()}
_SUBMODULES = (
    "classifiers",
    "datasets",
    "detection",
    "evaluation",
    "exceptions",
    "features",
    "gallery",
    "metrics",
    "pairs",
    "plot",
    "pose",
    "reproduction",
)

__all__ = [*_ESTIMATORS, "Gallery", "PairVerifier"]


def __getattr__(name: str) -> Any:
    """Import on first use: Numba and scikit-learn take about a second to load."""
    if name in _ESTIMATORS:
        return _ESTIMATORS[name].load()
    if name == "Gallery":
        return __getattr__("gallery").Gallery
    if name == "PairVerifier":
        return __getattr__("pairs").PairVerifier
    if name in _SUBMODULES:
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBMODULES, "__version__"]
