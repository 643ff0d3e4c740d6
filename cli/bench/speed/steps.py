"""The suites that time single steps, or whole methods beside a peer that `methods` lacks."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.metrics import pairwise_distances_argmin as argmin

from mpxface import EigenfaceClassifier, FisherfaceClassifier
from mpxface._utils.typing import Classifier, Transformer
from mpxface.datasets import load_orl
from mpxface.features import (
    HOG,
    BlockWavelet,
    DenseSIFT,
    GaborBank,
    LocalBinaryPattern,
    PooledHOG,
    Resampler,
    SelfOrganizingMap,
)
from mpxface.features._som import flat_nodes, train_nodes
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard

from ..inputs import Workload, orl_workload
from ..peers import distances, features, has_peer
from ..peers.opencv import OpenCVRecogniser
from ..timing import Case, Job, Measurement, Peer, Runner

# Width, height, and the number of images on each side.
_SUBSPACE_SIZES = (92, 112, 200), (32, 32, 80), (32, 32, 200), (24, 28, 1000)
_PATTERN_SIZES = (10, 12, 1000), (30, 40, 200), (92, 112, 200)


def _transform(step: Transformer, images: NDArray[np.uint8], runner: Runner) -> Job:
    return partial(step.set_params(n_jobs=runner.n_threads).fit(images).transform, images)


def time_som(runner: Runner) -> list[Measurement]:
    """Time training and searching a map, and re-sampling."""
    images = load_orl().images[: 30 if runner.quick else None]
    windows = sliding_window_view(images, (5, 5), axis=(1, 2))[:, ::4, ::4]
    samples = windows.reshape(-1, 25).astype(np.float32)
    cases = list(_som_training(samples, runner.quick)) if has_peer("minisom", "minisom") else []

    som = SelfOrganizingMap(n_jobs=runner.n_threads).fit(samples)
    peer = Peer("scikit-learn's argmin", partial(argmin, samples, flat_nodes(som)), 0.999)
    title = f"Nearest of 12x12 nodes, {len(samples):,} windows"
    cases += [Case(title, partial(som.predict, samples), peer)]

    # Pillow rounds after each axis, so its levels can be one off.
    pillow = Peer("Pillow", partial(features.pillow_thumbnails, images))
    ours = _transform(Resampler(), images, runner)
    return runner.measure_all([*cases, Case(f"Box to 8x10, {len(images)} images", ours, pillow)])


def _som_training(samples: NDArray[np.float32], quick: bool) -> Iterator[Case]:
    """Give both sides the same start, samples and schedule, and compare the winners afterwards."""
    n_steps = 500 if quick else 50_000
    drawn = samples[np.random.default_rng(0).integers(len(samples), size=n_steps)]

    def train(start: NDArray[np.float32]) -> NDArray[np.float32]:
        decay = 1 / (1 + 2 * np.arange(n_steps) / n_steps)
        return train_nodes(start, drawn, np.arange(n_steps), decay / 2, decay * len(start) / 2)

    def winners(nodes: NDArray[np.floating]) -> NDArray[np.intp]:
        return np.square(drawn[:20, None] - nodes.reshape(-1, 25)).sum(axis=2).argmin(axis=1)

    for side in (8,) if quick else (8, 12, 25):
        start = drawn[-side * side :].reshape(side, side, -1)
        # On a large map, float32 settles some near tie the other way, and the runs diverge.
        required = 0.9 if side < 25 else None
        theirs = partial(features.train_minisom, start, drawn)
        peer = Peer("MiniSom", theirs, required, lambda a, b: winners(a) == winners(b))
        yield Case(f"Train {side}x{side} nodes, {n_steps:,} steps", partial(train, start), peer)


def time_subspaces(runner: Runner) -> list[Measurement]:
    """Time fitting and predicting with Eigenfaces and Fisherfaces, beside OpenCV's."""
    cases = []
    for width, height, n_images in [(16, 16, 20)] if runner.quick else _SUBSPACE_SIZES:
        run = partial(_fit_and_predict, orl_workload(width, height, n_images))
        # Only Eigenfaces is the same method on both sides.
        for kind, ours, required in (
            ("Eigen", EigenfaceClassifier(n_jobs=runner.n_threads), 0.99),
            ("Fisher", FisherfaceClassifier(n_jobs=runner.n_threads), None),
        ):
            title = f"{kind}faces, {width}x{height}, {n_images} x {n_images}"
            theirs = partial(run, OpenCVRecogniser(kind, None, runner.n_threads))
            cases += [Case(title, partial(run, ours), Peer("OpenCV", theirs, required))]
    return runner.measure_all(cases)


def _fit_and_predict(workload: Workload, model: Classifier) -> NDArray[np.intp]:
    return clone(model).fit(workload.gallery, workload.people).predict(workload.probes)


