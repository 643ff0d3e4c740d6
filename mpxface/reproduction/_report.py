"""Our figures beside the published ones."""

import statistics
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cell:
    """One figure of a table.

    Attributes
    ----------
    row, column : str
    measured : float or None
        None if the data is missing.
    published : float or None
        None if the paper, or our copy of it, gives none.
    approximate : str or None
        "<" if `published` is only an upper bound, and "~" if it was read off a plot.
    std : float or None
        The standard deviation of the splits that `measured` averages, if it is such a mean.
    splits : int or None
        How many splits were run.
    data : str or None
        The source that they are of.
    stand_in : bool
        Whether the images or the splits are not the paper's.
    quick : bool
        Whether some of the experiment's splits were left out.
    reused : bool
        Whether an earlier run computed it.
    """

    row: str
    column: str
    measured: float | None = None
    published: float | None = None
    approximate: str | None = None
    std: float | None = None
    splits: int | None = None
    data: str | None = None
    stand_in: bool = False
    quick: bool = False
    reused: bool = False


@dataclass(frozen=True)
class TableReport:
    """A table's figures, and what is needed to read them.

    Attributes
    ----------
    name, title, quantity : str
    reference : str or None
        Where it is in the paper. None if it is ours.
    claim : str or None
        What the paper concludes, where we lack its figures.
    cells : tuple of Cell
        Row by row.
    notes : tuple of str
        How the experiment differs from the paper's.
    stand_ins : tuple of str
        What was used in place of the paper's data.
    missing : tuple of str
        The files without which some cells are empty, and where to get them.
    """

    name: str
    title: str
    quantity: str
    reference: str | None
    claim: str | None
    cells: tuple[Cell, ...]
    notes: tuple[str, ...]
    stand_ins: tuple[str, ...]
    missing: tuple[str, ...]

    def __getitem__(self, place: tuple[object, object]) -> Cell:
        """Return the cell in a row and a column."""
        row, column = map(str, place)
        return {(cell.row, cell.column): cell for cell in self.cells}[row, column]

    @property
    def mean_gap(self) -> float | None:
        """The mean distance between the measured and the exactly published figures."""
        gaps = [
            abs(cell.measured - cell.published)
            for cell in self.cells
            if cell.measured is not None and cell.published is not None and not cell.approximate
        ]
        return statistics.fmean(gaps) if gaps else None


@dataclass(frozen=True)
class Report:
    """What `reproduce` found.

    Attributes
    ----------
    paper, citation : str
    tables : dict of str to TableReport
    n_computed, n_reused : int
        The distinct results that this run computed, and that it took from `cache`.
    cache : Path
    """

    paper: str
    citation: str
    tables: dict[str, TableReport]
    n_computed: int
    n_reused: int
    cache: Path
