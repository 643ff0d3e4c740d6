"""The suites that time what `methods` cannot show: single steps, and OpenCV's own recognisers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from mpxface import EigenfaceClassifier, FisherfaceClassifier
from mpxface._utils.typing import Classifier
from mpxface.datasets import load_orl
from mpxface.features import HOG, DenseSIFT, LocalBinaryPattern, PooledHOG
from mpxface.features._som import train_nodes
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard

from ..inputs import orl_workload
from ..peers import features, has_peer
from ..peers.classifiers import shepard
from ..peers.opencv import OpenCVRecogniser, prepare_opencv_emd
from ..timing import Measurement, Peer, Runner


def time_som(runner: Runner) -> Iterator[Measurement]:
    """Train a map from the same start, samples and schedule, and compare the winners afterwards."""
    if not has_peer("minisom", "minisom"):
        return
    side, n_steps = (8, 500) if runner.quick else (12, 50_000)
    windows = sliding_window_view(load_orl().images, (5, 5), axis=(1, 2))[:, ::4, ::4]
    samples = np.random.default_rng(0).choice(windows.reshape(-1, 25), n_steps).astype(np.float32)
    start = samples[-side * side :].reshape(side, side, -1)

    def train() -> NDArray[np.float32]:
        decay = 1 / (1 + 2 * np.arange(n_steps) / n_steps)
        return train_nodes(start, samples, np.arange(n_steps), decay / 2, decay * side / 2)

    def winners(nodes: NDArray[np.floating]) -> NDArray[np.intp]:
        return np.square(samples[:20, None] - nodes.reshape(-1, 25)).sum(axis=2).argmin(axis=1)

    theirs = partial(features.train_minisom, start, samples)
    peer = Peer("MiniSom", theirs, 0.9, lambda a, b: winners(a) == winners(b))
    yield runner.measure(f"Train {side}x{side} nodes, {n_steps:,} steps", train, peer)


def time_subspaces(runner: Runner) -> Iterator[Measurement]:
    """Time fitting and predicting with Eigenfaces and Fisherfaces, beside OpenCV's."""
    width, height, n_images = (16, 16, 20) if runner.quick else (92, 112, 200)
    gallery, people, probes = orl_workload(width, height, n_images, n_images)

    def run(model: Classifier) -> NDArray[np.intp]:
        return clone(model).fit(gallery, people).predict(probes)

    # Only Eigenfaces is the same method on both sides.
    for kind, ours, required in (
        ("Eigen", EigenfaceClassifier(n_jobs=runner.n_threads), 0.99),
        ("Fisher", FisherfaceClassifier(n_jobs=runner.n_threads), None),
    ):
        title = f"{kind}faces, {width}x{height}, {n_images} x {n_images}"
        theirs = partial(run, OpenCVRecogniser(kind, None, runner.n_threads))
        yield runner.measure(title, partial(run, ours), Peer("OpenCV", theirs, required))


def time_patterns(runner: Runner) -> Iterator[Measurement]:
    """Time local binary patterns and Shepard's similarity."""
    n_images = 10 if runner.quick else 200
    gallery, _, probes = orl_workload(30, 40, n_images, n_images)
    if has_peer("skimage", "scikit-image"):
        ours = partial(LocalBinaryPattern(n_jobs=runner.n_threads).fit(gallery).transform, gallery)
        # It marks the neighbours that are no darker, so it is given the negatives.
        peer = Peer(
            "scikit-image", partial(features.skimage_patterns, 255 - gallery), 1, _same_bits
        )
        yield runner.measure(f"LBP, 30x40, {n_images} images", ours, peer)

    codes = [LocalBinaryPattern((1, 2)).fit_transform(each) for each in (probes, gallery)]
    for kind, stacks in ("2,400 bytes", codes), ("1,200 floats", [probes / 99, gallery / 99]):
        rows = [features.flatten(stack) for stack in stacks]
        ours = partial(pairwise_shepard, *rows, n_jobs=runner.n_threads)
        peer = Peer("NumPy", partial(shepard, *rows), 1, partial(np.isclose, atol=1e-3))
        yield runner.measure(f"Shepard, {n_images} x {n_images} rows of {kind}", ours, peer)


def _same_bits(ours: NDArray[np.uint8], theirs: ArrayLike) -> NDArray[np.bool_]:
    """Compare the four neighbours that both have: scikit-image's others lie on a circle."""
    ours, theirs = ours[:, 1:-1, 1:-1], np.array(theirs, np.uint8)[:, 1:-1, 1:-1]
    return np.array([ours >> (3 - bit) % 8 & 1 == theirs >> bit & 1 for bit in (0, 2, 4, 6)])


def time_emd(runner: Runner) -> Iterator[Measurement]:
    """Time the Earth Mover's Distance and HOG."""
    n_images = 10 if runner.quick else 200
    gallery, _, probes = orl_workload(60, 60, n_images, n_images)
    pooled = [PooledHOG().fit_transform(each) for each in (gallery, probes)]
    histograms = [each.reshape(-1, 25, 12).astype(np.float32) for each in pooled]
    ours = partial(pairwise_emd_hat, *histograms, n_jobs=runner.n_threads)
    peer = Peer("OpenCV", prepare_opencv_emd(*histograms), 1, partial(np.isclose, atol=0.01))
    yield runner.measure(f"EMD, {25 * n_images**2:,} pairs of 12 bins, float32", ours, peer)

    ours = partial(HOG(n_jobs=runner.n_threads).fit(gallery).transform, gallery)
    # It has the same cells and bins, but votes and normalises a little differently.
    peer = Peer("OpenCV", partial(features.opencv_hog, gallery))
    yield runner.measure(f"HOG, 60x60, {n_images} images", ours, peer)


def time_dense_sift(runner: Runner) -> Iterator[Measurement]:
    """Describe the same grid of upright windows on both sides."""
    images = orl_workload(96, 96, 5 if runner.quick else 200).gallery
    ours = partial(DenseSIFT(8, 12, n_jobs=runner.n_threads).fit(images).transform, images)
    peer = Peer("OpenCV", partial(features.dense_sift, images))
    yield runner.measure(f"Dense SIFT, 96x96, 25 windows, {len(images)} images", ours, peer)
