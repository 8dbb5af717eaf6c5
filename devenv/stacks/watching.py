"""Runs a command until it or one of its children fails, or until a timeout, and reads the stacks then."""

import dataclasses
import os
import signal
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable
from pathlib import Path

import psutil

from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.log import suppress
from devenv.mixed import interrupts, kernels, sanitizers, streams
from devenv.stacks import jobs, python, reading
from devenv.stacks.reading import Culprit, ReadOptions, StackReader, StoppedProcess
from devenv.stacks.report import Reason, ReportedThread, StackReport, in_order, signal_detail
from devenv.stacks.selection import SIGNAL_FRAME
from devenv.target import code_search, procfs, snapshot, startup, tree
from devenv.target.errors import CommandRefused, DebuggerError
from devenv.target.events import ChildExited, ChildLost, ChildReady, ExitStatus, StateChanged, StopEvent, StopReason
from devenv.target.inbox import Deadline, Inbox, Tail
from devenv.target.protocol import Start, State, Target, TargetOptions
from devenv.target.values import GPU_THREAD, Thread

_COMMAND_SECONDS = 300
_SECONDS_TO_HAND_OVER = 5
# One handler may pass a signal on to the one before it, which stops the program again.
_HANDLED_SIGNALS_KEPT = 8
# What a handler calls in the end if it exits.
_EXIT_FUNCTION = "_exit"


def run(
    launch: Launch,
    options: ReadOptions,
    timeout: float | None,
    warn: Callable[[str], None],
    elsewhere: Callable[[int], list[StackReport]],
) -> StackReport:
    """Afterwards none of its processes is left. An interrupt counts as the timeout.

    At the timeout, `elsewhere` gives the stacks of what a process has started on other machines.
    """
    has_gpu = launch.tool.has_gpu_focus
    env = {**(kernels.BLOCKING_LAUNCHES if has_gpu else {}), **launch.env, **sanitizers.stopping_env(launch.env)}
    # Started through `env`, an interpreter would have its debug information read, which takes seconds.
    program, *args = startup.command(launch)
    launch = dataclasses.replace(launch, program=program, args=tuple(args), env=env)
    inbox: Inbox[object] = Inbox()
    output = Tail()
    with (
        tempfile.TemporaryDirectory(prefix="devenv-") as scratch,
        streams.own_streams(lambda chunk: output.add(chunk.decode(errors="replace"))) as redirections,
    ):
        script = Path(scratch, "start")
        startup.write_script(script, launch, startup.gdb_environment(), redirections)
        target_options = TargetOptions(
            launch.debugger_command,
            launch.cwd,
            Path(scratch),
            lambda: _COMMAND_SECONDS,
            launch.setup,
            skip_python_symbols=True,
            is_interactive=True,
            has_gpu=has_gpu,
        )

        def needs_debugger(binary: Path) -> bool:
            """A crash is seen without a debugger, and a GPU fault is not."""
            return has_gpu and code_search.is_accelerator_library(binary)

        with (
            tree.launch(Start(launch, script), target_options, inbox.put, needs_debugger) as processes,
            interrupts.as_events(inbox, signal.SIGINT, signal.SIGTERM),
        ):
            report = _Watch(processes, inbox, options, warn, shows_root=launch.rank is None).until_failure(timeout)
            if report.reason == "timeout":
                report = _with_other_machines(report, processes, elsewhere)
            if processes.watcher and (problem := processes.watcher.missing_rank()):
                raise UsageError(problem, hint="leave out `--rank` to see every process")
    if report.reason == "sanitizer":
        return dataclasses.replace(report, detail=sanitizers.summary(report.output or output.text))
    return report


def _with_other_machines(
    report: StackReport, processes: tree.ProcessTree, elsewhere: Callable[[int], list[StackReport]]
) -> StackReport:
    """Such a launcher's own stacks say nothing. It is then asked to end, since a killed srun leaves its job running."""
    for target in processes.targets:
        if target.state is State.STOPPED and (others := elsewhere(target.pid)):
            kept = [thread for thread in report.threads if procfs.link(thread.pid, "exe") != target.loaded[0]]
            report = jobs.merged(dataclasses.replace(report, threads=kept), others)
            pid = target.pid
            target.detach()
            with suppress(psutil.Error):
                launcher = psutil.Process(pid)
                launcher.terminate()
                launcher.wait(_SECONDS_TO_HAND_OVER)
    return report


