"""Time Lenc and Král's methods and their parts beside other libraries'."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from mpxface._compute.threads import count_threads
from mpxface._estimators.subspace import EigenfaceClassifier, FisherfaceClassifier
from mpxface._utils.progress import ProgressCallback
from mpxface.classifiers import GaussianMixtureClassifier
from mpxface.datasets import load_orl
from mpxface.features import Resampler, SelfOrganizingMap
from mpxface.features._som import flat_nodes, train_nodes

from .duels import Duel, embedded_task, fit_and_predict, has_peer, run_duels
from .plain_classifiers import Mixtures
from .rivals import OpenCVRecogniser
from .timing import Measurement

# Width, height, and the images on each side.
_SUBSPACE_CASES = ((92, 112, 200), (32, 32, 80), (32, 32, 200), (24, 28, 1000))


def time_som(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    """Time training and searching a map, re-sampling, and the mixtures."""
    n_threads = count_threads(n_jobs or 1)
    images, labels = load_orl(return_X_y=True)
    images, labels = (images[:30], labels[:30]) if quick else (images, labels)
    windows = np.lib.stride_tricks.sliding_window_view(images, (5, 5), axis=(1, 2))[:, ::4, ::4]
    samples = windows.reshape(-1, 25).astype(np.float32)
    som = SelfOrganizingMap(n_jobs=n_threads).fit(samples)
    resampler = Resampler(n_jobs=n_threads).fit(images)

    def pillow() -> NDArray[np.uint8]:
        return np.array([Image.fromarray(i).resize((8, 10), Image.Resampling.BOX) for i in images])

    duels: list[Duel] = [
        *_training(samples, quick),
        Duel(
            f"Nearest of 12x12 nodes, {len(samples):,} windows",
            "scikit-learn's argmin",
            functools.partial(som.predict, samples),
            functools.partial(pairwise_distances_argmin, samples, flat_nodes(som)),
            0.999,
        ),
        # Pillow rounds after each axis, so its levels can be one off.
        Duel(
            f"Box to 8x10, {len(images)} images",
            "Pillow",
            functools.partial(resampler.transform, images),
            pillow,
        ),
        _mixtures(
            resampler.transform(images).reshape(len(images), -1).astype(float), labels, n_threads
        ),
    ]
    return run_duels("som", duels, n_threads, report)


def _training(samples: NDArray[np.float32], quick: bool) -> Iterator[Duel]:
    """Give both sides the same start, samples and schedule, and compare the winners afterwards."""
    if not has_peer("minisom", "minisom"):
        return
    from minisom import MiniSom

    n_steps = 500 if quick else 50_000
    drawn = samples[np.random.default_rng(0).integers(len(samples), size=n_steps)]

    def ours(start: NDArray[np.float32]) -> NDArray[np.intp]:
        decay = 1 / (1 + 2 * np.arange(n_steps) / n_steps)
        return winners(
            train_nodes(start, drawn, np.arange(n_steps), decay / 2, decay * len(start) / 2)
        )

    def theirs(start: NDArray[np.float32]) -> NDArray[np.intp]:
        peer = MiniSom(*start.shape, sigma=len(start) / 2, learning_rate=0.5)
        peer.get_weights()[:] = start
        peer.train(drawn.astype(float), n_steps)
        return winners(peer.get_weights())

    def winners(nodes: NDArray[Any]) -> NDArray[np.intp]:
        return np.square(drawn[:20, None] - nodes.reshape(-1, 25)).sum(axis=2).argmin(axis=1)

    for side in (8,) if quick else (8, 12, 25):
        start = drawn[-side * side :].reshape(side, side, -1)
        runs = functools.partial(ours, start), functools.partial(theirs, start)
        # On a large map, float32 settles some near tie the other way, and the runs part.
        agreement = 0.9 if side < 25 else None
        yield Duel(f"Train {side}x{side} nodes, {n_steps:,} steps", "MiniSom", *runs, agreement)


def _mixtures(features: NDArray[np.float64], labels: NDArray[Any], n_threads: int) -> Duel:
    gallery, people, probes = features[::2], labels[::2], features[1::2]

    theirs = fit_and_predict(Mixtures(), gallery, people, probes)
    model = GaussianMixtureClassifier(n_jobs=n_threads)
    ours = fit_and_predict(model, gallery, people, probes)
    return Duel(f"Mixtures, {len(gallery)} x {len(probes)}", "GaussianMixture", ours, theirs)


def time_subspaces(
    n_jobs: int | None, quick: bool, report: ProgressCallback
) -> Iterator[Measurement]:
    """Time fitting and predicting with Eigenfaces and Fisherfaces."""
    n_threads = count_threads(n_jobs or 1)
    duels: list[Duel] = []
    for width, height, n_images in [(16, 16, 20)] if quick else _SUBSPACE_CASES:
        stacks = gallery, people, probes = embedded_task(width, height, n_images)
        rows = gallery.reshape(n_images, -1), people, probes.reshape(n_images, -1)
        nearest = functools.partial(KNeighborsClassifier, 1, algorithm="brute")
        pca_first = [PCA()] if n_images < width * height else []
        lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.5)
        # Only Eigenfaces is the same method in all three libraries.
        for kind, estimator, steps, agreement in (
            ("Eigen", EigenfaceClassifier, [PCA(), nearest()], 0.99),
            ("Fisher", FisherfaceClassifier, [*pca_first, lda, nearest(metric="cosine")], None),
        ):
            case = f"{kind}faces, {width}x{height}, {n_images} x {n_images}"
            ours = fit_and_predict(estimator(n_jobs=n_threads), *stacks)
            for peer, model, inputs in (
                ("OpenCV", OpenCVRecogniser(kind, None, n_threads), stacks),
                ("scikit-learn", make_pipeline(*steps), rows),
            ):
                theirs = fit_and_predict(model, *inputs)
                duels.append(Duel(case, peer, ours, theirs, agreement))
    return run_duels("subspaces", duels, n_threads, report)
