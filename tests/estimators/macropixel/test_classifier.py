import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from mpxface import MacropixelClassifier
from mpxface._estimators.macropixel import matching, voting
from mpxface.exceptions import InputError
from tests import oracles


def scores_of(images, labels, probes=None, **parameters):
    model = MacropixelClassifier(**parameters).fit(images[::2], labels[::2])
    return model.decision_function(images[1::2] if probes is None else probes)


def test_defaults_are_the_thesis_method():
    parameters = MacropixelClassifier().get_params()
    expected = {"patch_size": 4, "shift": 2, "stride": 1, "weights": "learn", "weight_images": 1}
    assert parameters.items() >= (expected | {"n_repeats": 100}).items()


@pytest.mark.parametrize(("stride", "shape"), [(4, (7, 7)), (2, (13, 13)), ((1, 4), (25, 7))])
def test_locations_are_counted_as_in_the_thesis(stride, shape):
    model = MacropixelClassifier(stride=stride).fit(np.ones((2, 32, 32)), [0, 1])
    np.testing.assert_array_equal(model.weights_, np.ones(shape))


@pytest.mark.parametrize("stride", [1, 4, (3, 1)])
def test_scores_are_the_weighted_votes(faces, stride):
    images, labels = faces
    model = MacropixelClassifier(stride=stride).fit(images[::2], labels[::2])
    cosines = oracles.best_cosines(images[1::2], images[::2], 4, 2, stride)
    by_person = oracles.per_person(cosines, labels[::2] - 1, 8)
    expected = oracles.votes(by_person, model.weights_.ravel())
    runner_up, best = np.moveaxis(np.sort(by_person, axis=1)[:, -2:], 1, 0)
    is_clear = (best - runner_up > 1e-6).all(axis=1)
    assert is_clear.sum() >= 25
    scores = model.decision_function(images[1::2])
    np.testing.assert_allclose(scores[is_clear], expected[is_clear], atol=voting.TIE_BREAK)
    np.testing.assert_array_equal(model.predict(images[1::2]), 1 + scores.argmax(axis=1))


@pytest.mark.parametrize(
    "convert",
    [
        lambda images: images.astype(float),
        lambda images: images / 255,
        lambda images: images / np.float32(255),
        lambda images: images.astype(np.int16),
        lambda images: images.astype(np.uint16),
        lambda images: images * np.uint16(257),
        np.asfortranarray,
        lambda images: images[..., None],
        lambda images: images.tolist(),
        lambda images: pd.Series(list(images)),
    ],
)
def test_storage_does_not_change_the_scores(faces, convert):
    images, labels = faces
    expected = scores_of(images, labels)
    np.testing.assert_array_equal(scores_of(convert(images), labels), expected)
    np.testing.assert_array_equal(scores_of(images, labels, convert(images[1::2])), expected)


def test_flat_rows_are_images(faces):
    images, labels = faces
    np.testing.assert_array_equal(
        scores_of(images.reshape(80, -1), labels, image_shape=(20, 17)), scores_of(images, labels)
    )
    square = images[:, :17]
    np.testing.assert_array_equal(
        scores_of(square.reshape(80, -1), labels), scores_of(square, labels)
    )


@pytest.mark.parametrize("noise", [0, 0.5])
def test_scores_ignore_threads_batches_and_probe_order(faces, noise, monkeypatch):
    images, labels = faces
    images = images + noise * np.random.default_rng(0).random(images.shape)
    probes = images[1::2]
    expected = scores_of(images, labels, n_jobs=1)
    np.testing.assert_array_equal(scores_of(images, labels, n_jobs=2), expected)
    np.testing.assert_array_equal(scores_of(images, labels, probes[::-1]), expected[::-1])
    np.testing.assert_array_equal(scores_of(images, labels, probes[7:8]), expected[7:8])
    with_a_float_probe = np.concatenate([probes, probes[:1] * 0.123])
    np.testing.assert_array_equal(scores_of(images, labels, with_a_float_probe)[:-1], expected)
    monkeypatch.setattr(matching, "_BAND_BYTES", 1)
    monkeypatch.setattr(voting, "_BATCH_BYTES", 1)
    np.testing.assert_array_equal(scores_of(images, labels), expected)


def test_scores_ignore_gallery_order_and_names(faces):
    images, labels = faces
    order = np.random.default_rng(0).permutation(40)
    names = np.array(list("_hgfedcba"))[labels[::2]]
    model = MacropixelClassifier().fit(images[::2][order], names[order])
    assert model.classes_.tolist() == list("abcdefgh")
    np.testing.assert_array_equal(
        model.decision_function(images[1::2])[:, ::-1], scores_of(images, labels)
    )


def test_people_with_the_same_photo_share_its_votes(faces):
    images, _ = faces
    model = MacropixelClassifier(weights=None).fit(images[[0, 10, 0]], [0, 1, 2])
    (scores,) = model.decision_function(images[:1])
    assert scores[0] == scores[2] == pytest.approx(130 / 2)
    assert scores[1] == 0


