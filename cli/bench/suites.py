"""What ``mpxface bench`` times. All inputs are made from the embedded faces."""

import dataclasses
import functools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._compute.threads import count_threads
from mpxface._estimators.fused import FusedMacropixelClassifier
from mpxface._estimators.macropixel import MacropixelClassifier
from mpxface._estimators.macropixel.grid import Grid
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets import load_orl, make_splits

from .commands import time_commands
from .duels import embedded_task
from .emd import time_emd
from .gpu import time_gpu
from .methods import time_methods
from .patterns import time_patterns
from .peers import (
    REQUIRED_VOTE_AGREEMENT,
    PatchVoter,
    available_searches,
    vote_agreement,
)
from .photos import time_large_gallery, time_photos
from .pose import time_pose
from .som_gmm import time_som, time_subspaces
from .timing import Measurement, race, trace_memory

# The thesis times one location of PIE with 130 gallery images of each of its 68 people.
_PIE_PEOPLE, _PIE_PER_PERSON, _PIE_PROBES = 68, 130, 2714

_PIXEL_KINDS: dict[str, Callable[[NDArray[Any]], NDArray[Any]]] = {
    "uint8": lambda images: images,
    "8-bit as float64 0..1": lambda images: images / 255,
    "other floats": lambda images: images + np.random.default_rng(0).random(images.shape),
}


@dataclasses.dataclass(frozen=True)
class _Case:
    """An unweighted fit and predict."""

    width: int = 32
    height: int = 32
    pixels: str = "uint8"
    patch_size: int = 4
    shift: int = 2
    stride: int = 1
    n_gallery: int = 200
    n_probes: int = 200

    def __str__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)}"
            for name in ("patch_size", "shift", "stride")
            if getattr(self, name) != getattr(_Case, name)
        ]
        counts = f"{self.n_gallery} x {self.n_probes}"
        return ", ".join([f"{self.width}x{self.height} {self.pixels}", counts, *changed])

    def shrunk(self) -> _Case:
        return dataclasses.replace(self, n_gallery=20, n_probes=min(self.n_probes, 8))

    def inputs(self) -> tuple[NDArray[Any], NDArray[np.intp], NDArray[Any]]:
        """Return a gallery, its people and probes."""
        gallery, people, probes = embedded_task(
            self.width, self.height, max(self.n_gallery, self.n_probes)
        )
        convert = _PIXEL_KINDS[self.pixels]
        return (
            convert(gallery[: self.n_gallery]),
            people[: self.n_gallery] - 1,
            convert(probes[: self.n_probes]),
        )

    def runner(self, inputs: tuple[NDArray[Any], ...], n_threads: int) -> Callable[[], Any]:
        """Return a function that fits and scores, with its kernels already loaded."""
        gallery, people, probes = inputs
        model = MacropixelClassifier(
            self.patch_size, self.shift, self.stride, None, n_jobs=n_threads
        )
        model.fit(gallery[:1], people[:1]).predict(probes[:1])
        return lambda: model.fit(gallery, people).decision_function(probes)


_MATCHING_CASES = (
    _Case(),
    _Case(pixels="8-bit as float64 0..1"),
    _Case(pixels="other floats"),
    _Case(64, 64, n_probes=100),
    _Case(64, 64, "other floats", n_probes=100),
    _Case(37, 45, n_gallery=190, n_probes=150),
    _Case(19, 23),
    _Case(92, 112, n_gallery=80, n_probes=80),
    _Case(n_gallery=30, n_probes=135),
    _Case(n_gallery=2000, n_probes=64),
    _Case(n_probes=1),
    *(_Case(stride=stride) for stride in (2, 4)),
    *(_Case(patch_size=size) for size in (3, 5, 6, 7, 8)),
    *(_Case(shift=shift) for shift in (1, 3)),
    _Case(patch_size=3, shift=1, stride=4),
    _Case(patch_size=8, shift=3, stride=4, pixels="other floats"),
)


