"""Turn declared experiments into units of work, which any process that has the data can do."""

import functools
from collections.abc import Callable, Container, Hashable, Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self

from sklearn.base import BaseEstimator

from mpxface.datasets import Faces
from mpxface.exceptions import MpxfaceError
from mpxface.reproduction._cache import code_digest, make_key
from mpxface.reproduction._experiments import DataSpec, Experiment
from mpxface.reproduction._loading import SplitImages, load_faces, split
from mpxface.reproduction._models import build, describe
from mpxface.reproduction._sources import AvailableData, find_available, locate, source_digest

#: The name and hash of each source that is read.
type Digests = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class WorkUnit:
    """An experiment at several gallery sizes, which can share work."""

    experiment: Experiment
    #: The key of each size's result in the cache. The size is 0 if a protocol decides it.
    keys: dict[int, str]
    digests: Digests
    #: The hash of the code that is to compute it.
    code: str
    seed: int
    n_jobs: int | None
    device: str

    def __str__(self) -> str:
        model, options = self.experiment.model, self.experiment.options
        settings = (f"{name}={value}" for name, value in (*model.settings, *options))
        names = (step.name for step in (*model.steps, model))
        return " ".join([*names, *settings, "on", self.experiment.data.source])

    def without(self, done: Container[str]) -> Self:
        """Leave out the sizes whose keys are done."""
        return replace(self, keys={size: key for size, key in self.keys.items() if key not in done})

    def make_estimator(self) -> BaseEstimator:
        """Return a new, unfitted estimator."""
        return build(self.experiment.model, self.seed, self.n_jobs, self.device)

    def read[T](self, reader: Callable[..., T], data: DataSpec, *arguments: Hashable) -> T:
        """Return `reader(data, *arguments, n_jobs)`, which later units can then reuse."""
        return _read(self.digests, reader, data, *arguments, self.n_jobs)

    def faces(self, data: DataSpec) -> Faces:
        """Return some data's images, which are shared however they are to be split or altered."""
        return self.read(load_faces, DataSpec(data.source, data.part, data.image_shape))

    def split_images(self) -> SplitImages:
        """Return the images and splits to test on."""
        data = self.experiment.data
        images = split(self.faces(data), data, sorted(self.keys), self.seed)
        if data.split_files:
            _check_unchanged(data.split_files, self.digests)
        return images


class RunPlan(NamedTuple):
    """Each experiment's data, the cache keys of those that can run, and the work to be done."""

    available: dict[Experiment, AvailableData]
    keys: dict[Experiment, str]
    units: list[WorkUnit]


def make_plan(
    experiments: Iterable[Experiment],
    splits: int | None,
    seed: int,
    n_jobs: int | None,
    device: str,
) -> RunPlan:
    """Find the experiments' data, and key each result by everything that it depends on."""
    find, digest = functools.cache(find_available), functools.cache(source_digest)
    make = functools.cache(lambda model: build(model, seed, n_jobs, device))
    available, keys = {}, {}
    units: dict[str, WorkUnit] = {}
    for each in experiments:
        data, stand_ins, missing = find(each.data)
        if each.weight_source:
            missing += find(DataSpec(each.weight_source)).missing
        available[each] = AvailableData(data, () if missing else stand_ins, missing)
        if missing:
            continue
        if splits and data.n_splits:
            data = replace(data, n_splits=min(splits, data.n_splits))
        sources = filter(None, (data.source, data.split_files, each.weight_source))
        digests, estimator = tuple((name, digest(name)) for name in sources), make(each.model)
        code, size = code_digest(), 0 if data.protocol else each.train
        common = make_key(
            code, digests, asdict(data), describe(estimator), each.measure, dict(each.options), seed
        )
        keys[each] = make_key(common, size)
        # Where sizes share no work, smaller units lose less to an interruption.
        group = common if hasattr(estimator, "predict_splits") else keys[each]
        unit = WorkUnit(replace(each, data=data), {}, digests, code, seed, n_jobs, device)
        units.setdefault(group, unit).keys[size] = keys[each]
    return RunPlan(available, keys, list(units.values()))


# The digests are part of the key, so a file that has changed is read again.
@functools.lru_cache(maxsize=6)
def _read(digests: Digests, reader: Callable[..., Any], data: DataSpec, *others: Hashable) -> Any:
    found = reader(data, *others)
    _check_unchanged(data.source, digests)
    return found


def _check_unchanged(source: str, digests: Digests) -> None:
    """Keep a result from being stored under the hash of data that it did not come from."""
    if source_digest(source) != dict(digests)[source]:
        raise MpxfaceError(
            f"{locate(source)} is not what it was when the run began. Run it again, with the same "
            "file on every worker."
        )
