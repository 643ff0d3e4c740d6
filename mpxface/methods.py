"""The registry of recognition methods, which the commands and the package namespace read."""

import importlib
from typing import Any, NamedTuple


class Method(NamedTuple):
    """Where to find a method's estimator, without importing it."""

    module: str
    class_name: str

    def load(self) -> Any:
        """Import and return the estimator class."""
        return getattr(importlib.import_module(self.module), self.class_name)


METHODS = {
    "macropixel": Method("mpxface.macropixel", "MacropixelClassifier"),
    "fused": Method("mpxface.fused", "FusedMacropixelClassifier"),
    "eigenfaces": Method("mpxface.subspace", "EigenfaceClassifier"),
    "average-eigenfaces": Method("mpxface.subspace", "AverageEigenfaceClassifier"),
    "fisherfaces": Method("mpxface.subspace", "FisherfaceClassifier"),
    "som-gmm": Method("mpxface.som_gmm", "SOMGMMClassifier"),
    "resample-gmm": Method("mpxface.som_gmm", "ResampleGMMClassifier"),
    "som-histogram": Method("mpxface.som_gmm", "SOMHistogramClassifier"),
}
