"""Checks of the machine that every debugger depends on. None changes anything."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from devenv import process
from devenv.config.debuggers import DEBUGGERS
from devenv.errors import ProvisionError
from devenv.target import ptrace
from devenv.vendors.finding import Finding, Severity

_GIGABYTE = 10**9
# A toolchain unpacks to about 1.5 GB, and debug builds are large.
_GIGABYTES_NEEDED = 0.5
_GIGABYTES_WANTED = 5
# At this level Yama forbids attaching altogether, and only a reboot can lower it.
_YAMA_NO_ATTACH = 3
_COMMAND_NOT_FOUND = 127
_SECONDS_TO_ANSWER = 30
_UNSET_PYTHONHOME = "run `unset PYTHONHOME`"

_VERSION_PREFIX = "python="
_PRINT_VERSION = f"import sys; print('{_VERSION_PREFIX}%d.%d' % sys.version_info[:2])"


def tracing() -> Iterator[Finding]:
    """Checks that a debugger may trace programs, and the two kernel features that can forbid it."""
    denial = ptrace.denial()
    if denial:
        detail, fix = denial
        yield Finding(name="ptrace", state="fault", detail=detail, fix=fix)
    else:
        yield Finding(name="ptrace", state="ok", detail="a debugger may trace the programs that it starts")
    yield _check_yama()
    yield _check_seccomp(is_ptrace_denied=denial is not None)


def _check_yama() -> Finding:
    scope = ptrace.yama_scope()
    if scope is None:
        return Finding(name="yama", state="ok", detail="not in this kernel")
    if scope == 0:
        return Finding(name="yama", state="ok", detail="ptrace_scope is 0")
    detail = f"ptrace_scope is {scope}, so attaching to a running process needs CAP_SYS_PTRACE or its consent"
    if scope < _YAMA_NO_ATTACH:
        fix = "run `sudo sysctl kernel.yama.ptrace_scope=0`"
    else:
        fix = "lower it in /etc/sysctl.d, and reboot"
    return Finding(name="yama", state="warning", detail=detail, fix=fix)


def _check_seccomp(*, is_ptrace_denied: bool) -> Finding:
    if not ptrace.has_seccomp_filter():
        return Finding(name="seccomp", state="ok", detail="no filter")
    if is_ptrace_denied:
        return Finding(name="seccomp", state="warning", detail="a filter is active, and may be what denies ptrace")
    return Finding(name="seccomp", state="ok", detail="a filter is active, and allows ptrace")


def disk(name: str, folder: Path) -> Finding:
    """Checks the free space for a folder, which need not exist yet."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(existing).free / _GIGABYTE
    detail = f"{free:.1f} GB free for {folder}"
    if free >= _GIGABYTES_WANTED:
        return Finding(name=name, state="ok", detail=detail)
    fix = "free some space; `devenv clean` removes a workspace's builds, and DEVENV_DEBUG_CACHE moves the cache"
    return Finding(name=name, state="fault" if free < _GIGABYTES_NEEDED else "warning", detail=detail, fix=fix)


def debugger(name: str, program: str, *, is_needed: bool, remedy: str) -> Finding:
    """Checks that a debugger starts, and that its embedded Python works. `remedy` says how to get one that does.

    It runs with this terminal's environment variables, as it would under an editor that was started here.
    """
    severity: Severity = "fault" if is_needed else "warning"
    python_home = os.environ.get("PYTHONHOME")
    version = _run((program, "--version"))
    if version.status == _COMMAND_NOT_FOUND:
        return Finding(name=name, state=severity, detail="not found", fix=remedy, is_not_installed=True)
    if not version.ok:
        fix = remedy if python_home is None else _UNSET_PYTHONHOME
        return Finding(name=name, state=severity, detail=f"{program} does not start: {version.tail(1)}", fix=fix)

    title = version.output.strip().partition("\n")[0]
    python_args = [arg.format(code=_PRINT_VERSION) for arg in DEBUGGERS[name].run_python_args]
    if not python_args:
        return Finding(name=name, state="ok", detail=title)
    if python := _python_version((program, *python_args)):
        return Finding(name=name, state="ok", detail=f"{title}, with Python {python}")
    if python_home is not None:
        detail = f"{title}: its own Python does not start with PYTHONHOME={python_home}"
        return Finding(name=name, state=severity, detail=detail, fix=_UNSET_PYTHONHOME)
    detail = f"{title} has no working Python, so no pretty-printers"
    return Finding(name=name, state="warning", detail=detail, fix=remedy)


def _python_version(command: Sequence[str]) -> str | None:
    for line in _run(command).output.splitlines():
        if line.startswith(_VERSION_PREFIX):
            return line.removeprefix(_VERSION_PREFIX)
    return None


def _run(command: Sequence[str]) -> process.Completed:
    """Runs a command. One that cannot be started gets the status that a shell would give it."""
    try:
        return process.ask(process.Command(command, env=os.environ), timeout=_SECONDS_TO_ANSWER)
    except ProvisionError as error:
        return process.Completed(_COMMAND_NOT_FOUND, error.message)
