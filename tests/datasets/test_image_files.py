import io
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from mpxface._io.archives import ArchiveReader
from mpxface.datasets import load
from mpxface.datasets._labels import list_people
from mpxface.exceptions import InputError
from tests.helpers import write_folders


@pytest.fixture
def folder(faces, tmp_path):
    return write_folders(tmp_path / "faces", faces[0][:30], faces[1][:30])


def assert_is_the_folder(loaded, faces):
    np.testing.assert_array_equal(loaded.images, faces[0][:30], strict=True)
    assert loaded.target.tolist() == [f"s{label}" for label in faces[1][:30]]


def test_a_folder_per_person(folder, faces):
    assert_is_the_folder(load(folder), faces)


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_archive_of_one(folder, faces, kind, wrapped):
    inside = (folder.parent, folder.name) if wrapped else (folder,)
    assert_is_the_folder(load(shutil.make_archive(folder, kind, *inside)), faces)


def test_a_zip_from_windows_or_macos(folder, faces, tmp_path):
    with zipfile.ZipFile(tmp_path / "FACES.ZIP", "w") as archive:
        for file in folder.rglob("*.png"):
            archive.writestr(f"faces\\{file.parent.name}\\{file.name}", file.read_bytes())
            archive.writestr(f"__MACOSX/faces/{file.parent.name}/._{file.name}", b"metadata")
    assert_is_the_folder(load(tmp_path / "FACES.ZIP"), faces)


def test_clutter_and_odd_names_change_nothing(folder, faces):
    for name in ("README", "s1/notes.txt", "s1/.DS_Store", "s2/Thumbs.db", "s2/._10.png"):
        (folder / name).write_text("BM is how a bitmap starts")
    shutil.copytree(folder / "s1", folder / ".ipynb_checkpoints")
    (folder / "empty").mkdir()
    (folder / "s1/loop").symlink_to(folder)
    (folder / "s1/0.png").rename(folder / "s1/0")
    (folder / "s1/1.png").rename(folder / "s1/1 é.JPG")
    (folder / "s3/later").mkdir()
    (folder / "s3/29.png").rename(folder / "s3/later/29.png")
    assert_is_the_folder(load(folder), faces)


def test_an_image_outside_every_folder_is_reported(folder, faces):
    Image.new("L", (2000, 1500)).save(folder / "preview.png")
    with pytest.warns(UserWarning, match=r"Skipped 1 .* preview\.png"):
        assert_is_the_folder(load(folder), faces)


def save_rotated(image, file, orientation, transpose):
    exif = Image.Exif()
    exif[0x0112] = orientation
    image.transpose(transpose).save(file, "PNG", exif=exif)


def as_16_bit(image):
    return Image.fromarray(np.asarray(image) * np.uint16(257))


WAYS_TO_SAVE = {
    "rgb": lambda image, file: image.convert("RGB").save(file, "BMP"),
    "opaque alpha": lambda image, file: image.convert("RGBA").save(file, "PNG"),
    "palette": lambda image, file: image.save(file, "GIF"),
    "cmyk": lambda image, file: image.convert("CMYK").save(file, "TIFF"),
    "webp": lambda image, file: image.save(file, "WEBP", lossless=True),
    "16-bit png": lambda image, file: as_16_bit(image).save(file, "PNG"),
    "16-bit pgm": lambda image, file: as_16_bit(image).save(file, "PPM"),
    "32-bit tiff": lambda image, file: image.convert("I").save(file, "TIFF"),
    "float tiff": lambda image, file: (
        image.convert("F").point(lambda v: v / 255).save(file, "TIFF")
    ),
    "on its side": lambda image, file: save_rotated(image, file, 6, Image.Transpose.ROTATE_90),
    "mirrored": lambda image, file: save_rotated(image, file, 2, Image.Transpose.FLIP_LEFT_RIGHT),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_how_a_photo_was_saved_changes_nothing(folder, faces, way):
    resized = load(folder, image_shape=(9, 8)).images
    WAYS_TO_SAVE[way](Image.fromarray(faces[0][0]), folder / "s1/0.png")
    assert_is_the_folder(load(folder), faces)
    np.testing.assert_array_equal(load(folder, image_shape=(9, 8)).images, resized)


def test_what_transparency_hides_stays_hidden(folder, faces):
    image = Image.fromarray(faces[0][0]).convert("LA")
    image.putalpha(0)
    image.save(folder / "s1/0.png")
    assert (load(folder).images[0] == 255).all()


def test_mixed_sizes_need_a_size(folder):
    Image.new("L", (40, 50), 77).save(folder / "s2/10.png")
    with pytest.raises(InputError, match=r"s2/10\.png is 40 wide by 50 high.*image_shape="):
        load(folder)
    images = load(folder, image_shape=(12, 10)).images
    assert images.shape == (30, 12, 10)
    assert (images[10] == 77).all()


def test_a_whole_photo_needs_a_size(folder):
    Image.new("L", (2000, 1500)).save(folder / "s2/10.png")
    with pytest.raises(InputError, match=r"10\.png: 2000 wide by 1500 high is over the limit"):
        load(folder)


@pytest.mark.parametrize("image_format", ["PNG", "JPEG", "PPM"])
@pytest.mark.parametrize("share_kept", [0, 0.8])
def test_a_truncated_image_is_named(folder, faces, image_format, share_kept):
    file = io.BytesIO()
    Image.fromarray(faces[0][0]).save(file, image_format)
    (folder / "s2/10.png").write_bytes(file.getvalue()[: int(share_kept * file.tell())])
    with pytest.raises(InputError, match=r"s2/10\.png is truncated"):
        load(folder)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_truncated_archive_is_named(folder, kind):
    path = shutil.make_archive(folder, kind, folder)
    os.truncate(path, 3000)
    with pytest.raises(InputError, match=r"faces\.\S+ is truncated"):
        load(path)


@pytest.mark.parametrize(
    ("names", "people"),
    [
        (["m-001-01.bmp", "m-001-14.bmp", "w-001-01.bmp"], ["m-001", "m-001", "w-001"]),
        (["subject01.sad", "subject01.sad.gif", "subject02.gif"], ["subject01", "subject02"]),
        (
            ["yaleB01_P00A+000E+00.pgm", "yaleB01_P00_Ambient.pgm", "yaleB11_P00A+095E+00.pgm.bad"],
            ["yaleB01"],
        ),
    ],
)
def test_benchmarks_are_recognised_by_their_file_names(tmp_path, names, people):
    for name in names:
        Image.new("L", (9, 9)).save(tmp_path / name, "BMP")
    assert load(tmp_path).target.tolist() == people


def test_layouts_that_do_not_say_who_is_who(folder, tmp_path):
    with pytest.raises(InputError, match="Cannot tell who is who"):
        load(folder / "s1")
    for subset in ("Train", "test"):
        shutil.copytree(folder, tmp_path / "split" / subset)
    with pytest.raises(InputError, match=r"groups \(Train, test\)"):
        load(tmp_path / "split")
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="holds no images"):
        load(tmp_path / "empty")


