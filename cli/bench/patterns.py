"""Time binary patterns, Shepard's similarity and the filters beside other libraries'."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads
from mpxface._estimators.binary_patterns import LBPHistogramClassifier
from mpxface._utils.progress import ProgressCallback
from mpxface.features import BlockWavelet, GaborBank, LocalBinaryPattern
from mpxface.metrics import pairwise_shepard

from .duels import Duel, embedded_task, fit_and_predict, has_peer, run_duels
from .plain_classifiers import shepard
from .plain_features import block_wavelet, gabor_bank, gabor_magnitudes
from .rivals import OpenCVRecogniser
from .timing import Measurement


def time_patterns(
    n_jobs: int | None, quick: bool, report: ProgressCallback
) -> Iterator[Measurement]:
    """Time the steps of the sparse binary paper, and LBP histograms as a whole."""
    n_threads, duels = count_threads(n_jobs or 1), []
    for width, height, n_images in (
        [(30, 40, 10)] if quick else [(10, 12, 1000), (30, 40, 200), (92, 112, 200)]
    ):
        gallery, people, probes = embedded_task(width, height, n_images)
        case = f"{width}x{height}, {n_images} images"
        if has_peer("skimage", "scikit-image"):
            duels.append(_patterns(f"LBP, {case}", gallery, n_threads))
        codes = [LocalBinaryPattern((1, 2)).fit_transform(each) for each in (gallery, probes)]
        title = f"Shepard, {n_images} x {n_images} dense codes of {codes[0][0].size:,} bytes"
        duels.append(_shepard(title, codes[0], codes[1], n_threads))
        if width == 30:
            duels.append(
                _shepard(
                    f"Shepard on floats, {case} each side", gallery / 99, probes / 99, n_threads
                )
            )
            duels.append(_wavelet(f"Block wavelet, {case}", gallery, n_threads))
            duels.append(
                _gabor(f"Gabor bank, {width}x{height}, 10 images", gallery[:10], n_threads)
            )
        for cells in (4, 8) if width >= 30 else ():
            ours = LBPHistogramClassifier(cells, n_jobs=n_threads)
            theirs = OpenCVRecogniser("LBPH", {"grid_x": cells, "grid_y": cells}, n_threads)
            runs = (fit_and_predict(model, gallery, people, probes) for model in (ours, theirs))
            title = f"LBP histograms, {cells}x{cells} cells, {case} each side"
            duels.append(Duel(title, "OpenCV's LBPH", next(runs), next(runs), truth=people))
    return run_duels("patterns", duels, n_threads, report)


def _patterns(case: str, images: NDArray[np.uint8], n_threads: int) -> Duel:
    from skimage.feature import local_binary_pattern

    def agree(ours: NDArray[np.uint8], theirs: Any) -> NDArray[np.bool_]:
        """Compare the four neighbours that both have: its others lie on a circle."""
        ours, theirs = ours[:, 1:-1, 1:-1], np.array(theirs, np.uint8)[:, 1:-1, 1:-1]
        return np.array([ours >> (3 - bit) % 8 & 1 == theirs >> bit & 1 for bit in (0, 2, 4, 6)])

    # It marks the neighbours that are no darker.
    negatives, coder = 255 - images, LocalBinaryPattern(n_jobs=n_threads).fit(images)
    return Duel(
        case,
        "scikit-image",
        functools.partial(coder.transform, images),
        lambda: [local_binary_pattern(image, 8, 1) for image in negatives],
        1,
        agree,
    )


def _shepard(case: str, gallery: NDArray[Any], probes: NDArray[Any], n_threads: int) -> Duel:
    gallery, probes = gallery.reshape(len(gallery), -1), probes.reshape(len(probes), -1)

    numpy = functools.partial(shepard, probes, gallery)
    ours = functools.partial(pairwise_shepard, probes, gallery, n_jobs=n_threads)
    return Duel(case, "NumPy", ours, numpy, 1, functools.partial(np.isclose, atol=1e-3))


def _wavelet(case: str, images: NDArray[np.uint8], n_threads: int) -> Duel:
    theirs = functools.partial(block_wavelet, images)
    ours = functools.partial(BlockWavelet(n_jobs=n_threads).fit(images).transform, images)
    return Duel(case, "PyWavelets", ours, theirs, 1, np.isclose)


def _gabor(case: str, images: NDArray[np.uint8], n_threads: int) -> Duel:
    opencv = functools.partial(gabor_magnitudes, images, gabor_bank())
    ours = functools.partial(GaborBank(n_jobs=n_threads).fit(images).transform, images)
    return Duel(case, "OpenCV's filter2D", ours, opencv)
