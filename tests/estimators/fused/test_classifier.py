import pickle

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import log_loss

from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface._estimators.fused import classifier, learning
from mpxface._estimators.fused.channels import View
from mpxface._estimators.fused.fusion import weigh_channels
from mpxface._estimators.macropixel import matching, voting, weighting
from mpxface.datasets import load_orl, make_splits
from mpxface.evaluation import evaluate
from mpxface.exceptions import InputError
from tests import oracles
from tests.helpers import assert_same_as_refitting

SWITCHES = [
    {"mirror": False},
    {"pad": False},
    {"soft_votes": False},
    {"penalise_common": False},
    {"weights": None},
    {"channel_weights": None},
    {"channels": "texture,detail,edges,plain,aligned,pooled"},
    {"channels": "wide,texture,detail,edges,plain,aligned"},
    {"channels": "pooled"},
    {"jitter": False},
]


def scores_of(images, labels, probes=None, **parameters):
    model = FusedMacropixelClassifier(**parameters).fit(images[::2], labels[::2])
    return model.decision_function(images[1::2] if probes is None else probes)


def test_a_channel_from_pixels_to_scores_equals_the_oracle(faces):
    images, people = faces[0][:40], faces[1][:40:2] - 1
    logs = np.log(images + 3.0)
    detail = np.tanh(5 * (logs - ndimage.gaussian_filter(logs, (0, 0.7, 0.7), mode="nearest")))
    padded = np.pad(np.rint(511 * detail), ((0, 0), (2, 2), (2, 2)), "edge")
    cosines = np.maximum(
        oracles.best_cosines(padded, padded[::2], 4, 2, 2),
        oracles.best_cosines(padded, padded[::2, :, ::-1], 4, 2, 2),
    )
    distances = oracles.distances(cosines) * oracles.penalties(cosines[::2], people)
    distances[np.arange(0, 40, 2), np.arange(20)] = np.inf
    votes = oracles.soft_votes(distances, people, 4)
    weights = oracles.location_weights(votes[::2], people)

    model = FusedMacropixelClassifier(channels=["detail"]).fit(images[::2], people)
    weights /= weights.sum()
    np.testing.assert_allclose(model.weights_["detail"].ravel(), weights, atol=1e-4)
    np.testing.assert_allclose(
        model.decision_function(images[1::2]), votes[1::2] @ weights, atol=1e-4
    )


@pytest.mark.slow
@pytest.mark.parametrize(("train", "ratio"), [(1, 0.7), (2, 0.5)])
def test_it_beats_the_thesis_method_on_thumbnails(train, ratio):
    faces = load_orl(image_shape=(16, 16), return_X_y=True)
    (fused,), (thesis,) = (
        evaluate(model, *faces, train=train, splits=3)
        for model in (FusedMacropixelClassifier(), MacropixelClassifier())
    )
    assert fused.error_percent < ratio * thesis.error_percent


def test_probabilities_are_better_calibrated_than_sharper_or_flatter_ones():
    images, labels = load_orl(image_shape=(16, 16), return_X_y=True)
    (split,) = make_splits(labels, 2, 1)[2]
    model = FusedMacropixelClassifier().fit(images[split.gallery], labels[split.gallery])
    probabilities = model.predict_proba(images[split.probes])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(
        1 + probabilities.argmax(axis=1), model.predict(images[split.probes])
    )
    losses = [
        log_loss(labels[split.probes], powers / powers.sum(axis=1, keepdims=True))
        for powers in (probabilities, probabilities**5, probabilities**0.2)
    ]
    assert np.argmin(losses) == 0


