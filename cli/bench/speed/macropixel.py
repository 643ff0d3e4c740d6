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

from ..inputs import Workload, orl_workload
from ..peers.macropixel import NumPyMacropixels
from ..timing import Job, Measurement, Peer, Rounds, Runner

_PIXEL_KINDS: dict[str, Callable[[NDArray[np.uint8]], NDArray[Any]]] = {
    "uint8": lambda images: images,
    "8-bit as float64 0..1": lambda images: images / 255,
    "other floats": lambda images: images + np.random.default_rng(0).random(images.shape),
}


@dataclasses.dataclass(frozen=True)
class Setup:
    """The inputs and parameters of an unweighted fit and predict."""

    width: int = 32
    height: int = 32
    pixels: str = "uint8"
    patch_size: int = 4
    shift: int = 2
    stride: int = 1
    n_gallery: int = 200
    n_probes: int = 200
    n_people: int | None = None

    def __str__(self) -> str:
        changed = [
            f"{name}={getattr(self, name)}"
            for name in ("patch_size", "shift", "stride")
            if getattr(self, name) != getattr(Setup, name)
        ]
        counts = f"{self.n_gallery} x {self.n_probes}"
        return ", ".join([f"{self.width}x{self.height} {self.pixels}", counts, *changed])

    def workload(self) -> Workload:
        """Return the images. With `n_people`, that many take turns in the gallery."""
        n_gallery, n_probes = self.n_gallery, self.n_probes
        gallery, people, probes = orl_workload(self.width, self.height, n_gallery, n_probes)
        if self.n_people:
            people = np.arange(n_gallery) % self.n_people
        convert = _PIXEL_KINDS[self.pixels]
        return Workload(convert(gallery), people, convert(probes))

    def job(self, n_threads: int, kind: type = MacropixelClassifier) -> Job:
        """Return a job that fits and scores, with any kernels already loaded."""
        gallery, people, probes = self.workload()
        model = kind(self.patch_size, self.shift, self.stride, weights=None, n_jobs=n_threads)
        model.fit(gallery[:1], people[:1]).predict(probes[:1])
        return lambda: model.fit(gallery, people).decision_function(probes)


#: Li's thesis times PIE, with 130 gallery images of each of its 68 people.
PIE = Setup(n_gallery=8840, n_probes=2714, n_people=68)
_QUICK = Setup(n_gallery=20, n_probes=8)
_MATCHING = (
    *(Setup(pixels=kind) for kind in _PIXEL_KINDS),
    Setup(64, 64, n_probes=100),
    Setup(64, 64, "other floats", n_probes=100),
    Setup(37, 45, n_gallery=190, n_probes=150),
    Setup(19, 23),
    Setup(92, 112, n_gallery=80, n_probes=80),
    Setup(n_gallery=30, n_probes=135),
    Setup(n_gallery=2000, n_probes=64),
    Setup(n_probes=1),
    *(Setup(stride=stride) for stride in (2, 4)),
    *(Setup(patch_size=size) for size in (3, 5, 6, 7, 8)),
    *(Setup(shift=shift) for shift in (1, 3)),
    Setup(patch_size=3, shift=1, stride=4),
    Setup(patch_size=8, shift=3, stride=4, pixels="other floats"),
)
_FUSED = Setup(), Setup(n_gallery=30, n_probes=135), Setup(64, 64, n_probes=40), Setup(16, 16)


def time_matching(runner: Runner) -> Iterator[Measurement]:
    """Time unweighted matching beside NumPy's."""
    small = [dataclasses.replace(_QUICK, pixels=kind) for kind in _PIXEL_KINDS]
    for setup in runner.track(small if runner.quick else _MATCHING):
        peer = voting_peer("NumPy matmul + argmax", setup.job(runner.n_threads, NumPyMacropixels))
        yield runner.measure(str(setup), setup.job(runner.n_threads), peer, Rounds(5))


def voting_peer(name: str, job: Job) -> Peer:
    """Return a peer whose job counts unweighted votes."""
    # Where two cosines are equal but for rounding, we share the vote and the peer picks one.
    return Peer(name, job, 0.98, lambda ours, theirs: np.minimum(ours, theirs).sum() / theirs.sum())


def time_fused(runner: Runner) -> Iterator[Measurement]:
    """Time the fused classifier's predict beside the plain one's."""
    for setup in runner.track([_QUICK] if runner.quick else _FUSED):
        gallery, people, probes = setup.workload()
        fused, plain = (
            functools.partial(kind(n_jobs=runner.n_threads).fit(gallery, people).predict, probes)
            for kind in (FusedMacropixelClassifier, MacropixelClassifier)
        )
        row = runner.measure(f"Fused predict, {setup}", fused, Peer("macropixel", plain), Rounds(5))
        assert row.speedup
        row.note = f"costs {1 / row.speedup:.1f} times the method of Li's thesis."
        yield row


def time_threads(runner: Runner) -> Iterator[Measurement]:
    """Time all the threads beside one."""
    for setup in runner.track([_QUICK] if runner.quick else [Setup(), Setup(64, 64)]):
        peer = Peer("one thread", setup.job(1), 1)
        yield runner.measure(str(setup), setup.job(runner.n_threads), peer, Rounds(15))


def time_splits(runner: Runner) -> Iterator[Measurement]:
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
    yield runner.measure(f"ORL, {len(splits)} unweighted splits", ours, peer, Rounds(1))


def time_one_location(runner: Runner) -> Iterator[Measurement]:
    """Time what Li's thesis does: one location of PIE."""
    setup = _QUICK if runner.quick else PIE
    grid = Grid.checked((setup.height, setup.width), setup.patch_size, setup.shift, setup.stride)
    row = runner.measure("One location", setup.job(runner.n_threads), rounds=Rounds(1))
    row.note = (
        f"{setup.n_gallery * setup.n_probes * grid.n_shifts:.1e} comparisons, timed as "
        f"1/{grid.n_locations} of a {setup.n_gallery} x {setup.n_probes} run that took "
        f"{row.seconds:.1f} s. For 6.0e+08 Li's thesis reports 17 s on a CPU and 0.58 s on a GPU."
    )
    row.seconds /= grid.n_locations
    yield row
