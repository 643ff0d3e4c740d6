"""`identify_each` answers as photos come, and with the gallery as it then is."""

import numpy as np
import pytest

from mpxface import Gallery
from mpxface.exceptions import GalleryError
from tests.gallery.people import NAMES, heads


@pytest.mark.slow
@pytest.mark.parametrize("kind", [list, iter])
def test_nobody_is_named_after_their_removal(gallery, kind):
    probes = [heads()[number % 2, 0] for number in range(150)]
    results = gallery.identify_each(kind(probes), top=4)
    assert [next(results)[0].name for _ in range(3)] == [NAMES[0], NAMES[1], NAMES[0]]
    Gallery(gallery.path).remove(NAMES[0])
    later = [row for (row,) in results]
    assert later == gallery.identify(probes, top=4)[3:]
    assert {row.name for row in later} == {NAMES[1], None}


def test_a_run_ends_when_everyone_is_removed(gallery):
    results = gallery.identify_each(heads()[0])
    next(results)
    gallery.remove(*NAMES)
    with pytest.raises(GalleryError, match="is empty"):
        next(results)


def test_each_frame_is_answered_before_the_next_is_taken(gallery):
    taken, buffer = [], np.empty((112, 92), np.uint8)

    def camera():
        while True:
            buffer[:] = heads()[len(taken) % 4, 0]
            taken.append(None)
            yield buffer

    for number, (row,) in zip(range(9), gallery.identify_each(camera()), strict=False):
        assert (row.file, row.name) == (f"<image {number}>", NAMES[number % 4])
        assert len(taken) == number + 1
