"""Photos as cameras and editors save them, through both decoders."""

import io
import shutil
import struct
import sys
import warnings
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageFile

from mpxface._io import archives, decoding
from mpxface._io.decoding import decode_grey, decode_reduced
from mpxface._io.formats import Content
from mpxface._io.opening import open_image
from mpxface._io.photo import Photo
from mpxface.datasets import load, load_orl
from mpxface.exceptions import InputError
from tests.helpers import run_python, write_folders

# How the camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: pixels[::-1, ::-1],
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda pixels: pixels[::-1, ::-1].T,
    8: lambda pixels: np.rot90(pixels, -1),
}
LOSSLESS = {"PNG": {}, "TIFF": {}, "WEBP": {"lossless": True}}
LOSSY = {"JPEG": {"quality": 98}, "AVIF": {"quality": 98}, "HEIF": {"quality": 98}}


@pytest.fixture(scope="module")
def face():
    image = load_orl().images[0]
    # Deep images are stretched until something is white.
    image[:8, :8] = 255
    return image


def saved(image, image_format, name="photo", **options):
    file = io.BytesIO()
    options = (LOSSLESS | LOSSY).get(image_format, {}) | options
    if image_format == "HEIF":
        # Without registering the plugin, which is the reader's job.
        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, image_format, **options)
    return Photo(name, name, lambda: io.BytesIO(file.getvalue()))


