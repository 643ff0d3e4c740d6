"""Error rates when every probe is of someone enrolled: accuracy, ablation and robustness."""

import functools
import re
import timeit
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.base import clone

from mpxface import FusedMacropixelClassifier, MacropixelClassifier, SFaceClassifier
from mpxface._estimators.fused.channels import PRIORS
from mpxface._io.registered import find_data_file
from mpxface._registry import METHODS
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.typing import Classifier
from mpxface.datasets import REGISTRY, Faces, Split, load, load_orl, make_splits, protocol_splits
from mpxface.evaluation import Result, distort, evaluate
from mpxface.features._distortions import DISTORTIONS, Distortion

from .. import track
from ..peers.opencv import LBPH_OPTIONS, OpenCVRecogniser, hog_and_ridge
from . import Row, networks_are_here, warn_skipped

_DEVELOPMENT, _REPORTED = range(20), range(20, 50)
_POINTING_CROPS = "pointing04_crops96.zip"


@dataclass(frozen=True)
class _DataSet:
    """A data set and which of its splits to run: Cai's where named, else those of seed 0."""

    title: str
    source: str
    train: Sequence[int]
    numbers: range
    split_file: str | None = None
    side: int | None = None
    probe_step: int = 1
    protocol: str | None = None

    def read(self) -> Faces | None:
        entry = REGISTRY.get(self.source)
        path = entry.locate() if entry else find_data_file(self.source)
        split_files = [self.split_file] if self.split_file else []
        if path is None or not all(map(find_data_file, split_files)):
            warn_skipped(self.title, entry.files[0] if entry else self.source, *split_files)
            return None
        shape = (self.side, self.side) if self.side else None
        if self.source == "lfw":
            return _news_faces(path, shape)
        return load(path, image_shape=shape)

    def splits(self, faces: Faces) -> dict[int, list[Split]]:
        if self.source == _POINTING_CROPS:
            return {self.train[0]: [_across_series(faces)]}
        if self.protocol:
            made = protocol_splits(faces.target, self.protocol, faces.files)
        else:
            made = make_splits(faces.target, self.train, self.split_file or self.numbers.stop)
        return {
            size: [Split(each[i].gallery, each[i].probes[:: self.probe_step]) for i in self.numbers]
            for size, each in made.items()
        }


def _news_faces(path: Path, shape: tuple[int, int] | None) -> Faces:
    """Return each photo's largest face in grey, for the people who have fifteen photos."""
    return load(path, image_shape=shape, detect=True, detector="yunet", min_photos=15)


def _across_series(faces: Faces) -> Split:
    """Enrol Pointing'04's first series and probe with its second, within 30 degrees of frontal."""
    pattern = r"person\d\d(\d)\d\d([+-]\d+)([+-]\d+)\."
    series, tilt, pan = np.array([re.findall(pattern, name)[0] for name in faces.files], int).T
    is_near_frontal = np.maximum(abs(tilt), abs(pan)) <= 30
    return Split(*(np.flatnonzero(is_near_frontal & (series == number)) for number in (1, 2)))


_ACCURACY_SETS = (
    _DataSet("ORL 32x32", "cai-orl-32", (2, 5), _REPORTED, "ORL_splits.zip"),
    _DataSet("Yale 32x32", "cai-yale-32", (2, 5), _REPORTED, "Yale_splits.zip"),
    _DataSet("Yale 64x64", "cai-yale-64", (2, 5), _REPORTED, "Yale_splits.zip"),
    _DataSet("Yale B 32x32", "cai-yaleb-32", (5,), _REPORTED, "YaleB_splits.zip"),
    _DataSet("PIE JPEG 32x32", "pie-jpeg", (5,), _REPORTED[:5]),
    _DataSet("ORL heads 16x16", "orl", (2,), _REPORTED, side=16),
    _DataSet("Pointing'04 32x32", _POINTING_CROPS, (25,), range(1), side=32),
    _DataSet("Pointing'04 96x96", _POINTING_CROPS, (25,), range(1)),
)

_ABLATION_SETS = (
    _DataSet("ORL 32x32", "cai-orl-32", (2,), _DEVELOPMENT[:10], "ORL_splits.zip"),
    _DataSet("Yale 32x32", "cai-yale-32", (2,), _DEVELOPMENT, "Yale_splits.zip"),
    _DataSet("Yale 64x64", "cai-yale-64", (2,), _DEVELOPMENT[:10], "Yale_splits.zip"),
    _DataSet(
        "Yale B 32x32", "cai-yaleb-32", (5,), _DEVELOPMENT[:2], "YaleB_splits.zip", probe_step=3
    ),
    _DataSet("PIE JPEG 32x32", "pie-jpeg", (5,), _DEVELOPMENT[:1], probe_step=11),
    _DataSet("ORL heads 64x64", "orl", (2,), _DEVELOPMENT[:2], side=64),
    _DataSet(
        "Yale B, new light",
        "yaleb",
        (1,),
        range(1),
        side=45,
        probe_step=3,
        protocol="frontal-light",
    ),
)

