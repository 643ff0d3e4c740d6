"""Histograms of oriented gradients, as Yu and others use them."""

import math
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.validation import ANY_SIZE_REMEDY, check_extent, check_integer, describe_shape
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageDescriptor, number_cells
from mpxface.kernels.hog_cpu import describe_gradients

_TASK_PIXELS = 2**18


@auto_init
class HOG(ImageDescriptor):
    """Histograms of unsigned gradient directions, in the cells of blocks that do not overlap.

    The image is cut into blocks, and each block into cells. A cell's histogram adds up the sizes of
    its gradients by direction, sharing each between the two nearest bins. Each block is then scaled
    to unit length. Gradients are centred differences, with the edge repeated. Yu and others' paper
    calls these features F3; see ``docs/emd-lpp.md``.

    Parameters
    ----------
    blocks : int or (int, int), default=5
        The rows and columns of blocks.
    cells : int or (int, int), default=4
        The rows and columns of cells in a block. A cell needs at least one pixel.
    n_bins : int, default=12
        At most 360. They go from rightwards through downwards to leftwards.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    output_shape_ : (int, int, int)
        The numbers of blocks, of histograms in a block, and of bins. An image's features can be
        reshaped to this.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    PooledHOG : One histogram for each block.
    DenseSIFT : Signed directions, in blocks that overlap.

    Examples
    --------
    >>> HOG().fit_transform(np.zeros((1, 40, 30))).shape
    (1, 4800)
    """

    blocks: int | tuple[int, int] = 5
    cells: int | tuple[int, int] = 4
    n_bins: int = 12
    _: KW_ONLY
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    _pools = False

    def _learn(self, levels: NDArray[Any]) -> int:
        blocks, cells = check_extent("blocks", self.blocks), check_extent("cells", self.cells)
        n_bins = check_integer("n_bins", self.n_bins, 2, 360)
        grid = (blocks[0] * cells[0], blocks[1] * cells[1])
        if np.greater(grid, self.image_shape_).any():
            raise InputError(
                f"Images {describe_shape(self.image_shape_)} are smaller than HOG's grid of cells, "
                f"{describe_shape(grid)}. Use fewer blocks or cells, {ANY_SIZE_REMEDY}."
            )
        block_by_block = np.arange(math.prod(grid)).reshape(*blocks, *cells).swapaxes(1, 2).ravel()
        self._cells = block_by_block[
            number_cells(grid, self.image_shape_, self.image_shape_, "pixels")
        ]
        self._n_cells = math.prod(cells)
        self.output_shape_ = math.prod(blocks), 1 if self._pools else self._n_cells, n_bins
        return math.prod(self.output_shape_)

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.float32]:
        features = np.empty((len(levels), *self.output_shape_), np.float32)

        def work(part: slice) -> None:
            padded = np.pad(levels[part], [(0, 0), (1, 1), (1, 1)], "edge").astype(np.float32, "C")
            describe_gradients(padded, self._cells, self._n_cells, features[part])

        run_in_slices(work, len(levels), _TASK_PIXELS // levels[0].size, count_threads(self.n_jobs))
        return features


class PooledHOG(HOG):
    """`HOG` with each block's cells added into one histogram.

    Yu and others' paper calls these features F2. The sums are not scaled again, so the histograms'
    totals differ, which `mpxface.metrics.pairwise_emd_hat` allows.

    Parameters
    ----------
    blocks, cells, n_bins, image_shape, n_jobs
        As in `HOG`.

    Attributes
    ----------
    output_shape_, image_shape_, n_features_in_
        As in `HOG`.

    See Also
    --------
    HOG : One histogram for each cell.

    Examples
    --------
    >>> PooledHOG().fit_transform(np.zeros((1, 40, 30))).shape
    (1, 300)
    """

    _pools = True
