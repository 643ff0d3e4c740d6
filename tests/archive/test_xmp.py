import shutil
import stat
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from mpxface import Gallery
from mpxface._io.frames import Frame
from mpxface._io.regions import FaceTags
from mpxface._io.sidecars import SidecarFinder
from mpxface.exceptions import InputError
from tests.archive.conftest import save, scan_pair, stems
from tests.gallery.people import photo

pytestmark = pytest.mark.slow

ODD_NAME = 'Zoë <b>&amp; "O\'Neil" ]]> 李'
# What undoes each EXIF orientation.
TO_STORED = {
    1: None,
    3: Image.ROTATE_180,
    5: Image.TRANSPOSE,
    6: Image.ROTATE_90,
    8: Image.ROTATE_270,
}
LEFT, RIGHT = "X=0.296,Y=0.52,W=0.24,H=0.45", "X=0.704,Y=0.52,W=0.24,H=0.45"

DIGIKAM = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2"><!-- kept -->
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
    xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/"
    xmlns:stDim="http://ns.adobe.com/xap/1.0/sType/Dimensions#"
    xmlns:stArea="http://ns.adobe.com/xmp/sType/Area#"
    xmlns:MP="http://ns.microsoft.com/photo/1.2/"
    xmlns:MPRI="http://ns.microsoft.com/photo/1.2/t/RegionInfo#"
    xmlns:MPReg="http://ns.microsoft.com/photo/1.2/t/Region#">
   <MP:RegionInfo rdf:parseType="Resource"><MPRI:Regions><rdf:Bag>
    <rdf:li MPReg:PersonDisplayName="Jon Smiht" MPReg:Rectangle="0.176, 0.295, 0.24, 0.45"/>
   </rdf:Bag></MPRI:Regions></MP:RegionInfo>
   <r:Regions rdf:parseType="Resource">
    <r:AppliedToDimensions stDim:w="540" stDim:h="300" stDim:unit="pixel"/>
    <r:RegionList><rdf:Bag>
     <rdf:li><rdf:Description r:Name="Jon Smiht" r:Type="Face" r:Description="Uncle">
      <r:Area stArea:x="0.296" stArea:y="0.52" stArea:w="0.24" stArea:h="0.45"
        stArea:unit="normalized"/>
     </rdf:Description></rdf:li>
     <rdf:li><rdf:Description r:Name="Rex" r:Type="Pet">
      <r:Area stArea:x="0.704" stArea:y="0.52" stArea:w="0.24" stArea:h="0.45"
        stArea:unit="normalized"/>
     </rdf:Description></rdf:li>
    </rdf:Bag></r:RegionList>
   </r:Regions>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>"""


def regions(*faces, size=(540, 300)):
    listed = ",".join(
        f"{{Name={name},Type=Face,Area={{{area},Unit=normalized}}}}" for name, area in faces
    )
    dimensions = f"W={size[0]},H={size[1]},Unit=pixel"
    return f"-RegionInfo={{AppliedToDimensions={{{dimensions}}},RegionList=[{listed}]}}"


def names_in(tags):
    return [region.get("Name") for region in tags.get("RegionInfo", {}).get("RegionList", [])]


def confirmed_names(gallery):
    return sorted(
        row.name for name in gallery._all_names() for row in gallery.find(name) if row.confirmed
    )


@given(
    st.integers(1, 8),
    st.integers(0, 20),
    st.integers(0, 10),
    st.integers(1, 20),
    st.integers(1, 10),
)
def test_an_area_is_where_pillow_finds_the_box(orientation, x, y, width, height):
    frame = Frame(40, 20, orientation)
    area, (across, down) = frame.area_of((x, y, width, height)), frame.stored_size
    stored = Image.new("L", (across, down))
    corners = (
        across * (area.x + side * area.w / 2) if axis == 0 else down * (area.y + side * area.h / 2)
        for side in (-1, 1)
        for axis in (0, 1)
    )
    stored.paste(255, tuple(map(round, corners)))
    stored.getexif()[0x112] = orientation
    assert ImageOps.exif_transpose(stored).getbbox() == (x, y, x + width, y + height)
    assert frame.box_of(area) == (x, y, width, height)


@pytest.mark.parametrize(
    ("orientation", "suffix"), [(1, "jpg"), (3, "webp"), (5, "png"), (6, "jpg"), (8, "tif")]
)
def test_regions_are_in_the_stored_image_and_come_back_through_exiftool(
    pair, exiftool, orientation, suffix
):
    def to_stored(image):
        return image.transpose(TO_STORED[orientation]) if orientation > 1 else image

    shown, file, exif = Image.open(pair).copy(), pair.with_suffix(f".{suffix}"), Image.Exif()
    pair.unlink()
    exif[0x112] = orientation
    (stored := to_stored(shown)).save(file, exif=exif)
    original = file.read_bytes()
    gallery, (left, _) = scan_pair()
    gallery.confirm(left.id, ODD_NAME)
    sidecar = f"{file}.xmp"
    assert gallery.export_xmp().created == [sidecar]
    assert file.read_bytes() == original

    tags = exiftool(sidecar, "-Rating=3")
    (region,) = tags["RegionInfo"]["RegionList"]
    assert (region["Name"], region["Type"], tags["PersonInImage"]) == (ODD_NAME, "Face", [ODD_NAME])
    assert tags["RegionInfo"]["AppliedToDimensions"] == {
        "W": stored.width,
        "H": stored.height,
        "Unit": "pixel",
    }
    x, y, width, height = left.box
    (mask := Image.new("L", shown.size)).paste(255, (x, y, x + width, y + height))
    start, end = np.reshape(to_stored(mask).getbbox(), (2, 2)) / stored.size
    assert [region["Area"][key] for key in "XYWH"] == pytest.approx(
        [*(start + end) / 2, *(end - start)], abs=1e-5
    )

    exiftool(file, "-tagsfromfile", sidecar, "-RegionInfo")
    Path(sidecar).unlink()
    (other := Gallery("other.db")).scan("album", cropped=False)
    assert [(row.box, row.confirmed) for row in other.find(ODD_NAME)] == [(left.box, True)]
    assert Gallery("third.db").enroll("album", cropped=False).added == {ODD_NAME: 1}


def test_all_else_in_a_sidecar_is_kept_and_a_correction_is_passed_on(pair, exiftool):
    (sidecar := pair.with_suffix(".xmp")).write_text(DIGIKAM, "utf-8")
    sidecar.chmod(0o640)
    gallery, (right,) = scan_pair()
    assert gallery.people == ["Jon Smiht"]
    gallery.rename("Jon Smiht", "Jon Smith")
    gallery.confirm(right.id, "Ben")
    assert gallery.export_xmp(dry_run=True).updated == [str(sidecar)]
    assert sidecar.read_text("utf-8") == DIGIKAM
    gallery.export_xmp()
    tags = exiftool(sidecar)
    assert names_in(tags) == ["Jon Smith", "Rex", "Ben"]
    assert (tags["Rating"], tags["RegionInfo"]["RegionList"][0]["Description"]) == (4, "Uncle")
    assert tags["RegionInfoMP"]["Regions"][0]["PersonDisplayName"] == "Jon Smith"
    assert "<!-- kept -->" in sidecar.read_text("utf-8")
    assert stat.S_IMODE(sidecar.stat().st_mode) == 0o640
    assert gallery.scan("album").n_imported == 0
    assert gallery.export_xmp().n_unchanged == 1
    assert sorted(each.name for each in pair.parent.iterdir()) == ["pair.jpg", "pair.xmp"]


def test_automatic_names_are_exported_and_never_taken_back(named, heap, exiftool):
    automatic = [row for row in named.find("Ada") if not row.confirmed]
    created = named.export_xmp().created
    assert sorted(created) == sorted(
        f"{row.file}.xmp" for name in named.people for row in named.find(name)
    )
    other = Gallery("other.db")
    other.scan(heap, cropped=True)
    assert (
        other.info().people
        == Gallery("third.db").enroll(heap, regions=True, cropped=True).added
        == {"Ada": 3, "Ben": 3}
    )
    # A program that writes the regions anew drops our mark.
    exiftool(f"{automatic[0].file}.xmp", regions(("Ada", "X=0.5,Y=0.5,W=1,H=1"), size=(92, 112)))
    assert named.scan(heap).n_imported == 0
    assert named.info().people == {"Ada": 3, "Ben": 3}


def test_rejected_and_removed_names_leave_the_sidecar(pair, exiftool):
    exiftool(sidecar := f"{pair}.xmp", "-PersonInImage=Someone behind", "-Rating=2")
    gallery, (left, right) = scan_pair()
    gallery.confirm(left.id, "Ada")
    gallery.confirm(right.id, "Ben")
    gallery.export_xmp()
    gallery.reject(left.id, "Ada")
    gallery.export_xmp()
    assert names_in(exiftool(sidecar)) == ["Ben"]
    gallery.remove("Ben")
    Path(sidecar).touch()
    gallery.scan("album")
    assert gallery.people == []
    gallery.export_xmp()
    tags = exiftool(sidecar)
    assert (names_in(tags), tags["PersonInImage"], tags["Rating"]) == ([], ["Someone behind"], 2)


def test_a_tag_follows_the_other_program_until_it_is_decided_here(pair, exiftool):
    exiftool(sidecar := f"{pair}.xmp", regions(("Ada", LEFT)))
    gallery, _ = scan_pair()
    exiftool(sidecar, regions(("Bea", LEFT)))
    assert gallery.scan("album").n_imported == 1
    assert gallery.people == ["Bea"]
    gallery.confirm(gallery.find("Bea")[0].id, "Cleo")
    exiftool(sidecar, regions(("Dora", LEFT)))
    with pytest.warns(UserWarning, match="Dora, against what was decided"):
        gallery.scan("album")
    with pytest.warns(UserWarning, match="Dora, not Cleo"):
        gallery.export_xmp()
    assert (confirmed_names(gallery), names_in(exiftool(sidecar))) == (["Cleo"], ["Dora"])


def test_a_name_that_is_corrected_within_the_photo_moves_the_enrolled_face(pair, exiftool):
    exiftool(pair, regions(("Ada", LEFT)))
    gallery, _ = scan_pair()
    exiftool(pair, regions(("Bea", LEFT)))
    gallery.scan("album")
    assert (gallery.info().people, gallery._all_names()) == ({"Bea": 1}, ["Bea"])


def test_our_region_is_not_given_to_whoever_lies_there_after_an_edit(pair, exiftool):
    gallery, (left, _) = scan_pair()
    gallery.confirm(left.id, "Ada")
    gallery.export_xmp()
    ImageOps.mirror(Image.open(pair)).save(pair)
    for _ in range(2):
        assert gallery.scan("album").n_imported == 0
        Path(f"{pair}.xmp").touch()
    gallery.export_xmp()
    (region,) = exiftool(f"{pair}.xmp")["RegionInfo"]["RegionList"]
    assert (region["Name"], region["Area"]["X"] > 0.5) == ("Ada", True)


def test_our_regions_state_a_resized_photos_new_size(pair, exiftool):
    gallery, (left, _) = scan_pair()
    gallery.confirm(left.id, "Ada")
    gallery.export_xmp()
    Image.open(pair).resize((432, 240)).save(pair)
    gallery.scan("album")
    gallery.export_xmp()
    tags = exiftool(f"{pair}.xmp")
    assert (names_in(tags), tags["RegionInfo"]["AppliedToDimensions"]["W"]) == (["Ada"], 432)


def test_a_removed_name_neither_stays_nor_returns_by_way_of_a_rejected_face(named, heap):
    named.export_xmp()
    named.reject(named.ids["0-0"], "Ada")
    named.remove("Ada")
    (heap / "even/0-0.png.xmp").touch()
    named.scan(heap, restore=True)
    named.export_xmp()
    assert named.people == ["Ben"]
    assert not [file for file in heap.rglob("*.xmp") if b"Ada" in file.read_bytes()]


def test_an_automatic_name_is_not_taken_from_the_photo_but_another_is(named, heap, exiftool):
    first, second, *_ = (row.file for row in named.find("Ada") if not row.confirmed)
    named.export_xmp()
    for file, name in (first, "Ada"), (second, "Her sister"):
        exiftool(file, regions((name, "X=0.5,Y=0.5,W=1,H=1"), size=(92, 112)))
    Path(first).rename(heap / "moved.png")
    assert named.scan(heap).n_imported == 1
    assert named.info().people == {"Ada": 3, "Ben": 3, "Her sister": 1}
    named.export_xmp()
    assert exiftool(f"{second}.xmp")["PersonInImage"] == ["Her sister"]


def test_a_correction_in_one_copy_reaches_the_other(pair, exiftool):
    shutil.copy(pair, copy := pair.with_stem("copy"))
    for file in pair, copy:
        exiftool(f"{file}.xmp", regions(("Adda", LEFT)))
    gallery, _ = scan_pair()
    exiftool(f"{pair}.xmp", regions(("Ada", LEFT)))
    gallery.scan("album")
    Path(f"{copy}.xmp").touch()
    gallery.scan("album")
    gallery.export_xmp()
    assert gallery.people == names_in(exiftool(f"{copy}.xmp")) == ["Ada"]


def test_a_region_without_a_real_name_is_given_ours(pair, exiftool):
    exiftool(sidecar := f"{pair}.xmp", regions(("Unknown", LEFT), ("", RIGHT)))
    gallery, (left, right) = scan_pair()
    gallery.confirm(left.id, "Ada")
    gallery.confirm(right.id, "Ben")
    gallery.export_xmp()
    assert names_in(exiftool(sidecar)) == ["Ada", "Ben"]


def test_someone_whose_face_is_not_found_can_be_found_and_is_not_enrolled(pair, exiftool):
    exiftool(pair, regions(("Back of a head", "X=0.05,Y=0.1,W=0.05,H=0.1"), ("Ben", RIGHT)))
    gallery, unnamed = scan_pair()
    assert (gallery.people, len(unnamed)) == (["Ben"], 1)
    assert stems(gallery.find("Back of a head", "Ben")) == ["pair", "pair"]
    assert gallery.remove("Back of a head") == 1


def test_regions_that_were_placed_in_the_turned_photo_still_find_their_faces(pair, exiftool):
    Image.open(pair).transpose(Image.ROTATE_90).save(pair)
    exiftool(pair, "-Orientation#=6", regions(("Ada", LEFT), ("Ben", RIGHT), size=(300, 540)))
    gallery, unnamed = scan_pair()
    assert unnamed == []
    assert gallery.find("Ada")[0].box.x < 200 < gallery.find("Ben")[0].box.x


def test_regions_of_another_shape_of_photo_are_neither_used_nor_mixed_with_ours(pair, exiftool):
    exiftool(sidecar := Path(f"{pair}.xmp"), regions(("Ada", LEFT), size=(800, 800)))
    with pytest.warns(UserWarning, match="800x800"):
        gallery, (left, _) = scan_pair()
    gallery.confirm(left.id, "Bea")
    before = sidecar.read_bytes()
    assert "800x800" in gallery.export_xmp().problems[0]
    assert sidecar.read_bytes() == before


@pytest.mark.parametrize(
    "content",
    [
        DIGIKAM[:900],
        "<html/>",
        '<!DOCTYPE x [<!ENTITY e SYSTEM "people.db">]>' + DIGIKAM.partition("?>")[2],
    ],
)
def test_a_sidecar_that_is_not_xmp_is_left_alone(pair, content):
    (sidecar := Path(f"{pair}.xmp")).write_text(content, "utf-8")
    with pytest.warns(UserWarning, match="XMP"):
        gallery, (left, _) = scan_pair()
    gallery.confirm(left.id, "Ada")
    assert len(gallery.export_xmp().problems) == 1
    assert sidecar.read_text("utf-8") == content


def test_a_photo_that_has_changed_or_gone_gets_no_sidecar(named, heap, mpxface):
    save(heap / "even/0-0.png", photo((5, 0)))
    (heap / "even/1-0.png").unlink()
    printed = mpxface("export people.db --xmp --short-names", fails=True).stderr
    assert all(
        words in printed for words in ("0-0.png has changed", "1-0.png is missing", "Left out 2")
    )
    assert not list(heap.glob("*/?-0*.xmp"))
    assert (heap / "odd/0-1.xmp").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_microsofts_regions_serve_when_there_are_no_others(encoding):
    text = DIGIKAM.replace('r:Type="Face"', 'r:Type="Focus"')
    (face,) = FaceTags(text.encode(encoding), "", Frame(1080, 600), []).faces()
    assert (face.name, face.box, face.is_mwg) == ("Jon Smiht", (190, 177, 259, 270), False)


def test_a_short_sidecar_belongs_to_one_photo(tmp_path):
    for name in [
        "a.jpg",
        "a.XMP",
        "a.mov",
        "b.jpg",
        "b.NEF",
        "b.xmp",
        "c.jpg",
        "c.png",
        "c.xmp",
        "c.png.xmp",
    ]:
        (tmp_path / name).touch()
    found = {
        name: SidecarFinder().find(str(tmp_path / name))
        for name in ["a.jpg", "b.jpg", "b.NEF", "c.jpg", "c.png"]
    }
    assert [each and Path(each).name for each in found.values()] == [
        "a.XMP",
        None,
        "b.xmp",
        None,
        "c.png.xmp",
    ]


def test_a_sidecar_is_not_taken_for_the_short_one_of_a_converted_copy(tmp_path):
    for name in "a.jpg", "a.jpg.xmp", "a.jpg.png":
        (tmp_path / name).touch()
    assert SidecarFinder().find(str(tmp_path / "a.jpg.png")) is None


def test_enroll_keeps_to_folders_that_agree_and_takes_the_tagged_face(pair, exiftool):
    exiftool(pair, regions(("Ada Lovelace", LEFT), ("Ben", RIGHT)))
    for name in "ada", "ben":
        Path("people", name).mkdir(parents=True)
        shutil.copy(pair, f"people/{name}/1.jpg")
    assert (gallery := Gallery("people.db")).enroll("people", cropped=False).added == {
        "ada": 1,
        "ben": 1,
    }
    assert [row.name for row in sorted(gallery.identify(pair), key=lambda row: row.box)] == [
        "ada",
        "ben",
    ]

    save("album/untagged.jpg", photo((5, 0)))
    with pytest.warns(UserWarning, match=r"1 photo\(s\) have none"):
        assert Gallery("b.db").enroll("album", cropped=False).added == {"Ada Lovelace": 1, "Ben": 1}
    with pytest.raises(InputError, match="None of the photos"):
        Gallery("c.db").enroll("album/untagged.jpg", regions=True)
