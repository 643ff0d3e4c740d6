import json
import subprocess
from pathlib import Path

import pytest
from PIL import Image

from mpxface import Gallery
from tests.cli.conftest import mpxface  # noqa: F401
from tests.gallery.people import heads, photo

N_PEOPLE, N_SHOTS = 4, 6


def save(path, pixels, **options):
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def ids_of(gallery):
    """Return each unnamed face's id by its file's stem, which is like ``2-5``."""
    return {Path(face.file).stem: face.id for _, faces in gallery.groups() for face in faces}


def stems(rows):
    return sorted(Path(row.file).stem for row in rows)


@pytest.fixture
def heap(tmp_path, monkeypatch):
    """Cropped faces, which are quick to scan, in ``heap/even`` and ``heap/odd`` by their shots."""
    monkeypatch.chdir(tmp_path)
    for person in range(N_PEOPLE):
        for shot in range(N_SHOTS):
            save(f"heap/{'odd' if shot % 2 else 'even'}/{person}-{shot}.png", heads()[person, shot])
    return tmp_path / "heap"


@pytest.fixture
def scanned(heap):
    (gallery := Gallery("people.db")).scan(heap, cropped=True)
    return gallery


@pytest.fixture
def named(scanned):
    """The first three shots of person 0 are confirmed as Ada, and those of person 1 as Ben."""
    scanned.ids = ids_of(scanned)
    for person, name in enumerate(["Ada", "Ben"]):
        scanned.confirm([scanned.ids[f"{person}-{shot}"] for shot in range(3)], name)
    return scanned


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """A whole photo of two people, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    return save(tmp_path / "album/pair.jpg", photo((0, 0), (1, 0)), quality=95)


def scan_pair():
    """Return the gallery, and the faces of `pair` from left to right."""
    (gallery := Gallery("people.db")).scan("album", cropped=False)
    faces = (face for _, faces in gallery.groups() for face in faces)
    return gallery, sorted(faces, key=lambda face: face.box)


@pytest.fixture
def exiftool(program):
    """Return a function that runs ExifTool on a file, and then returns its tags."""
    command = program("exiftool")

    def run(file, *changes):
        if changes:
            subprocess.run([command, "-q", "-overwrite_original", *changes, file], check=True)
        printed = subprocess.run(
            [command, "-json", "-struct", "-n", file], capture_output=True, check=True
        )
        return json.loads(printed.stdout)[0]

    return run
