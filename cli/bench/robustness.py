"""How every method's errors grow when the probes are disturbed."""

from typing import Any

from mpxface._registry import METHODS
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets import load_orl, make_splits
from mpxface.evaluation import distort, evaluate
from mpxface.features._distortions import DISTORTIONS, Distortion


def robustness_table(
    n_jobs: int | None, quick: bool, progress: ProgressCallback
) -> list[dict[str, Any]]:
    """Return the error % on the embedded faces, with a row per method and a column per kind."""
    faces = load_orl(image_shape=(56, 46)).first_people(3 if quick else 40)
    splits = make_splits(faces.target, 4, 1 if quick else 5)
    kinds = list(DISTORTIONS)[: 1 if quick else None]
    tasks = {"clean": distort(faces, splits, [])}
    tasks |= {kind: distort(faces, splits, [Distortion(kind)]) for kind in kinds}
    rows, meter = [], Meter(progress, "Measuring errors", len(METHODS))
    for name, method in METHODS.items():
        estimator = method.make().set_params(n_jobs=n_jobs)
        errors = {
            kind: evaluate(estimator, images, labels, splits=moved)[0].error_percent
            for kind, (images, labels, moved) in tasks.items()
        }
        rows.append({"method": name} | errors)
        meter.advance(1)
    return rows
