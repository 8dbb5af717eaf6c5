"""Variables and expressions at a stop, in both languages.

Python's values come from the agent where it can run safely, and otherwise from memory.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from devenv.injected.cpython.frames import Interpreter
from devenv.injected.cpython.memory import Unreadable
from devenv.mixed.evaluation import Evaluator, UnsafeToRun
from devenv.mixed.process import DebuggedProcess, ProcessThread
from devenv.mixed.stack import StackFrame
from devenv.target import cython
from devenv.target.errors import CommandRefused
from devenv.target.values import Frame, FrameId, Variable

# An expression that begins so is a command for the native debugger.
_COMMAND_PREFIX = "-exec "
# An expression that has one of these may change the program.
_SIGNS_OF_AN_EFFECT = ("(", "=", "++", "--")
_PYTHON_SCOPES = {"locals": Interpreter.locals, "globals": Interpreter.globals}


@dataclasses.dataclass(frozen=True)
class Scope:
    """A group of a frame's variables. `variables` takes a start and a count."""

    name: str
    variables: Callable[[int, int], list[Variable]]
    is_expensive: bool = False


def scopes(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame) -> list[Scope]:
    if not frame.is_python:
        return [Scope("Locals", _NativeFrameValues(owner, frame).locals)]
    values = _PythonFrameValues(evaluator, owner.process, frame)
    return [
        Scope("Locals", functools.partial(values.scope, "locals")),
        Scope("Globals", functools.partial(values.scope, "globals"), is_expensive=True),
    ]


def evaluate(evaluator: Evaluator, owner: ProcessThread, frame: StackFrame, text: str) -> Variable:
    """The value of an expression in the frame's own language."""
    if frame.is_python:
        return _PythonFrameValues(evaluator, owner.process, frame).evaluate(text)
    return _NativeFrameValues(owner, frame).evaluate(text)


class _NativeFrameValues:
    def __init__(self, owner: ProcessThread, frame: StackFrame) -> None:
        self._target = owner.process.target
        self._frame = FrameId(owner.thread.id, frame.level)
        self._source = Frame(frame.function, Path(frame.file) if frame.file else None, frame.line)

    def locals(self, start: int, count: int) -> list[Variable]:
        reader = self._target.variables
        found = []
        for shown, name in list(reader.initialised(self._frame, self._source).items())[start : start + count]:
            try:
                found.append(reader.expandable(self._frame, shown, name))
            except CommandRefused as error:
                found.append(Variable(shown, f"<{error}>"))
        return found

    def evaluate(self, text: str) -> Variable:
        if text.startswith(_COMMAND_PREFIX):
            return Variable("", self._target.console_command(self._frame, text.removeprefix(_COMMAND_PREFIX)).rstrip())
        reader = self._target.variables
        expression = cython.c_expression(text, reader.names(self._frame))
        value = reader.evaluate(self._frame, expression)
        # Its children take a second evaluation.
        if any(sign in expression for sign in _SIGNS_OF_AN_EFFECT):
            return Variable("", value)
        return dataclasses.replace(reader.expandable(self._frame, "", expression), value=value)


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
            return self._read(lambda: list(self._addresses(name).items())[start:], count)

    def evaluate(self, text: str) -> Variable:
        try:
            return self._from_agent(self._evaluator.ask(self._process, "evaluate", frame=self._address, text=text))
        except UnsafeToRun as reason:
            if found := self._read(lambda: self._look_up(text.strip()), 1):
                return found[0]
            message = f"Python cannot safely run now, since {reason}. Variables can still be read by name."
            raise CommandRefused(message) from None

    # Through the agent.

    def _ask_for_children(self, subject: dict[str, object], start: int, count: int) -> list[Variable]:
        listed = self._evaluator.ask(self._process, "variables", **subject, start=start, count=count)
        return [self._from_agent(fields) for fields in listed]

    def _from_agent(self, fields: dict[str, Any]) -> Variable:
        variable = Variable(fields["name"], fields["value"], fields["type"], length=fields["length"])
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
