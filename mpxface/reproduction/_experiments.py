"""The terms in which experiments are declared: plain values that hash, compare and pickle."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mpxface.exceptions import InputError


@dataclass(frozen=True)
class DataSpec:
    """Some images, named in `_sources.SOURCES` and `_loading.PARTS`, and how they are split."""

    source: str
    part: str | None = None
    image_shape: tuple[int, int] | None = None
    #: As in `mpxface.datasets.protocol_splits`, or "frontal-pose".
    protocol: str | None = None
    #: How many splits a figure averages. None where a quick run can leave none out.
    n_splits: int | None = None
    #: The source of fixed splits, for which random ones stand in if it is missing.
    split_files: str | None = None
    #: What `Distortion` does to the `distorted` images of each person, which count from 1.
    distortion: str | None = None
    distorted: tuple[int, ...] = ()
    #: Whether galleries also hold their images moved by a pixel in each direction.
    shifted: bool = False
    #: Whether the database is known to repeat photos, which is then a note and not a warning.
    has_copies: bool = False
    #: What is used if `source` is missing.
    stand_in: DataSpec | None = None


class ModelSpec(NamedTuple):
    """An estimator: a ``--method`` or a class, its parameters, and any steps before it."""

    name: str
    settings: tuple[tuple[str, object], ...] = ()
    steps: tuple[ModelSpec, ...] = ()


def model(name: str, *steps: ModelSpec, **settings: object) -> ModelSpec:
    """Declare an estimator, which takes what `steps` make of the images."""
    return ModelSpec(name, tuple(settings.items()), steps)


@dataclass(frozen=True)
class Experiment:
    """One cell of a table: a list of numbers to compute, and which of them to show."""

    data: DataSpec
    model: ModelSpec
    #: Gallery images per person, unless the data's protocol decides that.
    train: int = 0
    #: A name in `_measures.MEASURES`, and the arguments that it takes.
    measure: str = "accuracy"
    options: tuple[tuple[str, object], ...] = ()
    #: For "reused-map", the source on which weights are learned; by default, on `data`.
    weight_source: str | None = None
    #: The index of the number to show; by default, their mean.
    place: int | None = None


#: A row's cells, by their columns' headings.
RowSpec = Mapping[str, Experiment]


@dataclass(frozen=True)
class TableSpec:
    """A paper's table or figure, or an `extra` one of ours that runs only when it is named."""

    name: str
    title: str
    #: What the cells hold, and what the columns are.
    quantity: str
    rows: Mapping[str, RowSpec]
    #: How it differs from the paper's, and what to bear in mind.
    notes: tuple[str, ...] = ()
    extra: bool = False

    def cells(self) -> dict[tuple[str, str], Experiment]:
        """Return the experiments by row and column."""
        return {
            (row, column): experiment
            for row, cells in self.rows.items()
            for column, experiment in cells.items()
        }


@dataclass(frozen=True)
class Paper:
    """A paper's experiments.

    Attributes
    ----------
    name : str
        What ``mpxface reproduce`` calls it.
    citation : str
    tables : tuple of TableSpec
    """

    name: str
    citation: str
    tables: tuple[TableSpec, ...]

    def select(self, names: Iterable[object]) -> list[TableSpec]:
        """Return the named tables, or all the paper's own if none is named.

        Parameters
        ----------
        names : iterable
            Such as "5.4", 3, "fig2" or "Figure 2".

        Returns
        -------
        list of TableSpec
        """
        known, chosen = {table.name: table for table in self.tables}, {}
        for given in names:
            name = re.sub(r"^fig(ure|\.)?\s*", "fig", str(given).strip().lower())
            name = name.removeprefix("table").strip()
            if name not in known:
                raise InputError(
                    f"{self.name} has no table {str(given)!r}. Choose from {', '.join(known)}."
                )
            chosen[name] = known[name]
        return list(chosen.values()) or [table for table in self.tables if not table.extra]
