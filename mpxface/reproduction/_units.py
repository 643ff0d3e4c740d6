"""Independent pieces of work, which any process that has the data can do."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any

from mpxface._utils.progress import ProgressCallback
from mpxface.evaluation import LeakWarning
from mpxface.exceptions import MpxfaceError
from mpxface.reproduction import _sources as sources
from mpxface.reproduction._experiments import Trial
from mpxface.reproduction._measures import MEASURES, Job, Outcome
from mpxface.reproduction._models import build
from mpxface.reproduction._store import code_digest


@dataclass(frozen=True)
class Unit:
    """Trials that differ only in gallery size, and so can share work.

    Attributes
    ----------
    trial : Trial
        What they have in common.
    sizes : tuple of (str, int or None)
        Each one's key in the store, and its gallery size.
    digests : tuple of (str, str)
        The name and hash of each source that they read.
    code : str
        The hash of the code that they are to be computed with.
    seed, n_jobs, device
        As in `mpxface.reproduction.reproduce`.
    """

    trial: Trial
    sizes: tuple[tuple[str, int | None], ...]
    digests: tuple[tuple[str, str], ...]
    code: str
    seed: int
    n_jobs: int | None
    device: str

    def __str__(self) -> str:
        model = self.trial.model
        settings = (f"{name}={value}" for name, value in (*model.settings, *self.trial.options))
        names = (step.name for step in (*model.steps, model))
        return " ".join([*names, *settings, "on", self.trial.data.source])


def compute(unit: Unit, progress: ProgressCallback | None = None) -> dict[str, Outcome]:
    """Do one unit of work. Nothing is written.

    Parameters
    ----------
    unit : Unit
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    dict of str to Outcome
        Each trial's numbers, under its key.
    """
    trial = unit.trial
    if unit.code != code_digest():
        raise MpxfaceError("A worker has another mpxface or other libraries. Install the same.")
    job = Job(
        trial.data,
        trial.teacher,
        build(trial.model, unit.seed, unit.n_jobs, unit.device),
        [size for _, size in unit.sizes if size],
        unit.seed,
        unit.n_jobs,
        functools.partial(_read, digests=unit.digests),
        progress,
    )
    with warnings.catch_warnings():
        if trial.data.has_copies:
            warnings.simplefilter("ignore", LeakWarning)
        outcomes = MEASURES[trial.measure](job, **dict(trial.options))
    _check(unit.digests, only=trial.data.split_files)
    return {key: outcome for (key, _), outcome in zip(unit.sizes, outcomes, strict=True)}


# The digests are part of the key, so a file that has changed is read again.
@functools.lru_cache(maxsize=6)
def _read(reader: Any, data: Any, *arguments: Any, digests: Any) -> Any:
    found = reader(data, *arguments)
    _check(digests, only=data.source)
    return found


def _check(digests: tuple[tuple[str, str], ...], only: str | None) -> None:
    """Keep a result from being stored under the hash of data that it did not come from."""
    if only and sources.digest(only) != dict(digests)[only]:
        raise MpxfaceError(
            f"{sources.locate(only)} is not what it was when the run began. Run it again, with "
            "the same file on every worker."
        )
