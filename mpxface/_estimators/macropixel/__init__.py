"""Convolutional macropixel comparison."""

from mpxface._estimators.macropixel.classifier import MacropixelClassifier

__all__ = ["MacropixelClassifier"]