_NETWORK_SETS = (
    *(replace(_ACCURACY_SETS[n], train=_ACCURACY_SETS[n].train[:1]) for n in (0, 1, 3, 5)),
    *(_DataSet(f"LFW {n}x{n}", "lfw", (5,), range(5), side=n) for n in (64, 24, 16, 12)),
)

_QUICK_SETS = (_DataSet("ORL heads 16x16", "orl", (2,), _DEVELOPMENT[:1], side=16, probe_step=4),)


def accuracy_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return the error % of each method, with a row per data set and gallery size."""
    methods = {
        "fused": FusedMacropixelClassifier(n_jobs=n_jobs),
        "macropixel": MacropixelClassifier(n_jobs=n_jobs),
        "LBPH": OpenCVRecogniser("LBPH", LBPH_OPTIONS, n_jobs),
        "Fisherfaces": OpenCVRecogniser("Fisher", None, n_jobs),
        "HOG + ridge": hog_and_ridge(),
    }
    return list(_error_rows(_QUICK_SETS if quick else _ACCURACY_SETS, methods, progress))


def network_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return the same for the fused classifier and SFace, with their times on each set."""
    if not networks_are_here("SFace"):
        return []
    methods = {
        "fused": FusedMacropixelClassifier(n_jobs=n_jobs),
        "sface": SFaceClassifier(n_jobs=n_jobs),
    }
    return list(_error_rows(_QUICK_SETS if quick else _NETWORK_SETS, methods, progress, timed=True))


def ablation_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return the fused classifier's error % on development splits, with a row per omission."""
    fused = functools.partial(FusedMacropixelClassifier, n_jobs=n_jobs)
    switches = dict.fromkeys(
        ("mirror", "jitter", "pad", "soft_votes", "penalise_common", "adapt", "shrink"), False
    )
    methods = {"default": fused()}
    for name, value in (switches | dict.fromkeys(("weights", "channel_weights"))).items():
        methods[f"{name}={value}"] = fused().set_params(**{name: value})
    for name in PRIORS:
        methods[f"without {name}"] = fused(channels=[other for other in PRIORS if other != name])
    columns = list(_error_rows(_QUICK_SETS if quick else _ABLATION_SETS, methods, progress))
    return [
        {"setting": name, **{str(column["data"]): column[name] for column in columns}}
        for name in methods
    ]


def _error_rows(
    data_sets: Sequence[_DataSet],
    methods: Mapping[str, Classifier],
    progress: ProgressCallback,
    timed: bool = False,
) -> Iterator[Row]:
    for data in data_sets:
        if (faces := data.read()) is None:
            continue
        splits = data.splits(faces)
        results: dict[str, list[Result]] = {}
        for name in track(methods, progress, f"Measuring {data.title}"):
            # All methods share the splits, so one search for copied photos is enough.
            results[name] = evaluate(
                methods[name], faces.images, faces.target, splits=splits, check_leaks=not results
            )
        for number, size in enumerate(splits):
            errors = {name: found[number].error_percent for name, found in results.items()}
            row: Row = {"data": data.title, "train": size, "splits": len(splits[size]), **errors}
            for name, method in methods.items() if timed else ():
                row[f"{name} ms a face"] = _time_probes(method, faces, splits[size][0])
            yield row


def _time_probes(method: Classifier, faces: Faces, split: Split) -> float:
    model = clone(method).fit(faces.images[split.gallery], faces.target[split.gallery])
    probes = faces.images[split.probes[:100]]
    return (
        1000 * min(timeit.repeat(lambda: model.predict(probes), number=1, repeat=2)) / len(probes)
    )


def robustness_table(n_jobs: int | None, quick: bool, progress: ProgressCallback) -> list[Row]:
    """Return the error % on the embedded faces, by method and by distortion of the probes."""
    faces = load_orl(image_shape=(56, 46)).first_people(3 if quick else 40)
    splits = make_splits(faces.target, 4, 1 if quick else 5)
    columns = {"clean": distort(faces, splits, [])}
    for kind in list(DISTORTIONS)[: 1 if quick else None]:
        columns[kind] = distort(faces, splits, [Distortion(kind)])
    rows: list[Row] = []
    for name in track(METHODS, progress, "Measuring errors"):
        estimator = METHODS[name].make().set_params(n_jobs=n_jobs)
        row: Row = {"method": name}
        for kind, (images, labels, moved) in columns.items():
            # As in `_error_rows`, only the first method searches for copies.
            (result,) = evaluate(estimator, images, labels, splits=moved, check_leaks=not rows)
            row[kind] = result.error_percent
        rows.append(row)
    return rows
