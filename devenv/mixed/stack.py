"""One stack for a thread, with its Python and native frames in call order."""

import dataclasses
import functools
import itertools
import os
from dataclasses import dataclass
from pathlib import Path

from devenv.injected.cpython.frames import Interpreter, PythonFrame
from devenv.injected.cpython.memory import Unreadable
from devenv.injected.cpython.opening import find_build, open_interpreter
from devenv.log import suppress
from devenv.mixed.glue import Glue
from devenv.target import cython
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Target
from devenv.target.values import UNKNOWN_FUNCTION, FrameId, NativeFrame, Thread

_DEEPEST = 3000
# In the name of the function that nvcc writes to launch a kernel.
KERNEL_STUB = "__device_stub_"
# The files of the agent's own frames, and of the expressions that it evaluates.
_AGENT_FILES = ("/_devenv_agent/", "<expression>", "<statement>")
# The agent's function that calls the program's signal handlers.
_CALLS_THE_PROGRAM = "call_signal_handler"


@dataclass(frozen=True)
class StackFrame:
    """A frame of either language. A Python frame has an `address`, and a native one has a `level` and a `pc`."""

    function: str
    file: str
    line: int
    is_glue: bool
    # Orders the frames of the two languages.
    stack_pointer: int = 0
    address: int = 0
    level: int = 0
    pc: int = 0
    # It only marks the location of a syntax error or a GPU fault, and has no variables.
    is_marker: bool = False
    # In a GPU thread's stack: the host thread that this frame is of.
    launcher: Thread | None = None

    @property
    def is_python(self) -> bool:
        return bool(self.address)

    @property
    def is_users_native_code(self) -> bool:
        return not self.is_python and not self.is_glue


def find_interpreter(target: Target) -> Interpreter | None:
    """The Python of a stopped process or of a core file, found by its symbols. None if devenv cannot read it."""
    runtime = target.symbol_address("_PyRuntime")
    if runtime is None:
        return None
    with suppress(Unreadable):
        memory = target.memory()
        if build := find_build(memory, target.symbol_address):
            return open_interpreter(memory, runtime, build)
    return None


def from_native(frame: NativeFrame, glue: Glue) -> StackFrame:
    function, file = frame.source.function, str(frame.source.file or "")
    if function == UNKNOWN_FUNCTION:
        name = os.path.basename(frame.library) or UNKNOWN_FUNCTION
    else:
        name = cython.function_name(function, file)
    return StackFrame(name, file, frame.source.line, glue.has(file, function), level=frame.level, pc=frame.pc)


@functools.cache
def _real_path(folder: Path, name: str) -> str:
    return name if name.startswith("<") else os.path.realpath(folder / name)


def from_python(frame: PythonFrame, glue: Glue, folder: Path) -> StackFrame:
    file = _real_path(folder, frame.file)
    return StackFrame(frame.function, file, frame.line, glue.has_python_file(file), frame.entered_at, frame.address)


def of_traceback(
    interpreter: Interpreter, traceback: tuple[tuple[int, int], ...], glue: Glue, folder: Path
) -> list[StackFrame]:
    """The stack of an uncaught exception. The native frames have returned by the time that it is known to be one."""
    with suppress(Unreadable):
        return [
            from_python(interpreter.frame(address)._replace(line=line), glue, folder) for address, line in traceback
        ]
    return []


def marker(name: str, file: str, line: int) -> StackFrame:
    return StackFrame(f"<{name}>", file, line, is_glue=False, is_marker=True)


def is_agents(frame: StackFrame | PythonFrame) -> bool:
    return any(part in frame.file for part in _AGENT_FILES)


def _calls_the_program(frame: StackFrame) -> bool:
    return frame.function.endswith(_CALLS_THE_PROGRAM) and is_agents(frame)


def merged(
    target: Target,
    thread: Thread,
    interpreter: Interpreter | None,
    glue: Glue,
    folder: Path,
    *,
    show_glue: bool = False,
) -> list[StackFrame]:
    """A thread's stack, innermost first. `folder` is where Python's relative file names start from.

    Native glue is left out, except where the thread is stopped in it. So is all that the agent is doing.
    """
    python = [from_python(frame, glue, folder) for frame in interpreter.stack(thread.tid)] if interpreter else []
    innermost = itertools.takewhile(lambda frame: not _calls_the_program(frame), python)
    in_agent = [index for index, frame in enumerate(innermost) if is_agents(frame)]
    agent_entered_at = 0
    if in_agent:
        agent_entered_at = python[in_agent[-1]].stack_pointer
        python = python[in_agent[-1] + 1 :]
    python = [frame for frame in python if not frame.file.startswith("<frozen") and not is_agents(frame)]

    native = [from_native(frame, glue) for frame in target.frames(thread.id, _DEEPEST)]
    for level in range(1, len(native)):
        # Its caller is a stub too, which has the kernel's name and lines.
        if KERNEL_STUB in native[level - 1].function:
            native[level] = dataclasses.replace(native[level], is_glue=True)
    native = [frame for frame in native if show_glue or not frame.is_glue or (frame.level == 0 and not in_agent)]
    if not python:
        return native
    placed = []
    for frame in native:
        # A frame that cannot be unwound has no known place among Python's.
        with suppress(CommandRefused):
            placed.append(
                dataclasses.replace(frame, stack_pointer=target.stack_pointer(FrameId(thread.id, frame.level)))
            )
    placed = [frame for frame in placed if frame.stack_pointer > agent_entered_at]
    # Stacks grow downwards. The interpreter's own frame holds the address at which it was entered, so it comes first.
    return sorted((*placed, *python), key=lambda frame: frame.stack_pointer)
