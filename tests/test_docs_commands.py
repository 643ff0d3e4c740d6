"""The commands in the README and the manual run."""

import re
import shlex
from pathlib import Path

import click
import pytest

from mpxface._io.registered import find_data_file
from mpxface._registry import NAMED_METHODS, POSE_METHODS
from mpxface_cli.main import main
from tests.cli.conftest import mpxface  # noqa: F401
from tests.helpers import write_folders
from tests.test_docs import PAGES, ROOT, python_blocks

# ruff: noqa: F811

#: The benchmark file that a command with each of these words needs, directly or through a file
#: that an earlier command makes from it.
FILES = {
    "cai-yale-32": "Yale_32x32.mat",
    "Yale_splits.zip": "Yale_splits.zip",
    "yale": "yalefaces.zip",
    "lfw": "lfw_subset.zip",
    "--errors groups": "lfw_subset.zip",
    "news": "lfw_subset.zip",
    "shortlist": "lfw_subset.zip",
    "pairs.txt": "lfw_pairs.txt",
    "yale.npy": "Yale_32x32.mat",
    "yaleb": "CroppedYale_48x42.zip",
    "pointing04": "pointing04_crops96.zip",
    "pan.npz": "pointing04_crops96.zip",
    "macropixel --table": "ORL_32x32.mat",
}
OWN_CLASSIFIER = "from sklearn.neighbors import NearestCentroid\n" + (
    "class MyClassifier(NearestCentroid):\n"
    "    def __init__(self, depth=1):\n"
    "        super().__init__()\n"
    "        self.depth = depth\n"
)


def commands_in(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
    lines = (shlex.split(line, comments=True) for line in blocks.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["mpxface"]]


def parse(words):
    """Raise unless the command and its options exist, and their values are well formed."""
    command, context = main, click.Context(main)
    while isinstance(command, click.Group):
        name, command, words = command.resolve_command(context, words)
    command.make_context(name, list(words), context)


def skip_unless_runnable(words, request):
    if {"cuda", "--scheduler"} & set(words):
        pytest.skip("Only parsed: tests/cuda and tests/compute run it on what it needs")
    if {"sface", "yunet", "news", "networks", "news.db", "archive.db"} & set(words):
        request.getfixturevalue("networks")
    for marker, file in FILES.items():
        if f" {marker} " in f" {' '.join(words)} ":
            request.getfixturevalue("benchmark_file")(file)


def shortened(words):
    """Return a command that ends sooner."""
    if words[0] == "bench":
        return [*words, "--quick"]
    if "--pairs" in words:
        lines = find_data_file("lfw_pairs.txt").read_text().splitlines()
        Path("pairs.txt").write_text("\n".join(lines[1:601:10]))
        return words
    if "lfw" in words:
        words = [*words, "--people", "3"]
    if words[0] == "pose":
        return with_option(words, "--within", "0") if "--db" in words else words
    if "--only-splits" in words:
        return with_option(words, "--only-splits", "21")
    has_own_splits = {"--protocol", "--gallery", "--list"} & set(words)
    is_long = words[0] in ("eval", "reproduce") and not has_own_splits
    return with_option(words, "--splits", "1") if is_long else words


def with_option(words, option, value):
    place = words.index(option) if option in words else len(words)
    return [*words[:place], option, value, *words[place + 2 :]]


@pytest.fixture
def users_files(mpxface, faces, monkeypatch):
    """Make the files that the pages take for the reader's own."""
    exec(python_blocks(ROOT / "docs/gallery.md")[0], {})
    files = sorted(write_folders(Path("crops"), *faces).glob("*/*"))
    for name, some in ("gallery.csv", files[::2]), ("probes.csv", files[1::2]):
        Path(name).write_text("".join(f"{file},{file.parent.name}\n" for file in some))
    Path("my_package").mkdir()
    Path("my_package/my_module.py").write_text(OWN_CLASSIFIER)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", list(filter(commands_in, PAGES)), ids=lambda page: page.name)
def test_commands_run(page, mpxface, users_files, request, subtests):
    # They run in order in one folder, as a reader would run them, but each skips or fails alone.
    for words in commands_in(page):
        with subtests.test(shlex.join(words)):
            parse(words)
            skip_unless_runnable(words, request)
            assert mpxface(shortened(words)).output


@pytest.mark.slow
def test_the_readme_shows_what_its_first_command_prints(mpxface):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    command, shown = re.search(r"runs: mpxface (.*?)\n.*?```text\n(.*?)```", readme, re.S).groups()
    printed, shown = (
        re.sub(r" +[\d.]+$", "", text, flags=re.MULTILINE)  # The last column is a time.
        for text in (mpxface(command).stdout, shown)
    )
    assert printed == shown


def test_the_table_of_methods_is_the_registrys():
    rows = (ROOT / "docs/choosing.md").read_text(encoding="utf-8").splitlines()
    for name, method in (NAMED_METHODS | POSE_METHODS).items():
        assert any(f"`{name}`" in row and f"`{method.class_name}`" in row for row in rows), name
