"""A launched program with its child processes: one target for the program, and one for each child that needs it."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from devenv import process
from devenv.errors import UsageError
from devenv.target import arch, code_search, mappings, procfs, ptrace
from devenv.target.children import ChildWatcher, InheritedBreakpoints
from devenv.target.errors import CommandRefused
from devenv.target.events import ChildLost, ChildReady, StopEvent, TargetEvent
from devenv.target.gdb.opening import open_target
from devenv.target.protocol import Attach, Core, Start, Target, TargetOptions
from devenv.target.watched import Watchlist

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
        return self.watcher is not None and self.watcher.is_watching(pid)

    def on_fork(self, parent: Target, stop: StopEvent, inherited: InheritedBreakpoints | None) -> None:
        """Start watching the child of a stop at a fork, if children are followed."""
        if self.watcher and not _is_drivers_helper(parent, stop):
            self.watcher.adopt(parent.pid, stop, inherited)

    def attach(self, ready: ChildReady) -> Target | None:
        """Give a child a debugger of its own. The target is stopped.

        None if the child has ended. If it cannot be traced, `ChildLost` is also sent.
        """
        assert self.watcher is not None
        released = functools.partial(self.watcher.released, ready.pid)
        # The entry's set-up commands have worked once, for the program itself.
        setup = [dataclasses.replace(command, may_fail=True) for command in self._options.setup]
        options = dataclasses.replace(self._options, setup=setup)
        try:
            with contextlib.ExitStack() as stack:
                # Only our ptrace had the child killed with devenv. Otherwise the watcher kills it.
                stack.enter_context(process.guarded(ready.pid)).has_ended = True
                target = stack.enter_context(open_target(Attach(ready.pid, released), options, self._notify))
                self._attached[target] = stack.pop_all()
                return target
        except CommandRefused as error:
            if not procfs.has_ended(ready.pid):
                self._notify(ChildLost(ready.pid, f"the debugger cannot attach to it: {error}"))
            return None
        finally:
            # If the debugger failed before it came to attach, the child runs on without one.
            with released():
                pass

    def close_target(self, target: Target) -> None:
        """End the debugger of a child. A child that still lives runs on."""
        self._loaded_by_closed += target.loaded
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
        watchlist = Watchlist(processor, needs_debugger, notify, options.is_interactive, start.launch.rank)
        watcher = ChildWatcher(watchlist)
        options = dataclasses.replace(options, stops_at_forks=True)
    with (
        open_target(start, options, notify) as root,
        contextlib.closing(ProcessTree(root, options, watcher, notify)) as tree,
    ):
        yield tree


@contextlib.contextmanager
def open_alone(
    origin: Attach | Core, options: TargetOptions, notify: Callable[[TargetEvent], None]
) -> Iterator[ProcessTree]:
    """A running process of the user's, or a core file. Children are not followed, since they would die with devenv."""
    if isinstance(origin, Attach):
        ptrace.require_attachable(origin.pid)
    with open_target(origin, options, notify) as root:
        yield ProcessTree(root, options, None, notify)