def time_patterns(runner: Runner) -> list[Measurement]:
    """Time local binary patterns, Shepard's similarity and the filters."""
    cases = []
    for width, height, n_images in [(30, 40, 10)] if runner.quick else _PATTERN_SIZES:
        gallery, _, probes = orl_workload(width, height, n_images)
        size = f"{width}x{height}, {n_images} images"
        if has_peer("skimage", "scikit-image"):
            # It marks the neighbours that are no darker, so it is given the negatives.
            theirs: Job = partial(features.skimage_patterns, 255 - gallery)
            ours = _transform(LocalBinaryPattern(), gallery, runner)
            cases += [Case(f"LBP, {size}", ours, Peer("scikit-image", theirs, 1, _same_bits))]
        codes = [LocalBinaryPattern((1, 2)).fit_transform(each) for each in (gallery, probes)]
        title = f"Shepard, {n_images} x {n_images} dense codes of {codes[0][0].size:,} bytes"
        cases += [_shepard(title, codes[0], codes[1], runner)]
        if width == 30:
            floats = gallery / 99, probes / 99
            cases += [_shepard(f"Shepard on floats, {size} each side", *floats, runner)]
            peer = Peer("PyWavelets", partial(features.block_wavelet, gallery), 1, np.isclose)
            ours = _transform(BlockWavelet(), gallery, runner)
            cases += [Case(f"Block wavelet, {size}", ours, peer)]
            theirs = partial(features.gabor_magnitudes, gallery[:10], features.gabor_bank())
            ours = _transform(GaborBank(), gallery[:10], runner)
            cases += [Case("Gabor bank, 30x40, 10 images", ours, Peer("OpenCV's filter2D", theirs))]
    return runner.measure_all(cases)


def _same_bits(ours: NDArray[np.uint8], theirs: ArrayLike) -> NDArray[np.bool_]:
    """Compare the four neighbours that both have: scikit-image's others lie on a circle."""
    ours, theirs = ours[:, 1:-1, 1:-1], np.array(theirs, np.uint8)[:, 1:-1, 1:-1]
    return np.array([ours >> (3 - bit) % 8 & 1 == theirs >> bit & 1 for bit in (0, 2, 4, 6)])


def _shepard(
    title: str, gallery: NDArray[np.number], probes: NDArray[np.number], runner: Runner
) -> Case:
    rows = features.flatten(probes), features.flatten(gallery)
    peer = Peer("NumPy", partial(distances.shepard, *rows), 1, partial(np.isclose, atol=1e-3))
    return Case(title, partial(pairwise_shepard, *rows, n_jobs=runner.n_threads), peer)


def time_emd(runner: Runner) -> list[Measurement]:
    """Time the Earth Mover's Distance and HOG."""
    n_images, cases = 10 if runner.quick else 200, []
    gallery, _, probes = orl_workload(60, 60, n_images)
    histograms = [PooledHOG().fit_transform(each).reshape(-1, 25, 12) for each in (gallery, probes)]
    for dtype in ("float32", "float64"):
        first, second = (each.astype(dtype) for each in histograms)
        ours: Job = partial(pairwise_emd_hat, first, second, n_jobs=runner.n_threads)
        theirs = distances.prepare_opencv_emd(first, second)
        peer = Peer("OpenCV", theirs, 1, partial(np.isclose, atol=0.01))
        cases += [Case(f"EMD, {25 * n_images**2:,} pairs of 12 bins, {dtype}", ours, peer)]

    # The peers have the same cells and bins, but vote and normalise a little differently.
    describers = {"OpenCV": features.opencv_hog}
    if has_peer("skimage", "scikit-image"):
        describers["scikit-image"] = features.skimage_hog
    for side in (40,) if runner.quick else (40, 60, 120):
        images = orl_workload(side, side, n_images).gallery
        title, ours = f"HOG, {side}x{side}, {n_images} images", _transform(HOG(), images, runner)
        for name, describe in describers.items():
            cases += [Case(title, ours, Peer(name, partial(describe, images)))]
    return runner.measure_all(cases)


def time_dense_sift(runner: Runner) -> Iterator[Measurement]:
    """Describe the same grid of upright windows on both sides."""
    n_images = 5 if runner.quick else 200
    for cells, cell_size in runner.track([(8, 8)] if runner.quick else [(8, 8), (8, 12), (12, 8)]):
        side = cells * cell_size
        images = orl_workload(side, side, n_images).gallery
        title = f"Dense SIFT, {side}x{side}, {(cells - 3) ** 2} windows, {n_images} images"
        ours = _transform(DenseSIFT(cells, cell_size), images, runner)
        peer = Peer("OpenCV", partial(features.dense_sift, images, cells, cell_size))
        yield runner.measure(Case(title, ours, peer))[0]
