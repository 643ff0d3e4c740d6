import csv
import io
import json
import os
import shutil
import stat
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from mpxface import Gallery
from mpxface.datasets import load
from mpxface.detection import find_faces
from tests.detection.scenes import scene
from tests.gallery.people import photo
from tests.helpers import run_python

NAMES = ["=1+1", 'Zoë, "Z"']

pytestmark = pytest.mark.filterwarnings("always:Skipped a photo")


def save(path, *shots, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo(*shots)).save(path, "JPEG", quality=95, **options)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("prepared")
    for person, name in enumerate(NAMES):
        for number in range(4):
            save(root / "photos" / name / f"{number}.JPG", (person, number))
    save(root / "inbox/a.jpg", (0, 4))
    save(root / "inbox/b, é.jpg", (1, 4), (5, 0))
    save(root / "inbox/deeper/a", (5, 1))
    save(root / "inbox/wall.jpg")
    for litter in ("photos/.DS_Store", "photos/README.txt", "inbox/notes.txt"):
        (root / litter).write_text("not a photo")
    Gallery(root / "people.db").enroll(root / "photos")
    return root


@pytest.fixture(autouse=True)
def files(prepared, tmp_path):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)


@pytest.mark.slow
def test_enroll_says_what_it_decided_and_did(mpxface):
    printed = mpxface("enroll new.db photos/").stdout
    assert "gallery of photos" in printed
    assert "Added 8 faces of 2 people" in printed
    again = mpxface("enroll new.db photos/").stdout
    assert "Added 0 faces of 0 people; 8 photos already enrolled" in again
    result = mpxface("enroll new.db inbox/deeper inbox/wall.jpg --name 007 --far 0,5%")
    assert "Skipped a photo of 007. Found no face in inbox/wall.jpg" in result.stderr
    info = json.loads(mpxface("info new.db --format json").stdout)
    assert (info["people"], info["far"]) == ({"007": 1, NAMES[0]: 4, NAMES[1]: 4}, 0.005)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("enroll people.db inbox/wall.jpg --name Nobody", "No face could be enrolled for Nobody"),
        ("enroll people.db inbox/a.jpg", "with --name"),
        ("enroll photos/", "Give the gallery's file and then the photos"),
        ("enroll inbox/a.jpg inbox/deeper --name Someone", "a.jpg is not an mpxface gallery"),
        ("enroll people.db --far 5", "One percent is 0.01"),
        ("identify people.db typo/", "'typo/' does not exist"),
        ("identify inbox people.db", "Name the gallery's file first"),
        ("identify people.db inbox -o names.xlsx", "Name names.csv"),
        ("identify people.db inbox --resume", "--resume needs an --output"),
        ("identify people.db inbox -o people.db", "people.db exists"),
        ("identify people.db inbox -o people.db --resume", "Cannot resume people.db"),
        ("explain people.db inbox/a.jpg -o inbox/a.jpg", "is not an earlier explanation"),
        ("explain people.db inbox/a.jpg --face 2", "from 1 to 1"),
        ("remove people.db Nobody", "'Nobody' is not one of the enrolled people"),
    ],
)
def test_mistakes_get_a_message_and_change_nothing(mpxface, command, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    assert message in mpxface(command, fails=True).stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_identify_gives_a_row_for_every_face_and_goes_past_a_corrupt_photo(mpxface):
    Path("inbox/0.jpg").write_bytes(Path("inbox/a.jpg").read_bytes()[:2000])
    result = mpxface("identify people.db inbox/ --top 2 --format json", fails=True)
    rows = json.loads(result.stdout)
    assert sorted((row["file"], row["status"], row["name"]) for row in rows) == [
        ("inbox/0.jpg", "error", None),
        ("inbox/a.jpg", "match", NAMES[0]),
        ("inbox/b, é.jpg", "match", NAMES[1]),
        ("inbox/b, é.jpg", "unknown", None),
        ("inbox/deeper/a", "unknown", None),
        ("inbox/wall.jpg", "no-face", None),
    ]
    assert list(rows[1]) == ["file", "status", "name", "score", "box", "candidates", "size"]
    assert [candidate["name"] for candidate in rows[1]["candidates"]] == NAMES
    assert "1 photo could not be used" in result.stderr


def test_boxes_are_where_a_viewer_shows_the_face(mpxface):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open("inbox/a.jpg").rotate(90, expand=True).save("turned.png", exif=exif)
    printed = mpxface("identify people.db inbox/a.jpg turned.png --format json").stdout
    upright, turned = json.loads(printed)
    assert turned == upright | {"file": "turned.png"}


def test_names_stay_text_in_csv(mpxface):
    for command in ("identify people.db inbox", "info people.db"):
        rows = csv.DictReader(io.StringIO(mpxface(f"{command} --format csv").stdout))
        assert {row["name"] for row in rows} - {""} == {"'=1+1", NAMES[1]}


@pytest.mark.slow
@pytest.mark.parametrize("output", ["names.csv", "names.json"])
def test_resuming_from_any_cut_gives_the_whole_result(mpxface, output):
    for awkward in ("=a.jpg", "line\nbreak.jpg", "carriage\rreturn.jpg"):
        shutil.copy("inbox/wall.jpg", awkward)
    command = ["identify", "people.db", *sorted(map(str, Path().glob("*.jpg"))), "inbox"]
    mpxface([*command, "-o", output])
    whole = Path(output).read_bytes()
    for cut in [*range(5, len(whole), 71), whole.rindex(b"\n", 0, -1) + 1, len(whole)]:
        Path(output).write_bytes(whole[:cut])
        result = mpxface([*command, "-o", output, "--resume"])
        assert Path(output).read_bytes() == whole
    assert "0 photos (7 more were done before)" in result.stderr


def test_resuming_tries_unreadable_photos_again(mpxface):
    Path("inbox/late.jpg").write_bytes(b"")
    mpxface("identify people.db inbox -o names.json", fails=True)
    shutil.copy("inbox/a.jpg", "inbox/late.jpg")
    mpxface("identify people.db inbox -o names.json --resume")
    rows = json.loads(Path("names.json").read_text())
    assert [row["name"] for row in rows if "late" in row["file"]] == [NAMES[0]]


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".csv", ".json"])
def test_resuming_ends_with_what_a_fresh_run_gives(mpxface, monkeypatch, suffix):
    mpxface(f"identify people.db inbox -o names{suffix}")
    before = Path("inbox/a.jpg").stat()
    shutil.copy("inbox/b, é.jpg", "inbox/a.jpg")
    os.utime("inbox/a.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    save("inbox/0.jpg", (0, 5))
    monkeypatch.chdir("photos")
    for n_done in 3, 5:
        result = mpxface(f"identify ../people.db ../inbox -o ../names{suffix} --resume")
        assert f"({n_done} more were done before)" in result.stderr
    mpxface(f"identify ../people.db ../inbox -o ../fresh{suffix}")
    assert Path(f"../names{suffix}").read_bytes() == Path(f"../fresh{suffix}").read_bytes()


def edit_a_name():
    Path("names.csv").write_bytes(
        Path("names.csv").read_bytes().replace(b"unknown,", b"unknown,Al")
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda: Gallery("people.db").remove(NAMES[0]), "", "the gallery has changed"),
        (lambda: Gallery("people.db").enroll(photo((5, 2)), "Al"), "", "the gallery has changed"),
        (lambda: None, "--far 10%", "--far has changed"),
        (lambda: None, "--annotate drawn", "--annotate has changed"),
        (Path("inbox/a.jpg").unlink, "", "1 of its photos are not among these"),
        (Path(".names.csv.resume").unlink, "", "is lost"),
        (edit_a_name, "", "has been edited"),
    ],
)
def test_what_cannot_be_resumed_is_left_alone(mpxface, change, options, cause):
    mpxface("identify people.db inbox -o names.csv")
    change()
    before = Path("names.csv").read_bytes()
    command = f"identify people.db inbox -o names.csv --resume {options}"
    assert cause in mpxface(command, fails=True).stderr
    assert Path("names.csv").read_bytes() == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes")
