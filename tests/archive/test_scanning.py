import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from mpxface import Gallery
from mpxface._io.photo import Photo
from mpxface.detection._extraction import FaceExtractor
from mpxface.exceptions import GalleryError, InputError
from mpxface.gallery import ScanReport
from mpxface.gallery._scan import scanning
from tests.archive.conftest import ids_of, save, scan_pair, stems
from tests.gallery.people import heads, photo
from tests.gallery.test_storage import query, start


def confirmed(gallery, name):
    return stems(row for row in gallery.find(name) if row.confirmed)


def forbid(monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, lambda *_: pytest.fail(f"{name} was called"))


def test_a_rescan_opens_no_photo_and_writes_nothing(scanned, heap, monkeypatch):
    before = scanned.path.read_bytes()
    forbid(monkeypatch, Photo, "open")
    assert scanned.scan(heap) == ScanReport(n_unchanged=24)
    assert scanned.path.read_bytes() == before


def test_other_spellings_of_a_folder_are_the_same_photos(scanned, heap):
    Path("link").symlink_to(heap)
    assert scanned.scan(["link", "heap/odd/..", "heap/odd/0-1.png"]) == ScanReport(n_unchanged=24)


@pytest.mark.parametrize(
    ("old", "new", "given"), [("heap/even", "heap/2", "heap"), ("heap", "disk", "disk")]
)
def test_moved_photos_keep_their_faces_without_a_search(named, monkeypatch, old, new, given):
    Path(old).rename(new)
    forbid(monkeypatch, FaceExtractor, "faces_in")
    report = named.scan(given)
    assert (report.n_moved, report.n_new, report.n_deleted) == (12 if given == "heap" else 24, 0, 0)
    rows = [row for row in named.find("Ada") if row.confirmed]
    assert sorted(row.id for row in rows) == sorted(named.ids[f"0-{shot}"] for shot in range(3))
    assert all(Path(row.file).exists() for row in rows)


def test_files_that_swap_names_swap_people(named, heap):
    first, second = heap / "even/0-0.png", heap / "even/1-0.png"
    first.rename("spare")
    second.rename(first)
    Path("spare").rename(second)
    assert named.scan(heap).n_changed == 2
    assert confirmed(named, "Ada") == ["0-1", "0-2", "1-0"]


def test_a_copy_shares_its_faces(named, heap):
    shutil.copy(heap / "even/0-0.png", heap / "copy.png")
    assert named.scan(heap) == ScanReport(n_new=1, n_unchanged=24)
    assert confirmed(named, "Ada") == ["0-0", "0-1", "0-2", "copy"]


def test_a_deleted_photo_goes_and_its_decision_returns_with_it(named, heap):
    shutil.move(heap / "even/0-0.png", "bin.png")
    ((crop,),) = query(named.path, f"SELECT crop FROM scanned_pixels WHERE id = {named.ids['3-0']}")
    (heap / "even/3-0.png").unlink()
    assert named.scan(heap).n_deleted == 2
    assert (confirmed(named, "Ada"), named.info().scanned_faces) == (["0-1", "0-2"], 22)
    assert crop[2000:2032] not in named.path.read_bytes()
    shutil.move("bin.png", heap / "back.png")
    named.scan(heap)
    assert confirmed(named, "Ada") == ["0-1", "0-2", "back"]


def test_a_deleted_folder_goes(scanned, heap):
    shutil.rmtree(heap / "odd")
    assert scanned.scan(heap) == ScanReport(n_unchanged=12, n_deleted=12)


@pytest.mark.parametrize(("emptied", "n_photos"), [("heap", 24), ("heap/odd", 12)])
def test_an_empty_mount_point_is_no_deletion(scanned, emptied, n_photos):
    Path(emptied).rename("away")
    Path(emptied).mkdir()
    report = scanned.scan("heap")
    assert (report.n_deleted, len(report.unreachable)) == (0, n_photos)
    assert len(ids_of(scanned)) == 24
    assert scanned.scan("heap", prune=True).n_deleted == n_photos
    assert len(ids_of(scanned)) == 24 - n_photos


def test_a_mount_point_that_vanishes_is_no_deletion(heap, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path.endswith("odd"))
        (gallery := Gallery("people.db")).scan(heap, cropped=True)
    shutil.rmtree(heap / "odd")
    assert len(gallery.scan(heap).unreachable) == 12


