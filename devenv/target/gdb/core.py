"""A core file under gdb."""

import dataclasses
import signal
from pathlib import Path

from devenv.injected.cpython.memory import Memory
from devenv.target.dump import Dump
from devenv.target.errors import CommandRefused
from devenv.target.events import StopEvent, StopReason
from devenv.target.gdb.mi import MiConnection
from devenv.target.gdb.state import ProcessState
from devenv.target.gdb.target import GdbTarget
from devenv.target.mappings import FileMapping
from devenv.target.protocol import Motion, TargetOptions
from devenv.target.values import Thread


class CoreTarget(GdbTarget):
    """The `Target` for a core file. Its process is gone, and another may have its pid, so nothing here uses that."""

    def __init__(self, gdb: MiConnection, state: ProcessState, options: TargetOptions, dump: Dump) -> None:
        super().__init__(gdb, state, options)
        self._dump = dump
        state.current_pid = 0
        gdb.stop_program = lambda: False
        for thread in self.threads():
            if dump.fault and thread.tid == dump.fault.tid and (frames := self.frames(thread.id, 1)):
                meaning = signal.strsignal(signal.Signals[dump.fault.signal]) or ""
                stop = StopEvent(
                    StopReason.SIGNAL, thread.id, frames[0], signal=dump.fault.signal, signal_meaning=meaning
                )
                state.stops.append(stop)

    def resume(self, motion: Motion = Motion.CONTINUE, thread: int | None = None, *, alone: bool = False) -> None:
        raise CommandRefused("a core file cannot run")

    def handles_signal(self, thread: Thread, number: int) -> bool:
        return False

    def detach(self) -> None:
        """There is nothing to let go."""

    def threads(self) -> list[Thread]:
        names = self._dump.threads
        return [dataclasses.replace(thread, name=names.get(thread.tid, "")) for thread in super().threads()]

    def memory(self) -> Memory:
        return self._dump.memory

    def mappings(self) -> list[FileMapping]:
        return list(self._dump.mappings)

    def working_folder(self) -> Path:
        return self._options.cwd
