"""Parses JSON with comments and trailing commas, keeping the place of every value."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from devenv import textfile
from devenv.errors import UsageError

_SPACE = re.compile(r"(?:\s+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_SCALAR = re.compile(r'"(?:[^"\\\r\n]|\\.)*"|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|true|false|null')


@dataclass
class Node:
    """A value at `text[start:end]`. A member of an object has a `key`, which begins at `head`."""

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
    def __init__(self, text: str, path: Path) -> None:
        self.text = text
        self.path = path
        self.at = 0

    @property
    def line(self) -> int:
        return len((self.text[: self.at] + ".").splitlines())

    def fail(self, expected: str) -> NoReturn:
        found = repr(self.text[self.at : self.at + 20].splitlines()[0]) if self.peek() else "the end of the file"
        raise UsageError(
            f"{self.path}:{self.line}: expected {expected}, found {found}",
            hint="fix the JSON there; devenv has left the file as it is",
        )

    def peek(self) -> str:
        if space := _SPACE.match(self.text, self.at):
            self.at = space.end()
        return self.text[self.at : self.at + 1]

    def value(self, depth: int) -> Node:
        opening = self.peek()
        start = self.at
        if opening in ("[", "{"):
            if depth >= textfile.NESTING_LIMIT:
                raise textfile.too_deep(self.path, self.line)
            children = self.children("]" if opening == "[" else "}", depth)
            value = [c.value for c in children] if opening == "[" else {c.key: c.value for c in children}
            return Node(value, start, self.at, start, children=children)
        token = _SCALAR.match(self.text, start)
        try:
            scalar = json.loads(token[0] if token else "", strict=False)
        except ValueError:
            self.fail("a value")
        self.at += len(token[0] if token else "")
        return Node(scalar, start, self.at, start)

    def children(self, closing: str, depth: int) -> list[Node]:
        self.at += 1
        children = []
        while self.peek() != closing:
            child = self.member(depth) if closing == "}" else self.value(depth + 1)
            children.append(child)
            if self.peek() == ",":
                child.comma = self.at
                self.at += 1
            elif self.peek() != closing:
                self.fail(f"`,` or `{closing}`")
        self.at += 1
        return children

    def member(self, depth: int) -> Node:
        if self.peek() != '"':
            self.fail("a key in double quotes")
        key = self.value(depth)
        if self.peek() != ":":
            self.fail("`:`")
        self.at += 1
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
