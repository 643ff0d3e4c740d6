"""Settle what each experiment will read, which are the same, and which can share work."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mpxface.reproduction._cache import code_digest, make_key
from mpxface.reproduction._experiments import DataSpec, Experiment
from mpxface.reproduction._models import build, describe, takes_device
from mpxface.reproduction._sources import AvailableData, find_available, source_digest
from mpxface.reproduction._units import Digests, WorkUnit


class ExperimentPlan(NamedTuple):
    """An experiment as it will run here. If files are `missing`, the other fields are empty."""

    experiment: Experiment | None = None
    key: str = ""
    group: str = ""
    stand_ins: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    full_splits: int | None = None


class Planner:
    """Plans the experiments of one run. The arguments are as in `reproduce`."""

    def __init__(self, splits: int | None, seed: int, n_jobs: int | None, device: str) -> None:
        self._splits, self._seed, self._n_jobs, self._device = splits, seed, n_jobs, device
        self._find, self._digest = functools.cache(find_available), functools.cache(source_digest)
        self._build = functools.cache(lambda model: build(model, seed, n_jobs, device))

    def plan(self, experiment: Experiment) -> ExperimentPlan:
        """Find an experiment's data, and name it by everything that its result depends on."""
        found, for_weights = self._find(experiment.data), AvailableData(None)
        if experiment.weight_data:
            for_weights = self._find(DataSpec(experiment.weight_data.source))
        if found.data is None or for_weights.missing:
            return ExperimentPlan(missing=found.missing + for_weights.missing)
        data = found.data
        if self._splits and data.n_splits:
            data = dataclasses.replace(data, n_splits=min(self._splits, data.n_splits))
        train = None if data.protocol else experiment.train
        experiment = dataclasses.replace(
            experiment, data=data, weight_data=for_weights.data, train=train
        )
        estimator = self._build(experiment.model)
        common = make_key(
            code_digest(),
            self._digests(experiment),
            dataclasses.asdict(data),
            describe(estimator),
            experiment.measure,
            dict(experiment.options),
            self._seed,
        )
        key = make_key(common, train)
        # Where sizes share no work, smaller units lose less to an interruption.
        group = common if hasattr(estimator, "predict_splits") else key
        return ExperimentPlan(experiment, key, group, found.stand_ins, (), found.data.n_splits)

    def uses_device(self, plans: Iterable[ExperimentPlan]) -> bool:
        """Tell whether any of the estimators takes a device."""
        models = {plan.experiment.model for plan in plans if plan.experiment}
        return any(takes_device(self._build(model)) for model in models)

    def units(self, plans: Iterable[ExperimentPlan]) -> list[WorkUnit]:
        """Gather experiments into units, each distinct one once."""
        groups: dict[str, dict[str, Experiment]] = defaultdict(dict)
        for each in plans:
            if each.experiment:
                groups[each.group][each.key] = each.experiment
        return [self._unit(experiments) for experiments in groups.values()]

    def _unit(self, experiments: dict[str, Experiment]) -> WorkUnit:
        first = dataclasses.replace(next(iter(experiments.values())), train=None)
        keys = sorted(experiments, key=lambda key: experiments[key].train or 0)
        return WorkUnit(
            first,
            tuple((key, experiments[key].train) for key in keys),
            self._digests(first),
            code_digest(),
            self._seed,
            self._n_jobs,
            self._device,
        )

    def _digests(self, experiment: Experiment) -> Digests:
        data, weight_data = experiment.data, experiment.weight_data
        names = data.source, data.split_files, weight_data and weight_data.source
        return tuple((name, self._digest(name)) for name in names if name)
