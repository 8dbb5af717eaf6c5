"""Starts a program under a native debugger with its exact arguments and variables, and output of its own."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.target.inbox import Tail

_ENV = "/usr/bin/env"


def argv(launch: Launch) -> list[str]:
    """The command with a binary first. A script or shim starts through `env`, and the debugger follows its exec."""
    if not launch.cwd.is_dir():
        raise UsageError(f"`{launch.name}` runs in {launch.cwd}, which is not a folder", hint="mend its `cwd`")
    if launch.program == _ENV and launch.args and not re.match(r"-|\w+=", launch.args[0]):
        find_program(launch.args[0], launch)
    program = find_program(launch.program, launch)
    with open(program, "rb") as stream:
        return [*([] if stream.read(4) == b"\x7fELF" else [_ENV]), program, *launch.args]


def find_program(name: str, launch: Launch) -> str:
    found = shutil.which(launch.cwd / name if "/" in name else name, path=launch.env.get("PATH"))
    if found is None:
        raise UsageError(f"there is no program {name} to run", hint="check its name, and that it is executable")
    return str(found)


@dataclass(frozen=True)
class Starter:
    """A shell script that becomes the program. A debugger's own commands cannot carry every text, and this can."""

    script: Path
    output: Tail
    kept: dict[str, None]


def added_by_gdb() -> dict[str, str]:
    return {**os.environ, "LINES": "", "COLUMNS": "", "SHELL": ""}


def write_script(script: Path, launch: Launch, inherited: Mapping[str, str], redirections: str) -> None:
    command = argv(launch)
    names = [name for name in {**inherited, **launch.env} if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)]
    lines = [
        f"exec {redirections}",
        f"cd {shlex.quote(str(launch.cwd))}",
        *(f"export {n}={shlex.quote(launch.env[n])}" if n in launch.env else f"unset {n}" for n in names),
        f"exec {shlex.join(command)}",
    ]
    script.write_bytes(os.fsencode("\n".join(lines) + "\n"))


@contextlib.contextmanager
def starter(launch: Launch, inherited: Mapping[str, str], *, keep: str = "") -> Iterator[Starter]:
    """`inherited` names variables that the debugger has, or adds, and that the program may not want.

    Only the end of the output is kept, and each distinct text that matches `keep`.
    """
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        script, pipe = Path(scratch, "start"), Path(scratch, "output")
        os.mkfifo(pipe)
        write_script(script, launch, inherited, f"</dev/null >{shlex.quote(str(pipe))} 2>&1")
        kept: dict[str, None] = {}
        with _draining(pipe, keep, kept) as output:
            yield Starter(script, output, kept)


@contextlib.contextmanager
def _draining(pipe: Path, keep: str, kept: dict[str, None]) -> Iterator[Tail]:
    output = Tail()
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    # While we hold a writing end, reads wait for the program and do not meet the end of the file.
    writer = os.open(pipe, os.O_WRONLY)
    os.set_blocking(reader, True)

    def drain() -> None:
        with open(reader, "rb", buffering=0) as stream:
            while chunk := stream.read(1 << 16):
                if keep:
                    kept.update(dict.fromkeys(re.findall(keep, output.text[-300:] + chunk.decode(errors="replace"))))
                output.add(chunk[-4000:].decode(errors="replace"))

    thread = threading.Thread(target=drain, daemon=True)
    thread.start()
    try:
        yield output
    finally:
        os.close(writer)
        thread.join(timeout=1)


def _mappings(pid: int) -> list[tuple[int, int, bool, str]]:
    """Each mapped file of a process: its start, its end, whether it is executable, and its path."""
    try:
        text = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes())
    except OSError:
        return []
    rows = re.findall(r"(?m)^(\w+)-(\w+) (\S+)(?: \S+){3} +(/.*)$", text)
    return [(int(start, 16), int(end, 16), "x" in mode, path) for start, end, mode, path in rows]


def binary_at(pid: int, address: int) -> Path | None:
    """The file that is mapped at an address of a process."""
    return next((Path(path) for start, end, _, path in _mappings(pid) if start <= address < end), None)


def binaries_of(pid: int) -> list[Path]:
    """A process's program and the libraries that it has loaded."""
    return list(dict.fromkeys(Path(path) for _, _, is_code, path in _mappings(pid) if is_code))


def signal_number(name: str) -> int | None:
    return signal.Signals[name] if name in signal.Signals.__members__ else None
