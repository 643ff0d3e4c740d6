import csv
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mpxface import FusedMacropixelClassifier, MacropixelClassifier
from mpxface.datasets import load, load_orl, make_splits
from mpxface.evaluation import evaluate
from tests.helpers import modules_loaded_by, run_python, write_folders


@pytest.fixture(autouse=True)
def small_set(faces, tmp_path):
    np.savez(tmp_path / "small.npz", images=faces[0], target=faces[1])


def errors(result):
    return [row["split_errors"] for row in json.loads(result.stdout)["results"]]


def library_errors(faces, model, **arguments):
    return [list(result.split_errors) for result in evaluate(model, *faces, **arguments)]


@pytest.mark.slow
def test_the_main_job(mpxface):
    header, table = mpxface("eval --db orl --stride 1").stdout.split("\n\n")
    for fact in ("orl", "400 images of 40 people", "32x32", "seed 0", "stride=1", "weights=learn"):
        assert fact in header
    rows = [line.split() for line in table.splitlines()[2:]]
    assert [row[:3] for row in rows] == [["macropixel", str(size), "10"] for size in range(2, 9)]
    (expected,) = evaluate(
        MacropixelClassifier(), *load_orl(image_shape=(32, 32), return_X_y=True), train=2
    )
    assert rows[0][3:6] == [f"{expected.error_percent:.2f}", "±", f"{expected.error_std:.2f}"]
    assert float(rows[0][3]) < 15
    assert float(rows[-1][3]) < 2


def test_options_reach_the_estimator_and_the_json_repeats_the_run(mpxface, faces):
    result = mpxface(
        "eval --db small.npz --train 5,2 --train 2-3 --splits 4 --seed 7 --stride 1,2 "
        "--patch-size 3 --shift 1 --set n_repeats=5 --jobs 1 --format json"
    )
    model = MacropixelClassifier(3, 1, (1, 2), n_repeats=5, random_state=7)
    assert errors(result) == library_errors(faces, model, train=[2, 3, 5], splits=4, seed=7)
    report = json.loads(result.stdout)
    assert (report["dataset"], report["size"]) == ("small.npz", "17x20")
    assert report["versions"]["numpy"] == np.__version__
    again = MacropixelClassifier(**report["results"][0]["parameters"])
    arguments = {"splits": report["splits"], "seed": report["seed"]}
    assert errors(result) == library_errors(faces, again, train=[2, 3, 5], **arguments)


def test_two_methods_run_on_the_same_chosen_splits(mpxface, faces):
    result = mpxface(
        "eval --db small.npz --method fused --method macropixel --train 1 --only-splits 3-5 "
        "--set mirror=false --set channels=wide,plain --stride 2 --format json"
    )
    models = (
        FusedMacropixelClassifier(channels=["wide", "plain"], mirror=False),
        MacropixelClassifier(stride=2),
    )
    assert errors(result) == [library_errors(faces, model, train=1)[0][2:5] for model in models]


def test_size_is_width_by_height(mpxface):
    result = mpxface("eval --size 12x16 --train 2 --splits 1 --format json")
    faces = load_orl(image_shape=(16, 12), return_X_y=True)
    assert errors(result) == library_errors(faces, MacropixelClassifier(), train=2, splits=1)
    native = mpxface("eval --size native --stride 4 --train 1 --splits 1")
    assert "92x112" in native.stdout


def test_a_folder_gives_the_same_table_as_the_arrays(mpxface, faces, tmp_path):
    write_folders(tmp_path / "my faces", *faces, suffix=".pgm")
    assert errors(mpxface("eval --db 'my faces/' --format json")) == errors(
        mpxface("eval --db small.npz --format json")
    )


