"""Independent pieces of work, which any process that has the data can do."""

import functools
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from mpxface.datasets import Faces
from mpxface.exceptions import MpxfaceError
from mpxface.reproduction._experiments import DataSpec, Experiment
from mpxface.reproduction._loading import SplitImages, load_faces, split
from mpxface.reproduction._models import build
from mpxface.reproduction._sources import locate, source_digest

#: The name and hash of each source that is read.
type Digests = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class WorkUnit:
    """Experiments that differ only in gallery size, and so can share work.

    Attributes
    ----------
    experiment : Experiment
        What they have in common.
    sizes : tuple of (str, int or None)
        Each one's key in the cache, and its gallery size.
    digests : tuple of (str, str)
    code : str
        The hash of the code that they are to be computed with.
    seed, n_jobs, device
        As in `mpxface.reproduction.reproduce`.
    """

    experiment: Experiment
    sizes: tuple[tuple[str, int | None], ...]
    digests: Digests
    code: str
    seed: int
    n_jobs: int | None
    device: str

    def __str__(self) -> str:
        model, options = self.experiment.model, self.experiment.options
        settings = (f"{name}={value}" for name, value in (*model.settings, *options))
        names = (step.name for step in (*model.steps, model))
        return " ".join([*names, *settings, "on", self.experiment.data.source])

    def make_estimator(self) -> BaseEstimator:
        """Return a new, unfitted estimator."""
        return build(self.experiment.model, self.seed, self.n_jobs, self.device)

    def read[T](self, reader: Callable[..., T], data: DataSpec, *arguments: Hashable) -> T:
        """Return `reader(data, *arguments, n_jobs)`, which later units can then reuse."""
        return _read(reader, data, (*arguments, self.n_jobs), self.digests)

    def faces(self, data: DataSpec) -> Faces:
        """Return some data's images, which are shared however they are to be split or altered."""
        return self.read(load_faces, DataSpec(data.source, data.part, data.image_shape))

    def split_images(self) -> SplitImages:
        """Return the images and splits to test on."""
        data, sizes = self.experiment.data, [size for _, size in self.sizes if size]
        images = split(self.faces(data), data, sizes, self.seed)
        if data.split_files:
            _check_unchanged(data.split_files, self.digests)
        return images


# The digests are part of the key, so a file that has changed is read again.
@functools.lru_cache(maxsize=6)
def _read(
    reader: Callable[..., Any], data: DataSpec, arguments: tuple[Hashable, ...], digests: Digests
) -> Any:
    found = reader(data, *arguments)
    _check_unchanged(data.source, digests)
    return found


def _check_unchanged(source: str, digests: Digests) -> None:
    """Keep a result from being stored under the hash of data that it did not come from."""
    if source_digest(source) != dict(digests)[source]:
        raise MpxfaceError(
            f"{locate(source)} is not what it was when the run began. Run it again, with the same "
            "file on every worker."
        )
