"""Chapter 5 of Li's thesis."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

from mpxface.reproduction._experiments import DataSpec, Experiment, Paper, RowSpec, TableSpec, model

_ERRORS = "Error % by gallery images per person"
_NO_OVERLAP = 4


class _CropSet(NamedTuple):
    """A database at one size, and how many maps are learned where it tests its own."""

    name: str
    side: int
    data: DataSpec
    sizes: Iterable[int]
    n_maps: int

    def __str__(self) -> str:
        return f"{self.name} {self.side}x{self.side}"


def _cai(name: str, sizes: Iterable[int], n_maps: int) -> list[_CropSet]:
    data = DataSpec(
        "", n_splits=50, split_files=f"{name.lower()}-splits", has_copies=name == "Yale"
    )
    return [
        _CropSet(name, side, replace(data, source=f"cai-{name.lower()}-{side}"), sizes, n_maps)
        for side in (32, 64)
    ]


# With 11 and 5 maps, every image is set aside equally often. PIE has too many for that to matter.
_YALE_32, _YALE_64 = _YALE = _cai("Yale", range(2, 9), 11)
_ORL_32, _ORL_64 = _ORL = _cai("ORL", range(2, 9), 5)
_PIE_32, _PIE_64 = _PIE = _cai("PIE", (5, 10, 20, 30, 50, 70, 80, 90, 110, 130), 1)
_JPEG = _CropSet("PIE JPEG", 32, DataSpec("pie-jpeg", n_splits=3), (5, 10), 1)


def _row(faces: _CropSet, stride: int = _NO_OVERLAP, **settings: int) -> RowSpec:
    """Declare weights that are learned from each gallery, or none if there are no settings."""
    weighting: Mapping[str, object] = settings or {"weights": None}
    estimator = model("macropixel", stride=stride, **weighting)
    return {
        str(size): Experiment(faces.data, estimator, size, "error")
        for size in faces.sizes
        if size > settings.get("weight_images", 0)
    }


def _independent(
    faces: _CropSet,
    stride: int = _NO_OVERLAP,
    nt: int = 2,
    wt: int = 1,
    map_from: _CropSet | None = None,
) -> RowSpec:
    """Declare weights that are learned beforehand, from `nt` images of each person."""
    estimator = model("macropixel", stride=stride, weight_images=wt)
    options = ("per_person", nt), ("n_maps", 1 if map_from else faces.n_maps)
    source = map_from.data.source if map_from else None
    return {
        str(size): Experiment(faces.data, estimator, size, "reused-map", options, source)
        for size in faces.sizes
    }


def _weighted(sets: list[_CropSet]) -> dict[str, RowSpec]:
    return {
        f"{faces}, {name}": row
        for faces in sets
        for name, row in (("original", _row(faces)), (f"{faces.name} map", _independent(faces)))
    }


def _overlapped(sets: list[_CropSet]) -> dict[str, RowSpec]:
    return {
        f"{faces}, {name}": _row(faces, stride)
        for faces in sets
        for name, stride in (("original", _NO_OVERLAP), ("stride 2", 2), ("stride 1", 1))
    }


def _compact(faces: _CropSet, stride: int, map_from: _CropSet | None = None) -> dict[str, RowSpec]:
    rows = {
        f"{faces}, original": _row(faces),
        f"{faces}, stride {stride}, {faces.name} map": _independent(faces, stride),
    }
    if map_from:
        name = f"{faces}, stride {stride}, {map_from.name} map"
        rows[name] = _independent(faces, stride, map_from=map_from)
    return rows


_MAPS = (
    "The thesis learns one map and tests it on splits whose probes include the map's own images. "
    "Here a map's images are never its probes; the splits take turns among maps where that is "
    "needed to leave every image out equally often."
)
_CHOSEN = "The thesis chose these strides and maps by their errors on the test images."

PAPER = Paper(
    "macropixel",
    "Li (2018), Face Recognition Using Convolutional Macropixel Comparison Approach",
    (
        TableSpec(
            "5.4",
            "Weights from each gallery, with WT templates per person, on Yale 64x64",
            _ERRORS,
            {"original": _row(_YALE_64)}
            | {f"WT={wt}": _row(_YALE_64, weight_images=wt) for wt in range(1, 8)},
        ),
        TableSpec(
            "5.5",
            "Maps learned beforehand from NT images per person, on Yale 64x64",
            _ERRORS,
            {"original": _row(_YALE_64)}
            | {
                f"NT={nt}, WT={wt}": _independent(_YALE_64, nt=nt, wt=wt)
                for nt in range(2, 9)
                for wt in range(1, nt)
            },
            (_MAPS,),
        ),
        TableSpec(
            "5.6",
            "Weights on Yale 32x32",
            _ERRORS,
            {
                "original": _row(_YALE_32),
                "WT=1": _row(_YALE_32, weight_images=1),
                "Yale map": _independent(_YALE_32),
            },
            (_MAPS,),
        ),
        TableSpec(
            "5.7",
            "Weights averaged over X repeats, on Yale 64x64",
            _ERRORS,
            {f"X={repeats}": _row(_YALE_64, n_repeats=repeats) for repeats in (100, 25, 50, 200)},
        ),
        TableSpec("5.8", "Maps learned beforehand, on ORL", _ERRORS, _weighted(_ORL), (_MAPS,)),
        TableSpec("5.9", "Maps learned beforehand, on PIE", _ERRORS, _weighted(_PIE), (_MAPS,)),
        TableSpec("5.10", "Overlap, on Yale and ORL", _ERRORS, _overlapped(_YALE + _ORL)),
        TableSpec("5.11", "Overlap, on PIE", _ERRORS, _overlapped(_PIE)),
        TableSpec(
            "5.12",
            "Overlap and maps together, on Yale and ORL",
            _ERRORS,
            _compact(_YALE_32, 2)
            | _compact(_YALE_64, 2)
            | _compact(_ORL_32, 1)
            | _compact(_ORL_64, 1, _YALE_64),
            (_MAPS, _CHOSEN),
        ),
        TableSpec(
            "5.13",
            "Overlap and maps together, on PIE",
            _ERRORS,
            _compact(_PIE_32, 1) | _compact(_PIE_64, 1, _YALE_64),
            (_MAPS, _CHOSEN),
        ),
        TableSpec(
            "fig5.4",
            "How the weights converge, on Yale 64x64",
            "Total change of the map at repeat X",
            {
                f"NT={size}": {
                    str(repeat): Experiment(
                        replace(_YALE_64.data, n_splits=10),
                        model("macropixel", stride=_NO_OVERLAP, n_repeats=repeat),
                        size,
                        "map-change",
                    )
                    for repeat in (2, 3, 5, 10, 25, 50, 100, 200)
                }
                for size in (2, 5, 8)
            },
            ("The thesis does not give its gallery size or say how it totals the change.",),
        ),
        TableSpec(
            "own-weights",
            "Weights from each gallery at every stride, as MacropixelClassifier learns them",
            _ERRORS,
            {
                f"{faces}, stride {stride}": _row(
                    faces._replace(sizes=(2, 5)), stride, weight_images=1
                )
                for faces in _YALE + _ORL
                for stride in (_NO_OVERLAP, 2, 1)
            },
            extra=True,
        ),
        TableSpec(
            "pie-jpeg",
            "Overlap and maps on the JPEG copy of PIE",
            _ERRORS,
            _weighted([_JPEG]) | _overlapped([_JPEG]) | _compact(_JPEG, 1),
            ("This copy is lossy. Its figures cannot be compared with published ones.",),
            extra=True,
        ),
    ),
)
