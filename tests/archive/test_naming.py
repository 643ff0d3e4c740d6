import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from mpxface import Gallery
from mpxface._io.photo import Photo
from mpxface.exceptions import GalleryError, InputError
from mpxface.gallery._scan import decisions, labels
from tests.archive.conftest import ids_of, save, scan_pair, stems
from tests.detection.scenes import portraits
from tests.gallery.people import heads, photo
from tests.gallery.test_storage import query


def owners(rows):
    return {stem.partition("-")[0] for stem in stems(rows)}


def test_groups_are_of_one_person_each_and_hold_every_face(scanned):
    groups = scanned.groups()
    sizes = [len(faces) for _, faces in groups]
    assert all(len(owners(faces)) == 1 for _, faces in groups)
    assert (sum(sizes), sizes, sizes[0] > 2) == (24, sorted(sizes, reverse=True), True)
    assert [group.number for group in groups] == list(range(1, len(groups) + 1))


def test_naming_relabels_the_rest_without_a_photo_and_enrols_none_of_them(named, monkeypatch):
    monkeypatch.setattr(Photo, "open", None)
    automatic = [row for row in named.find("ada") if not row.confirmed]
    assert owners(automatic) == {"0"}
    assert all(
        row.candidates == (("Ada", row.score),) and row.size == (92, 112) for row in automatic
    )
    assert not ids_of(named).keys() & set(stems(automatic))
    assert named.info().people == {"Ada": 3, "Ben": 3}


def test_a_small_scan_is_scored_as_identify_scores_it(named):
    rows = [row for row in named.find("Ada", suggested=True) if not row.confirmed]
    expected = named.identify([row.file for row in rows])
    assert len(rows) > 1
    assert [row.candidates for row in rows] == [row.candidates for row in expected]


@pytest.mark.slow
def test_a_large_scan_is_named_by_its_vectors(tmp_path):
    faces = portraits().reshape(40, 10, 112, 92)
    for person, shot in np.ndindex(40, 10):
        save(tmp_path / f"heap/{person - 1}-{shot}.png", faces[person, shot])
        if person > 25:
            save(tmp_path / f"heap/{person - 1}-{shot}b.png", faces[person, shot, 9:, 7:])
    assert len(list(tmp_path.glob("heap/*"))) > labels.MOST_MATCHED_FACES
    gallery = Gallery(tmp_path / "people.db")
    gallery.scan(tmp_path / "heap", cropped=True)
    gallery.confirm([ids_of(gallery)[f"3-{shot}"] for shot in range(4)], "Ada")
    gallery.enroll(heads()[4, :4], "Ben")
    for name, person in ("Ada", "3"), ("Ben", "4"):
        assert owners(rows := gallery.find(name)) == {person}
        assert len(rows) >= 8


def test_numbers_keep_their_meaning_through_naming_and_scanning(scanned, heap):
    before = {number: owners(faces) for number, faces in scanned.groups()}
    scanned.name(1, "Ada")
    for shot in range(10):
        save(heap / f"0/9-{shot}.png", heads()[9, shot])
    scanned.scan(heap)
    after = {number: owners(faces) for number, faces in scanned.groups()}
    assert len(after.keys() & before.keys()) > 3
    assert all(people == before.get(number, people) for number, people in after.items())
    assert min(number for number, people in after.items() if people == {"9"}) > max(before)


def test_naming_a_group_again_corrects_it_but_spares_a_face_set_apart(scanned):
    _, (odd, *rest) = scanned.groups()[0]
    scanned.name(1, "Wrong")
    scanned.confirm(odd.id, "Cleo")
    scanned.groups()
    assert scanned.name(1, "Ada").confirmed == {"Ada": len(rest)}
    assert scanned.info().people == {"Ada": len(rest), "Cleo": 1}


