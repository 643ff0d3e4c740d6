"""Measure mpxface beside its peers, as ``mpxface bench`` does."""

from .accuracy import ablation_table, accuracy_table
from .gpu import describe_gpu
from .open_set import open_set_table
from .robustness import robustness_table
from .suites import run_suites
from .timing import Measurement, describe_machine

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
