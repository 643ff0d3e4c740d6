"""Measure how well an estimator identifies and verifies people, and compare estimators."""

from mpxface.evaluation._distortion import distort
from mpxface.evaluation._export import save_scores
from mpxface.evaluation._leaks import LeakWarning
from mpxface.evaluation._protocol import evaluate
from mpxface.evaluation._ranking import cmc, ranks
from mpxface.evaluation._results import Outcome, PersonErrors, Result
from mpxface.evaluation._running import run_splits
from mpxface.evaluation._summary import summarise
from mpxface.evaluation._thresholds import MeanRoc, Roc, roc, verification_roc
from mpxface.evaluation._uncertainty import (
    Comparison,
    Interval,
    MethodComparison,
    compare,
    compare_methods,
    error_interval,
    holm,
)

__all__ = [
    "Comparison",
    "Interval",
    "LeakWarning",
    "MeanRoc",
    "MethodComparison",
    "Outcome",
    "PersonErrors",
    "Result",
    "Roc",
    "cmc",
    "compare",
    "compare_methods",
    "distort",
    "error_interval",
    "evaluate",
    "holm",
    "ranks",
    "roc",
    "run_splits",
    "save_scores",
    "summarise",
    "verification_roc",
]
