"""Section 3 of Sudhakaran and James's paper."""

from collections.abc import Mapping

from mpxface.reproduction._experiments import Data, Model, Paper, Pick, Row, Table, Trial, model

_THUMBNAIL = 40, 30
_SUBSETS = Data("yaleb", "ten people", (45, 45), "lighting-subsets")
_AR = Data(
    "ar",
    "hundred people",
    _THUMBNAIL,
    "ar-neutral",
    stand_in=Data("yaleb", None, _THUMBNAIL, "frontal-light"),
)
_PUT = Data(
    "put",
    None,
    _THUMBNAIL,
    n_splits=10,
    shifted=True,
    stand_in=Data("pointing04", "near frontal", _THUMBNAIL, "frontal-pose", shifted=True),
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
_RIVALS = "The paper gives no settings for its kernels and Gabor filters, so those rows use ours."
_CHOSEN = "The paper picks its setting from this curve, on the AR images that it then tests on."


def _subsets(models: Mapping[str, Model]) -> dict[str, Row]:
    return {
        name: {str(place + 1): Pick(Trial(_SUBSETS, estimator), place) for place in range(5)}
        for name, estimator in models.items()
    }


def _curves(data: Data, models: Mapping[str, Model]) -> dict[str, Row]:
    train = None if data.protocol else 2
    return {
        name: {str(n + 1): Pick(Trial(data, estimator, train, "ranks"), n) for n in range(10)}
        for name, estimator in models.items()
    }


def _on_ar(estimator: Model) -> Pick:
    return Pick(Trial(_AR, estimator, measure="ranks"), 0)


PAPER = Paper(
    "sparse-binary",
    "Sudhakaran and James (2016), Low Resolution Sparse Binary Face Patterns",
    (
        Table(
            "1",
            "Yale B's lighting subsets",
            _BY_SUBSET,
            _subsets(_METHODS),
            (
                "The paper's figures are fractions of ten people's images: we take the first.",
                _RIVALS,
            ),
        ),
        Table(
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
        Table(
            "fig3",
            "Wavelets, on AR",
            "Accuracy %",
            {
                name: {"accuracy": _on_ar(model("sparse-binary", wavelet=name))}
                for name in _WAVELETS.split()
            },
            (_CHOSEN,),
        ),
        Table("fig4a", "Match curves, on AR", _BY_RANK, _curves(_AR, _METHODS), (_RIVALS,)),
        Table(
            "fig4b",
            "Match curves with shifted gallery copies, on PUT",
            _BY_RANK,
            _curves(_PUT, _METHODS),
            ("The paper does not say which two images it enrolls, or how far it shifts.", _RIVALS),
        ),
        Table("fig5", "Each step alone, on AR", _BY_RANK, _curves(_AR, _STEPS)),
        Table(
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
