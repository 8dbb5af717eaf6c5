"""One stack, with Python and native frames in call order."""

import dataclasses
import os
from dataclasses import dataclass
from typing import Any

from devenv.injected.cpython.objects import Unreadable
from devenv.mixed.glue import Glue
from devenv.mixed.interpreter import Interpreter, PythonFrame
from devenv.mixed.program import Program, Thread
from devenv.target import cython

_DEEPEST = 3000
_AGENT = ("/_devenv_agent/", "<expression>", "<statement>")


@dataclass(frozen=True)
class Frame:
    """A Python frame has an `address`. A native one has gdb's `level`, and `pc`. `sp` orders the two kinds."""

    thread: Thread
    function: str
    file: str
    line: int
    is_glue: bool
    sp: int = 0
    address: int = 0
    level: int = 0
    pc: int = 0

    @property
    def is_python(self) -> bool:
        return bool(self.address)


def native(thread: Thread, fields: dict[str, Any], glue: Glue) -> Frame:
    file, function = os.path.realpath(fields["fullname"]) if "fullname" in fields else "", fields.get("func", "??")
    name = cython.function_name(function, file) if function != "??" else os.path.basename(fields.get("from", "??"))
    level, pc = int(fields.get("level", 0)), int(fields["addr"], 16)
    return Frame(thread, name, file, int(fields.get("line", 0)), glue.has(file, function), level=level, pc=pc)


def _python(thread: Thread, frame: PythonFrame, glue: Glue) -> Frame:
    return Frame(
        thread, frame.function, frame.file, frame.line, glue.has_file(frame.file), frame.entered_at, frame.address
    )


def of_traceback(
    thread: Thread, interpreter: Interpreter, places: tuple[tuple[int, int], ...], glue: Glue
) -> list[Frame]:
    """The native frames between these have returned by the time that an exception is known to be uncaught."""
    try:
        return [_python(thread, dataclasses.replace(interpreter.frame(at), line=line), glue) for at, line in places]
    except Unreadable:
        return []


def merged(
    program: Program, thread: Thread, interpreter: Interpreter | None, glue: Glue, *, show_glue: bool
) -> list[Frame]:
    """Native glue is left out, except where the thread is stopped in it."""
    listed = program.gdb.attempt(f"-stack-list-frames {thread.option} --no-frame-filters 0 {_DEEPEST}").get("stack", ())
    natives = [native(thread, fields, glue) for fields in listed]
    pythons = [_python(thread, frame, glue) for frame in interpreter.stack(thread.tid)] if interpreter else []
    in_agent = max((index for index, frame in enumerate(pythons) if any(p in frame.file for p in _AGENT)), default=None)
    floor = 0 if in_agent is None else pythons[in_agent].sp
    pythons = [
        frame for frame in pythons[0 if in_agent is None else in_agent + 1 :] if not frame.file.startswith("<frozen")
    ]
    top = natives[0] if natives else None
    kept = [frame for frame in natives if show_glue or not frame.is_glue or (frame is top and in_agent is None)]
    placed = [dataclasses.replace(frame, sp=program.register(thread, "sp", frame.level)) for frame in kept if pythons]
    # The interpreter's frame holds its entry marker, and so has a lower stack pointer than that.
    return sorted((*(frame for frame in placed if frame.sp > floor), *pythons), key=lambda f: f.sp) if pythons else kept
