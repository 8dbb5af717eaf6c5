"""One process of the program that has a debugger: its target, its Python, and its traps."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from devenv.injected.cpython.frames import Interpreter
from devenv.injected.cpython.memory import Unreadable
from devenv.injected.cpython.opening import open_interpreter
from devenv.log import suppress
from devenv.mixed import kernels, stack
from devenv.mixed.agent_client import AgentClient
from devenv.mixed.glue import Glue
from devenv.mixed.stack import StackFrame
from devenv.mixed.traps import Traps
from devenv.target.arch import Processor
from devenv.target.events import StopEvent, StopReason
from devenv.target.protocol import Motion, Target
from devenv.target.values import FrameId, Thread


class DebuggedProcess:
    """A process with a debugger. `on_fork` is called at each of its forks, while the child is still held."""

    def __init__(
        self, target: Target, glue: Glue, processor: Processor, on_fork: Callable[["DebuggedProcess", StopEvent], None]
    ) -> None:
        self.target = target
        self.glue = glue
        self.traps = Traps(target, glue, processor)
        self.agent: AgentClient | None = None
        self._processor = processor
        self._on_fork = on_fork
        self._interpreter: Interpreter | None = None

    def set_agent(self, agent: AgentClient, glue: Glue) -> None:
        self.agent, self.glue = agent, glue
        self._interpreter = None

    @property
    def interpreter(self) -> Interpreter | None:
        """The reader of its Python's frames. An agent saves the search for the interpreter, and is not needed."""
        if self.agent is None:
            return stack.find_interpreter(self.target)
        if self._interpreter is None:
            with suppress(Unreadable):
                hello = self.agent.hello
                self._interpreter = open_interpreter(self.target.memory(), hello.runtime, hello.build)
        return self._interpreter

    @property
    def python_folder(self) -> Path:
        """The folder that its Python's relative file names start from."""
        return Path(self.agent.hello.cwd) if self.agent else self.target.working_folder()

    def threads(self) -> list["ProcessThread"]:
        """The program's own threads, without the agent's. At a stop in a kernel, the GPU thread comes last."""
        hidden = self.agent.helper_tids if self.agent else set()
        return [ProcessThread(self, thread) for thread in self._all_threads() if thread.tid not in hidden]

    def _all_threads(self) -> list[Thread]:
        on_gpu = self.target.gpu.thread if self.target.gpu else None
        return [*self.target.threads(), on_gpu] if on_gpu else self.target.threads()

    def thread(self, number: int) -> Thread | None:
        return next((thread for thread in self._all_threads() if thread.id == number), None)

    def thread_with_tid(self, tid: int) -> Thread | None:
        return next((thread for thread in self.target.threads() if thread.tid == tid), None)

    def stack(self, thread: Thread, *, show_glue: bool = False) -> list[StackFrame]:
        if thread.is_on_gpu:
            frames = kernels.frames_on_gpu(self.target, self.glue, show_glue=show_glue)
            if launcher := kernels.find_launcher(self.target):
                frames += kernels.frames_on_host(launcher, self.stack(launcher.thread, show_glue=show_glue))
            return frames
        return stack.merged(self.target, thread, self.interpreter, self.glue, self.python_folder, show_glue=show_glue)

    def runs_agent(self, thread: Thread) -> bool:
        """Whether the innermost Python code of a thread is the agent's."""
        interpreter = self.interpreter
        return interpreter is not None and any(map(stack.is_agents, interpreter.stack(thread.tid)[:1]))

    def resume(self, motion: Motion = Motion.CONTINUE, thread: int | None = None, *, alone: bool = False) -> None:
        self._take_forks()
        self.target.resume(motion, thread, alone=alone)

    def take_stop(self, wanted: Callable[[StopEvent], bool] = lambda stop: True) -> StopEvent | None:
        """The next stop that is not for a fork."""
        self._take_forks()
        return self.target.take_stop(wanted)

    def _take_forks(self) -> None:
        while stop := self.target.take_stop(lambda stop: stop.is_fork):
            if stop.reason is StopReason.FORK:
                self.traps.remove_from_copy(self.target.child_memory(stop))
            self._on_fork(self, stop)

    def rewind_trap(self, stop: StopEvent) -> tuple[int, int] | None:
        """If a trap of ours made this stop, move the thread back, and return the function's entry and first line."""
        if stop.signal != "SIGTRAP":
            return None
        entry = stop.frame.pc - self._processor.trap_overshoot
        body = self.traps.body(entry)
        if body is None:
            return None
        self.target.set_program_counter(stop.thread, entry)
        return entry, body


@dataclass(frozen=True)
class ProcessThread:
    """A thread, with the process that it belongs to."""

    process: DebuggedProcess
    thread: Thread

    def frame_id(self, frame: StackFrame) -> FrameId:
        """Selects a native frame of its stack."""
        return FrameId((frame.launcher or self.thread).id, frame.level)

    def name(self, seen_from: DebuggedProcess) -> str:
        """What to call it in the session of a process."""
        thread, pid = self.thread, self.process.target.pid
        if thread.is_on_gpu:
            name = thread.name
        else:
            name = "Main thread" if thread.tid == pid else f"{thread.name or 'Thread'} {thread.tid}"
        if (rank := self.process.target.rank) is not None:
            return f"{name} of rank {rank}" + ("" if self.process is seen_from else f", process {pid}")
        return name if self.process is seen_from else f"{name} of process {pid}"
