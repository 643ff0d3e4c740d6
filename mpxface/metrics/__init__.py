"""Similarities and distances between all pairs of two sets of vectors."""

from mpxface.metrics._emd import emd_hat_flow, pairwise_emd_hat
from mpxface.metrics._shepard import pairwise_shepard

__all__ = ["emd_hat_flow", "pairwise_emd_hat", "pairwise_shepard"]
