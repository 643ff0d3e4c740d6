"""What holds for every classifier and transformer, so that none can answer wrongly in silence."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.utils.validation import check_is_fitted

from mpxface import EigenfaceClassifier, classifiers, features
from mpxface._registry import METHODS, NAMED_METHODS, POSE_METHODS
from mpxface.evaluation import evaluate
from mpxface.exceptions import InputError
from tests.helpers import for_small_images

ESTIMATORS = {name: method.make() for name, method in (NAMED_METHODS | POSE_METHODS).items()}
ESTIMATORS |= {
    name: getattr(module, name)() for module in (classifiers, features) for name in module.__all__
}
# Its input is codes, which have no units. It refuses all but whole numbers from 0 to 255.
OF_PIXELS = [name for name in ESTIMATORS if name != "SparseCode"]
UNITS = {
    "uint8": lambda images: images,
    "0..255": lambda images: images.astype(float),
    "0..1": lambda images: images / 255,
    "float32 0..1": lambda images: images / np.float32(255),
    "uint16": lambda images: images * np.uint16(257),
}

pytestmark = pytest.mark.filterwarnings("ignore:.*(keypoints|flat)")


def make(name):
    estimator = for_small_images(clone(ESTIMATORS[name]))
    return estimator.set_params(**dict.fromkeys({"n_steps"} & estimator.get_params().keys(), 2000))


def answer(estimator, images):
    method = "decision_function" if hasattr(estimator, "decision_function") else "transform"
    return getattr(estimator, method)(images)


@pytest.fixture(scope="module")
def few(faces):
    """Five images each of four people to fit on, and as many others."""
    images, labels = (each[:40] for each in faces)
    return images[::2], labels[::2], images[1::2]


def interrupt(*_, **__):
    raise KeyboardInterrupt


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["parameter", "pixel", "interrupt"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_fit_that_raises_leaves_nothing_to_answer_with(name, fault, few, monkeypatch):
    images, labels, probes = few
    estimator = make(name)
    expected = answer(estimator.fit(images, labels), probes)
    for method in {"fit", "fit_transform"} & set(dir(estimator)):
        smaller = images[:, :16, :14].astype(float)
        with monkeypatch.context() as patch:
            if fault == "parameter":
                patch.setattr(estimator, "n_jobs", 0)
            elif fault == "pixel":
                smaller[3, 0, 0] = np.nan
            else:
                patch.setattr("mpxface.base.check_pixels", interrupt)
            with pytest.raises((InputError, KeyboardInterrupt)):
                getattr(estimator, method)(smaller, labels + 100)
        with pytest.raises(NotFittedError):
            check_is_fitted(estimator)
        for use in {"predict", "decision_function", "predict_proba", "transform"} & {
            *dir(estimator)
        }:
            with pytest.raises(NotFittedError):
                getattr(estimator, use)(smaller[:2])
        np.testing.assert_array_equal(answer(estimator.fit(images, labels), probes), expected)


@pytest.mark.slow
@pytest.mark.parametrize("fitted_in", ["uint8", "0..1", "uint16"])
@pytest.mark.parametrize("name", OF_PIXELS)
def test_probes_may_come_in_any_units(name, fitted_in, few):
    images, labels, probes = few
    probes = np.concatenate([probes[::4], probes[:2] // 25, 0 * probes[:1]])
    estimator = make(name).fit(UNITS[fitted_in](images), labels)
    expected = answer(estimator, UNITS[fitted_in](probes))
    forms = [convert(probes) for convert in UNITS.values()]
    forms.append(np.where(np.arange(len(probes))[:, None, None] % 2, probes / 255, probes))
    for form in forms:
        tolerance = 1e-6 * np.abs(expected).max()
        np.testing.assert_allclose(answer(estimator, form), expected, 1e-6, tolerance)


@pytest.mark.parametrize("name", [*METHODS, *classifiers.__all__])
def test_resized_faces_and_mixed_galleries_are_named_alike_in_any_units(name, few):
    images, labels, probes = few
    expected = (estimator := make(name).fit(images, labels)).predict(probes)
    blurred = (0.9 * probes + 0.1 * np.roll(probes, 1, axis=2)).astype(np.float32)
    np.testing.assert_array_equal(estimator.predict(blurred / 255), estimator.predict(blurred))
    mixed = [image / 255 if number % 3 else image for number, image in enumerate(images)]
    np.testing.assert_array_equal(make(name).fit(mixed, labels).predict(probes), expected)


@pytest.mark.parametrize(
    "scaler",
    [
        StandardScaler(),
        MinMaxScaler(),
        Normalizer(),
        FunctionTransformer(np.log1p),
        FunctionTransformer(lambda rows: rows / 100),
        FunctionTransformer(lambda rows: rows * 1e6),
        # Some rows lie within 0..1, and others reach 200.
        FunctionTransformer(lambda rows: rows * 0.3 ** (rows[:, :1] % 6)),
    ],
    ids=["standard", "min-max", "unit", "log", "hundredths", "millions", "all sizes"],
)
def test_real_valued_features_are_taken_as_they_are(scaler, faces):
    rows, labels = faces[0].reshape(80, -1).astype(float), faces[1]
    gallery, probes = scaler.fit_transform(rows[::2]), scaler.transform(rows[1::2])
    peer = make_pipeline(PCA(20, svd_solver="full"), KNeighborsClassifier(1))
    peer.fit(gallery, labels[::2])
    model = EigenfaceClassifier(20, image_shape=(20, 17)).fit(gallery, labels[::2])
    distances = peer[1].kneighbors(peer[0].transform(probes))[0][:, 0]
    np.testing.assert_allclose(-model.decision_function(probes).max(axis=1), distances, 1e-6)


def test_a_few_small_features_are_no_image():
    model = classifiers.NearestNeighborClassifier().fit([[100, 90], [200, 250]], ["near", "far"])
    assert model.predict([[0.8, 1.0]]) == "near"


@pytest.mark.parametrize("n_images", [1, 6])
@pytest.mark.parametrize("name", [*METHODS, *classifiers.__all__])
def test_scores_for_one_person_tell_them_from_others_or_are_refused(name, n_images, faces):
    images, labels = faces
    stands_alone = {"sparse-binary", "dense-lbp", "lbp-histogram", "sift-match"}
    stands_alone |= {"NearestNeighborClassifier"}
    if n_images > 1:
        stands_alone |= {"som-gmm", "resample-gmm", "GaussianMixtureClassifier"}
    gallery, others = slice(10, 10 + n_images), np.r_[:10, 16:80]

    def score():
        return make(name).fit(images[gallery], labels[gallery]).decision_function(images[others])

    if name in stands_alone:
        assert roc_auc_score(labels[others] == labels[10], score()) > 0.8
    else:
        with pytest.raises(InputError, match=r"1 class.*[Uu]se |n_neighbors=5 must be less"):
            score()


def test_one_person_has_a_name_but_neither_probabilities_nor_curves(faces):
    model = make("fused").fit(faces[0][:2], faces[1][:2])
    assert model.predict(faces[0][-1:]) == faces[1][0]
    with pytest.raises(InputError, match="one person"):
        model.predict_proba(faces[0])
    for each in model, make("eigenfaces"):
        with pytest.raises(InputError, match="one person"):
            evaluate(each, *faces, splits={2: [([0, 1], [2, 20])]}, metrics=True)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e3, 1e6, 3e9, 1e17, 1e36, 1e200, np.longdouble(10) ** 300])
@pytest.mark.parametrize("name", OF_PIXELS)
def test_large_values_give_finite_answers_or_name_the_limit(name, scale, few):
    images, labels, probes = few
    plain = make(name).fit(images, labels)
    for job in (
        lambda: answer(make(name).fit(images * scale, labels), probes[:4] * scale),
        lambda: answer(plain, probes[:4] * scale),
    ):
        try:
            found = job()
        except InputError as error:
            assert 255 * scale > 1e12 and "values beyond" in str(error)  # noqa: PT017, PT018
        else:
            assert np.isfinite(found).all()


def test_the_guided_filter_keeps_faint_edges_on_a_high_plateau(few):
    images = few[0].astype(np.float32)
    smooth = features.GuidedFilter().fit(images).transform
    np.testing.assert_allclose(smooth(images + 1e6) - 1e6, smooth(images), atol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.longdouble, np.float16, ">f8", ">i4", np.uint64, object])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_any_numeric_type_gives_the_same_answers(name, dtype, few):
    images, labels, probes = few
    expected = answer(make(name).fit(images, labels), probes[:4])
    found = answer(make(name).fit(images.astype(dtype), labels), probes[:4].astype(dtype))
    np.testing.assert_allclose(found, expected, 1e-6, 1e-6 * np.abs(expected).max())
