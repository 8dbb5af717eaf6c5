"""Checks of the machine that every debugger depends on. None changes anything."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from devenv import process
from devenv.errors import ProvisionError
from devenv.target import ptrace
from devenv.vendors.finding import Finding

_GIGABYTE = 10**9
# A toolchain unpacks to about 1.5 GB, and debug builds are large.
_GIGABYTES_NEEDED, _GIGABYTES_WANTED = 0.5, 5
_VERSION = "import sys; print('python=%d.%d' % sys.version_info[:2])"


def tracing() -> Iterator[Finding]:
    denial, scope = ptrace.denial(), ptrace.yama_scope()
    if denial:
        yield Finding(name="ptrace", state="fault", detail=denial[0], fix=denial[1])
    else:
        yield Finding(name="ptrace", state="ok", detail="a debugger may trace the programs that it starts")
    if scope:
        detail = f"ptrace_scope is {scope}, so attaching to a running process needs CAP_SYS_PTRACE or its consent"
        fix = "run `sudo sysctl kernel.yama.ptrace_scope=0`" if scope < 3 else "lower it in /etc/sysctl.d, and reboot"
        yield Finding(name="yama", state="warning", detail=detail, fix=fix)
    else:
        yield Finding(name="yama", state="ok", detail="not in this kernel" if scope is None else "ptrace_scope is 0")
    if not ptrace.has_seccomp_filter():
        yield Finding(name="seccomp", state="ok", detail="no filter")
    elif denial:
        yield Finding(name="seccomp", state="warning", detail="a filter is active, and may be what denies ptrace")
    else:
        yield Finding(name="seccomp", state="ok", detail="a filter is active, and allows ptrace")


def disk(name: str, folder: Path) -> Finding:
    present = next(path for path in (folder, *folder.parents) if path.exists())
    free = shutil.disk_usage(present).free / _GIGABYTE
    detail = f"{free:.1f} GB free for {folder}"
    if free >= _GIGABYTES_WANTED:
        return Finding(name=name, state="ok", detail=detail)
    fix = "free some space; `devenv clean` removes a workspace's builds, and DEVENV_DEBUG_CACHE moves the cache"
    return Finding(name=name, state="fault" if free < _GIGABYTES_NEEDED else "warning", detail=detail, fix=fix)


def _ask(command: Sequence[str]) -> process.Completed:
    try:
        return process.ask(process.Command(command, env=os.environ), timeout=30)
    except ProvisionError as error:
        return process.Completed(127, error.message)


def debugger(name: str, program: str, *, is_needed: bool, remedy: str) -> Finding:
    """It is asked with this terminal's variables, as an editor that was started here would ask it."""
    version = _ask((program, "--version"))
    if not version.ok:
        detail = "not found" if version.status == 127 else f"{program} does not start: {version.tail(1)}"
        fix = "run `unset PYTHONHOME`" if "PYTHONHOME" in os.environ and version.status != 127 else remedy
        return Finding(name=name, state="fault" if is_needed else "warning", detail=detail, fix=fix)
    if name == "msdebug":
        return Finding(name=name, state="ok", detail=version.output.strip().partition("\n")[0])
    script = (
        ("--no-lldbinit", "--batch", "-o", f"script {_VERSION}")
        if "lldb" in name
        else ("-nx", "-batch", "-ex", f"python {_VERSION}")
    )
    answer = _ask((program, *script))
    title = version.output.strip().partition("\n")[0]
    python = next(
        (line.removeprefix("python=") for line in answer.output.splitlines() if line.startswith("python=")), ""
    )
    if python:
        return Finding(name=name, state="ok", detail=f"{title}, with Python {python}")
    if "PYTHONHOME" in os.environ:
        detail = f"{title}: its own Python does not start with PYTHONHOME={os.environ['PYTHONHOME']}"
        return Finding(
            name=name, state="fault" if is_needed else "warning", detail=detail, fix="run `unset PYTHONHOME`"
        )
    return Finding(
        name=name, state="warning", detail=f"{title} has no working Python, so no pretty-printers", fix=remedy
    )
