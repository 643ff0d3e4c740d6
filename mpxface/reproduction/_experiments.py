"""The terms in which experiments are declared: plain values that hash, compare and pickle."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mpxface.exceptions import InputError


@dataclass(frozen=True)
class DataSpec:
    """Some images, and how they are split.

    Attributes
    ----------
    source : str
        A name in `mpxface.reproduction._sources.SOURCES`.
    part : str, optional
        Which of its images: a name in `mpxface.reproduction._loading.PARTS`.
    image_shape : (int, int), optional
    protocol : str, optional
        As in `mpxface.datasets.protocol_splits`, or "frontal-pose".
    n_splits : int, optional
        How many splits a figure averages. None where a quick run can leave none out.
    split_files : str, optional
        The source of fixed splits, for which random ones stand in if it is missing.
    distortion : str, optional
        What `mpxface.features.Distortion` does to some images of each person.
    distorted : tuple of int
        Which, counting from 1.
    shifted : bool
        Whether galleries also hold their images moved by a pixel in each direction.
    has_copies : bool
        Whether the database is known to repeat photos, which is then a note and not a warning.
    stand_in : DataSpec, optional
        What is used if `source` is missing.
    """

    source: str
    part: str | None = None
    image_shape: tuple[int, int] | None = None
    protocol: str | None = None
    n_splits: int | None = None
    split_files: str | None = None
    distortion: str | None = None
    distorted: tuple[int, ...] = ()
    shifted: bool = False
    has_copies: bool = False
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
    """One thing to compute, which gives a list of numbers.

    Attributes
    ----------
    data : DataSpec
    model : ModelSpec
    train : int, optional
        Gallery images per person, unless the data's protocol decides that.
    measure : str
        A name in `mpxface.reproduction._measures.MEASURES`.
    options : tuple of (str, value)
        The measure's own arguments.
    weight_data : DataSpec, optional
        For "reused-map", where the weights are learned; by default, on `data`.
    """

    data: DataSpec
    model: ModelSpec
    train: int | None = None
    measure: str = "accuracy"
    options: tuple[tuple[str, object], ...] = ()
    weight_data: DataSpec | None = None


class NthValue(NamedTuple):
    """One of an experiment's numbers, where a cell is not their mean."""

    experiment: Experiment
    place: int


#: A row's cells, by their columns' headings.
RowSpec = Mapping[str, Experiment | NthValue]


@dataclass(frozen=True)
class TableSpec:
    """A table or a figure of a paper, or a further one of ours.

    Attributes
    ----------
    name : str
        What ``--table`` calls it.
    title : str
    quantity : str
        What the cells hold, and what the columns are.
    rows : mapping of str to mapping
        Each row's cells, by heading.
    notes : tuple of str
        How it differs from the paper's, and what to bear in mind.
    extra : bool
        Whether it is ours, and so runs only when it is named.
    """

    name: str
    title: str
    quantity: str
    rows: Mapping[str, RowSpec]
    notes: tuple[str, ...] = ()
    extra: bool = False

    def cells(self) -> Iterator[tuple[str, str, Experiment, int | None]]:
        """Yield each cell's row, column and experiment, and which value it shows, if only one."""
        for row, cells in self.rows.items():
            for column, cell in cells.items():
                experiment, place = cell if isinstance(cell, NthValue) else (cell, None)
                yield row, column, experiment, place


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