def test_correcting_a_groups_name_leaves_out_a_face_that_did_not_belong(scanned):
    odd = (group := scanned.groups()[0]).faces[0]
    scanned.name(group, "Wrong")
    scanned.reject(odd.id, "Wrong")
    assert scanned.name(1, "Ada").confirmed == {"Ada": len(group.faces) - 1}


def test_only_the_rows_that_were_changed_in_a_list_from_find_are_decisions(named, mpxface):
    header, *rows = csv.reader(io.StringIO(mpxface("find people.db Ada --format csv").stdout))
    first, _, *_ = (row for row in rows if row[-1] == "False")
    first[header.index("name")] = "Cleo"
    with Path("found.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    assert named.name("found.csv").confirmed == {"Ada": 3, "Cleo": 1}


def test_a_rejection_outlasts_scans_and_more_training(named, heap):
    wrong = next(row for row in named.find("Ada") if not row.confirmed)
    named.reject([wrong.id, named.ids["0-0"]], "Ada")
    assert named.info().people["Ada"] == 2
    named.enroll(heads()[0, 6:], "Ada")
    Path(wrong.file).touch()
    named.scan(heap)
    assert not {wrong.id, named.ids["0-0"]} & {row.id for row in named.find("Ada", suggested=True)}
    named.confirm(wrong.id, "Ada")
    assert wrong.id in {row.id for row in named.find("Ada")}


def test_only_so_many_are_enrolled_and_others_take_the_place_of_a_rejected_one(
    scanned, monkeypatch
):
    monkeypatch.setattr(decisions, "MOST_ENROLLED", 2)
    faces = [ids_of(scanned)[f"0-{shot}"] for shot in range(6)]
    assert scanned.confirm(faces, "Ada").n_enrolled == 2
    enrolled = [face for (face,) in query(scanned.path, "SELECT id FROM faces")]
    assert scanned.reject(enrolled, "Ada").n_enrolled == 2
    assert len(scanned.find("Ada")) == 4


def test_rename_changes_and_merges(named):
    named.reject(named.ids["0-5"], "Ada")
    assert named.rename("ada", "Ada L") == 3
    assert "0-5" not in stems(named.find("Ada L"))
    with pytest.raises(InputError, match="only in case"):
        named.rename("Ben", "ada l")
    named.rename("Ben", "Ada L")
    assert named.info().people == {"Ada L": 6}
    assert owners(named.find("Ada L")) == {"0", "1"}
    named.rename("Ada L", "ADA L")
    assert named.people == ["ADA L"]


def test_a_stream_notices_a_rename(named):
    frames = named.identify_each(iter(heads()[0, :2]))
    assert next(frames)[0].name == "Ada"
    Gallery(named.path).rename("Ada", "Ben")
    assert next(frames)[0].name == "Ben"


def test_remove_erases_scanned_faces_for_good_unless_restored(named, heap):
    theirs = [row.id for row in named.find("Ada")]
    rows = query(
        named.path,
        "SELECT crop, vector FROM scanned_pixels JOIN scanned_vectors USING (id) "
        f"WHERE id IN {tuple(theirs)}",
    )
    traces = [blob[500:532] for row in rows for blob in row]
    named.rename("Ada", "Ada Lovelace")
    named.reject(named.ids["3-0"], "Ada Lovelace")
    assert all(trace in named.path.read_bytes() for trace in traces[1::2])
    assert named.remove("Ada Lovelace") == len(theirs) > 3
    assert not any(trace in named.path.read_bytes() for trace in [b"Lovelace", *traces])
    (heap / "even").rename(heap / "moved")
    named.scan(heap)
    assert named.info().scanned_faces == 24 - len(theirs)
    named.scan(heap, restore=True)
    assert (named.info().scanned_faces, named.people) == (24, ["Ben"])


def test_one_face_can_be_erased_from_a_gallery_without_a_scan(tmp_path):
    gallery = Gallery(tmp_path / "people.db")
    gallery.enroll(heads()[:2, :2].reshape(-1, 112, 92), ["Ada", "Ada", "Ada", "Ben"])
    gallery.confirm(3, "Ben")
    assert gallery.remove_faces(1) == 1
    assert (gallery.info().people, gallery.info().format_version) == ({"Ada": 1, "Ben": 2}, 2)
    with pytest.raises(InputError, match="no face 1"):
        gallery.remove_faces([2, 1])
    with pytest.raises(GalleryError, match="holds no scan"):
        gallery.groups()


def test_an_erasure_that_was_cut_short_is_finished_by_the_same_call(scanned, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scanned._store, "finish_erasing", lambda: None)
        scanned.remove_faces(1)
    assert scanned.info().is_erasing
    assert (scanned.remove_faces(1), scanned.info().is_erasing) == (0, False)


def test_forget_leaves_only_the_enrolled(named):
    ((crop,),) = query(named.path, f"SELECT crop FROM scanned_pixels WHERE id = {named.ids['3-0']}")
    assert named.forget_scan() == 24
    assert not any(trace in named.path.read_bytes() for trace in (b"heap", crop[500:532]))
    assert (named.info().people, named.has_scan) == ({"Ada": 3, "Ben": 3}, False)


@pytest.mark.slow
def test_several_names_mean_together(pair):
    save("album/alone.jpg", photo((0, 1)))
    gallery, _ = scan_pair()
    faces = {(Path(f.file).stem, f.box.x > 250): f.id for _, own in gallery.groups() for f in own}
    gallery.confirm([faces["pair", False], faces["alone", False]], "Ada")
    gallery.confirm(faces["pair", True], "Ben")
    assert stems(gallery.find("Ada")) == ["alone", "pair"]
    assert stems(gallery.find("Ada", "Ben")) == ["pair", "pair"]
    largest_first = [row.box for row in gallery.identify(pair)]
    assert all(row.place == (largest_first.index(row.box) + 1, 2) for row in gallery.find("Ben"))


def test_find_like_a_photo_that_was_never_scanned(scanned):
    rows = scanned.find(like=heads()[1, 8])
    assert owners(rows) == {"1"}
    assert [row.score for row in rows] == sorted((row.score for row in rows), reverse=True)


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n{a},Zoë\n{b},Zoë\n",
        "Name;Face ID;Decision;note\r\n Zoe\u0308 ;{a}.0;Confirm;x\r\n\r\nZoë;{b};;\r\n;9;;\r\n",
        'My faces\nid\tname\n{a}\t"Zoë"\n{b}\tZoë\n{b}\tZoë\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_decisions_as_spreadsheets_save_them(scanned, text, encoding):
    ids = ids_of(scanned)
    Path("d.csv").write_bytes(text.format(a=ids["0-0"], b=ids["0-1"]).encode(encoding))
    assert scanned.name("d.csv").confirmed == {"Zoë": 2}
    assert stems(row for row in scanned.find("Zoë") if row.confirmed) == ["0-0", "0-1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,name\n1,Ada\n1,Ben\n", "Line 3 contradicts line 2"),
        ("id,name,decision\n1,Ada,\n1,Ada,reject\n", "contradicts"),
        ("id,name\n1,Ada\n2,Lovelace, Ada\n", "Line 3 has more columns"),
        ("id,name\n1,Ada\n2.5,Ada\n", "Line 3 has '2.5'"),
        ("id,name\n1,Ada\n999,Ada\n", "no face 999"),
        ("id,name\n1,Ada\n2,ada\n", "only in case"),
        ("id,name,decision\n1,Ada,maybe\n", "confirm, reject or erase"),
        ("id,name,check\n1,Ada,x000000\n", "another gallery"),
        ("group,name\n999,Ada\n", "no group 999"),
        ("file,name,face\na.jpg,Ada,1\n", "needs a header"),
        ("id,name\n1,\n", "No row has a name"),
    ],
)
def test_bad_decisions_change_nothing(scanned, text, message):
    Path("d.csv").write_text(text)
    before = scanned.path.read_bytes()
    with pytest.raises(InputError, match=message):
        scanned.name("d.csv")
    assert scanned.path.read_bytes() == before


