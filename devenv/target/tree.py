"""A launched program with its child processes: one target for the program, and one for each child that needs it."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from devenv import process
from devenv.errors import UsageError
from devenv.log import suppress
from devenv.target import arch, code_search, mappings, procfs
from devenv.target.children import ChildWatcher
from devenv.target.errors import CommandRefused
from devenv.target.events import ChildLost, ChildReady, StopEvent, StopReason, TargetEvent
from devenv.target.gdb.opening import open_target
from devenv.target.protocol import Attach, Start, Target, TargetOptions

# How far up the stack of a fork to look for an accelerator's driver.
_FORK_CALLER_DEPTH = 6


class ProcessTree:
    """Owns the targets. Its user takes the events, and passes on each fork and each `ChildReady`."""

    def __init__(
        self,
        root: Target,
        options: TargetOptions,
        watcher: ChildWatcher | None,
        notify: Callable[[TargetEvent], None],
    ) -> None:
        self.root = root
        self.watcher = watcher
        self._options = options
        self._notify = notify
        self._attached: dict[Target, contextlib.ExitStack] = {}
        self._loaded_by_closed: list[Path] = []
        # The sessions that attached children have made for themselves, and their guards.
        self._session_of: dict[Target, int] = {}
        self._guards: dict[int, contextlib.ExitStack] = {}

    @property
    def targets(self) -> list[Target]:
        return [self.root, *self._attached]

    @property
    def loaded(self) -> list[Path]:
        """Every binary that any of the processes has loaded so far."""
        found = [path for target in self.targets for path in target.loaded]
        found += self._loaded_by_closed
        if self.watcher:
            found += self.watcher.loaded
        return list(dict.fromkeys(found))

    def is_followed(self, pid: int) -> bool:
        """Whether a child is being watched, or is on its way to a debugger."""
        return self.watcher is not None and self.watcher.knows(pid)

    def on_fork(self, parent: Target, stop: StopEvent) -> None:
        """Start watching the child of a stop at a fork, if children are followed."""
        if self.watcher and not _is_drivers_helper(parent, stop):
            self.watcher.adopt(stop.child_pid, shares_memory=stop.reason is StopReason.VFORK)

    def attach(self, ready: ChildReady) -> Target | None:
        """Give a child a debugger of its own. The target is stopped.

        None if the child has ended. If it cannot be traced, `ChildLost` is also sent.
        """
        assert self.watcher is not None
        stack = contextlib.ExitStack()
        # The entry's set-up commands have worked once, for the program itself.
        setup = [dataclasses.replace(command, may_fail=True) for command in self._options.setup]
        options = dataclasses.replace(self._options, setup=setup)
        try:
            target = stack.enter_context(open_target(Attach(ready.pid), options, self._notify))
        except CommandRefused as error:
            if not procfs.has_ended(ready.pid):
                self._notify(ChildLost(ready.pid, f"the debugger cannot attach to it: {error}"))
            return None
        finally:
            self.watcher.release(ready)
        self._attached[target] = stack
        self._guard(target)
        return target

    def _guard(self, child: Target) -> None:
        """Have a child killed with devenv if it has left the program's session. Only our ptrace tied it to us."""
        with suppress(OSError):
            session = os.getsid(child.pid)
            if session == self.root.session:
                return
            self._session_of[child] = session
            if session not in self._guards:
                self._guards[session] = contextlib.ExitStack()
                # Its members are killed one by one, as children, so this is only for when devenv itself is killed.
                self._guards[session].enter_context(process.guarded(session)).has_ended = True

    def close_target(self, target: Target) -> None:
        """End the debugger of a child. A child that still lives runs on."""
        self._loaded_by_closed += target.loaded
        # Once a session is empty, its number may go to a stranger's.
        session = self._session_of.pop(target, None)
        if session is not None and session not in self._session_of.values():
            self._guards.pop(session).close()
        self._attached.pop(target).close()

    def kill(self) -> None:
        """Kill every process and debugger. Any thread may call this."""
        if self.watcher:
            self.watcher.close()
        for target in reversed(self.targets):
            target.kill()

    def close(self) -> None:
        self.kill()
        for target in list(self._attached):
            self.close_target(target)


def _is_drivers_helper(parent: Target, stop: StopEvent) -> bool:
    """Whether a GPU's driver made this fork. Under cuda-gdb it starts a helper, and hangs if that is traced."""
    mapped = parent.mappings()
    if not any(code_search.is_accelerator_library(mapping.path) for mapping in mapped):
        return False
    callers = (mappings.binary_at(mapped, frame.pc) for frame in parent.frames(stop.thread, _FORK_CALLER_DEPTH))
    return any(caller and code_search.is_accelerator_library(caller) for caller in callers)


@contextlib.contextmanager
def launch(
    start: Start,
    options: TargetOptions,
    notify: Callable[[TargetEvent], None],
    needs_debugger: Callable[[Path], bool] | None,
) -> Iterator[ProcessTree]:
    """A program that is ready to run. On the way out, all of its processes are killed.

    Children are followed if `needs_debugger` is given, which is asked about each binary that they load.
    """
    watcher = None
    if needs_debugger:
        processor = arch.current()
        if processor is None:
            hint = "give the command of the process that you want to stop"
            raise UsageError("following child processes needs x86-64 or aarch64", hint=hint)
        watcher = ChildWatcher(processor, needs_debugger, notify, catches_crashes=options.is_interactive)
        options = dataclasses.replace(options, stops_at_forks=True)
    with (
        open_target(start, options, notify) as root,
        contextlib.closing(ProcessTree(root, options, watcher, notify)) as tree,
    ):
        yield tree
