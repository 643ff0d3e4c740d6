import base64
import csv
import io
import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from unittest.mock import Mock
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from sklearn.neighbors import KNeighborsClassifier

from mpxface import EigenfaceClassifier, MacropixelClassifier
from mpxface._registry import METHODS
from mpxface.datasets import load_orl
from mpxface.evaluation import compare, error_interval, evaluate
from mpxface.evaluation._copies import number_photos
from mpxface.evaluation._mistakes import worst_mistakes
from mpxface_cli.eval.methods import make_estimators
from tests.helpers import write_folders

NAMES = ["<script>x</script>", "$x^{$", "=1+1", "a|b_ & 5%", "[c]\\", "张伟", "bell\a", '"q",\nr']
EVAL = "eval --db small.npz --train 2 --splits 3"
MODULE = """\
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

print("imported")
ready = KNeighborsClassifier(1)

class Plain:
    def fit(self, X, y):
        print("fitting")
        self.model = KNeighborsClassifier(1).fit(X, y)
    def predict(self, X):
        return self.model.predict(X)

class Broken(Plain):
    def predict(self, X):
        return np.ones(2) + np.ones(3)

class Stopped(Plain):
    def fit(self, X, y):
        raise KeyboardInterrupt

class Tuned(ClassifierMixin, Plain, BaseEstimator):
    def __init__(self, depth, device="cpu", random_state=None):
        self.depth, self.device, self.random_state = depth, device, random_state
"""


@pytest.fixture(autouse=True)
def files(faces, tmp_path, monkeypatch):
    np.savez(tmp_path / "small.npz", images=faces[0], target=faces[1])
    np.savez(tmp_path / "<b>odd.npz", images=faces[0], target=np.repeat(NAMES, 10))
    (tmp_path / "mine.py").write_text(MODULE)
    (tmp_path / "needy.py").write_text("import not_installed_anywhere")
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("mine", None)


def rows_of(result):
    return json.loads(result.stdout)["results"]


def test_json_and_csv_hold_the_librarys_figures(mpxface, faces):
    command = (
        f"{EVAL} --method macropixel --method eigenfaces --rank 1,3 --far 1%,1e-4 --strangers 2"
    )
    printed = mpxface(f"{command} --format json")
    first, row = rows_of(printed)
    baseline, result = (
        evaluate(model, *faces, train=2, splits=3, strangers=2)[0]
        for model in (MacropixelClassifier(), EigenfaceClassifier())
    )
    metrics, test = row["metrics"], compare(result, baseline)
    assert metrics["rank_percent"] == pytest.approx(
        {"1": 100 - row["error_percent"], "3": 100 * result.rank(3)}
    )
    assert metrics["eer_percent"] == 100 * result.verification.equal_error_rate
    accepted = 100 * result.verification.true_accepts_at(0.01)
    assert metrics["tar_percent"] == {"0.01": accepted, "0.0001": None}
    assert "as few as 448" in printed.stderr
    named = 100 * result.open_set.true_accepts_at(0.1)
    assert row["open_set"]["tar_percent"] == {"0.1": named, "0.01": None}
    assert row["error_interval"] == list(error_interval(result))
    assert (first["comparison"], row["comparison"]["p_value"]) == (None, test.p_value)
    assert row["per_person"] == [each._asdict() for each in result.per_person()]
    assert sum(count for _, _, count in row["confusion"]) == 3 * 64
    assert all(result.confusion[a - 1, b - 1] == count for a, b, count in row["confusion"])
    assert min(each[key] for each in (first, row) for key in ("fit_seconds", "predict_seconds")) > 0

    _, cells = csv.DictReader(io.StringIO(mpxface(f"{command} --format csv").stdout))
    keys = "tar_percent_at_0.01", "open_set_percent_at_0.1", "difference_low", "rank_3_percent"
    assert [float(cells[key]) for key in keys] == [accepted, named, test.low, 100 * result.rank(3)]
    assert cells["tar_percent_at_0.0001"] == ""
    assert re.search(rf"eigenfaces .* {accepted:.2f} +unresolved", mpxface(command).stdout)


