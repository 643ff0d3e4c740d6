import itertools
from pathlib import Path

import numpy as np
import pytest

from mpxface import MacropixelClassifier
from mpxface._estimators.macropixel import weight_maps, weighting
from mpxface.exceptions import InputError
from tests import oracles


@pytest.mark.parametrize("per_person", [1, 2])
def test_learned_weights_equal_the_oracle_on_the_same_draws(per_person, monkeypatch):
    images = np.random.default_rng(0).integers(0, 256, (19, 12, 11), np.uint8)
    images[3, :6] = 0
    people = np.repeat(np.arange(5), [1, 2, 3, 6, 7])
    draws, draw_templates = [], weighting.draw_templates
    monkeypatch.setattr(
        weighting, "draw_templates", lambda *args: draws.append(draw_templates(*args)) or draws[0]
    )
    model = MacropixelClassifier(weight_images=per_person, n_repeats=7).fit(images, people)

    assert len({tuple(row) for row in draws[0].templates}) == 7
    for templates in draws[0].templates:
        assert np.bincount(people[templates]).tolist() == [1, *[per_person] * 4]
    cosines = oracles.best_cosines(images, images, 4, 2, 1)
    expected = oracles.weight_map(cosines, people, draws[0].templates)
    np.testing.assert_allclose(model.weights_, expected.reshape(5, 4))


def test_many_repeats_approach_the_mean_over_all_draws(faces):
    images = faces[0][[0, 1, 10, 11, 20, 21]]
    people = np.arange(6) // 2
    every_draw = [np.array(draw) for draw in itertools.product((0, 1), (2, 3), (4, 5))]
    expected = oracles.weight_map(oracles.best_cosines(images, images, 4, 2, 1), people, every_draw)
    model = MacropixelClassifier(n_repeats=5000).fit(images, people)
    np.testing.assert_allclose(model.weights_.ravel(), expected, atol=0.03)


def test_the_thesis_worked_example():
    # Figure 4.3: 90 probes, and 55 right at the best location.
    errors = np.array([[35], [79], [90]], np.uint16)
    np.testing.assert_allclose(weighting.weights_from_errors(errors, 90), [1, 0.2, 0])


@pytest.mark.parametrize("copies", [1, 10])
def test_locations_that_show_only_noise_get_little_weight(faces, copies):
    images, labels = np.repeat(faces[0], copies, axis=0), np.repeat(faces[1], copies)
    images[:, :9] = np.random.default_rng(0).integers(0, 256, images[:, :9].shape)
    weights = MacropixelClassifier().fit(images, labels).weights_
    assert weights[:2].mean() < 0.5 * weights[-2:].mean()


def test_a_black_gallery_gets_uniform_weights():
    model = MacropixelClassifier().fit(np.zeros((4, 9, 9)), [0, 0, 1, 1])
    assert (model.weights_ == 1).all()


def test_the_seed_chooses_the_draws(faces):
    first, again, other = (MacropixelClassifier(random_state=s).fit(*faces) for s in (1, 1, 2))
    np.testing.assert_array_equal(first.weights_, again.weights_)
    assert (first.weights_ != other.weights_).any()


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([130] * 68, {7: 68}),
        ([2] * 5000, {2: 256}),
        ([1] * 2000 + [3] * 10, {1: 482, 3: 10}),
        ([1] * 600 + [900], {1: 256, 256: 1}),
    ],
)
def test_large_galleries_are_sampled_evenly(counts, expected):
    people = np.repeat(np.arange(len(counts)), counts)
    sample = weighting.sample_gallery(np.arange(len(people)), people, 2, np.random.RandomState(0))
    assert len(set(sample)) == len(sample) <= weighting.MAX_SAMPLE
    per_person = np.unique(people[sample], return_counts=True)[1]
    assert dict(zip(*np.unique(per_person, return_counts=True), strict=True)) == expected


@pytest.fixture
def saved(faces, tmp_path):
    model = MacropixelClassifier().fit(*faces)
    model.save_weights(tmp_path / "map.weights")
    return model, tmp_path / "map.weights"


def test_a_saved_map_is_reused_as_a_path_or_an_array(faces, saved):
    model, path = saved
    np.save(path.with_name("plain.npy"), model.weights_)
    for weights in (path, str(path), np.load(path), path.with_name("plain.npy")):
        other = MacropixelClassifier(weights=weights).fit(faces[0][:20], faces[1][:20])
        np.testing.assert_array_equal(other.weights_, model.weights_)


def test_a_version_1_file_opens(faces):
    model = MacropixelClassifier(weights=Path(__file__).with_name("weights_v1.npy")).fit(*faces)
    np.testing.assert_array_equal(model.weights_, np.arange(130).reshape(13, 10) / 129)


def test_a_map_for_other_settings_is_refused_even_if_its_shape_fits(faces, saved):
    with pytest.raises(InputError, match=r"learned on .* patch_size=4, .* not on .* patch_size=6"):
        MacropixelClassifier(6, 1, weights=saved[1]).fit(*faces)


def test_a_wrong_shaped_map_names_both_shapes(faces):
    with pytest.raises(InputError, match=r"shape \(10, 13\), .* needs shape \(13, 10\)"):
        MacropixelClassifier(weights=np.ones((10, 13))).fit(*faces)


@pytest.mark.parametrize("kept", [0, 5, 100, 500, -300, -1])
def test_a_truncated_map_is_refused(faces, saved, kept):
    path = saved[1]
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"map\.weights is truncated or is not a weight map"):
        MacropixelClassifier(weights=path).fit(*faces)


def test_a_newer_map_is_refused(faces, saved, monkeypatch):
    model, path = saved
    with monkeypatch.context() as patch:
        patch.setattr(weight_maps, "FORMAT_VERSION", 2)
        model.save_weights(path)
    with pytest.raises(InputError, match="newer mpxface"):
        MacropixelClassifier(weights=path).fit(*faces)


def test_a_failed_save_keeps_the_old_file(saved, monkeypatch):
    model, path = saved
    before = path.read_bytes()

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        model.save_weights(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
