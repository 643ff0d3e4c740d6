"""Similarities and distances between all pairs of two sets of vectors."""

from mpxface.metrics.emd import emd_hat_flow, pairwise_emd_hat
from mpxface.metrics.shepard import pairwise_shepard

__all__ = ["emd_hat_flow", "pairwise_emd_hat", "pairwise_shepard"]
