"""Every file of a collection is read once, reported, or counted as passed over."""

import logging
import os
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

from mpxface._io.omissions import Omission
from mpxface._io.walking import walk_photos
from mpxface.exceptions import InputError
from tests.io.files import MP4, encoded

JPEG = encoded(np.zeros((8, 8), np.uint8), "JPEG")
SYSTEM_FOLDERS = [
    "#recycle",
    "#snapshot",
    "@Recycle",
    "@Recently-Snapshot",
    "@GMT-2026.01.02-03.04.05",
    "~snapshot",
    "$Recycle.Bin",
    "RECYCLER",
    "lost+found",
    "trashbox",
    "Network Trash Folder",
    "Catalog Previews.lrdata",
    ".Trash-1000",
]


@pytest.fixture
def passed_over(caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "mpxface.files")
    return lambda: {Path(record.args[0]).name: record.args[1] for record in caplog.records}


def write(files):
    for name, data in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(data)


def outcomes(path):
    found = {}
    for photo in walk_photos([path]):
        try:
            found[photo.within] = photo.decode("L")[1]
        except InputError as error:
            found[photo.within] = str(error)
    return found


@pytest.mark.parametrize("kind", [None, "zip", "zstdtar"])
def test_no_file_vanishes(passed_over, kind):
    write({f"in/{folder}/Ada/a.jpg": JPEG for folder in [*SYSTEM_FOLDERS, "@ada", "#1 fans"]})
    write({"in/cut": JPEG[:30], "in/more.zip": b"PK", "in/a.MOV": MP4, "in/a.xmp": b"<x/>"})
    found = outcomes(shutil.make_archive("in", kind, "in") if kind else "in")
    assert "damaged" in found.pop("cut")
    assert "is an archive among the photos" in found.pop("more.zip")
    assert found == {"@ada/Ada/a.jpg": (8, 8), "#1 fans/Ada/a.jpg": (8, 8)}
    others = {"a.MOV": Omission.VIDEO, "a.xmp": Omission.OTHER}
    assert passed_over() == dict.fromkeys(SYSTEM_FOLDERS, Omission.HIDDEN) | others


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_of_one_name_are_all_read(passed_over):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for side, name in enumerate(["a.png", "a.png", "a (2).png", "./a.png"], 1):
            archive.writestr(name, encoded(np.zeros((side, 1), np.uint8), "PNG"))
    expected = {"a.png": (1, 1), "a (3).png": (1, 2), "a (2).png": (1, 3), "a (4).png": (1, 4)}
    assert outcomes("a.zip") == expected


def test_a_file_that_tar_was_given_twice_is_one_photo(passed_over):
    write({"a.jpg": JPEG})
    with tarfile.open("a.tar", "w") as tar:
        tar.add("a.jpg")
        again = tarfile.TarInfo("a.jpg")
        again.type, again.linkname = tarfile.LNKTYPE, "a.jpg"
        tar.addfile(again)
    assert outcomes("a.tar") == {"a.jpg": (8, 8)}


def test_a_locked_member_is_not_called_damaged(passed_over):
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("a.jpg", JPEG)
        archive.getinfo("a.jpg").flag_bits |= 1
    assert "is locked with a password" in outcomes("a.zip")["a.jpg"]


def test_linked_folders_are_read_once_and_under_their_own_names(passed_over):
    write({f"in/{n}/a.jpg": JPEG for n in range(12)} | {"out/b.jpg": JPEG, "beside.jpg": JPEG})
    write({"in/.store/c.jpg": JPEG})
    for source, target in np.ndindex(12, 12):
        Path(f"in/{source}/to {target}").symlink_to(f"../{target}")
    for name, target in {"x": "../out", "y": "../out", "up": "..", "z": ".store"}.items():
        Path("in", name).symlink_to(target)
    Path("out/back").symlink_to("../in")
    assert list(outcomes("in")) == [*(f"{n}/a.jpg" for n in range(12)), "x/b.jpg", "z/c.jpg"]
    assert {passed_over()[name] for name in ("y", "up", "back", "to 3")} == {Omission.LINK}


@pytest.mark.skipif(sys.platform != "linux", reason="The longest path differs")
def test_a_very_deep_folder_is_read_as_far_as_paths_reach(passed_over, tmp_path):
    for depth in range(2100):
        os.mkdir("d")  # noqa: PTH102
        os.chdir("d")
        if depth == 1200:
            Path("a.jpg").write_bytes(JPEG)
    os.chdir(tmp_path)
    assert outcomes("d").popitem()[1].endswith("File name too long.")
    assert outcomes("d")["d/" * 1200 + "a.jpg"] == (8, 8)
    shutil.rmtree("d")


def test_an_archive_is_told_by_its_content_and_read_to_its_end(passed_over):
    write({"in/a.jpg": JPEG})
    tar = Path(shutil.make_archive("in", "tar", "in")).read_bytes()
    write({"misnamed.zip": tar, "joined.tar": tar + tar})
    assert outcomes("misnamed.zip") == {"a.jpg": (8, 8)}
    assert "several archives joined" in outcomes("joined.tar")["joined.tar"]
