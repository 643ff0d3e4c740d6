"""Measure mpxface beside its peers, as ``mpxface bench`` does."""

from mpxface.benchmark.accuracy import ablation_table, accuracy_table
from mpxface.benchmark.gpu import describe_gpu
from mpxface.benchmark.open_set import open_set_table
from mpxface.benchmark.robustness import robustness_table
from mpxface.benchmark.suites import run_suites
from mpxface.benchmark.timing import Measurement, describe_machine

__all__ = [
    "Measurement",
    "ablation_table",
    "accuracy_table",
    "describe_gpu",
    "describe_machine",
    "open_set_table",
    "robustness_table",
    "run_suites",
]
