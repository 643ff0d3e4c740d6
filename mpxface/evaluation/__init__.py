"""Measure how often an estimator names the wrong person."""

from mpxface.evaluation.disturbance import distort
from mpxface.evaluation.protocol import Result, evaluate

__all__ = ["Result", "distort", "evaluate"]
