"""Starts a program under a native debugger with its exact arguments and environment, and with its own output."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import tempfile
import threading
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from devenv.errors import UsageError
from devenv.launch.entry import Launch
from devenv.target.inbox import Tail

_ENV = "/usr/bin/env"


def argv(launch: Launch) -> list[str]:
    """The command with a binary first. A script or shim starts through `env`, and the debugger follows its exec."""
    if not launch.cwd.is_dir():
        raise UsageError(f"`{launch.name}` runs in {launch.cwd}, which is not a folder", hint="fix its `cwd`")
    find_program(command(launch)[0], launch)
    program = find_program(launch.program, launch)
    words = [program, *launch.args]
    if launch.shell_args is not None:
        # gdb gives an editor's line to the user's own shell.
        shell = shutil.which(os.environ.get("SHELL", "")) or "/bin/sh"
        words = [shell, "-c", f"exec {shlex.quote(program)} {launch.shell_args}"]
    if launch.rank is not None:
        # The launcher is then a child too, which gets no debugger, and in which no breakpoint can hit.
        return ["/bin/sh", "-c", '"$@"; exit $?', "sh", *words]
    return words if is_binary(words[0]) else [_ENV, *words]


def is_binary(program: str) -> bool:
    with open(program, "rb") as stream:
        return stream.read(4) == b"\x7fELF"


def command(launch: Launch) -> list[str]:
    """The command as the user wrote it, without an `env` that only finds its program."""
    if launch.program == _ENV and launch.args and not re.match(r"-|\w+=", launch.args[0]):
        return list(launch.args)
    return [launch.program, *launch.args]


def find_program(name: str, launch: Launch) -> str:
    """The path of a program, as the launch entry's folder and PATH resolve its name."""
    found = shutil.which(launch.cwd / name if "/" in name else name, path=launch.env.get("PATH"))
    if found is None:
        raise UsageError(f"there is no program {name} to run", hint="check its name, and that it is executable")
    return str(found)


@dataclass(frozen=True)
class StartScript:
    """A shell script that becomes the program. A debugger's own commands cannot quote every text, and a script can."""

    path: Path
    # The end of what the program has printed, and each distinct match of the pattern that was asked for.
    output: Tail
    matches: dict[str, None]


def gdb_environment() -> dict[str, str]:
    """The environment variables that gdb passes on or adds."""
    return {**os.environ, "LINES": "", "COLUMNS": "", "SHELL": ""}


def write_script(
    script: Path, launch: Launch, inherited: Mapping[str, str], redirections: str, extended: Collection[str] = ()
) -> None:
    """Write a start script. It unsets each of the `inherited` environment variables that the entry lacks.

    The `extended` ones are lists that the debugger adds to. The entry's value goes after the debugger's.
    """
    lines = [f"exec {redirections}", f"cd {shlex.quote(str(launch.cwd))}"]
    for name in {**inherited, **launch.env}:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            continue
        if name in launch.env and name in extended:
            value = shlex.quote(launch.env[name])
            lines.append(f'case ":${name}:" in *:{value}:*) ;; *) export {name}="${{{name}:+${name}:}}"{value} ;; esac')
        elif name in launch.env:
            lines.append(f"export {name}={shlex.quote(launch.env[name])}")
        else:
            lines.append(f"unset {name}")
    lines.append(f"exec {shlex.join(argv(launch))}")
    script.write_bytes(os.fsencode("\n".join(lines) + "\n"))


@contextlib.contextmanager
def start_script(
    launch: Launch, inherited: Mapping[str, str], *, keep: str = "", extended: Collection[str] = ()
) -> Iterator[StartScript]:
    """A start script in a scratch folder, for a program with no input. `keep` is a pattern to collect in its output."""
    with tempfile.TemporaryDirectory(prefix="devenv-") as scratch:
        script, pipe = Path(scratch, "start"), Path(scratch, "output")
        os.mkfifo(pipe)
        write_script(script, launch, inherited, f"</dev/null >{shlex.quote(str(pipe))} 2>&1", extended)
        kept: dict[str, None] = {}
        with _draining(pipe, keep, kept) as output:
            yield StartScript(script, output, kept)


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


def signal_number(name: str) -> int | None:
    return signal.Signals[name] if name in signal.Signals.__members__ else None
