"""The options of ``mpxface eval`` that choose what is measured, and the figures that result."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from ..options import Numbers, Rates, together

if TYPE_CHECKING:
    from mpxface.evaluation import MeanRoc, Result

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
    rank: list[int]
    far: list[float]
    open_set: bool
    strangers: float
    stranger_far: list[float]
    per_person: bool
    interval: str

    def __post_init__(self) -> None:
        self.open_set |= bool(self.strangers or self.stranger_far)
        self.metrics |= bool(self.rank or self.far or self.open_set)
        self.rank, self.far = self.rank or [1, 5], self.far or [0.01, 0.001]
        self.strangers = self.strangers or _STRANGERS
        self.stranger_far = self.stranger_far or [0.1, 0.01]

    def settle(self, labels: Any, splits: list[Any], for_report: bool) -> None:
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
        comparisons = self._compare(results) if len(results) > 1 else {}
        return [
            {"method": method}
            | self._figures(result)
            | ({"comparison": comparisons.get((method, result.train))} if comparisons else {})
            for method, own in results.items()
            for result in own
        ]

    def _figures(self, result: Result) -> dict[str, Any]:
        from mpxface.evaluation import error_interval

        row = {
            "train": result.train,
            "splits": result.splits,
            "error_percent": result.error_percent,
            "error_std": result.error_std,
            "seconds": round(result.seconds, 3),
            "split_errors": result.split_errors,
            "error_interval": _interval(*error_interval(result, over=self.interval)),
            "fit_seconds": result.fit_seconds and round(result.fit_seconds, 6),
            "predict_seconds": result.predict_seconds and round(result.predict_seconds, 6),
        }
        if self.metrics:
            row["metrics"] = self._metrics(result) if result.is_scored else None
        if self.open_set:
            row["open_set"] = result.open_set and _accepts(result.open_set, self.stranger_far)
        if self.metrics or self.per_person:
            row["per_person"] = [person._asdict() for person in result.per_person()]
            names, cells = result.classes.tolist(), result.confusion.tocoo()
            row["confusion"] = [
                (names[true], names[named], int(count))
                for true, named, count in zip(cells.row, cells.col, cells.data, strict=True)
            ]
        return row

    def _metrics(self, result: Result) -> dict[str, Any]:
        verification = result.verification
        return {
            "rank_percent": {str(k): 100 * result.rank(k) for k in self.rank},
            "tied_percent": 100 * result.tied,
            "cmc": result.cmc.tolist(),
            "eer_percent": 100 * verification.equal_error_rate,
            "auc": verification.auc,
        } | _accepts(verification, self.far)

    def _compare(self, results: dict[str, list[Result]]) -> dict[tuple[str, int], dict[str, Any]]:
        """Set each method against the first, at each gallery size."""
        from mpxface.evaluation import compare, holm

        (first, *others), found = results, {}
        for baseline, *rivals in zip(*results.values(), strict=True):
            tests = [compare(rival, baseline, over=self.interval) for rival in rivals]
            adjusted = holm([test.p_value for test in tests])
            for method, test, p_value in zip(others, tests, adjusted, strict=True):
                found[method, baseline.train] = {
                    "baseline": first,
                    "difference": test.difference,
                    "interval": _interval(test.low, test.high),
                    "p_value": _known(test.p_value),
                    "p_holm": _known(p_value),
                }
        return found


def _accepts(curves: MeanRoc, rates: list[float]) -> dict[str, Any]:
    false_accepts, true_accepts = curves.curve()
    return {
        "impostors": curves.n_impostors,
        "tar_percent": {f"{rate:g}": _known(100 * curves.true_accepts_at(rate)) for rate in rates},
        "false_accepts": false_accepts.tolist(),
        "true_accepts": true_accepts.tolist(),
    }


def _known(value: Any) -> float | None:
    """JSON has no NaN."""
    return None if math.isnan(value) else float(value)


def _interval(low: float, high: float) -> tuple[float, float] | None:
    return None if math.isnan(low) else (low, high)
