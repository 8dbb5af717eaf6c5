"""A program under a gdb at the far end of a pipe, as in a container or on another host.

Its process id and its paths mean nothing on this machine, so everything goes through gdb.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from devenv.launch.entry import Launch, Pipe
from devenv.log import suppress
from devenv.target.errors import DebuggerError
from devenv.target.events import TargetEvent
from devenv.target.gdb import mi, opening
from devenv.target.gdb.mi import MiConnection, Record, RecordKind, quote
from devenv.target.gdb.state import ProcessState
from devenv.target.gdb.target import GdbTarget
from devenv.target.inbox import Deadline, Tail
from devenv.target.mappings import FileMapping
from devenv.target.protocol import State, TargetOptions

_SECONDS_TO_END = 5
_MAPPING = re.compile(r"(?m)^\s*(0x\w+)\s+(0x\w+)\s+0x\w+\s+(0x\w+)\s+(?:[-rwxps]{4}\s+)?(/.*?)\s*$")
_CHECKSUM = re.compile(r"(?m)^([0-9a-f]{64})  (/.*)$")


class _PipedState(ProcessState):
    """It has no `current_pid`, so that no process of this machine is read or signalled in the program's place."""

    def update(self, record: Record) -> None:
        with self.changed:
            super().update(record)
            self.current_pid = 0


class PipedTarget(GdbTarget):
    """The `Target` for such a program. Its binaries have the paths of the far end."""

    @property
    def options(self) -> TargetOptions:
        return self._options

    def interrupt(self, seconds: float = _SECONDS_TO_END) -> None:
        if self.state is State.RUNNING:
            self._gdb.send("-exec-interrupt")
            self.wait(seconds)

    def kill(self) -> None:
        """Killing the pipe's program need not end anything at the far end, so gdb is asked first."""
        with suppress(DebuggerError):
            self.interrupt()
            self._gdb.try_send("kill")
            self._gdb.try_send("-gdb-exit")
        self._gdb.kill()

    def mappings(self) -> list[FileMapping]:
        listed = _MAPPING.findall(self._gdb.console("info proc mappings"))
        # Older releases do not list the permissions.
        return [
            FileMapping(int(start, 16), int(end, 16), int(offset, 16), is_code=True, path=Path(path))
            for start, end, offset, path in listed
        ]

    def checksums(self, files: Iterable[Path]) -> dict[Path, str]:
        """The SHA-256 of each file that the far end can read."""
        printed = self._gdb.console(f"shell sha256sum {shlex.join(map(str, files))} </dev/null")
        return {Path(path): digest for digest, path in _CHECKSUM.findall(printed)}


@contextlib.contextmanager
def open_piped(
    launch: Launch, pipe: Pipe, deadline: Deadline, output: Tail, notify: Callable[[TargetEvent], None]
) -> Iterator[PipedTarget]:
    """A target that has not run yet. `output` gets what the program prints, which comes among gdb's own lines."""
    state = _PipedState(launch.cwd, notify)

    def listen(record: Record) -> None:
        # gdb's remarks on threads and processes are in brackets.
        if state.state is State.RUNNING and record.kind is RecordKind.TEXT and not record.text.startswith("["):
            output.add(record.text)
        state.update(record)

    # The shell takes the arguments that `connect` adds, since the pipe's command is complete.
    command = ("/bin/sh", "-c", f"cd {shlex.quote(str(pipe.cwd))} && exec {shlex.join(launch.debugger_command)}", "sh")
    options = TargetOptions(command, launch.cwd, pipe.cwd, deadline.remaining, launch.setup)
    with mi.connect(command, pipe.environ, deadline.remaining, listen) as gdb:
        target = PipedTarget(gdb, state, options)
        try:
            # Otherwise gdb takes no command while the program runs.
            gdb.send("-gdb-set mi-async on")
            opening.configure(gdb, options)
            _load_program(gdb, launch, pipe)
            state.loaded[launch.cwd / launch.program] = None
            yield target
        finally:
            deadline.extend(_SECONDS_TO_END)
            target.kill()


def _load_program(gdb: MiConnection, launch: Launch, pipe: Pipe) -> None:
    gdb.send(f"-file-exec-and-symbols {quote(launch.program)}")
    # The program must not read gdb's commands.
    gdb.send(f"-exec-arguments <{os.devnull} {launch.shell_args or shlex.join(launch.args)}")
    for name, value in pipe.program_env.items():
        gdb.send(f"set env {name} {value}")
    # `interrupt` stops the program with this.
    gdb.send("handle SIGINT stop print nopass")
