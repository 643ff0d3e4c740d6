"""Camera RAW, JPEG XL, deep TIFFs and cut JPEGs, and what is said of files that cannot be read."""

import io
import sys

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from mpxface._io import decoding
from mpxface._io.extras import _jpeg_xl_header
from mpxface._io.formats import Content
from mpxface._io.photo import Photo
from mpxface.datasets import load_orl
from mpxface.exceptions import InputError
from tests.io.files import MP4, dng, encoded, grey_of, page, photo_of, tiff
from tests.io.test_photo_formats import STORED, assert_shows


@pytest.fixture(scope="module")
def face():
    image = load_orl().images[0].repeat(3, axis=0).repeat(3, axis=1)
    image[:24, :24] = 255
    return image


@pytest.mark.parametrize("suffix", ["tga", "pcx", "sgi", "dds", "dib", "qoi"])
def test_rarer_formats_are_read(face, suffix):
    photo = photo_of(encoded(np.dstack([face] * 3), suffix.upper()), f"a.{suffix.upper()}")
    assert photo.kind() is Content.PICTURE
    assert_shows(photo, face)


JPEG_XL_PIXELS = {
    "grey": lambda face: (face, {}),
    "colour in a container": lambda face: (np.dstack([face] * 3), {"usecontainer": True}),
    "alpha": lambda face: (np.dstack([face, np.full_like(face, 255)]), {}),
    "16 bits": lambda face: (np.dstack([face] * 3) * np.uint16(257), {}),
    "12 bits": lambda face: (np.rint(face * (4095 / 255)).astype("u2"), {"bitspersample": 12}),
    "floats": lambda face: (face / np.float32(255), {}),
}


@pytest.mark.parametrize("way", JPEG_XL_PIXELS)
def test_jpeg_xl_is_read(face, way):
    pixels, options = JPEG_XL_PIXELS[way](face)
    photo = photo_of(imagecodecs.jpegxl_encode(pixels, lossless=True, effort=1, **options))
    assert photo.kind() is Content.PICTURE
    assert_shows(photo, face)


