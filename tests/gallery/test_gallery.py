import io
import pickle
import zipfile

import numpy as np
import pytest
from PIL import Image

from mpxface import Gallery
from mpxface._registry import METHODS
from mpxface.exceptions import InputError
from mpxface.gallery import EnrolmentError
from tests.detection.scenes import scene
from tests.gallery.people import NAMES, heads, photo
from tests.helpers import write_folders


def scores(gallery, probes):
    return [row.candidates for row in gallery.identify(probes, top=len(NAMES))]


@pytest.mark.slow
def test_known_faces_are_named_and_strangers_are_not(gallery):
    known = gallery.identify(heads()[:4, 4:].reshape(-1, 112, 92))
    expected = np.repeat(NAMES, 6)
    assert [row.candidates[0].name for row in known] == expected.tolist()
    assert np.mean([row.name for row in known] == expected) >= 0.8
    strangers = gallery.identify(heads()[4:].reshape(-1, 112, 92))
    assert np.mean([row.status == "match" for row in strangers]) <= 0.03
    assert all((row.name is None) == (row.status == "unknown") for row in known + strangers)


@pytest.mark.slow
def test_the_order_of_enrolment_does_not_matter(gallery, tmp_path):
    piecemeal = Gallery(tmp_path / "piecemeal.db", n_jobs=1)
    for person in (3, 1, 0, 2):
        piecemeal.enroll(heads()[person, 3::-1], NAMES[person])
    assert scores(piecemeal, heads()[:6, 9]) == scores(gallery, heads()[:6, 9])
    assert piecemeal.info() == gallery.info()


@pytest.mark.slow
def test_adding_and_removing_someone_moves_the_threshold_and_back(gallery):
    before, other_handle = gallery.info(), Gallery(gallery.path)
    assert other_handle.identify(heads()[8, 0])[0].name is None
    gallery.enroll(heads()[8, :4], "Newcomer")
    assert other_handle.identify(heads()[8, 0])[0].name == "Newcomer"
    assert gallery.info().threshold != before.threshold
    assert gallery.remove(" newcomer ") == 4
    assert other_handle.info() == before


def test_the_same_photo_is_stored_once(gallery, tmp_path):
    Image.fromarray(heads()[0, 0]).save(tmp_path / "again.png")
    report = gallery.enroll([tmp_path / "again.png", heads()[0, 5], heads()[0, 5]], NAMES[0])
    assert (report.added, report.n_known) == ({NAMES[0]: 1}, 2)
    with pytest.warns(UserWarning, match="already enrolled as Person A"):
        gallery.enroll(heads()[0, 0], NAMES[1])
    assert list(gallery.info().people.values()) == [5, 4, 4, 4]


def test_a_lower_rate_raises_the_threshold(gallery):
    default = gallery.info().threshold
    assert gallery.verify(NAMES[0], heads()[0, 5], far=0.2).threshold < default
    assert gallery.info().threshold == default
    gallery.configure(far=0.001)
    assert Gallery(gallery.path).info().threshold > default


def test_verification_agrees_with_identification(gallery):
    (row,) = gallery.identify(heads()[1, 6], top=4)
    for name, score in row.candidates:
        verdict = gallery.verify(name, heads()[1, 6])
        assert (verdict.score, bool(verdict)) == (score, name == NAMES[1])


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_the_method_can_be_changed_without_the_photos(gallery, method):
    gallery.configure(method=method)
    reopened = Gallery(gallery.path)
    assert reopened.info().method == method
    assert [row.name for row in reopened.identify(heads()[:4, 0])] == NAMES
    strangers = reopened.identify(heads()[4:, :4].reshape(-1, 112, 92))
    assert np.mean([row.status == "match" for row in strangers]) <= 0.1
    assert reopened.explain(heads()[1, 0]).get_suptitle().startswith(f"Match: {NAMES[1]}")


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"method": "magic"}, "not one of"),
        ({"far": 1}, "One percent is 0.01"),
        ({"parameters": {"colour": 1}}, "colour is not a parameter"),
        ({"method": "macropixel", "parameters": {"patch_size": 99}}, "patch_size"),
    ],
)
def test_bad_settings_change_nothing(gallery, choices, message):
    before = gallery.path.read_bytes()
    with pytest.raises(InputError, match=message):
        gallery.enroll(heads()[9, 0], "Newcomer", **choices)
    assert gallery.path.read_bytes() == before


def test_a_misspelt_name_removes_nobody(gallery):
    with pytest.raises(InputError, match="Did you mean 'Person B'"):
        gallery.remove(NAMES[0], "Persn B")
    with pytest.raises(InputError, match="only in case"):
        gallery.enroll(heads()[0, 9], "person a")
    assert gallery.people == NAMES


def test_one_photo_of_one_person_is_a_gallery(tmp_path):
    gallery = Gallery(tmp_path / "one.db")
    gallery.enroll(heads()[0, 0], "Only")
    info = gallery.info()
    assert (info.own_share, info.stranger_trials, info.known_trials) == (0, 0, 0)
    assert gallery.verify("Only", heads()[0, 0])
    assert not any(row.name for row in gallery.identify(heads()[1:, 0]))


