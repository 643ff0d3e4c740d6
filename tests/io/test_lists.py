import unicodedata

import numpy as np
import pytest
from PIL import Image

from mpxface._io.lists import names_column, read_list
from mpxface.datasets import load
from mpxface.exceptions import InputError

FILES = ["b/2.png", "zoë/a, b.PNG", "b/1.png", "subject01.sad"]
PEOPLE = ["Lovelace, Ada", "Zoë", "Lovelace, Ada", "007"]


@pytest.fixture
def write(faces, tmp_path):
    """Return a function that saves a list beside four photos, away from the working directory."""
    for file, image in zip(FILES, faces[0], strict=False):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        Image.fromarray(image).save(tmp_path / file, "PNG")

    def write(text, encoding="utf-8", name="list.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def rows(layout, files=FILES):
    pairs = enumerate(zip(files, PEOPLE, strict=True))
    return "".join(layout.format(n=n, file=file, name=name) for n, (file, name) in pairs)


def assert_is_the_list(path, faces):
    loaded = load(path)
    np.testing.assert_array_equal(loaded.images, faces[0][:4])
    assert loaded.target.tolist() == PEOPLE


LISTS = {
    "opencv": rows("{file};{name}\n"),
    "comma": rows('"{file}","{name}"\r\n'),
    "tab": rows("{file}\t{name}\r"),
    "header": "Datei;Person\n" + rows("{file};{name}\n"),
    "name first": "who\tphoto\n" + rows("{name}\t{file}\n"),
    "spaces": rows(" {file} ;  {name}\u00a0\n"),
    "blank rows and columns": "\n;;;\n" + rows(";{file};{name};\n\n;;;\n"),
    "title": "sep=;\nStaff;2024\n\npath;name\n" + rows("{file};{name}\n"),
    "more columns": "id;File;Full_Name;label\n" + rows("{n};{file};{name};x\n"),
    "units": "path;age;name\n(file);years;-\n" + rows("{file};{n};{name}\n"),
    "units without a path": "Staff;2024\npath;age;name\n;years;\n" + rows("{file};{n};{name}\n"),
    "parted by spaces": rows("{file} {name}\n"),
    "aligned by spaces": "path   label\r\n" + rows("  {file:20} {name}\r\n"),
    "spaces, name first": rows("{name} {file}\n"),
    "spaces and quotes": "path id name\n" + rows('"{file}" {n} "{name}"\n'),
    "spaces under a comment": "# image path label\n" + rows("'{file}' {name}\n# checked\n"),
    "spaces and a third column": "path name split\n" + rows("{file} {name} train\n"),
    "units that are n/a": "path;name\nn/a;text\n" + rows("{file};{name}\n"),
    "names of files": "path;name;label\n" + rows("{file};{n}.png;{name}\n"),
    "split names": "path;name;surname;full name\n" + rows("{file};A;B;{name}\n"),
    "notes on two lines": "path;name;notes\n" + rows('{file};{name};"yes/no\nand/or"\n'),
    "pasted twice": 2 * ("path;name\n" + rows("{file};{name}\n")),
    "windows paths": rows(".\\{file};{name}\n").replace("/", "\\"),
    "macos accents": unicodedata.normalize("NFD", rows("{file};{name}\n")),
}


@pytest.mark.parametrize("style", LISTS)
def test_lists_as_people_save_them(write, faces, style):
    assert_is_the_list(write(LISTS[style]), faces)


@pytest.mark.parametrize("style", ["opencv", "header", "comma"])
@pytest.mark.parametrize(("encoding", "name"), [("utf-8-sig", "LIST.CSV"), ("utf-16", "list.txt")])
def test_byte_order_marks(write, faces, style, encoding, name):
    assert_is_the_list(write(LISTS[style], encoding, name), faces)


def test_paths_are_relative_to_the_list_unless_absolute(write, faces, tmp_path):
    files = [f"../{FILES[0]}", f"../{FILES[1]}", "1.png", str(tmp_path / FILES[3])]
    path = write(rows("{file};{name}\n", files), name="b/list.tsv")
    assert_is_the_list(path, faces)
    assert load(path).files == tuple(files)


def test_numbers_can_be_headings(write):
    entries = read_list(write("0,1\nb/1.png,0\nb/2.png,1\n"), names_column)
    assert [(entry.within, entry.label) for entry in entries] == [
        ("b/1.png", "0"),
        ("b/2.png", "1"),
    ]


@pytest.mark.parametrize("missing", ["gone.png", "subject01.happy"])
@pytest.mark.parametrize("header", ["", "path;name\n"])
def test_a_missing_photo_is_not_taken_for_a_header(write, header, missing):
    path = write(f"{header}{missing};007\n{LISTS['opencv']}")
    assert [entry.within for entry in read_list(path, names_column)] == [missing, *FILES]
    with pytest.raises(InputError, match=f"Cannot read .*{missing}"):
        load(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "Found no photos with names"),
        ("path,name\n", "Found no photos with names"),
        ("b/1.png\nb/2.png\n", "Found no photos with names"),
        ("b/1.png,Ada\n\nb/2.png,\n", "Line 3 has no name"),
        ("b/1.png,Ada\n,Ada\n", "Line 2 has no photo"),
        ("path,name\n,Ada\nb/1.png,Ada\n", "Line 2 has no photo"),
        ("b/1.png,Ada\n./b/1.png,Bob\n", "Line 2 .* as Bob, but it is already listed as Ada"),
        ("b/1.png,Ada\nb/2.png,ADA\n", "'ADA' differs from 'Ada' only in case"),
        ("b/1.png,Ada\nb/2.png,Hopper, Grace\n", "Line 2 has more columns"),
        ("b/1.png,Ada,1\nb/2.png,Bob,2\n", "Cannot tell which column holds the names"),
        ("b/1.png,b/2.png\nb/2.png,b/1.png\n", "Cannot tell which column holds the names"),
        ("path,name,surname\nb/1.png,Ada,King\nb/2.png,Ada,Yonath\n", "Join 'surname'"),
        ('b/1.png,Ada\nb/2.png,"Bob\nsubject01.sad,Carl\n', "Line 2 opens a quote"),
        ('path;name;height\nb/1.png;Ada;"6\nb/2.png;Bob;5"\n', "Line 2 opens a quote"),
    ],
)
def test_an_unclear_list_is_refused_with_the_cause(write, text, cause):
    with pytest.raises(InputError, match=rf"list\.csv: .*{cause}"):
        read_list(write(text), names_column)