def test_results_are_as_private_as_the_gallery(mpxface):
    for _ in range(2):
        mpxface("identify people.db inbox -o out/names.csv --resume --annotate out")
        mpxface("explain people.db inbox/a.jpg -o out/why.png")
        modes = [stat.S_IMODE(p.stat().st_mode) for p in Path("out").rglob("*") if p.is_file()]
        assert modes == [0o600] * 6


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits")
def test_a_full_disk_leaves_no_broken_picture_and_names_the_file(mpxface):
    import resource

    command = "identify people.db inbox -o names.csv --resume --annotate drawn"
    mpxface("identify people.db inbox")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        error = mpxface(command, fails=True).stderr
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "drawn/a.jpg" in error
    assert not [path for path in Path("drawn").rglob("*") if path.is_file()]
    mpxface(command)
    assert len([Image.open(path).convert("L") for path in Path("drawn").rglob("*.jpg")]) == 3


def two_faces(path):
    """Save a large stranger beside a smaller face of person 7."""
    Image.fromarray(scene((700, 420), (100, 200, 210, 3, 0), (80, 540, 210, 1.5, 0))).save(path)


def names_of_the_two(mpxface, path):
    rows = json.loads(mpxface(f"identify people.db {path} --format json").stdout)
    return [row["name"] for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["two.png", "two.zip"])
