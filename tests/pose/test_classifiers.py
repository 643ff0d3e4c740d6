import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold

from mpxface import DenseSIFTPoseClassifier, PatchSIFTPoseClassifier
from mpxface.exceptions import InputError
from mpxface.features import DenseSIFT
from mpxface.pose import PosedFaces, evaluate_poses, load_pose_model, load_poses, save_pose_model
from tests import oracles
from tests.pose.heads import posed

pytest.importorskip("cv2", exc_type=ImportError)

MODELS = [
    DenseSIFTPoseClassifier(),
    *(
        PatchSIFTPoseClassifier(classifier=kind, side=48, sigma=1)
        for kind in ("svm", "knn", "tree", "mlp")
    ),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=["dense", "svm", "knn", "tree", "mlp"])


@pytest.fixture(scope="module")
def heads():
    images, angles, people = posed(range(40))
    return PosedFaces(images, angles, people.astype(str), ())


@pytest.mark.slow
@every_model
def test_poses_of_new_people_are_told_apart_and_shuffled_labels_are_not(model, heads):
    assert evaluate_poses(model, heads).accuracy > 0.6
    shuffled = PosedFaces(
        heads.images, np.random.default_rng(0).permutation(heads.target), heads.people, ()
    )
    assert evaluate_poses(model, shuffled).accuracy == pytest.approx(1 / 3, abs=0.13)


def test_the_thesiss_own_setting_scores_chance_on_shuffled_labels(heads):
    model = PatchSIFTPoseClassifier(vector="strongest", classifier="knn", metric="hamming", side=64)
    shuffled = PosedFaces(
        heads.images, np.random.default_rng(1).permutation(heads.target), heads.people, ()
    )
    with pytest.warns(UserWarning, match="Hamming"):
        assert evaluate_poses(model, shuffled, n_folds=3).accuracy == pytest.approx(1 / 3, abs=0.13)


def test_dense_scores_equal_scikit_learns_kernel_ridge(heads):
    features = DenseSIFT().fit_transform(heads.images[:40]).astype(float)
    bells = np.exp(-(np.subtract.outer(heads.target[:30], [-30, 0, 30]) ** 2) / (2 * 22**2))
    peer = KernelRidge(
        0.02, kernel="rbf", gamma=1 / oracles.squared_distances(features[:30], features[:30]).mean()
    )
    expected = peer.fit(features[:30], bells - bells.mean(axis=0)).predict(features) + bells.mean(
        axis=0
    )
    model = DenseSIFTPoseClassifier(jitter=0).fit(heads.images[:30], heads.target[:30])
    np.testing.assert_allclose(model.decision_function(heads.images[:40]), expected, atol=1e-6)

    # With fewer landmarks, it is ridge regression on their Nystroem features.
    model.set_params(max_landmarks=12).fit(heads.images[:30], heads.target[:30])
    mapped = (
        Nystroem(gamma=peer.gamma, n_components=12)
        .fit(model._state["landmarks"].astype(float))
        .transform(features)
    )
    ridge = Ridge(0.02, fit_intercept=False).fit(mapped[:30], bells - bells.mean(axis=0))
    expected = ridge.predict(mapped) + bells.mean(axis=0)
    np.testing.assert_allclose(model.decision_function(heads.images[:40]), expected, atol=1e-5)


def test_angles_between_the_classes_are_estimated(heads):
    model = DenseSIFTPoseClassifier().fit(heads.images, heads.target)
    images, angles, _ = posed(range(10), [-15, 15])
    assert np.abs(model.predict_angle(images) - angles).mean() < 8
    assert set(model.predict(images)) <= {-30, 0, 30}


@pytest.mark.parametrize(
    ("labels", "label_angles", "expected"),
    [
        ([-30, 0, 30], None, [-30, 0, 30]),
        ([-22.5, 0, 22.5], None, [-22.5, 0, 22.5]),
        ([0, 1, 2], None, None),
        ([1.0, 2.0, 5.0], None, None),
        ([-1, 0, 1], None, None),
        (["-30", "0", "30"], None, None),
        ([0, 1, 2], "degrees", [0, 1, 2]),
        ([0, 1, 2], {0: 40, 1: 0, 2: -40, 3: 90}, [40, 0, -40]),
        (["a", "b", "c"], {"a": -9, "b": 0, "c": 9}, [-9, 0, 9]),
    ],
)
def test_what_labels_mean_survives_saving(labels, label_angles, expected, heads, tmp_path):
    images, labels = heads.images[:9], labels * 3
    save_pose_model(
        DenseSIFTPoseClassifier(label_angles=label_angles).fit(images, labels), tmp_path / "model"
    )
    model = load_pose_model(tmp_path / "model")
    assert model.score(images, labels) == 1
    if expected is None:
        with pytest.raises(InputError, match=r"unordered classes.*label_angles"):
            model.predict_angle(images)
    else:
        assert model.angles_.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "label_angles", "cause"),
    [
        (["a", "b"], {"a": 0}, "no angle for 'b'"),
        (["a", "b"], "degrees", "not 'a'"),
        ([0, 0], None, "one pose"),
    ],
)
def test_labels_that_cannot_be_used(labels, label_angles, cause, heads):
    with pytest.raises(InputError, match=cause):
        DenseSIFTPoseClassifier(label_angles=label_angles).fit(heads.images[:2], labels)