def test_the_commands_from_a_heap_to_a_search(heap, mpxface):
    assert "never enrolled" in mpxface("scan people.db heap --cropped").stderr
    again = mpxface("scan people.db heap")
    assert (again.stdout, again.stderr) == ("Photos: 24 unchanged. Found 0 faces.\n", "")
    first, *_ = json.loads(mpxface("groups people.db --format json").stdout)
    assert (list(first), list(first["faces"][0])) == (["group", "faces"], ["id", "file", "box"])

    header, *rows = csv.reader(io.StringIO(mpxface("groups people.db --format csv").stdout))
    rows[-1][header.index("name")] = "=Last"
    with Path("typed.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    assert mpxface("name people.db typed.csv").stdout == "Confirmed 1 face of =Last; enrolled 1.\n"
    assert ",'=Last," in mpxface("find people.db =Last --format csv").stdout
    mpxface(f"name people.db {first['group']} 'Ada L'")
    found = json.loads(mpxface("find people.db 'Ada L' --format json").stdout)
    (identified,) = json.loads(
        mpxface(["identify", "people.db", found[0]["file"], "--format", "json"]).stdout
    )
    assert found[0].keys() - identified.keys() == {"id", "confirmed"}
    assert all(found[0][key] == identified[key] for key in ("file", "name", "box", "size"))
    assert identified["size"] == [92, 112]

    assert (
        "Rejected 1" in mpxface(f"name people.db --face {found[0]['id']} 'Ada L' --reject").stdout
    )
    assert "Erased 1 face" in mpxface(f"remove people.db --face {found[1]['id']}").stdout
    assert "23 faces in 24 photos" in mpxface("info people.db").stdout
    assert "Merged" in mpxface("rename people.db =Last 'Ada L'").stdout
    assert "Forgot 24 photos" in mpxface("forget people.db").stdout
    assert "'mpxface scan' makes one" in mpxface("groups people.db", fails=True).stderr


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("name people.db 1 Ada Lovelace", "in quotes"),
        ("name people.db 1", "give its number and a name"),
        ("name people.db 1 2", "looks like a number"),
        ("name people.db 1 ' '", "name is empty"),
        ("name people.db 99999999999999999999 Ada", "group"),
        ("find people.db", "--like"),
        ("find people.db Adda", "Did you mean 'Ada'"),
        ("remove people.db Ada --face 1", "either"),
        ("export people.db", "--xmp"),
        ("review people.db -o people.db", "not a review page"),
    ],
)
def test_mistakes_in_commands(named, mpxface, command, words):
    assert words in mpxface(command, fails=True).stderr


def test_sface_groups_and_names_whole_photos(networks, tmp_path):
    for shot in range(5):
        save(tmp_path / f"heap/{shot}.jpg", photo((0, shot), (1, shot), (2 + shot, 0)))
    gallery = Gallery(tmp_path / "people.db")
    gallery.scan(tmp_path / "heap", method="sface")
    groups = gallery.groups()
    assert [len(faces) for _, faces in groups] == [5, 5, 1, 1, 1, 1, 1]
    gallery.confirm([face.id for face in groups[0].faces[:2]], "Ada")
    assert {row.id for row in gallery.find("Ada")} == {face.id for face in groups[0].faces}
    # Other vectors are made from the stored faces.
    gallery.configure(method="fused")
    assert len(gallery.find(like=photo((0, 0)))) >= 1
    gallery.configure(method="sface")
    assert [len(faces) for _, faces in gallery.groups()] == [5, 1, 1, 1, 1, 1]
    assert gallery.info().scanned_faces == 15
