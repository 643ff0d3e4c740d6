"""Every application finds the same photos in a folder, an archive and a list."""

import gc
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from mpxface import Gallery
from mpxface._io import archives
from mpxface._io.walking import walk_photos
from mpxface.datasets import load
from mpxface.exceptions import InputError
from mpxface.pose import load_poses
from tests.helpers import run_python, write_folders

KINDS = ["crops", "crops.zip", "crops.tar.gz", "listed.csv", "in_zip.csv", "in_tar.csv"]


@pytest.fixture
def names(faces, tmp_path, monkeypatch):
    """Save twenty faces in every way, and return their paths within the folder."""
    monkeypatch.chdir(tmp_path)
    write_folders(Path("crops"), faces[0][:20], faces[1][:20])
    shutil.make_archive("crops", "zip", "crops")
    shutil.make_archive("crops", "gztar", "crops")
    names = [f"s{1 + number // 10}/{number}.png" for number in range(20)]
    for file, top in ("listed", "crops"), ("in_zip", "crops.zip"), ("in_tar", "crops.tar.gz"):
        rows = "".join(f"{top}/{name},{name[:2]}\n" for name in names)
        Path(f"{file}.csv").write_text(f"path,label\n{rows}")
    return names


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_data_sets_poses_and_galleries_read_the_same_photos(kind, names, faces):
    people = [name[:2] for name in names]
    loaded = load(kind)
    np.testing.assert_array_equal(loaded.images, faces[0][:20])
    assert loaded.target.tolist() == people

    posed, expected = load_poses(kind, cropped=True), load_poses("crops", cropped=True)
    np.testing.assert_array_equal(posed.images, expected.images)
    assert posed.target.tolist() == people

    gallery = Gallery("people.db")
    assert gallery.enroll(kind, cropped=True, method="eigenfaces").added == {"s1": 10, "s2": 10}
    named = {"/".join(row.file.split("/")[-2:]): row.name for row in gallery.identify(kind)}
    assert named == dict(zip(names, people, strict=True))


@pytest.mark.slow
def test_identify_lists_an_archive_once(names, monkeypatch):
    gallery = Gallery("people.db", progress=lambda *said: progress.append(said))
    progress, listed, list_members = [], [], archives._list_members
    gallery.enroll("crops", cropped=True, method="eigenfaces")
    monkeypatch.setattr(archives, "_list_members", lambda a: listed.append(a) or list_members(a))
    assert len(gallery.identify("crops.tar.gz")) == 20
    assert len(listed) == 1
    assert progress[-2:] == [("Identifying", 0.95), ("Identifying", 1)]


def test_a_photo_can_be_read_after_the_walk_has_left_its_archive(names):
    photos = list(walk_photos(["crops.tar.gz", "crops.zip", "crops"]))
    by_name = {}
    for photo in photos[::-1]:
        by_name.setdefault(photo.within, set()).add(photo.digest())
    assert len(photos) == 60
    assert by_name.keys() == set(names)
    assert all(len(digests) == 1 and None not in digests for digests in by_name.values())


def test_an_archive_is_closed_once_its_photos_are_dropped(names, monkeypatch):
    opened, open_zip = [], archives._open_zip
    monkeypatch.setattr(archives, "_open_zip", lambda p: opened.append(open_zip(p)) or opened[-1])
    gc.disable()
    try:
        load("crops.zip")
        assert [archive.fp for archive in opened] == [None]
    finally:
        gc.enable()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit to lower")
def test_more_archives_than_files_may_be_open(names):
    for number in range(100):
        shutil.copy("crops.zip", f"{number}.zip")
    script = """
import glob, resource
from mpxface._io.walking import walk_photos
resource.setrlimit(resource.RLIMIT_NOFILE, (50, 50))
print(sum(photo.count_bytes() > 0 for photo in list(walk_photos(glob.glob("[0-9]*.zip")))))
"""
    assert run_python("-c", script).stdout == "2000\n"


def test_a_folder_without_photos_is_refused_at_once(tmp_path):
    (tmp_path / "notes.pdf").write_text("no image")
    with pytest.raises(InputError, match="holds no images"):
        walk_photos([tmp_path])


def test_a_damaged_archive_in_a_list_costs_only_its_own_photos(names):
    Path("bad.zip").write_bytes(Path("crops.zip").read_bytes()[:100])
    Path("mixed.csv").write_text(f"crops/{names[0]},s1\nbad.zip/{names[10]},s2\n")
    good, bad = walk_photos(["mixed.csv"])
    assert good.decode("L")[1] == (17, 20)
    with pytest.raises(InputError, match=r"bad\.zip is truncated"):
        bad.decode("L")
    with pytest.raises(InputError, match=r"bad\.zip is truncated"):
        Gallery("people.db").enroll("mixed.csv")
