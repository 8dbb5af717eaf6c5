"""A process under gdb that devenv did not start, and that must outlive devenv."""

import marshal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from devenv import process
from devenv.target import arch, procfs
from devenv.target.errors import DebuggerGone
from devenv.target.gdb.mi import MiConnection
from devenv.target.gdb.state import ProcessState
from devenv.target.gdb.target import GdbTarget
from devenv.target.protocol import State, TargetOptions
from devenv.target.values import Trap


class AttachedTarget(GdbTarget):
    """The `Target` for such a process. Make it before gdb attaches. `detacher.py` does every detach."""

    def __init__(self, gdb: MiConnection, state: ProcessState, options: TargetOptions, pid: int) -> None:
        super().__init__(gdb, state, options)
        self._lock = threading.Lock()
        self._is_released = False
        self.was_suspended = procfs.is_suspended(pid)
        script = Path(__file__).with_name("detacher.py")
        self._detacher = subprocess.Popen(
            (
                sys.executable,
                "-I",
                "-S",
                script,
                *map(str, (pid, gdb.pid, *gdb.pipes, int(self.was_suspended))),
                options.scratch,
            ),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=gdb.pipes,
            cwd="/",
            start_new_session=True,
        )
        # Killed, gdb would leave its breakpoints in the process.
        process.stop_guarding(gdb.pid)
        gdb.may_be_killed = False

    def note_traps(self, traps: Callable[[], Mapping[int, Trap]]) -> None:
        processor, listed = arch.current(), traps()
        overshoot = processor.trap_overshoot if processor else 0
        past_traps = {address + overshoot: address for address in listed} if overshoot else {}
        ambiguous = {trap.body for trap in listed.values()} & past_traps.keys()
        with self._lock:
            if self._is_released:
                raise DebuggerGone("devenv has detached")
            self._tell(({address: trap.original for address, trap in listed.items()}, past_traps, ambiguous))

    def _tell(self, message: object) -> None:
        assert self._detacher.stdin is not None
        self._detacher.stdin.write(marshal.dumps(message))  # type: ignore[arg-type]
        self._detacher.stdin.flush()

    def detach(self) -> None:
        """Any thread may call this."""
        with self._lock:
            if self._is_released:
                return
            self._is_released = True
            self._gdb.stop_sending()
            self._state.current_pid = 0
            self._tell(None)
            self._detacher.communicate()
            self._state.set_state(State.EXITED)

    def kill(self) -> None:
        """The process is not devenv's to kill."""
        self.detach()
