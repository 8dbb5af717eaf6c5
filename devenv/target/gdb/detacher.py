"""Lets an attached process go, with no trap left in it. It runs as a script beside devenv, and so outlives a kill.

Its arguments are the ids of the process and of gdb, gdb's input and output, 1 if the process was suspended, and
devenv's scratch folder. Its own input has devenv's messages, in marshal's format. It acts when it is told to, or when
that input ends.
"""

import contextlib
import marshal
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable

# gdb may be reading a large library's symbols.
_SECONDS_TO_ANSWER = 120
_POLL_SECONDS = 0.005
_SECONDS_BETWEEN_STOP_REQUESTS = 0.1
# The signal and the code with which x86-64 reports a trap instruction.
_STOPPED_BY_A_TRAP = "$_siginfo.si_signo == 5 && $_siginfo.si_code == 128"


class Journal:
    """What devenv has said of its traps."""

    def __init__(self) -> None:
        # The traps that are set, each with the bytes that it covers.
        self.armed: dict[int, bytes] = {}
        # Where a thread is that has hit a trap, each with the trap's address. gdb may not have reported it yet.
        self.past_traps: dict[int, int] = {}
        # Those places at which gdb sets breakpoints of its own. They count only while the traps are set.
        self.ambiguous: set[int] = set()
        self.devenv_lives = False

    def read(self) -> None:
        with contextlib.suppress(EOFError):
            while (message := marshal.load(sys.stdin.buffer)) is not None:
                armed, past_traps, ambiguous = message
                self.armed = {**self.armed, **armed} if armed else {}
                self.past_traps.update(past_traps)
                self.ambiguous.update(ambiguous)
            self.devenv_lives = True

    def trap_before(self, address: int) -> int | None:
        return self.past_traps.get(address) if self.armed or address not in self.ambiguous else None


def _read(path: str) -> str:
    with contextlib.suppress(OSError), open(path, errors="replace") as stream:
        return stream.read()
    return ""


def _has_ended(pid: int) -> bool:
    return _read(f"/proc/{pid}/stat").rpartition(") ")[2][:1] in "XZ"


class Detacher:
    """Gives gdb its last commands. `folder` is an empty one."""

    def __init__(self, pid: int, gdb: int, gdb_input: int, folder: str) -> None:
        self._pid = pid
        self._gdb = gdb
        self._input = gdb_input
        self._folder = folder

    def run(self, journal: Journal, *, was_suspended: bool) -> None:
        # gdb takes no command while the process runs, so this file says that it has stopped.
        self._send("", f"cd {self._folder}", "set language c", "dump binary value stopped 1")
        self._wait(lambda: os.path.exists(f"{self._folder}/stopped"), stops_the_process=True)
        self._restore(journal.armed)
        self._rewind(journal)
        is_attached = self._is_attached()
        if is_attached and not was_suspended:
            # This discards a request to stop that is still pending.
            self._signal(signal.SIGCONT)
        self._send("detach", "quit")
        self._wait(lambda: False, stops_the_process=False)
        if is_attached and was_suspended:
            self._signal(signal.SIGSTOP)

    def _threads(self) -> list[str]:
        with contextlib.suppress(OSError):
            return [f"/proc/{self._pid}/task/{name}" for name in os.listdir(f"/proc/{self._pid}/task")]
        return []

    def _is_attached(self) -> bool:
        """Whether gdb traces every thread. The process's id cannot be another's then."""
        living = [status for thread in self._threads() if "zombie" not in (status := _read(f"{thread}/status"))]
        return bool(living) and all(f"TracerPid:\t{self._gdb}\n" in status for status in living if status)

    def _signal(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self._pid, number)

    def _send(self, *commands: str) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._input, os.fsencode("".join(f"{command}\n" for command in commands)))

    def _wait(self, is_done: Callable[[], bool], *, stops_the_process: bool) -> None:
        """Wait for that, or for gdb's end. gdb also detaches on SIGTERM."""
        started = time.monotonic()
        next_request = started + _SECONDS_BETWEEN_STOP_REQUESTS
        while not is_done() and not _has_ended(self._gdb):
            if time.monotonic() > started + _SECONDS_TO_ANSWER:
                os.kill(self._gdb, signal.SIGTERM)
                return
            if stops_the_process and time.monotonic() > next_request:
                next_request = time.monotonic() + _SECONDS_BETWEEN_STOP_REQUESTS
                if self._is_attached():
                    self._signal(signal.SIGSTOP)
            time.sleep(_POLL_SECONDS)

    def _restore(self, traps: dict[int, bytes]) -> None:
        if not traps:
            return
        with contextlib.suppress(OSError), open(f"/proc/{self._pid}/mem", "wb", buffering=0) as memory:
            for address, original in traps.items():
                with contextlib.suppress(OSError):
                    os.pwrite(memory.fileno(), original, address)

    def _rewind(self, journal: Journal) -> None:
        """Move each thread that has hit a trap back to it. gdb does that only for its own breakpoints."""
        positions = (_read(f"{thread}/syscall").split()[-1:] for thread in self._threads())
        addresses = {int(word, 16) for words in positions for word in words if word.startswith("0x")}
        with open(f"{self._folder}/rewind", "w") as script:
            for address in addresses:
                if trap := journal.trap_before(address):
                    print(
                        f"if $pc == {address} && {_STOPPED_BY_A_TRAP}",
                        f"set $pc = {trap}",
                        "end",
                        sep="\n",
                        file=script,
                    )
        self._send("thread apply all -s source rewind")


def _discard(stream: int) -> None:
    while os.read(stream, 1 << 16):
        pass


def main() -> None:
    pid, gdb, gdb_input, gdb_output, was_suspended = map(int, sys.argv[1:6])
    journal = Journal()
    journal.read()
    if not journal.devenv_lives:
        threading.Thread(target=_discard, args=(gdb_output,), daemon=True).start()
    with tempfile.TemporaryDirectory(prefix="devenv-") as folder:
        Detacher(pid, gdb, gdb_input, folder).run(journal, was_suspended=bool(was_suspended))
    if not journal.devenv_lives:
        shutil.rmtree(sys.argv[6], ignore_errors=True)


if __name__ == "__main__":
    main()
