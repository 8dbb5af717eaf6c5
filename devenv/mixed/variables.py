"""Variables and expressions at a stop, on both sides."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from devenv.injected.cpython.objects import Unreadable
from devenv.mixed.agent_client import Halt, Python, Pythons, Unsafe
from devenv.mixed.stack import Frame
from devenv.target import cython, values
from devenv.target.errors import DebuggerError, DebuggerGone
from devenv.target.gdb import locals
from devenv.target.gdb.mi import quote

Fields = dict[str, Any]
# Lists the children of something, from a start and up to a count.
Lister = Callable[[int, int], list[Fields]]
_PAGE = 500
_ACCESS = ("public", "private", "protected")


class Variables:
    """Its references hold for one stop."""

    def __init__(self, pythons: Pythons, halt: Halt) -> None:
        self.pythons = pythons
        self.halt = halt
        self.gdb = pythons.program.gdb
        self._listers: list[Lister] = []
        self._made: list[str] = []

    def close(self) -> None:
        for name in self._made:
            self.gdb.attempt(f"-var-delete {name}")

    def _reference(self, lister: Lister) -> int:
        self._listers.append(lister)
        return len(self._listers)

    def children(self, reference: int, start: int, count: int, *, named_only: bool = False) -> list[Fields]:
        """An editor asks a container that it pages for its named children too, and there are none."""
        if named_only:
            return []
        if not 0 < reference <= len(self._listers):
            raise DebuggerError("that value belongs to an earlier stop")
        return self._listers[reference - 1](start, count or _PAGE)

    def scopes(self, frame: Frame) -> list[Fields]:
        listers: dict[str, Lister] = {"Locals": functools.partial(self._native_scope, frame)}
        if frame.is_python:
            listers = {s.title(): functools.partial(self._python_scope, frame, s) for s in ("locals", "globals")}
        return [
            {"name": name, "variablesReference": self._reference(lister), "expensive": name == "Globals"}
            for name, lister in listers.items()
        ]

    def evaluate(self, frame: Frame, text: str) -> Fields:
        found = self._python_value(frame, text) if frame.is_python else self._native_value(frame, text)
        return {"result": found.pop("value"), **{key: value for key, value in found.items() if key != "name"}}

    # Python, through the agent where that is safe, and otherwise from memory.

    def _python(self, frame: Frame) -> Python:
        python = self.pythons.of(frame.thread)
        assert python is not None
        return python

    def _python_scope(self, frame: Frame, scope: str, start: int, count: int) -> list[Fields]:
        python = self._python(frame)
        try:
            return self._asked(python, {"frame": frame.address, "scope": scope}, start, count)
        except DebuggerGone:
            raise
        except DebuggerError:
            return self._read(
                python, lambda: list(python.interpreter.variables(frame.address, scope).items())[start:], count
            )

    def _python_value(self, frame: Frame, text: str) -> Fields:
        python = self._python(frame)
        try:
            return self._described(
                python, self.pythons.ask(python, self.halt, "evaluate", frame=frame.address, text=text)
            )
        except Unsafe as reason:
            for scope in ("locals", "globals"):
                named = functools.partial(python.interpreter.variables, frame.address, scope)
                if found := self._read(python, lambda: [p for p in named().items() if p[0] == text.strip()], 1):  # noqa: B023
                    return found[0]
            raise DebuggerError(
                f"Python cannot safely run now, since {reason}. Variables can still be read by name."
            ) from None

    def _asked(self, python: Python, subject: Fields, start: int, count: int) -> list[Fields]:
        listed = self.pythons.ask(python, self.halt, "variables", **subject, start=start, count=count)
        return [self._described(python, fields) for fields in listed]

    def _described(self, python: Python, fields: Fields) -> Fields:
        lister = functools.partial(self._asked, python, {"handle": fields["handle"]})
        has_children = fields["handle"] and fields.get("length") != 0
        return _variable(
            fields["name"],
            fields["value"],
            fields["type"],
            self._reference(lister) if has_children else 0,
            fields.get("length"),
        )

    def _read(self, python: Python, pairs: Callable[[], Iterable[tuple[str, int]]], count: int) -> list[Fields]:
        objects, found = python.interpreter.objects, []

        def lister(address: int) -> Lister:
            return lambda start, count: self._read(python, lambda: objects.children(address, start), count)

        try:
            for name, address in itertools.islice(pairs(), count):
                length = objects.length(address)
                reference = self._reference(lister(address)) if length else 0
                found.append(_variable(name, objects.text(address), objects.type_name(address), reference, length))
        except Unreadable:
            found.append(_variable("...", "<unreadable>", "", 0, None))
        return found

    # Native code, through gdb's variable objects.

    def _names(self, frame: Frame) -> list[str]:
        command = f"-stack-list-variables {frame.thread.option} --frame {frame.level} --no-values"
        return list(dict.fromkeys(variable["name"] for variable in self.gdb.attempt(command).get("variables", ())))

    def _native_scope(self, frame: Frame, start: int, count: int) -> list[Fields]:
        where = values.Frame(frame.function, Path(frame.file) if frame.file else None, frame.line)
        shown = locals.initialised_locals(self.gdb, f"{frame.thread.option} --frame {frame.level}", where)
        found = []
        for source, name in list(shown.items())[start : start + count]:
            try:
                found.append(self._created(frame, source, name))
            except DebuggerGone:
                raise
            except DebuggerError as error:
                found.append(_variable(source, f"<{error}>", "", 0, None))
        return found

    def _created(self, frame: Frame, name: str, expression: str) -> Fields:
        made = self.gdb.send(f"-var-create {frame.thread.option} --frame {frame.level} - * {quote(expression)}")
        self._made.append(made["name"])
        return self._of_gdb(frame, name, made)

    def _native_value(self, frame: Frame, text: str) -> Fields:
        where = f"{frame.thread.option} --frame {frame.level}"
        if text.startswith("-exec "):
            self.gdb.said.text = ""
            self.gdb.send(f"-interpreter-exec {where} console {quote(text.removeprefix('-exec '))}")
            return _variable("", self.gdb.said.text.rstrip(), "", 0, None)
        expression = cython.c_expression(text, self._names(frame))
        # The whole value, as gdb prints it. Only what has no effect may be evaluated a second time, for its children.
        value = self.gdb.send(f"-data-evaluate-expression {where} {quote(expression)}")["value"]
        if any(sign in expression for sign in ("(", "=", "++", "--")):
            return _variable("", value, "", 0, None)
        return self._created(frame, "", expression) | {"value": value}

    def _of_gdb(self, frame: Frame, name: str, fields: Fields) -> Fields:
        count = int(fields.get("numchild", 0))
        has_children = (
            count or fields.get("has_more") == "1" or (fields.get("dynamic") == "1" and "has_more" not in fields)
        )
        has_children = has_children and fields.get("displayhint") != "string"
        lister = functools.partial(self._native_children, frame, fields)
        value = fields.get("value", "")
        stated = re.match(r"\[(\d+)\]$|[\w:]+ (?:of length|with) (\d+)", value)
        length = int(stated[1] or stated[2]) if stated else None
        return _variable(name, value, fields.get("type", ""), self._reference(lister) if has_children else 0, length)

    def _native_children(self, frame: Frame, parent: Fields, start: int, count: int) -> list[Fields]:
        # A map's printer gives its keys and values in turn.
        width = 2 if parent.get("displayhint") == "map" else 1
        span = f"{quote(parent['name'])} {start * width} {(start + count) * width}"
        listed = self.gdb.attempt(f"-var-list-children {frame.thread.option} --all-values {span}").get("children", [])
        if width == 2:
            return [
                self._of_gdb(frame, f"[{k.get('value')}]", v) for k, v in zip(listed[::2], listed[1::2], strict=False)
            ]
        found = []
        for child in listed:
            is_section = child["exp"] in _ACCESS and "type" not in child
            found += (
                self._native_children(frame, child, 0, _PAGE)
                if is_section
                else [self._of_gdb(frame, child["exp"], child)]
            )
        return found


def _variable(name: str, value: str, kind: str, reference: int, length: int | None) -> Fields:
    """With its length, an editor fetches a large container a page at a time."""
    paged = {"indexedVariables": length} if length and reference else {}
    return {"name": name, "value": value, "type": kind, "variablesReference": reference, **paged}
