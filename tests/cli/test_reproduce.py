import csv
import json
import re

import pytest

from tests.helpers import modules_loaded_by
from tests.reproduction.files import use_folder, write_crops

QUICK = "reproduce macropixel --table 5.10 --splits 2"


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    write_crops(use_folder(tmp_path, monkeypatch) / "Yale_32x32.mat")
    return tmp_path / "data"


@pytest.mark.slow
def test_the_embedded_faces_are_enough_for_lenc_and_kral(mpxface):
    document = json.loads(mpxface("reproduce som-gmm --table 1 --splits 1 --format json").stdout)
    (table,) = document["tables"]
    assert (document["paper"], document["splits"], document["n_computed"]) == ("som-gmm", 1, 6)
    assert table["reference"] == "table 1, page 607"
    assert "embedded copy, in place of att_faces.zip" in table["stand_ins"][0]
    for cell in table["cells"]:
        assert (cell["data"], cell["quick"], cell["stand_in"]) == ("orl", True, True)
        if cell["row"] != "Average Eigenfaces":
            assert cell["measured"] == pytest.approx(cell["published"], abs=5)


def test_the_table_says_what_is_missing_quick_standing_in_and_reused(mpxface):
    first = mpxface(QUICK)
    assert re.search(r"Yale 32x32, original +[\d.]+ \(24\.93\) +[\d.]+ \(19\.38\)", first.stdout)
    assert re.search(r"ORL 32x32, original +no data \(13\.26\)", first.stdout)
    assert "Missing: ORL_32x32.mat (mpxface datasets --fetch cai-orl-32)" in first.stdout
    assert "Stand-in: Random splits, in place of Yale_splits.zip" in first.stdout
    assert "Quick look: only 2 of the splits" in first.stdout
    assert "Reused" not in first.stdout
    assert "3 of 3: macropixel stride=1 weights=None on cai-yale-32\n" in first.stderr
    assert first.stderr.endswith("Computed 21 results and reused 0.\n")

    assert "Reused from an earlier run: 21 of 21 figures." in mpxface(QUICK).stdout
    assert "reused 0." in mpxface(f"{QUICK} --recompute").stderr
    assert "reused 0." in mpxface(f"{QUICK} --cache elsewhere").stderr


def test_every_format_holds_the_same_figures(mpxface):
    cells = json.loads(mpxface(f"{QUICK} --format json").stdout)["tables"][0]["cells"]
    printed = mpxface(f"{QUICK} --format csv")
    rows = list(csv.DictReader(printed.stdout.splitlines()))
    assert [float(row["measured"]) if row["measured"] else None for row in rows] == [
        cell["measured"] for cell in cells
    ]
    assert "5.10: Missing: Yale_64x64.mat" in printed.stderr
    first = f"{cells[0]['measured']:.2f} (24.93)"
    assert f"| Yale 32x32, original | {first} |" in mpxface(f"{QUICK} --format markdown").stdout
    assert f"Yale 32x32, original & {first} &" in mpxface(f"{QUICK} --format latex").stdout


def test_list(mpxface):
    rows = json.loads(mpxface("reproduce --list --format json").stdout)
    assert {row["paper"] for row in rows} == {
        "macropixel",
        "som-gmm",
        "sparse-binary",
        "emd-lpp",
        "pose",
    }
    one = mpxface("reproduce macropixel --list").stdout
    assert all(f" 5.{number} " in one for number in range(4, 14))
    assert "som-gmm" not in one


@pytest.mark.parametrize("option", ["--help", "--list"])
def test_help_and_list_load_nothing_heavy(option):
    imported = modules_loaded_by("reproduce", option)
    assert "click" in imported
    assert not imported & {"numba", "sklearn", "numpy"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name a paper: macropixel, som-gmm"),
        ("--list --table 1", "Name a paper"),
        ("lenc", "There is no paper 'lenc'. Choose from macropixel"),
        ("som-gmm --table 1,4", "som-gmm has no table '4'. Choose from 1, 2, 3"),
        ("som-gmm --splits 0", "--splits"),
        ("macropixel --table 5.9", "lacks PIE_32x32.mat"),
        ("emd-lpp --table fig8", "lacks AR.zip"),
        ("pose", "HeadPoseImageDatabase.tar.gz"),
    ],
)
def test_a_mistake_gets_one_line(mpxface, arguments, message):
    (line,) = mpxface(f"reproduce {arguments}", fails=True).stderr.splitlines()
    assert message in line


def test_a_damaged_data_file_is_named(mpxface, data):
    (data / "Yale_32x32.mat").write_bytes(b"not a matrix")
    last = mpxface(QUICK, fails=True).stderr.splitlines()[-1]
    assert last.startswith("Error: ")
    assert "Yale_32x32.mat" in last
