"""No regular expression may use possessive quantifiers, which Debian 12's Python 3.11.2 gets wrong.

Atomic groups are ruled out too, since the same change added them to `re`.
"""

import ast
import re

from tests.support import REPOSITORY

NEWER_SYNTAX = re.compile(r"(?<!\\)[*?}]\+|(?:[\]).]|\\[a-zA-Z])\+\+|\(\?>")


def uses(code):
    constants = (node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant))
    texts = (value.decode("latin-1") if isinstance(value, bytes) else str(value) for value in constants)
    return [text for text in texts if NEWER_SYNTAX.search(text)]


def test_no_pattern_has_a_possessive_quantifier_or_an_atomic_group():
    assert len(uses("'(?:ab)*+', b'[ab]++', '(?>a)', 'a{2}+', 'C++', 'a+b*'")) == 4
    files = (file for folder in ("devenv", "templates") for file in (REPOSITORY / folder).rglob("*.py"))
    assert [(file, text) for file in files for text in uses(file.read_bytes())] == []
