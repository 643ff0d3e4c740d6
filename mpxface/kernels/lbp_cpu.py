"""Local binary patterns, their histograms, and the sparse code that is made from them."""

import functools
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from mpxface.kernels.compiler import kernel
from mpxface.kernels.simd import copy
from mpxface.kernels.typing import In1D, In2D, In3D, KernelFunction, Out2D, Out4D

#: `win_groups` counts in seven bits.
MAX_WINDOW = 127

# Bit p of a code, in byte p of a word, so that one addition counts all eight planes.
_SPREAD = np.array([sum((code >> p & 1) << 8 * p for p in range(8)) for code in range(256)], "u8")
_TOP_BITS, _GATHER = np.uint64(0x8080808080808080), np.uint64(0x0002040810204081)
_SEVEN, _LAST_BYTE = np.uint64(7), np.uint64(56)


@functools.cache
def pattern_coder(dtype: np.dtype[Any]) -> KernelFunction:
    """Return the kernel for one type of pixel."""

    @kernel(dtype)
    def code_patterns(
        images: In3D[Any], radii: In1D[np.int64], table: In1D[np.uint8], codes: Out4D[np.uint8]
    ) -> None:
        """Fill (n_images, n_radii, height, width) with the codes of the images' middles.

        The images' edges are repeated as far as need be. Codes are looked up in `table`, unless it
        is empty.
        """
        _, _, n_rows, n_columns = codes.shape
        reach = 0
        for radius in radii:
            reach = max(reach, radius)
        width = n_columns + 2 * reach
        padded = np.empty((n_rows + 2 * reach) * width, images.dtype)
        # Coding the rows as one run, with the margins between them, keeps vectors full.
        run = np.empty(n_rows * width - 2 * reach, np.uint8)
        margin = (width - images.shape[2]) // 2
        for image in range(len(images)):
            if margin:
                _pad(images[image], margin, padded)
            for number, radius in enumerate(radii):
                corner = (reach - radius) * (width + 1)
                if margin:
                    _code_run(padded[corner:], radius, width, run)
                else:
                    _code_run(images[image].reshape(-1)[corner:], radius, width, run)
                if len(table):
                    for i in range(len(run)):
                        run[i] = table[run[i]]
                out = codes[image, number].reshape(-1)
                for y in range(n_rows):
                    copy(run, y * width, out, y * n_columns, n_columns)

    return code_patterns


@register_jitable
def _pad(image: NDArray[Any], margin: int, padded: NDArray[Any]) -> None:
    height, width = image.shape
    for y in range(height + 2 * margin):
        row, start = min(max(y - margin, 0), height - 1), y * (width + 2 * margin)
        copy(image, row * width, padded, start + margin, width)
        for x in range(np.uint64(start), np.uint64(start + margin)):
            padded[x] = image[row, 0]
            padded[x + np.uint64(margin + width)] = image[row, width - 1]


@register_jitable
def _code_run(above: NDArray[Any], radius: int, width: int, run: NDArray[np.uint8]) -> None:
    """Code consecutive pixels, given the top-left neighbour of the first."""
    level, below = above[radius * width :], above[2 * radius * width :]
    middle, right = np.uint64(radius), np.uint64(2 * radius)
    for i in range(np.uint64(len(run))):
        centre = level[i + middle]
        run[i] = (
            (above[i] <= centre)
            | (above[i + middle] <= centre) << 1
            | (above[i + right] <= centre) << 2
            | (level[i + right] <= centre) << 3
            | (below[i + right] <= centre) << 4
            | (below[i + middle] <= centre) << 5
            | (below[i] <= centre) << 6
            | (level[i] <= centre) << 7
        )


@kernel()
def count_codes(
    codes: In2D[np.uint8], first_bins: In1D[np.uint32], counts: Out2D[np.float32]
) -> None:
    """Count each flat image's codes, that of pixel i in bin `first_bins[i]` plus the code."""
    tally = np.empty(counts.shape[1], np.int32)
    for image in range(len(codes)):
        tally[:] = 0
        for i in range(len(first_bins)):
            tally[np.uint64(first_bins[i] + codes[image, i])] += 1
        for i in range(len(tally)):
            counts[image, i] = tally[i]


@kernel()
def win_groups(codes: In2D[np.uint8], wiring: In3D[np.uint32], out: Out2D[np.uint8]) -> None:
    """In each bit plane, set the bit of each cell that counts as many ones as any in its group.

    Parameters
    ----------
    codes : ndarray of shape (n_images, n_codes)
    wiring : ndarray of shape (n_groups, n_cells, window)
        The codes that each cell counts.
    out : ndarray of shape (n_images, n_groups * n_cells)
    """
    n_groups, n_cells, window = wiring.shape
    spread, counts = np.empty(codes.shape[1], np.uint64), np.empty(n_cells, np.uint64)
    for image in range(len(codes)):
        for i in range(len(spread)):
            spread[i] = _SPREAD[codes[image, i]]
        for group in range(n_groups):
            most = np.uint64(0)
            for cell in range(n_cells):
                count = np.uint64(0)
                for i in range(window):
                    count += spread[wiring[group, cell, i]]
                counts[cell] = count
                # A byte of this keeps its top bit where the count is at least the most so far.
                excess = (count | _TOP_BITS) - most
                ahead = excess & _TOP_BITS
                most += excess & (ahead - (ahead >> _SEVEN))
            for cell in range(n_cells):
                wins = ((counts[cell] | _TOP_BITS) - most) & _TOP_BITS
                out[image, group * n_cells + cell] = wins * _GATHER >> _LAST_BYTE
