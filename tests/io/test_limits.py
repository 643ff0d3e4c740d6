"""What a small file may cost. The memory that is really taken is for `mpxface bench`."""

import io
import tarfile
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFile

from mpxface._compute import threads
from mpxface._io import archives, decoding, memory, spool
from mpxface._io.reading import read_each
from mpxface._io.walking import walk_photos
from mpxface.datasets import load
from mpxface.exceptions import InputError
from tests.io.files import encoded, photo_of

PIXELS = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)


def test_threads_wait_for_room_to_decode(monkeypatch):
    photo = photo_of(encoded(PIXELS, "PNG"))
    monkeypatch.setattr(memory, "MAX_DECODING_BYTES", 600_000)
    meeting, reserved, show = threading.Barrier(2, timeout=60), [], decoding._show

    def show_in_pairs(*arguments):
        meeting.wait()
        reserved.append(memory._reserved)
        meeting.wait()
        return show(*arguments)

    monkeypatch.setattr(decoding, "_show", show_in_pairs)
    assert len(list(read_each(lambda each: each.decode("L"), [photo] * 8, 8))) == 8
    assert set(reserved) == {2 * (4 * 200 * 300 + 16 * 500)}
    assert memory._reserved == 0


def test_a_costly_format_is_refused_before_decoding(monkeypatch):
    monkeypatch.setattr(memory, "MAX_DECODING_BYTES", 600_000)
    monkeypatch.setattr(decoding, "MAX_DECODING_BYTES", 600_000)
    image, size = photo_of(encoded(PIXELS, "JPEG2000")).decode("L")
    assert (image.size, size) == ((150, 100), (300, 200))
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("It was decoded."))
    with pytest.raises(InputError, match=r"photo would take .* over the limit"):
        photo_of(encoded(PIXELS, "WEBP")).decode("L")


def test_a_lack_of_memory_is_not_called_damage(monkeypatch):
    def fail(*_):
        raise MemoryError

    photo = photo_of(encoded(PIXELS, "PNG"))
    monkeypatch.setattr(Image.core, "new", fail)
    with pytest.raises(InputError, match=r"^There is not enough memory to read photo"):
        photo.decode("L")
    assert memory._reserved == 0


def test_large_files_are_not_read_far_ahead():
    taken, photo = [], replace(photo_of(b""), held_bytes=threads._HELD_BYTES + 1)
    photos = (taken.append(number) or photo for number in range(20))
    batches = threads.in_batches(read_each(lambda p: p, photos, 8), 64, 1e9, lambda p: p.held_bytes)
    assert [(len(batch), len(taken)) for batch in batches] == [(1, n + 1) for n in range(20)]


@pytest.mark.parametrize("link", [tarfile.LNKTYPE, tarfile.SYMTYPE])
def test_a_link_in_a_tar_is_held_to_the_limit(link, tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 1000)
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as tar:
        member = tarfile.TarInfo("big.bin")
        member.size = 1001
        tar.addfile(member, io.BytesIO(bytes(1001)))
        for name, target in ("a.jpg", "big.bin"), ("b.jpg", "gone"):
            member = tarfile.TarInfo(name)
            member.type, member.linkname = link, target
            tar.addfile(member)
    large, broken = walk_photos([tmp_path / "a.tar.gz"])
    with pytest.raises(InputError, match=r"a\.jpg is over the limit"):
        large.decode("L")
    with pytest.raises(InputError, match=r"b\.jpg is a link to no file"):
        broken.decode("L")


def test_listed_members_move_to_disk_and_stay_readable(monkeypatch):
    monkeypatch.setattr(spool, "_MAX_MEMORY_BYTES", 10)
    keeper, contents = spool.Spool(), [b"first", b"", b"the third one", b"4"]
    kept = [keeper.keep(photo_of(data)) for data in contents]
    del keeper
    assert [photo.open().read() for photo in kept[::-1]] == contents[::-1]


def test_an_absurd_size_is_refused_before_anything_is_read():
    with pytest.raises(InputError, match="2,048 pixels a side"):
        load("no such file", image_shape=(1, 2**20))
