"""The options of ``mpxface eval`` that choose the images and how they are split."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from mpxface._utils.progress import ProgressCallback

from ..options import DistortionStep, Numbers, Size, together

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from mpxface.datasets import Faces, Split

_OPTIONS = [
    click.option(
        "--db",
        default="orl",
        show_default=True,
        metavar="NAME|PATH",
        help="A name from 'mpxface datasets', a folder per person, a zip of one, a CSV list of "
        "paths and names, a .npz or a .mat.",
    ),
    click.option("--people", type=click.IntRange(2), help="Use only the first so many people."),
    click.option("--every", type=click.IntRange(1), help="Use only every Nth image of a person."),
    click.option(
        "--detect", is_flag=True, help="Replace each photo by its largest face, at 64x64."
    ),
    click.option(
        "--size",
        type=Size(),
        help="Resize the images, or 'native'. [default: 32x32 for orl, else native]",
    ),
    click.option(
        "--smoothing",
        type=click.Choice(["bicubic", "bilinear", "box"]),
        default="bicubic",
        show_default=True,
        help="The filter that resizes; box averages areas.",
    ),
    click.option(
        "--train",
        type=Numbers(),
        multiple=True,
        help="Gallery images per person. [default: 2-8, or the sizes in the split files]",
    ),
    click.option(
        "--splits",
        default="10",
        show_default=True,
        metavar="COUNT|PATH",
        help="How many random splits, or Cai's split files.",
    ),
    click.option(
        "--protocol",
        type=click.Choice(
            ["ten-fold", "one-image", "lighting-subsets", "frontal-light", "ar-neutral"]
        ),
        help="A paper's own splits, instead of --train and --splits.",
    ),
    click.option("--gallery", metavar="PATH", help="Instead of --db, enroll these images, and..."),
    click.option("--probes", metavar="PATH", help="...identify these. Each is like a --db."),
    click.option("--only-splits", type=Numbers(), help="Run only these splits, such as 21-50."),
    click.option(
        "--distort",
        type=DistortionStep(),
        multiple=True,
        help="Distort the probes: noise, barrel, pincushion, warp, translation, rotation, eyes or "
        "mouth. Repeatable.",
    ),
    click.option(
        "--distort-images",
        type=Numbers(),
        help="Instead of the probes, distort these images of each person, such as 2,6,9.",
    ),
]

# Each option, and those that it leaves nothing to do.
_REPLACES = {
    "protocol": ("train", "splits"),
    "gallery": ("db", "people", "every", "train", "splits", "protocol"),
}


#: Adds an option for each field of `DataChoice`.
data_options = together(_OPTIONS)


@dataclass(frozen=True)
class DataChoice:
    """The values of those options."""

    db: str
    people: int | None
    every: int | None
    detect: bool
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
                raise click.UsageError(f"--{option} makes its own splits. Leave out --{given[0]}.")
        if (self.gallery is None) != (self.probes is None):
            raise click.UsageError("--gallery and --probes go together. Give both.")
        if self.distort_images and not self.distort:
            raise click.UsageError("--distort-images needs --distort to say how.")

    def load(
        self, seed: int, n_jobs: int | None, progress: ProgressCallback
    ) -> tuple[Faces, dict[int, list[Split]]]:
        """Return the faces, and the splits of each gallery size."""
        from mpxface.datasets import fixed_split, make_splits, protocol_splits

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
            by_size = make_splits(
                faces.target, set().union(*self.train) or None, self._splits, seed
            )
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
        from mpxface.evaluation import distort
        from mpxface.features import Distortion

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
            "smoothing": self.smoothing,
            "splits": None if self.protocol or self.probes else self._splits,
            "protocol": self.protocol,
            "probes": self.probes,
            "only_splits": self.only_splits,
            "seed": seed,
            "detect": self.detect,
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
        from mpxface.datasets import REGISTRY, load

        shape = self.size if isinstance(self.size, tuple) else None
        if self.size is None and source in REGISTRY and (default := REGISTRY[source].default_size):
            shape = default[1], default[0]
        return load(
            source,
            image_shape=shape,
            smoothing=self.smoothing,
            detect=self.detect,
            n_jobs=n_jobs,
            progress=progress,
        )
