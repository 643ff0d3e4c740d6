"""Section 4 of Lenc and Král's paper."""

from dataclasses import replace

from mpxface.reproduction._experiments import (
    DataSpec,
    Experiment,
    ModelSpec,
    Paper,
    RowSpec,
    TableSpec,
    model,
)

_FILTERS = ("point", "box", "triangle", "hermite", "cubic")
_SIZES = "2x3 3x4 5x6 6x7 7x8 8x10 9x11 10x12 11x13 13x16 15x18 17x21 19x23 21x26 23x28"


def _orl(protocol: str) -> DataSpec:
    embedded = DataSpec("orl", protocol=protocol, n_splits=10)
    return replace(embedded, source="orl-original", stand_in=embedded)


def _error(estimator: ModelSpec, protocol: str = "ten-fold") -> RowSpec:
    return {"error": Experiment(_orl(protocol), estimator, measure="error")}


def _resampled(sizes: str) -> dict[str, RowSpec]:
    def cell(size: str, name: str) -> Experiment:
        width, height = map(int, size.split("x"))
        estimator = model("resample-gmm", output_shape=(height, width), filter=name)
        return Experiment(_orl("ten-fold"), estimator, measure="error")

    return {size: {name: cell(size, name) for name in _FILTERS} for size in sizes.split()}


PAPER = Paper(
    "som-gmm",
    "Lenc and Král (2011), Automatic Face Recognition: Methods Improvement and Evaluation",
    (
        TableSpec(
            "1",
            "Eigenfaces, and one map with mixtures, on ORL",
            "Error %",
            {
                "Eigenfaces, one image": _error(model("eigenfaces"), "one-image"),
                "Average Eigenfaces": _error(model("average-eigenfaces")),
            }
            | {f"SOM {n}x{n}": _error(model("som-gmm", map_size=n)) for n in (8, 10, 12, 14)},
            (
                "The paper reports the four best of the map sizes that it tried.",
                "The paper averages all ten images of a person; we average only the gallery's.",
            ),
        ),
        TableSpec(
            "2",
            "Two maps with mixtures, on ORL",
            "Error %",
            {
                f"SOM {first}x{first}, then {second}x{second}": _error(
                    model("som-gmm", map_size=first, second_map_size=second)
                )
                for first, second in ((10, 8), (12, 10))
            },
        ),
        TableSpec(
            "3", "Re-sampling with mixtures, on ORL", "Error % by filter", _resampled(_SIZES)
        ),
        TableSpec(
            "small",
            "Sizes that the first rows of table 3 may really be",
            "Error % by filter",
            _resampled("2x2 3x3 4x6"),
            extra=True,
        ),
        TableSpec(
            "variants",
            "Other methods and settings on the same ten folds",
            "Error %",
            {
                "Eigenfaces, eight images": _error(model("eigenfaces")),
                "Fisherfaces": _error(model("fisherfaces")),
                "SOM histograms": _error(model("som-histogram")),
                "SOM 12x12, no variance floor": _error(model("som-gmm", variance_floor=1e-9)),
            }
            | {
                f"Average Eigenfaces, {n} axes": _error(model("average-eigenfaces", n_components=n))
                for n in (2, 3)
            },
            extra=True,
        ),
    ),
)
