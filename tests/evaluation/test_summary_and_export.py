import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from mpxface import EigenfaceClassifier
from mpxface.evaluation import compare, compare_methods, evaluate, save_scores, summarise
from mpxface.exceptions import InputError


class Unscored:
    def fit(self, X, y):
        self.model = KNeighborsClassifier(3).fit(X, y)

    def predict(self, X):
        return self.model.predict(X)


@pytest.fixture(scope="module")
def results(faces):
    models = {"eigen": EigenfaceClassifier(), "plain": Unscored(), "dummy": DummyClassifier()}
    return {
        name: evaluate(model, *faces, train=[2, 3], splits=3, scores=True, strangers=2)
        for name, model in models.items()
    }


@pytest.mark.parametrize("options", [{}, {"level": 0.8, "over": "splits"}])
def test_methods_are_adjusted_together_at_each_gallery_size(results, options):
    tests = compare_methods(results, **options)
    assert [test[:3] for test in tests] == [
        (method, "eigen", train) for train in (2, 3) for method in ("plain", "dummy")
    ]
    for size, (plain, dummy) in enumerate([tests[:2], tests[2:]]):
        assert plain[3:7] == compare(results["plain"][size], results["eigen"][size], **options)
        assert dummy.p_value < plain.p_value
        assert dummy.p_holm == 2 * dummy.p_value
        assert plain.p_holm == max(plain.p_value, dummy.p_holm)


def test_a_comparison_needs_two_methods_on_the_same_sizes(results):
    assert compare_methods({}) == compare_methods({"eigen": results["eigen"]}) == []
    with pytest.raises(InputError, match="same gallery sizes"):
        compare_methods(results | {"plain": results["plain"][:1]})


def test_a_summary_is_json_and_has_only_what_was_asked_for(results):
    rows = summarise(results, metrics=True, open_set=True, ranks=[2], far=[0.1, 1e-6])
    eigen, _, plain, *_ = json.loads(json.dumps(rows, allow_nan=False))
    result = results["eigen"][0]
    assert eigen["metrics"]["rank_percent"] == {"2": 100 * result.rank(2)}
    accepted = 100 * result.verification.true_accepts_at(0.1)
    assert eigen["metrics"]["tar_percent"] == {"0.1": accepted, "1e-06": None}
    assert list(eigen["open_set"]["tar_percent"]) == ["0.1", "0.01"]
    assert eigen["comparison"] is plain["metrics"] is plain["open_set"] is None
    assert plain["comparison"]["p_holm"] == compare_methods(results)[0].p_holm
    (alone,) = summarise({"eigen": [result]})
    assert eigen.keys() - alone == {"metrics", "open_set", "per_person", "confusion", "comparison"}


def test_saved_scores_are_exact(results, tmp_path):
    files = np.array([f"{number}.png" for number in range(80)])
    for name in ("s.npz", "s.CSV") * 2:
        save_scores(tmp_path / name, results, files=files)
    outcome = results["eigen"][1].outcomes[0]
    with np.load(tmp_path / "s.npz") as saved:
        np.testing.assert_array_equal(saved["eigen/3/1/scores"], outcome.scores)
        np.testing.assert_array_equal(saved["files"], files)
        assert "plain/3/1/predicted" in saved
        assert "plain/3/1/scores" not in saved
    with (tmp_path / "s.CSV").open(newline="") as file:
        table = list(csv.reader(file))
    rows = np.array([row for row in table if row[:3] == ["eigen", "3", "1"]])
    np.testing.assert_array_equal(rows[:, 7:].astype(float), outcome.scores)
    np.testing.assert_array_equal(rows[:, 4], files[outcome.split.probes])
    assert {tuple(row[7:]) for row in table if row[0] == "plain"} == {("",) * 8}


def test_scores_that_cannot_be_saved_change_no_file(results, faces, tmp_path):
    mine = tmp_path / "mine.csv"
    mine.write_text("my,table")
    other_people = [replace(each, classes=each.classes + 1) for each in results["eigen"]]
    not_kept = evaluate(EigenfaceClassifier(), *faces, train=2, splits=1, metrics=True)
    for name, given, files, cause in [
        ("mine.csv", results, (), "is not a file of scores"),
        ("s.txt", results, (), "must end in .csv or .npz"),
        ("s.csv", {"eigen": not_kept}, (), "scores=True"),
        ("s.csv", {}, (), "no scores"),
        ("s.csv", results | {"other": other_people}, (), "different people"),
        ("s.csv", results, ["a.png"], "has only 1"),
    ]:
        with pytest.raises(InputError, match=cause):
            save_scores(tmp_path / name, given, files=files)
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "my,table")
