"""Settle what each trial will read, which trials are the same, and which can share work."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mpxface.reproduction import _sources as sources
from mpxface.reproduction._experiments import Data, Trial
from mpxface.reproduction._models import build, describe, takes_device
from mpxface.reproduction._store import code_digest, make_key
from mpxface.reproduction._units import Unit


class Planned(NamedTuple):
    """A trial as it will run here. If files are `missing`, it has no `trial` and no `key`."""

    trial: Trial | None = None
    key: str = ""
    group: str = ""
    stand_ins: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    full_splits: int | None = None


class Planner:
    """Plans the trials of one run. The arguments are as in `reproduce`."""

    def __init__(self, splits: int | None, seed: int, n_jobs: int | None, device: str) -> None:
        self._splits, self._seed, self._n_jobs, self._device = splits, seed, n_jobs, device
        self._find, self._digest = functools.cache(sources.find), functools.cache(sources.digest)
        self._build = functools.cache(lambda model: build(model, seed, n_jobs, device))

    def plan(self, trial: Trial) -> Planned:
        """Find a trial's data, and name it by everything that its result depends on."""
        found = self._find(trial.data)
        taught = self._find(Data(trial.teacher.source)) if trial.teacher else sources.Found(None)
        if found.data is None or taught.missing:
            return Planned(missing=found.missing + taught.missing)
        data = found.data
        if self._splits and data.n_splits:
            data = dataclasses.replace(data, n_splits=min(self._splits, data.n_splits))
        train = None if data.protocol else trial.train
        trial = dataclasses.replace(trial, data=data, teacher=taught.data, train=train)
        estimator = self._build(trial.model)
        common = make_key(
            code_digest(),
            self._digests(trial),
            dataclasses.asdict(data),
            describe(estimator),
            trial.measure,
            dict(trial.options),
            self._seed,
        )
        key = make_key(common, train)
        # Where sizes share no work, smaller units lose less to an interruption.
        group = common if hasattr(estimator, "predict_splits") else key
        return Planned(trial, key, group, found.stand_ins, (), found.data.n_splits)

    def uses_device(self, plans: Iterable[Planned]) -> bool:
        """Tell whether any of the estimators takes a device."""
        return any(takes_device(self._build(each.trial.model)) for each in plans if each.trial)

    def units(self, plans: Iterable[Planned]) -> list[Unit]:
        """Gather trials into units, each distinct one once."""
        groups: dict[str, dict[str, Trial]] = defaultdict(dict)
        for each in plans:
            if each.trial:
                groups[each.group][each.key] = each.trial
        return [self._unit(trials) for trials in groups.values()]

    def _unit(self, trials: dict[str, Trial]) -> Unit:
        first = dataclasses.replace(next(iter(trials.values())), train=None)
        keys = sorted(trials, key=lambda key: trials[key].train or 0)
        return Unit(
            first,
            tuple((key, trials[key].train) for key in keys),
            self._digests(first),
            code_digest(),
            self._seed,
            self._n_jobs,
            self._device,
        )

    def _digests(self, trial: Trial) -> tuple[tuple[str, str], ...]:
        names = trial.data.source, trial.data.split_files, trial.teacher and trial.teacher.source
        return tuple((name, self._digest(name)) for name in names if name)
