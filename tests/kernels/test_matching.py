import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mpxface._compute.devices import Device
from mpxface._estimators.macropixel.grid import Grid
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.pixels import INT16_PEAK, to_pixels
from mpxface._utils.progress import Meter
from tests import oracles
from tests.helpers import CPU, run_python

# Between them: sliding and whole patches, halves, odd sizes, several passes and looped rows.
GEOMETRIES = [
    (4, 2, (1, 1)),
    (4, 2, (2, 2)),
    (4, 2, (4, 4)),
    (4, 2, (3, 1)),
    (4, 3, (1, 4)),
    (4, 4, (5, 5)),
    (1, 0, (1, 1)),
    (2, 1, (1, 1)),
    (3, 3, (2, 1)),
    (3, 1, (1, 2)),
    (5, 1, (1, 3)),
    (6, 1, (1, 2)),
    (8, 1, (2, 4)),
    (11, 1, (1, 1)),
    (12, 0, (1, 1)),
    (17, 1, (3, 2)),
]


def projections(probes, gallery, grid, group_sizes=None, device=CPU):
    """Assemble the kernel's tables as (probe, group, location)."""
    packed = PackedGallery(gallery, grid, group_sizes)
    whole = np.full((len(probes), len(packed.group_starts) - 1, grid.n_locations), np.nan)

    def read(table, lanes, locations):
        whole[lanes, :, locations] = np.moveaxis(device.get(table), 2, 0)[
            : lanes.stop - lanes.start
        ]

    packed.scan(probes, read, device, Meter())
    return whole


def make_images(random, kind, shape):
    if kind == "8-bit":
        images = random.integers(0, 256, shape).astype(np.uint8)
    elif kind == "signed int":
        images = random.integers(-INT16_PEAK, INT16_PEAK + 1, shape).astype(np.int16)
    else:
        images = random.normal(30, 100, shape).astype(np.float32)
    for image in images:
        top, left = random.integers(0, image.shape)
        region = [np.s_[:0], np.s_[:], np.s_[top:, left:], np.s_[:top]][random.integers(4)]
        image[region] = random.choice([0, 0, 1, 255])
    return images


def check_against_oracle(
    patch_size, shift, stride, kind, spare, group_sizes, n_probes, seed, device=None
):
    random = np.random.default_rng(seed)
    shape = tuple(patch_size + 2 * shift + extra for extra in spare)
    gallery = make_images(random, kind, (sum(group_sizes), *shape))
    probes = make_images(random, kind, (n_probes, *shape))
    grid = Grid.checked(shape, patch_size, shift, stride)
    inputs = probes, gallery, grid, np.array(group_sizes)
    found = projections(*inputs, device or Device(1 + seed % 3))

    cosines = oracles.best_cosines(probes, gallery, patch_size, shift, stride)
    groups = np.repeat(np.arange(len(group_sizes)), group_sizes)
    tops, lefts = np.transpose(oracles.corners(shape, patch_size, shift, stride))
    inverse_norms = oracles.inverse_norms(probes, patch_size)[:, None, tops, lefts]
    expected = oracles.per_person(cosines, groups, len(group_sizes))
    np.testing.assert_allclose(found * inverse_norms, expected, rtol=0, atol=1e-6)
    assert not found[np.broadcast_to(inverse_norms == 0, found.shape)].any()
    return found, inputs


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["8-bit", "signed float"])
@pytest.mark.parametrize(("patch_size", "shift", "stride"), GEOMETRIES)
@given(
    spare=st.tuples(st.integers(0, 8), st.integers(0, 24)),
    group_sizes=st.lists(st.integers(1, 3), min_size=1, max_size=3),
    n_probes=st.integers(1, 18),
    seed=st.integers(0, 1000),
)
def test_matches_equal_the_oracle(
    patch_size, shift, stride, kind, spare, group_sizes, n_probes, seed
):
    check_against_oracle(patch_size, shift, stride, kind, spare, group_sizes, n_probes, seed)


@pytest.mark.parametrize("kind", ["8-bit", "signed float"])
@pytest.mark.parametrize("stride", [1, 2, 4])
def test_every_row_length_leaves_the_loop_correctly(kind, stride):
    for spare in range(14 * stride):
        check_against_oracle(4, 2, stride, kind, (2, spare), [2], 3, seed=spare)


@pytest.mark.parametrize(
    ("patch_size", "shift", "stride"), [(6, 4, 3), (4, 2, 2), (4, 0, 2), (3, 1, 1), (9, 1, 1)]
)
@given(spare=st.tuples(st.integers(0, 9), st.integers(0, 20)), seed=st.integers(0, 1000))
def test_signed_integer_matches_equal_the_oracle(patch_size, shift, stride, spare, seed):
    check_against_oracle(patch_size, shift, stride, "signed int", spare, [2, 1], 9, seed)


@pytest.mark.parametrize(("patch_size", "shift", "stride"), GEOMETRIES)
def test_integer_and_float_kernels_agree_to_the_bit(patch_size, shift, stride):
    images = make_images(np.random.default_rng(0), "8-bit", (14, 24, 29))
    images[:2] = 255
    grid = Grid.checked((24, 29), patch_size, shift, stride)
    as_floats = images.astype(np.float32)
    np.testing.assert_array_equal(
        projections(images, images, grid), projections(as_floats, as_floats, grid)
    )


@pytest.mark.parametrize("scale", [1e-200, 1e-20, 1e30, 1e200])
def test_extreme_units_neither_overflow_nor_vanish(scale):
    images = np.random.default_rng(0).random((3, 9, 9))
    pixels = to_pixels(images * scale)
    found = projections(pixels, pixels, Grid.checked((9, 9), 4, 2, 1))
    inverse_norms = oracles.inverse_norms(pixels, 4)[:, 2:4, 2:4].reshape(3, 1, 4)
    expected = oracles.best_cosines(images, images, 4, 2, 1)
    np.testing.assert_allclose(found * inverse_norms, expected, atol=1e-6)


@pytest.mark.slow
def test_a_processor_without_avx_gives_the_same_scores(tmp_path):
    script = """
import sys
from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface.datasets import load_orl
from mpxface.kernels import simd
X, y = load_orl(image_shape=(14, 13), return_X_y=True)
print(simd.LANES, simd.HAS_PAIR_MULTIPLY, file=sys.stderr)
for model in MacropixelClassifier(), FusedMacropixelClassifier(channels="wide,detail"):
    print(model.fit(X[:50:2], y[:50:2]).decision_function(X[1:50:2]).tolist())
"""
    portable = run_python("-c", script, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=tmp_path)
    assert portable.stderr.split() == ["4", "False"]
    assert portable.stdout == run_python("-c", script).stdout
