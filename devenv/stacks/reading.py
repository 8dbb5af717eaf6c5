"""Reads the merged stack of every thread of one stopped process."""

import bisect
import dataclasses
import functools
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from devenv.injected.cpython.frames import LONGEST_LIST, PythonFrame
from devenv.injected.cpython.memory import Unreadable
from devenv.log import suppress
from devenv.mixed import kernels, stack
from devenv.mixed.glue import Glue
from devenv.ranks import Task
from devenv.stacks import selection
from devenv.stacks.python import MOST_LOCALS, Python, PythonThreads
from devenv.stacks.report import Language, ReportedFrame, ReportedThread
from devenv.stacks.selection import LocatedFrame
from devenv.target import cython, mappings
from devenv.target.dump import LoadedBinary
from devenv.target.errors import CommandRefused
from devenv.target.protocol import Target
from devenv.target.values import GPU_THREAD, UNKNOWN_FUNCTION, Frame, FrameId, Thread

DEEPEST = 1000
# The interpreter has a hidden frame for each call from C, and those count towards the limit too.
_SURELY_WHOLE = LONGEST_LIST // 2 - 1
# The variables of a runaway recursion's outer frames would take minutes to read.
_FRAMES_WITH_LOCALS = 50
# The offset of `__owner` in glibc's `pthread_mutex_t`.
_MUTEX_OWNER = 8
_ABOVE_EVERY_STACK = 1 << 64
_C_LIBRARY_ALIAS = re.compile(r"^(__GI_+(libc_)?|___)")


@dataclass(frozen=True)
class ReadOptions:
    """What to read."""

    glue: Glue
    with_locals: bool


@dataclass(frozen=True)
class StoppedProcess:
    """All that is known of a process before a debugger looks at it. Relative file names start from `folder`."""

    pid: int
    binaries: Mapping[Path, LoadedBinary]
    python: Python
    python_threads: PythonThreads
    folder: Path
    task: Task | None = None


@dataclass(frozen=True)
class Culprit:
    """The thread at fault. Its native frames below `level` only report the error. `origin` is a GPU fault's line."""

    thread: Thread
    level: int = 0
    origin: Frame | None = None


def python_only(process: StoppedProcess, names: Mapping[int, str], options: ReadOptions) -> list[ReportedThread]:
    """The threads as far as they are known without a debugger. `names` has each by its id."""
    threads = []
    for tid, name in names.items():
        frames = [_python_frame(process, frame, options) for frame in process.python_threads.frames.get(tid, ())]
        threads.append(_thread(process, tid, name, frames))
    return threads


def _thread(process: StoppedProcess, tid: int, name: str, frames: Sequence[ReportedFrame]) -> ReportedThread:
    if tid == process.pid and process.python.binaries:
        name = "MainThread"
    return ReportedThread(
        tid, process.pid, name, frames, holds_gil=tid == process.python_threads.gil_holder, task=process.task
    )


def _python_frame(process: StoppedProcess, frame: PythonFrame, options: ReadOptions) -> ReportedFrame:
    file = stack.from_python(frame, options.glue, process.folder).file
    # Only the standard library has this folder's name directly after `lib`.
    is_users = not options.glue.has_python_file(file) and "/lib/python3" not in file and os.path.isfile(file)
    variables = process.python_threads.locals.get(frame.address)
    return ReportedFrame("python", frame.function, file, frame.line, is_users=is_users, locals=variables)


