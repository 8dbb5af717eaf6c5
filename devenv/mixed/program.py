"""A program that runs under the mixed debugger, with all of its processes and agents. `dap` and `trace` share this."""

import contextlib
import dataclasses
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

from devenv.errors import UsageError
from devenv.injected.cpython import layouts
from devenv.launch.command import as_python
from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.mixed import agent_loader, agent_server, kernels
from devenv.mixed.agent_client import AgentClient, AgentConfig
from devenv.mixed.agent_server import (
    AgentMessage,
    Answer,
    Hello,
    HelperStarted,
    LineReached,
    LogMessage,
    OtherCopies,
    PythonStop,
    Unsupported,
)
from devenv.mixed.glue import Glue
from devenv.mixed.process import DebuggedProcess
from devenv.target import arch, corefile, startup, tree
from devenv.target.children import InheritedBreakpoints
from devenv.target.errors import CommandRefused, DebuggerError
from devenv.target.events import BreakpointChanged, ChildExited, ChildLost, ChildReady, StateChanged, StopEvent
from devenv.target.inbox import Inbox
from devenv.target.protocol import Attach, Core, Start, State, Target, TargetOptions
from devenv.target.values import NativeBreakpoint

# gdb can need this long to read the symbols of a large library.
_COMMAND_SECONDS = 120
_SECONDS_TO_HAND_OVER = 5
# It may follow other options that take no value.
_ISOLATING_FLAG = re.compile(r"-[bBdiOPqsuvx]*[EIS]")


class Controller(Protocol):
    """Decides where some of the program's processes stop, and when they run on."""

    def needs_debugger(self, binary: Path) -> bool:
        """Whether a child that has loaded this file needs a debugger. This is called in background threads."""

    def inherited_breakpoints(self, parent: DebuggedProcess) -> InheritedBreakpoints | None:
        """Where a child that it forks needs a debugger. None if addresses alone cannot tell."""

    def agent_config(self, pid: int) -> AgentConfig: ...

    def add_process(self, process: DebuggedProcess) -> None:
        """Take over a process that has not started yet, or is stopped."""

    def on_change(self, process: DebuggedProcess) -> None:
        """The process may have stopped, in native code or in Python."""

    def on_exit(self, process: DebuggedProcess) -> None: ...

    def on_breakpoint_changed(self, process: DebuggedProcess, point: NativeBreakpoint) -> None: ...

    def on_new_line(self, process: DebuggedProcess) -> None:
        """A line of the user's Python is about to run for the first time, if the program reports lines."""

    def on_other_copies(self, files: Mapping[str, str]) -> None:
        """These are now the files with breakpoints for which the program has imported other files."""

    def on_agent(self) -> None:
        """The program's Python can be debugged from now on."""

    def on_no_agent(self, reason: str) -> None:
        """The program's Python cannot be debugged."""

    def log(self, text: str) -> None: ...


@dataclasses.dataclass(frozen=True)
class Existing:
    """Something to debug that devenv does not start: the process `pid`, or else the `core` file."""

    pid: int = 0
    core: Path | None = None


@dataclasses.dataclass(frozen=True)
class ProgramOptions:
    """How to run a program under the mixed debugger."""

    # An empty, private folder.
    scratch: Path
    # The shell's, for the program's input and output.
    redirections: str = ""
    follow_children: bool = True
    reports_lines: bool = False
    # The lines that run during an import are not reported.
    skips_imports: bool = False
    # A running process or a core file to debug. The launch then gives only the debugger.
    existing: Existing | None = None


def _flag_against_agent(launch: Launch) -> str | None:
    """An option of the program's Python that makes it ignore PYTHONPATH or `sitecustomize`."""
    command = as_python(startup.command(launch))
    return next((flag for flag in command.flags if _ISOLATING_FLAG.match(flag)), None) if command else None


