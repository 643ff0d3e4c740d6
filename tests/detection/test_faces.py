import functools
import io
import re
import zipfile

import numpy as np
import pytest
from PIL import Image

from mpxface._utils.squares import Square
from mpxface.detection import Box, FoundFace, dominant_face, find_faces
from mpxface.detection._cascade_search import detect
from mpxface.exceptions import InputError
from tests.detection.scenes import portraits, scene

# The point between the eyes in some of ORL's images (model-labelled).
EYES = {0: (45, 52), 40: (34, 53), 70: (39, 48), 120: (42, 53), 200: (50, 58), 240: (47, 57)}
PEOPLE = list(EYES)


def centre(face):
    return face.box.x + face.box.width / 2, face.box.y + face.box.height / 2


@functools.cache
def upright(number):
    (face,) = find_faces(scene((300, 200), (number, 190, 90, 1, 0)))
    return face


def assert_is_the_head(face, number, x, y, zoom, angle):
    """Require what was found of the head alone, moved, zoomed and turned as the head was."""
    alone = upright(number)
    offset = complex(*np.subtract(centre(alone), (190, 90))) * np.exp(1j * np.radians(angle))
    assert abs(complex(*centre(face)) - complex(x, y) - zoom * offset) < 0.05 * face.box.width
    # The cascade accepts a range of sizes, whose middle varies by about 4% with the surroundings.
    assert face.box[2:] == pytest.approx([zoom * alone.box.width] * 2, rel=0.12)
    assert face.angle == pytest.approx(alone.angle + angle, abs=4)


def assert_crop_is_the_middle_of_the_box(face, photo):
    # The box is rounded to whole pixels, so the crop is compared with the square that it came from.
    (square,) = (
        each.square
        for each in detect(photo)
        if each.square.distance(Square(*centre(face), 1)) < 0.02
    )
    assert face.box.width == pytest.approx(square.side, abs=1)
    place = square.x, square.y
    turned = Image.fromarray(photo).rotate(face.angle, Image.Resampling.BILINEAR, center=place)
    box = np.tile(place, 2) + np.repeat([-0.4, 0.4], 2) * square.side
    middle = turned.resize((64, 64), box=tuple(box))
    assert np.corrcoef(np.ravel(middle), face.crop.ravel())[0, 1] > 0.99


@pytest.mark.parametrize("number", PEOPLE)
def test_one_face_gets_one_box_and_its_crop(number):
    face = upright(number)
    # A box is centred on the nose, and is about as wide as an ORL image.
    eyes = np.add((190 - 46, 90 - 56), EYES[number])
    assert centre(face) == pytest.approx(eyes + np.array([0, 11]), abs=5)
    assert face.box[2:] == pytest.approx((92, 92), rel=0.15)
    assert (face.view, face.crop.shape, face.crop.dtype) == ("frontal", (64, 64), np.uint8)
    assert_crop_is_the_middle_of_the_box(face, scene((300, 200), (number, 190, 90, 1, 0)))


def test_several_faces_come_largest_first():
    heads = [
        (40, 520, 150, 2, 0),
        (0, 120, 330, 1.4, 0),
        (120, 330, 400, 1, 0),
        (70, 60, 60, 0.6, 0),
    ]
    photo = scene((701, 483), *heads)
    for face, head in zip(find_faces(photo), heads, strict=True):
        assert_is_the_head(face, *head)
        assert_crop_is_the_middle_of_the_box(face, photo)


def test_faces_side_by_side_stay_apart():
    heads = [(number, 66 + 92 * place, 80, 1, 0) for place, number in enumerate(PEOPLE)]
    found = sorted(find_faces(scene((600, 160), *heads)), key=centre)
    for face, head in zip(found, heads, strict=True):
        assert_is_the_head(face, *head)


@pytest.mark.parametrize("angle", [-30, -15, 15, 30])
@pytest.mark.parametrize("number", PEOPLE)
def test_a_tilted_head_is_cut_out_upright(number, angle):
    head = number, 140, 120, 1, angle
    photo = scene((300, 240), head)
    (face,) = find_faces(photo)
    assert_is_the_head(face, *head)
    assert_crop_is_the_middle_of_the_box(face, photo)


@pytest.mark.parametrize("size", [(1600, 1200), (4001, 3001), (6001, 4103), (40000, 900)])
def test_a_large_photo_gives_boxes_in_its_own_pixels(size):
    x, y = size[0] - 500, size[1] - 420
    (face,) = find_faces(scene(size, (0, x, y, 6, 0)))
    assert_is_the_head(face, 0, x, y, 6, 0)
    assert np.corrcoef(face.crop.ravel(), upright(0).crop.ravel())[0, 1] > 0.9


def test_a_face_that_fills_the_frame_stays_inside_it():
    found = [find_faces(image) for image in portraits()[::10]]
    assert [len(faces) for faces in found] == [1] * 40
    for ((x, y, width, height),) in ([face.box for face in faces] for faces in found):
        assert 0 <= x < x + width <= 92
        assert 0 <= y < y + height <= 112


