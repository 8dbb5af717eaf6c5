"""Runs other programs, and takes care of their logs, deadlines and descendants."""

import contextlib
import functools
import logging
import os
import re
import shlex
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from devenv import ranks
from devenv.errors import ProvisionError
from devenv.log import suppress

_logger = logging.getLogger(__name__)

_KEPT_LINES = 20_000
_TIMED_OUT = -1
_MASK = "***"
# Where a URL carries credentials: `user:password@`, the query, and conda's `/t/TOKEN/`.
_URL_CREDENTIALS = (
    re.compile(r"(://)[^/\s]*(?=@)"),
    re.compile(r"(://[^?\s]*\?)\S+"),
    re.compile(r"(://[^/\s]*/t/)[^/\s]+"),
)
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|KEY", re.IGNORECASE)
# A shorter value is a switch such as `1` or `true`, and masking it would garble the command.
_SHORTEST_SECRET = 6


@dataclass(frozen=True)
class Command:
    """A program with its arguments, working folder and environment variables. None inherits devenv's own."""

    args: Sequence[str | Path]
    cwd: Path | None = None
    env: Mapping[str, str] | None = None

    def __str__(self) -> str:
        return shlex.join(map(str, self.args))

    def masked(self) -> str:
        """The command line for a diagnostic log, without credentials.

        A setting such as `-DTOKEN=${env:API_TOKEN}` copies a variable into an argument, so those are masked too.
        """
        env = {**os.environ, **(self.env or {})}
        secrets = [value for name, value in env.items() if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET]
        return shlex.join(mask(str(argument), secrets) for argument in self.args)


def mask(argument: str, secrets: Sequence[str] = ()) -> str:
    """A text without these secrets, and without the credentials in any URL."""
    for secret in sorted(secrets, key=len, reverse=True):
        argument = argument.replace(secret, _MASK)
    for pattern in _URL_CREDENTIALS:
        argument = pattern.sub(rf"\1{_MASK}", argument)
    return argument


@dataclass(frozen=True)
class Completed:
    """A program's exit status, and what it printed."""

    status: int
    output: str

    @property
    def ok(self) -> bool:
        return self.status == 0

    def tail(self, lines: int = 15) -> str:
        return "\n".join(self.output.strip().splitlines()[-lines:])


@dataclass
class GuardedProcess:
    """A session leader that `guarded` watches. Set `has_ended` once it has been waited for."""

    pid: int
    has_ended: bool = False


@functools.cache
def _guard() -> "subprocess.Popen[bytes]":
    """The process that kills our programs if devenv is killed: a compiler left over would write into the next build."""
    command = (sys.executable, "-I", "-S", Path(__file__).with_name("guard.py"))
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        command, bufsize=0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )


def _tell_guard(session: int) -> None:
    """Add a session to the guard's list, or remove it if the number is negative."""
    with suppress(OSError):
        if pipe := _guard().stdin:
            pipe.write(b"%d\n" % session)


def stop_guarding(pid: int) -> None:
    """Let a program that `spawn` has started outlive a devenv that is killed."""
    _tell_guard(-pid)


@contextlib.contextmanager
def guarded(pid: int) -> Iterator[GuardedProcess]:
    """Make sure that a session leader and its family outlive neither this block nor devenv.

    The family is killed on the way out, unless `has_ended` is set. Whoever started the leader still waits for it.
    """
    leader = GuardedProcess(pid)
    _tell_guard(pid)
    try:
        yield leader
    finally:
        if not leader.has_ended:
            kill_family(pid)
        _tell_guard(-pid)


@contextlib.contextmanager
def spawn(
    command: Command, *, stdin: int = subprocess.DEVNULL, stderr: int = subprocess.STDOUT
) -> Iterator["subprocess.Popen[bytes]"]:
    """Start a program in a session of its own. Unless it has ended by itself, it is killed on the way out."""
    started = time.monotonic()
    process = _start(command, stdin, stderr)
    try:
        with guarded(process.pid) as leader:
            try:
                if _logger.isEnabledFor(logging.DEBUG):
                    _logger.debug("started process %d: %s", process.pid, command.masked())
                yield process
            finally:
                leader.has_ended = process.returncode is not None
    finally:
        # Leaving a Popen's context closes its pipes and waits for it.
        with contextlib.suppress(BrokenPipeError), process:
            pass
        seconds = time.monotonic() - started
        _logger.debug("process %d ended with status %s after %.2f s", process.pid, process.returncode, seconds)


def _start(command: Command, stdin: int, stderr: int) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command.args,
            cwd=command.cwd,
            env=command.env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=stderr,
            start_new_session=True,
            pass_fds=ranks.inherited_descriptors(),
        )
    except OSError as error:
        _logger.debug("cannot start %s: %s", command.masked(), error.strerror)
        raise ProvisionError(
            f"cannot start {error.filename or command.args[0]}: {error.strerror}",
            hint="check that it is installed and executable",
        ) from None


def kill_family(leader: int) -> None:
    """Kill a session's leader, its descendants, and the orphans that are still in its session."""
    family = set()
    for pid in psutil.pids():
        # Any process of the machine may end while this looks at it.
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(pid) == leader and (member := psutil.Process(pid)) not in family:
                family |= {member, *member.children(recursive=True)}
    # The leader goes last: a debugger that dies first lets its program run on.
    for member in sorted(family, key=lambda member: member.pid == leader):
        with suppress(psutil.Error):
            member.kill()


def run(command: Command, *, log: Path, on_line: Callable[[str], None] | None = None) -> Completed:
    """Run a long step, appending all that it prints to `log`."""
    kept: deque[str] = deque(maxlen=_KEPT_LINES)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab", buffering=0) as stream, spawn(command) as process:
        stream.write(os.fsencode(f"$ {command.masked()}\n"))
        assert process.stdout is not None
        for raw in process.stdout:
            stream.write(raw)
            line = raw.decode(errors="replace").rstrip()
            kept.append(line)
            if on_line:
                on_line(line)
        return Completed(process.wait(), "\n".join(kept))


def ask(command: Command, *, timeout: float = 60) -> Completed:
    """Run a short query. The output is its stdout, or its stderr if it failed."""
    with spawn(command, stderr=subprocess.PIPE) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            return Completed(_TIMED_OUT, f"no answer in {timeout:g} s")
        if process.returncode != 0 and stderr:
            return Completed(process.returncode, os.fsdecode(stderr))
        return Completed(process.returncode, os.fsdecode(stdout))