def test_csv_keeps_a_file_name_as_text(mpxface):
    Path("small.npz").rename("=1+1.npz")
    lines = mpxface("eval --db =1+1.npz --train 2,3 --format csv").stdout.splitlines()
    rows = list(csv.DictReader(lines))
    assert [(row["train"], row["dataset"]) for row in rows] == [(n, "'=1+1.npz") for n in "23"]
    assert 0 < float(rows[0]["error_percent"]) < 50


def test_weights_are_saved_reused_and_turned_off(mpxface, faces):
    mpxface("eval --db small.npz --train 1-3 --save-weights map.npy")
    gallery = make_splits(faces[1], 2)[2][0].gallery
    learned = MacropixelClassifier().fit(faces[0][gallery], faces[1][gallery]).weights_
    np.testing.assert_array_equal(np.load("map.npy"), learned)
    for option, weights in [("map.npy", learned), ("none", None), ("None", None)]:
        result = mpxface(f"eval --db small.npz --train 2 --weights {option} --format json")
        assert errors(result) == library_errors(
            faces, MacropixelClassifier(weights=weights), train=2
        )


def test_official_splits(mpxface, benchmark_file):
    faces, splits = benchmark_file("Yale_32x32.mat"), benchmark_file("Yale_splits.zip").name
    result = mpxface(f"eval --db '{faces}' --splits '{splits}' --stride 4 --format json")
    rows = json.loads(result.stdout)["results"]
    assert [(row["train"], row["splits"]) for row in rows] == [(n, 50) for n in range(2, 9)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--db nowhere", "'nowhere' is not a file, a folder or a registered data set"),
        ("--db notes.doc", "notes.doc is not a data set"),
        ("--db notes.txt", "notes.txt: Found no photos with names"),
        ("--db notes.mat", "notes.mat is truncated or is not a MATLAB file"),
        ("--train 11", "has only 10"),
        ("--train 8-2", "--train"),
        ("--train two", "--train"),
        ("--splits 0", "splits must be"),
        ("--splits notes.txt", "notes.txt is truncated or is not a MATLAB file"),
        ("--only-splits 9-11", "there are 10 splits"),
        ("--method fused --stride 2", "stride is not a parameter of fused"),
        ("--size 6x6", "too small"),
        ("--size 32", "--size"),
        ("--size 9000x9000", "over the limit"),
        ("--stride 0", "--stride"),
        ("--stride 2 --set stride=4", "stride is given twice"),
        ("--set strid=2", "strid is not a parameter"),
        ("--set shift=far", "shift must be"),
        ("--set stride", "NAME=VALUE"),
        ("--method magic", "--method"),
        ("--jobs 0", "n_jobs"),
        ("--device gpu", "device must be 'cpu' or 'cuda'"),
        ("--weights notes.txt", "notes.txt is truncated or is not a weight map"),
        ("--weights missing.npy", "missing.npy"),
        ("--weights none --save-weights map.npy", "learned weights"),
        ("--train 1 --save-weights map.npy", "--train of at least 2"),
        ("--save-weights small.npz", "small.npz exists and is not a weight map"),
        ("--set weight_images=none --save-weights map.npy", "weight_images must be"),
        ("--set weights=[[1,2],[3]]", "weights must be"),
        ("--splits ''", "'' is neither"),
        ("--save-weights missing/map.npy", "does not exist"),
    ],
)
def test_a_mistake_gets_one_line(mpxface, options, cause):
    for name in ("notes.doc", "notes.txt", "notes.mat"):
        Path(name).write_text("These are not faces.")
    data = "" if "--db" in options else "--db small.npz"
    result = mpxface(f"eval {data} {options}", fails=True)
    assert result.stdout == ""
    (line,) = result.stderr.splitlines()
    assert cause in line


def test_help_loads_no_heavy_library():
    imported = modules_loaded_by("eval", "--help")
    assert "click" in imported
    assert not imported & {"numba", "sklearn", "numpy", "matplotlib", "jinja2"}


def test_listing_data_sets_loads_no_estimator():
    imported = modules_loaded_by("datasets")
    assert "mpxface._io.registered" in imported
    assert not imported & {"numba", "sklearn"}


