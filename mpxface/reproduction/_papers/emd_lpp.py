"""Section 4 of Yu and others' paper."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from mpxface.reproduction._experiments import (
    DataSpec,
    Experiment,
    ModelSpec,
    Paper,
    TableSpec,
    model,
)

_NEAREST = "NearestNeighborClassifier"


class _DisturbedSet(NamedTuple):
    """A database, its groups' gallery sizes, and the images of each person that are disturbed."""

    name: str
    data: DataSpec
    sizes: Iterable[int]
    disturbed: tuple[int, ...]

    def under(self, kind: str | None) -> DataSpec:
        return replace(self.data, distortion=kind, distorted=self.disturbed if kind else ())


_AR = _DisturbedSet("AR", DataSpec("ar", "subAR", n_splits=20), range(4, 9), (2, 6, 9))
_YALE_B = _DisturbedSet(
    "Yale B", DataSpec("yaleb", "subYB", n_splits=20), range(6, 11), (2, 6, 10, 14)
)
_ORL = DataSpec("cai-orl-64", n_splits=20)
_KINDS = ("noise", "barrel", "warp", "pincushion", "translation", "rotation")

_FIRST = {
    "F1, baseline": model(_NEAREST),
    "F1, LPP": model("lpp"),
    "F1, Algorithm 1": model("emd-lpp"),
    "F2, baseline": model(_NEAREST, model("PooledHOG")),
    "F2, LPP": model("lpp", features="pooled-hog"),
    "F2, Algorithm 1": model("emd-lpp", features="pooled-hog"),
}
_SECOND = {
    "F3, baseline": model(_NEAREST, model("HOG")),
    "F3, LPP": model("lpp", features="hog"),
    "F3, Algorithm 2": model("block-emd-lpp"),
}
_UNPOOLED = {
    "F3, Algorithm 2, not pooled": model(
        _NEAREST, model("HOG"), model("LocalityPreservingProjection", graph="block-emd", n_bins=192)
    )
}
_BASELINES = {
    "F1, Algorithm 1": _FIRST["F1, Algorithm 1"],
    "F3, Algorithm 2": _SECOND["F3, Algorithm 2"],
    "SIFT": model("sift-match"),
    "Kernel PCA": model("kernel-pca"),
}
_ROBUST = model("block-emd-lpp", preset="robust")
_VARIANTS = {
    "F1, Algorithm 2": model("block-emd-lpp", features="pixels"),
    "F2, Algorithm 2": model("block-emd-lpp", features="pooled-hog"),
    "F3, Algorithm 1": model("emd-lpp", features="hog"),
    "F3, Algorithm 2, robust": _ROBUST,
    "F3, Algorithm 2, supervised": model("block-emd-lpp", preset="supervised"),
    "F3, whitened PCA": model(
        _NEAREST, model("HOG"), model("PrincipalComponents", whiten=True), metric="cosine"
    ),
    "F2, nearest by EMD": model("NearestHistograms", model("PooledHOG"), metric="emd"),
    "F2, nearest by L1": model("NearestHistograms", model("PooledHOG"), metric="manhattan"),
    "Fused macropixels": model("fused"),
}

_DIMENSION = "The paper reports the dimension that scores best on the test images; we keep all."
_STRENGTH = "The paper gives the strength of no disturbance but noise, so the others are ours."
_SQUARE = "Without a ridge, LPP fails where F2's length is near the number of gallery images."
_NOT_POOLED = "Its row for Algorithm 1 without pooling is not implemented."
_NO_EMD = "Its row for Algorithm 2 without EMD is not implemented."


def _baselines(name: str, faces: _DisturbedSet) -> TableSpec:
    return TableSpec(
        name,
        f"Other approaches, on {faces.name}",
        "Accuracy % by gallery images per person",
        {
            method: {"7": Experiment(faces.data, estimator, 7)}
            for method, estimator in _BASELINES.items()
        },
        (_DIMENSION, "Its three neural networks are not implemented."),
    )


def _groups(
    first: int, faces: _DisturbedSet, models: Mapping[str, ModelSpec], n_tables: int = 6
) -> Iterator[TableSpec]:
    """Yield a table for clean images and each disturbance. The last takes any that are left."""
    kinds = [None, *_KINDS]
    for place in range(n_tables):
        own = kinds[place:] if place == n_tables - 1 else [kinds[place]]
        unpooled = _UNPOOLED if (place, models) == (0, _SECOND) else {}
        notes = {
            _DIMENSION: True,
            _STRENGTH: place > 1,
            _SQUARE: models is _FIRST,
            _NOT_POOLED: first + place == 3,
            _NO_EMD: models is _SECOND,
        }
        yield TableSpec(
            str(first + place),
            f"Algorithm {1 if models is _FIRST else 2} on {faces.name}, "
            + " and ".join(kind or "undisturbed" for kind in own),
            "Accuracy % by gallery images per person",
            {
                f"{kind}, {name}" if own[1:] else name: {
                    str(size): Experiment(faces.under(kind), estimator, size)
                    for size in faces.sizes
                }
                for kind in own
                for name, estimator in {**models, **unpooled}.items()
            },
            tuple(filter(notes.get, notes)),
        )


PAPER = Paper(
    "emd-lpp",
    "Yu, Yu, Pang, Li and Wu (2018), Complexity, article 8917393",
    (
        _baselines("1", _AR),
        _baselines("2", _YALE_B),
        *_groups(3, _AR, _FIRST, n_tables=7),
        *_groups(10, _AR, _SECOND),
        *_groups(16, _YALE_B, _FIRST),
        *_groups(22, _YALE_B, _SECOND),
        TableSpec(
            "fig8",
            "The histograms' bins, on AR with 7 gallery images per person",
            "Accuracy % by bins",
            {
                name: {
                    str(n_bins): Experiment(
                        replace(_AR.data, stand_in=_YALE_B.data),
                        model(method, features=features, n_bins=n_bins),
                        7,
                    )
                    for n_bins in (6, 8, 10, 12, 14, 16, 18)
                }
                for name, method, features in (
                    ("F2, Algorithm 1", "emd-lpp", "pooled-hog"),
                    ("F3, Algorithm 2", "block-emd-lpp", "hog"),
                )
            },
            (
                _DIMENSION,
                _SQUARE,
                "The paper picks its 12 bins from this curve, on the test images.",
            ),
        ),
        TableSpec(
            "disturbances",
            "Tables 16 to 27 at 7 gallery images per person, and our robust preset",
            "Accuracy % by disturbance",
            {
                name: {
                    kind or "none": Experiment(_YALE_B.under(kind), estimator, 7)
                    for kind in (None, *_KINDS)
                }
                for name, estimator in (
                    _FIRST | _SECOND | {"F3, Algorithm 2, robust": _ROBUST}
                ).items()
            },
            (_DIMENSION, _STRENGTH),
            extra=True,
        ),
        TableSpec(
            "variants",
            "Other features, presets and distances",
            "Accuracy % by database and gallery images per person",
            {
                name: {
                    "ORL 64x64, 4": Experiment(_ORL, estimator, 4),
                    "Yale B, 7": Experiment(_YALE_B.data, estimator, 7),
                }
                for name, estimator in (_FIRST | _SECOND | _BASELINES | _VARIANTS).items()
            },
            extra=True,
        ),
    ),
)
