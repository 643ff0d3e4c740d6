"""The source keeps to the layout that docs/architecture.md shows."""

import ast
import collections
import re
from pathlib import Path

from mpxface_cli.wording import COMMAND_LINE_TERMS, for_command_line
from tests.helpers import run_python

ROOT = Path(__file__).parents[1]


def nodes_of(folder, kind):
    for path in sorted((ROOT / folder).rglob("*.py")):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        yield from ((path, node) for node in ast.walk(tree) if isinstance(node, kind))


def library_strings():
    """Return the library's string literals, without its docstrings."""
    docstrings = {
        (path, node.value.lineno)
        for path, node in nodes_of("mpxface", ast.Expr)
        if isinstance(node.value, ast.Constant)
    }
    return [
        (path, node.value)
        for path, node in nodes_of("mpxface", ast.Constant)
        if isinstance(node.value, str) and (path, node.lineno) not in docstrings
    ]


def test_imports_point_one_way():
    script = "from importlinter.cli import lint_imports; exit(lint_imports(no_cache=True))"
    assert "2 kept, 0 broken" in run_python("-c", script, cwd=ROOT).stdout


def test_the_library_imports_neither_the_commands_nor_its_own_namespace():
    modules = {node.module for _, node in nodes_of("mpxface", ast.ImportFrom)}
    assert not [name for name in modules if re.match(r"mpxface$|mpxface_cli", name or "")]


def test_few_modules_lie_loose():
    assert 0 < len(list((ROOT / "mpxface").glob("*.py"))) <= 6


def test_no_two_classes_share_a_name():
    classes = [*nodes_of("mpxface", ast.ClassDef), *nodes_of("cli", ast.ClassDef)]
    counts = collections.Counter(node.name.lstrip("_") for _, node in classes)
    assert [name for name, count in counts.items() if count > 1] == []


def test_the_librarys_messages_name_no_option():
    named = {
        (path.name, option)
        for path, text in library_strings()
        for option in re.findall(r"(?<![\w-])--[a-z][\w-]+", text)
    }
    # This one is a note in a table of `mpxface reproduce`, and has no Python form there.
    assert named == {("_sources.py", "--fetch")}


def test_the_commands_reword_only_terms_that_the_library_uses():
    used = {term for _, text in library_strings() for term in re.findall("`([^`]+)`", text)}
    assert COMMAND_LINE_TERMS.keys() <= used
    assert for_command_line("Give `name` for `x`.") == "Give --name for `x`."
