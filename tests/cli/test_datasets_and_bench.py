import json
import sys
import warnings

import pytest

from mpxface._registry import METHODS
from mpxface.datasets import NETWORKS, REGISTRY, load
from mpxface_cli.bench.errors import accuracy
from mpxface_cli.bench.peers import macropixel
from mpxface_cli.bench.speed import SUITES
from mpxface_cli.bench.timing import Peer, Rounds, Runner


def test_datasets_says_where_each_is_and_on_what_terms(mpxface, tmp_path, monkeypatch):
    monkeypatch.setenv("MPXFACE_DATA", str(tmp_path))
    (tmp_path / "Yale_32x32.mat").touch()
    listing = mpxface("datasets").stdout
    for entry in (REGISTRY | NETWORKS).values():
        assert f"{entry.name}: {entry.title}" in listing
        assert entry.terms in listing
    assert f"where: {tmp_path / 'Yale_32x32.mat'}" in listing
    assert f"put AR.zip in {tmp_path}" in listing
    rows = json.loads(mpxface("datasets ar cai-yale-32 --format json").stdout)
    assert [row["path"] for row in rows] == [None, str(tmp_path / "Yale_32x32.mat")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("feret", "No data set is named 'feret'"),
        ("--fetch", "needs the name"),
        ("--fetch ar", "AR.zip"),
    ],
)
def test_datasets_mistakes_get_one_line(mpxface, arguments, cause):
    (line,) = mpxface(f"datasets {arguments}", fails=True).stderr.splitlines()
    assert cause in line


@pytest.mark.slow
def test_bench_times_every_suite_and_compares_answers(mpxface):
    if sys.version_info >= (3, 15):
        # It has no build there. On 3.14, its absence is a failure.
        warnings.filterwarnings("ignore", "Skipped a comparison.*scikit-image")
    absent = set() if all(entry.locate() for entry in NETWORKS.values()) else {"networks"}
    warnings.filterwarnings("ignore", "Skipped the networks suite")
    rows = json.loads(mpxface("bench --quick --format json").stdout)["results"]
    assert {row["suite"] for row in rows} == set(SUITES) - absent
    for row in rows:
        assert row["seconds"] > 0
        if row["peer"]:
            assert row["speedup"] == row["peer_seconds"] / row["seconds"]
        if row["suite"] in ("matching", "threads", "splits"):
            assert row["agreement"] > 0.99


def test_bench_fails_when_a_peer_disagrees(mpxface, monkeypatch):
    search = macropixel._numpy_search
    monkeypatch.setattr(macropixel, "_numpy_search", lambda queries, rows: search(-queries, rows))
    result = mpxface("bench --quick --suite matching", fails=True)
    assert "NumPy matmul + argmax" in result.stdout
    assert "The answers differ" in result.stderr


def test_the_runner_limits_opencvs_threads_on_both_sides():
    cv2 = pytest.importorskip("cv2", exc_type=ImportError)
    before = cv2.getNumThreads()
    runner = Runner("pose", 1, quick=True, progress=print)
    peer = Peer("OpenCV", cv2.getNumThreads)
    _, answers = runner.measure_with_answers("Threads", cv2.getNumThreads, peer, Rounds(1))
    assert answers == [1, 1]
    assert cv2.getNumThreads() == before


def test_matching_is_timed_without_opencv(mpxface, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert "NumPy matmul + argmax" in mpxface("bench --quick --suite matching").stdout


def test_the_accuracy_table_sets_every_method_beside_the_peers(mpxface):
    pytest.importorskip("cv2", exc_type=ImportError)
    (row,) = json.loads(mpxface("bench --errors accuracy --quick --format json").stdout)["results"]
    for peer in ("macropixel", "LBPH", "Fisherfaces", "HOG + ridge"):
        assert row["fused"] < row[peer] < 70


@pytest.mark.slow
def test_the_ablation_table_has_a_row_per_ingredient(mpxface):
    lines = mpxface("bench --errors ablation --quick").stdout.splitlines()[2:]
    errors = {line.rsplit(maxsplit=1)[0]: float(line.split()[-1]) for line in lines}
    assert {"default", "mirror=False", "weights=None", "without wide"} <= errors.keys()
    assert len(set(errors.values())) > 1


def test_the_held_out_split_keeps_the_series_apart(benchmark_file):
    faces = load(benchmark_file("pointing04_crops96.zip"))
    for series, images in zip("12", accuracy._across_series(faces), strict=True):
        assert len(images) == 15 * 5 * 5
        assert {faces.files[image].split("/")[-1][len("person01")] for image in images} == {series}


@pytest.mark.slow
def test_the_robustness_table_has_a_row_per_method(mpxface):
    rows = json.loads(mpxface("bench --errors robustness --quick --format json").stdout)["results"]
    assert [row["method"] for row in rows] == list(METHODS)
    assert all(row["clean"] < 50 for row in rows)
    assert any(row["noise"] > row["clean"] for row in rows)


@pytest.mark.usefixtures("networks")
def test_the_news_table_has_a_row_for_each_detector_and_method(mpxface, benchmark_file):
    benchmark_file("lfw_subset.zip")
    rows = json.loads(mpxface("bench --errors news --quick --format json").stdout)["results"]
    assert [row["detector"] for row in rows] == ["cascade", "yunet", "yunet"]
    assert rows[2]["named"] >= 95 > rows[0]["named"]
    assert rows[2]["accepted"] == 0


def test_the_shortlist_table_scores_one_gallery_both_ways(mpxface, benchmark_file):
    benchmark_file("lfw_subset.zip")
    benchmark_file("PIE_32x32_jpg.zip")
    output = mpxface("bench --errors shortlist --quick --format json").stdout
    listed, everyone = json.loads(output)["results"]
    assert listed["rank 1"] >= everyone["rank 1"] - 2 > 85
