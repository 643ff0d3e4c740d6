"""Each method's features as the users of other libraries would write them."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pywt
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin
from sklearn.neighbors import kneighbors_graph

from mpxface._utils.opencv import import_opencv
from mpxface.features._patches import FACE_PARTS

type Array = NDArray[Any]

_NEIGHBOURS = ((0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0))


def flatten(images: Array) -> Array:
    """Make a row of each image."""
    return images.reshape(len(images), -1)


def opencv_thumbnails(images: Array) -> Array:
    """Shrink each image to 8x10."""
    cv2 = import_opencv()
    return np.array([cv2.resize(i, (8, 10), interpolation=cv2.INTER_AREA).ravel() for i in images])


def skimage_patterns(images: Array) -> list[Array]:
    """Return the local binary patterns of radius 1."""
    from skimage.feature import local_binary_pattern

    return [local_binary_pattern(image, 8, 1) for image in images]


def numpy_patterns(images: Array, radii: tuple[int, ...] = (1, 2)) -> Array:
    """Return (n_images, n_radii, height, width) local binary patterns."""
    _, height, width = images.shape
    codes = np.zeros((len(radii), *images.shape), np.uint8)
    for own, r in zip(codes, radii, strict=True):
        padded = np.pad(images, [(0, 0), (r, r), (r, r)], "edge")
        for bit, (y, x) in enumerate(_NEIGHBOURS):
            is_darker = padded[:, y * r :, x * r :][:, :height, :width] <= images
            own |= is_darker.view(np.uint8) << bit
    return codes.swapaxes(0, 1)


def block_wavelet(images: Array) -> Array:
    """Transform all 5x5 blocks at once, leaving out any remainder at the edges."""
    n_images, n_rows, n_columns = len(images), images.shape[1] // 5, images.shape[2] // 5
    blocks = images[:, : 5 * n_rows, : 5 * n_columns].reshape(n_images, n_rows, 5, n_columns, 5)
    blocks = blocks.astype(np.float32)
    for axis in (2, 4):
        blocks = pywt.dwt(blocks, "rbio2.8", axis=axis)[0]
    return blocks.reshape(n_images, -1, blocks[0, 0, 0].size)


def gabor_magnitudes(images: Array, bank: list[list[Array]]) -> Array:
    """Filter with `gabor_bank`, and standardise every fourth pixel's magnitudes."""
    cv2 = import_opencv()
    magnitudes = (
        cv2.magnitude(*(cv2.filter2D(image, cv2.CV_32F, part) for part in pair))
        for image, pair in itertools.product(images, bank)
    )
    sizes = np.array([each[::4, ::4].ravel() for each in magnitudes])
    sizes -= sizes.mean(axis=1, keepdims=True)
    return (sizes / (sizes.std(axis=1, keepdims=True) + 1e-9)).reshape(len(images), -1)


def gabor_bank() -> list[list[Array]]:
    """Return the even and odd filters of five scales and eight orientations."""
    cv2 = import_opencv()
    return [
        [
            cv2.getGaborKernel(
                (2 * int(3 * size) + 1,) * 2, size, angle, size, 1, phase, cv2.CV_32F
            )
            for phase in (0, np.pi / 2)
        ]
        for size in 4 * 2 ** (np.arange(5) / 2)
        for angle in np.arange(8) * np.pi / 8
    ]


def opencv_hog(images: Array) -> list[Array]:
    """Describe the pixels that fill 20x20 whole cells, in blocks of 4x4 cells of 12 bins."""
    cell = images.shape[2] // 20, images.shape[1] // 20
    block, (width, height) = (4 * cell[0], 4 * cell[1]), (20 * cell[0], 20 * cell[1])
    describer = import_opencv().HOGDescriptor((width, height), block, block, cell, 12)
    return [describer.compute(np.ascontiguousarray(image)) for image in images[:, :height, :width]]


def _hog_blocks(images: Array) -> Array:
    return np.reshape(opencv_hog(images), (len(images), 25, 16, 12))


def dense_sift(images: Array) -> Array:
    """Describe 5x5 upright windows of the images at 96x96."""
    cv2, side, cell_size = import_opencv(), 96, 12
    centres, sift = [cell_size * n - 0.5 for n in range(2, 7)], cv2.SIFT_create()
    # OpenCV's cells are one and a half times a keypoint's size.
    grid = [cv2.KeyPoint(x, y, cell_size / 1.5, 0) for y, x in itertools.product(centres, centres)]
    return np.sqrt([sift.compute(cv2.resize(i, (side, side)), grid)[1].ravel() for i in images])


def patch_sift(images: Array, side: int) -> Array:
    """Enlarge and filter the eyes, nose and mouth, and give each one descriptor."""
    cv2 = import_opencv()
    boxes = np.rint(np.multiply(FACE_PARTS, np.tile(images.shape[:0:-1], 2))).astype(int)
    sift = cv2.SIFT_create(sigma=3)
    centres = [cv2.KeyPoint(side * (n + 0.5), side / 2, side / 6, 0) for n in range(len(boxes))]

    def describe(image: Array) -> Array:
        joined = np.hstack([cv2.resize(image[t:b, x:r], (side, side)) for x, t, r, b in boxes])
        return sift.compute(cv2.ximgproc.guidedFilter(joined, joined, 2, 650), centres)[1].ravel()

    return np.array(list(map(describe, images)))


