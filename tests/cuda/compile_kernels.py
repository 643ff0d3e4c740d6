"""Write every CUDA kernel's PTX to a folder, with no GPU: compile_kernels.py FOLDER 75 90."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numba.cuda.dispatcher
import numpy as np
from numba import cuda

from mpxface.kernels import emd_cuda, lbp_cuda, macropixel_cuda, shepard_cuda, soft_votes_cuda
from mpxface.kernels.macropixel_plan import Search
from mpxface.kernels.macropixel_strips_cuda import Strip, match_kernel
from mpxface.kernels.runtime_cuda import Kernel

# The strides of Li's thesis, on bytes and on floats, and the fused classifier's channels.
SEARCHES = [
    *((4, 2, stride, is_exact) for stride in (1, 4) for is_exact in (True, False)),
    *((4, shift, 2, True) for shift in (0, 2)),
    (6, 4, 3, True),
    # The longest shift, and the most shared memory.
    (4, 30, 1, True),
    (1, 26, 8, True),
]


def kernels():
    for module in (macropixel_cuda, soft_votes_cuda):
        yield from (value for value in vars(module).values() if isinstance(value, Kernel))
    for size, shift, stride, is_exact in SEARCHES:
        search = Search(size, shift, (stride, stride), is_exact, False)
        yield match_kernel(Strip.fastest(search, 25))
    yield from (lbp_cuda.column_kernel(np.dtype(kind)) for kind in "Bfd")
    yield from (shepard_cuda.tile_kernel(is_bytes) for is_bytes in (True, False))
    yield from (emd_cuda.tile_kernel(np.dtype(kind)) for kind in "fd")


for architecture in sys.argv[2:]:
    capability = divmod(int(architecture), 10)
    # Numba asks the driver which GPU to compile a kernel's helpers for.
    device = SimpleNamespace(compute_capability=capability)
    numba.cuda.dispatcher.get_current_device = lambda device=device: device
    for kernel in kernels():
        function = kernel.function
        ptx, _ = cuda.compile_ptx(function, kernel.signature, cc=capability, device=False)
        family, name = function.__module__.split(".")[-1], function.__qualname__.rpartition("_")[0]
        Path(sys.argv[1], f"{family}.{name}.{architecture}.ptx").write_text(ptx)
