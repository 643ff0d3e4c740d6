import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

from mpxface.exceptions import InputError
from mpxface.features import BlockWavelet, GaborBank, LBPHistogram, LocalBinaryPattern, SparseCode
from tests import oracles
from tests.helpers import on_each_device

seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(9, 45), st.integers(9, 45))
radii = st.lists(st.integers(1, 4), min_size=1, max_size=3)


@on_each_device(
    25,
    8,
    seed=seeds,
    shape=shapes,
    radii=radii,
    uniform=st.booleans(),
    pad=st.booleans(),
    dtype=st.sampled_from("BhfdH"),
)
def test_patterns_equal_the_oracle(device, seed, shape, radii, uniform, pad, dtype):
    images, reach = (
        np.random.default_rng(seed).integers(0, 4, (2, *shape)).astype(dtype),
        max(radii),
    )
    found = LocalBinaryPattern(radii, uniform=uniform, pad=pad, device=device.name).fit_transform(
        images
    )
    for image, codes in zip(images, found, strict=True):
        image = np.pad(image, reach * pad, "edge")
        inner = [
            image[reach - r : len(image) - reach + r, reach - r : image.shape[1] - reach + r]
            for r in radii
        ]
        expected = np.concatenate(
            list(map(oracles.local_binary_patterns, inner, radii, strict=True))
        )
        np.testing.assert_array_equal(
            codes, oracles.uniform_ranks()[expected] if uniform else expected
        )


def test_patterns_see_differences_that_float32_would_lose():
    image = 1 + 1e-12 * np.arange(9).reshape(1, 9)
    assert LocalBinaryPattern(pad=False).fit_transform(image).tolist() == [[135]]


@given(seeds, shapes, st.tuples(st.integers(1, 9), st.integers(1, 9)), st.booleans())
def test_histograms_equal_the_oracle(seed, shape, cells, uniform):
    image = np.random.default_rng(seed).integers(0, 9, shape, np.uint8)
    counts = np.zeros((2, *cells, 59 if uniform else 256))
    for radius in (1, 2):
        codes = oracles.local_binary_patterns(np.pad(image, radius, "edge"), radius)
        for (y, x), code in np.ndenumerate(oracles.uniform_ranks()[codes] if uniform else codes):
            counts[radius - 1, y * cells[0] // shape[0], x * cells[1] // shape[1], code] += 1
    found = LBPHistogram(cells, uniform=uniform).fit_transform([image])
    np.testing.assert_allclose(found[0], np.sqrt(counts / counts.sum()).ravel(), 1e-6)


@given(
    seeds,
    shapes,
    st.sampled_from(pywt.wavelist(kind="discrete")),
    st.integers(1, 12),
    st.sampled_from(["symmetric", "zero", "constant", "periodic", "periodization"]),
)
def test_blocks_equal_pywavelets(seed, shape, wavelet, size, mode):
    image = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)[
        : 3 * size, : 3 * size + 1
    ]
    expected = np.block(
        [
            [
                pywt.dwt2(image[y : y + size, x : x + size], wavelet, mode)[0]
                for x in range(0, image.shape[1], size)
            ]
            for y in range(0, len(image), size)
        ]
    )
    found = BlockWavelet(wavelet, size, mode=mode).fit_transform([image])
    np.testing.assert_allclose(found[0], expected, atol=0.01)


def test_the_papers_wavelet_is_exact():
    rows = np.array(
        [[3, 1, 0, 0, 0], [1, 2, 1, 0, 0], [0, 1, 2, 1, 0], [0, 0, 1, 2, 1], [0, 0, 0, 1, 3]]
    )
    matrix, block = (
        rows[[2, 4, 3, 1, 0] * 2 + [2]],
        np.random.default_rng(0).integers(0, 256, (5, 5)),
    )
    np.testing.assert_array_equal(
        8 * BlockWavelet().fit_transform([block / 255])[0], matrix @ block @ matrix.T
    )


@pytest.mark.parametrize("wavelet", ["db4", "coif2", "bior6.8"])
def test_a_flat_image_stays_exactly_flat(wavelet):
    assert (
        np.ptp(BlockWavelet(wavelet, mode="reflect").fit_transform(np.full((1, 11, 13), 201))) == 0
    )


@pytest.mark.parametrize(("name", "hint"), [("rbio2.9", "Try 'rbio"), ("morl", "Try"), (3, "Try")])
def test_unknown_wavelets_are_refused(name, hint):
    with pytest.raises(InputError, match=f"wavelet {name!r} is not in.*{hint}"):
        BlockWavelet(name).fit(np.zeros((1, 9, 9)))


@given(
    seeds,
    st.sampled_from([1, 2, 5, 127]),
    st.integers(2, 7),
    st.integers(1, 3),
    st.sampled_from(["global", "local"]),
)
def test_the_sparse_code_equals_the_oracle(seed, window, group_size, overlap, wiring):
    codes = np.random.default_rng(seed).integers(0, 256, (3, 33, 29), np.uint8)
    codes[0, :20], codes[0, 20:] = 255, 0
    model = SparseCode(window, group_size, overlap, wiring=wiring, random_state=seed).fit(codes)
    expected = [oracles.sparse_code(each, model.wiring_) for each in codes]
    np.testing.assert_array_equal(model.transform(codes), expected)
    uses = np.bincount(model.wiring_.ravel(), minlength=33 * 29)
    assert uses.max() <= overlap
    assert overlap * 33 * 29 - uses.sum() < window * group_size


def test_local_wiring_keeps_a_group_together():
    for wiring, lowest, highest in (("local", 0, 8), ("global", 30, 64)):
        places = np.divmod(SparseCode(wiring=wiring).fit(np.zeros((1, 64, 64))).wiring_, 64)
        assert lowest < np.ptp(places, axis=(2, 3)).mean() < highest


def test_the_sparse_code_refuses_what_is_no_code():
    with pytest.raises(InputError, match="Put LocalBinaryPattern before it"):
        SparseCode().fit(np.full((1, 9, 9), 0.5))


@given(seeds, shapes, st.integers(1, 4))
def test_gabor_filters_equal_two_dimensional_convolution(seed, shape, step):
    image, expected = np.random.default_rng(seed).normal(size=shape), []
    for wavelength, angle in [(w, a) for w in (4, 32**0.5) for a in np.arange(3) * np.pi / 3]:
        reach = int(np.ceil(4 * wavelength))
        y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1] / wavelength
        taps = np.exp(-(x**2 + y**2) / 2 + 2j * np.pi * (x * np.cos(angle) + y * np.sin(angle)))
        sizes = abs(fftconvolve(np.pad(image - image.mean(), reach, "symmetric"), taps, "valid"))
        sizes = sizes[(shape[0] - 1) % step // 2 :: step, (shape[1] - 1) % step // 2 :: step]
        expected.append((sizes - sizes.mean()) / sizes.std())
    found = GaborBank(2, 3, step=step).fit_transform([50 + 9 * image])
    np.testing.assert_allclose(found[0], np.concatenate(expected), atol=1e-7)