def test_groups_of_people_are_not_taken_for_people(faces, tmp_path):
    for day in ("monday", "friday"):
        write_folders(tmp_path / day, *faces)
    with pytest.raises(InputError, match=r"groups \(friday, monday\)"):
        load(tmp_path)


def test_people_with_albums_are_people(faces, tmp_path):
    for person in range(4):
        write_folders(tmp_path / f"p{person}", faces[0][:6], range(6))
    assert load(tmp_path).target.tolist() == np.repeat(["p0", "p1", "p2", "p3"], 6).tolist()


def test_nobody_is_dropped_in_silence(folder, faces):
    (folder / "Bob").mkdir()
    (folder / "Bob/1.mov").write_text("film")
    with pytest.warns(UserWarning, match="no image in 1 folder.* Bob"):
        assert_is_the_folder(load(folder), faces)
    (folder / "Bob/1.mov").rename(folder / "Bob/1.CR2")
    with pytest.raises(InputError, match=r"1\.CR2 is .* camera RAW"):
        load(folder)
    (folder / "Carl").symlink_to(folder / "moved")
    with pytest.raises(InputError, match="Carl is a broken link"):
        load(folder)


def test_a_tar_keeps_its_hard_links_and_needs_its_end(folder):
    (folder / "s3/30.png").hardlink_to(folder / "s3/29.png")
    path = shutil.make_archive(folder, "tar", folder)
    assert len(load(path).images) == 31
    with tarfile.open(path) as tar:
        between_members = tar.getmembers()[-3].offset
    os.truncate(path, between_members)
    with pytest.raises(InputError, match="truncated"):
        load(path)


@pytest.mark.parametrize("kind", [None, "zip", "tar"])
def test_accents_stored_either_way_are_one_person(faces, tmp_path, kind):
    folder = write_folders(tmp_path / "é", faces[0][:3], ["Zoe\u0308", "李 明", "Zoë"], ".JPEG")
    loaded = load(shutil.make_archive(folder, kind, folder) if kind else folder)
    assert sorted(loaded.target) == ["sZoë", "sZoë", "s李 明"]


def test_a_zip_with_unflagged_utf_8_names(folder, tmp_path):
    with zipfile.ZipFile(tmp_path / "mac.zip", "w") as archive:
        archive.write(folder / "s1/0.png", "ZoXX/0.png")
        archive.write(folder / "s2/10.png", "Ada/0.png")
    (tmp_path / "mac.zip").write_bytes(
        (tmp_path / "mac.zip").read_bytes().replace(b"ZoXX", "Zoë".encode())
    )
    assert load(tmp_path / "mac.zip").target.tolist() == ["Ada", "Zoë"]


def test_one_person_is_enough_where_that_is_allowed(folder, tmp_path):
    shutil.copytree(folder / "s1", tmp_path / "one/Ada")
    for path in (tmp_path / "one", Path(shutil.make_archive(folder, "zip", tmp_path, "one"))):
        photos = list_people(path, ArchiveReader(), one_person_allowed=True)
        assert [photo.label for photo in photos] == ["Ada"] * 10
    shutil.copytree(folder, tmp_path / "albums/Ada")
    with pytest.raises(InputError, match="Ada may be one person with albums, or a folder of"):
        list_people(tmp_path / "albums", ArchiveReader(), one_person_allowed=True)