class StackReader:
    """Reads the stacks of the process that `target` has stopped."""

    def __init__(self, target: Target, process: StoppedProcess, options: ReadOptions) -> None:
        self._target = target
        self._process = process
        self._options = options
        self._binary_at = functools.cache(functools.partial(mappings.binary_at, target.mappings()))
        # The binaries that have frames, and that cannot be read.
        self.unreadable: dict[Path, None] = {}

    def threads(self, culprit: Culprit | None = None) -> list[ReportedThread]:
        found = []
        if self._target.gpu and (on_gpu := self._target.gpu.thread):
            found.append(self._gpu_thread(on_gpu, culprit))
        elif culprit and culprit.origin and culprit.origin.file:
            # The warp has ended, and only the line of its fault is known.
            frame = self._source_frame("gpu", culprit.origin, None)
            found.append(ReportedThread(0, self._process.pid, "GPU", [frame], is_at_fault=True))
        threads = self._target.threads()
        tids = {thread.tid for thread in threads}
        for thread in threads:
            is_at_fault = culprit is not None and culprit.thread == thread
            is_at_fault = is_at_fault and not any(each.is_at_fault for each in found)
            read = self._host_thread(thread, culprit.level if culprit and is_at_fault else 0)
            owner = read.waits_for_mutex_of if read.waits_for_mutex_of in tids else None
            found.append(dataclasses.replace(read, is_at_fault=is_at_fault, waits_for_mutex_of=owner))
        return found

    def _native(self, thread: Thread, first_level: int) -> tuple[list[LocatedFrame], bool]:
        """A thread's native frames, and whether outer ones are missing. They end where gdb could only guess."""
        listed = self._target.frames(thread.id, DEEPEST)
        found = []
        for frame in listed[first_level:]:
            binary = self._binary_at(frame.pc)
            found.append(LocatedFrame(frame, binary))
            if binary and binary in self._process.binaries and self._process.binaries[binary].file is None:
                self.unreadable[binary] = None
                return found, True
            if binary is None and frame.source.function == UNKNOWN_FUNCTION and frame.level > first_level + 1:
                return found[:-1], True
        return found, len(listed) == DEEPEST

    def _host_thread(self, thread: Thread, first_level: int) -> ReportedThread:
        native, is_incomplete = self._native(thread, first_level)
        interpreter = self._process.python.binaries
        # Without Python's frames, the interpreter's own are all that there is to show.
        hidden = interpreter if self._process.python.interpreter else ()
        shown = selection.worth_showing(native, hidden, self._options.glue)
        frames = self._merged(thread, shown)
        read = _thread(self._process, thread.tid, thread.name, frames)
        return dataclasses.replace(
            read,
            waits_for_gil=selection.waits_for_gil(native, interpreter) and not read.holds_gil,
            waits_for_mutex_of=self._mutex_owner(thread) if selection.waits_for_mutex(native) else None,
            is_incomplete=is_incomplete or len(self._process.python_threads.frames.get(thread.tid, ())) > _SURELY_WHOLE,
        )

    def _mutex_owner(self, thread: Thread) -> int | None:
        with suppress(CommandRefused, Unreadable):
            return self._target.memory().number(self._target.first_argument(thread.id) + _MUTEX_OWNER, 4)
        return None

    def _merged(self, thread: Thread, native: Sequence[LocatedFrame]) -> list[ReportedFrame]:
        """Stacks grow downwards, and a Python frame knows where on the stack the interpreter was entered for it."""

        @functools.cache
        def stack_pointer(index: int) -> int:
            with suppress(CommandRefused):
                return self._target.stack_pointer(FrameId(thread.id, native[index].frame.level))
            return _ABOVE_EVERY_STACK

        frames: list[ReportedFrame] = []
        taken = 0

        def take_native(end: int) -> int:
            for index in range(taken, end):
                frames.append(self._native_frame(thread, native[index], with_locals=index < _FRAMES_WITH_LOCALS))
            return end

        for frame in self._process.python_threads.frames.get(thread.tid, ()):
            taken = take_native(bisect.bisect(range(len(native)), frame.entered_at, lo=taken, key=stack_pointer))
            frames.append(_python_frame(self._process, frame, self._options))
        take_native(len(native))
        return frames

    def _native_frame(self, thread: Thread, each: LocatedFrame, *, with_locals: bool) -> ReportedFrame:
        source = each.frame.source
        if source.function == UNKNOWN_FUNCTION:
            loaded = self._process.binaries.get(each.binary) if each.binary else None
            source = Frame(f"+{each.frame.pc - loaded.base:#x}" if loaded else f"{each.frame.pc:#x}")
        elif each.is_in_c_library:
            # Its debug information has internal aliases, and paths that mean nothing here.
            source = Frame(_C_LIBRARY_ALIAS.sub("", source.function))
        frame_id = FrameId(thread.id, each.frame.level) if with_locals else None
        return dataclasses.replace(self._source_frame("native", source, frame_id), library=each.binary)

    def _source_frame(self, language: Language, source: Frame, frame: FrameId | None) -> ReportedFrame:
        file = str(source.file or "")
        is_users = not self._options.glue.has(file, source.function)
        variables = None
        if self._options.with_locals:
            is_wanted = file and not self._options.glue.is_binding_code(file, source.function)
            variables = self._locals(frame, source) if frame and is_wanted else {}
        function = cython.function_name(source.function, file)
        return ReportedFrame(language, function, file, source.line, is_users=is_users, locals=variables)

    def _locals(self, frame: FrameId, source: Frame) -> dict[str, str]:
        reader = self._target.variables
        names = itertools.islice(reader.initialised(frame, source).items(), MOST_LOCALS)
        values = {shown: reader.value(frame, name) for shown, name in names}
        return {name: value.text if value.readable else " ".join(value.text.split()) for name, value in values.items()}

    def _gpu_thread(self, thread: Thread, culprit: Culprit | None) -> ReportedThread:
        """Its kernel's frames, and then those of the host thread that waits in the launch."""
        sources = [frame.source for frame in self._target.frames(GPU_THREAD, DEEPEST)]
        # A warp runs on for a moment after a fault, and may have left its line.
        if culprit and culprit.origin and culprit.origin.file:
            sources[:1] = [culprit.origin]
        frames = [self._source_frame("gpu", each, FrameId(GPU_THREAD, level)) for level, each in enumerate(sources)]
        if launcher := kernels.find_launcher(self._target):
            frames += self._host_thread(launcher.thread, launcher.level).frames
        is_at_fault = culprit is not None and culprit.thread.is_on_gpu
        return ReportedThread(0, self._process.pid, thread.name, frames, is_at_fault=is_at_fault)
