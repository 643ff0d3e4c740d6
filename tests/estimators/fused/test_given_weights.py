import numpy as np
import pytest

from mpxface import FusedMacropixelClassifier
from mpxface.datasets import make_splits
from mpxface.exceptions import InputError
from tests.helpers import assert_same_as_refitting


def fit(faces, **parameters):
    return FusedMacropixelClassifier(**parameters).fit(faces[0][::2], faces[1][::2])


@pytest.fixture(scope="module")
def source(faces):
    return fit(faces)


def learned(source, names=("weights", "channel_weights")):
    return {name: getattr(source, f"{name}_") for name in names}


@pytest.mark.parametrize(
    "names", [["weights"], ["channel_weights"], ["weights", "channel_weights"]]
)
def test_given_weights_score_as_the_model_that_they_came_from(faces, source, names):
    probes, model = faces[0][1::2], fit(faces, **learned(source, names))
    np.testing.assert_allclose(
        model.decision_function(probes), source.decision_function(probes), rtol=1e-6
    )


def test_neither_scale_nor_order_matters_and_the_dicts_are_not_kept(faces, source):
    maps = {name: 7 * each for name, each in reversed(source.weights_.items())}
    shares = {name: 3 * each for name, each in reversed(source.channel_weights_.items())}
    model = fit(faces, weights=maps, channel_weights=shares)
    maps["wide"][:] = 0
    assert model.channel_weights_ == pytest.approx(source.channel_weights_)
    np.testing.assert_allclose(
        model.decision_function(faces[0]), source.decision_function(faces[0]), rtol=1e-6
    )


def test_zero_switches_a_channel_or_a_location_off(faces, source):
    maps = {name: np.ones_like(each) for name, each in source.weights_.items()}
    maps["edges"][:3] = 0
    model = fit(faces, weights=maps, channel_weights=dict.fromkeys(maps, 0) | {"edges": 1})
    votes = model.location_votes(faces[0][:2])
    assert [name for name in votes if votes[name].any()] == ["edges"]
    assert not votes["edges"][:, :3].any()
    alone = fit(faces, channels="edges", weights={"edges": maps["edges"].tolist()})
    np.testing.assert_allclose(model.decision_function(faces[0]), alone.decision_function(faces[0]))


def test_given_weights_serve_other_people_and_shared_splits(faces, source):
    model = FusedMacropixelClassifier(**learned(source))
    assert_same_as_refitting(model, *faces, make_splits(faces[1], 1, 3)[1])


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("weights", {"nose": 1}, "weights must have one entry for each of the channels wide, d"),
        ("weights", {"edges": np.ones((2, 2))}, r"weights\['edges'\].* shape \(2, 2\)"),
        ("weights", {"edges": "learn"}, r"weights\['edges'\] must be an array of numbers"),
        ("weights", {"edges": -np.ones((10, 8))}, r"weights\['edges'\].* non-negative"),
        ("channel_weights", {"texture": 1}, "channel_weights must have one entry for each"),
        *(
            ("channel_weights", {"edges": bad}, "channel_weights must be finite, non-negative")
            for bad in (-1, np.nan, np.inf, "1", None, np.ones(2))
        ),
    ],
)
def test_a_bad_entry_is_named(faces, source, name, change, cause):
    with pytest.raises(InputError, match=cause):
        fit(faces, **{name: getattr(source, f"{name}_") | change})


@pytest.mark.parametrize("name", ["weights", "channel_weights"])
def test_what_cannot_weight_anything_is_refused(faces, source, name):
    with pytest.raises(InputError, match="not all zero"):
        fit(faces, **{name: {key: 0 * each for key, each in learned(source)[name].items()}})
    for other in ("map.npy", np.ones(5), [1, 2]):
        with pytest.raises(InputError, match=f"{name} must be 'learn', None or a dict"):
            fit(faces, **{name: other})
