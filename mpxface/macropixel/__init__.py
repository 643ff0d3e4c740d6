"""Convolutional macropixel comparison."""

from mpxface.macropixel.classifier import MacropixelClassifier

__all__ = ["MacropixelClassifier"]
