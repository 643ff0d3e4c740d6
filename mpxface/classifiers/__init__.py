"""Classifiers of feature vectors, for the last step of a pipeline."""

from mpxface.classifiers._mixture import GaussianMixtureClassifier
from mpxface.classifiers._nearest import NearestNeighborClassifier

__all__ = ["GaussianMixtureClassifier", "NearestNeighborClassifier"]
