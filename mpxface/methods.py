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
    "macropixel": Method("mpxface.macropixel", "MacropixelClassifier"),
    "fused": Method("mpxface.fused", "FusedMacropixelClassifier"),
    "eigenfaces": Method("mpxface.subspace", "EigenfaceClassifier"),
    "average-eigenfaces": Method("mpxface.subspace", "AverageEigenfaceClassifier"),
    "fisherfaces": Method("mpxface.subspace", "FisherfaceClassifier"),
    "som-gmm": Method("mpxface.som_gmm", "SOMGMMClassifier"),
    "resample-gmm": Method("mpxface.som_gmm", "ResampleGMMClassifier"),
    "som-histogram": Method("mpxface.som_gmm", "SOMHistogramClassifier"),
    "sparse-binary": Method("mpxface.binary_patterns", "SparseBinaryPatternClassifier"),
    "dense-lbp": Method("mpxface.binary_patterns", "DenseLBPClassifier"),
    "lbp-histogram": Method("mpxface.binary_patterns", "LBPHistogramClassifier"),
    "kernel-pca": Method("mpxface.kernel_subspace", "KernelPCAClassifier"),
    "kernel-fisher": Method("mpxface.kernel_subspace", "KernelFisherClassifier"),
    "gabor-pca": Method("mpxface.gabor", "GaborClassifier", "eigenfaces"),
    "gabor-kernel-pca": Method("mpxface.gabor", "GaborClassifier", "kernel-pca"),
    "gabor-kernel-fisher": Method("mpxface.gabor", "GaborClassifier", "kernel-fisher"),
    "lpp": Method("mpxface.emd_lpp", "LPPClassifier"),
    "emd-lpp": Method("mpxface.emd_lpp", "EMDLPPClassifier"),
    "block-emd-lpp": Method("mpxface.emd_lpp", "BlockEMDLPPClassifier"),
    "sift-match": Method("mpxface.sift_match", "SIFTMatchClassifier"),
}

POSE_METHODS = {
    "dense-sift": Method("mpxface.pose.dense", "DenseSIFTPoseClassifier"),
    "patch-sift": Method("mpxface.pose.patch", "PatchSIFTPoseClassifier"),
}
