import numpy as np
import pytest
from scipy import ndimage

from mpxface.datasets import load_orl, make_splits
from mpxface.evaluation import distort
from mpxface.exceptions import InputError
from mpxface.features._distortions import DISTORTIONS, Distortion


def spot_moves_to(kind, strength, seed=0):
    """Return where a spot 20 pixels right of the centre goes, as x + iy from the centre."""
    image = ndimage.gaussian_filter(np.pad([[1500.0]], [(30, 30), (60, 20)]), 1).round()
    y, x = ndimage.center_of_mass(
        Distortion(kind, strength, random_state=seed).fit_transform([image])[0]
    )
    return complex(x - 40, y - 30)


@pytest.mark.parametrize("kind", DISTORTIONS)
def test_strength_sets_the_change_and_the_batch_does_not(kind, faces):
    images = faces[0][:6]
    weak, usual = (
        Distortion(kind, s).fit_transform(images) for s in (DISTORTIONS[kind].usual / 3, None)
    )
    assert 0 < np.abs(weak - images.astype(int)).sum() < np.abs(usual - images.astype(int)).sum()
    np.testing.assert_array_equal(Distortion(kind, 0).fit_transform(images), images)
    np.testing.assert_array_equal(Distortion(kind).fit_transform(images[:1:-1] / 255), usual[:1:-1])


def test_noise_is_half_salt_and_half_pepper_and_follows_the_seed():
    images = np.full((2, 200, 200), [[[99]], [[98]]], np.uint8)
    noisy = Distortion("noise", 0.2).fit_transform(images)
    np.testing.assert_allclose([np.mean(noisy == 0), np.mean(noisy == 255)], 0.1, atol=0.005)
    assert not np.array_equal(noisy[0] == 0, noisy[1] == 0)
    assert not np.array_equal(noisy, Distortion("noise", 0.2, random_state=1).fit_transform(images))


def test_each_warp_moves_a_spot_as_far_as_it_says():
    ramp = np.tile(3 * np.arange(81), (1, 61, 1))
    for kind, strength in (("barrel", 0.5), ("pincushion", -0.5)):
        source = 20 * (1 + strength * (20 / 50) ** 2)
        assert Distortion(kind, 0.5).fit_transform(ramp)[0, 30, 60] == round(3 * (40 + source))
    turned, shifted, warped = (
        np.array([spot_moves_to(kind, strength, seed) for seed in range(9)])
        for kind, strength in (("rotation", 30), ("translation", 0.1), ("warp", 0.03))
    )
    assert set(np.angle(turned, deg=True).round()) == {-30, 30}
    np.testing.assert_allclose([abs(turned), abs(shifted - 20)], [[20] * 9, [8.1] * 9], atol=0.05)
    assert 2 < np.abs((warped - 20).view(float)).max() < 0.03 * 81 + 0.1


@pytest.mark.parametrize(("kind", "rows"), [("eyes", range(8, 20)), ("mouth", range(26, 40))])
def test_occlusions_cover_a_band(kind, rows):
    covered = Distortion(kind).fit_transform(np.full((1, 40, 30), 9))[0]
    assert covered.tolist() == [[0 if row in rows else 9] * 30 for row in range(40)]


def test_only_probes_or_only_listed_images_are_distorted():
    faces = load_orl(image_shape=(8, 8)).first_people(3)
    splits = make_splits(faces.target, 4, 1)
    for numbers in (None, [2, 10]):
        images, labels, moved = distort(faces, splits, [Distortion("mouth", 1)], numbers)
        for is_probe, (before, after) in enumerate(zip(splits[4][0], moved[4][0], strict=True)):
            is_blank = (
                np.isin(before % 10, [1, 9]) if numbers else np.full(len(before), bool(is_probe))
            )
            np.testing.assert_array_equal(
                images[after], faces.images[before] * ~is_blank[:, None, None]
            )
            np.testing.assert_array_equal(labels[after], faces.target[before])
    with pytest.raises(InputError, match="from 1 to 10, not 11"):
        distort(faces, splits, [], [11])
