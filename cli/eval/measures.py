"""The options of ``mpxface eval`` that choose what is measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from ..options import Numbers, Rates, together

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from mpxface.datasets import Split
    from mpxface.evaluation import Result

_OPTIONS = [
    click.option(
        "--metrics",
        is_flag=True,
        help="Add ranks, equal error rates and true accepts, from scores.",
    ),
    click.option("--rank", type=Numbers(), help="The ranks for --metrics. [default: 1,5]"),
    click.option("--far", type=Rates(), help="Its false-accept rates. [default: 1%,0.1%]"),
    click.option(
        "--open-set", is_flag=True, help="Also run each split with some people left out of the fit."
    ),
    click.option("--strangers", type=click.IntRange(1), help="How many. [default: a quarter]"),
    click.option("--stranger-far", type=Rates(), help="The shares to accept. [default: 10%,1%]"),
    click.option("--per-person", is_flag=True, help="List each person's errors."),
    click.option(
        "--interval",
        type=click.Choice(["people", "splits"]),
        default="people",
        show_default=True,
        help="What intervals and paired tests take as the sample; splits is Nadeau and Bengio's.",
    ),
]

#: Adds an option for each field of `Measures`.
measure_options = together(_OPTIONS)

_STRANGERS = 0.25


@dataclass
class Measures:
    """The values of those options, with what each implies."""

    metrics: bool
    rank: Sequence[int]
    far: Sequence[float]
    open_set: bool
    strangers: float
    stranger_far: Sequence[float]
    per_person: bool
    interval: str

    def __post_init__(self) -> None:
        from mpxface.evaluation._summary import FAR, RANKS, STRANGER_FAR

        self.open_set |= bool(self.strangers or self.stranger_far)
        self.metrics |= bool(self.rank or self.far or self.open_set)
        self.rank, self.far = self.rank or RANKS, self.far or FAR
        self.strangers = self.strangers or _STRANGERS
        self.stranger_far = self.stranger_far or STRANGER_FAR

    def resolve(self, labels: NDArray[Any], splits: list[Split], for_report: bool) -> None:
        """Add what a report shows, and refuse an impossible open set before any method runs."""
        from mpxface.evaluation._strangers import leave_out
        from mpxface.exceptions import InputError

        self.metrics |= for_report
        try:
            for split in splits if self.open_set or for_report else ():
                leave_out(labels, split, self.strangers, 0)
        except InputError:
            if self.open_set:
                raise
        else:
            self.open_set |= for_report

    def rows(self, results: dict[str, list[Result]]) -> list[dict[str, Any]]:
        """Return the figures of each method and gallery size, as JSON has them."""
        from mpxface.evaluation import summarise

        return summarise(
            results,
            metrics=self.metrics,
            open_set=self.open_set,
            per_person=self.per_person,
            ranks=self.rank,
            far=self.far,
            stranger_far=self.stranger_far,
            over=self.interval,
        )