def train_minisom(start: Array, samples: Array) -> Array:
    """Return a square map's nodes after one step on each sample."""
    from minisom import MiniSom

    som = MiniSom(*start.shape, sigma=len(start) / 2, learning_rate=0.5)
    som.get_weights()[:] = start
    som.train(samples.astype(float), len(samples))
    return som.get_weights()


class WinnerTakeAll(TransformerMixin, BaseEstimator):
    """The sparse code, a bit plane at a time."""

    def fit(self, X: Array, y: object = None) -> Self:
        """Draw the wiring."""
        orders = [np.random.default_rng(seed).permutation(X.shape[1]) for seed in (0, 1)]
        self.wiring_ = np.resize(orders, (5, 3, 2 * X.shape[1] // 15))
        return self

    def transform(self, X: Array) -> Array:
        """Code rows of bytes."""
        wired, out = X.take(self.wiring_, axis=1), np.zeros((len(X), *self.wiring_.shape[1:]), "u1")
        for plane in range(8):
            counts = (wired >> plane & 1).sum(axis=1, dtype=np.uint8)
            out |= (counts == counts.max(axis=1, keepdims=True)).view(np.uint8) << plane
        return flatten(out)


@dataclass(eq=False)
class MapCodes(TransformerMixin, BaseEstimator):
    """MiniSom on 5x5 windows: their nodes' brightness, or histograms of them in 4x3 cells."""

    side: int
    step: int
    n_steps: int
    counts: bool

    def fit(self, X: Array, y: object = None) -> Self:
        """Train the map."""
        samples, random = self._windows(X).reshape(-1, 25), np.random.default_rng(0)
        start = random.choice(samples, (self.side, self.side))
        nodes = train_minisom(start, random.choice(samples, self.n_steps))
        self.nodes_ = nodes.reshape(-1, 25).astype(np.float32)
        return self

    def transform(self, X: Array) -> Array:
        """Code each image."""
        windows = self._windows(X)
        winners = pairwise_distances_argmin(windows.reshape(-1, 25), self.nodes_)
        winners = winners.reshape(len(X), -1)
        if not self.counts:
            return self.nodes_.mean(axis=1)[winners]
        rows, columns = np.indices(windows.shape[1:3]).reshape(2, -1)
        cells = rows * 4 // windows.shape[1] * 3 + columns * 3 // windows.shape[2]
        bins = winners + len(self.nodes_) * cells
        return np.sqrt([np.bincount(own, minlength=12 * len(self.nodes_)) for own in bins])

    def _windows(self, images: Array) -> Array:
        padded = np.pad(images, [(0, 0), (2, 2), (2, 2)], "edge").astype(np.float32)
        windows = sliding_window_view(padded, (5, 5), axis=(1, 2))[:, :: self.step, :: self.step]
        windows = windows.reshape(*windows.shape[:3], 25)
        if self.counts:
            windows = windows - windows.mean(axis=3, keepdims=True)
            windows /= np.sqrt(np.square(windows).mean(axis=3, keepdims=True) + 100)
        return windows


def _earth_movers(histograms: Array) -> Array:
    """Make our own two passes round the bins on all pairs at once: far faster than cv2.EMD."""
    surpluses = histograms.T[:, :, None] - histograms.T[:, None]
    spare = lack = total = np.zeros_like(surpluses[0])
    for turn, surplus in enumerate([*surpluses, *surpluses]):
        spare, lack = np.maximum(surplus + lack, 0), np.minimum(surplus + spare, 0)
        total = total + spare - lack if turn >= len(surpluses) else total
    return total + np.abs(surpluses.sum(axis=0))


@dataclass(eq=False)
class GraphProjection(TransformerMixin, BaseEstimator):
    """LPP by PCA and a generalised eigenproblem, on a "euclidean", "emd" or "block-emd" graph."""

    graph: str

    def fit(self, X: Array, y: object = None) -> Self:
        """Find the axes."""
        rows = self._features(X)
        if self.graph == "euclidean":
            graphs = [kneighbors_graph(rows, 5)]
        else:
            by_block = list(map(_earth_movers, _hog_blocks(X).sum(axis=2).swapaxes(0, 1)))
            distances = by_block if self.graph == "block-emd" else [sum(by_block)]
            graphs = [kneighbors_graph(each, 5, metric="precomputed") for each in distances]
        joins = sum(graph.maximum(graph.T) for graph in graphs)
        pca = PCA(min(len(rows) - 1, rows.shape[1]))
        scores = pca.fit_transform(rows)
        spread = scores.T @ (sparse.diags_array(joins @ np.ones(len(rows))) @ scores)
        axes = linalg.eigh(scores.T @ (joins @ scores), spread)[1].T @ pca.components_
        self.mean_, self.axes_ = pca.mean_, axes / np.linalg.norm(axes, axis=1, keepdims=True)
        return self

    def transform(self, X: Array) -> Array:
        """Project each image."""
        return (self._features(X) - self.mean_) @ self.axes_.T

    def _features(self, images: Array) -> Array:
        return flatten(_hog_blocks(images) if self.graph == "block-emd" else images).astype(float)