@pytest.mark.parametrize("dropped", [[], ["face", "faces"], ["x", "y", "width", "height"]])
@pytest.mark.parametrize("saved_as", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_a_name_typed_into_the_results_enrols_that_face(mpxface, source, dropped, saved_as):
    two_faces("two.png")
    with zipfile.ZipFile("two.zip", "w") as archive:
        archive.write("two.png")
    mpxface(f"identify people.db {source} inbox/wall.jpg inbox/a.jpg -o out/names.csv")
    table = pd.read_csv("out/names.csv").drop(columns=dropped)
    table.loc[1, "name"] = "Small"
    table.to_csv("out/names.csv", index=False, **saved_as)
    assert "Added 2 faces of 2 people" in mpxface("enroll people.db out/names.csv").stdout
    assert Gallery("people.db").info().people == {NAMES[0]: 5, NAMES[1]: 4, "Small": 1}
    assert names_of_the_two(mpxface, source) == [None, "Small"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text",
    [
        "file,name,face\ntwo.png,Small,2\ntwo.png,Large,1\n",
        "xmin,ymin,xmax,ymax,label,path\n490,150,590,290,Small,two.png\n90,90,310,370,Large,two.png",
        'path;who;box\ntwo.png;Small;"[480, 160, 120, 120]"\ntwo.png;Large;80 110 240 240\n',
    ],
)
def test_two_faces_of_one_photo_are_two_people(mpxface, text):
    two_faces("two.png")
    Path("list.csv").write_text(text)
    mpxface("enroll people.db list.csv")
    assert names_of_the_two(mpxface, "two.png") == ["Large", "Small"]
    assert "2 photos already enrolled" in mpxface("enroll people.db list.csv").stdout
    large, small = find_faces(Image.open("two.png"))
    faces = load("list.csv", detect=True)
    assert faces.target.tolist() == ["Small", "Large"]
    assert (faces.images == [small.crop, large.crop]).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,name,face\ntwo.png,Al,3", "has no face 3: it shows 2"),
        ("file,name,face\ntwo.png,Al,0", "Line 2 has '0', which is not a face's number"),
        ("file,name,face\ntwo.png,,1", "No row has a name"),
        ("file,name,x,y,w,h\ntwo.png,Al,0,0,40,40", "no face in the box 40x40 at 0,0"),
        ("file,name,x,y,w,h\ntwo.png,Al,0.7,0.4,0.2,0.3", "not a box of four numbers in pixels"),
        ("file,name,x,y,w,h\ntwo.png,Al,480,160,,120", "not a box of four numbers in pixels"),
        ('file,name,x,y,w,h\ntwo.png,Al,"1,035",160,120,120', "thousands or a fraction"),
        ("file,name,face\ntwo.png,Al,2\ntwo.png,Bo,2", "already listed as Al"),
    ],
)
def test_a_face_that_is_not_there_enrols_nobody(mpxface, text, message):
    two_faces("two.png")
    Path("list.csv").write_text(text)
    assert message in mpxface("enroll people.db list.csv", fails=True).stderr
    assert Gallery("people.db").people == NAMES


