import itertools

import numpy as np
import pytest
from PIL import Image

from mpxface.datasets import load, protocol_splits
from mpxface.exceptions import InputError


def test_ten_folds_test_each_image_once_and_leave_the_next_unused():
    (size, splits), *others = protocol_splits(["b", "a"] * 10, "ten-fold").items()
    assert (size, len(splits), others) == (8, 10, [])
    for fold, (gallery, probes) in enumerate(splits):
        assert probes.tolist() == [2 * fold, 2 * fold + 1]
        assert set(range(20)) - {*gallery, *probes} == set((probes + 2) % 20)


def test_further_images_are_dealt_round_the_folds():
    splits = protocol_splits(np.repeat([1, 2], [11, 25]), "ten-fold")[8]
    assert sorted(np.concatenate([probes for _, probes in splits])) == list(range(36))


def test_one_image_stops_at_the_person_with_fewest():
    splits = protocol_splits(list("aabbb"), "one-image")[1]
    assert [[part.tolist() for part in split] for split in splits] == [
        [[0, 2], [1, 3, 4]],
        [[1, 3], [0, 2, 4]],
    ]


def test_too_few_images_names_the_person():
    with pytest.raises(InputError, match="needs 10 images of everyone, and person 'b' has only 9"):
        protocol_splits(["a"] * 10 + ["b"] * 9, "ten-fold")


# Two from each subset in turn.
LIGHTS = [
    *("A+000E+00", "A-010E+00", "A+000E+20", "A+025E+00", "A+000E-35", "A+050E+00"),
    *("A+050E-40", "A+070E+45", "A+000E+90", "A-130E+20"),
]


def test_yale_bs_subsets_follow_the_angle_of_the_light():
    files = [
        f"yaleB0{person}/yaleB0{person}_P00{light}.pgm" for person in (1, 2) for light in LIGHTS
    ]
    people = np.repeat([1, 2], 10)
    for number, (gallery, probes) in enumerate(
        protocol_splits(people, "lighting-subsets", files)[1]
    ):
        assert (gallery.tolist(), probes.tolist()) == (
            [2 * number, 10 + 2 * number],
            [2 * number + 1, 11 + 2 * number],
        )
    ((gallery, probes),) = protocol_splits(people, "frontal-light", files)[1]
    assert (gallery.tolist(), probes.tolist()) == ([0, 10], [6, 7, 8, 9, 16, 17, 18, 19])
    with pytest.raises(InputError, match="Person '1' has probes but no image in the gallery"):
        protocol_splits(people[1:], "frontal-light", files[1:])


def test_yale_b_has_the_known_number_in_each_subset(benchmark_file):
    faces = load(benchmark_file("CroppedYale_48x42.zip"))
    splits = protocol_splits(faces.target, "lighting-subsets", faces.files)[1]
    assert [len(gallery) + len(probes) for gallery, probes in splits] == [263, 456, 455, 526, 714]


@pytest.mark.parametrize("pattern", ["{}-{:02}.bmp", "test2/{}-{:02}.bmp", "dbf{2}/{0}-{1}.raw"])
def test_ar_is_read_in_its_layouts(pattern, tmp_path, monkeypatch):
    monkeypatch.setenv("MPXFACE_DATA", str(tmp_path))
    people, numbers = ["m-001", "m-002", "w-001"], [1, 2, 11, 14, 26]
    colours = np.zeros((576, 768, 3), np.uint8)
    for person, number in itertools.product(people, numbers):
        colours[:288, 384:] = 0, 9 * number, 0
        path = tmp_path / "AR" / pattern.format(person, number, 1 + number // 14)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".raw":
            path.write_bytes(colours.transpose(2, 0, 1).tobytes())
        else:
            Image.fromarray(colours[::8, ::8]).save(path)
    faces = load("ar", image_shape=(2, 2), smoothing="box")
    assert sorted(faces.target) == sorted(people * 5)
    ((gallery, probes),) = protocol_splits(faces.target, "ar-neutral", faces.files)[2]
    assert len(probes) == 9
    # Green counts for 0.587 of grey.
    assert {image.tobytes() for image in faces.images[gallery]} == {
        bytes([0, 5, 0, 0]),
        bytes([0, 74, 0, 0]),
    }


def test_a_short_raw_file_is_an_error(tmp_path):
    for name in ("m-001-1.raw", "m-002-1.raw"):
        (tmp_path / name).write_bytes(bytes(999))
    with pytest.raises(InputError, match=r"m-001-1\.raw is truncated"):
        load(tmp_path)
