"""Time binary patterns, Shepard's similarity and the filters beside other libraries'."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pywt
from numpy.typing import NDArray

from mpxface.benchmark.duels import Duel, embedded_task, fit_and_predict, has_peer, run_duels
from mpxface.benchmark.rivals import OpenCVRecogniser
from mpxface.benchmark.timing import Measurement
from mpxface.binary_patterns import LBPHistogramClassifier
from mpxface.features import BlockWavelet, GaborBank, LocalBinaryPattern
from mpxface.metrics import pairwise_shepard
from mpxface.opencv import import_opencv
from mpxface.parallel import count_threads
from mpxface.progress import ProgressCallback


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

    def numpy() -> NDArray[np.float32]:
        """Work in float32 and in place, on as many rows as stay in the cache."""
        rows, step = gallery.astype(np.float32), math.ceil(2**15 / gallery.shape[1])
        scores = np.empty((len(probes), len(rows)), np.float32)
        for start in range(0, len(rows), step):
            block = rows[start : start + step]
            terms = np.empty_like(block)
            for probe, out in zip(probes.astype(np.float32), scores, strict=True):
                # Beyond this, exp would meet slow subnormal numbers.
                np.minimum(np.abs(np.subtract(block, probe, out=terms), out=terms), 80, out=terms)
                np.exp(np.negative(terms, out=terms), out=terms).sum(
                    axis=1, out=out[start : start + step]
                )
        return scores

    ours = functools.partial(pairwise_shepard, probes, gallery, n_jobs=n_threads)
    return Duel(case, "NumPy", ours, numpy, 1, functools.partial(np.isclose, atol=1e-3))


def _wavelet(case: str, images: NDArray[np.uint8], n_threads: int) -> Duel:
    def all_blocks_at_once() -> NDArray[np.float32]:
        blocks = images.reshape(len(images), -1, 5, images.shape[2] // 5, 5).astype(np.float32)
        for axis in (2, 4):
            blocks = pywt.dwt(blocks, "rbio2.8", axis=axis)[0]
        return blocks.reshape(len(images), -1, blocks[0, 0, 0].size)

    ours = functools.partial(BlockWavelet(n_jobs=n_threads).fit(images).transform, images)
    return Duel(case, "PyWavelets", ours, all_blocks_at_once, 1, np.isclose)


def _gabor(case: str, images: NDArray[np.uint8], n_threads: int) -> Duel:
    cv2 = import_opencv()
    filters = [
        [
            cv2.getGaborKernel(
                (2 * int(3 * length) + 1,) * 2, length, angle, length, 1, phase, cv2.CV_32F
            )
            for phase in (0, np.pi / 2)
        ]
        for length in 4 * 2 ** (np.arange(5) / 2)
        for angle in np.arange(8) * np.pi / 8
    ]

    def opencv() -> list[Any]:
        return [
            cv2.magnitude(*(cv2.filter2D(image, cv2.CV_32F, part) for part in pair))[::4, ::4]
            for image in images
            for pair in filters
        ]

    ours = functools.partial(GaborBank(n_jobs=n_threads).fit(images).transform, images)
    return Duel(case, "OpenCV's filter2D", ours, opencv)