@pytest.mark.parametrize("image_shape", [(20, 17), (112, 92)])
def test_location_votes_add_up_to_the_scores_and_lie_where_their_boxes_say(image_shape):
    images, labels = load_orl(image_shape=image_shape, return_X_y=True)
    model = FusedMacropixelClassifier().fit(images[:30:5], labels[:30:5])
    height, width = image_shape
    top_left_of_1 = images[10].copy()
    top_left_of_1[: height // 2, : width // 2] = images[0, : height // 2, : width // 2]
    votes = model.location_votes([top_left_of_1])

    assert ("texture" in votes) == (height == 112)
    total = sum(part.sum(axis=(1, 2)) for part in votes.values())
    np.testing.assert_allclose(total, model.decision_function([top_left_of_1]))
    assert votes.pop("pooled").shape == (1, 8, 8, 3)
    for name, part in votes.items():
        assert part.shape[1:3] == model.weights_[name].shape
        top, left, bottom, right = np.moveaxis(model.location_boxes_[name], 2, 0)
        winners = part[0].argmax(axis=2)
        # Not every one: patches of bare background are alike in all the images.
        assert np.mean(winners[(bottom < height // 2) & (right < width // 2)] == 0) > 0.7
        assert np.mean(winners[(top > height // 2) | (left > width // 2)] == 1) > 0.7


@pytest.mark.slow
@pytest.mark.parametrize(
    "convert",
    [
        lambda images: images.astype(float),
        lambda images: images / 255,
        lambda images: images / np.float32(255),
        lambda images: images * np.uint16(257),
        np.asfortranarray,
    ],
)
@pytest.mark.parametrize("image_shape", [(20, 17), (70, 66)])
def test_storage_does_not_change_the_scores(convert, image_shape):
    images, labels = (part[:30] for part in load_orl(image_shape=image_shape, return_X_y=True))
    expected = scores_of(images, labels)
    np.testing.assert_array_equal(scores_of(convert(images), labels), expected)
    with_a_float_probe = np.concatenate([images[1::2], images[:1] * 0.123])
    np.testing.assert_array_equal(scores_of(images, labels, with_a_float_probe)[:-1], expected)


@pytest.mark.parametrize("image_shape", [(20, 17), (70, 66)])
def test_a_nearly_black_probe_scores_the_same_in_any_batch(image_shape):
    images, labels = (part[:30] for part in load_orl(image_shape=image_shape, return_X_y=True))
    model = FusedMacropixelClassifier().fit(images[::2], labels[::2])
    one_grey_level = (images[1] > 128) / 255
    np.testing.assert_array_equal(
        model.decision_function([one_grey_level, images[3] * 0.123])[:1],
        model.decision_function([one_grey_level]),
    )


def test_standardised_images_are_recognised(faces):
    images, labels = faces
    standardised = (images - images.mean()) / images.std()
    assert (1 + scores_of(standardised, labels).argmax(axis=1) == labels[1::2]).mean() > 0.95


def test_scores_ignore_threads_batches_and_order(faces, monkeypatch):
    images, labels = faces
    expected = scores_of(images, labels, n_jobs=1)
    np.testing.assert_array_equal(scores_of(images, labels, n_jobs=2), expected)
    np.testing.assert_array_equal(scores_of(images, labels, images[::-2]), expected[::-1])
    np.testing.assert_array_equal(scores_of(images, labels, images[3:4]), expected[1:2])
    reversed_gallery = FusedMacropixelClassifier().fit(images[-2::-2], labels[-2::-2])
    restored = pickle.loads(pickle.dumps(reversed_gallery))
    np.testing.assert_array_equal(restored.decision_function(images[1::2]), expected)
    np.testing.assert_allclose(scores_of(images, -labels)[:, ::-1], expected, atol=1e-5)
    monkeypatch.setattr(matching, "_BAND_BYTES", 1)
    monkeypatch.setattr(voting, "_BATCH_BYTES", 1)
    monkeypatch.setattr(learning, "_BATCH_IMAGES", 11)
    monkeypatch.setattr("mpxface._estimators.fused.voting._MAX_KEPT_PIXELS", 0)
    np.testing.assert_array_equal(scores_of(images, labels), expected)


@pytest.mark.parametrize("switch", SWITCHES, ids=str)
def test_each_ingredient_can_be_switched_off(faces, switch):
    scores = scores_of(*faces, **switch)
    assert not np.allclose(scores, scores_of(*faces))
    assert (1 + scores.argmax(axis=1) == faces[1][1::2]).mean() > 0.9


def test_shrinking_can_be_switched_off():
    images, labels = (part[:20:5] for part in load_orl(return_X_y=True))
    shapes = [
        FusedMacropixelClassifier(channels="edges", shrink=shrink).fit(images, labels).weights_
        for shrink in (True, False)
    ]
    assert [weights["edges"].shape for weights in shapes] == [(17, 14), (56, 46)]


@pytest.mark.slow
@pytest.mark.parametrize("parameters", [{}, *SWITCHES[:4], {"channels": "pooled"}], ids=str)
def test_sharing_changes_no_prediction(noise, parameters):
    images, labels = np.tile(noise[0], (1, 2, 2)), noise[1]
    splits = [split for group in make_splits(labels, [1, 2, 7], 3).values() for split in group]
    assert_same_as_refitting(FusedMacropixelClassifier(**parameters), images, labels, splits)


@pytest.mark.slow
@pytest.mark.parametrize("shared_bytes", [2**30, 200_000])
def test_nor_with_samples_repeats_and_absent_people(noise, monkeypatch, shared_bytes):
    monkeypatch.setattr(weighting, "MAX_SAMPLE", 20)
    monkeypatch.setattr(learning, "MAX_REFERENCES", 9)
    monkeypatch.setattr(classifier, "_SHARED_BYTES", shared_bytes)
    random = np.random.default_rng(0)
    splits = [(random.integers(0, 70, size), random.permutation(70)) for size in [3, 9, 50] * 4]
    assert_same_as_refitting(FusedMacropixelClassifier(), *noise, splits)


def test_photos_enrolled_twice_change_nothing(faces):
    images, labels = faces
    twice = FusedMacropixelClassifier().fit(images[::2].repeat(2, axis=0), labels[::2].repeat(2))
    np.testing.assert_array_equal(twice.decision_function(images[1::2]), scores_of(images, labels))


def test_featureless_probes_favour_nobody(faces):
    model = FusedMacropixelClassifier().fit(*faces)
    np.testing.assert_array_equal(model.predict_proba(np.zeros((1, 20, 17))), [[1 / 8] * 8])


@pytest.mark.parametrize("labels", [[5], [5, 5], [5, 6], [5, 5, 6]])
def test_the_smallest_galleries(faces, labels):
    images = faces[0][: 10 * len(labels) : 10, 7:13, 5:11]
    model = FusedMacropixelClassifier().fit(images, labels)
    assert model.predict(images).tolist() == labels
    if len(set(labels)) > 1:
        assert np.isfinite(model.predict_proba(images)).all()
    else:
        with pytest.raises(InputError, match="one person"):
            model.predict_proba(images)


def test_a_channel_gains_weight_only_by_being_right():
    random = np.random.default_rng(0)
    truth, names = np.arange(200) % 10, ["wide", "edges"]
    useless = learning.LeaveOneOut(None, 0.1 * random.random((200, 10)), truth)
    useful = learning.LeaveOneOut(
        None, 0.1 * (random.random((200, 10)) + np.eye(10)[truth] / 2), truth
    )
    for_useless, for_useful = weigh_channels([useless, useful], np.array([0.99, 0.01]), names)
    assert for_useful > 10 * for_useless
    no_evidence = [learning.LeaveOneOut(None, np.empty((0, 10)), truth[:0])] * 2
    np.testing.assert_allclose(weigh_channels(no_evidence, np.array([0.75, 0.25]), names), [30, 10])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("channels", "wide,narrow"),
        ("channels", []),
        ("channels", None),
        ("mirror", "no"),
        ("weights", np.ones((9, 7))),
        ("channel_weights", "equal"),
        ("n_jobs", 0),
    ],
)
def test_bad_parameters_are_named(faces, name, value):
    with pytest.raises(InputError, match=name):
        FusedMacropixelClassifier(**{name: value}).fit(*faces)


def test_images_too_small_name_the_cause():
    with pytest.raises(InputError, match="9 wide by 5 high are too small"):
        FusedMacropixelClassifier().fit(np.ones((2, 5, 9)), [0, 1])


@pytest.mark.parametrize(("n_probes", "n_packings"), [(1, 1), (17, 3)])
def test_a_large_gallery_stays_packed_for_few_probes(faces, monkeypatch, n_probes, n_packings):
    model, packings, pack = FusedMacropixelClassifier(channels="plain").fit(*faces), [], View.pack
    monkeypatch.setattr("mpxface._estimators.fused.voting._MAX_KEPT_PIXELS", 0)
    monkeypatch.setattr(View, "pack", lambda *given: packings.append(1) or pack(*given))
    for _ in range(3):
        model.predict(faces[0][:n_probes])
    assert len(packings) == n_packings