def _matching(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    n_threads = count_threads(n_jobs or 1)
    cases = [case.shrunk() for case in _MATCHING_CASES[:3]] if quick else _MATCHING_CASES
    meter = Meter(report, "Timing matching", len(cases))
    for case in cases:
        inputs = case.inputs()
        grid = Grid.checked((case.height, case.width), case.patch_size, case.shift, case.stride)
        # The slower peers are timed once, on the first case, to show that they are slower.
        searches = list(available_searches().items())[: None if case is cases[0] else 1]
        peers = [
            functools.partial(PatchVoter(search, grid, n_threads).count_votes, *inputs)
            for _, search in searches
        ]
        (seconds, scores), *others = race([case.runner(inputs, n_threads), *peers], n_rounds=5)
        for (peer, _), (peer_seconds, votes) in zip(searches, others, strict=True):
            yield Measurement(
                "matching",
                str(case),
                n_threads,
                seconds,
                peer,
                peer_seconds,
                vote_agreement(scores, votes),
                REQUIRED_VOTE_AGREEMENT,
            )
        meter.advance(1)


def _threads(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    n_threads = count_threads(n_jobs)
    cases = [_Case().shrunk()] if quick else [_Case(), _Case(64, 64)]
    meter = Meter(report, "Timing threads", len(cases))
    for case in cases:
        inputs = case.inputs()
        runners = [case.runner(inputs, n_threads), case.runner(inputs, 1)]
        (seconds, scores), (serial_seconds, serial_scores) = race(runners, n_rounds=15)
        agreement = float(np.mean(scores == serial_scores))
        yield Measurement(
            "threads", str(case), n_threads, seconds, "one thread", serial_seconds, agreement
        )
        meter.advance(1)


def _splits(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    n_threads = count_threads(n_jobs)
    images, labels = load_orl(image_shape=(12, 12) if quick else (32, 32), return_X_y=True)
    by_size = make_splits(labels, splits=1 if quick else 50)
    splits = [split for group in by_size.values() for split in group]
    model = MacropixelClassifier(weights=None, n_jobs=n_threads)
    model.predict_splits(images, labels, splits[:1])
    meter = Meter(report, "Timing splits", len(splits))

    def refit() -> list[NDArray[Any]]:
        predictions = []
        for gallery, probes in splits:
            fitted = clone(model).fit(images[gallery], labels[gallery])
            predictions.append(fitted.predict(images[probes]))
            meter.advance(1)
        return predictions

    share = functools.partial(model.predict_splits, images, labels, splits)
    (seconds, shared), (refit_seconds, refitted) = race([share, refit], n_rounds=1)
    agreement = float(np.mean(np.concatenate(shared) == np.concatenate(refitted)))
    case = f"ORL, {len(splits)} unweighted splits"
    yield Measurement(
        "splits", case, n_threads, seconds, "refit per split", refit_seconds, agreement
    )


def _thesis(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    n_threads = count_threads(n_jobs)
    case = _Case(n_gallery=_PIE_PEOPLE * _PIE_PER_PERSON, n_probes=_PIE_PROBES)
    case = case.shrunk() if quick else case
    gallery, _, probes = case.inputs()
    run = case.runner((gallery, np.arange(len(gallery)) % _PIE_PEOPLE, probes), n_threads)
    report("Timing a PIE-sized run", 0)
    start = time.perf_counter()
    peak_megabytes, seconds = trace_memory(run), time.perf_counter() - start
    grid = Grid.checked((case.height, case.width), case.patch_size, case.shift, case.stride)
    comparisons = case.n_gallery * case.n_probes * grid.n_shifts
    note = (
        f"{comparisons:.1e} comparisons, timed as 1/{grid.n_locations} of a {case.n_gallery} x "
        f"{case.n_probes} run that took {seconds:.1f} s and allocated {peak_megabytes:.0f} MB. "
        "For 6.0e+08 the thesis reports 17 s on a CPU and 0.58 s on a GPU."
    )
    yield Measurement("thesis", "One location", n_threads, seconds / grid.n_locations, note=note)


def _fused(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    n_threads = count_threads(n_jobs or 1)
    cases = [_Case(), _Case(n_gallery=30, n_probes=135), _Case(64, 64, n_probes=40), _Case(16, 16)]
    cases = [cases[0].shrunk()] if quick else cases
    meter = Meter(report, "Timing the fused classifier", len(cases))
    for case in cases:
        gallery, people, probes = case.inputs()
        predictors = [
            functools.partial(kind(n_jobs=n_threads).fit(gallery, people).predict, probes)
            for kind in (FusedMacropixelClassifier, MacropixelClassifier)
        ]
        (seconds, _), (plain_seconds, _) = race(predictors, n_rounds=5)
        note = f"costs {seconds / plain_seconds:.1f} times the thesis's method."
        title = f"Fused predict, {case}"
        yield Measurement(
            "fused", title, n_threads, seconds, "macropixel", plain_seconds, note=note
        )
        meter.advance(1)


_SUITES: dict[str, Callable[..., Iterable[Measurement]]] = {
    "matching": _matching,
    "fused": _fused,
    "threads": _threads,
    "splits": _splits,
    "thesis": _thesis,
    "som": time_som,
    "subspaces": time_subspaces,
    "patterns": time_patterns,
    "emd": time_emd,
    "pose": time_pose,
    "photos": time_photos,
    "gallery": time_large_gallery,
    "methods": time_methods,
    "commands": time_commands,
    "cuda": time_gpu,
}


def run_suites(
    suites: Sequence[str],
    *,
    n_jobs: int | None = None,
    quick: bool = False,
    methods: Sequence[str] = (),
    progress: ProgressCallback = lambda stage, fraction: None,
) -> list[Measurement]:
    """Run benchmark suites.

    Parameters
    ----------
    suites : sequence of str
        As for ``--suite``, or "cuda".
    n_jobs : int, optional
        Threads for both sides. By default the suites that time kernels use one, and those that time
        whole jobs use every core.
    quick : bool, default=False
        Use small inputs, whose times mean little.
    methods : sequence of str, optional
        Those that the "methods" suite times; by default, all.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    list of Measurement
    """
    runners = _SUITES | {"methods": functools.partial(time_methods, names=methods)}
    return [row for suite in suites for row in runners[suite](n_jobs, quick, progress)]