def oriented(pixels, orientation, image_format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(Image.fromarray(STORED[orientation](pixels)), image_format, exif=exif.tobytes())


def assert_shows(photo, expected, tolerance=0):
    with open_image(photo.file, photo.open) as image:
        decoded = [decode_grey(image)]
    for mode in ("L", "RGB"):
        with open_image(photo.file, photo.open) as image:
            reduced, size = decode_reduced(image, mode)
        # It must outlive the file.
        assert (reduced.mode, size) == (mode, expected.shape[::-1])
        decoded.append(np.asarray(reduced.convert("L")))
    for pixels in decoded:
        assert pixels.shape == expected.shape
        assert np.abs(pixels - expected.astype(int)).mean() <= tolerance


@pytest.mark.parametrize("image_format", [*LOSSLESS, *LOSSY])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(face, orientation, image_format):
    assert_shows(oriented(face, orientation, image_format), face, 1.5 * (image_format in LOSSY))


def test_a_deep_image_is_turned_too(face):
    assert_shows(oriented(face * np.uint16(257), 6, "PNG"), face)


@pytest.mark.parametrize("image_format", ["PNG", "TIFF", "WEBP"])
def test_a_callers_image_is_turned_once_and_left_alone(face, image_format):
    with Image.open(oriented(face, 6, image_format).open()) as image:
        before = np.asarray(image)
        np.testing.assert_array_equal(decoding.convert_reduced(image, "L")[0], face)
        np.testing.assert_array_equal(image, before)


def with_palette(image):
    reversed_palette = Image.fromarray(255 - np.asarray(image))
    reversed_palette.putpalette(np.repeat(np.arange(256)[::-1], 3).tolist())
    return reversed_palette


def deep(image, dtype="<u2"):
    return Image.fromarray((np.asarray(image) * np.uint16(257)).astype(dtype))


def two_frames(image, image_format):
    other = [Image.new("RGB", image.size, "red")]
    return saved(image.convert("RGB"), image_format, save_all=True, append_images=other, quality=98)


WAYS_TO_SAVE = {
    "cmyk jpeg": (lambda image: saved(image.convert("CMYK"), "JPEG"), 1.5),
    "progressive": (lambda image: saved(image.convert("RGB"), "JPEG", progressive=True), 1.5),
    "lab tiff": (lambda image: saved(image.convert("RGB").convert("LAB"), "TIFF"), 1.5),
    "palette png": (lambda image: saved(with_palette(image), "PNG"), 0),
    "palette bmp": (lambda image: saved(with_palette(image), "BMP"), 0),
    "16-bit png": (lambda image: saved(deep(image), "PNG"), 0),
    "16-bit pgm": (lambda image: saved(deep(image), "PPM"), 0),
    "16-bit big-endian tiff": (lambda image: saved(deep(image, ">u2"), "TIFF"), 0),
    "10-bit heic": (lambda image: saved(deep(image), "HEIF"), 1.5),
    "colour heic": (lambda image: saved(image.convert("RGB"), "HEIF"), 1.5),
    "lossy webp": (lambda image: saved(image, "WEBP", lossless=False, quality=98), 1.5),
    "jpeg 2000": (lambda image: saved(image, "JPEG2000"), 0),
    "mpo": (lambda image: two_frames(image, "MPO"), 1.5),
    "animated gif": (lambda image: two_frames(image, "GIF"), 0),
    "animated webp": (lambda image: two_frames(image, "WEBP"), 0),
    "damaged exif": (lambda image: saved(image, "PNG", exif=b"Exif\0\0nonsense"), 0),
    "cut-off exif": (lambda image: saved(image, "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x05"), 1.5),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
@pytest.mark.filterwarnings("ignore:Corrupt EXIF data")
def test_how_it_was_saved_changes_nothing(face, way):
    save, tolerance = WAYS_TO_SAVE[way]
    photo = save(Image.fromarray(face))
    assert photo.kind() is Content.PICTURE
    assert_shows(photo, face, tolerance)


def test_odd_tags_do_not_stop_a_photo_from_being_turned(face):
    # A resolution stored as text, which Pillow reads but cannot write back.
    tags = struct.pack("<HHIHH", 0x0112, 3, 1, 6, 0) + struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    assert_shows(saved(Image.fromarray(np.rot90(face)), "PNG", exif=exif), face)


@pytest.mark.parametrize(
    ("mode", "image_format"), [("LA", "PNG"), ("RGBA", "WEBP"), ("RGBA", "TIFF")]
)
def test_alpha_is_laid_on_white(face, mode, image_format):
    alpha = np.broadcast_to(np.linspace(0, 255, 92).astype(np.uint8), face.shape)
    image = Image.fromarray(np.dstack([face, alpha])).convert(mode)
    assert_shows(saved(image, image_format), np.rint(255 - (255 - face) * (alpha / 255)))


def test_a_transparent_colour_is_white(face):
    image, expected = Image.fromarray(face), np.where(face == 50, 255, face)
    assert (face == 50).any()
    assert_shows(saved(with_palette(image), "PNG", transparency=205), expected)
    assert_shows(saved(image, "PNG", transparency=50), expected)
    assert_shows(saved(deep(image), "PNG", transparency=50 * 257), expected)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_12_bit_data_keeps_its_depth_or_is_stretched(face, mode):
    photo = saved(Image.fromarray(face * np.uint16(16)), "PNG")
    with open_image(photo.file, photo.open) as image:
        np.testing.assert_allclose(decode_grey(image), face / 257 * 16, rtol=1e-6)
    with open_image(photo.file, photo.open) as image:
        reduced = decode_reduced(image, mode)[0]
    assert reduced.mode == mode
    np.testing.assert_allclose(reduced.convert("L"), face / face.max() * 255, atol=0.501)


@pytest.mark.parametrize("image_format", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", [1, 6])
def test_a_huge_photo_is_reduced_but_keeps_its_size(face, image_format, orientation, monkeypatch):
    monkeypatch.setattr(decoding, "_ENOUGH_PIXELS", face.size)
    large = face.repeat(4, axis=0).repeat(4, axis=1)
    photo = oriented(large, orientation, image_format)
    with open_image(photo.file, photo.open) as image:
        reduced, size = decode_reduced(image, "L")
    assert size == (368, 448)
    np.testing.assert_allclose(reduced, face, atol=2)


def test_heic_without_the_extra_says_what_to_install(face, monkeypatch):
    photo = saved(Image.fromarray(face), "HEIF", "IMG_1")
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert photo.kind() is Content.PICTURE
    with pytest.raises(InputError, match=r"IMG_1 is a HEIC .* pip install pillow-heif"):
        assert_shows(photo, face)
    assert_shows(saved(Image.fromarray(face), "AVIF"), face, 1.5)


def test_a_cut_off_heic_is_named(face):
    whole = saved(Image.fromarray(face), "HEIF").open().read()
    with pytest.raises(InputError, match=r"a\.HEIC is truncated"):
        assert_shows(Photo("a.HEIC", "", lambda: io.BytesIO(whole[:-500])), face)


def png_claiming(width, height):
    """Return a tiny PNG whose header gives another size."""
    data = saved(Image.new("L", (1, 1)), "PNG").open().read()
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


@pytest.mark.parametrize("size", [(16001, 16000), (60000, 60000)])
@pytest.mark.parametrize("on_warning", ["error", "ignore"])
def test_too_many_pixels_are_refused_before_decoding(size, on_warning, monkeypatch):
    monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("It was decoded."))
    photo, limit = (
        Photo("vast", "", lambda: io.BytesIO(png_claiming(*size))),
        Image.MAX_IMAGE_PIXELS,
    )
    warnings.simplefilter(on_warning)
    assert photo.kind() is Content.PICTURE
    with pytest.raises(InputError, match="vast is over the limit of 256 megapixels"):
        assert_shows(photo, None)
    assert limit == Image.MAX_IMAGE_PIXELS


def test_the_limit_is_ours_and_not_pillows():
    with open_image("large", lambda: io.BytesIO(png_claiming(16000, 16000))) as image:
        assert image.size == (16000, 16000)


def test_a_refusal_comes_without_pillows_own_warning(tmp_path):
    (tmp_path / "vast").write_bytes(png_claiming(16001, 16000))
    script = """
from mpxface._io.photo import Photo
try:
    Photo.on_disk("vast", "").decode("L")
except ValueError as error:
    print("256 megapixels" in str(error))
"""
    process = run_python("-c", script, cwd=tmp_path)
    assert (process.stdout, process.stderr) == ("True\n", "")


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_large_archive_member_is_refused_unread(faces, tmp_path, kind, monkeypatch):
    folder = write_folders(tmp_path / "faces", faces[0][:20], faces[1][:20])
    (folder / "film.mov").write_bytes(bytes(2_000_001))
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 2_000_000)
    assert len(load(shutil.make_archive(folder, kind, folder)).images) == 20
    (folder / "s1/big.png").write_bytes((folder / "s1/0.png").read_bytes().ljust(2_000_001))
    path = shutil.make_archive(folder, kind, folder)
    for detect in (False, True):
        with pytest.raises(
            InputError, match=r"s1/big\.png is over the limit of 2 MB in an archive"
        ):
            load(path, detect=detect)