def test_a_broken_link_and_a_missing_root_are_no_deletions(heap):
    (heap / "odd").rename("disk")
    (heap / "odd").symlink_to(Path("disk").absolute())
    (gallery := Gallery("people.db")).scan(heap, cropped=True)
    Path("disk").rename("unplugged")
    assert len(gallery.scan(heap).unreachable) == 12
    heap.rename("gone")
    with pytest.raises(InputError, match="does not exist"):
        gallery.scan(heap)
    assert gallery.info().scanned_photos == 24


def test_a_damaged_zip_is_no_deletion(heap):
    with zipfile.ZipFile("heap.zip", "w") as archive:
        for file in heap.glob("odd/*"):
            archive.write(file, file.name)
    (gallery := Gallery("people.db")).scan(["heap.zip", "heap/even"], cropped=True)
    assert gallery.scan("heap.zip") == ScanReport(n_unchanged=12)
    os.truncate("heap.zip", 100)
    report = gallery.scan(["heap.zip", "heap/even"])
    assert (len(report.errors), len(report.unreachable), report.n_deleted) == (1, 12, 0)


def test_a_folder_whose_name_starts_alike_is_left_alone(scanned, heap):
    save("hea/new.png", heads()[9, 0])
    assert scanned.scan("hea", prune=True) == ScanReport(n_new=1, n_faces=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "edit",
    [
        lambda image: image,
        lambda image: image.resize((432, 240)),
        lambda image: image.crop((40, 10, 520, 290)).point(lambda level: level * 0.8),
    ],
)
def test_an_edited_photo_keeps_its_decisions(pair, edit):
    gallery, (left, right) = scan_pair()
    gallery.confirm(left.id, "Ada")
    gallery.confirm(right.id, "Ben")
    original = pair.read_bytes()
    edit(Image.open(pair)).save(pair, quality=80)
    assert gallery.scan("album").n_changed == 1
    rows = sorted(gallery.find("Ada", "Ben"), key=lambda row: row.box)
    assert [(row.id, row.name, row.confirmed) for row in rows] == [
        (left.id, "Ada", True),
        (right.id, "Ben", True),
    ]
    gallery.confirm(left.id, "Cleo")
    pair.write_bytes(original)
    gallery.scan("album")
    assert (gallery._all_names(), confirmed(gallery, "Cleo")) == (["Ben", "Cleo"], ["pair"])


@pytest.mark.slow
def test_an_original_that_is_kept_beside_its_edit_keeps_its_decisions_too(pair):
    gallery, (left, right) = scan_pair()
    gallery.confirm(left.id, "Ada")
    gallery.remove_faces(right.id)
    shutil.copy(pair, "album/z.jpg")
    Image.open(pair).save(pair, quality=80)
    gallery.scan("album")
    assert (confirmed(gallery, "Ada"), gallery.groups()) == (["pair", "z"], [])


@pytest.mark.slow
def test_other_people_in_the_same_places_do_not_inherit_names(pair):
    gallery, (left, _) = scan_pair()
    gallery.confirm(left.id, "Ada")
    save(pair, photo((5, 0), (6, 0)))
    gallery.scan("album")
    assert (gallery.find("Ada"), len(gallery.groups())) == ([], 2)


def test_a_photo_that_is_renamed_and_captioned_keeps_its_decisions(named, heap, monkeypatch):
    (caption := PngInfo()).add_text("Title", "At the sea")
    Image.open(heap / "even/0-0.png").save(heap / "sea.png", pnginfo=caption)
    (heap / "even/0-0.png").unlink()
    forbid(monkeypatch, FaceExtractor, "faces_in")
    assert named.scan(heap).n_moved == 1
    assert confirmed(named, "Ada") == ["0-1", "0-2", "sea"]


@pytest.mark.slow
def test_an_erasure_follows_a_resized_photo_but_not_another_one(pair):
    gallery, (left, _) = scan_pair()
    gallery.remove_faces(left.id)
    Image.open(pair).resize((432, 240)).save(pair)
    gallery.scan("album")
    assert gallery.info().scanned_faces == 1
    Image.fromarray(photo((5, 0), (6, 0))).resize((432, 240)).save(pair)
    gallery.scan("album")
    assert gallery.info().scanned_faces == 2


