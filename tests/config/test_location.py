"""Parsing and resolving a breakpoint's location."""

import pytest

from devenv.config.location import Location, ResolvedLocation
from devenv.errors import UsageError


@pytest.mark.parametrize(("text", "line"), [("a b.c:3", 3), ("a b.c:/x: 1/", 2), ("a b.c:/a\\/b/", 3)])
def test_a_line_is_named_by_number_or_text(empty, text, line):
    path = empty.write("a b.c", "one\f\nx: 1\na/b\n")
    assert Location.parse(text).resolve(empty.root) == ResolvedLocation(path, line)


@pytest.mark.parametrize("name", ["scale", "ns::Type::run", "ns::operator/"])
def test_anything_else_is_a_function(empty, name):
    assert Location.parse(name).resolve(empty.root) == ResolvedLocation(function=name)


@pytest.mark.parametrize(
    ("text", "message"),
    [("b.c:1", "no file b.c"), ("a.c:9", "has 2 lines"), ("a.c:/z/", "no line"), ("a.c:/x/", "lines 1, 2")],
)
def test_a_location_that_is_not_one_line_is_refused(empty, text, message):
    empty.write("a.c", "x\nx\n")
    with pytest.raises(UsageError, match=message):
        Location.parse(text).resolve(empty.root)