@pytest.mark.parametrize("end", ["", "\n"])
def test_an_old_code_page_is_not_guessed(write, end):
    with pytest.raises(InputError, match=r"list\.csv is not UTF-8 text.*'CSV UTF-8'"):
        read_list(write(LISTS["opencv"] + end, "cp1252"), names_column)


def test_spaces_do_not_make_a_name_of_further_columns(write):
    with pytest.raises(InputError, match="Cannot tell which column holds the names"):
        load(write("b/1.png 0 30\nb/2.png 1 45\n", name="list.txt"))
    with pytest.raises(InputError, match="Cannot tell which column holds the names"):
        load(write("b/1.png Ada train\nb/2.png Ada test\n", name="list.txt"))
    assert read_list(write("b/1.png Person 1\n"), names_column)[0].label == "Person 1"
    listed = read_list(write("path side name\nb/1.png left Ada\n", name="list.txt"), names_column)
    assert [photo.label for photo in listed] == ["Ada"]


def test_a_missing_photo_in_a_list_parted_by_spaces_is_named(write):
    with pytest.raises(InputError, match=r"Cannot read .*b/my 3\.png"):
        load(write("b/1.png 0\nb/my 3.png 1\n", name="list.txt"))


def test_advice_points_at_the_header_that_is_there(write):
    with pytest.raises(InputError, match="Call it 'name' in the header, on line 1"):
        load(write("path;age;Wer\n;years;\n" + rows("{file};{n};{name}\n")))
