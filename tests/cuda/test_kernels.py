"""What only the GPU's kernels have: tiles, pieces, and bits that must equal the CPU's.

The tests that hold both devices' kernels to the oracles are in tests/kernels and tests/metrics.
"""

import numpy as np
import pytest

from mpxface._compute import devices
from mpxface._estimators.macropixel.grid import Grid
from mpxface.exceptions import DeviceError
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard
from tests.helpers import CPU
from tests.kernels.test_matching import GEOMETRIES, check_against_oracle, make_images, projections

pytestmark = pytest.mark.gpu


@pytest.fixture
def small_gpu(gpu, monkeypatch):
    """Return a function that leaves room for one piece of a gallery, of this many bytes."""

    def shrink(piece_bytes):
        room = devices._WORKING_BYTES + piece_bytes
        monkeypatch.setattr(devices, "_PIECE_BYTES", piece_bytes)
        monkeypatch.setattr(gpu.kernels("runtime"), "free_bytes", lambda: room)

    return shrink


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["8-bit", "signed float"])
@pytest.mark.parametrize(("patch_size", "shift", "stride"), [*GEOMETRIES, (7, 5, (7, 4))])
def test_matches_equal_the_oracle_and_the_cpus_bits(gpu, patch_size, shift, stride, kind):
    spare = stride[0], 2 * stride[1] + 1
    found, inputs = check_against_oracle(patch_size, shift, stride, kind, spare, [2, 1], 2, 1, gpu)
    np.testing.assert_array_equal(found, projections(*inputs, CPU))


@pytest.mark.parametrize(
    ("spare", "group_sizes", "n_probes"),
    [((0, 18), [1, 1], 2), ((0, 0), [1, 65, 3], 1), ((1, 1), [2], 35)],
    ids=["strips", "batches of images", "warps"],
)
def test_matching_beyond_one_block(gpu, spare, group_sizes, n_probes):
    check_against_oracle(3, 1, 1, "signed int", spare, group_sizes, n_probes, 0, gpu)


def test_a_gallery_that_does_not_fit_goes_in_pieces(gpu, small_gpu):
    images = make_images(np.random.default_rng(0), "8-bit", (7, 6, 7))
    small_gpu(2 * (8 * images[0].size + 4))
    pieces = gpu.keep(np.zeros((7, 2 * images[0].size + 1), np.float32))
    assert [isinstance(arrays[0], np.ndarray) for _, arrays in pieces] == [False, True, True, True]
    inputs = images[:2], images, Grid.checked((6, 7), 4, 1, 1), np.array([3, 4])
    np.testing.assert_array_equal(projections(*inputs, gpu), projections(*inputs, CPU))


def test_too_wide_a_search_is_refused(gpu):
    images = np.ones((1, 70, 70), np.uint8)
    with pytest.raises(DeviceError, match="at most 64, not 65"):
        projections(images, images, Grid.checked((70, 70), 5, 30, 1), None, gpu)


@pytest.mark.slow
@pytest.mark.parametrize("kinds", ["BB", "dd", "Bd", "dB"])
def test_shepard_in_tiles_and_pieces_has_the_cpus_bits(small_gpu, kinds):
    random, length = np.random.default_rng(0), 70 if kinds == "BB" else 34
    first, second = (
        (random.random((n, length)) * 50).astype(kind)
        for n, kind in zip((17, 5), kinds, strict=True)
    )
    if kinds == "BB":
        second = np.resize(second.ravel()[:-1], (70, length))
    small_gpu(33 * 128 if kinds == "BB" else 3 * 8 * length)
    found = pairwise_shepard(first, second, device="cuda")
    np.testing.assert_array_equal(found, pairwise_shepard(first, second))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_emd_in_tiles_and_pieces_has_the_cpus_bits(small_gpu, dtype):
    histograms = np.random.default_rng(0).random((260, 2, 5)).astype(dtype)
    small_gpu(2 * 128 * 2 * 6 * histograms.itemsize)
    found = pairwise_emd_hat(histograms[:5], histograms, alpha=0.7, device="cuda")
    np.testing.assert_array_equal(found, pairwise_emd_hat(histograms[:5], histograms, alpha=0.7))


def test_a_launch_refuses_the_wrong_type(gpu):
    with pytest.raises(TypeError, match="int32"):
        gpu.kernels("macropixel").clear.launch(1, np.ones(3))