def test_intervals_over_splits(mpxface, faces):
    (row,) = rows_of(mpxface(f"{EVAL} --interval splits --format json"))
    (result,) = evaluate(MacropixelClassifier(), *faces, train=2, splits=3)
    assert row["error_interval"] == list(error_interval(result, over="splits"))
    assert "n/a" in mpxface(f"{EVAL} --interval splits --only-splits 2").stdout


def test_a_users_classifiers_run_on_the_same_splits(mpxface, faces):
    result = mpxface(
        f"{EVAL} --method mine:Plain --method mine.py:ready --method mine:Tuned --set depth=4 "
        "--method sklearn.neighbors:NearestCentroid --seed 3 --jobs 1 --metrics --format json"
    )
    plain, ready, tuned, _ = rows_of(result)
    (expected,) = evaluate(KNeighborsClassifier(1), *faces, train=2, splits=3, seed=3)
    assert plain["split_errors"] == ready["split_errors"] == list(expected.split_errors)
    assert tuned["parameters"] == {"depth": 4, "device": "cpu", "random_state": 3}
    assert (plain["metrics"], ready["comparison"]["p_value"]) == (None, 1)
    assert "mine:Plain, mine:Tuned: ranks and curves need decision_function" in result.stderr


def test_methods_without_the_device_are_named(mpxface):
    result = mpxface(
        f"{EVAL} --method mine:Tuned --method eigenfaces --set depth=1 --device cuda --format json"
    )
    assert rows_of(result)[0]["parameters"]["device"] == "cuda"
    assert "run on the CPU: eigenfaces.\n" in result.stderr


def test_a_tie_for_first_place_is_pointed_out(mpxface):
    printed = mpxface(f"{EVAL} --method sklearn.dummy:DummyClassifier --rank 1,7").stdout
    assert re.search(r"DummyClassifier +2 +12.50 +12.50 +50.00 ", printed)
    assert "predict decides: sklearn.dummy:DummyClassifier (up to 100%)" in printed


def test_all_is_every_method_once():
    estimators = make_estimators(["lpp", "all"], {"shift": 1}, 5)
    assert list(estimators) == ["lpp", *(name for name in METHODS if name != "lpp")]
    assert (estimators["dense-lbp"].shift, estimators["macropixel"].random_state) == (1, 5)


def test_a_method_that_fails_loses_no_other_rows(mpxface):
    result = mpxface(
        f"{EVAL} --size 6x6 --method macropixel --method eigenfaces --method mine:Broken "
        "--method fisherfaces --format json --scores s.npz",
        fails=True,
    )
    run = json.loads(result.stdout)
    assert [row["method"] for row in run["results"]] == ["eigenfaces", "fisherfaces"]
    assert run["results"][1]["comparison"]["baseline"] == "eigenfaces"
    assert list(run["failures"]) == ["macropixel", "mine:Broken"]
    assert re.search("macropixel failed: .*too small", result.stderr)
    assert re.search(r"mine:Broken failed: ValueError.*\(mine.py, line 17\)", result.stderr)
    assert result.stderr.endswith("Error: 2 of 4 methods failed: macropixel, mine:Broken.\n")
    with np.load("s.npz") as saved:
        assert "fisherfaces/2/3/scores" in saved


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method nowhere.deep:Thing", "There is no module nowhere.deep"),
        ("--method needy:Thing", "No module named 'not_installed_anywhere' (needy.py, line 1)"),
        ("--method mine:Absent", "has no Absent. It has"),
        ("--method mine:Tuned", "depth has no default"),
        ("--method mine:Broken", "mine:Broken failed: ValueError"),
        ("--method mine:Plain --stride 2", "stride is not a parameter"),
        ("--method json:loads", "no fit method"),
        ("--method sklearn.decomposition:PCA", "no predict method"),
        ("--method sklearn.linear_model:Ridge", "is a regressor"),
        ("--method mine", "package.module:Class"),
        ("--far 5", "--far"),
        ("--far nan", "--far"),
        ("--strangers 7", "Leave out from 1 to 6"),
        ("--people 2 --open-set", "needs more people"),
        ("--protocol lighting-subsets --interval splits", "resample"),
        # These must be refused before the data set is even looked for.
        ("--db nowhere --report missing/out.html", "Cannot write missing/out.html"),
        ("--db nowhere --report mine.py/out.html", "Cannot write"),
        ("--db nowhere --report out.pdf", "must end in .html"),
        ("--db nowhere --scores small.npz", "small.npz exists and is not a file of scores"),
        ("--db nowhere --scores s.txt", "must end in .csv or .npz"),
        ("--db nowhere --scores .", "is a directory"),
    ],
)
def test_a_mistake_gets_one_line(mpxface, options, cause):
    data = "" if "--db" in options else "--db small.npz"
    result = mpxface(f"eval {data} {options}", fails=True)
    (line,) = (line for line in result.stderr.splitlines() if line not in ("imported", "fitting"))
    assert cause in line
    assert result.stdout == ""


