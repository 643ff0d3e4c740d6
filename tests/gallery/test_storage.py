import contextlib
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mpxface import Gallery
from mpxface.exceptions import GalleryError
from mpxface.gallery._signatures import make_signatures
from mpxface.gallery._store import GalleryStore
from tests.gallery.people import NAMES, heads
from tests.helpers import run_python

ROOT = Path(__file__).parents[2]
PRELUDE = """
import os, sys
from mpxface import Gallery
from mpxface.gallery import _store as store
from tests.gallery.people import heads
gallery = Gallery(sys.argv[1])
"""
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes and limits")


def query(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def start(script, *arguments):
    return subprocess.Popen([sys.executable, "-c", PRELUDE + script, *arguments], cwd=ROOT)


@pytest.mark.slow
def test_version_1_opens_whole(tmp_path):
    """The file holds the first three photos of the embedded people 2 and 3. Never remake it."""
    gallery = Gallery(shutil.copy(Path(__file__).with_name("gallery_v1.db"), tmp_path))
    info = gallery.info()
    assert info.people == {"s2": 3, "s3 é": 3}
    assert (info.cropped, info.method, info.far) == (True, "fused", 0.02)
    assert info.parameters == {"mirror": False}
    assert [row.name for row in gallery.identify(heads()[:3, 2])] == ["s2", "s3 é", None]
    assert [row.candidates[0].name for row in gallery.identify(heads()[:2, 3])] == ["s2", "s3 é"]
    with GalleryStore(gallery.path).reading() as file:
        index = file.index()
        np.testing.assert_array_equal(
            index.signatures, make_signatures(file.crops(index.ids.tolist()))
        )
    assert gallery.enroll(heads()[0, :4], "s2").added == {"s2": 1}
    assert gallery.remove("s3 é") == 3


@posix_only
def test_the_file_is_private_and_alone(tmp_path):
    Gallery(tmp_path / "new" / "a?b#c.db").enroll(heads()[0, 0], "Only")
    (file,) = (tmp_path / "new").iterdir()
    assert (file.name, stat.S_IMODE(file.stat().st_mode)) == ("a?b#c.db", 0o600)


@pytest.mark.slow
def test_removal_leaves_no_trace(gallery):
    rows = query(
        gallery.path,
        "SELECT pixels, signature, crop_digest, file_digest FROM crops "
        "JOIN faces ON faces.id = face JOIN people ON people.id = person WHERE name = 'Person B'",
    )
    traces = [b"Person B", *(blob[len(blob) // 4 :][:16] for row in rows for blob in row)]
    assert all(trace in gallery.path.read_bytes() for trace in traces)
    gallery.remove("Person B")
    assert not any(trace in gallery.path.read_bytes() for trace in traces)
    assert list(gallery.path.parent.iterdir()) == [gallery.path]


def test_a_gallery_can_be_emptied_and_filled_again(gallery):
    gallery.remove(*NAMES)
    assert (gallery.info().people, gallery.info().threshold) == ({}, None)
    assert query(gallery.path, "SELECT * FROM notes WHERE key = 'tuning'") == []
    with pytest.raises(GalleryError, match="is empty"):
        gallery.identify(heads()[0, 0])
    gallery.enroll(heads()[0, :2], "Again")
    assert gallery.identify(heads()[0, 0])[0].name == "Again"


def test_a_kill_in_mid_write_loses_nothing_enrolled(gallery):
    before, size = gallery.info(), gallery.path.stat().st_size
    script = """
def add_then_die(self, *face, add=store.Transaction.add, added=[]):
    self._run("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
    added.append(add(self, *face))
    if len(added) == 50:
        os._exit(9)
    return added[-1]
store.Transaction.add = add_then_die
gallery.enroll(heads()[4:].reshape(-1, 112, 92), "Newcomer")
"""
    assert start(script, gallery.path).wait() == 9
    assert gallery.path.stat().st_size > size
    assert Gallery(gallery.path).info() == before


@posix_only
def test_a_full_disk_loses_nothing_enrolled(gallery):
    before = gallery.info()
    script = """
import resource
from mpxface.exceptions import GalleryError
limit = os.path.getsize(sys.argv[1]) + 20_000
resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
try:
    gallery.enroll(heads()[4:].reshape(-1, 112, 92), "Newcomer")
except GalleryError as error:
    print(error)
"""
    printed = run_python("-B", "-c", PRELUDE + script, gallery.path, cwd=ROOT).stdout
    assert "Check the free space" in printed
    assert Gallery(gallery.path).info() == before


@pytest.mark.slow
@posix_only
def test_a_removal_on_a_full_disk_says_what_is_left_and_can_be_finished(gallery):
    script = """
import resource
from mpxface.exceptions import GalleryError
def fill_then_erase(self, erase=store.GalleryStore.finish_erasing):
    resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))
    erase(self)
store.GalleryStore.finish_erasing = fill_then_erase
try:
    gallery.remove("Person B")
except GalleryError as error:
    print(error)
"""
    printed = run_python("-B", "-c", PRELUDE + script, gallery.path, cwd=ROOT).stdout
    assert "people.db may still hold traces" in printed
    assert (gallery.info().is_erasing, "Person B" in gallery.people) == (True, False)
    assert gallery.remove("Person B") == 0
    assert not gallery.info().is_erasing
    assert b"Person B" not in gallery.path.read_bytes()


@pytest.mark.slow
@posix_only
def test_ctrl_c_ends_the_wait_for_a_lock(gallery):
    script = """
import signal
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.alarm(1)
gallery.info()
"""
    with contextlib.closing(sqlite3.connect(gallery.path, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        # The lock is waited for five minutes.
        assert start(script, gallery.path).wait(120) == -signal.SIGINT


def test_a_path_reaches_sqlite_as_it_is(gallery, monkeypatch):
    """SQLite refuses the URI of a Windows UNC path, which names a host."""
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")
    assert Gallery(f"/{gallery.path}" if sys.platform != "win32" else gallery.path).people == NAMES


def test_version_1_is_guarded_once_it_has_been_opened(tmp_path):
    path = shutil.copy(Path(__file__).with_name("gallery_v1.db"), tmp_path)
    Gallery(path).info()
    query(path, "UPDATE faces SET person = 2 WHERE id = 1")
    with pytest.raises(GalleryError, match="is damaged"):
        Gallery(path).identify(heads()[0, 0])


@pytest.mark.slow
def test_two_enrolments_at_once_both_land(tmp_path):
    script = """
person, ready = int(sys.argv[2]), gallery.path.parent
faces = heads()[person, :5]
(ready / f"{person}.ready").touch()
while len(list(ready.glob("*.ready"))) < 2:
    pass
for face in faces:
    gallery.enroll(face, person, cropped=True)
"""
    processes = [start(script, tmp_path / "new.db", person) for person in "01"]
    assert [process.wait(300) for process in processes] == [0, 0]
    assert Gallery(tmp_path / "new.db").info().people == {"0": 5, "1": 5}


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_pixel(path):
    ((pixels,),) = query(path, "SELECT pixels FROM crops LIMIT 1")
    content = bytearray(path.read_bytes())
    content[content.index(pixels[2000:2100])] ^= 1
    path.write_bytes(content)


def flip_a_name(path):
    path.write_bytes(path.read_bytes().replace(b"Person B", b"Person F"))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (truncate, "is damaged"),
        (flip_a_pixel, "is damaged"),
        (flip_a_name, "is damaged"),
        (lambda path: query(path, "UPDATE faces SET person = 3 WHERE id = 5"), "is damaged"),
        (
            lambda path: query(path, "UPDATE people SET name = 'Person F' WHERE id = 2"),
            "is damaged",
        ),
        (lambda path: query(path, "UPDATE faces SET signature = zeroblob(512)"), "is damaged"),
        (lambda path: query(path, "UPDATE faces SET signature = randomblob(512)"), "is damaged"),
        (lambda path: query(path, "UPDATE notes SET json = '{}'"), "is damaged"),
        (lambda path: query(path, "DROP TABLE crops"), "is damaged"),
        (lambda path: query(path, "PRAGMA user_version = 4"), "format version 4"),
        (lambda path: query(path, "PRAGMA application_id = 0"), "not an mpxface gallery"),
        (lambda path: path.write_text("path,name\n" * 99), "not an mpxface gallery"),
        (lambda path: path.write_text("x"), "not an mpxface gallery"),
    ],
)
def test_a_spoilt_file_is_refused_by_name_and_left_alone(gallery, spoil, message):
    spoil(gallery.path)
    before = gallery.path.read_bytes()
    for use in (Gallery.info, lambda opened: opened.identify(heads()[0, 0])):
        with pytest.raises(GalleryError, match=f"people.db.* {message}"):
            use(Gallery(gallery.path))
    with pytest.raises(GalleryError, match=message):
        Gallery(gallery.path).enroll(heads()[9, 0], "Newcomer")
    assert gallery.path.read_bytes() == before


def test_reading_does_not_make_a_file(tmp_path):
    with pytest.raises(GalleryError, match="does not exist"):
        Gallery(tmp_path / "typo.db").identify(heads()[0, 0])
    assert not list(tmp_path.iterdir())