def test_flat_images_tie_whatever_their_grey_level():
    flat = np.arange(1, 256, dtype=np.uint8)[:, None, None] * np.ones((8, 8), np.uint8)
    scores = MacropixelClassifier().fit(flat, np.arange(255)).decision_function(flat)
    np.testing.assert_array_equal(scores, scores[:, :1].repeat(255, axis=1))
    np.testing.assert_allclose(scores, 1 / 255, rtol=1e-4)


def test_black_patches_neither_cast_nor_win_votes(faces):
    images, _ = faces
    black = np.zeros_like(images[0])
    model = MacropixelClassifier().fit([black, images[0], images[10]], [0, 1, 2])
    scores = model.decision_function([black, images[1]])
    assert scores[0].tolist() == [0, 0, 0]
    assert scores[1, 0] == 0
    assert scores[1].sum() == pytest.approx(130)


@pytest.mark.parametrize("labels", [[0, 1], [1, 0]])
def test_a_tied_count_goes_to_the_closer_matches(labels):
    probe = np.array([[9, 1, 9, 1], [1, 9, 1, 9]])
    exact_on_the_left = np.array([[9, 1, 1, 9], [1, 9, 9, 1]])
    close_on_the_right = np.array([[1, 9, 9, 2], [9, 1, 2, 9]])
    model = MacropixelClassifier(2, 0, 2).fit([exact_on_the_left, close_on_the_right], labels)
    assert model.predict([probe]) == labels[0]
    assert 0 < abs(model.decision_function([probe])[0]) < voting.TIE_BREAK


def test_one_photo_each_needs_no_warning(faces):
    images, _ = faces
    model = MacropixelClassifier().fit(images, np.arange(80))
    assert model.predict(images).tolist() == list(range(80))


def test_the_model_keeps_its_own_copy_of_the_gallery(faces):
    images, labels = faces
    gallery = images[::2].copy()
    model = MacropixelClassifier().fit(gallery, labels[::2])
    gallery[:] = 0
    expected = scores_of(images, labels)
    np.testing.assert_array_equal(model.decision_function(images[1::2]), expected)
    restored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(restored.decision_function(images[1::2]), expected)


def test_parameters_set_after_fit_cannot_reach_the_kernels(faces):
    images, labels = faces
    model = MacropixelClassifier().fit(images[::2], labels[::2]).set_params(patch_size=99)
    np.testing.assert_array_equal(model.decision_function(images[1::2]), scores_of(images, labels))
    model.weights_ = np.ones((2, 2))
    with pytest.raises(InputError, match="weights have shape"):
        model.predict(images)


def test_a_failed_refit_leaves_the_model_unfitted(faces):
    images, labels = faces
    model = MacropixelClassifier().fit(images, labels)
    with pytest.raises(InputError):
        model.fit(images[:, :5], labels + 100)
    with pytest.raises(NotFittedError):
        model.predict(images[:, :5])


def with_value(value):
    images = np.ones((4, 9, 9))
    images[2, 3, 4] = value
    return images


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (with_value(np.nan), "Image 2 contains NaN"),
        (with_value(-np.inf), "Image 2 contains infinity"),
        (np.empty((0, 9, 9)), "empty"),
        ([], "empty"),
        (np.ones((4, 9, 7)), "7 wide by 9 high are too small for patch_size=4 and shift=2"),
        (np.ones((4, 90)), "image_shape="),
        (np.ones((4, 9, 9, 3)), "Convert colour images to grey"),
        ([np.ones((9, 9 + i)) for i in range(4)], "differ in size"),
        (np.ones((4, 1100, 1000), np.uint8), "over the limit"),
        (np.ones((5, 9, 9)), "inconsistent numbers of samples"),
    ],
)
def test_bad_galleries_name_the_cause(X, cause):
    with pytest.raises(ValueError, match=cause):
        MacropixelClassifier().fit(X, [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (np.ones((2, 17, 20)), "20 wide by 17 high, but the model was fitted on images 17 wide"),
        (np.ones((2, 20, 16)), "16 wide by 20 high"),
        (np.ones((20, 17)), r"for a single image, pass \[image\]"),
        (np.full((1, 20, 17), np.nan), "NaN"),
        (np.empty((0, 20, 17)), "empty"),
    ],
)
def test_bad_probes_name_the_cause(faces, X, cause):
    model = MacropixelClassifier(weights=None).fit(*faces)
    with pytest.raises(InputError, match=cause):
        model.predict(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("patch_size", 0),
        ("patch_size", 4.0),
        ("shift", -1),
        ("stride", 0),
        ("stride", (1, 2, 3)),
        ("stride", "12"),
        ("stride", True),
        ("weight_images", 0),
        ("n_repeats", 0),
        ("n_jobs", 0),
        ("image_shape", (17, 20)),
        ("device", "tpu"),
        ("random_state", "seed"),
        ("weights", "lern"),
        ("weights", 3),
        ("weights", np.zeros((13, 10))),
        ("weights", -np.ones((13, 10))),
        ("weights", np.full((13, 10), np.nan)),
    ],
)
def test_bad_parameters_are_named(faces, name, value):
    with pytest.raises(InputError, match=name):
        MacropixelClassifier(**{name: value}).fit(*faces)
