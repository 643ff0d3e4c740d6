"""Settle what ``mpxface eval`` measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from mpxface.datasets import Split
from mpxface.evaluation._protocol import leave_out
from mpxface.evaluation._summary import FAR, RANKS, STRANGER_FAR
from mpxface.exceptions import InputError

_STRANGERS = 0.25


@dataclass
class Measures:
    """The options that choose the figures, with what each implies."""

    metrics: bool
    rank: Sequence[int]
    far: Sequence[float]
    open_set: bool
    strangers: float
    stranger_far: Sequence[float]
    per_person: bool
    interval: str

    def __post_init__(self) -> None:
        self.open_set |= bool(self.strangers or self.stranger_far)
        self.metrics |= bool(self.rank or self.far or self.open_set)
        self.rank, self.far = self.rank or RANKS, self.far or FAR
        self.strangers = self.strangers or _STRANGERS
        self.stranger_far = self.stranger_far or STRANGER_FAR

    def resolve(self, labels: NDArray[Any], splits: list[Split], for_report: bool) -> None:
        """Add what a report shows, and refuse an impossible open set before any method runs."""
        self.metrics |= for_report
        try:
            for split in splits if self.open_set or for_report else ():
                leave_out(labels, split, self.strangers, 0)
        except InputError:
            if self.open_set:
                raise
        else:
            self.open_set |= for_report
