"""Load and split the images that the options of ``mpxface eval`` choose."""

from dataclasses import dataclass
from typing import Any

import click
from click.core import ParameterSource
from numpy.typing import NDArray

from mpxface._utils.progress import ProgressCallback
from mpxface.datasets import REGISTRY, Faces, Split, fixed_split, load, make_splits, protocol_splits
from mpxface.evaluation import distort
from mpxface.features import Distortion

from ..output import count_omissions

# Each option, and those that it leaves nothing to do.
_REPLACES = {
    "protocol": ("train", "splits"),
    "gallery": ("db", "people", "every", "min_photos", "train", "splits", "protocol"),
}


@dataclass(frozen=True)
class DataChoice:
    """The options that choose the images and how they are split."""

    db: str
    people: int | None
    every: int | None
    name_level: int | None
    min_photos: int
    detect: bool
    detector: str
    size: tuple[int, int] | str | None
    smoothing: str
    train: tuple[list[int], ...]
    splits: str
    protocol: str | None
    gallery: str | None
    probes: str | None
    only_splits: list[int] | None
    distort: tuple[tuple[str, float], ...]
    distort_images: list[int] | None

    def __post_init__(self) -> None:
        source_of = click.get_current_context().get_parameter_source
        for option, others in _REPLACES.items():
            given = [name for name in others if source_of(name) != ParameterSource.DEFAULT]
            if given and getattr(self, option) is not None:
                raise click.UsageError(
                    f"--{option} makes its own splits. Leave out --{given[0].replace('_', '-')}."
                )
        if (self.gallery is None) != (self.probes is None):
            raise click.UsageError("--gallery and --probes go together. Give both.")
        if self.distort_images and not self.distort:
            raise click.UsageError("--distort-images needs --distort to say how.")

    def load(
        self, seed: int, n_jobs: int | None, progress: ProgressCallback
    ) -> tuple[Faces, dict[int, list[Split]]]:
        """Return the faces, and the splits of each gallery size."""
        faces = self._read(self._dataset, n_jobs, progress)
        if self.people:
            faces = faces.first_people(self.people)
        if self.every:
            faces = faces.every(self.every)
        if self.probes is not None:
            faces, by_size = fixed_split(faces, self._read(self.probes, n_jobs, progress))
        elif self.protocol:
            by_size = protocol_splits(faces.target, self.protocol, faces.files)
        else:
            sizes = set().union(*self.train) or None
            by_size = make_splits(faces.target, sizes, self._splits, seed)
        if not (numbers := self.only_splits):
            return faces, by_size
        if numbers[-1] > (n_splits := min(map(len, by_size.values()))):
            raise click.UsageError(
                f"--only-splits names {numbers[-1]}, but there are {n_splits} splits."
            )
        return faces, {size: [each[n - 1] for n in numbers] for size, each in by_size.items()}

    def apply_distortions(
        self, faces: Faces, by_size: dict[int, list[Split]], seed: int
    ) -> tuple[NDArray[Any], NDArray[Any], dict[int, list[Split]]]:
        """Return the images, labels and splits to evaluate."""
        if not self.distort:
            return faces.images, faces.target, by_size
        if faces.are_embeddings:
            raise click.UsageError("Embeddings cannot be distorted. Leave out --distort.")
        steps = [Distortion(kind, strength, random_state=seed) for kind, strength in self.distort]
        return distort(faces, by_size, steps, self.distort_images)

    def record(self, faces: Faces, seed: int) -> dict[str, object]:
        """Return what is needed to choose the same again."""
        height, width = faces.images.shape[1:]
        return {
            "dataset": self._dataset,
            "source": str(faces.source),
            "images": len(faces.images),
            "people": len(set(faces.target.tolist())),
            "size": f"{width}x{height}",
            "embeddings": faces.are_embeddings,
            "smoothing": self.smoothing,
            "splits": None if self.protocol or self.probes else self._splits,
            "protocol": self.protocol,
            "probes": self.probes,
            "only_splits": self.only_splits,
            "seed": seed,
            "detect": self.detect,
            "detector": self.detector if self.detect else None,
            "min_photos": self.min_photos,
            "name_level": self.name_level,
            "every": self.every,
            "distort": " ".join(f"{kind}={strength:g}" for kind, strength in self.distort) or None,
            "distort_images": self.distort_images,
        }

    @property
    def is_resampled(self) -> bool:
        """Whether the splits are draws from one set, and not conditions that differ by design."""
        return self.probes is None and self.protocol in (None, "ten-fold", "one-image")

    @property
    def _dataset(self) -> str:
        return self.db if self.gallery is None else self.gallery

    @property
    def _splits(self) -> int | str:
        return int(self.splits) if self.splits.strip().isdecimal() else self.splits

    def _read(self, source: str, n_jobs: int | None, progress: ProgressCallback) -> Faces:
        shape = self.size if isinstance(self.size, tuple) else None
        if self.size is None and source in REGISTRY and (default := REGISTRY[source].default_size):
            shape = default[1], default[0]
        with count_omissions():
            return load(
                source,
                image_shape=shape,
                smoothing=self.smoothing,
                detect=self.detect,
                detector=self.detector,
                min_photos=self.min_photos,
                name_level=self.name_level,
                n_jobs=n_jobs,
                progress=progress,
            )
