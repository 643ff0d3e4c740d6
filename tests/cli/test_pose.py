import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mpxface.pose import load_poses
from tests.detection.scenes import portraits
from tests.pose.heads import posed, turn

pytest.importorskip("cv2", exc_type=ImportError)
pytestmark = pytest.mark.filterwarnings("always:Left out")

CODES = {-30: "qr", 0: "fa", 30: "ql"}
WORDS = {-30: "right", 0: "front", 30: "left"}


def save(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path)


def write(name_of):
    for image, angle, person in zip(*posed(range(10)), strict=True):
        save(name_of(angle, person), image)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name_of", "classes"),
    [
        (lambda a, p: f"db/Person{p:02}/person{p:02}100+0{a:+}.png", [-30, 0, 30]),
        (lambda a, p: f"db/{p:05}/{p:05}_940128_{CODES[a]}_a.ppm", [-22.5, 0, 22.5]),
        (lambda a, p: f"db/{a:+}°/s{p}/1.png".replace("-", "\u2212"), [-30, 0, 30]),
        (lambda a, p: f"db/{WORDS[a]}/s{p}/1.png", ["front", "left", "right"]),
    ],
    ids=["Pointing'04", "FERET", "angle folders", "named folders"],
)
def test_every_layout_is_evaluated(mpxface, name_of, classes):
    write(name_of)
    run = json.loads(mpxface("pose eval --db db --format json --plot poses.png").stdout)
    assert (run["classes"], run["faces"]) == (classes, 30)
    confusion = np.array(run["confusion"])
    assert run["accuracy_percent"] == pytest.approx(np.trace(confusion) / 0.3)
    assert run["accuracy_percent"] > 70
    for i, row in enumerate(run["per_class"]):
        assert row["sensitivity"] == confusion[i, i] / 10
        assert row["specificity"] == pytest.approx(
            1 - (confusion[:, i].sum() - confusion[i, i]) / 20
        )
        assert row["auc"] == pytest.approx(
            np.trapezoid(row["true_positive_rates"], row["false_positive_rates"])
        )
    if classes[0] == "front":
        assert run["class_error_degrees"] is None
    else:
        assert run["class_error_degrees"] == pytest.approx(
            (abs(np.subtract.outer(classes, classes)) * confusion).sum() / 30
        )
    assert Image.open(io.BytesIO(Path("poses.png").read_bytes())).width > 600


@pytest.mark.parametrize(
    ("header", "row", "has_people"),
    [
        ("file,person,tilt,pan\n", "{path},{person},15,{angle:.2E}\n", True),
        ("\ufeffYaw (deg);Subject ID;Path\r\n", "{angle},0;{person};{path}\r\n", True),
        ("", "{path}\t{angle}°\n", False),
    ],
)
def test_lists_as_spreadsheets_save_them(mpxface, header, row, has_people):
    write(lambda a, p: f"db/{p}_{WORDS[a]}.png")
    rows = [
        row.format(path=f"db/{p}_{WORDS[a]}.png", person=p, angle=a)
        for p in range(10)
        for a in WORDS
    ]
    Path("list.csv").write_bytes((header + "".join(rows)).encode())
    faces = load_poses("list.csv")
    assert [WORDS[angle] for angle in faces.target] == [file[5:-4] for file in faces.files]
    if has_people:
        assert faces.people.tolist() == [file[3] for file in faces.files]
    else:
        assert "--mix-people" in mpxface("pose eval --db list.csv", fails=True).stderr
        assert "folds that share people" in mpxface("pose eval --db list.csv --mix-people").stdout


def test_pointing_04s_boxes_are_used(mpxface):
    square = portraits()[0, :96, :92]
    for pan in (0, 15):
        save(f"db/person01100+0+{pan}.png", np.pad(square, [(52, 140), (104, 188)]))
        Path(f"db/person01100+0+{pan}.txt").write_text(
            "person01100.jpg\n\nFace\n152\n100\n70\n80\n"
        )
    np.testing.assert_array_equal(load_poses("db").images[0, :, :92], square)


