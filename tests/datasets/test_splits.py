import shutil

import numpy as np
import pytest
from scipy import io

from mpxface.datasets import make_splits
from mpxface.exceptions import InputError

LABELS = np.repeat(["b", "a", "c"], [10, 12, 10])


def test_random_splits_partition_the_images_evenly():
    by_size = make_splits(LABELS)
    assert list(by_size) == [2, 3, 4, 5, 6, 7, 8]
    for size, splits in by_size.items():
        assert len({tuple(gallery) for gallery, _ in splits}) == 10
        for gallery, probes in splits:
            assert sorted([*gallery, *probes]) == list(range(32))
            assert np.unique(LABELS[gallery], return_counts=True)[1].tolist() == [size] * 3


def test_a_split_depends_only_on_the_seed():
    expected = make_splits(LABELS)[3][1].gallery
    renamed = np.repeat([1, 2, 3], [10, 12, 10])
    np.testing.assert_array_equal(make_splits(renamed, 3, splits=2)[3][1].gallery, expected)
    assert set(make_splits(LABELS, seed=1)[3][1].gallery) != set(expected)


@pytest.mark.parametrize(("counts", "sizes"), [([4, 5], [2, 3]), ([2, 2], [1]), ([1, 5], [1])])
def test_default_sizes_fit_the_data(counts, sizes):
    assert list(make_splits(np.repeat([0, 1], counts))) == sizes


def test_someone_who_holds_the_sizes_down_is_named():
    with pytest.warns(UserWarning, match="stop at 2, since person 'Bo' has only 3"):
        assert list(make_splits(np.repeat(["Al", "Bo"], [20, 3]))) == [2]


@pytest.mark.parametrize(
    ("labels", "arguments", "cause"),
    [
        (LABELS, {"train": [2, 11]}, "11 images per person .* person 'b' has only 10"),
        ([0, 0, 1, 1], {"train": 2}, "no probes are left"),
        ([], {}, "empty"),
        ([7, 7, 7], {}, "one person"),
        (LABELS, {"train": 0}, "train must be"),
        (LABELS, {"splits": 0}, "splits must be"),
        (LABELS, {"splits": "missing.zip"}, "'missing.zip' is neither"),
    ],
)
def test_impossible_requests_name_the_cause(labels, arguments, cause):
    with pytest.raises(InputError, match=cause):
        make_splits(labels, **arguments)


@pytest.fixture
def official(tmp_path):
    """Split files laid out as Cai's are, and the splits that they hold."""
    by_size = make_splits(LABELS, [2, 10], splits=11)
    for size, splits in by_size.items():
        folder = tmp_path / "splits" / f"{size}Train"
        folder.mkdir(parents=True)
        for number, (gallery, probes) in enumerate(splits, start=1):
            indices = {"trainIdx": gallery[:, None] + 1, "testIdx": probes[:, None] + 1}
            io.savemat(folder / f"{number}.mat", {k: v.astype("u1") for k, v in indices.items()})
    return tmp_path / "splits", by_size


def as_lists(by_size):
    return [(size, [[list(side) for side in s] for s in group]) for size, group in by_size.items()]


def test_split_files_in_a_folder_a_zip_or_a_zip_per_size(official, tmp_path):
    folder, by_size = official
    for size in by_size:
        shutil.make_archive(tmp_path / "zips" / f"{size}Train", "zip", folder, f"{size}Train")
    io.savemat(tmp_path / "zips" / "faces.mat", {"fea": [1]})
    for path in (folder, shutil.make_archive(folder, "zip", folder), tmp_path / "zips"):
        assert as_lists(make_splits(LABELS, splits=path)) == as_lists(by_size)
    shutil.copytree(folder / "2Train", tmp_path / "zips" / "2Train")
    assert as_lists(make_splits(LABELS, splits=tmp_path / "zips")) == as_lists(by_size)
    assert list(make_splits(LABELS, 10, folder)) == [10]
    one = make_splits(LABELS, splits=folder / "2Train" / "3.mat")
    assert as_lists(one) == as_lists({2: by_size[2][2:3]})


def test_splits_for_other_data_are_refused(official):
    folder, _ = official
    with pytest.raises(InputError, match="names image 32, but the data set has 30"):
        make_splits(LABELS[:30], splits=folder)
    with pytest.raises(InputError, match="made for another data set"):
        make_splits(np.arange(40) // 10, splits=folder)
    with pytest.raises(InputError, match=r"no splits with 3 .* sizes are 2, 10"):
        make_splits(LABELS, 3, folder)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"trainIdx": [1, 11, 23], "testIdx": [2, 11]}, "both gallery and probe"),
        ({"trainIdx": [0, 10, 22], "testIdx": [2]}, "image numbers from 1"),
        ({"trainIdx": [1, 11, 23]}, "needs testIdx"),
    ],
)
def test_bad_split_files_are_named(tmp_path, variables, cause):
    io.savemat(tmp_path / "bad.mat", variables)
    with pytest.raises(InputError, match=rf"bad\.mat .*{cause}"):
        make_splits(LABELS, splits=tmp_path / "bad.mat")