def test_enroll_takes_a_faces_number(mpxface):
    two_faces("two.png")
    mpxface("enroll people.db two.png --name Small --face 2")
    assert names_of_the_two(mpxface, "two.png") == [None, "Small"]


def test_enroll_and_info_name_both_spellings(mpxface):
    for number in range(4, 8):
        save(f"again/{number}.jpg", (1, number))
    for command in "enroll people.db again --name Zoe", "info people.db":
        assert f"Zoe and {NAMES[1]} look like one person" in mpxface(command).stderr


def test_annotating_among_the_originals_keeps_them(mpxface):
    originals = {path: path.read_bytes() for path in Path("inbox").rglob("*") if path.is_file()}
    for _ in range(2):
        assert "4 photos:" in mpxface("identify people.db inbox --annotate inbox").stderr
    assert all(path.read_bytes() == content for path, content in originals.items())
    copies = {path for path in Path("inbox").rglob("*.jpg") if path not in originals}
    assert copies == {Path("inbox", name) for name in ("a-2.jpg", "b, é-2.jpg", "deeper/a.jpg")}
    red, green, _ = Image.open("inbox/a-2.jpg").split()
    assert red.tobytes() != green.tobytes()


def test_annotated_copies_are_not_enrolled(mpxface):
    mpxface("identify people.db photos --annotate photos")
    assert "Added 0 faces" in mpxface("enroll people.db photos").stdout


@pytest.mark.parametrize(
    "text",
    [
        "inbox/a.jpg\ninbox/b, é.jpg\n",
        'file\r\ninbox/a.jpg\r\n\r\n"inbox/b, é.jpg"\r\n',
        "name;path;year\nSomeone;inbox/a.jpg;1994\n;inbox/b, é.jpg\n",
    ],
)
def test_a_list_to_identify_needs_no_names(mpxface, text):
    Path("list.txt").write_bytes(text.encode())
    rows = json.loads(mpxface("identify people.db list.txt --format json").stdout)
    assert {row["file"] for row in rows} == {"inbox/a.jpg", "inbox/b, é.jpg"}


@pytest.mark.slow
def test_redirected_output_is_utf_8_in_any_locale(tmp_path):
    arguments = "-m", "mpxface_cli", "info", "people.db"
    assert NAMES[1] in run_python(*arguments, cwd=tmp_path, PYTHONIOENCODING="ascii").stdout


def test_paths_in_an_archive_do_not_steer_annotated_copies(mpxface):
    with zipfile.ZipFile("inbox.zip", "w") as archive:
        archive.writestr("/top/x.jpg", Path("inbox/a.jpg").read_bytes())
    Path("lists").mkdir()
    Path("lists/inbox.csv").write_text("../inbox/a.jpg,Someone\n")
    mpxface("identify people.db inbox.zip lists/inbox.csv --annotate out/drawn")
    made = {str(path) for path in Path("out").rglob("*.jpg")}
    assert made == {"out/drawn/top/x.jpg", "out/drawn/inbox/a.jpg"}


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("people.db =1+1 inbox/a.jpg", 0, "Match: =1+1 scores"),
        ("people.db =1+1 inbox/deeper/a", 1, "No match"),
        ("people.db =1+1 inbox/wall.jpg", 2, "Found no face"),
        ("people.db =1+1 'inbox/b, é.jpg'", 2, "shows 2 faces"),
        ("people.db =1+1 inbox", 2, "Give one photo"),
        ("people.db Nobody inbox/a.jpg", 2, "not one of the enrolled"),
        ("typo.db =1+1 inbox/a.jpg", 2, "does not exist"),
    ],
)
def test_verify_tells_three_outcomes_apart(mpxface, arguments, status, words):
    result = mpxface(f"verify {arguments}", fails=status > 0)
    assert result.exit_code == status
    assert words in result.output


