"""Measure how well an estimator identifies and verifies people, and compare estimators."""

from mpxface.evaluation._disturbance import distort
from mpxface.evaluation._leaks import LeakWarning
from mpxface.evaluation._protocol import evaluate
from mpxface.evaluation._ranking import cmc, ranks
from mpxface.evaluation._results import Outcome, PersonErrors, Result
from mpxface.evaluation._running import run_splits
from mpxface.evaluation._thresholds import MeanRoc, Roc, roc, verification_roc
from mpxface.evaluation._uncertainty import Comparison, Interval, compare, error_interval, holm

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