def test_how_a_photo_is_given_changes_nothing():
    photo, expected = scene((300, 200), (0, 190, 90, 1, 0)), upright(0)
    on_its_side = Image.fromarray(np.rot90(photo))
    on_its_side.getexif()[0x0112] = 6
    colour = np.dstack([photo] * 3)
    for given in (
        photo / 255,
        photo * np.uint16(257),
        np.asfortranarray(photo),
        photo[..., None],
        colour,
        np.dstack([colour, np.full_like(photo, 255)]) / 255,
        Image.fromarray(colour).convert("CMYK"),
        on_its_side,
    ):
        (face,) = find_faces(given)
        assert face.box == expected.box
        np.testing.assert_array_equal(face.crop, expected.crop)


@pytest.mark.parametrize(
    "shape",
    [
        (1, 1),
        (15, 15),
        (16, 16),
        (21, 19),
        (1, 5000),
        (5000, 1),
        (17, 60000),
        (1, 2_000_000),
        (900, 1200),
    ],
)
def test_blank_noisy_tiny_and_thin_images_have_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    for image in (noise, np.zeros_like(noise), np.full_like(noise, 255)):
        assert find_faces(image) == []


@pytest.mark.parametrize(
    "photo", [np.zeros((0, 5)), np.zeros(9), np.zeros((9, 9, 2)), np.full((9, 9), np.nan), [["a"]]]
)
def test_what_is_not_a_photo_is_refused(photo):
    with pytest.raises(InputError, match="photo"):
        find_faces(photo)


def test_a_square_cuts_out_exactly_its_pixels():
    image = portraits()[0]
    np.testing.assert_array_equal(Square(30, 50, 20).cut(image, 20), image[40:60, 20:40])
    np.testing.assert_array_equal(
        Square(30, 50, 20, 90).cut(image, 20), np.rot90(image[40:60, 20:40])
    )
    halved = image[30:70, 10:50].reshape(20, 2, 20, 2).mean(axis=(1, 3))
    np.testing.assert_allclose(Square(30, 50, 40).cut(image, 20), halved, atol=0.5)


@pytest.mark.parametrize(("zoom", "has_subject"), [(1.2, False), (2, True)])
def test_only_a_much_larger_face_is_dominant(zoom, has_subject):
    found = find_faces(scene((480, 300), (0, 90, 150, 1, 0), (0, 320, 150, zoom, 0)))
    assert len(found) == 2
    assert dominant_face(found) is (found[0] if has_subject else None)


def test_dominance_starts_at_one_and_a_half_times():
    large, just_small, near = (FoundFace(None, Box(0, 0, side, side)) for side in (150, 100, 101))
    assert dominant_face([]) is None
    assert dominant_face([near]) is near
    assert dominant_face([large, just_small]) is large
    assert dominant_face([large, near, just_small]) is None


@pytest.mark.parametrize(("pans", "least"), [((0, 15, 30), 1), ((45, 60), 0.9), ((75, 90), 0.8)])
@pytest.mark.parametrize("side", [-1, 1])
def test_turned_heads_are_found_where_the_set_says(benchmark_file, pans, side, least):
    views = []
    with zipfile.ZipFile(benchmark_file("pointing04_tilt0.zip")) as archive:
        pattern = "|".join(re.escape(f"{side * pan:+}") for pan in pans)
        names = [n for n in archive.namelist() if re.search(rf"1\d\d\+0({pattern})\.jpg", n)]
        for name in names:
            x, y, width, _ = map(int, archive.read(name[:-3] + "txt").split()[-4:])
            found = find_faces(Image.open(io.BytesIO(archive.read(name))))
            if found and np.hypot(*np.subtract(centre(found[0]), (x, y))) < width / 2:
                views.append(found[0].view)
    assert len(names) == 15 * len(pans)
    assert len(views) >= least * len(names)
    if 90 in pans:
        assert views.count("profile") > len(views) / 2


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
@pytest.mark.parametrize("size", [(300, 200), (2000, 1500)])
def test_a_photo_on_its_side_gives_the_same_faces_where_a_viewer_shows_them(quarter_turns, size):
    zoom = size[0] / 300
    photo = scene(
        size,
        (0, int(190 * zoom), int(90 * zoom), zoom, 0),
        (120, size[0] // 5, size[1] // 2, 0.7 * zoom, 0),
    )
    turned = find_faces(np.rot90(photo, quarter_turns))
    assert len(turned) == 2
    for face, expected in zip(turned, find_faces(photo), strict=True):
        x, y, width, height = expected.box
        mask = np.zeros(photo.shape, bool)
        mask[y : y + height, x : x + width] = True
        rows, columns = np.rot90(mask, quarter_turns).nonzero()
        assert face.box[:2] == pytest.approx((columns.min(), rows.min()), abs=1)
        assert (face.angle - expected.angle) % 360 == pytest.approx(360 - 90 * quarter_turns)
        np.testing.assert_allclose(face.crop, expected.crop, atol=2)


@pytest.mark.parametrize("has_lamp", [False, True])
@pytest.mark.parametrize("number", PEOPLE)
def test_an_underexposed_face_is_found_and_brightened(number, has_lamp):
    photo = scene((300, 200), (number, 190, 90, 1, 0)) // 10
    photo[:20, :20] = 255 * has_lamp
    (face,) = find_faces(photo)
    assert_is_the_head(face, number, 190, 90, 1, 0)
    assert np.ptp(face.crop) > 128
