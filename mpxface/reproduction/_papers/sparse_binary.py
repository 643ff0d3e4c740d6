"""Section 3 of Sudhakaran and James's paper."""

from collections.abc import Mapping

from mpxface.reproduction._experiments import (
    DataSpec,
    Experiment,
    ModelSpec,
    Paper,
    RowSpec,
    TableSpec,
    model,
)

_THUMBNAIL = 40, 30
_SUBSETS = DataSpec("yaleb", "ten people", (45, 45), "lighting-subsets")
_AR = DataSpec(
    "ar",
    "hundred people",
    _THUMBNAIL,
    "ar-neutral",
    stand_in=DataSpec("yaleb", None, _THUMBNAIL, "frontal-light"),
)
_PUT = DataSpec(
    "put",
    None,
    _THUMBNAIL,
    n_splits=10,
    shifted=True,
    stand_in=DataSpec("pointing04", "near frontal", _THUMBNAIL, "frontal-pose", shifted=True),
)

_PROPOSED = model("sparse-binary")
_METHODS = {
    "Proposed": _PROPOSED,
    "PCA": model("eigenfaces"),
    "KFA": model("kernel-fisher"),
    "KPCA": model("kernel-pca"),
    "GPCA": model("gabor-pca"),
    "GKFA": model("gabor-kernel-fisher"),
    "GKPCA": model("gabor-kernel-pca"),
}
_STEPS = {
    "Wavelet alone": model("NearestNeighborClassifier", model("BlockWavelet")),
    "LBP alone": model(
        "NearestNeighborClassifier", model("LocalBinaryPattern", pad=False), metric="shepard"
    ),
    "Sparse code alone": model("NearestNeighborClassifier", model("SparseCode"), metric="shepard"),
    "Proposed": _PROPOSED,
}
_WAVELETS = (
    "haar db1 bior1.1 rbio1.1 rbio2.2 rbio2.4 rbio2.6 rbio2.8 rbio3.1 rbio3.3 rbio3.5 rbio3.7 "
    "rbio3.9"
)
_MODES = ("reflect", "constant", "zero", "periodic", "periodization")

_BY_SUBSET, _BY_RANK = "Accuracy % by subset", "Probes % whose person is within each rank"
_GUESSED = "The paper gives no settings for its kernels and Gabor filters, so those rows use ours."
_CHOSEN = "The paper picks its setting from this curve, on the AR images that it then tests on."


def _subsets(models: Mapping[str, ModelSpec]) -> dict[str, RowSpec]:
    return {
        name: {str(n + 1): Experiment(_SUBSETS, estimator, place=n) for n in range(5)}
        for name, estimator in models.items()
    }


def _curves(data: DataSpec, models: Mapping[str, ModelSpec]) -> dict[str, RowSpec]:
    return {
        name: {str(n + 1): Experiment(data, estimator, 2, "ranks", place=n) for n in range(10)}
        for name, estimator in models.items()
    }


def _on_ar(estimator: ModelSpec) -> Experiment:
    return Experiment(_AR, estimator, measure="ranks", place=0)


PAPER = Paper(
    "sparse-binary",
    "Sudhakaran and James (2016), Low Resolution Sparse Binary Face Patterns",
    (
        TableSpec(
            "1",
            "Yale B's lighting subsets",
            _BY_SUBSET,
            _subsets(_METHODS),
            (
                "The paper's figures are fractions of ten people's images: we take the first.",
                _GUESSED,
            ),
        ),
        TableSpec(
            "fig2",
            "Window size W and cell size X, without the wavelet, on AR",
            "Accuracy % by W",
            {
                f"X={cell}": {
                    str(window): _on_ar(
                        model("sparse-binary", wavelet=None, window=window, group_size=cell)
                    )
                    for window in range(2, 11)
                }
                for cell in range(2, 7)
            },
            (_CHOSEN,),
        ),
        TableSpec(
            "fig3",
            "Wavelets, on AR",
            "Accuracy %",
            {
                name: {"accuracy": _on_ar(model("sparse-binary", wavelet=name))}
                for name in _WAVELETS.split()
            },
            (_CHOSEN,),
        ),
        TableSpec("fig4a", "Match curves, on AR", _BY_RANK, _curves(_AR, _METHODS), (_GUESSED,)),
        TableSpec(
            "fig4b",
            "Match curves with shifted gallery copies, on PUT",
            _BY_RANK,
            _curves(_PUT, _METHODS),
            (
                "The paper does not say which two images it enrolls, or how far it shifts.",
                _GUESSED,
            ),
        ),
        TableSpec("fig5", "Each step alone, on AR", _BY_RANK, _curves(_AR, _STEPS)),
        TableSpec(
            "variants",
            "Other readings of the method, on table 1's subsets",
            _BY_SUBSET,
            _subsets(
                {f"mode={mode}": model("sparse-binary", mode=mode) for mode in _MODES}
                | {
                    "uniform=true": model("sparse-binary", uniform=True),
                    "wiring=local": model("sparse-binary", wiring="local"),
                    "dense-lbp": model("dense-lbp"),
                }
            ),
            extra=True,
        ),
    ),
)