@pytest.mark.parametrize("depth", [1, 6, 10, 16])
def test_jpeg_xl_is_as_bright_as_its_depth_says(face, depth):
    white = 2**depth - 1
    stored = np.rint(face / (255 if depth == 1 else 1000) * white).astype(
        "u1" if depth < 8 else "u2"
    )
    data = imagecodecs.jpegxl_encode(stored, lossless=True, effort=1, bitspersample=depth)
    np.testing.assert_allclose(grey_of(data), stored * (255 / white), atol=0.501)


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_jpeg_xl_made_from_a_jpeg_is_turned_once(face, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    jpeg = encoded(STORED[orientation](face), "JPEG", quality=98, exif=exif)
    assert_shows(photo_of(imagecodecs.jpegxl_encode_jpeg(jpeg)), face, 1.5)


@pytest.mark.parametrize(
    "size",
    [(8, 8), (256, 64), (48, 40), (64, 48), (51, 34), (160, 90), (50, 40), (9, 9000), (601, 7)],
)
def test_the_size_of_jpeg_xl_is_known_before_decoding(size):
    data = imagecodecs.jpegxl_encode(np.zeros(size[::-1], np.uint8), effort=1)
    assert _jpeg_xl_header(data) == (size, 8)


@pytest.mark.parametrize("name", ["a.dng", "a.NEF", "a.tif", "a"])
@pytest.mark.parametrize("orientation", [1, 3, 6, 8])
def test_camera_raw_is_developed_at_its_full_size(face, name, orientation):
    photo = photo_of(dng(STORED[orientation](face), orientation), name)
    assert photo.kind() is Content.PICTURE
    assert_shows(photo, face, 3)


def test_only_a_preview_of_the_full_size_stands_in_for_the_raw_data(face):
    stored = STORED[6](face)
    assert_shows(photo_of(dng(stored, 6, preview=255 - stored), "a.dng"), 255 - face, 1.5)
    assert_shows(photo_of(dng(stored, 6, preview=255 - stored[::2, ::2]), "a.dng"), face, 3)


def test_a_jpeg_named_as_raw_is_read(face):
    assert_shows(photo_of(encoded(face, "JPEG", quality=98), "a.dng"), face, 1.5)


def test_a_tiff_that_starts_with_its_thumbnail(face):
    small = face[::8, ::8].copy()
    pages = page(small, small.shape, 8, t254=1), page(face, face.shape, 8)
    assert_shows(photo_of(tiff(*pages)), face)
    assert_shows(photo_of(tiff(pages[0])), small)


@pytest.mark.parametrize(
    ("module", "extra", "name", "data"),
    [
        ("rawpy", "raw", "camera RAW", b"FUJIFILMCCD-RAW"),
        ("imagecodecs", "jxl", "JPEG XL", b"\xff\n"),
    ],
)
def test_a_missing_extra_is_named(module, extra, name, data, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(
        InputError, match=f"is a {name} image.* {extra} extra: pip install {module}"
    ):
        photo_of(data).decode("L")


def packed(pixels, depth, photometric=1, **tags):
    samples = np.rint(pixels * ((2**depth - 1) / 255)).astype(">u2")
    bits = np.unpackbits(samples[..., None].view(np.uint8), -1)[..., -depth:]
    rows = np.packbits(bits.reshape(len(pixels), -1), axis=1)
    return page(
        rows,
        pixels.shape,
        [depth] * (pixels.size // pixels.shape[0] // pixels.shape[1]),
        photometric,
        **tags,
    )


DEEP_TIFFS = {
    "white is zero": lambda face: page((255 - face) * np.uint16(257), face.shape, 16, 0),
    "floats, white is zero": lambda f: page(1 - f / np.float32(255), f.shape, 32, 0, t339=3),
    "12 bits": lambda face: packed(face, 12),
    "12 bits, white is zero": lambda face: packed(255 - face, 12, 0),
    "14 bits on its side": lambda face: packed(STORED[6](face), 14, t274=6),
    "12 bits in colour": lambda face: packed(np.dstack([face] * 3), 12, 2),
    "floats in colour": lambda f: page(
        np.dstack([f] * 3) / np.float32(255), f.shape, [32] * 3, 2, t339=[3] * 3
    ),
    "12 bits in 16, in colour": lambda f: page(
        np.dstack([f] * 3) * np.uint16(16), f.shape, [16] * 3, 2, t281=[4080] * 3
    ),
    "12 bits in 16": lambda face: page(face * np.uint16(16), face.shape, 16, t281=4080),
    "signed": lambda face: page((face * (32767 / 255)).astype("<i2"), face.shape, 16, t339=2),
    "32 bits": lambda face: page(face * np.uint32(0x01010101), face.shape, 32),
    "16 bits in 32": lambda face: page(face * np.int32(257), face.shape, 32, t339=2),
}


@pytest.mark.parametrize("way", DEEP_TIFFS)
def test_a_deep_tiff_has_the_levels_of_its_8_bit_twin(face, way):
    assert_shows(photo_of(tiff(DEEP_TIFFS[way](face))), face, 0.05)


@pytest.mark.parametrize("divisor", [1, 2, 300])
@pytest.mark.parametrize("image_format", ["PPM", "PNG", "TIFF"])
def test_a_deep_file_and_its_pil_image_are_read_alike(face, image_format, divisor):
    data = encoded(face // 2 * np.uint16(257) // divisor, image_format)
    with Image.open(io.BytesIO(data)) as image:
        given = Photo.in_memory(image, 0).decode("L")[0]
    np.testing.assert_array_equal(given, photo_of(data).decode("L")[0])


@pytest.mark.parametrize("mode", ["RGBA", "P", "I;16", "CMYK"])
def test_tiles_join_without_a_seam(mode, monkeypatch):
    monkeypatch.setattr(decoding, "_ENOUGH_PIXELS", 250_000)
    grey = np.random.default_rng(0).integers(0, 256, (1100, 2201), np.uint8)
    deep, plain = Image.fromarray(grey * np.uint16(257)), Image.fromarray(grey)
    file = io.BytesIO()
    (deep if mode == "I;16" else plain.convert(mode)).save(file, "TIFF")
    np.testing.assert_allclose(grey_of(file.getvalue()), plain.reduce(3), atol=1)


JPEGS = {
    "baseline": {},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
    "full chroma": {"subsampling": 0, "optimize": True},
}


@pytest.mark.parametrize("way", JPEGS)
@pytest.mark.parametrize("padding", [b"", bytes(5000)])
def test_a_jpeg_may_lack_its_last_bytes_but_no_more(face, way, padding):
    data = encoded(np.dstack([face] * 3), "JPEG", quality=90, **JPEGS[way])
    whole = grey_of(data)
    for n_lost in (1, 2, 3, 10, 60):
        np.testing.assert_array_equal(grey_of(data[:-n_lost] + padding)[:-32], whole[:-32])
    with Image.open(io.BytesIO(data[:-2])) as image:
        np.testing.assert_array_equal(Photo.in_memory(image, 0).decode("L")[0], whole)
    scans_and_restarts = [n for n in range(len(data) - 1) if data[n] == 255 and data[n + 1] >= 0xD0]
    for n_kept in [*range(700, len(data) * 85 // 100, 499), *scans_and_restarts[:-4]]:
        with pytest.raises(InputError, match="truncated"):
            grey_of(data[:n_kept] + padding)


def test_half_a_jpeg_is_an_error_even_if_it_was_given_an_end(face):
    data = encoded(np.dstack([face] * 3), "JPEG")
    with pytest.raises(InputError, match="truncated"):
        grey_of(data[: len(data) // 2] + b"\xff\xd9")


def test_a_grey_wall_is_not_taken_for_a_missing_part(face):
    photo = np.vstack([face, np.full_like(face, 128)])
    assert_shows(photo_of(encoded(photo, "JPEG", quality=98)[:-2]), photo, 1.5)


@pytest.mark.parametrize(
    ("name", "data", "kind", "message"),
    [
        ("a.mp4", MP4, Content.VIDEO, "is a video"),
        ("a", MP4, Content.VIDEO, "is a video"),
        ("a.jpg", MP4, Content.PICTURE, "is a video"),
        ("a.pdf", b"%PDF-1.7", Content.OTHER, "is a PDF"),
        ("a", b"\xff\xd8\xff\xe0 and then nothing", Content.PICTURE, "damaged .* JPEG"),
        ("a.bak", b"\x89PNG\r\n", Content.PICTURE, "damaged .* PNG"),
        ("a.jpg", b"", Content.PICTURE, "is empty"),
        ("a.cr3", b"not really", Content.PICTURE, "camera RAW"),
        ("a.jxl", b"\xff\n\x01", Content.PICTURE, "JPEG XL"),
        ("a.svg", b"<svg/>", Content.PICTURE, "SVG format.* Save a copy"),
        ("a", b"gimp xcf v011", Content.PICTURE, "GIMP format"),
        ("a.ppm.bz2", b"BZh9", Content.ARCHIVE, "Unpack it"),
        ("a.7z", b"7z", Content.ARCHIVE, "Unpack it"),
        ("a.xmp", b"<?xpacket", Content.OTHER, "not a supported image"),
    ],
)
def test_a_failure_names_the_format_and_never_advises_deleting(name, data, kind, message):
    photo = photo_of(data, name)
    assert photo.kind() is kind
    with pytest.raises(InputError, match=message) as caught:
        photo.decode("L")
    assert not {"remove", "delete"} & set(str(caught.value).lower().split())
