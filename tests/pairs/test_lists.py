import shutil

import numpy as np
import pytest
from PIL import Image

from mpxface.exceptions import InputError
from mpxface.pairs import load_pairs

NAMES = "Ada_King", "Bo", "Zoë_O'Neil"


@pytest.fixture
def folder(tmp_path):
    """Each photo's level is ten times its person's number, plus its own."""
    for person, name in enumerate(NAMES):
        (tmp_path / "lfw" / name).mkdir(parents=True)
        for number in 1, 2, 3:
            image = Image.new("L", (8, 8), 10 * person + number)
            image.save(tmp_path / "lfw" / name / f"{name}_{number:04}.png")
    return tmp_path


def read(folder, text, source="lfw", encoding="utf-8", **options):
    (folder / "pairs.txt").write_text(text, encoding, newline="")
    return load_pairs(folder / "pairs.txt", source and folder / source, **options)


def content(pairs):
    return np.c_[pairs.images[pairs.indices, 0, 0], pairs.same].tolist()


EXPECTED = [[1, 3, 1], [2, 11, 0], [21, 22, 1], [13, 23, 0]]
NUMBERED = "Ada_King|1|3\nAda_King|2|Bo|1\nZoë_O'Neil|1|2\nBo|3|Zoë_O'Neil|3\n"
PATHS = [
    [f"{NAMES[level // 10]}/{NAMES[level // 10]}_{level % 10:04}.png" for level in row[:2]]
    for row in EXPECTED
]


def listed(form, words=("0", "1"), paths=PATHS):
    rows = zip(paths, EXPECTED, strict=True)
    return "".join(
        form.format(*pair, words[row[2]], n) + "\n" for n, (pair, row) in enumerate(rows)
    )


@pytest.mark.parametrize(
    "text",
    [
        "2\t1\n" + NUMBERED.replace("|", "\t"),
        "2\n" + NUMBERED.replace("|", "\t").replace("\n", "\r\n"),
        "2 1\n" + NUMBERED.replace("|", "   ") + "\n\n",
        "name,imagenum1,imagenum2,\n" + NUMBERED.replace("|", ",").replace("3\nA", "3,\nA"),
        NUMBERED.replace("|", ";").replace("_", " "),
        listed("{},{},{}"),
        ",0,1,2\n" + listed("{3},{0},{1},{2}"),
        "# My pairs\nfirst,second,same\n" + listed('"{}", "{}", {}', ("FALSE", "TRUE")),
        ",a,b,label\n" + listed("{3},{0},{1},{2}", ("-1.0", "1.0")),
        "a;b;note;Match\n" + listed("{};{};blurred;{}", ("no", "Yes")),
        "a\tb\tdifferent\n" + listed("{}\t{}\t{}", ("1", "0")),
        listed("{2} {0} {1}", ("different", "same")),
        listed("lfw/{},./lfw/{},{}").replace("/", "\\"),
        listed("{},{},{}", paths=[[path.split("/")[1] for path in pair] for pair in PATHS]),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_form_gives_the_same_pairs(folder, text, encoding):
    assert content(read(folder, text, encoding=encoding)) == EXPECTED


def test_photos_may_be_in_an_archive_or_beside_the_list(folder):
    shutil.make_archive(folder / "lfw", "gztar", folder, "lfw")
    assert content(read(folder, listed("{},{},{}"), "lfw.tar.gz")) == EXPECTED
    assert content(read(folder, NUMBERED.replace("|", "\t"), "lfw.tar.gz")) == EXPECTED
    assert content(read(folder, listed("lfw/{},lfw/{},{}"), None)) == EXPECTED


def test_folds_come_from_the_list(folder):
    assert read(folder, "2\t1\n" + NUMBERED.replace("|", "\t")).folds.tolist() == [0, 0, 1, 1]
    text = "a,b,same,fold\n" + listed("{},{},{},1{}").replace("10\n", "2\n")
    assert read(folder, text).folds.tolist() == [0, 1, 2, 3]
    runs = "name,imagenum1,imagenum2,\n" + 3 * (10 * "Bo,1,2,\n" + 10 * "Bo,1,Ada_King,1\n")
    assert read(folder, runs).folds.tolist() == np.arange(3).repeat(20).tolist()


def test_pairs_for_training_are_not_tested(folder):
    (folder / "train.csv").write_text("Bo,1,2\n")
    pairs = read(folder, listed("{},{},{}"), training=folder / "train.csv")
    assert (content(pairs)[4:], pairs.folds.tolist()) == ([[11, 12, 1]], [0, 0, 0, 0, -1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "Found no pairs"),
        ("Bo/Bo_0001.png,Bo\n", "Found no pairs"),
        ("2\t300\nBo\t1\t2\n", "promises 1200 pairs, but there are 1"),
        ("Bo\t1\nBo\t1\t2\n", "Line 1 is not a whole pair"),
        ("Bo\t1\t2\nBo\t1\n", "Line 2 is neither"),
        ("Bo\t1\t2\nBo\t1\t4\n", "Line 2 names Bo_0004, which is not in"),
        (listed("{},{},{}", ("2", "1")), "Line 2 has '2'"),
        (listed("{},{},{},{}"), "Head it 'same'"),
        (listed("{},{},{}") + "Bo_0001.png,,1\n", "Line 5 has an empty cell"),
        ("Bo_0001.png,Bo_0002.png,\n" + listed("{},{},{}"), "Line 1"),
        ("Bo_0001.png,Bo/Bo_0001.png,0\n", "does not match itself"),
        (listed("{},{},{}") + "x.png,y.png,1", "x.png"),
    ],
)
def test_a_bad_list_names_its_cause(folder, text, message):
    with pytest.raises(InputError, match=message):
        read(folder, text)


def test_a_name_that_fits_two_photos_is_refused(folder):
    shutil.copytree(folder / "lfw" / "Bo", folder / "lfw" / "more" / "Bo")
    with pytest.raises(InputError, match="may be"):
        read(folder, "Bo\t1\t2\n")
