import numpy as np
import pytest
from scipy.io import savemat

from mpxface import MacropixelClassifier, SparseBinaryPatternClassifier
from mpxface.datasets import load, make_splits, protocol_splits
from mpxface.evaluation import evaluate
from mpxface.exceptions import InputError
from mpxface.pose import PatchSIFTPoseClassifier, PosedFaces, evaluate_poses
from mpxface.reproduction import reproduce
from mpxface.reproduction._experiments import DataSpec, ModelSpec
from mpxface.reproduction._leak import describe_poses, score_poses
from mpxface.reproduction._loading import PARTS, load_faces, load_posed, split
from mpxface.reproduction._models import NearestHistograms, build
from tests.pose.heads import posed
from tests.reproduction.files import portraits, write_ar, write_crops, write_images

# `write_ar` makes 26 images of ten photos, and `evaluate` rightly says so.
repeats_photos = pytest.mark.filterwarnings("ignore::mpxface.evaluation.LeakWarning")


def test_a_cell_is_what_evaluate_gives(yale):
    cell = reproduce("macropixel", "5.6", splits=4, seed=3).tables["5.6"]["WT=1", 3]
    faces, model = load(yale), MacropixelClassifier(stride=4, random_state=3)
    (result,) = evaluate(model, faces.images, faces.target, train=3, splits=4, seed=3)
    assert result.error_std > 0
    assert (cell.measured, cell.std) == pytest.approx((result.error_percent, result.error_std))
    assert (cell.published, cell.splits, cell.quick, cell.stand_in) == (13.2833, 4, True, True)


def test_split_files_replace_the_random_splits_that_stood_in(yale):
    before = reproduce("macropixel", "5.10", splits=1).tables["5.10"]
    assert before.stand_ins[0].startswith("Random splits, in place of Yale_splits.zip")
    faces = load(yale)
    splits = make_splits(faces.target, range(2, 9), 1, seed=9)
    (yale.parent / "Yale_splits").mkdir()
    for size, ((gallery, probes),) in splits.items():
        variables = {"trainIdx": gallery + 1, "testIdx": probes + 1}
        savemat(yale.parent / f"Yale_splits/{size}.mat", variables)
    after = reproduce("macropixel", "5.10", splits=1).tables["5.10"]
    model = MacropixelClassifier(weights=None)
    expected = evaluate(model, faces.images, faces.target, splits=splits)
    found = [after["Yale 32x32, stride 1", size].measured for size in splits]
    assert found == [result.error_percent for result in expected]
    assert after.stand_ins == ()


def test_a_missing_file_costs_only_its_rows(data):
    write_crops(data / "ORL_64x64.mat")
    table = reproduce("macropixel", "5.12", splits=1).tables["5.12"]
    assert {cell.row for cell in table.cells if cell.measured is not None} == {
        "ORL 64x64, original",
        "ORL 64x64, stride 1, ORL map",
    }
    files = [file.split()[0] for file in table.missing]
    assert files == ["Yale_32x32.mat", "Yale_64x64.mat", "ORL_32x32.mat"]
    assert None not in [cell.published for cell in table.cells]


def test_the_jpeg_copy_of_pie_never_stands_beside_published_figures(data):
    faces = portraits((12, 12))[:4].reshape(2, 20, 12, 12)
    write_images(data / "PIE", {f"{p}/{n}.jpg": faces[p, n] for p, n in np.ndindex(2, 20)})
    report = reproduce("macropixel", ["5.9", "5.11", "5.13", "pie-jpeg"], splits=1)
    for name, table in report.tables.items():
        filled = {(cell.measured is not None, cell.published is not None) for cell in table.cells}
        assert filled == {(True, False) if name == "pie-jpeg" else (False, True)}


def test_a_map_is_never_tested_on_its_own_images(data, monkeypatch):
    write_crops(data / "ORL_32x32.mat")
    learned, tested, fit = [], [], MacropixelClassifier.fit

    def spy_on_fit(self, X, y):
        learned.append({image.tobytes() for image in X})
        return fit(self, X, y)

    def spy_on_evaluate(estimator, X, y, splits, **options):
        if isinstance(estimator.weights, np.ndarray):
            probes = np.concatenate([each.probes for own in splits.values() for each in own])
            tested.append({image.tobytes() for image in X[probes]})
        return evaluate(estimator, X, y, splits=splits, **options)

    monkeypatch.setattr(MacropixelClassifier, "fit", spy_on_fit)
    monkeypatch.setattr("mpxface.reproduction._measures.evaluate", spy_on_evaluate)
    cell = reproduce("macropixel", "5.8", splits=5).tables["5.8"]["ORL 32x32, ORL map", 2]
    assert cell.splits == 5
    assert [seen & probes for seen, probes in zip(learned, tested, strict=True)] == [set()] * 5
    # Each of the 40 images is set aside once.
    assert sum(map(len, learned)) == len(set().union(*learned)) == 40


def test_the_weights_settle(data):
    write_crops(data / "Yale_64x64.mat")
    table = reproduce("macropixel", "fig5.4", splits=2).tables["fig5.4"]
    assert table["NT=5", 2].measured > 10 * table["NT=5", 200].measured > 0
    # A mean of 50 maps of 4 weights from 0 to 1.
    assert table["NT=5", 50].measured <= 4 / 50
    assert (table["NT=5", 50].approximate, table.mean_gap) == ("<", None)


