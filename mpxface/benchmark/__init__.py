"""Time mpxface beside its peers, as ``mpxface bench`` does."""

from mpxface.benchmark.suites import run_suites
from mpxface.benchmark.timing import Measurement, describe_machine

__all__ = ["Measurement", "describe_machine", "run_suites"]
