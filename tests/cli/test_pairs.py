import csv
import io
import json
from pathlib import Path

import pytest
from PIL import Image

from tests.gallery.people import heads, photo

pytestmark = pytest.mark.slow


@pytest.fixture
def photos(mpxface):
    for name, shots in ("a", [(0, 0)]), ("b", [(0, 5)]), ("c", [(1, 0)]), ("none", []):
        Image.fromarray(photo(*shots)).save(f"{name}.png")
    Image.fromarray(photo((0, 1), (1, 1))).save("two.png")


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize("method", ["fused", "sface"])
def test_compare_gives_a_verdict_in_either_order(mpxface, method, request):
    if method == "sface":
        request.getfixturevalue("networks")
    forward, backward = (
        json.loads(mpxface(f"compare {files} --method {method} --format json").stdout)
        for files in ("a.png b.png", "b.png a.png")
    )
    assert forward["match"]
    assert forward["score"] == backward["score"] > forward["threshold"]
    refused = mpxface(f"compare a.png c.png --method {method}", fails=True)
    assert (refused.exit_code, refused.stdout[:9]) == (1, "No match:")
    assert len(list(Path().iterdir())) == 5


@pytest.mark.usefixtures("photos")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png none.png", "no face in none.png"),
        ("a.png two.png", "shows 2 faces"),
        ("a.png gone.png", "gone.png"),
        ("a.png .", "one photo"),
        ("a.png b.png --far 50%", "far"),
    ],
)
def test_compare_fails_with_status_2(mpxface, arguments, message):
    result = mpxface(f"compare {arguments}", fails=True)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.fixture
def listed(mpxface):
    Path("faces").mkdir()
    rows = ["first,second,same"]
    for person, own in enumerate(heads()):
        for shot in range(4):
            Image.fromarray(own[shot]).save(f"faces/{person}-{shot}.png")
            rows.append(f"{person}-{shot}.png,{person}-{(shot + 1) % 4}.png,1")
            rows.append(f"{person}-{shot}.png,{(person + shot + 1) % 19}-0.png,0")
    Path("pairs.csv").write_text("\n".join(rows))
    Path("train.csv").write_text("\n".join(rows[:97]))
    Path("test.csv").write_text("\n".join(rows[97:]))


@pytest.mark.usefixtures("listed")
def test_eval_measures_pairs(mpxface):
    command = "eval --db faces --pairs pairs.csv --size 32x32 --far 10%,0.1%"
    run = json.loads(mpxface(f"{command} --format json --report out.html").stdout)
    (row,) = run["results"]
    assert (run["pairs"], run["matching_pairs"], run["folds"]) == (152, 76, 10)
    assert row["method"] == "fused"
    assert row["error_percent"] == pytest.approx(sum(row["fold_errors"]) / 10)
    assert row["error_percent"] < 10
    assert row["auc"] > 0.95
    assert row["tar_percent"]["0.001"] is None
    page = Path("out.html").read_text("utf-8")
    figure = f"{100 - row['error_percent']:.2f} ± {row['standard_error']:.2f}"
    assert figure in page
    assert "Verification ROC" in page
    assert figure in mpxface(command).stdout


@pytest.mark.usefixtures("listed")
def test_eval_learns_from_a_list_of_its_own(mpxface):
    output = mpxface(
        "eval --db faces --pairs test.csv --train-pairs train.csv --size 32x32 --format csv "
        "--method fused --method eigenfaces"
    ).stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    assert [(row["pairs"], row["folds"]) for row in rows] == [("56", "1")] * 2
    assert all(float(row["accuracy_percent"]) > 75 for row in rows)


@pytest.mark.usefixtures("listed")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--db faces --pairs pairs.csv --train 3", "--train does not apply"),
        ("--db faces --train-pairs pairs.csv", "needs --pairs"),
        ("--pairs pairs.csv", "not beside the list"),
        ("--db faces --pairs gone.csv", "gone.csv is not a file"),
    ],
)
def test_eval_refuses_what_does_not_fit_pairs(mpxface, options, message):
    assert message in mpxface(f"eval {options}", fails=True).stderr


@pytest.mark.usefixtures("networks")
def test_a_fold_of_lfw(mpxface, benchmark_file):
    lines = benchmark_file("lfw_pairs.txt").read_text().splitlines()
    Path("some.txt").write_text("\n".join(lines[1:601:4]))
    source = benchmark_file("lfw_subset.zip")
    output = mpxface(f"eval --db {source} --pairs some.txt --detect --method sface --format json")
    assert json.loads(output.stdout)["results"][0]["error_percent"] < 3