@repeats_photos
def test_ar_is_used_when_it_is_there_and_curves_start_at_the_accuracy(data):
    write_ar(data)
    table = reproduce("sparse-binary", "fig5").tables["fig5"]
    faces = load("ar", image_shape=(40, 30))
    splits = protocol_splits(faces.target, "ar-neutral", faces.files)
    (result,) = evaluate(SparseBinaryPatternClassifier(), faces.images, faces.target, splits=splits)
    curve = [table["Proposed", rank].measured for rank in range(1, 11)]
    assert curve[0] == pytest.approx(100 - result.error_percent)
    assert curve[0] < curve[1] <= curve[2] <= curve[3] == curve[9] == 100
    assert ({cell.data for cell in table.cells}, table.stand_ins) == ({"ar"}, ())


def test_sub_ar_is_the_first_session_of_15_men_and_15_women(data):
    write_ar(data, 16)
    part = PARTS["subAR"](load("ar"))
    assert len(part.files) == 390
    assert {"m-015-13.bmp", "w-015-13.bmp"} <= set(part.files)


@pytest.mark.slow
@repeats_photos
def test_every_disturbance_alters_the_papers_images_and_no_others(data):
    write_ar(data)
    noisy = DataSpec("ar", "subAR", n_splits=1, distortion="noise", distorted=(2, 6, 9))
    faces = load_faces(noisy, 1)
    X, _, splits = split(faces, noisy, [4], 0)
    used = np.concatenate(splits[4][0])
    is_altered = (X[used] != faces.images[used % 52]).any(axis=(1, 2))
    assert set(used[is_altered] % 13 + 1) == {2, 6, 9}
    table = reproduce("emd-lpp", 15, splits=1).tables["15"]
    assert table["rotation, F3, Algorithm 2", 8].measured > 60


def test_shifted_copies_go_only_into_the_gallery(data):
    shifted = DataSpec("orl", image_shape=(14, 12), n_splits=1, shifted=True)
    faces = load_faces(shifted, 1)
    X, y, splits = split(faces, shifted, [2], 0)
    (gallery, probes), (plain,) = splits[2][0], make_splits(faces.target, 2, 1)[2]
    np.testing.assert_array_equal(X[probes], faces.images[plain.probes])
    np.testing.assert_array_equal(y[gallery], faces.target[plain.gallery].repeat(9))
    np.testing.assert_array_equal(X[gallery[0], 1:, 1:], faces.images[plain.gallery[0], :-1, :-1])


def test_emd_knows_that_bins_are_neighbours_and_l1_does_not():
    rows, probe = np.eye(12)[[6, 1]], np.eye(12)[:1]
    named = [
        NearestHistograms(m).fit(rows, ["far", "near"]).predict(probe)[0]
        for m in ("emd", "manhattan")
    ]
    assert named == ["near", "far"]


def test_the_leak_scores_on_noise_and_honest_scaling_does_not():
    random = np.random.default_rng(0)
    rows = random.random((200, 16, 8)) * (random.random((200, 16, 8)) < 0.25)
    faces = PosedFaces(rows, np.arange(200) % 4, None, ())
    model = PatchSIFTPoseClassifier(classifier="knn", metric="hamming")
    assert score_poses(model, faces, 0, scaling="by class", mixed_folds=10) >= 99
    assert score_poses(model, faces, 0, mixed_folds=10) < 35


def test_shared_descriptors_give_what_pose_eval_does(data):
    codes = {-45: "rd", -22.5: "qr", 22.5: "ql", 45: "ra", 0: "fa"}
    heads = zip(*posed(range(2), list(codes)), strict=True)
    write_images(data / "colorferet", {f"{p:05}_930831_{codes[a]}.png": x for x, a, p in heads})
    feret, model = DataSpec("feret", "four poses"), PatchSIFTPoseClassifier(vector="global")
    described = describe_poses(feret, model.sigma, model.vector, None)
    assert sorted(described.target) == [-45, -45, -22.5, -22.5, 22.5, 22.5, 45, 45]
    expected = evaluate_poses(model, load_posed(feret, None)).accuracy
    assert score_poses(model, described, 0) == 100 * expected


def test_a_device_goes_to_the_estimators_that_take_one(yale, monkeypatch):
    devices = []

    def note_devices(client, work, units, in_order):
        devices.extend(unit.device for unit in units)
        raise KeyboardInterrupt

    monkeypatch.setattr("mpxface.reproduction._measures.map_on", note_devices)
    with pytest.raises(KeyboardInterrupt):
        reproduce("macropixel", "5.6", device="cuda", client="stand-in")
    with pytest.warns(UserWarning, match="run on the CPU"), pytest.raises(KeyboardInterrupt):
        reproduce("som-gmm", 2, device="cuda", client="stand-in")
    assert devices == ["cuda"] * 5
    assert build(ModelSpec("macropixel"), 0, None, "cuda").device == "cuda"
    assert build(ModelSpec("NearestNeighborClassifier"), 0, None, "cuda").device == "cpu"


@pytest.mark.parametrize(
    "options", [{"splits": 0}, {"seed": -1}, {"device": "tpu"}, {"n_jobs": 0}], ids=str
)
def test_bad_options_are_named(data, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        reproduce("som-gmm", **options)


def test_only_databases_not_known_to_repeat_photos_are_searched_for_copies(yale, monkeypatch):
    searches = []
    monkeypatch.setattr(
        "mpxface.evaluation._protocol.describe_leaks", lambda *arguments: searches.append(arguments)
    )
    reproduce("macropixel", "5.6", splits=1)
    assert not searches
    write_crops(yale.parent / "ORL_32x32.mat")
    reproduce("macropixel", "5.8", splits=1)
    assert searches
