"""Macropixel comparison on several views of a face, fused by what the gallery shows to work."""

from mpxface._estimators.fused.classifier import FusedMacropixelClassifier

__all__ = ["FusedMacropixelClassifier"]
