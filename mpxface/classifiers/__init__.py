"""Classifiers of feature vectors, for the last step of a pipeline."""

from mpxface.classifiers.mixture import GaussianMixtureClassifier
from mpxface.classifiers.nearest import NearestNeighborClassifier

__all__ = ["GaussianMixtureClassifier", "NearestNeighborClassifier"]
