import itertools
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

from mpxface import MacropixelClassifier
from mpxface.exceptions import DeviceError
from mpxface.kernels import runtime_cuda
from mpxface.kernels.macropixel_plan import Search
from mpxface.kernels.macropixel_strips_cuda import MAX_WINDOW, Strip
from tests.helpers import run_python

NO_GPU = {"NUMBA_ENABLE_CUDASIM": 0, "CUDA_VISIBLE_DEVICES": ""}
# Votes are weighted in float64, as on the CPU.
USE_FLOAT64 = r"float64|macropixel_cuda\.add_votes|add_true_shares"

needs_numba_cuda = pytest.mark.skipif(
    sys.version_info >= (3, 15) or sys.platform == "darwin", reason="numba-cuda has no build here"
)


@pytest.mark.slow
@needs_numba_cuda
@pytest.mark.parametrize("architecture", [75, 90])
def test_kernels_compile_to_registers_and_round_as_written(architecture, tmp_path):
    (ptxas,) = (f.locate() for f in metadata.files("nvidia-cuda-nvcc-cu12") if f.stem == "ptxas")
    run_python(Path(__file__).with_name("compile_kernels.py"), tmp_path, architecture, **NO_GPU)
    files = sorted(tmp_path.glob("*.ptx"))
    assert len(files) == 22
    for file in files:
        ptx = file.read_text()
        instructions = set(re.findall(r"^\t(?:@\S+ )?([a-z][\w.]+)", ptx, re.MULTILINE))
        has_float64 = any(".f64" in each and "param" not in each for each in instructions)
        assert has_float64 == bool(re.search(USE_FLOAT64, file.name)), file.name
        # The assembler may fuse a product that names no rounding, and approximations differ.
        assert not instructions & {"mul.f32", "mul.f64"}, file.name
        assert not any("approx" in each or "ftz" in each for each in instructions), file.name
        assert any(each.startswith("fma") for each in instructions) == ("match" in file.name)
        command = [ptxas, "-v", f"-arch=sm_{architecture}", file, "-o", tmp_path / "kernel.cubin"]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        spills = re.findall(r"(\d+) bytes (?:stack frame|spill)", report)
        assert set(spills) == {"0"}, report


@pytest.mark.slow
def test_cuda_is_neither_imported_unasked_nor_replaced_by_the_cpu():
    script = """
import sys
at_start = set(sys.modules)
import numpy as np
from mpxface.exceptions import DeviceError
from mpxface._registry import METHODS
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard
X, y = np.random.default_rng(0).integers(0, 256, (8, 24, 24), np.uint8), [0, 1] * 4
models = [model for method in METHODS.values() if hasattr(model := method.make(), "device")]
for model in models:
    model.fit(X, y).predict(X)
loaded = [name for name in sys.modules.keys() - at_start if "cuda" in name]
assert not loaded, loaded
calls = [lambda m=m: m.set_params(device="cuda").predict(X) for m in models[:2]]
calls += [lambda m=m: m.set_params(device="cuda").fit(X, y) for m in models]
calls += [lambda f=f: f(X[0], device="cuda") for f in (pairwise_emd_hat, pairwise_shepard)]
for call in calls:
    try:
        call()
    except DeviceError as error:
        print(error)
"""
    lines = run_python("-c", script, **NO_GPU).stdout.splitlines()
    assert len(lines) == 2 + 7 + 2
    assert all("is not available" in line and "device='cpu'" in line for line in lines)
    assert all(("needs Python 3.14" in line) == (sys.version_info >= (3, 15)) for line in lines)


def test_every_allowed_search_fits_in_shared_memory():
    for size, stride in itertools.product(range(1, MAX_WINDOW + 1), (1, 2, 3, 4, 8, 16, 100)):
        for shift in range((MAX_WINDOW - size) // 2 + 1):
            strip = Strip.fastest(Search(size, shift, (stride, stride), True, True), 25)
            assert strip.length >= 1
            assert strip.tile_bytes <= 48 * 1024


def test_lack_of_memory_names_the_remedy(monkeypatch):
    def refuse(*_):
        raise RuntimeError("[2] Call to cuMemAlloc results in CUDA_ERROR_OUT_OF_MEMORY")

    monkeypatch.setattr(runtime_cuda.cuda, "device_array", refuse)
    with pytest.raises(DeviceError, match=r"out of memory.*device='cpu'"):
        MacropixelClassifier(device="cuda").fit(np.ones((4, 9, 9)), [0, 0, 1, 1])
