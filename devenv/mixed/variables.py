"""Variables and expressions at a stop, in both languages.

Python's values come from the agent where it can run safely, and otherwise from memory.
"""

import dataclasses
import enum
import functools
import itertools
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from devenv.injected.cpython.frames import Interpreter
from devenv.injected.cpython.memory import Unreadable
from devenv.log import suppress
from devenv.mixed.evaluation import Evaluator, UnsafeToRun
from devenv.mixed.process import DebuggedProcess, ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.target import cython
from devenv.target.errors import CommandRefused
from devenv.target.values import Frame, Variable

# An expression that begins so is a command for the native debugger.
_COMMAND_PREFIX = "-exec "
_ASSIGNMENT = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")
_MAY_HAVE_AN_EFFECT = re.compile(rf"{_ASSIGNMENT.pattern}|[\w>)\]]\s*\(")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
# What is being typed: the beginning of a name, perhaps after a value and a `.` or `->`.
_TYPED = re.compile(r"(?P<owner>(?:\w+(?:\[[^\]]*\])*(?:\.|->))*)(?P<start>\w*)$")
_PYTHON_SCOPES = {"locals": Interpreter.locals, "globals": Interpreter.globals}


class Purpose(enum.Enum):
    """What an expression's value is for."""

    DISPLAY = enum.auto()
    # It must change nothing.
    HOVER = enum.auto()
    # It must not be cut short.
    COPY = enum.auto()


@dataclasses.dataclass(frozen=True)
class Scope:
    """A group of a frame's variables. `variables` takes a start and a count."""

    name: str
    variables: Callable[[int, int], list[Variable]]
    is_expensive: bool = False


def scopes(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame) -> list[Scope]:
    if frame.is_marker:
        return []
    if not frame.is_python:
        return [Scope("Locals", _NativeFrameValues(owner, frame).locals)]
    values = _PythonFrameValues(evaluator, owner.process, frame)
    return [
        Scope("Locals", functools.partial(values.scope, "locals")),
        Scope("Globals", functools.partial(values.scope, "globals"), is_expensive=True),
    ]


def _values(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame) -> "_PythonFrameValues | _NativeFrameValues":
    if frame.is_marker:
        raise CommandRefused("this frame only marks the line of the error, and has no variables")
    return _PythonFrameValues(evaluator, owner.process, frame) if frame.is_python else _NativeFrameValues(owner, frame)


def evaluate(
    evaluator: Evaluator, owner: ProcessThread, frame: StackFrame, text: str, purpose: Purpose = Purpose.DISPLAY
) -> Variable:
    """The value of an expression in the frame's own language."""
    return _values(evaluator, owner, frame).evaluate(text, purpose)


def assign(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame, target: str, text: str) -> Variable:
    """Give `target` the value of the expression `text`."""
    return _values(evaluator, owner, frame).assign(target, text)


def completions(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame, text: str) -> tuple[str, list[str]]:
    """The unfinished name at the end of `text`, and the names that it could become. This changes nothing."""
    typed = _TYPED.search(text)
    assert typed is not None
    start, names = typed["start"], []
    # After a call, the owner is not known without making it.
    if not text[: typed.start()].endswith((".", "->")):
        with suppress(CommandRefused):
            names = _values(evaluator, owner, frame).names(typed["owner"])
    shows_private = start.startswith("_")
    return start, [name for name in names if name.startswith(start) and (shows_private or not name.startswith("_"))]


def source_in_memory(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame) -> str:
    """The text of a Python frame's file where only the program has it, as for a Jupyter cell. Otherwise it is empty."""
    if frame.is_python and not os.path.isfile(frame.file):
        with suppress(CommandRefused):
            return str(evaluator.ask(owner.process, "source", frame=frame.address))
    return ""


class _NativeFrameValues:
    def __init__(self, owner: ProcessThread, frame: StackFrame) -> None:
        self._target = owner.process.target
        self._frame = owner.frame_id(frame)
        self._source = Frame(frame.function, Path(frame.file) if frame.file else None, frame.line)

    def locals(self, start: int, count: int) -> list[Variable]:
        reader = self._target.variables
        found = []
        for shown, name in list(reader.initialised(self._frame, self._source).items())[start : start + count]:
            try:
                found.append(self._expandable(shown, name))
            except CommandRefused as error:
                found.append(Variable(shown, f"<{error}>"))
        return found

    def _expandable(self, name: str, expression: str) -> Variable:
        return self._target.variables.expandable(self._frame, name, expression)

    def _in_c(self, text: str) -> str:
        return cython.c_expression(text, self._target.variables.names(self._frame))

    def evaluate(self, text: str, purpose: Purpose) -> Variable:
        reader = self._target.variables
        if purpose is Purpose.HOVER:
            if text.startswith(_COMMAND_PREFIX) or _ASSIGNMENT.search(_QUOTED.sub("", text)):
                raise CommandRefused("a hover does not change the program; use the debug console")
            with reader.without_calls():
                return self.evaluate(text, Purpose.DISPLAY)
        if text.startswith(_COMMAND_PREFIX):
            return Variable("", self._target.console_command(self._frame, text.removeprefix(_COMMAND_PREFIX)).rstrip())
        expression = self._in_c(text)
        if purpose is Purpose.COPY:
            return Variable("", reader.whole(self._frame, expression))
        value = reader.evaluate(self._frame, expression)
        # Its children take a second evaluation.
        if _MAY_HAVE_AN_EFFECT.search(_QUOTED.sub("", expression)):
            return Variable("", value)
        return dataclasses.replace(self._expandable("", expression), value=value)

    def assign(self, target: str, text: str) -> Variable:
        variable = self._expandable("", self._in_c(target))
        assert variable.assign is not None
        return variable.assign(self._in_c(text))

    def names(self, owner: str) -> list[str]:
        reader = self._target.variables
        if owner:
            return [] if _ASSIGNMENT.search(owner) else reader.members(self._frame, self._in_c(owner))
        return sorted(filter(None, map(cython.source_name, reader.names(self._frame))))


