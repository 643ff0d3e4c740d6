"""The accuracy and ablation tables of ``mpxface bench``."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mpxface._estimators.fused import FusedMacropixelClassifier
from mpxface._estimators.fused.channels import CHANNELS
from mpxface._estimators.macropixel import MacropixelClassifier
from mpxface._utils.progress import ProgressCallback
from mpxface.datasets import REGISTRY, Faces, Split, load, make_splits
from mpxface.evaluation import Result, evaluate

from .internals import find_data_file
from .rivals import LBPH_OPTIONS, OpenCVRecogniser, hog_and_ridge

_DEVELOPMENT, _REPORTED = range(20), range(20, 50)
_POINTING_CROPS = "pointing04_crops96.zip"


@dataclass(frozen=True)
class _Task:
    """A data set and which of its splits to run: Cai's where named, else those of seed 0."""

    title: str
    source: str
    train: Sequence[int]
    numbers: range
    split_file: str | None = None
    side: int | None = None
    probe_step: int = 1

    def splits(self, faces: Faces) -> dict[int, list[Split]]:
        if self.source == _POINTING_CROPS:
            return {self.train[0]: [_across_series(faces)]}
        made = make_splits(faces.target, self.train, self.split_file or self.numbers.stop)
        return {
            size: [Split(each[i].gallery, each[i].probes[:: self.probe_step]) for i in self.numbers]
            for size, each in made.items()
        }


def _across_series(faces: Faces) -> Split:
    """Enrol Pointing'04's first series and probe with its second, within 30 degrees of frontal."""
    pattern = r"person\d\d(\d)\d\d([+-]\d+)([+-]\d+)\."
    series, tilt, pan = np.array([re.findall(pattern, name)[0] for name in faces.files], int).T
    is_near_frontal = np.maximum(abs(tilt), abs(pan)) <= 30
    return Split(*(np.flatnonzero(is_near_frontal & (series == number)) for number in (1, 2)))


_ACCURACY_TASKS = (
    _Task("ORL 32x32", "cai-orl-32", (2, 5), _REPORTED, "ORL_splits.zip"),
    _Task("Yale 32x32", "cai-yale-32", (2, 5), _REPORTED, "Yale_splits.zip"),
    _Task("Yale 64x64", "cai-yale-64", (2, 5), _REPORTED, "Yale_splits.zip"),
    _Task("Yale B 32x32", "cai-yaleb-32", (5,), _REPORTED, "YaleB_splits.zip"),
    _Task("PIE JPEG 32x32", "pie-jpeg", (5,), _REPORTED[:5]),
    _Task("ORL heads 16x16", "orl", (2,), _REPORTED, side=16),
    _Task("Pointing'04 32x32", _POINTING_CROPS, (25,), range(1), side=32),
    _Task("Pointing'04 96x96", _POINTING_CROPS, (25,), range(1)),
)

_ABLATION_TASKS = (
    _Task("ORL 32x32", "cai-orl-32", (2,), _DEVELOPMENT, "ORL_splits.zip"),
    _Task("Yale 32x32", "cai-yale-32", (2,), _DEVELOPMENT, "Yale_splits.zip"),
    _Task("Yale 64x64", "cai-yale-64", (2,), _DEVELOPMENT, "Yale_splits.zip"),
    _Task("Yale B 32x32", "cai-yaleb-32", (5,), _DEVELOPMENT[:3], "YaleB_splits.zip", probe_step=3),
    _Task("PIE JPEG 32x32", "pie-jpeg", (5,), _DEVELOPMENT[:2], probe_step=11),
    _Task("ORL heads 16x16", "orl", (2,), _DEVELOPMENT, side=16),
    _Task("ORL heads 64x64", "orl", (2,), _DEVELOPMENT[:3], side=64),
)

_QUICK_TASKS = (_Task("ORL heads 16x16", "orl", (2,), _DEVELOPMENT[:1], side=16, probe_step=4),)


def accuracy_table(
    n_jobs: int | None, quick: bool, progress: ProgressCallback
) -> list[dict[str, Any]]:
    """Return the error % of each method, with a row per data set and gallery size."""
    methods = {
        "fused": FusedMacropixelClassifier(n_jobs=n_jobs),
        "macropixel": MacropixelClassifier(n_jobs=n_jobs),
        "LBPH": OpenCVRecogniser("LBPH", LBPH_OPTIONS, n_jobs),
        "Fisherfaces": OpenCVRecogniser("Fisher", None, n_jobs),
        "HOG + ridge": hog_and_ridge(),
    }
    return [
        {"data": title, "train": size, "splits": n_splits} | errors
        for title, size, n_splits, errors in _run(
            _QUICK_TASKS if quick else _ACCURACY_TASKS, methods, progress
        )
    ]


def ablation_table(
    n_jobs: int | None, quick: bool, progress: ProgressCallback
) -> list[dict[str, Any]]:
    """Return the fused classifier's error % on development splits, with a row per omission."""
    switches = dict.fromkeys(("mirror", "pad", "soft_votes", "penalise_common", "shrink"), False)
    changes: dict[str, dict[str, Any]] = {"default": {}}
    for name, value in (switches | dict.fromkeys(("weights", "channel_weights"))).items():
        changes[f"{name}={value}"] = {name: value}
    for name in CHANNELS:
        changes[f"without {name}"] = {"channels": [other for other in CHANNELS if other != name]}
    tasks = _QUICK_TASKS if quick else _ABLATION_TASKS
    methods = {
        name: FusedMacropixelClassifier(n_jobs=n_jobs, **change) for name, change in changes.items()
    }
    columns = {title: errors for title, _, _, errors in _run(tasks, methods, progress)}
    return [
        {"setting": name} | {title: errors[name] for title, errors in columns.items()}
        for name in methods
    ]


def _run(
    tasks: Sequence[_Task], methods: Mapping[str, Any], progress: ProgressCallback
) -> Iterator[tuple[str, int, int, dict[str, float]]]:
    for number, task in enumerate(tasks):
        entry = REGISTRY.get(task.source)
        path = entry.locate() if entry else find_data_file(task.source)
        if path is None or (task.split_file and not find_data_file(task.split_file)):
            needed = filter(None, (entry.files[0] if entry else task.source, task.split_file))
            warnings.warn(
                f"Skipped {task.title}: it needs {' and '.join(needed)} in MPXFACE_DATA.",
                stacklevel=3,
            )
            continue
        faces = load(path, image_shape=(task.side, task.side) if task.side else None)
        splits = task.splits(faces)
        results: dict[str, list[Result]] = {}
        for name, estimator in methods.items():
            progress("Measuring errors", (number + len(results) / len(methods)) / len(tasks))
            results[name] = evaluate(estimator, faces.images, faces.target, splits=splits)
        for row, size in enumerate(splits):
            errors = {name: found[row].error_percent for name, found in results.items()}
            yield task.title, size, len(splits[size]), errors
