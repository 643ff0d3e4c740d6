from typing import Any

import numpy as np
import pytest
from numba import types

from mpxface.kernels.compiler import argument_types
from mpxface.kernels.lighting_cpu import look_up
from mpxface.kernels.typing import In2D, Out1D, Scalar


def test_annotations_become_the_signature():
    def example(
        rows: In2D[Any], out: Out1D[np.int32], n: int, x: float, y: Scalar[Any], flag: bool
    ) -> None: ...

    assert argument_types(example, np.float32) == (
        types.Array(types.float32, 2, "C", readonly=True),
        types.Array(types.int32, 1, "C"),
        *(types.int64, types.float64, types.float32, types.boolean),
    )


def test_a_kernel_takes_only_the_annotated_arrays():
    table, out = np.arange(256, dtype=np.uint8), np.empty(128, np.uint8)
    table.flags.writeable = False
    look_up(table[128:], table, out)
    np.testing.assert_array_equal(out, table[128:])
    for levels, target in (table[::2], out), (np.arange(128), out), (out, table[:128]):
        with pytest.raises(TypeError, match="No matching definition"):
            look_up(levels, table, target)
