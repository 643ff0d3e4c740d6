"""The methods of Lenc and Král's paper, and ours that go with them."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

from mpxface import (
    AverageEigenfaceClassifier,
    EigenfaceClassifier,
    FisherfaceClassifier,
    ResampleGMMClassifier,
    SOMGMMClassifier,
    SOMHistogramClassifier,
)
from mpxface.datasets import load_orl, protocol_splits
from mpxface.evaluation import evaluate
from mpxface.exceptions import InputError

WITH_LDA = [FisherfaceClassifier, SOMHistogramClassifier]


def error(model, protocol):
    images, labels = load_orl(return_X_y=True)
    (result,) = evaluate(model, images, labels, splits=protocol_splits(labels, protocol))
    return result.error_percent


@pytest.mark.slow
def test_the_papers_figures():
    assert error(EigenfaceClassifier(), "one-image") == pytest.approx(30.85, abs=1)
    assert error(SOMGMMClassifier(), "ten-fold") <= 4.5
    assert error(ResampleGMMClassifier(), "ten-fold") <= 3.5


def test_averaging_does_not_hurt_as_the_paper_says_but_a_tiny_floor_does():
    assert error(AverageEigenfaceClassifier(), "ten-fold") < 10
    assert error(ResampleGMMClassifier(variance_floor=1e-9), "ten-fold") > 15


@pytest.mark.slow
def test_histograms_with_five_images_each():
    (result,) = evaluate(SOMHistogramClassifier(), *load_orl(return_X_y=True), train=5)
    assert result.error_percent <= 0.5


@pytest.mark.parametrize("method", WITH_LDA)
def test_two_people_with_very_unequal_photos(method, faces):
    images, labels = faces[0][10:30], faces[1][10:30]
    model = method().fit(images[3:11], labels[3:11])
    scores = model.decision_function(images)
    assert scores[:10].max() < min(0, scores[10:].min())
    assert len(np.unique(scores)) > 10
    projected = model.pipeline_[:-1].transform(images[3:11].reshape(8, -1))
    assert projected[:7].mean() == pytest.approx(-projected[7, 0])


@pytest.mark.parametrize(
    ("model", "shape", "n_images", "cause"),
    [
        (FisherfaceClassifier(), (20, 17), 10, "all of one person"),
        (SOMHistogramClassifier(), (20, 17), 10, "all of one person"),
        (
            SOMGMMClassifier(),
            (4, 17),
            20,
            "A window 5 wide by 5 high does not fit images 17 wide by 4",
        ),
        (
            SOMGMMClassifier(12, 10),
            (16, 17),
            20,
            "the first map's output, which is 5 wide by 4 high",
        ),
        (SOMHistogramClassifier(), (6, 6), 20, r"too few for cells=\(4, 3\)"),
        (
            ResampleGMMClassifier(),
            (9, 17),
            20,
            "8 wide by 10 high does not fit images 17 wide by 9",
        ),
    ],
)
def test_what_does_not_fit_names_the_cause_and_a_method_that_works(
    faces, model, shape, n_images, cause
):
    images, labels = faces[0][:n_images, : shape[0], : shape[1]], faces[1][:n_images]
    with pytest.raises(InputError, match=f"{cause}.*EigenfaceClassifier"):
        model.fit(images, labels)
    assert EigenfaceClassifier().fit(images, labels).score(images, labels) == 1


@pytest.mark.slow
def test_a_search_in_worker_processes(faces):
    grid = {"filter": ["point", "box"], "output_shape": [1, (10, 8)]}
    search = GridSearchCV(ResampleGMMClassifier(), grid, cv=2, n_jobs=2).fit(*faces)
    assert search.best_params_["output_shape"] == (10, 8)