@pytest.mark.slow
def test_compilation_is_announced_once_for_all_image_sizes(tmp_path):
    def notices(size):
        options = f"eval --size {size} --train 2 --splits 1".split()
        return run_python("-m", "mpxface_cli", *options, NUMBA_CACHE_DIR=tmp_path).stderr

    assert notices("12x12") == "Compiling kernels; later runs reuse them.\n"
    assert notices("19x15") == ""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "openpty"), reason="this system has no pseudo-terminals")
def test_a_terminal_shows_a_bar_and_ctrl_c_stops_the_run():
    terminal, child_side = os.openpty()
    # Minutes of work, were it not interrupted.
    options = ["eval", "--size", "400x400", "--train", "5", "--weights", "none"]
    with subprocess.Popen(
        [sys.executable, "-m", "mpxface_cli", *options],
        stdout=subprocess.PIPE,
        stderr=child_side,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(child_side)
        try:
            shown = b""
            while b"Matching" not in shown:
                shown += os.read(terminal, 4096)
            process.send_signal(signal.SIGINT)
            while b"Interrupted." not in shown:
                shown += os.read(terminal, 4096)
            assert process.wait(30) == 130
            assert process.stdout.read() == b""
            assert b"Traceback" not in shown
        finally:
            process.kill()
            os.close(terminal)


def test_a_list_gives_the_same_table_as_the_arrays(mpxface, faces, tmp_path):
    write_folders(tmp_path / "set", *faces)
    rows = [f"s{label}/{number}.png;{label}\r\n" for number, label in enumerate(faces[1])]
    Path("set/list.csv").write_text("path;label\r\n" + "".join(rows), "utf-8-sig", newline="")
    assert errors(mpxface("eval --db set/list.csv --train 2 --format json")) == errors(
        mpxface("eval --db small.npz --train 2 --format json")
    )


@pytest.mark.slow
@pytest.mark.filterwarnings("always:Found no face")
def test_detection_is_applied_and_recorded(mpxface):
    images, labels = (part[:30] for part in load_orl(return_X_y=True))
    photos = np.pad(images, ((0, 0), (10, 30), (50, 10)))
    photos[7] = 90
    np.savez("photos.npz", images=photos, target=labels)
    command = "eval --db photos.npz --train 1 --detect"
    result = mpxface(f"{command} --size 20x24 --format json")
    assert result.stderr.count("Found no face in 1 of 30 photos") == 1
    with pytest.warns(UserWarning, match="no face"):
        crops = load("photos.npz", detect=True, image_shape=(24, 20)).images
    assert errors(result) == library_errors((crops, labels), MacropixelClassifier(), train=1)
    report = json.loads(result.stdout)
    assert (report["detect"], report["images"], "opencv" in report["versions"]) == (True, 30, True)

    assert "at 64x64, cropped to detected faces" in mpxface(command).stdout
    header, row = mpxface(f"{command} --format csv").stdout.splitlines()
    assert "seconds,dataset,size,seed,parameters,detect," in header
    assert row.split(",")[header.split(",").index("detect")] == "True"
    plain = mpxface("eval --db small.npz --train 1 --format json")
    assert json.loads(plain.stdout)["detect"] is False


def test_yale_from_its_uncropped_photos(mpxface, benchmark_file):
    benchmark_file("yalefaces.zip")
    result = mpxface("eval --db yale --detect --method fused --train 3 --format json")
    assert "no face" not in result.stderr
    assert json.loads(result.stdout)["results"][0]["error_percent"] < 5


def test_a_papers_protocol_at_native_size(mpxface):
    command = (
        "eval --size native --protocol one-image --method eigenfaces --device cpu --format json"
    )
    run = json.loads(mpxface(command).stdout)
    (result,) = run["results"]
    assert (run["size"], run["protocol"], run["splits"]) == ("92x112", "one-image", None)
    assert (result["train"], result["splits"], round(result["error_percent"])) == (1, 10, 30)
    assert "makes its own splits" in mpxface(f"{command} --splits 10", fails=True).stderr


def test_a_size_is_set_as_width_by_height(mpxface):
    printed = mpxface(
        "eval --method resample-gmm --set output_shape=6x7 --protocol ten-fold"
    ).stdout
    assert "output_shape=(7, 6)" in printed
    assert "Splits: ten-fold" in printed


@pytest.fixture
def lists(tmp_path, faces):
    files = sorted(write_folders(tmp_path / "put", faces[0][:30], faces[1][:30]).rglob("*.png"))
    rows = [f"{file.relative_to(tmp_path)},{file.parent.name}\n" for file in files]
    for name, chosen in {
        "gallery": rows[::5],
        "probes": rows[1::5] + rows[2:4],
        "two": rows[:20:5],
        "leak": rows[4:6],
    }.items():
        (tmp_path / f"{name}.csv").write_text("".join(chosen))


@pytest.mark.usefixtures("lists")
def test_fixed_lists_of_gallery_and_probes(mpxface):
    command = (
        "eval --gallery gallery.csv --probes probes.csv --size 10x12 --smoothing box --format json"
    )
    run = json.loads(mpxface(f"{command} --method dense-lbp --shift 1").stdout)
    assert (run["dataset"], run["probes"], run["images"], run["size"]) == (
        "gallery.csv",
        "probes.csv",
        14,
        "10x12",
    )
    (result,) = run["results"]
    assert (result["train"], result["splits"], result["parameters"]["shift"]) == (2, 1, 1)
    assert result["error_percent"] <= 25


@pytest.mark.usefixtures("lists")
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--gallery gallery.csv", "go together"),
        ("--gallery gallery.csv --probes probes.csv --db put", "Leave out --db"),
        (
            "--gallery two.csv --probes probes.csv",
            "Person 's3' has probes but no image in the gallery",
        ),
        ("--gallery gallery.csv --probes leak.csv", "is also in the gallery"),
        ("--gallery gallery.csv --probes orl", "with one size, such as --size 32x32"),
        ("--protocol ar-neutral", "such as M-001-14.bmp, and these images have none"),
        ("--db put --protocol frontal-light", "s1/0.png is not one"),
        ("--people 41", "from 1 to 40"),
        ("--distort blur", "The kinds are noise, barrel"),
        ("--distort noise=2", "The strength of noise must be a number from 0 to 1"),
        ("--distort-images 2", "needs --distort"),
    ],
)
def test_splits_that_cannot_be_made_get_one_line(mpxface, arguments, cause):
    (line,) = mpxface(f"eval {arguments}", fails=True).stderr.splitlines()
    assert cause in line


def test_a_wrapped_methods_parameters_can_be_set(mpxface):
    command = "eval --people 5 --train 2 --splits 1 --method gabor-kernel-pca"
    printed = mpxface(f"{command} --set estimator__kernel=poly").stdout
    assert "50 images of 5 people" in printed
    assert "estimator__kernel=poly" in printed


def test_distortions_are_applied_and_recorded(mpxface):
    command = "eval --every 2 --train 3 --splits 2 --method eigenfaces --format json"
    clean, probes, listed = (
        json.loads(mpxface(f"{command} {more}").stdout)
        for more in (
            "",
            "--distort eyes=100% --distort noise=0",
            "--distort mouth=1 --distort-images 1-5",
        )
    )
    assert (clean["images"], clean["distort"], probes["distort"]) == (200, None, "eyes=1 noise=0")
    assert listed["distort_images"] == [1, 2, 3, 4, 5]
    errors = [run["results"][0]["error_percent"] for run in (clean, probes, listed)]
    assert errors[0] < 20
    assert errors[1:] == [97.5, 97.5]
