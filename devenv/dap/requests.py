"""The editor's requests, checked once as they arrive."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from devenv.dap import framing
from devenv.dap.framing import Message
from devenv.launch.requests import MIXED_TYPE

_Item = TypeVar("_Item")
_Number = Annotated[int, Field(ge=0, lt=1 << 31)]
# A client written in Lua cannot tell an empty list from an empty object.
_List = Annotated[list[_Item], BeforeValidator(lambda value: [] if value == {} else value)]
_Object = Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value == [] else value)]

_SEQ = re.compile(rb'"seq"\s*:\s*(\d{1,15})\b')
_COMMAND = re.compile(rb'"command"\s*:\s*"([\w/]{1,100})"')
_PROBLEMS = {
    "missing": "is missing",
    "bool_type": "must be true or false",
    "dict_type": "must be an object",
    "model_type": "must be an object",
    "int_parsing": "must be a whole number",
    "int_type": "must be a whole number",
    "list_type": "must be a list",
    "string_type": "must be a string",
}


class Arguments(BaseModel):
    """A request's arguments. Fields that devenv does not read may hold anything, and null stands for absent."""

    model_config = ConfigDict(strict=True, frozen=True, extra="allow", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {name: value for name, value in fields.items() if value is not None}


class Initialize(Arguments):
    linesStartAt1: bool = True
    columnsStartAt1: bool = True
    supportsANSIStyling: bool = False
    supportsRunInTerminalRequest: bool = False
    supportsStartDebuggingRequest: bool = False

    @property
    def first_column(self) -> int:
        return int(self.columnsStartAt1)

    def their_line(self, line: int) -> int:
        return line if self.linesStartAt1 else max(0, line - 1)

    def our_line(self, line: int) -> int:
        return line if self.linesStartAt1 else line + 1


class ChildAddress(Arguments):
    """Where the session of a child process waits: the socket of its parent's adapter."""

    socket: str
    pid: int


class LaunchArguments(Arguments):
    """The keys that the server reads. The workspace checks those that describe the program."""

    # The editor's name for this adapter.
    type: Any = MIXED_TYPE
    console: str = ""
    followChildren: bool = True
    showGlue: bool = False
    noDebug: bool = False
    stopOnEntry: bool = False
    rank: _Number | None = None
    # Whoever starts `devenv dap` takes this key, and gives it as `--remote`.
    remote: str = ""
    # For `devenv verify`, whose breakpoint on a native function must not stop in a Python function of that name.
    devenvNativeFunctions: bool = False
    env: Any = None

    @field_validator("env")
    @classmethod
    def _has_names(cls, env: object) -> object:
        if isinstance(env, list) and any(isinstance(v, dict) and isinstance(v.get("name"), dict | list) for v in env):
            raise ValueError("each variable's `name` must be a string")
        return env


class AttachArguments(LaunchArguments):
    """One of a process, a core file, and a child that another session offers."""

    # An editor's picker gives it as text.
    processId: Annotated[int, Field(strict=False, gt=0, lt=1 << 31)] | None = None
    coreFile: str = ""
    debugger: str = ""
    devenvChild: ChildAddress | None = None

    @model_validator(mode="after")
    def _names_one(self) -> "AttachArguments":
        if sum(map(bool, (self.processId, self.coreFile, self.devenvChild))) != 1:
            raise ValueError("give either `processId` or `coreFile`")
        return self


class _Breakpoint(Arguments):
    model_config = ConfigDict(extra="ignore")

    condition: str = ""
    hitCondition: str = ""
    logMessage: str = ""


class _SourceBreakpoint(_Breakpoint):
    line: _Number


class _FunctionBreakpoint(_Breakpoint):
    name: str


class _DataBreakpoint(_Breakpoint):
    dataId: str
    accessType: Literal["write", "read", "readWrite"] = "write"


class _Source(Arguments):
    path: str = ""


class SetBreakpoints(Arguments):
    source: _Source
    breakpoints: _List[_SourceBreakpoint] = Field(default_factory=list)


class SetFunctionBreakpoints(Arguments):
    breakpoints: _List[_FunctionBreakpoint] = Field(default_factory=list)


class SetDataBreakpoints(Arguments):
    breakpoints: _List[_DataBreakpoint] = Field(default_factory=list)


class SetExceptionBreakpoints(Arguments):
    filters: _List[str] = Field(default_factory=list)


class AnyThread(Arguments):
    """The arguments of a request that acts on the whole program, whichever thread it names."""

    threadId: int = 0


class OneThread(Arguments):
    threadId: int


class StepIn(OneThread):
    targetId: int | None = None


class StackTrace(OneThread):
    startFrame: _Number = 0
    levels: _Number = 0


class InFrame(Arguments):
    frameId: int | None = None


class Evaluate(InFrame):
    expression: str
    context: str = ""


class SetExpression(InFrame):
    expression: str
    value: str


class Completions(InFrame):
    text: str
    column: _Number
    line: _Number | None = None


class DataBreakpointInfo(InFrame):
    name: str
    variablesReference: int = 0


class SourceText(Arguments):
    sourceReference: int


class SetVariable(Arguments):
    variablesReference: int
    name: str
    value: str


class Variables(Arguments):
    variablesReference: int
    start: _Number = 0
    count: _Number = 0
    filter: str = ""


ARGUMENTS: dict[str, type[Arguments]] = {
    "initialize": Initialize,
    "launch": LaunchArguments,
    "attach": AttachArguments,
    "setBreakpoints": SetBreakpoints,
    "setFunctionBreakpoints": SetFunctionBreakpoints,
    "setExceptionBreakpoints": SetExceptionBreakpoints,
    "setDataBreakpoints": SetDataBreakpoints,
    "dataBreakpointInfo": DataBreakpointInfo,
    "configurationDone": Arguments,
    "disconnect": Arguments,
    "terminate": Arguments,
    "modules": Arguments,
    "threads": Arguments,
    "exceptionInfo": AnyThread,
    "stackTrace": StackTrace,
    "source": SourceText,
    "scopes": InFrame,
    "variables": Variables,
    "evaluate": Evaluate,
    "setVariable": SetVariable,
    "setExpression": SetExpression,
    "completions": Completions,
    "stepInTargets": InFrame,
    "continue": AnyThread,
    "pause": AnyThread,
    "next": OneThread,
    "stepIn": StepIn,
    "stepOut": OneThread,
    "devenv/stop": OneThread,
}


class _Envelope(Arguments):
    type: Literal["request"]
    seq: int
    command: str
    arguments: _Object = Field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    seq: int
    command: str
    arguments: Arguments


@dataclass(frozen=True)
class Refused:
    """A message that gets an error response. `seq` is 0 and `command` is empty where they cannot be read."""

    seq: int
    command: str
    problem: str


@dataclass(frozen=True)
class Response:
    """The editor's response to a request of the adapter's."""

    request_seq: object
    success: bool


def read(stream: IO[bytes]) -> Iterator[Request | Refused | Response]:
    """Each message that an editor sends."""
    for frame in framing.read_frames(stream):
        if isinstance(frame, framing.BadFrame):
            yield _unreadable(frame.body, frame.problem)
            continue
        try:
            message = framing.decode(frame)
        except ValueError as error:
            yield _unreadable(frame, str(error))
            continue
        if message.get("type") == "response":
            yield Response(message.get("request_seq"), message.get("success") is True)
        else:
            yield _checked(message)


def _unreadable(body: bytes, problem: str) -> Refused:
    """The refusal of a body that does not parse. An editor stops waiting only if the response has its number."""
    seq, command = _SEQ.search(body), _COMMAND.search(body)
    return Refused(int(seq[1]) if seq else 0, command[1].decode() if command else "", f"malformed message: {problem}")


def _checked(message: Message) -> Request | Refused:
    seq = message["seq"] if type(message.get("seq")) is int else 0
    command = message["command"] if isinstance(message.get("command"), str) else ""
    try:
        envelope = _Envelope.model_validate(message)
    except ValidationError as error:
        return Refused(seq, command, f"malformed message: {_problem(error)}")
    if command not in ARGUMENTS:
        return Refused(seq, command, f"devenv does not support `{command}`")
    for name, value in envelope.arguments.items():
        if not _is_plain_text(value):
            return Refused(seq, command, f"malformed `{command}` request: `{name}` holds a NUL or a lone surrogate")
    try:
        return Request(seq, command, ARGUMENTS[command].model_validate(envelope.arguments))
    except ValidationError as error:
        return Refused(seq, command, f"malformed `{command}` request: {_problem(error)}")


def _is_plain_text(value: object) -> bool:
    """Whether every string in a value can be a path, an argument or a part of a command for gdb."""
    if isinstance(value, dict):
        return all(map(_is_plain_text, (*value, *value.values())))
    if isinstance(value, list):
        return all(map(_is_plain_text, value))
    try:
        return not isinstance(value, str) or b"\0" not in os.fsencode(value)
    except UnicodeEncodeError:
        return False


def _problem(error: ValidationError) -> str:
    first = error.errors()[0]
    field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).removeprefix(".")
    detail = first["msg"].removeprefix("Value error, ").replace("Input", "it", 1)
    return f"`{field or 'a key'}` {_PROBLEMS.get(first['type'], f'is wrong: {detail}')}"