def test_a_gallery_of_photos_matches_faces_and_not_backgrounds(tmp_path):
    gallery = Gallery(tmp_path / "photos.db")
    shots = [(person, number) for person in (0, 1) for number in range(4)]
    assert not gallery.enroll(list(map(photo, shots)), [NAMES[p] for p, _ in shots]).cropped
    *found, wall = gallery.identify([photo((1, 4), (5, 0), (0, 4)), photo()])
    assert [row.name for row in sorted(found, key=lambda r: r.box.x)] == [NAMES[1], None, NAMES[0]]
    assert (wall.file, wall.status, wall.candidates) == ("<image 1>", "no-face", ())
    with pytest.raises(InputError, match="Found no face"):
        gallery.verify(NAMES[0], photo())


@pytest.mark.parametrize(
    ("image", "remedy"),
    [
        (photo((0, 5)), "cropped=False"),
        (photo((0, 5))[::3, ::3].repeat(2, 0).repeat(2, 1), "cropped=False"),
        (scene((300, 260), (15, 150, 130, 1.9, 0)), "cropped=False"),
        (heads()[0, :4].reshape(4, -1), "Reshape flat rows"),
    ],
    ids=["photo", "small photo", "portrait", "flat rows"],
)
def test_a_gallery_of_cropped_faces_matches_nothing_else(gallery, image, remedy):
    (row,) = gallery.identify(image)
    assert row.status == "error"
    assert remedy in row.error


def test_an_emptied_gallery_decides_its_kind_again(gallery):
    gallery.remove(*NAMES)
    gallery.enroll(photo((0, 0)), "Again")
    assert not gallery.info().cropped


@pytest.mark.parametrize("names", [["a", None], ["a", np.nan], np.ones((2, 1)), {"a", "b"}, 0.5])
def test_what_is_no_name_is_refused(gallery, names):
    with pytest.raises(InputError, match=r"name must be text|names as a list"):
        gallery.enroll(heads()[9, :2], names)
    assert gallery.people == NAMES


@pytest.mark.slow
def test_one_name_in_any_form_is_one_person(gallery):
    gallery.enroll(heads()[9, :6], [7, 7.0, np.float32(7), b"7", " 7\0", np.str_("7")])
    assert gallery.info().people["7"] == 6


def test_encoded_images_are_read_and_a_damaged_one_is_a_row(gallery):
    file = io.BytesIO()
    Image.fromarray(heads()[2, 7]).save(file, "PNG")
    content, expected = file.getvalue(), gallery.identify(heads()[2, 7])
    assert gallery.identify(content) == gallery.identify(io.BytesIO(content)) == expected
    assert gallery.identify(Image.open(io.BytesIO(content[:999])))[0].status == "error"


def test_unusable_photos_are_skipped_and_only_a_faceless_person_fails(tmp_path):
    gallery, broken = Gallery(tmp_path / "photos.db"), tmp_path / "broken.jpg"
    broken.write_bytes(b"\xff\xd8\xff")
    with pytest.warns(UserWarning, match="Skipped a photo"):
        report = gallery.enroll([photo((0, 0)), photo(), photo((2, 0), (1, 0)), broken], NAMES[0])
    assert report.added == {NAMES[0]: 1}
    reasons = ["Found no face", "none is clearly the largest", "broken.jpg"]
    assert all(why in each.reason for why, each in zip(reasons, report.skipped, strict=True))
    with (
        pytest.warns(UserWarning, match="Skipped a photo"),
        pytest.raises(EnrolmentError, match="for Person C"),
    ):
        gallery.enroll([photo((1, 0)), photo()], NAMES[1:3])
    assert gallery.people == NAMES[:2]


@pytest.mark.slow
def test_folders_archives_and_lists_give_the_same_gallery(tmp_path):
    root = write_folders(tmp_path / "photos", heads()[:2, :2].reshape(-1, 112, 92), "aabb")
    files = sorted(root.rglob("*.png"))
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for file in files:
            archive.write(file, file.relative_to(tmp_path))
    rows = [f"{file.relative_to(tmp_path)};{file.parent.name}\r\n" for file in files]
    (tmp_path / "photos.csv").write_text("".join(rows), encoding="utf-8-sig", newline="")
    found = []
    for source in ("photos", "photos.zip", "photos.csv"):
        gallery = Gallery(tmp_path / f"{source}.db")
        gallery.enroll(tmp_path / source)
        found.append((gallery.info(), scores(gallery, tmp_path / source)))
    assert found[0][0].people == {"sa": 2, "sb": 2}
    assert found[0] == found[1] == found[2]


def test_colour_and_float_images_score_as_grey_ones(gallery):
    grey = heads()[2, 7]
    forms = [np.dstack([grey] * 3), grey / 255, grey.astype(float), Image.fromarray(grey)]
    assert scores(gallery, forms) == scores(gallery, grey) * len(forms)


def test_photos_are_read_only_a_little_ahead_of_the_results(gallery, tmp_path):
    folder, asked = write_folders(tmp_path / "inbox", [heads()[0, 5]] * 300, [0] * 300), []
    results = gallery.identify_each(folder, skip=asked.append)
    next(results)
    assert len(asked) < 200
    assert sum(1 for _ in results) == 299


def test_a_gallery_pickles_without_its_faces(gallery):
    expected, pickled = gallery.identify(heads()[0, 5]), pickle.dumps(gallery)
    assert len(pickled) < 1000
    assert pickle.loads(pickled).identify(heads()[0, 5]) == expected


def test_an_archive_within_a_folder_is_not_passed_over_in_silence(gallery, tmp_path):
    Image.fromarray(heads()[0, 5]).save(tmp_path / "one.png")
    (tmp_path / "more.zip").touch()
    archive, face = gallery.identify(tmp_path)
    assert (archive.status, face.status) == ("error", "match")
    assert "more.zip is an archive among the photos" in archive.error
