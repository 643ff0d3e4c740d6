import numpy as np
import pytest

from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface._estimators import sharing
from mpxface._estimators.macropixel import matching, weighting
from mpxface.datasets import make_splits
from tests.helpers import assert_same_as_refitting


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"weights": None},
        {"stride": 2, "weight_images": 2, "n_repeats": 3},
        {"weights": np.random.default_rng(0).random((3, 6))},
        {"random_state": np.random.RandomState(3)},
    ],
)
def test_sharing_changes_no_prediction(noise, parameters):
    splits = [split for group in make_splits(noise[1], [1, 2, 7], 4).values() for split in group]
    assert_same_as_refitting(MacropixelClassifier(**parameters), *noise, splits)


def test_nor_with_sampled_weights_and_several_runs(noise, monkeypatch):
    monkeypatch.setattr(weighting, "MAX_SAMPLE", 20)
    monkeypatch.setattr(weighting, "_COUNTER_BYTES", 10_000)
    assert_same_as_refitting(MacropixelClassifier(), *noise, make_splits(noise[1], 6, 5)[6])


def test_nor_with_mixed_pixels_shuffled_indices_and_absent_people(noise):
    images, labels = noise
    images = images.astype(float)
    images[-1] *= 0.37
    random = np.random.default_rng(0)
    splits = [(random.permutation(70)[:size], random.permutation(70)) for size in [3, 9, 40] * 5]
    assert_same_as_refitting(MacropixelClassifier(), images, labels, splits)


@pytest.mark.parametrize("kind", [MacropixelClassifier, FusedMacropixelClassifier])
def test_shared_scores_are_those_of_refitting(noise, monkeypatch, kind):
    monkeypatch.setattr(sharing, "_MOST_SCORES", 1500)
    images, labels = noise
    random = np.random.default_rng(0)
    splits = [(random.permutation(70)[:size], random.permutation(70)[:9]) for size in [6, 40] * 3]
    shared = kind().score_splits(images, labels, splits)
    for (gallery, probes), scores in zip(splits, shared, strict=True):
        expected = kind().fit(images[gallery], labels[gallery]).decision_function(images[probes])
        is_enrolled = np.isin(np.unique(labels), labels[gallery])
        np.testing.assert_allclose(scores[:, is_enrolled], expected, rtol=1e-12)
        assert np.isneginf(scores[:, ~is_enrolled]).all()


def test_probe_labels_are_never_read(noise):
    images, labels = noise
    splits = [(np.arange(0, 35), np.arange(50, 70)), (np.arange(10, 50), np.arange(50, 70))]
    relabelled = np.where(np.arange(70) < 50, labels, "a")
    model = MacropixelClassifier()
    np.testing.assert_array_equal(
        model.predict_splits(images, labels, splits),
        model.predict_splits(images, relabelled, splits),
    )


@pytest.mark.parametrize(("weights", "n_scans"), [(None, 1), ("learn", 2)])
def test_more_splits_compare_no_more_pairs(noise, monkeypatch, weights, n_scans):
    pairs, scan = [], matching.PackedGallery.scan

    def counting_scan(gallery, probes, *arguments):
        pairs.append(len(gallery.pixels) * len(probes))
        scan(gallery, probes, *arguments)

    monkeypatch.setattr(matching.PackedGallery, "scan", counting_scan)
    splits = [split for group in make_splits(noise[1], splits=20).values() for split in group]
    MacropixelClassifier(weights=weights).predict_splits(*noise, splits)
    assert pairs == [70 * 70] * n_scans


def test_splits_that_barely_overlap_run_apart():
    few, many = np.arange(2), np.arange(2, 100)
    assert [run.n_pairs for run in sharing.plan_runs([(few, many), (many, few)], 10)] == [196, 196]
