"""The registry of recognition methods, which the commands and the package namespace read."""

import importlib
from typing import Any, NamedTuple


class Method(NamedTuple):
    """Where to find a method's estimator, without importing it, and any method that it wraps."""

    module: str
    class_name: str
    around: str | None = None

    def load(self) -> Any:
        """Import and return the estimator class."""
        return getattr(importlib.import_module(self.module), self.class_name)

    def make(self) -> Any:
        """Return the estimator with its default parameters."""
        return self.load()(METHODS[self.around].make()) if self.around else self.load()()


METHODS = {
    "macropixel": Method("mpxface._estimators.macropixel", "MacropixelClassifier"),
    "fused": Method("mpxface._estimators.fused", "FusedMacropixelClassifier"),
    "eigenfaces": Method("mpxface._estimators.subspace", "EigenfaceClassifier"),
    "average-eigenfaces": Method("mpxface._estimators.subspace", "AverageEigenfaceClassifier"),
    "fisherfaces": Method("mpxface._estimators.subspace", "FisherfaceClassifier"),
    "som-gmm": Method("mpxface._estimators.som_gmm", "SOMGMMClassifier"),
    "resample-gmm": Method("mpxface._estimators.som_gmm", "ResampleGMMClassifier"),
    "som-histogram": Method("mpxface._estimators.som_gmm", "SOMHistogramClassifier"),
    "sparse-binary": Method("mpxface._estimators.binary_patterns", "SparseBinaryPatternClassifier"),
    "dense-lbp": Method("mpxface._estimators.binary_patterns", "DenseLBPClassifier"),
    "lbp-histogram": Method("mpxface._estimators.binary_patterns", "LBPHistogramClassifier"),
    "kernel-pca": Method("mpxface._estimators.nonlinear_subspace", "KernelPCAClassifier"),
    "kernel-fisher": Method("mpxface._estimators.nonlinear_subspace", "KernelFisherClassifier"),
    "gabor-pca": Method("mpxface._estimators.gabor", "GaborClassifier", "eigenfaces"),
    "gabor-kernel-pca": Method("mpxface._estimators.gabor", "GaborClassifier", "kernel-pca"),
    "gabor-kernel-fisher": Method("mpxface._estimators.gabor", "GaborClassifier", "kernel-fisher"),
    "lpp": Method("mpxface._estimators.emd_lpp", "LPPClassifier"),
    "emd-lpp": Method("mpxface._estimators.emd_lpp", "EMDLPPClassifier"),
    "block-emd-lpp": Method("mpxface._estimators.emd_lpp", "BlockEMDLPPClassifier"),
    "sift-match": Method("mpxface._estimators.sift_match", "SIFTMatchClassifier"),
}

#: These need a download, so "all" leaves them out.
NETWORK_METHODS = {"sface": Method("mpxface._estimators.sface", "SFaceClassifier")}
#: What ``--method`` takes.
NAMED_METHODS = METHODS | NETWORK_METHODS

DETECTORS = "cascade", "yunet"

POSE_METHODS = {
    "dense-sift": Method("mpxface._estimators.pose.dense", "DenseSIFTPoseClassifier"),
    "patch-sift": Method("mpxface._estimators.pose.patch", "PatchSIFTPoseClassifier"),
}
