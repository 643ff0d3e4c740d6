"""Guards against losing accuracy. They use development splits, and few enough to be quick."""

import pytest

from mpxface import FusedMacropixelClassifier
from mpxface.datasets import Split, load, make_splits
from mpxface.evaluation import evaluate


@pytest.mark.parametrize(
    ("name", "train", "n_splits", "probe_step", "most"),
    [
        ("ORL_32x32", 2, 10, 1, 3.5),
        ("Yale_32x32", 2, 20, 1, 8),
        ("Yale_64x64", 2, 10, 1, 4.6),
        ("YaleB_32x32", 5, 2, 4, 3),
    ],
)
def test_error_on_cai_splits(benchmark_file, name, train, n_splits, probe_step, most):
    faces = load(benchmark_file(f"{name}.mat"))
    official = make_splits(faces.target, train, benchmark_file(f"{name.split('_')[0]}_splits.zip"))
    splits = [
        Split(gallery, probes[::probe_step]) for gallery, probes in official[train][:n_splits]
    ]
    (result,) = evaluate(
        FusedMacropixelClassifier(), faces.images, faces.target, splits={train: splits}
    )
    assert result.error_percent <= most


@pytest.mark.parametrize(("name", "is_trusted"), [("YaleB_32x32", True), ("ORL_32x32", False)])
def test_the_gallery_decides_whether_to_trust_its_alignment(benchmark_file, name, is_trusted):
    faces = load(benchmark_file(f"{name}.mat"))
    gallery = make_splits(faces.target, 5, 1)[5][0].gallery
    model = FusedMacropixelClassifier().fit(faces.images[gallery], faces.target[gallery])
    weight = model.channel_weights_["aligned"]
    assert weight > 0.4 if is_trusted else weight < 0.1
