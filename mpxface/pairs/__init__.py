"""Are two photos of the same person? Read lists of pairs, learn from them, and measure."""

from mpxface.pairs._evaluation import PairResult, evaluate_pairs
from mpxface.pairs._loading import Pairs, load_pairs
from mpxface.pairs._verifier import PairVerifier

__all__ = ["PairResult", "PairVerifier", "Pairs", "evaluate_pairs", "load_pairs"]
