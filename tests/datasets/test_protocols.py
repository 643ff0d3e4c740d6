import numpy as np
import pytest

from mpxface.datasets import protocol_splits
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
