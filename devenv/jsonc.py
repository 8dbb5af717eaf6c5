"""Parses JSON with comments and trailing commas, keeping the position of every value."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from devenv import textfile
from devenv.errors import UsageError

_SPACE = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]|\\.)*"|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null')
_EXCERPT_LENGTH = 20


@dataclass
class Node:
    """A JSON value, which is at `text[start:end]`.

    A member of an object has a `key`, which begins at `head`. `comma` is the position of the comma after the value.
    """

    value: Any
    start: int
    end: int
    head: int
    key: str | None = None
    comma: int | None = None
    children: list["Node"] = field(default_factory=list)

    def member(self, key: str) -> "Node | None":
        """The last member with this key, which is the one that editors use."""
        return next((child for child in reversed(self.children) if child.key == key), None)


class _Parser:
    """A recursive-descent parser. `position` is the index of the next character to read."""

    def __init__(self, text: str, path: Path) -> None:
        self.text = text
        self.path = path
        self.position = 0

    @property
    def line(self) -> int:
        # Without one more character, a line that has only just begun would not be counted.
        return len((self.text[: self.position] + ".").splitlines())

    def fail(self, expected: str) -> NoReturn:
        if self.peek():
            found = repr(self.text[self.position : self.position + _EXCERPT_LENGTH].splitlines()[0])
        else:
            found = "the end of the file"
        raise UsageError(
            f"{self.path}:{self.line}: expected {expected}, found {found}",
            hint="fix the JSON there; devenv has left the file as it is",
        )

    def peek(self) -> str:
        """Skip spaces and comments, and return the next character. It is empty at the end of the text."""
        if space := _SPACE.match(self.text, self.position):
            self.position = space.end()
        return self.text[self.position : self.position + 1]

    def value(self, depth: int) -> Node:
        opening = self.peek()
        start = self.position
        if opening not in ("[", "{"):
            return self.scalar()
        if depth >= textfile.NESTING_LIMIT:
            raise textfile.too_deep(self.path, self.line)
        value: object
        if opening == "[":
            children = self.children("]", depth)
            value = [child.value for child in children]
        else:
            children = self.children("}", depth)
            value = {child.key: child.value for child in children}
        return Node(value, start, self.position, head=start, children=children)

    def scalar(self) -> Node:
        token = _SCALAR.match(self.text, self.position)
        if token is None:
            self.fail("a value")
        try:
            value = json.loads(token[0], strict=False)
        except ValueError:
            self.fail("a value")
        self.position = token.end()
        return Node(value, token.start(), token.end(), head=token.start())

    def children(self, closing: str, depth: int) -> list[Node]:
        self.position += 1
        children = []
        while self.peek() != closing:
            child = self.member(depth) if closing == "}" else self.value(depth + 1)
            children.append(child)
            if self.peek() == ",":
                child.comma = self.position
                self.position += 1
            elif self.peek() != closing:
                self.fail(f"`,` or `{closing}`")
        self.position += 1
        return children

    def member(self, depth: int) -> Node:
        if self.peek() != '"':
            self.fail("a key in double quotes")
        key = self.value(depth)
        if self.peek() != ":":
            self.fail("`:`")
        self.position += 1
        node = self.value(depth + 1)
        node.key, node.head = key.value, key.start
        return node


def parse(text: str, path: Path, opening: str = "{") -> Node | None:
    """The file's one object, or its one list if `opening` is `[`. None if it has only comments.

    `path` is for messages.
    """
    parser = _Parser(text, path)
    if not parser.peek():
        return None
    root = parser.value(0) if parser.peek() == opening else None
    if root is None or parser.peek():
        if opening == "[":
            hint = "fix it; devenv has left the file as it is"
            raise UsageError(f"{path} must hold one list, from `[` to `]`", hint=hint)
        parser.fail("the end of the file" if root else "`{`")
    return root