def test_saved_scores_are_exact_and_names_stay_text(mpxface, faces):
    for path in ("s.csv", "s.npz", "s.npz"):
        mpxface(f"eval --db '<b>odd.npz' --train 2 --only-splits 3 --scores {path}")
    labels = np.repeat(NAMES, 10)
    (result,) = evaluate(MacropixelClassifier(), faces[0], labels, train=2, splits=3, scores=True)
    outcome = result.outcomes[2]
    with np.load("s.npz") as saved:
        assert saved["score_columns"].tolist() == sorted(NAMES)
        np.testing.assert_array_equal(saved["macropixel/2/3/scores"], outcome.scores)
        np.testing.assert_array_equal(saved["macropixel/2/3/probes"], outcome.split.probes)
    with Path("s.csv").open(encoding="utf-8", newline="") as file:
        head, *rows = csv.reader(file)
    assert head[7:] == [f"score:{name}" for name in sorted(NAMES)]
    np.testing.assert_array_equal(np.array([row[7:] for row in rows], float), outcome.scores)
    for row, probe in zip(rows, outcome.split.probes, strict=True):
        assert row[:6] == [
            "macropixel",
            "2",
            "3",
            str(probe + 1),
            "",
            labels[probe].replace("=", "'="),
        ]


def test_an_interrupted_run_leaves_earlier_files_as_they_were(mpxface, tmp_path):
    mpxface(f"{EVAL} --scores s.csv")
    before = Path("s.csv").read_bytes()
    methods = "--method eigenfaces --method mine:Stopped"
    assert mpxface(f"{EVAL} {methods} --scores s.csv --report r.html", fails=True).exit_code == 130
    assert Path("s.csv").read_bytes() == before
    assert not [*tmp_path.glob(".*"), *tmp_path.glob("*.html")]


def test_tables_for_papers_keep_names_as_text(mpxface):
    command = "eval --db '<b>odd.npz' --train 2 --splits 3 --per-person --format"
    error = "{error_percent:.2f} ± {error_std:.2f}".format(**rows_of(mpxface(f"{command} json"))[0])
    markdown, latex = (mpxface(f"{command} {form}").stdout for form in ("markdown", "latex"))
    assert f"| :--- | ---: | ---: | ---: | ---: |\n| macropixel | 2 | 3 | {error} |" in markdown
    for text in (r"\<b\>odd", r"| \<script\>x", r"| a\|b\_ \& 5% |", r"| \[c\]\\ |", r"\$x^{\$"):
        assert text in markdown
    assert f"\\midrule\nmacropixel & 2 & 3 & {error} &".replace("±", r"$\pm$") in latex
    for text in (
        r"a\textbar{}b\_ \& 5\%",
        r"\$x\textasciicircum{}\{\$",
        r"{[}c{]}\textbackslash{}",
    ):
        assert text in latex
    assert all(re.search(r"^(%|\\|$)|\\\\$", line) for line in latex.splitlines())
    people = list(csv.DictReader(io.StringIO(mpxface(f"{command} csv").stdout)))
    assert {row["person"] for row in people} == {name.replace("=", "'=") for name in NAMES}


