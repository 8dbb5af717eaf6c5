"""Edits JSON with comments in place, so that every byte that is not devenv's stays."""

import bisect
import functools
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from devenv import jsonc
from devenv.errors import UsageError
from devenv.jsonc import Node

_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_LAST_BREAK = re.compile(r"(\r\n|\n|\r)[ \t]*\Z")
_INDENT = re.compile(r"[ \t]*")
_EMPTY = {"{": "{}", "[": "[]"}

# The name of a list's item if the item is devenv's, and None if it is the user's.
Identity = Callable[[Any], str | None]


def _first_match(pattern: str, text: str, default: str) -> str:
    found = re.search(pattern, text)
    return found[1] if found else default


class _Source:
    """One version of a document's text, which is parsed at most once."""

    def __init__(self, text: str, path: Path, opening: str) -> None:
        self.text = text
        self._path = path
        self._opening = opening

    @functools.cached_property
    def root(self) -> Node | None:
        return jsonc.parse(self.text, self._path, self._opening)

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"[\r\n]", self.text))]

    def indent(self, at: int) -> str:
        """The blanks that begin the line of this position."""
        start = self._line_starts[bisect.bisect_right(self._line_starts, at) - 1]
        found = _INDENT.match(self.text, start, at)
        return found[0] if found else ""


