"""What holds for every method that is a chain of steps."""

import functools
import pickle

import numpy as np
import pytest
import sklearn
from sklearn.pipeline import make_pipeline

from mpxface._registry import METHODS
from mpxface.chain import ChainClassifier
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.datasets import load_orl
from mpxface.features import HOG, PrincipalComponents, Resampler, ShrinkageLDA
from tests.helpers import for_small_images

CHAINS = [name for name, method in METHODS.items() if issubclass(method.load(), ChainClassifier)]
every_method = pytest.mark.parametrize("method", CHAINS)


def make(method, **parameters):
    return for_small_images(METHODS[method].make()).set_params(**parameters)


@every_method
def test_the_form_of_the_pixels_does_not_matter(method, faces):
    images, labels = faces
    expected = make(method).fit(images[::2], labels[::2]).predict(images)
    assert np.mean(expected == labels) > 0.9
    forms = [images / 255, images.astype("f"), images * np.uint16(257), np.asfortranarray(images)]
    for form in [*forms, images.reshape(80, -1)]:
        model = make(method, image_shape=(20, 17)).fit(form[::2], labels[::2])
        np.testing.assert_array_equal(model.predict(form), expected)


@pytest.mark.slow
@every_method
def test_threads_batches_and_pickling_do_not_matter(method):
    images, labels = (each[:120] for each in load_orl(image_shape=(56, 46), return_X_y=True))
    expected = make(method, n_jobs=2).fit(images[::2], labels[::2]).decision_function(images)
    model = pickle.loads(pickle.dumps(make(method, n_jobs=1).fit(images[::2], labels[::2])))
    singly = np.concatenate([model.decision_function([image]) for image in images])
    np.testing.assert_allclose(singly, expected, 1e-9, 1e-9)


@every_method
def test_one_image_each_and_blank_images(method, faces):
    images, labels = faces[0][::10].copy(), faces[1][::10]
    images[0] = 0
    np.testing.assert_array_equal(make(method).fit(images, labels).predict(images), labels)
    assert np.ptp(make(method).fit(0 * images, labels).decision_function(images), axis=1).max() == 0


@every_method
def test_every_parameter_reaches_a_step(method, faces):
    # Without these, nothing in the kernel methods is random, and plain LPP uses no HOG.
    needs = {"max_landmarks": 9, "features": "hog"}
    others = {name: needs[name] for name in needs.keys() & make(method).get_params()}
    for name in make(method).get_params(deep=False):
        with pytest.raises(
            ValueError, match="seed|random_state" if name == "random_state" else name
        ):
            make(method, **others | {name: "wrong"}).fit(*faces)


def test_a_wish_for_data_frames_does_not_reach_the_steps(faces):
    fit = functools.partial(make("kernel-fisher").fit, *faces)
    expected = fit().decision_function(faces[0])
    with sklearn.config_context(transform_output="pandas"):
        np.testing.assert_array_equal(fit().decision_function(faces[0]), expected)


@every_method
def test_chunks_do_not_matter(method, faces, monkeypatch):
    expected = make(method).fit(*faces).decision_function(faces[0][::-1])
    monkeypatch.setattr("mpxface.chain._CHUNK_PIXELS", 1)
    found = make(method).fit(*faces).decision_function(faces[0][::-1])
    np.testing.assert_allclose(found, expected, 1e-9, 1e-9)


def test_steps_pass_on_the_shape_of_a_stack(faces):
    steps = Resampler((18, 8)), HOG(2), PrincipalComponents(), NearestNeighborClassifier()
    assert make_pipeline(*steps).fit(*faces)[1].image_shape_ == (18, 8)
    assert make_pipeline(ShrinkageLDA(), NearestNeighborClassifier()).fit(*faces).score(*faces) == 1
