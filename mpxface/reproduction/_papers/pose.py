"""Chapter 4 of Mokoena's thesis."""

from mpxface.reproduction._experiments import DataSpec, Experiment, Paper, RowSpec, TableSpec, model

_FERET = DataSpec("feret", "four poses", stand_in=DataSpec("pointing04", "four pans"))
_CLASSIFIERS = {
    "kNN, Hamming": {"classifier": "knn", "metric": "hamming"},
    "kNN": {"classifier": "knn"},
    "Tree": {"classifier": "tree"},
    "SVM": {"classifier": "svm"},
    "MLP": {"classifier": "mlp"},
}


def _experiment(
    name: str, sigma: float = 3.0, vector: str = "strongest", **options: object
) -> Experiment:
    estimator = model("patch-sift", sigma=sigma, vector=vector, **_CLASSIFIERS[name])
    return Experiment(_FERET, estimator, measure="pose", options=tuple(options.items()))


def _leaky_and_honest(name: str, sigma: float, n_folds: int = 10) -> RowSpec:
    return {
        "leaky": _experiment(name, sigma, scaling="by class", mixed_folds=n_folds),
        "leaky, labels shuffled": _experiment(
            name, sigma, scaling="by class", mixed_folds=n_folds, shuffle=True
        ),
        "honest": _experiment(name, sigma, mixed_folds=n_folds),
        "honest, people apart": _experiment(name, sigma),
    }


_LEAK = (
    "Leaky figures scale each face by the statistics of its own true pose, as the thesis does. "
    "That needs the answer, so they measure the leak and not pose. Chance is 25."
)

PAPER = Paper(
    "pose",
    "Mokoena (2018), Patch-based Pose Invariant Face Feature Classification",
    (
        TableSpec(
            "4.1",
            "Four classifiers on FERET, with and without the leak",
            "Accuracy %",
            {
                "SVM, sigma 9": _leaky_and_honest("SVM", 9.0, n_folds=25),
                "Tree, sigma 6": _leaky_and_honest("Tree", 6.0),
                "kNN, Hamming, sigma 3": _leaky_and_honest("kNN, Hamming", 3.0),
                "MLP, sigma 3": _leaky_and_honest("MLP", 3.0),
            },
            (
                _LEAK,
                "The thesis reports each sigma with the classifier that tested best on it.",
                "Its network had one split of 128 samples; ours has ten folds.",
            ),
        ),
        TableSpec(
            "scaling",
            "An SVM before and after the descriptors are scaled, on FERET",
            "Accuracy %",
            {
                "SVM, sigma 3": {
                    "unscaled": _experiment("SVM", scaling="none", mixed_folds=10),
                    "leaky": _experiment("SVM", scaling="by class", mixed_folds=10),
                    "honest": _experiment("SVM", mixed_folds=10),
                }
            },
            (_LEAK, "The thesis does not say which SVM, sigma or folds these are."),
        ),
        TableSpec(
            "vectors",
            "Ways to make one vector of a face, without the leak and with people apart",
            "Accuracy % by classifier",
            {
                vector: {name: _experiment(name, vector=vector) for name in _CLASSIFIERS}
                for vector in ("strongest", "mean", "global", "per_patch")
            },
            extra=True,
        ),
    ),
)