class Program(contextlib.ExitStack):
    """Starts the debugger, and routes each event to the controller of its process. Closing it kills every process.

    A process that devenv has attached to is let go instead. The main controller has the program itself, and every child
    that has no other.
    """

    def __init__(self, launch: Launch, glue: Glue, inbox: Inbox[object], options: ProgramOptions) -> None:
        super().__init__()
        processor = arch.current()
        if processor is None:
            hint = "use the native or the Python entry"
            raise UsageError("stepping between Python and native code needs x86-64 or aarch64", hint=hint)
        self.launch = launch
        self.inbox = inbox
        self.glue = glue
        # Agents add their standard libraries to `glue`, which the cached index of functions must not depend on.
        self._native_glue = glue
        self._processor = processor
        self._options = options
        self._agents: dict[int, AgentClient] = {}
        self._children: dict[int, DebuggedProcess] = {}
        self._controllers: dict[DebuggedProcess, Controller] = {}
        # Called with each child that has just got a debugger, and is stopped.
        self.on_new_child: Callable[[DebuggedProcess], None] = lambda child: self.assign(child, self.main_controller)
        # Why its Python has no agent so far, if that is known.
        self.agent_obstacle = ""
        self.awaits_agent = False
        # What makes a core file incomplete.
        self.warnings: list[str] = []
        with contextlib.ExitStack() as stack:
            stack.enter_context(agent_server.listening(self._agent_folder, self.inbox))
            self._tree = self._open(options.existing, stack) if options.existing else self._start(launch, stack)
            self.push(stack.pop_all())
        self.root = self._wrap(self._tree.root)

    @property
    def _agent_folder(self) -> Path:
        return self._options.scratch / "agent"

    @property
    def _target_options(self) -> TargetOptions:
        return TargetOptions(
            self.launch.debugger_command,
            self.launch.cwd,
            self._options.scratch,
            lambda: _COMMAND_SECONDS,
            self.launch.setup,
            skip_python_symbols=True,
            is_interactive=True,
            # Even a child that is not followed must be rid of the traps of a Step In.
            stops_at_forks=True,
            has_gpu=self.launch.tool.has_gpu_focus,
        )

    def _start(self, launch: Launch, stack: contextlib.ExitStack) -> tree.ProcessTree:
        script = self._options.scratch / "start"
        path = os.pathsep.join(filter(None, (str(self._agent_folder), launch.env.get("PYTHONPATH"))))
        defaults = kernels.BLOCKING_LAUNCHES if launch.tool.has_gpu_focus else {}
        with_agent = dataclasses.replace(launch, env={**defaults, **launch.env, "PYTHONPATH": path})
        startup.write_script(script, with_agent, startup.gdb_environment(), self._options.redirections)
        if flag := _flag_against_agent(launch):
            self.agent_obstacle = f"`python {flag}` does not load devenv's agent; remove that flag"
        needs_debugger = self._needs_debugger if self._options.follow_children or launch.rank is not None else None
        start = Start(launch, script)
        return stack.enter_context(tree.launch(start, self._target_options, self.inbox.put, needs_debugger))

    def _open(self, existing: Existing, stack: contextlib.ExitStack) -> tree.ProcessTree:
        if existing.core:
            dump = corefile.read(existing.core)
            self.warnings += (*dump.warnings, *dump.unreadable(dump.binaries, is_core=True))
            self.agent_obstacle = "a core file cannot run"
            return stack.enter_context(tree.open_alone(Core(dump), self._target_options, self.inbox.put))
        origin = Attach(existing.pid, is_users=True)
        opened = stack.enter_context(tree.open_alone(origin, self._target_options, self.inbox.put))
        try:
            agent_loader.request(opened.root, self._agent_folder)
        except CommandRefused as error:
            self.agent_obstacle = str(error)
            self.warnings.append(f"{error}, so only native code stops")
        else:
            self.agent_obstacle, self.awaits_agent = "This is set when the main thread next runs Python", True
        return opened

    def _needs_debugger(self, binary: Path) -> bool:
        return self.main_controller.needs_debugger(binary)

    def _wrap(self, target: Target) -> DebuggedProcess:
        return DebuggedProcess(target, self._native_glue, self._processor, self._on_fork)

    def _on_fork(self, parent: DebuggedProcess, stop: StopEvent) -> None:
        self._tree.on_fork(parent.target, stop, self._controller_of(parent).inherited_breakpoints(parent))

    @property
    def main_controller(self) -> Controller:
        return self._controllers[self.root]

    @property
    def is_launched(self) -> bool:
        return self._options.existing is None

    def only_starts_a_job(self, process: DebuggedProcess) -> bool:
        """Whether this is the shell that starts the launcher of the rank to debug."""
        return self.launch.rank is not None and process is self.root

    @property
    def can_run(self) -> bool:
        return self._options.existing is None or self._options.existing.core is None

    @property
    def is_native(self) -> bool:
        """Whether a launched program is a binary other than Python."""
        program = startup.find_program(startup.command(self.launch)[0], self.launch)
        return startup.is_binary(program) and not as_python([program, "-c", ""])

    @property
    def loaded(self) -> list[Path]:
        """Every binary that any of its processes has loaded so far."""
        return self._tree.loaded

    def assign(self, process: DebuggedProcess, controller: Controller) -> None:
        self._controllers[process] = controller
        controller.add_process(process)

    def kill(self) -> None:
        """Kill every process and debugger. Any thread may call this, to end a wait."""
        self._tree.kill()

    def signal_foreground(self, number: int) -> None:
        """Send a signal as a terminal does, to the program and its process group. Any thread may call this."""
        if self.root.target.state in (State.RUNNING, State.STOPPED):
            with suppress(ProcessLookupError):
                pid = self.root.target.pid
                if os.getpgid(pid) == pid:
                    os.killpg(pid, number)
                else:
                    os.kill(pid, number)

    def release(self, child: DebuggedProcess) -> None:
        """End a child's debugger and forget the child. If it still lives, it runs on."""
        self._agents.pop(child.target.pid, None)
        self._controllers.pop(child, None)
        if self._children.pop(child.target.pid, None):
            self._tree.close_target(child.target)

    def recover(self) -> bool:
        """After a debugger's error: if a child has lost its debugger, have the other processes go on, and say so."""
        lost = [child for child in self._children.values() if child.target.state is State.LOST]
        if not lost:
            return False
        for child in lost:
            self._on_state_changed(child)
        for process in self._controllers:
            self.inbox.put(StateChanged(process.target.pid))
        return True

    # Children that have no debugger yet.

    def update_children(self) -> None:
        """Bring them up to date, after the main controller's breakpoints have changed."""
        for pid, agent in self._agents.items():
            if self._process(pid) is None:
                agent.configure_in_background(self.main_controller.agent_config(pid))
        if self._tree.watcher:
            self._tree.watcher.recheck()

    def attach_python_children(self) -> None:
        """Give each one that runs Python a debugger, so that its threads can be seen."""
        watcher = self._tree.watcher
        if watcher is None:
            return
        waiting = set(filter(watcher.is_watching, self._agents))
        for pid in waiting:
            watcher.hand_over(pid)

        def is_about_a_child(event: object) -> bool:
            return isinstance(event, ChildReady | ChildExited)

        while waiting and (event := self.inbox.poll(is_about_a_child, _SECONDS_TO_HAND_OVER)):
            self.dispatch(event)
            waiting = set(filter(watcher.is_watching, waiting))

    # Events.

    def _process(self, pid: int) -> DebuggedProcess | None:
        return self.root if pid == self.root.target.pid else self._children.get(pid)

    def dispatch(self, event: object) -> None:
        """Handle an event from the inbox. Raises DebuggerGone if the program's own debugger has ended."""
        match event:
            case StateChanged(pid) if process := self._process(pid):
                self._on_state_changed(process)
            case BreakpointChanged(pid, point) if (process := self._process(pid)) and process in self._controllers:
                self._controllers[process].on_breakpoint_changed(process, point)
            case ChildReady():
                self._on_child_ready(event)
            case ChildExited(pid):
                self._agents.pop(pid, None)
            case ChildLost(pid, reason):
                self.main_controller.log(f"devenv: process {pid} runs without a debugger, since {reason}")
            case Hello():
                self._on_hello(event)
            case Unsupported():
                self._on_unsupported(event.pid, event.name)
            case Answer():
                pass  # Nobody waits for it.
            case AgentMessage():
                self._on_agent_message(event)

    def _on_state_changed(self, process: DebuggedProcess) -> None:
        controller, state = self._controllers.get(process), process.target.state
        if state is State.LOST and process is self.root:
            raise process.target.loss()
        if state is State.LOST:
            self.main_controller.log(f"devenv: the debugger of process {process.target.pid} ended")
        elif state is not State.EXITED:
            if controller:
                controller.on_change(process)
            return
        if process is self.root and self._tree.watcher and (problem := self._tree.watcher.missing_rank()):
            self.main_controller.log(f"devenv: {problem}")
        if controller:
            controller.on_exit(process)
        if process is not self.root:
            self.release(process)

    def _on_child_ready(self, ready: ChildReady) -> None:
        try:
            target = self._tree.attach(ready)
        except DebuggerError as error:
            self.main_controller.log(f"devenv: process {ready.pid} runs without a debugger, since {error}")
            target = None
        agent = self._agents.get(ready.pid)
        if target is None:
            self._agents.pop(ready.pid, None)
            while agent and agent.waiting_stops:
                self._turn_away(agent.waiting_stops.popleft())
            return
        child = self._children[ready.pid] = self._wrap(target)
        if agent:
            child.set_agent(agent, self.glue)
        self.on_new_child(child)

    def _on_hello(self, hello: Hello) -> None:
        process = self._process(hello.pid)
        if process is None and not self._tree.is_followed(hello.pid):
            self._turn_away(hello)
            return
        if hello.build not in layouts.INTERPRETER_LAYOUTS:
            self._on_unsupported(hello.pid, f"Python {hello.build}")
            self._turn_away(hello)
            return
        if hello.standard_library not in self.glue.folders:
            self.glue = dataclasses.replace(self.glue, folders=(*self.glue.folders, hello.standard_library))
        agent = self._agents[hello.pid] = AgentClient(hello)
        if process:
            process.set_agent(agent, self.glue)
        if process is self.root:
            self.main_controller.on_agent()
        if hello.is_attached and hello.build.version < (3, 12) and hello.has_other_threads:
            self.main_controller.log(
                f"In Python {hello.build}, the other threads that exist now stop only in native code"
            )
        hello.link.send(
            "start",
            glue=self.glue.parts,
            root=self.glue.root,
            reports_lines=self._options.reports_lines,
            skips_imports=self._options.skips_imports,
            follows_children=self._tree.watcher is not None,
        )
        config = self._controller_of(process).agent_config(hello.pid)
        agent.configure(hello.link, dataclasses.replace(config, step=None))
        hello.link.leave()

    def _on_unsupported(self, pid: int, name: str) -> None:
        reason = f"devenv cannot debug {name}, only CPython {layouts.SUPPORTED}"
        if pid == self.root.target.pid:
            self.main_controller.on_no_agent(reason)
        else:
            self.main_controller.log(f"{reason}. In process {pid}, only native code stops.")

    def _controller_of(self, process: DebuggedProcess | None) -> Controller:
        return self._controllers.get(process, self.main_controller) if process else self.main_controller

    def _turn_away(self, message: AgentMessage) -> None:
        """Tell the agent of a process that is not debugged to stop nowhere."""
        if isinstance(message, Hello):
            message.link.send("stop")
        else:
            message.link.send("set", **dataclasses.asdict(AgentConfig()))
        message.link.leave()

    def _on_agent_message(self, message: AgentMessage) -> None:
        agent, process = self._agents.get(message.pid), self._process(message.pid)
        controller = self._controller_of(process)
        if agent is None:
            self._turn_away(message)
        elif isinstance(message, HelperStarted):
            agent.add_helper(message)
            agent.configure_in_background(controller.agent_config(message.pid))
        elif isinstance(message, PythonStop):
            agent.waiting_stops.append(message)
            if process in self._controllers:
                controller.on_change(process)
            elif self._tree.watcher:
                self._tree.watcher.hand_over(message.pid)
        else:
            if isinstance(message, LogMessage):
                controller.log(message.text)
            elif isinstance(message, OtherCopies):
                controller.on_other_copies(message.files)
            elif isinstance(message, LineReached) and process:
                controller.on_new_line(process)
            message.link.leave()
