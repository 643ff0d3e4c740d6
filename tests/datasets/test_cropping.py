import shutil

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from mpxface._utils.grey import resize
from mpxface.datasets import load
from mpxface.detection import find_faces
from mpxface.exceptions import InputError
from tests.detection.scenes import scene
from tests.helpers import write_folders

PEOPLE = [1] * 11 + [5]


@pytest.fixture(scope="module")
def photos():
    """Each has someone small in the background."""
    heads = [(40 if n == 11 else n % 2, 150 + 3 * n, 80, 1.1, 0) for n in range(12)]
    return np.array([scene((260, 160), head, (70, 40, 40, 0.6, 0)) for head in heads])


@pytest.fixture(scope="module")
def crops(photos):
    found = [find_faces(photo) for photo in photos]
    assert all(len(faces) == 2 and faces[0].box.x > 80 for faces in found)
    return np.array([faces[0].crop for faces in found])


def save(kind, photos, tmp_path):
    path = tmp_path / f"set.{kind}"
    if kind == "npz":
        np.savez(path, images=photos / 255, target=PEOPLE)
    elif kind == "mat":
        savemat(path, {"images": photos, "target": PEOPLE})
    else:
        folder = write_folders(tmp_path / "set", photos, PEOPLE)
        if kind != "csv":
            return folder if kind == "folder" else shutil.make_archive(folder, kind, folder)
        path.write_text("".join(f"set/s{who}/{n}.png,{who}\n" for n, who in enumerate(PEOPLE)))
    return path


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["folder", "zip", "gztar", "csv", "npz", "mat"])
def test_each_photo_becomes_its_largest_face(kind, photos, crops, tmp_path):
    path, reports = save(kind, photos, tmp_path), []
    whole = load(path)
    cropped = load(path, detect=True, progress=lambda *report: reports.append(report))
    np.testing.assert_array_equal(cropped.images, crops, strict=True)
    np.testing.assert_array_equal(cropped.target, whole.target, strict=True)
    assert (cropped.files, cropped.source) == (whole.files, whole.source)
    assert reports[-1] == ("Finding faces", 1)
    # Far too small to find a face in, were it resized first.
    small = load(path, detect=True, image_shape=(12, 10), n_jobs=1).images
    np.testing.assert_array_equal(small, [resize(crop, (12, 10)) for crop in crops])


@pytest.mark.parametrize(("kind", "example"), [("folder", r"s1/3\.png"), ("npz", "image 3 of")])
def test_a_photo_without_a_face_is_kept_blank(kind, example, photos, crops, tmp_path):
    photos, expected = photos.copy(), crops.copy()
    photos[[3, 11]], expected[[3, 11]] = np.arange(260) // 2, 0
    with pytest.warns(UserWarning, match=f"no face in 2 of 12 photos, such as .*{example}") as said:
        cropped = load(save(kind, photos, tmp_path), detect=True)
    assert [warning.filename for warning in said] == [__file__]
    np.testing.assert_array_equal(cropped.images, expected)


def test_photos_may_be_large_and_of_mixed_sizes(photos, crops, tmp_path):
    folder = save("folder", photos, tmp_path)
    Image.fromarray(photos[0]).resize((2600, 1600)).save(folder / "s1/0.png", "JPEG")
    first = load(folder, detect=True).images[0]
    assert np.corrcoef(first.ravel(), crops[0].ravel())[0, 1] > 0.9


@pytest.mark.parametrize("archived", [False, True])
def test_a_damaged_photo_is_still_an_error(archived, photos, tmp_path):
    folder = save("folder", photos, tmp_path)
    (folder / "s1/4.png").write_bytes((folder / "s1/4.png").read_bytes()[:500])
    with pytest.raises(InputError, match=r"s1/4\.png is truncated"):
        load(shutil.make_archive(folder, "zip", folder) if archived else folder, detect=True)
