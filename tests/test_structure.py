"""Rules of the layout that import-linter cannot check, each with a sample that breaks it."""

import ast
import re

import pytest

from devenv.config.debuggers import DEBUGGERS
from devenv.config.runtimes import KINDS
from tests.support import REPOSITORY

SOURCE = REPOSITORY / "devenv"
MI_COMMAND = re.compile(r"-(break|catch|data|environment|exec|file|gdb|interpreter|stack|target|thread|var|enable)-\w")
NAMES = {*DEBUGGERS, *KINDS}


def texts(node):
    return [each.value for each in ast.walk(node) if isinstance(each, ast.Constant) and isinstance(each.value, str)]


def mi_commands(tree):
    return [text for text in texts(tree) if MI_COMMAND.match(text)]


def uses_of_proc(tree):
    imported = [each.name for each in ast.walk(tree) if isinstance(each, ast.alias)]
    return [text for text in (*texts(tree), *imported) if re.search(r"/proc\b|^procfs$|^psutil$", text)]


def name_comparisons(tree):
    """Each comparison or `case` with a debugger's or runtime's name, alone or in a collection."""
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            # In `"name" in table` the name is a key.
            sides = node.comparators if isinstance(node.ops[0], ast.In | ast.NotIn) else [node.left, *node.comparators]
            operands = [each for side in sides for each in getattr(side, "elts", [side])]
        elif isinstance(node, ast.MatchValue):
            operands = [node.value]
        else:
            continue
        if any(isinstance(each, ast.Constant) and each.value in NAMES for each in operands):
            found.append(ast.unparse(node))
    return found


@pytest.mark.parametrize(
    ("find", "folder", "allowed", "sample"),
    [
        (mi_commands, "", "target/gdb", 'send(f"-exec-continue {thread}")'),
        (uses_of_proc, "mixed", None, 'open(f"/proc/{pid}/maps")'),
        (uses_of_proc, "mixed", None, "from devenv.target import procfs"),
        (name_comparisons, "", None, 'debugger == "gdb"'),
        (name_comparisons, "", None, 'runtime in ("local", "system")'),
    ],
)
def test_the_source_keeps_the_rule(find, folder, allowed, sample):
    assert find(ast.parse(sample))
    files = [
        file for file in (SOURCE / folder).rglob("*.py") if not (allowed and file.is_relative_to(SOURCE / allowed))
    ]
    found = {str(file.relative_to(SOURCE)): find(ast.parse(file.read_bytes())) for file in files}
    assert {name: uses for name, uses in found.items() if uses} == {}
