"""Who is in each photo, by the names of folders and files."""

import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest

from mpxface._io.archives import ArchiveReader
from mpxface.datasets import load
from mpxface.datasets._labels import list_people
from mpxface.datasets._name_clues import person_in_file_name
from mpxface.exceptions import InputError
from tests.io.files import encoded

PNG = encoded(np.zeros((8, 8), np.uint8), "PNG")
PEOPLE = {
    "first names": ["Ada", "Grace", "Alan", "June"],
    "full names": ["Ada Lovelace", "Billie Holiday", "Grace Hopper", "Alan Turing"],
    "numbered": ["s1", "s2", "s3", "s4"],
}
ALBUMS = {
    "years": ["2019", "2020", "2021", "2022", "2023"],
    "dates": ["2024-05-01 Paris", "2024-06-07 Rome"],
    "occasions": ["Wedding", "Summer Camp", "work", "Paris"],
    "cameras": ["cam1", "cam2", "cam3", "cam4"],
}


@pytest.fixture
def people_in(tmp_path):
    def read(names, kind=None, **options):
        for name in names:
            (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "in" / name).write_bytes(PNG)
        path = tmp_path / "in"
        path = Path(shutil.make_archive(path, kind, path)) if kind else path
        photos = list_people(path, ArchiveReader(), one_person_allowed=True, **options)
        return {photo.within: photo.label for photo in photos}

    return read


def nested(upper, lower):
    return [f"{first}/{second}/1.png" for first, second in itertools.product(upper, lower)]


@pytest.mark.parametrize("people", PEOPLE.values(), ids=PEOPLE)
@pytest.mark.parametrize("albums", [*ALBUMS.values(), ["1", "2"]], ids=[*ALBUMS, "numbers"])
def test_people_may_share_their_albums_names(people_in, people, albums):
    names = nested(people, albums)
    assert people_in(names) == {name: name.split("/")[0] for name in names}


@pytest.mark.parametrize("people", PEOPLE.values(), ids=PEOPLE)
@pytest.mark.parametrize("albums", [*ALBUMS.values(), ["Oslo", "Rome"]], ids=[*ALBUMS, "places"])
def test_folders_that_group_the_same_people_are_not_people(people_in, people, albums):
    names = nested(albums, people[:3])
    with pytest.raises(InputError, match=r"seems to hold groups .*`name_level=2`"):
        people_in(names)
    assert people_in([], name_level=2) == {name: name.split("/")[1] for name in names}


@pytest.mark.parametrize(
    "names",
    [
        ["2019/a.png", "2020/b.png"],
        ["100CANON/a.png", "101CANON/b.png"],
        ["Ada/a.png", "Alan/a.png", "Grace/a.png", "second try/Ada/b.png"],
        ["Ada/a.png", "Alan/a.png", "Grace/a.png", "Neighbours/Edsger/b.png"],
        ["Chess/Ada Lovelace.png", "Chess/Alan Turing.png", "Choir/Grace Hopper.png"],
        nested(["Canon EOS", "Nikon Z"], ["ada", "alan", "grace"]),
        nested(["visible", "infrared"], ["001", "002", "003"]),
        ["Family/Ada/a.png", "Friends/Alan/a.png", "Work/Grace/a.png", "Chess/Edsger/a.png"],
    ],
)
def test_other_folders_that_are_no_people(people_in, names):
    with pytest.raises(InputError, match=r"seems to .*`name_level=1`"):
        people_in(names)
    assert people_in([], name_level=1) == {name: name.split("/")[0] for name in names}


@pytest.mark.parametrize("ending", [".png", "/a.png"])
def test_leftovers_beside_people_are_nobody(people_in, ending):
    names = [
        "old/x.png",
        "thumbs/y.png",
        "snapshots/daily.0/Ada/a.png",
        f"Ada{ending}",
        f"Alan{ending}",
    ]
    with pytest.warns(UserWarning, match="Skipped 3 file"):
        assert set(people_in(names).values()) == {"Ada", "Alan"}


def test_numbered_people_with_numbered_videos(people_in):
    assert set(people_in(nested("1234", "123")).values()) == set("1234")


@pytest.mark.parametrize(
    ("stem", "person"),
    [
        *((name, name) for name in ["obama", "Zoë O'Neil-Ray Jr.", "Hopper, Grace", "李明", "s12"]),
        *((name, name) for name in ["Billie Holiday", "May", "person_7", "Scanlon", "Picasso"]),
        *((f"Ada{end}", "Ada") for end in ["2", " 2", "_02", " (3)", " - Copy", "-0001"]),
        ("s1_2", "s1"),
        ("emp_01", "emp_01"),
        ("theresa-may", "theresa-may"),
        ("Ada_Lovelace_0123", "Ada_Lovelace"),
        ("Win_Butler_123", "Win_Butler"),
    ],
)
def test_a_file_that_is_named_after_someone(stem, person):
    assert person_in_file_name(stem) == person


@pytest.mark.parametrize(
    "stem",
    [
        *["IMG_0042", "IMG_0042 (1)", "DSC00012", "_MG_1234", "P1010042", "PXL_20240101_101010"],
        *["20240101_101010", "7", "Screenshot 2024-01-01 at 10.00.00", "WhatsApp Image", "scan 2"],
        *["photo1", "image (3)", "unnamed", "9f86d081884c7d65", "a", "front", "Summer Holiday"],
        *[
            "SAM_0042",
            "GEDC0042",
            "KIF_0012",
            "sam_042",
            "received_01",
            "FullSizeRender",
            "写真 1",
            "ada birthday",
            "Rome 2019",
            "FB_IMG_15",
        ],
    ],
)
def test_a_file_that_is_not(stem):
    assert person_in_file_name(stem) is None


@pytest.mark.parametrize("kind", [None, "zip"])
@pytest.mark.parametrize("folder", ["", "known/", "Bletchley/"])
def test_a_photo_per_person(people_in, kind, folder):
    expected = {f"{folder}{person}.png": person for person in PEOPLE["full names"]}
    assert people_in(expected, kind) == expected


def test_a_cameras_file_among_named_ones_is_nobody(people_in):
    with pytest.warns(UserWarning, match="IMG_0042"):
        assert set(people_in(["Ada.png", "Alan.png", "IMG_0042.png"]).values()) == {"Ada", "Alan"}


def test_one_persons_folder_outranks_words_in_its_files_names(people_in):
    assert set(people_in(["Ada/oslo.png", "Ada/rome.png"]).values()) == {"Ada"}


@pytest.mark.parametrize("names", [["IMG_0042.png", "IMG_0043.png"], ["rome1.png", "rome2.png"]])
def test_no_name_is_guessed(people_in, names):
    with pytest.raises(InputError, match="Cannot tell who is who"):
        people_in(names)


def test_a_raw_file_beside_its_jpeg_is_the_same_photo(people_in, tmp_path):
    assert list(people_in(["Ada/1.JPG", "Ada/1.CR2", "Alan/1.NEF"])) == ["Ada/1.JPG", "Alan/1.NEF"]
    (tmp_path / "in/Ada/more.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"more\.zip is an archive among the photos"):
        load(tmp_path / "in")
