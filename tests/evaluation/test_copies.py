import io

import numpy as np
import pytest
from PIL import Image

from mpxface.datasets import load, load_orl
from mpxface.evaluation._copies import number_photos


def as_jpeg(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file)


COPIERS = {
    "jpeg": lambda image: as_jpeg(image, 75),
    "poor jpeg": lambda image: as_jpeg(image, 30),
    "halved": lambda image: image.reduce(2),
    "enlarged": lambda image: as_jpeg(image.resize((200, 243), Image.Resampling.BILINEAR), 85),
    "trimmed": lambda image: image.crop((2, 3, 88, 108)),
}


@pytest.mark.parametrize("dtype", [np.uint8, float])
@pytest.mark.parametrize("copier", COPIERS)
def test_each_copy_joins_its_own_photo(copier, dtype):
    images, labels = (each[:100] for each in load_orl(return_X_y=True))
    copies = [COPIERS[copier](Image.fromarray(image)).resize((92, 112)) for image in images]
    both = np.concatenate([images, copies]) if dtype is np.uint8 else np.r_[images, copies] / 255
    assert number_photos(both, np.tile(labels, 2)).tolist() == [*range(100)] * 2


def test_copies_are_found_among_many_photos_of_one_person():
    images = load_orl().images
    both = np.concatenate([images, [as_jpeg(Image.fromarray(image), 75) for image in images]])
    assert number_photos(both, np.zeros(800)).tolist() == [*range(400)] * 2


@pytest.mark.parametrize("shape", [None, (32, 32), (20, 17), (16, 16), (8, 8)])
def test_frames_of_one_sitting_are_not_copies(shape):
    assert len(set(number_photos(*load_orl(image_shape=shape, return_X_y=True)))) == 400


@pytest.mark.parametrize(
    ("file", "n_copies"),
    [
        ("Yale_32x32.mat", 8),  # The ninth pair was cropped too differently.
        ("Yale_64x64.mat", 9),
        ("yalefaces.zip", 9),
        ("ORL_32x32.mat", 0),
        ("PIE_pose27.mat", 0),
        ("YaleB_32x32.mat", 0),
    ],
)
def test_published_sets(benchmark_file, file, n_copies):
    faces = load(benchmark_file(file))
    assert len(faces.images) - len(set(number_photos(faces.images, faces.target))) == n_copies
