"""Answers an editor's requests about the frames and values of a stop."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

from devenv.dap import presentation, requests
from devenv.dap.framing import Message
from devenv.dap.presentation import Handles
from devenv.mixed import step_targets, variables, watchpoints
from devenv.mixed.process import ProcessThread
from devenv.mixed.session import Session
from devenv.mixed.stack import StackFrame
from devenv.mixed.step_targets import StepTarget
from devenv.mixed.streams import CapturedStreams
from devenv.mixed.variables import Purpose
from devenv.mixed.watchpoints import Watchable
from devenv.target.errors import CommandRefused
from devenv.target.values import Variable

# For a client that asks for all children at once. A container that is not set up yet can claim billions.
_MOST_CHILDREN = 10_000
_PURPOSES = {"hover": Purpose.HOVER, "clipboard": Purpose.COPY}

_Frame = tuple[ProcessThread, StackFrame]


@dataclass(frozen=True)
class _Parent:
    """A scope or a value whose children can be listed. `listed` has those that have been, by name."""

    frame: _Frame
    children: Callable[[int, int], list[Variable]]
    is_indexed: bool = False
    listed: dict[str, Variable] = field(default_factory=dict)

    def child(self, name: str) -> Variable:
        if name not in self.listed:
            self.listed.update({child.name: child for child in self.children(0, _MOST_CHILDREN)})
        if name not in self.listed:
            raise CommandRefused(f"there is no variable `{name}` here")
        return self.listed[name]


class Inspection:
    """Gives out numbers for frames and values, which last until `clear`."""

    def __init__(self, session: Session, client: requests.Initialize, console: CapturedStreams | None) -> None:
        self._session = session
        self._client = client
        self._console = console
        self._frames: Handles[_Frame] = Handles("frame")
        self._parents: Handles[_Parent] = Handles("value")
        self.step_targets: Handles[StepTarget] = Handles("step target")
        # By their `dataId`, which an editor sends again at later stops.
        self.watchable: dict[str, Watchable] = {}
        self._data_numbers = itertools.count(1)
        self._sources: list[str] = []

    def clear(self) -> None:
        for handles in (self._frames, self._parents, self.step_targets):
            handles.clear()

    def _frame(self, number: int | None) -> _Frame:
        """With no number, it is the frame that the program stopped in."""
        if number is None and (stop := self._session.stop) and (frames := self._session.stack(stop.owner)):
            return stop.owner, frames[0]
        return self._frames.get(number)

    def _value(self, frame: _Frame, variable: Variable) -> Message:
        reference = 0
        if variable.children:
            reference = self._parents.add(_Parent(frame, variable.children, bool(variable.length)))
        return presentation.of_value(variable, reference)

    def stack(self, owner: ProcessThread, arguments: requests.StackTrace) -> Message:
        frames = self._session.stack(owner)
        page = frames[arguments.startFrame :][: arguments.levels or None]
        listed = []
        references = {}
        for frame in page:
            if frame.file not in references:
                references[frame.file] = self._source_reference(owner, frame)
            number = self._frames.add((owner, frame))
            listed.append(presentation.of_frame(number, frame, references[frame.file], self._client))
        return {"stackFrames": listed, "totalFrames": len(frames)}

    def _source_reference(self, owner: ProcessThread, frame: StackFrame) -> int:
        """The number for a source that only the program has, or else 0. The same text keeps its number."""
        text = "" if frame.is_glue else variables.source_in_memory(self._session.evaluator, owner, frame)
        if not text:
            return 0
        if text not in self._sources:
            self._sources.append(text)
        return self._sources.index(text) + 1

    def on_source(self, arguments: requests.SourceText) -> Message:
        if not 1 <= arguments.sourceReference <= len(self._sources):
            raise CommandRefused("the program has no source for that frame")
        return {"content": self._sources[arguments.sourceReference - 1], "mimeType": "text/x-python"}

    def on_scopes(self, arguments: requests.InFrame) -> Message:
        frame = self._frame(arguments.frameId)
        listed = []
        for scope in variables.scopes(self._session.evaluator, *frame):
            reference = self._parents.add(_Parent(frame, scope.variables))
            listed.append({"name": scope.name, "variablesReference": reference, "expensive": scope.is_expensive})
        return {"scopes": listed}

    def on_variables(self, arguments: requests.Variables) -> Message:
        parent = self._parents.get(arguments.variablesReference)
        if arguments.filter == ("named" if parent.is_indexed else "indexed"):
            return {"variables": []}
        children = parent.children(arguments.start, arguments.count or _MOST_CHILDREN + 1)
        if not arguments.count and len(children) > _MOST_CHILDREN:
            children[_MOST_CHILDREN:] = [Variable("...", f"only the first {_MOST_CHILDREN:,} are listed")]
        listed = []
        for child in children:
            parent.listed[child.name] = child
            fields = {"name": child.name, **self._value(parent.frame, child)}
            listed.append({**fields, "evaluateName": child.expression} if child.expression else fields)
        return {"variables": listed}

    def on_evaluate(self, arguments: requests.Evaluate) -> Message:
        is_input = self._session.stop is None or arguments.expression == "^D"
        if is_input and self._console and arguments.context == "repl":
            self._console.type(arguments.expression)
            return {"result": "", "variablesReference": 0}
        evaluator, frame = self._session.evaluator, self._frame(arguments.frameId)
        purpose = _PURPOSES.get(arguments.context, Purpose.DISPLAY)
        fields = self._value(frame, variables.evaluate(evaluator, *frame, arguments.expression, purpose))
        return {"result": fields.pop("value"), **fields}

    def on_setVariable(self, arguments: requests.SetVariable) -> Message:
        parent = self._parents.get(arguments.variablesReference)
        assign = parent.child(arguments.name).assign
        if assign is None:
            raise CommandRefused(f"`{arguments.name}` cannot be changed here")
        return self._value(parent.frame, assign(arguments.value))

    def on_setExpression(self, arguments: requests.SetExpression) -> Message:
        evaluator, frame = self._session.evaluator, self._frame(arguments.frameId)
        return self._value(frame, variables.assign(evaluator, *frame, arguments.expression, arguments.value))

    def on_completions(self, arguments: requests.Completions) -> Message:
        # While the program runs, the console takes its input.
        if self._session.stop is None:
            return {"targets": []}
        lines = arguments.text.split("\n")
        index = 0 if arguments.line is None else self._client.our_line(arguments.line) - 1
        line = lines[index] if 0 <= index < len(lines) else ""
        # The protocol counts columns in UTF-16.
        units = max(0, arguments.column - self._client.first_column)
        typed = line.encode("utf-16-le", "replace")[: 2 * units].decode("utf-16-le", "ignore")
        _, names = variables.completions(self._session.evaluator, *self._frame(arguments.frameId), typed)
        return {"targets": [{"label": name} for name in names]}

    def on_stepInTargets(self, arguments: requests.InFrame) -> Message:
        evaluator, (owner, frame) = self._session.evaluator, self._frame(arguments.frameId)
        found = step_targets.on_line(evaluator, owner, frame) if frame == self._session.stack(owner)[0] else []
        return {"targets": [{"id": self.step_targets.add(target), "label": target.label} for target in found]}

    def on_dataBreakpointInfo(self, arguments: requests.DataBreakpointInfo) -> Message:
        if arguments.variablesReference:
            parent = self._parents.get(arguments.variablesReference)
            frame, text = parent.frame, parent.child(arguments.name).expression
        else:
            frame, text = self._frame(arguments.frameId), arguments.name
        try:
            if not text:
                raise CommandRefused(f"`{arguments.name}` is shown by a printer, and has no address")
            value = watchpoints.watchable(*frame, text)
        except CommandRefused as error:
            return {"dataId": None, "description": str(error)}
        self._session.watchpoints.current.add(value)
        data_id = f"{value.target.pid}-{next(self._data_numbers)}"
        self.watchable[data_id] = value
        accesses = ["write", "read", "readWrite"]
        return {"dataId": data_id, "description": value.name, "accessTypes": accesses, "canPersist": False}
