"""The suites that time macropixel matching."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface._estimators.macropixel.grid import Grid
from mpxface.datasets import load_orl, make_splits

from ..inputs import PIE_GALLERY, PIE_PEOPLE, PIE_PROBES, Workload, orl_workload
from ..peers.macropixel import available_searches, count_votes
from ..timing import Case, Job, Measurement, Peer, Rounds, Runner, trace_memory

_PIXEL_KINDS: dict[str, Callable[[NDArray[np.uint8]], NDArray[Any]]] = {
    "uint8": lambda images: images,
    "8-bit as float64 0..1": lambda images: images / 255,
    "other floats": lambda images: images + np.random.default_rng(0).random(images.shape),
}


@dataclasses.dataclass(frozen=True)
class _Setup:
    """The inputs and parameters of an unweighted fit and predict."""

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
            if getattr(self, name) != getattr(_Setup, name)
        ]
        counts = f"{self.n_gallery} x {self.n_probes}"
        return ", ".join([f"{self.width}x{self.height} {self.pixels}", counts, *changed])

    @property
    def grid(self) -> Grid:
        return Grid.checked((self.height, self.width), self.patch_size, self.shift, self.stride)

    def workload(self) -> Workload:
        n_gallery, n_probes, convert = self.n_gallery, self.n_probes, _PIXEL_KINDS[self.pixels]
        gallery, people, probes = orl_workload(self.width, self.height, max(n_gallery, n_probes))
        return Workload(
            convert(gallery[:n_gallery]), people[:n_gallery], convert(probes[:n_probes])
        )

    def job(self, workload: Workload, n_threads: int) -> Job:
        """Return a job that fits and scores, with its kernels already loaded."""
        gallery, people, probes = workload
        model = MacropixelClassifier(
            self.patch_size, self.shift, self.stride, weights=None, n_jobs=n_threads
        )
        model.fit(gallery[:1], people[:1]).predict(probes[:1])
        return lambda: model.fit(gallery, people).decision_function(probes)


_QUICK = _Setup(n_gallery=20, n_probes=8)
_MATCHING = (
    *(_Setup(pixels=kind) for kind in _PIXEL_KINDS),
    _Setup(64, 64, n_probes=100),
    _Setup(64, 64, "other floats", n_probes=100),
    _Setup(37, 45, n_gallery=190, n_probes=150),
    _Setup(19, 23),
    _Setup(92, 112, n_gallery=80, n_probes=80),
    _Setup(n_gallery=30, n_probes=135),
    _Setup(n_gallery=2000, n_probes=64),
    _Setup(n_probes=1),
    *(_Setup(stride=stride) for stride in (2, 4)),
    *(_Setup(patch_size=size) for size in (3, 5, 6, 7, 8)),
    *(_Setup(shift=shift) for shift in (1, 3)),
    _Setup(patch_size=3, shift=1, stride=4),
    _Setup(patch_size=8, shift=3, stride=4, pixels="other floats"),
)
_FUSED = _Setup(), _Setup(n_gallery=30, n_probes=135), _Setup(64, 64, n_probes=40), _Setup(16, 16)


def voting_peer(name: str, job: Job) -> Peer:
    """Return a peer whose job is to count unweighted votes."""
    # Where two cosines are equal but for rounding, we share the vote and the peers pick one.
    return Peer(name, job, 0.98, lambda ours, votes: np.minimum(ours, votes).sum() / votes.sum())


def time_matching(runner: Runner) -> Iterator[Measurement]:
    """Time unweighted matching beside other libraries' nearest-neighbour searches."""
    small = [dataclasses.replace(_QUICK, pixels=kind) for kind in _PIXEL_KINDS]
    searches = list(available_searches().items())
    for setup in runner.track(small if runner.quick else _MATCHING):
        workload = setup.workload()
        ours = setup.job(workload, runner.n_threads)
        for name, search in searches:
            theirs = functools.partial(count_votes, *workload, setup.grid, search, runner.n_threads)
            yield runner.measure(Case(str(setup), ours, voting_peer(name, theirs), Rounds(5)))[0]
        # The slower searches are timed once, to show that they are slower.
        del searches[1:]


def time_fused(runner: Runner) -> Iterator[Measurement]:
    """Time the fused classifier's predict beside the plain one's."""
    for setup in runner.track([_QUICK] if runner.quick else _FUSED):
        gallery, people, probes = setup.workload()
        fused, plain = (
            functools.partial(kind(n_jobs=runner.n_threads).fit(gallery, people).predict, probes)
            for kind in (FusedMacropixelClassifier, MacropixelClassifier)
        )
        case = Case(f"Fused predict, {setup}", fused, Peer("macropixel", plain), Rounds(5))
        row, _ = runner.measure(case)
        assert row.speedup
        row.note = f"costs {1 / row.speedup:.1f} times the method of Li's thesis."
        yield row


def time_threads(runner: Runner) -> Iterator[Measurement]:
    """Time all the threads beside one."""
    for setup in runner.track([_QUICK] if runner.quick else [_Setup(), _Setup(64, 64)]):
        workload = setup.workload()
        ours, serial = (setup.job(workload, n_threads) for n_threads in (runner.n_threads, 1))
        yield runner.measure(Case(str(setup), ours, Peer("one thread", serial, 1), Rounds(15)))[0]


def time_splits(runner: Runner) -> list[Measurement]:
    """Time a table of splits that share their comparisons, beside a fit for each."""
    images, labels = load_orl(image_shape=(12, 12) if runner.quick else (32, 32), return_X_y=True)
    by_size = make_splits(labels, splits=1 if runner.quick else 50)
    splits = [split for group in by_size.values() for split in group]
    model = MacropixelClassifier(weights=None, n_jobs=runner.n_threads)
    model.predict_splits(images, labels, splits[:1])

    def refit() -> list[NDArray[np.intp]]:
        return [
            clone(model).fit(images[gallery], labels[gallery]).predict(images[probes])
            for gallery, probes in runner.track(splits)
        ]

    ours = functools.partial(model.predict_splits, images, labels, splits)
    peer = Peer("refit per split", refit, 1, lambda a, b: np.concatenate(a) == np.concatenate(b))
    title = f"ORL, {len(splits)} unweighted splits"
    return runner.measure_all([Case(title, ours, peer, Rounds(1))])


def time_one_location(runner: Runner) -> Iterator[Measurement]:
    """Time what Li's thesis does: one location of PIE."""
    setup = _QUICK if runner.quick else _Setup(n_gallery=PIE_GALLERY, n_probes=PIE_PROBES)
    workload = setup.workload()._replace(people=np.arange(setup.n_gallery) % PIE_PEOPLE)
    traced = functools.partial(trace_memory, setup.job(workload, runner.n_threads))
    runner.progress("Timing a PIE-sized run", 0)
    row, (peak_megabytes,) = runner.measure(Case("One location", traced, rounds=Rounds(1)))
    comparisons = setup.n_gallery * setup.n_probes * setup.grid.n_shifts
    row.note = (
        f"{comparisons:.1e} comparisons, timed as 1/{setup.grid.n_locations} of a "
        f"{setup.n_gallery} x {setup.n_probes} run that took {row.seconds:.1f} s and allocated "
        f"{peak_megabytes:.0f} MB. For 6.0e+08 Li's thesis reports 17 s on a CPU and 0.58 s on a "
        "GPU."
    )
    row.seconds /= setup.grid.n_locations
    yield row
