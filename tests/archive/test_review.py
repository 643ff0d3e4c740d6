import stat
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from mpxface import Gallery
from tests.archive.conftest import save, stems
from tests.gallery.people import heads

pytestmark = pytest.mark.slow

ODD_NAME = '=</script><img src=x onerror="document.title=1">, Zoë'


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def open_review(browser):
    """Return a function that writes and opens a page, which must not fail or ask for any file."""
    faults = []

    def open_page(gallery, **options):
        gallery.review("review.html", **options)
        page.goto(Path("review.html").absolute().as_uri())
        return page

    page = browser.new_page(offline=True)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))
    yield open_page
    page.close()
    assert faults == []


def press(page, *keys):
    for key in keys:
        page.keyboard.insert_text(key[0]) if isinstance(key, list) else page.keyboard.press(key)


def shown_ids(page):
    return page.eval_on_selector_all("figure", "all => all.map(each => +each.id.slice(5))")


def apply(page, gallery):
    with page.expect_download() as download:
        press(page, "s")
    return gallery.name(download.value.path())


def test_groups_are_named_by_keyboard_alone(scanned, open_review):
    page = open_review(scanned)
    first = shown_ids(page)
    assert first == [face.id for face in scanned.groups()[0].faces]
    assert page.eval_on_selector_all("img", "all => all.every(each => each.naturalWidth == 64)")
    press(page, "ArrowRight", "x", "o", ["Cleo"], "Enter", "n", [ODD_NAME], "Enter")
    second = shown_ids(page)
    press(page, "Delete", "x", "ArrowLeft", "u", "n", [" cleo "], "Enter")
    assert "not saved" in page.inner_text("#count")
    report = apply(page, scanned)
    assert report.confirmed == {ODD_NAME: len(first) - 2, "Cleo": len(second)}
    assert (report.n_rejected, report.n_erased) == (1, 1)
    assert first[1] not in {row.id for row in scanned.find(ODD_NAME, suggested=True)}
    assert {row.id for row in scanned.find("Cleo") if row.confirmed} == {first[2], *second[1:]}


def test_names_and_paths_stay_text(scanned, heap, open_review):
    save(heap / "<img src=x>&amp;.png", heads()[9, 0])
    scanned.scan(heap)
    scanned.confirm(25, ODD_NAME)
    page = open_review(scanned)
    page.select_option("#sections", label=f"{ODD_NAME} (1)")
    assert page.inner_text("#title") == f"Enrolled as {ODD_NAME}"
    assert page.inner_text("#where").endswith("/<img src=x>&amp;.png")
    assert page.title() == "Review people.db"
    assert stat.S_IMODE(Path("review.html").stat().st_mode) == 0o600


def test_automatic_names_can_be_confirmed_and_rejected(named, open_review):
    page = open_review(named)
    while page.inner_text("#title") != "Named Ben":
        assert not page.inner_text("#title").startswith("Enrolled")
        press(page, "j")
    least_likely, *others = shown_ids(page)
    press(page, "x", "Enter")
    assert apply(page, named).confirmed == {"Ben": len(others)}
    assert least_likely not in {row.id for row in named.find("Ben")}


def test_suggestions_are_offered_and_not_named(scanned, open_review):
    scanned.enroll(heads()[2, 9], "Ada")
    scanned.configure(far=1e-6)
    suggested = [row for row in scanned.find("Ada", suggested=True) if row.status == "unknown"]
    assert stems(suggested[:1])[0].startswith("2-")
    page = open_review(scanned)
    page.select_option("#sections", label=page.inner_text("[label=Suggestions] option"))
    assert page.inner_text("#title") == "Is this Ada?"
    assert set(offered := shown_ids(page)) <= {row.id for row in suggested}
    page.click("text=Yes")
    apply(page, scanned)
    assert [row.id for row in scanned.find("Ada") if row.confirmed] == offered[:1]


def test_a_wrong_enrolled_face_is_mended_without_a_scan(tmp_path, monkeypatch, open_review):
    monkeypatch.chdir(tmp_path)
    gallery = Gallery("people.db")
    gallery.enroll([*heads()[0, :2], *heads()[1, :2], heads()[2, 0]], ["Ada"] * 3 + ["Ben"] * 2)
    page = open_review(gallery)
    press(page, "ArrowRight", "ArrowRight", "o", ["Ben"], "Enter", "j", "ArrowRight", "x")
    apply(page, gallery)
    assert gallery.info().people == {"Ada": 2, "Ben": 2}
    assert gallery.identify(heads()[1, 0])[0].name == "Ben"


def test_a_page_says_what_did_not_fit(scanned, open_review):
    page = open_review(scanned, most_faces=2)
    assert "these 2 of" in page.inner_text("#about")
    assert "more did not fit" in page.inner_text("nav")
    press(page, "n", ["Ada"], "Enter")
    assert apply(page, scanned).confirmed == {"Ada": 2}
