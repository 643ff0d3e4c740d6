"""Small files in the layouts of the papers' databases, made from the embedded faces."""

import functools

import numpy as np
from PIL import Image
from scipy.io import savemat

from mpxface.datasets import load_orl


@functools.cache
def portraits(image_shape):
    """Return (40 people, 10 images, height, width)."""
    return load_orl(image_shape=image_shape).images.reshape(40, 10, *image_shape)


def write_crops(path, first=0, n_people=4):
    """Write a file like Cai's, at 12x12 whatever its name says."""
    images = portraits((12, 12))[first : first + n_people].swapaxes(2, 3)
    people = np.arange(1, n_people + 1).repeat(10)
    savemat(path, {"fea": images.reshape(len(people), -1), "gnd": people[:, None]})


def write_images(folder, images):
    for name, image in images.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)


def write_ar(folder, n_each=2):
    """Write 26 images of each man and woman, which differ at least by noise."""
    faces, random = portraits((24, 20)), np.random.default_rng(0)
    write_images(
        folder / "AR",
        {
            f"{sex}-{person + 1:03}-{number + 1:02}.bmp": faces[2 * person + side, number % 10]
            ^ random.integers(0, 4, (24, 20), np.uint8)
            for side, sex in enumerate("mw")
            for person in range(n_each)
            for number in range(26)
        },
    )


def use_folder(folder, monkeypatch):
    """Make an empty folder the only place with data, and keep results beside it."""
    (folder / "data").mkdir()
    monkeypatch.setenv("MPXFACE_DATA", str(folder / "data"))
    for module in ("_io.registered", "reproduction._runner"):
        monkeypatch.setattr(f"mpxface.{module}.user_cache_path", lambda name: folder / "cache")
    return folder / "data"