@every_model
def test_a_saved_model_gives_the_same_scores(model, heads, tmp_path):
    model = clone(model).set_params(random_state=None).fit(heads.images[:30], heads.target[:30])
    for _ in range(2):
        save_pose_model(model, tmp_path / "model.npz")
    found = load_pose_model(tmp_path / "model.npz").decision_function(heads.images[::-7] / 255)
    np.testing.assert_allclose(found, model.decision_function(heads.images[::-7]), atol=1e-9)
    assert [path.name for path in tmp_path.iterdir()] == ["model.npz"]


@pytest.mark.parametrize("method", ["dense", "patch"])
def test_version_1_models_open(method):
    """They were fitted on the embedded people 1 to 4. Never remake them."""
    model = load_pose_model(Path(__file__).with_name(f"{method}_v1.npz"))
    images, angles, _ = posed(range(4))
    assert model.predict(images).tolist() == ["right", "front", "left"] * 4
    np.testing.assert_allclose(model.predict_angle(images), angles, atol=3)


def test_other_files_are_neither_read_nor_replaced(tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).with_name("dense_v1.npz"), tmp_path))
    model, arrays, whole = load_pose_model(path), dict(np.load(path)), path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            save_pose_model(model.set_params(ridge=9), path)
    assert path.read_bytes() == whole

    description = json.loads(arrays["mpxface_pose_model"].item()) | {"version": 2}
    np.savez(path, **arrays | {"mpxface_pose_model": json.dumps(description)})
    with pytest.raises(InputError, match="format version 2"):
        load_pose_model(path)
    for content in (whole[:999], b"notes"):
        path.write_bytes(content)
        with pytest.raises(InputError, match=r"dense_v1\.npz is not a pose model, or is damaged"):
            load_pose_model(path)
    with pytest.raises(InputError, match="exists and is not a pose model"):
        save_pose_model(model, path)
    assert path.read_bytes() == b"notes"


@pytest.mark.slow
def test_a_search_over_fractional_angles(heads):
    search = GridSearchCV(
        DenseSIFTPoseClassifier(), {"ridge": [0.02, 1]}, cv=GroupKFold(2), n_jobs=2
    )
    assert search.fit(heads.images, heads.target * 0.75, groups=heads.people).best_score_ > 0.6


def test_no_fold_is_tested_on_someone_it_was_trained_on(heads):
    person_of = {
        image.tobytes(): person for image, person in zip(heads.images, heads.people, strict=True)
    }
    seen = []

    class Spy(DenseSIFTPoseClassifier):
        def _describe(self, images):
            seen.append({person_of[image.tobytes()] for image in images})
            return super()._describe(images)

    probes = PosedFaces(
        heads.images[:30], heads.target[:30], np.strings.zfill(heads.people[:30], 2), ()
    )
    for options in ({}, {"probes": probes}):
        evaluate_poses(Spy(jitter=0), heads, **options)
    assert len(seen) == 20
    assert not any(trained & tested for trained, tested in zip(seen[::2], seen[1::2], strict=True))


def test_pointing_04(benchmark_file):
    crops = benchmark_file("pointing04_crops96.zip")
    four = load_poses(crops, poses=[-45, -15, 15, 45], within=15)
    assert len(four.images) == 360
    assert evaluate_poses(PatchSIFTPoseClassifier(), four).accuracy >= 0.93
    faces = load_poses(crops)
    result = evaluate_poses(DenseSIFTPoseClassifier(), faces)
    assert result.accuracy >= 0.64
    assert result.class_error <= 5.8
    with pytest.warns(UserWarning, match=r"Left out \d of 390"):
        frames = load_poses(benchmark_file("pointing04_tilt0.zip"), cropped=False)
    assert evaluate_poses(DenseSIFTPoseClassifier(), faces, probes=frames).angle_error <= 10
