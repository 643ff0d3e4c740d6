"""The examples in the docs and docstrings run, and say what they print."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import pytest
from click.testing import CliRunner
from myst_parser.slugs import github_slugify

import mpxface
from mpxface_cli.main import main
from tests.helpers import run_python

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    return set(map(github_slugify, re.findall(r"^#+ (.*)", prose, re.MULTILINE)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "example", sorted((ROOT / "docs/examples").glob("*.py")), ids=lambda p: p.name
)
def test_example_scripts_recognise_faces(example, tmp_path):
    printed = run_python(example, cwd=tmp_path).stdout
    assert float(re.search(r"Accuracy.*: ([\d.]+)", printed)[1]) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_python_in_pages_runs(page, tmp_path, monkeypatch, request):
    if page.name == "networks.md":
        request.getfixturevalue("networks")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(python_blocks(page)), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    for file, anchor in links:
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), target.name


@pytest.mark.slow
@pytest.mark.parametrize(("name", "n_steps"), [("gallery.md", 6), ("archive.md", 8)])
def test_a_walk_through_prints_what_it_shows(name, n_steps, tmp_path, monkeypatch, request):
    if name == "archive.md":
        request.getfixturevalue("networks")
    page = ROOT / "docs" / name
    monkeypatch.chdir(tmp_path)
    exec(python_blocks(page)[0], {})
    steps = re.findall(
        r"^\$ mpxface (.*)\n((?:[^`\n].*\n)*)", page.read_text("utf-8"), re.MULTILINE
    )
    assert len(steps) == n_steps
    for command, shown in steps:
        # Scores and boxes move a little with OpenCV's and Pillow's versions.
        printed, shown = (
            re.sub(r"\d+[.x]\d+( at [\d,]+)?| ", "", text.replace(str(tmp_path), "~"))
            for text in (CliRunner().invoke(main, command).output, shown)
        )
        assert printed.startswith(shown.removesuffix("...\n"))


@pytest.mark.slow
def test_docstring_examples():
    names = [module.name for module in pkgutil.walk_packages(mpxface.__path__, "mpxface.")]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0