def test_explain_replaces_its_own_picture(mpxface):
    assert "Match: =1+1" in mpxface("explain people.db inbox/a.jpg").stdout
    first = Path("why.png").read_bytes()
    assert "Unknown" in mpxface("explain people.db inbox/deeper/a").stdout
    assert Path("why.png").read_bytes() != first
    assert Image.open(io.BytesIO(first)).width >= 600


def test_remove_and_info(mpxface):
    assert "0 of 8 faces of 2 people" in mpxface("info people.db").stdout
    assert mpxface("remove people.db =1+1").stdout == "Erased 4 faces; 1 person left.\n"
    printed = mpxface("info people.db").stdout
    assert "=1+1" not in printed
    assert "not measured; that needs two people" in printed


def test_the_summaries_count_what_was_passed_over(mpxface):
    save("inbox/#recycle/old.jpg", (0, 5))
    for name in ("a.mov", "b.MP4"):
        Path("inbox", name).write_text("film")
    assert (
        "Passed over 2 videos (inbox/a.mov, ...); 1 file that is not a picture (inbox/notes.txt); "
        "1 hidden or system item (inbox/#recycle)."
    ) in mpxface("identify people.db inbox").stderr
    assert "not a picture (photos/README.txt)" in mpxface("enroll people.db photos").stderr
    evaluated = mpxface("eval --db photos --size 16x16 --method eigenfaces --train 2 --splits 1")
    assert "not a picture (photos/README.txt)" in evaluated.stderr


@pytest.mark.slow
@pytest.mark.parametrize("given", ["known", "'known/Ada Lovelace.jpg' known/Alan.jpg"])
def test_photos_named_after_people_are_enrolled(mpxface, given):
    save("known/Ada Lovelace.jpg", (0, 0))
    save("known/Alan.jpg", (1, 0))
    mpxface(f"enroll new.db {given}")
    assert Gallery("new.db").people == ["Ada Lovelace", "Alan"]


@pytest.mark.slow
def test_groups_are_refused_with_the_option_that_reads_them(mpxface):
    for number, year in enumerate(["2020", "2021"]):
        save(f"years/{year}/Ada/a.jpg", (0, number))
        save(f"years/{year}/Alan/a.jpg", (1, number))
    assert "Give --name-level 2 if" in mpxface("enroll new.db years", True).stderr
    mpxface("enroll new.db years --name-level 2")
    assert Gallery("new.db").info().people == {"Ada": 2, "Alan": 2}


@pytest.mark.parametrize(
    ("photos", "advice"),
    [
        ("'inbox/b, é.jpg'", "enroll it with --face"),
        ("photos/=1+1", "already enrolled as =1+1"),
        ("inbox/notes.txt", "Found no paths"),
        ("inbox/wall.jpg", "--cropped"),
    ],
)
def test_a_failed_enrolment_gets_the_advice_that_fits(mpxface, photos, advice):
    error = mpxface(f"enroll people.db {photos} --name Zed", True).stderr.splitlines()
    (message,) = (line for line in error if line.startswith("Error"))
    assert advice in message
    assert ("--cropped" in message) == (advice == "--cropped")


@pytest.mark.parametrize("name", ["a.xmp", "a.jpg", "a.html", "a.tsv", "a.db", "a.csv.gz"])
def test_csv_is_not_written_under_another_formats_name(mpxface, name):
    assert "writes CSV or JSON" in mpxface(f"identify people.db inbox -o {name}", True).stderr
    assert not Path(name).exists()