class _Watch:
    """One run of a command."""

    def __init__(
        self,
        processes: tree.ProcessTree,
        inbox: Inbox[object],
        options: ReadOptions,
        warn: Callable[[str], None],
        *,
        shows_root: bool,
    ) -> None:
        self._shows_root = shows_root
        self._processes = processes
        self._inbox = inbox
        self._options = options
        self._warn = warn
        self._warnings: list[str] = []
        # For each process: where it has had signals that it handles, and the description of each.
        self._handled: dict[Target, deque[tuple[int, str]]] = defaultdict(lambda: deque(maxlen=_HANDLED_SIGNALS_KEPT))

    def until_failure(self, timeout: float | None) -> StackReport:
        root, deadline = self._processes.root, Deadline(timeout)
        root.resume()
        while root.exit_status is None:
            event = self._inbox.poll(lambda event: True, deadline.remaining())
            if isinstance(event, interrupts.Interrupt):
                return self._everything(f"interrupted by {signal.Signals(event.number).name}")
            try:
                if report := self._on_event(event):
                    return report
            except CommandRefused as error:
                # A thread or a process has ended under a command.
                self._warn(str(error))
            if timeout and not deadline.remaining() and root.exit_status is None:
                return self._everything(f"still running after {timeout:g} s")
        return of_exit(root.exit_status)

    def _on_event(self, event: object) -> StackReport | None:
        target = None
        match event:
            case StateChanged(pid):
                target = next((each for each in self._processes.targets if each.pid == pid), None)
            case ChildReady():
                target = self._attach(event)
            case ChildLost(pid, reason):
                self._warn(f"process {pid} is not watched, since {reason}")
        if target is None or target.state is State.RUNNING:
            return None
        if target.state is State.LOST and target is self._processes.root:
            raise target.loss()
        if target.state is not State.STOPPED:
            if target is not self._processes.root:
                self._processes.close_target(target)
            return None
        while stop := target.take_stop():
            if report := self._on_stop(target, stop):
                return report
        target.resume()
        return None

    def _attach(self, ready: ChildReady) -> Target | None:
        try:
            return self._processes.attach(ready)
        except DebuggerError as error:
            self._warn(f"process {ready.pid} is not watched, since {error}")
        return None

    def _on_stop(self, target: Target, stop: StopEvent) -> StackReport | None:
        if stop.is_fork:
            self._processes.on_fork(target, stop, None)
        elif stop.reason is StopReason.DEVICE_FAULT:
            fault = target.device_fault(stop)
            return self._failure(
                "gpu-fault", fault.description, target, Culprit(Thread(GPU_THREAD), origin=fault.frame)
            )
        elif stop.reason is StopReason.SIGNAL:
            return self._on_signal(target, stop)
        elif stop.reason is StopReason.BREAKPOINT:
            return self._from_handler(target, stop)
        return None

    def _on_signal(self, target: Target, stop: StopEvent) -> StackReport | None:
        """A signal that the program handles is no crash, unless the handler ends the process. A JVM has many."""
        number = startup.signal_number(stop.signal)
        if number is None:
            return None
        detail = signal_detail(stop.signal, target.fault_address(stop.thread))
        if procfs.takes_default_action(target.pid, number):
            if report := self._from_handler(target, stop):
                return report
            level = sanitizers.faulty_level(target, target.frames(stop.thread, reading.DEEPEST))
            is_report = level > 0 and number == signal.SIGABRT
            culprit = Culprit(Thread(stop.thread), level if is_report else 0)
            return self._failure("sanitizer" if is_report else "signal", detail, target, culprit)
        if not self._handled[target]:
            target.breakpoints.add(None, 0, _EXIT_FUNCTION)
        self._handled[target].append((stop.frame.pc, detail))
        if number == signal.SIGTRAP:
            target.pass_trap(stop.thread)
        return None

    def _from_handler(self, target: Target, stop: StopEvent) -> StackReport | None:
        """The report of the first signal, if the thread is ending the process from inside that one's handler."""
        handled = dict(self._handled[target])
        frames = target.frames(stop.thread, reading.DEEPEST) if handled else []
        for level in reversed(range(1, len(frames))):
            if frames[level - 1].source.function == SIGNAL_FRAME and frames[level].pc in handled:
                reporting = sanitizers.faulty_level(target, frames[level:])
                detail = handled[frames[level].pc]
                # A handler such as faulthandler's also takes a sanitizer's abort.
                if reporting and detail == signal.SIGABRT.name:
                    return self._failure("sanitizer", detail, target, Culprit(Thread(stop.thread), reporting))
                return self._failure("signal", detail, target, Culprit(Thread(stop.thread), level))
        return None

    # Reading the stacks.

    def _threads(self, target: Target, culprit: Culprit | None = None) -> list[ReportedThread]:
        binaries = snapshot.binaries(procfs.living_thread(target.pid))
        found = python.find(target.memory(), binaries)
        if found.warning and found.warning not in self._warnings:
            self._warnings.append(found.warning)
        threads = found.threads(with_locals=self._options.with_locals)
        process = StoppedProcess(target.pid, binaries, found, threads, target.working_folder(), procfs.task(target.pid))
        return StackReader(target, process, self._options).threads(culprit)

    def _failure(self, reason: Reason, detail: str, target: Target, culprit: Culprit) -> StackReport:
        threads = in_order(self._threads(target, culprit))
        return StackReport(reason, detail, threads, self._warnings, target.hidden_errors())

    def _everything(self, detail: str) -> StackReport:
        """Stop every process, and only then read them, so that the stacks are of one moment."""
        watcher, targets = self._processes.watcher, self._processes.targets[0 if self._shows_root else 1 :]
        assert watcher is not None
        waiting = set(watcher.watched)
        for pid in waiting:
            is_suspended = procfs.is_held(pid)
            watcher.hand_over(pid)
            if is_suspended:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGCONT)
        for target in targets:
            target.interrupt()
        threads = [thread for target in targets if target.state is State.STOPPED for thread in self._threads(target)]

        def is_about_a_child(event: object) -> bool:
            return isinstance(event, ChildReady | ChildExited)

        while waiting and (event := self._inbox.poll(is_about_a_child, _SECONDS_TO_HAND_OVER)):
            if isinstance(event, ChildReady) and (child := self._attach(event)):
                threads += self._threads(child)
            waiting = set(filter(watcher.is_watching, waiting))
        self._warnings += (f"process {pid} did not stop, and is left out" for pid in sorted(waiting))
        return StackReport("timeout", detail, in_order(threads), self._warnings, self._processes.root.hidden_errors())


def of_exit(status: ExitStatus) -> StackReport:
    """The report of a program that has ended without a stop."""
    if not status.signal:
        return StackReport("exited", f"status {status.code}")
    warning = f"devenv does not stop at {status.signal}, so there is no stack"
    if status.signal == signal.SIGKILL.name:
        warning += "; the kernel sends that when memory runs out"
    return StackReport("signal", status.signal, warnings=[warning])