def test_copies_are_looked_for_and_named_once(mpxface, faces, tmp_path, monkeypatch):
    search = Mock(wraps=number_photos)
    monkeypatch.setattr("mpxface.evaluation._leaks.number_photos", search)
    images = faces[0][:20].copy()
    images[1] = images[0]
    write_folders(tmp_path / "set", images, faces[1][:20])
    result = mpxface("eval --db set --train 5 --method eigenfaces --method fisherfaces --metrics")
    assert search.call_count == result.stderr.count("Copies of one photo") == 1
    assert "s1/0.png and s1/1.png" in result.stderr


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.pictures = set(), [], {}
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        values = dict(attributes)
        assert values.get("href", "#").startswith("#")
        if "src" in values:
            assert values["src"].startswith("data:image/")
            self.pictures[values["alt"]] = base64.b64decode(values["src"].partition(",")[2])

    def handle_data(self, text):
        self.texts.append(text.strip())


def test_the_report_is_whole_and_names_stay_text(mpxface, faces):
    command = "eval --db '<b>odd.npz' --train 1,2 --splits 3 --method eigenfaces --report r.html"
    command += " --method mine:Broken --format json"
    row = rows_of(mpxface(command, fails=True))[0]
    page = Page("r.html")
    assert "script" not in page.tags
    assert {f"mpxface {command}", "Evaluation on <b>odd.npz", NAMES[0]} <= set(page.texts)
    assert f"{row['metrics']['eer_percent']:.2f}" in page.texts
    assert any(text.startswith("mine:Broken failed") for text in page.texts)
    curves = (
        "Error against gallery size",
        "Cumulative match",
        "Verification ROC",
        "Verification DET",
    )
    for title in (*curves, "Open set"):
        assert b"%" in page.pictures[title]
    labels = set(ElementTree.fromstring(page.pictures["Confusion matrix"]).itertext())
    assert {*NAMES[:6], "bell\\x07"} <= labels

    people = np.repeat(NAMES, 10)
    (result,) = evaluate(EigenfaceClassifier(), faces[0], people, train=1, splits=3)
    worst = worst_mistakes(result, faces[0], people, 1)[0]
    assert f"image {worst.probe + 1}: wrong in {worst.n_wrong} of {worst.n_tried}" in page.texts
    for number in (worst.probe, worst.match, worst.own):
        shown = Image.open(io.BytesIO(page.pictures[f"image {number + 1}"]))
        np.testing.assert_array_equal(shown, faces[0][number])


def test_a_report_of_two_people_and_no_scores_replaces_only_a_report(mpxface):
    for _ in range(2):
        mpxface("eval --people 2 --train 8 --splits 1 --method mine:Plain --report r.html")
    page = Page("r.html")
    assert list(page.pictures) == ["Confusion matrix"]
    assert "No face was misidentified." in page.texts
    Path("r.html").write_text("<p>My own page")
    assert (
        "r.html exists and is not a report" in mpxface(f"{EVAL} --report r.html", fails=True).stderr
    )


def test_a_method_that_exits_costs_no_other_its_row(mpxface):
    Path("leaving.py").write_text(
        "class Exit:\n    def fit(self, X, y): raise SystemExit(0)\n    def predict(self, X): ..."
    )
    command = "eval --size 8x8 --train 2 --splits 1 --method leaving:Exit --method eigenfaces"
    result = mpxface(command, fails=True)
    assert "eigenfaces" in result.stdout
    assert "leaving:Exit failed: SystemExit" in result.stderr


@pytest.mark.parametrize("scale", [1, 0.6])
def test_photos_saved_again_as_jpeg_are_named(mpxface, tmp_path, scale):
    images, labels = load_orl(return_X_y=True)
    for path in list(write_folders(tmp_path / "set", images[:30], labels[:30]).rglob("*.png")):
        with Image.open(path) as image:
            image.resize((int(92 * scale), int(112 * scale))).save(path.with_suffix(".jpg"))
    result = mpxface("eval --db set --size 32x32 --train 5 --method eigenfaces")
    assert re.search(r"10 of 10 splits, such as (s\d/\d+)\.jpg and \1\.png", result.stderr)


def test_a_blank_image_is_named(mpxface, faces, tmp_path):
    write_folders(tmp_path / "set", faces[0][:20], faces[1][:20])
    Image.new("L", (17, 20), 9).save(tmp_path / "set/s1/blank.png")
    result = mpxface("eval --db set --train 2 --splits 1 --method eigenfaces")
    assert "1 of 21 images is blank, all of one shade: s1/blank.png." in result.stderr
