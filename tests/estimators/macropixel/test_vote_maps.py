import numpy as np
import pytest
from sklearn.base import clone

from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface._estimators.fused.channels import CHANNELS
from mpxface.datasets import load_orl
from tests import oracles

MODELS = [
    MacropixelClassifier(),
    MacropixelClassifier(3, 1, (2, 3), None),
    # The pooled channel casts no votes, and is tested with its own module.
    FusedMacropixelClassifier(channels=tuple(CHANNELS)),
    FusedMacropixelClassifier(channels=tuple(CHANNELS), pad=False, mirror=False, soft_votes=False),
]


def fitted(model, image_shape, n_people=5):
    images, labels = (
        a[: 10 * n_people] for a in load_orl(image_shape=image_shape, return_X_y=True)
    )
    return clone(model).fit(images[::2], labels[::2]), images[1::2]


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("image_shape", [(20, 17), (75, 61)])
def test_a_map_sums_to_the_score(model, image_shape):
    model, probes = fitted(model, image_shape)
    probes[0] = 0
    maps = model.vote_maps(probes)
    assert maps.shape == (25, *image_shape, 5)
    assert maps.min() == 0
    np.testing.assert_allclose(maps.sum(axis=(1, 2)), model.decision_function(probes), rtol=1e-5)
    np.testing.assert_allclose(model.vote_maps(probes[3:4].reshape(1, -1)), maps[3:4], rtol=1e-12)


@pytest.mark.parametrize("model", MODELS[::2], ids=str)
def test_two_people_get_a_map_each(model):
    model, probes = fitted(model, (20, 17), n_people=2)
    first, second = model.vote_maps(probes).sum(axis=(1, 2)).T
    np.testing.assert_allclose(second - first, model.decision_function(probes), atol=1e-4)


def test_votes_land_on_the_pixels_that_cast_them():
    model, probes = fitted(MODELS[1], (20, 17))
    gallery = load_orl(image_shape=(20, 17)).images[:50:2]
    cosines = oracles.best_cosines(probes, gallery, 3, 1, (2, 3))
    cosines = oracles.per_person(cosines, np.repeat(range(5), 5), 5)
    expected = np.zeros((25, 20, 17, 5))
    for location, (top, left) in enumerate(oracles.corners((20, 17), 3, 1, (2, 3))):
        votes = oracles.votes(cosines[..., [location]], 1, tolerance=1e-7)
        expected[:, top : top + 3, left : left + 3] += votes[:, None, None] / 9
    np.testing.assert_allclose(model.vote_maps(probes), expected, atol=1e-5)


@pytest.mark.parametrize("model", MODELS[::2], ids=str)
@pytest.mark.parametrize("image_shape", [(32, 32), (96, 80)])
def test_a_covered_region_loses_its_votes(model, image_shape):
    model, probes = fitted(model, image_shape)
    height, width = (side // 4 for side in image_shape)
    covered = probes.copy()
    covered[:, 2 * height :, : 2 * width] = 0
    before, after = (model.vote_maps(each) for each in (probes, covered))
    within, opposite = np.s_[:, -height:, :width], np.s_[:, :height, -width:]
    assert after[within].sum() < 0.01 * before[within].sum()
    np.testing.assert_allclose(after[opposite].sum(), before[opposite].sum(), rtol=0.01)