class _Rewrite:
    """Edits to a text, made from its end to its start so that positions stay valid. The text is copied once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._at = len(text)
        self._pieces: list[str] = []
        self._ends_line = False

    def replace(self, start: int, end: int, text: str) -> None:
        self._keep_from(end)
        self._prepend(text)
        self._at = start

    def ends_line(self, at: int) -> bool:
        """Whether only blanks lie between this position and a line break, after the edits so far."""
        self._keep_from(at)
        return self._ends_line

    def drop_blanks(self, at: int) -> None:
        """Removes the blanks that follow this position, after the edits so far."""
        self._keep_from(at)
        while self._pieces:
            if rest := self._pieces.pop().lstrip(" \t"):
                self._pieces.append(rest)
                return

    def result(self) -> str:
        self._keep_from(0)
        return "".join(reversed(self._pieces))

    def _keep_from(self, start: int) -> None:
        self._prepend(self._text[start : self._at])
        self._at = start

    def _prepend(self, piece: str) -> None:
        self._pieces.append(piece)
        if first := piece.lstrip(" \t")[:1]:
            self._ends_line = first in "\r\n"


class JsonDocument:
    """A file's text, whose root is an object, or a list if `opening` is `[`. Each method takes linear time."""

    def __init__(self, text: str, path: Path, opening: str = "{") -> None:
        self.path = path
        self.newline = _first_match(r"(\r\n|\n|\r)", text, default="\n")
        # One level of indentation.
        self.step = _first_match(r'[\r\n]([ \t]+)"', text, default="    ")
        self._opening = opening
        self._source = _Source(text, path, opening)
        if self._source.root is None:
            if text.strip():
                # The text is only comments, and the last may run to the end of its line.
                text += self.newline
            self._set_text(text + _EMPTY[opening] + self.newline)

    @property
    def text(self) -> str:
        return self._source.text

    @property
    def root(self) -> Node:
        assert self._source.root is not None
        return self._source.root

    def set_default(self, key: str, value: object) -> None:
        """Adds a member to the root, unless the root has that key."""
        if self.root.member(key) is None:
            self._append(self.root, [value], f"{json.dumps(key)}: ")

    def add_missing(self, key: str, items: Sequence[object]) -> None:
        """Appends to the list under `key` those of `items` that it lacks."""
        parent = self._list(key)
        missing: list[object] = []
        for item in items:
            if item not in parent.value and item not in missing:
                missing.append(item)
        self._append(parent, missing)

    def sync(self, key: str, items: Sequence[Any], identity: Identity) -> None:
        """Makes devenv's items in the list under `key` equal `items`. Those that are there keep their positions."""
        if missing := self._update(self._list(key), items, identity):
            self._append(self._list(key), missing)

    def sync_root(self, items: Sequence[Any], identity: Identity) -> None:
        """`sync` for a document whose root is the list."""
        if missing := self._update(self.root, items, identity):
            self._append(self.root, missing)

    def _list(self, key: str) -> Node:
        self.set_default(key, [])
        node = self.root.member(key)
        if node is None or not isinstance(node.value, list):
            raise UsageError(f"{self.path}: `{key}` must be a list", hint="fix it; devenv has left the file as it is")
        return node

    def _set_text(self, text: str) -> None:
        if text != self.text:
            self._source = _Source(text, self.path, self._opening)

    def _dump(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self.step, ensure_ascii=False).replace("\n", self.newline + indent)

    def _comments(self, node: Node) -> str:
        """The user's comments inside one of devenv's items, to be kept above it."""
        found = filter(None, _STRING_OR_COMMENT.findall(self.text, node.start, node.end))
        return "".join(comment + self.newline + self._source.indent(node.start) for comment in found)

    def _update(self, parent: Node, items: Sequence[Any], identity: Identity) -> list[Any]:
        """Changes or removes each of devenv's items in a list. Returns those of `items` that the list lacks."""
        wanted = {identity(item): item for item in items}
        rewrite = _Rewrite(self.text)
        # A list that had no comma after its last item does not gain one when that item goes.
        drops_comma = bool(parent.children) and parent.children[-1].comma is None
        for index, node in reversed(list(enumerate(parent.children))):
            name = identity(node.value)
            stays = name is None or name in wanted
            if node.comma is not None and (drops_comma or not stays):
                rewrite.replace(node.comma, node.comma + 1, "")
            if not stays:
                self._remove(rewrite, node, parent.children[index - 1].end if index else parent.start)
                continue
            drops_comma = False
            if name is not None and node.value != (item := wanted.pop(name)):
                text = self._comments(node) + self._dump(item, self._source.indent(node.start))
                rewrite.replace(node.start, node.end, text)
        self._set_text(rewrite.result())
        return list(wanted.values())

    def _remove(self, rewrite: _Rewrite, node: Node, previous_end: int) -> None:
        comments = self._comments(node)
        line_break = _LAST_BREAK.search(self.text, previous_end, node.start)
        # What follows on the item's line must not end up in a `//` comment on the line before.
        if line_break and not comments and rewrite.ends_line(node.end):
            rewrite.drop_blanks(node.end)
            rewrite.replace(line_break.start(), node.end, "")
        else:
            rewrite.replace(node.start, node.end, comments)

    def _append(self, parent: Node, values: Sequence[object], head: str = "") -> None:
        if not values:
            return
        outer = self._source.indent(parent.start)
        inner = outer + self.step
        addition = ",".join(self.newline + inner + head + self._dump(value, inner) for value in values)
        rewrite, closing = _Rewrite(self.text), parent.end - 1
        if line_break := _LAST_BREAK.search(self.text, parent.start, closing):
            rewrite.replace(line_break.start(), line_break.start(), addition)
        else:
            rewrite.replace(closing, closing, addition + self.newline + outer)
        if parent.children and parent.children[-1].comma is None:
            rewrite.replace(parent.children[-1].end, parent.children[-1].end, ",")
        self._set_text(rewrite.result())


def prefixed_name(item: Any, *, key: str, prefix: str) -> str | None:
    """An `Identity` for lists in which an object is devenv's if the text under `key` begins with `prefix`."""
    if not isinstance(item, dict):
        return None
    name = item.get(key)
    if isinstance(name, str) and name.startswith(prefix):
        return name
    return None


def sync_list(text: str, path: Path, items: Sequence[Any], identity: Identity) -> str:
    """`JsonDocument.sync` for a file whose root is the list."""
    document = JsonDocument(text, path, "[")
    document.step = _first_match(r"[\r\n]([ \t]+)\{", text, default="  ")
    document.sync_root(items, identity)
    return document.text