def test_class_numbers_are_not_degrees(mpxface):
    write(lambda a, p: f"db/{a // 30 + 1}/s{p}/1.png")
    result = mpxface("pose eval --db db")
    assert "degrees by class" not in result.stdout
    assert "unordered classes" in result.stderr
    assert (
        "degrees by class"
        in mpxface("pose eval --db db --set 'label_angles={0: -30, 1: 0, 2: 30}'").stdout
    )


def test_training_on_photos_and_predicting_new_ones(mpxface):
    def photo(person, angle):
        return np.pad(
            np.kron(turn(portraits()[10 * person + 1], angle), np.ones((2, 2), np.uint8)), 60
        )

    for person, angle in [(p, a) for p in range(1, 9) for a in (-15, 15)]:
        save(f"db/{angle}/{person}.png", photo(person, angle))
    save("db/15/wall.png", np.zeros((300, 300), np.uint8))
    result = mpxface("pose train pan.npz --db db")
    assert "2 angles of pan, from 16 faces" in result.stdout
    assert "Left out 1 of 17 photos with no face" in result.stderr

    save("inbox/=both.png", np.hstack([photo(1, 15), photo(2, -15)]))
    save("inbox/wall.png", np.zeros((300, 300), np.uint8))
    Path("inbox/broken.jpg").write_bytes(b"\xff\xd8")
    rows = json.loads(mpxface("pose predict pan.npz inbox --format json", fails=True).stdout)
    assert [row["status"] for row in rows] == ["ok", "ok", "error", "no-face"]
    assert [row["pose"] for row in sorted(rows[:2], key=lambda row: row["box"])] == [15, -15]
    assert (rows[3]["pose"], rows[3]["angle"]) == (None, None)
    printed = mpxface("pose predict pan.npz inbox/=both.png inbox/wall.png --format csv").stdout
    assert [bool(row["width"]) for row in csv.DictReader(io.StringIO(printed))] == [
        True,
        True,
        False,
    ]
    assert "no-face" in mpxface("pose predict pan.npz inbox/wall.png --cropped").stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("eval --db nowhere", "is not pointing04"),
        ("eval --db db --poses 0,45", "No photo has the pose 45"),
        ("eval --db db --within 15", "needs both angles"),
        ("eval --db db --set colour=1", "not a parameter of dense-sift"),
        ("eval --db db/0/s0", "Cannot tell the pose of the photos in db/0/s0, such as 1.png"),
        ("eval --db db --poses 0", "one pose"),
        ("train db/0/s0/1.png --db db", "exists and is not a pose model"),
        ("predict db/0/s0/1.png db", "is not a pose model"),
    ],
)
def test_mistakes_get_one_line(mpxface, command, cause):
    write(lambda a, p: f"db/{a}/s{p}/1.png")
    (line,) = mpxface(f"pose {command}", fails=True).stderr.splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("head", "error"),
    [
        ("path,pan,person\n,deg,", None),
        ("path,pan,person\n(file),(°),(id)", None),
        ("path,pan,person\n,rad,", "Line 2 says that angles are in radians"),
        ("path,tilt", "lists the tilt, not the pan. Give --axis tilt."),
    ],
)
def test_a_lists_head_says_what_its_angles_are(mpxface, head, error):
    rows = [head]
    for number, angle in enumerate([-30, 0, 30] * 2):
        Image.fromarray(portraits()[number]).save(f"{number}.png")
        rows.append(f"{number}.png,{angle}" + f",p{number // 3}" * ("person" in head))
    Path("list.csv").write_text("\n".join(rows), encoding="utf-8")
    result = mpxface("pose train m.npz --db list.csv --cropped", fails=bool(error))
    assert (error or "3 angles of pan, from 6 faces") in result.output
