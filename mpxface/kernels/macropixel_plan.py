"""Choose how the macropixel sweep is laid out for a patch size, shift and stride."""

import math
from collections import Counter
from typing import NamedTuple

#: Rounding can part equal projections by this many float32 steps, so closer ones are tied.
TIE_STEPS = 2

_MANTISSA = 2**23
_COLUMNS_PER_TURN = 4


class Search(NamedTuple):
    """What is to be matched, on any device.

    Attributes
    ----------
    patch_size, shift : int
    strides : (int, int)
        The steps between rows and between columns of locations.
    is_exact : bool
        Whether pixels are whole numbers whose sums of products are exact in float32.
    is_8_bit : bool
    """

    patch_size: int
    shift: int
    strides: tuple[int, int]
    is_exact: bool
    is_8_bit: bool


class Plan(NamedTuple):
    """What a sweep is compiled for, and the tuning that follows from it.

    Attributes
    ----------
    patch_size, shift : int
    stride : int
        The step between locations along a row.
    paired : bool
        Whether pixels are int16 pairs rather than float32.
    halved : bool
        Whether patches are summed in halves. A sweep's rows must then be half a patch apart.
    biased : bool
        Whether every `patch_size`-th column carries the bits of 1.0 into its patches, which saves
        converting their sums to floats.
    """

    patch_size: int
    shift: int
    stride: int
    paired: bool
    halved: bool
    biased: bool

    @classmethod
    def fastest(cls, search: Search, paired: bool) -> Plan:
        """Choose the plan for a search."""
        patch_size, shift, (row_stride, stride), _, is_8_bit = search
        # Keeping a half costs a load and a store, which only pays if enough products are saved.
        saves_enough = patch_size > 2 and (stride > 1 or not paired)
        halved = saves_enough and patch_size % (2 * row_stride) == 0
        sums_fit = paired and is_8_bit and (255 * patch_size) ** 2 < _MANTISSA
        biased = sums_fit and stride < patch_size and patch_size % stride == 0
        return cls(patch_size, shift, stride, paired, halved, biased)

    @property
    def height(self) -> int:
        """The rows of pixels that a pass sums."""
        return self.patch_size // 2 if self.halved else self.patch_size

    @property
    def taps(self) -> range:
        """The rows that a pass reads."""
        return range(0, self.height, 2 if self.paired else 1)

    @property
    def scale(self) -> float:
        """The power of two that turns a sweep's results into true projections."""
        return float(_MANTISSA) if self.biased else 1.0

    @property
    def sliding(self) -> bool:
        """Whether patches overlap enough to share columns, which costs a load per product."""
        too_little_from = self.patch_size if self.paired else self.patch_size / 2
        return self.stride < too_little_from or self.halved or self.patch_size > 10

    @property
    def unroll(self) -> int:
        """Locations per turn of the loop."""
        period = self.patch_size // self.stride if self.biased else 1
        return period * math.ceil(_COLUMNS_PER_TURN / (period * min(self.stride, self.patch_size)))

    @property
    def chain_counts(self) -> Counter[int]:
        """How many passes along the row advance how many chains."""
        # Five chains spill some registers, but shared loads more than pay for that. Large
        # patches gain little from sharing, and their code would outgrow the instruction cache.
        most = 5 if self.patch_size <= 10 else 2 if self.patch_size <= 20 else 1
        most = most if self.sliding else 7
        n_shifts = 2 * self.shift + 1
        n_passes = math.ceil(n_shifts / most)
        return Counter(len(range(start, n_shifts, n_passes)) for start in range(n_passes))

    @property
    def n_row_sums(self) -> int:
        """How many sums a whole patch's rows take turns in, to hide the adder's latency."""
        return min(len(self.taps), 2 if max(self.chain_counts) <= 5 else 1)
