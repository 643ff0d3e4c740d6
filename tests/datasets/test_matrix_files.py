import numpy as np
import pytest
from scipy import io, sparse

from mpxface.datasets import load, load_orl
from mpxface.exceptions import InputError


@pytest.fixture
def square(faces):
    return faces[0][:30, :17], faces[1][:30]


def columns(images):
    return images.transpose(0, 2, 1).reshape(len(images), -1)


def save(path, variables):
    if path.suffix == ".npz":
        np.savez(path, **variables)
    else:
        io.savemat(path, variables)
    return path


@pytest.mark.parametrize(
    ("name", "arrange"),
    [
        ("cai.mat", lambda X, y: {"fea": columns(X), "gnd": y[:, None]}),
        ("resaved.mat", lambda X, y: {"X": columns(X).astype(float), "Y": y.astype(float)}),
        ("transposed.mat", lambda X, y: {"fea": columns(X).T, "gnd": y}),
        ("sparse.mat", lambda X, y: {"fea": sparse.csc_array(columns(X) * 1.0), "gnd": y}),
        ("cube.mat", lambda X, y: {"images": np.moveaxis(X, 0, 2), "labels": y}),
        ("stack.npz", lambda X, y: {"images": X, "target": y}),
        ("rows.npz", lambda X, y: {"X": X.reshape(30, -1), "y": y}),
        ("converted.npz", lambda X, y: {"fea": columns(X), "gnd": y}),
        ("channel.npz", lambda X, y: {"X": X[..., None], "y": y, "notes": np.array([{}])}),
    ],
)
def test_layouts_give_the_same_upright_faces(square, tmp_path, name, arrange):
    loaded = load(save(tmp_path / name, arrange(*square)))
    np.testing.assert_array_equal(loaded.images, square[0])
    np.testing.assert_array_equal(loaded.target, square[1])


@pytest.mark.parametrize("name", ["names.mat", "names.npz"])
def test_names_and_a_stored_shape(faces, tmp_path, name):
    images = faces[0][:3]
    rows = columns(images) if name.endswith("mat") else images.reshape(3, -1)
    variables = {"X": rows, "y": ["Ada", "Ada", "Zoë B"], "image_shape": (20, 17)}
    loaded = load(save(tmp_path / name, variables))
    np.testing.assert_array_equal(loaded.images, images)
    assert loaded.target.tolist() == ["Ada", "Ada", "Zoë B"]


def test_resizing_does_not_depend_on_the_units(square, tmp_path):
    images, labels = square
    whole = save(tmp_path / "a.npz", {"X": images, "y": labels})
    fractions = save(tmp_path / "b.npz", {"X": images / 255, "y": labels})
    np.testing.assert_array_equal(
        load(fractions, image_shape=(9, 8)).images, load(whole, image_shape=(9, 8)).images
    )


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"pictures": np.ones((2, 9, 9)), "y": [1, 2]}, "variable named images.* has pictures, y"),
        ({"X": np.ones((2, 9, 9))}, "labels must be in a top-level variable"),
        ({"X": np.ones((2, 9, 9)), "y": [1, 2, 3]}, "3 labels"),
        ({"X": np.ones((2, 90)), "y": [1, 2]}, "image_shape"),
        ({"X": np.ones((2, 90)), "y": [1, 2], "image_shape": "9x10"}, "two numbers"),
        ({"X": np.eye(3)[:, None], "y": [1, 2, 3]}, "first or the last axis"),
        ({"X": np.ones((2, 9, 9, 3)), "y": [1, 2]}, "grey images"),
        ({"X": np.ones((0, 9, 9)), "y": []}, "empty"),
        ({"X": np.full((2, 9, 9), np.nan), "y": [1, 2]}, "NaN"),
        ({"X": np.ones((2, 9, 9)), "y": [1, np.nan]}, "Labels must be"),
        ({"X": np.ones((2, 9, 9)), "y": np.array(["a", "b"], object)}, "Python objects"),
    ],
)
def test_bad_contents_name_the_file_and_the_cause(tmp_path, variables, cause):
    with pytest.raises(InputError, match=rf"bad\.npz.*{cause}"):
        load(save(tmp_path / "bad.npz", variables))


@pytest.mark.parametrize("name", ["cut.mat", "cut.npz"])
@pytest.mark.parametrize("kept", [0, 50, 1000, -10])
def test_truncated_files_are_named(square, tmp_path, name, kept):
    path = save(tmp_path / name, {"X": columns(square[0]), "y": square[1]})
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=f"{name} is truncated"):
        load(path)


def test_matlab_7_3_gets_its_remedy(tmp_path):
    (tmp_path / "new.mat").write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with pytest.raises(InputError, match="Save it again with '-v7'"):
        load(tmp_path / "new.mat")


@pytest.mark.parametrize("name", ["cube.mat", "cube.npz"])
@pytest.mark.parametrize("axis", [0, 2])
def test_as_many_images_as_pixels_along_a_side(tmp_path, name, axis):
    images, labels = (part[:64] for part in load_orl(image_shape=(64, 64), return_X_y=True))
    path = save(tmp_path / name, {"X": np.moveaxis(images, 0, axis), "y": labels})
    np.testing.assert_array_equal(load(path).images, images)


def test_names_stored_as_bytes(tmp_path):
    path = save(tmp_path / "a.npz", {"X": np.ones((2, 9, 9)), "y": ["José".encode(), b"Al"]})
    assert load(path).target.tolist() == ["José", "Al"]
