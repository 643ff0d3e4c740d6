"""Sudhakaran and James's winner-take-all code."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from mpxface._compute.threads import count_threads, run_in_slices
from mpxface._utils.grey import as_bytes
from mpxface._utils.typing import Seed
from mpxface._utils.validation import check_choice, check_integer
from mpxface.base import auto_init
from mpxface.exceptions import InputError
from mpxface.features._base import ImageDescriptor
from mpxface.kernels import lbp_cpu

_TASK_WIRES = 2**20
# The side of the tiles that local wiring stays within.
_TILE = 4


@auto_init
class SparseCode(ImageDescriptor):
    """Turn an image of 8-bit codes into fewer bytes, through a fixed random wiring.

    Each output byte, or *cell*, is wired to `window` random codes, and the cells form groups. For
    each of the eight bits, a cell counts the codes that have that bit set. It sets its own bit if
    no cell of its group counts more: the winner takes all. See ``docs/sparse-binary.md``.

    Parameters
    ----------
    window : int, default=5
        The codes that a cell counts: the paper's W, at most 127.
    group_size : int, default=3
        The cells that compete: the paper's X.
    overlap : int, default=2
        How many cells each code is wired to: the paper's k, at most 64.
    wiring : {"global", "local"}, default="global"
        Draw a group's codes from anywhere, or from one neighbourhood, so that a scarf or a shadow
        spoils only the groups that lie under it.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of codes. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    wiring_ : ndarray of shape (n_groups, group_size, window)
        Indices into the flat image. Bytes from different wirings cannot be compared.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    LocalBinaryPattern : Makes the codes that this takes.

    Examples
    --------
    >>> SparseCode().fit_transform(np.zeros((1, 86, 64), np.uint8)).shape
    (1, 2199)
    """

    window: int = 5
    group_size: int = 3
    overlap: int = 2
    _: KW_ONLY
    wiring: str = "global"
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    _output_dtype = "uint8"

    def _read(self, images: NDArray[Any]) -> NDArray[np.uint8]:
        if (codes := as_bytes(images)) is None:
            raise InputError(
                "SparseCode takes whole numbers from 0 to 255. Put LocalBinaryPattern before it."
            )
        return codes

    def _learn(self, levels: NDArray[Any]) -> int:
        window = check_integer("window", self.window, 1, lbp_cpu.MAX_WINDOW)
        group_size = check_integer("group_size", self.group_size, 2)
        overlap = check_integer("overlap", self.overlap, 1, 64)
        check_choice("wiring", self.wiring, ("global", "local"))
        n_codes, random = self.n_features_in_, check_random_state(self.random_state)
        if not (n_groups := overlap * n_codes // (window * group_size)):
            raise InputError(
                f"A group needs window * group_size = {window * group_size} codes, and an image "
                f"has {n_codes}. Lower them, or raise overlap."
            )
        orders = [
            _local_order(self.image_shape_, random)
            if self.wiring == "local"
            else random.permutation(n_codes)
            for _ in range(overlap)
        ]
        self.wiring_ = np.resize(orders, (n_groups, group_size, window)).astype(np.uint32)
        return n_groups * group_size

    def _describe(self, levels: NDArray[Any]) -> NDArray[np.uint8]:
        codes = np.ascontiguousarray(levels).reshape(len(levels), -1)
        wiring = np.ascontiguousarray(self.wiring_, np.uint32)
        # A user may have put another wiring in its place, and the kernel checks no bounds.
        check_integer("The largest index in wiring_", wiring.max(), 0, codes.shape[1] - 1)
        out = np.empty((len(codes), wiring[..., 0].size), np.uint8)
        run_in_slices(
            lambda part: lbp_cpu.win_groups(codes[part], wiring, out[part]),
            len(codes),
            _TASK_WIRES // wiring.size,
            count_threads(self.n_jobs),
        )
        return out


def _local_order(shape: tuple[int, int], random: np.random.RandomState) -> NDArray[np.intp]:
    """Visit tiles at a random offset, to and fro, and each one's pixels in a random order."""
    rows, columns = (np.indices(shape).reshape(2, -1) + random.randint(_TILE, size=(2, 1))) // _TILE
    return np.lexsort((random.permutation(len(rows)), np.where(rows % 2, -columns, columns), rows))