class _PythonFrameValues:
    def __init__(self, evaluator: Evaluator, process: DebuggedProcess, frame: StackFrame) -> None:
        self._evaluator = evaluator
        self._process = process
        self._address = frame.address
        interpreter = process.interpreter
        if interpreter is None:
            raise CommandRefused("that frame's process has ended")
        self._interpreter = interpreter

    def scope(self, name: str, start: int, count: int) -> list[Variable]:
        try:
            return self._ask_for_children({"frame": self._address, "scope": name}, start, count)
        except CommandRefused:
            found = self._read(lambda: list(self._addresses(name).items())[start:], count)
            return [dataclasses.replace(each, expression=each.name) if name == "locals" else each for each in found]

    def evaluate(self, text: str, purpose: Purpose) -> Variable:
        try:
            is_passive, whole = purpose is Purpose.HOVER, purpose is Purpose.COPY
            return self._from_agent(self._ask("evaluate", text=text, is_passive=is_passive, whole=whole))
        except UnsafeToRun as reason:
            if found := self._read(lambda: self._look_up(text.strip()), 1):
                return found[0]
            message = f"Python cannot safely run now, since {reason}. Variables can still be read by name."
            raise CommandRefused(message) from None

    def assign(self, target: str, text: str) -> Variable:
        return self._change("assign", text, target=target)

    def names(self, owner: str) -> list[str]:
        try:
            return list(self._ask("names", owner=owner.removesuffix(".")))
        except UnsafeToRun:
            with suppress(Unreadable):
                return [] if owner else sorted({name for scope in _PYTHON_SCOPES for name in self._addresses(scope)})
        return []

    # Through the agent.

    def _ask(self, action: str, **arguments: object) -> Any:
        return self._evaluator.ask(self._process, action, frame=self._address, **arguments)

    def _change(self, action: str, text: str, **arguments: object) -> Variable:
        try:
            return self._from_agent(self._ask(action, text=text, **arguments))
        except UnsafeToRun as reason:
            raise CommandRefused(f"Python cannot safely run now, since {reason}") from None

    def _ask_for_children(self, subject: dict[str, object], start: int, count: int) -> list[Variable]:
        listed = self._evaluator.ask(self._process, "variables", **subject, start=start, count=count)
        return [self._from_agent(fields) for fields in listed]

    def _from_agent(self, fields: dict[str, Any]) -> Variable:
        assign = functools.partial(self._change, "replace", slot=fields["slot"]) if fields["slot"] else None
        variable = Variable(
            fields["name"], fields["value"], fields["type"], None, fields["length"], fields["expression"], assign
        )
        if not fields["handle"] or variable.length == 0:
            return variable
        children = functools.partial(self._ask_for_children, {"handle": fields["handle"]})
        return dataclasses.replace(variable, children=children)

    # From memory.

    def _addresses(self, scope: str) -> dict[str, int]:
        return _PYTHON_SCOPES[scope](self._interpreter, self._address)

    def _look_up(self, name: str) -> list[tuple[str, int]]:
        for scope in _PYTHON_SCOPES:
            if address := self._addresses(scope).get(name):
                return [(name, address)]
        return []

    def _read_children(self, address: int, start: int, count: int) -> list[Variable]:
        return self._read(lambda: self._interpreter.objects.children(address, start), count)

    def _read(self, named_addresses: Callable[[], Iterable[tuple[str, int]]], count: int) -> list[Variable]:
        objects, found = self._interpreter.objects, []
        try:
            for name, address in itertools.islice(named_addresses(), count):
                length = objects.length(address)
                children = functools.partial(self._read_children, address) if length else None
                found.append(Variable(name, objects.text(address), objects.type_name(address), children, length))
        except Unreadable:
            found.append(Variable("...", "<unreadable>"))
        return found
