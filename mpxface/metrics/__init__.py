"""Similarities and distances between all pairs of two sets of vectors."""

from mpxface.metrics.shepard import pairwise_shepard

__all__ = ["pairwise_shepard"]
