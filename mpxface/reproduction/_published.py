"""Read what the papers report. Nothing that computes imports this."""

import math
import tomllib
from importlib import resources
from typing import NamedTuple


class PublishedTable(NamedTuple):
    """What a paper gives for one table. ``published.toml`` explains the fields."""

    reference: str | None
    claim: str | None
    approximate: str | None
    figures: dict[tuple[str, str], float]


def read_published(paper: str) -> dict[str, PublishedTable]:
    """Return a paper's entries by table, with their figures by row and column."""
    text = resources.files(__package__).joinpath("published.toml").read_text(encoding="utf-8")
    return {
        name: PublishedTable(
            entry["reference"],
            entry.get("claim"),
            entry.get("approximate"),
            {
                (row, str(column)): float(value)
                for row, values in entry.get("rows", {}).items()
                for column, value in zip(entry["columns"], values, strict=True)
                if not math.isnan(value)
            },
        )
        for name, entry in tomllib.loads(text)[paper].items()
    }