def test_a_folder_that_is_gone_can_be_pruned(scanned, heap):
    shutil.rmtree(heap / "odd")
    assert scanned.scan(heap / "odd", prune=True).n_deleted == 12


def test_an_interrupted_scan_goes_on_where_it_stopped(heap, monkeypatch):
    def interrupt(_, fraction):
        if fraction > 0.3:
            raise KeyboardInterrupt

    monkeypatch.setattr(scanning, "_BATCH_PHOTOS", 5)
    with pytest.raises(KeyboardInterrupt):
        Gallery("people.db", progress=interrupt).scan(heap, cropped=True)
    assert Gallery("people.db").scan(heap) == ScanReport(n_new=14, n_unchanged=10, n_faces=14)


@pytest.mark.slow
def test_a_kill_in_mid_write_loses_nothing(named, heap):
    before = named.info()
    for number, head in enumerate(heads()[4:8].reshape(-1, 112, 92)):
        save(heap / f"new/{number}.png", head)
    script = """
from mpxface.gallery._scan import recording, scanning
def add_then_die(self, *arguments, add=recording.Recorder.add_picture, added=[]):
    self._scan._run("PRAGMA cache_size = 1")
    added.append(add(self, *arguments))
    return os._exit(9) if len(added) == 30 else added[-1]
recording.Recorder.add_picture, scanning._BATCH_SECONDS = add_then_die, 999
gallery.scan(sys.argv[2])
"""
    assert start(script, named.path.absolute(), heap).wait() == 9
    assert Gallery(named.path).info() == before
    assert named.scan(heap).n_new == 40


def test_a_bad_file_is_reported_each_time_and_others_are_passed_over(scanned, heap):
    (heap / "cut.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    (heap / "notes.txt").write_text("a note")
    save(heap / os.fsdecode(b"caf\xe9.png"), heads()[9, 0])
    for n_new in 1, 0:
        report = scanned.scan(heap)
        assert (report.n_new, len(report.errors)) == (n_new, 1)
        assert "cut.jpg" in report.errors[0]
    assert os.fsdecode(b"caf\xe9") in ids_of(scanned)


def test_what_cannot_be_scanned_makes_no_file(tmp_path):
    gallery = Gallery(tmp_path / "people.db")
    with pytest.raises(InputError, match="holds no images"):
        gallery.scan(tmp_path)
    with pytest.raises(InputError, match="paths and not images"):
        gallery.scan(np.zeros((64, 64)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE scanned SET x = x + 1",
        "UPDATE files SET picture = 1",
        "UPDATE verdicts SET name = 'Adb' WHERE name = 'Ada'",
        "UPDATE scanned_vectors SET vector = zeroblob(1024)",
        "DROP TABLE pictures",
    ],
)
def test_damage_is_noticed_and_left_alone(named, heap, statement):
    query(named.path, statement)
    save(heap / "new.png", heads()[9, 0])
    for use in (
        Gallery.info,
        lambda gallery: gallery.find("Ada"),
        lambda gallery: gallery.scan(heap),
    ):
        with pytest.raises(GalleryError, match=r"people\.db is damaged"):
            use(Gallery(named.path))
    assert query(named.path, "SELECT count(*) FROM files") == [(24,)]


@pytest.mark.slow
def test_version_1_takes_a_scan_and_gives_it_up_again(heap):
    gallery = Gallery(shutil.copy(Path(__file__).parents[1] / "gallery/gallery_v1.db", "."))
    before = gallery.info()
    gallery.scan(heap)
    assert (gallery.info().people, gallery.info().format_version) == (before.people, 3)
    assert set(stems(gallery.find("s2"))) >= {"0-0", "0-1", "0-2"}
    assert min(ids_of(gallery).values()) > 6
    assert gallery.forget_scan() == 24
    assert (gallery.info().people, gallery.info().format_version) == (before.people, 2)


def test_a_scan_fixes_the_detector_though_nobody_is_enrolled(scanned):
    with pytest.raises(InputError, match="cascade detector"):
        scanned.enroll(heads()[0, 0], "Ada", method="sface")
