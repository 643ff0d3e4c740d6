"""Measure how well an estimator identifies and verifies people, and compare estimators."""

from mpxface.evaluation.disturbance import distort
from mpxface.evaluation.leaks import LeakWarning
from mpxface.evaluation.protocol import evaluate
from mpxface.evaluation.ranking import cmc, ranks
from mpxface.evaluation.results import Outcome, PersonErrors, Result
from mpxface.evaluation.running import run_splits
from mpxface.evaluation.thresholds import MeanRoc, Roc, roc, verification_roc
from mpxface.evaluation.uncertainty import Comparison, Interval, compare, error_interval, holm

__all__ = [
    "Comparison",
    "Interval",
    "LeakWarning",
    "MeanRoc",
    "Outcome",
    "PersonErrors",
    "Result",
    "Roc",
    "cmc",
    "compare",
    "distort",
    "error_interval",
    "evaluate",
    "holm",
    "ranks",
    "roc",
    "run_splits",
    "verification_roc",
]
