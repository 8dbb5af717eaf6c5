"""Whether this machine lets a debugger trace a program, and what to do if it does not."""

import os
import sys
from pathlib import Path

from devenv import process
from devenv.errors import ProvisionError, UsageError
from devenv.log import suppress
from devenv.target import procfs

_TRACE_ME = (
    "import ctypes; libc = ctypes.CDLL(None, use_errno=True); libc.ptrace(0, 0, 0, 0); print(ctypes.get_errno())"
)
_YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


def yama_scope() -> int | None:
    with suppress(OSError, ValueError):
        return int(_YAMA.read_text())
    return None


def _status(field: str) -> str:
    return procfs.status(os.getpid()).get(field, "0")


def has_seccomp_filter() -> bool:
    return _status("Seccomp") != "0"


def denial() -> tuple[str, str] | None:
    """Why a child of ours may not be traced, and the fix. None if it may."""
    answer = process.ask(process.Command((sys.executable, "-I", "-S", "-c", _TRACE_ME)))
    if answer.ok and answer.output.strip() == "0":
        return None
    fact = f"ptrace fails with `{os.strerror(int(answer.output))}`" if answer.ok else "ptrace kills its caller"
    scope = yama_scope()
    if scope == 3:
        return (
            f"{fact}, and Yama's ptrace_scope is 3",
            "set `kernel.yama.ptrace_scope = 1` in /etc/sysctl.d, and reboot",
        )
    if scope == 2:
        return f"{fact}, and Yama's ptrace_scope is 2", "run `sudo sysctl kernel.yama.ptrace_scope=1`"
    if has_seccomp_filter():
        fix = "start the container with `--cap-add=SYS_PTRACE --security-opt seccomp=unconfined`"
        return f"{fact}, and a seccomp filter is active", fix
    if _status("TracerPid") != "0":
        return f"{fact}, and devenv is itself traced", "run devenv outside strace or a debugger"
    return fact, "run `sudo setsebool deny_ptrace off` under SELinux, or allow `ptrace` in the AppArmor profile"


def require_process(pid: int) -> None:
    """Raise unless this is the id of a living process, other than devenv itself."""
    hint = "`devenv processes` lists the running Pythons"
    if pid <= 0 or pid == os.getpid() or all(map(procfs.has_ended, procfs.thread_ids(pid))):
        raise UsageError(f"there is no process {pid}", hint=hint)
    if (owner := procfs.process_of(pid)) != pid:
        raise UsageError(f"{pid} is a thread of process {owner}", hint=f"give {owner}")


def attach_refusal(pid: int) -> ProvisionError:
    """Why the kernel has not let devenv trace a running process, and the fix."""
    message = f"devenv may not attach to process {pid}"
    as_root = 'run it as root: `sudo "$(command -v devenv)" ...`'
    theirs = procfs.status(pid)
    if (tracer := int(theirs.get("TracerPid", "0"))) != 0:
        name = procfs.status(tracer).get("Name", "a debugger")
        return ProvisionError(f"{message}: {name} (process {tracer}) traces it already", hint="detach that first")
    if reason := denial():
        return ProvisionError(f"{message}: {reason[0]}", hint=reason[1])
    in_container = "start the container with `--cap-add=SYS_PTRACE`"
    if set(theirs.get("Uid", "").split()) != {str(os.getuid())}:
        return ProvisionError(f"{message}: it is another user's", hint=as_root if os.getuid() else in_container)
    if yama_scope() == 1:
        hint = "run `sudo sysctl kernel.yama.ptrace_scope=0`, or start the program with `devenv stack -- COMMAND`"
        return ProvisionError(
            f"{message}: Yama's ptrace_scope is 1, which allows that only to its parents",
            hint=f"{hint}. In a container, {in_container}",
        )
    return ProvisionError(
        f"{message}: it has closed itself to debuggers", hint=as_root if os.getuid() else in_container
    )


def require_attachable(pid: int) -> None:
    """The kernel asks the same of whoever opens a process's memory as of a tracer."""
    require_process(pid)
    just_looking = f"`devenv stack --pid {pid}` shows where it is"
    if procfs.has_ended(pid):
        raise UsageError(f"the main thread of process {pid} has ended, so gdb cannot attach", hint=just_looking)
    if procfs.is_traced(pid) or not procfs.ProcessMemory(pid).is_open:
        raise attach_refusal(pid)
    if replaced := procfs.replaced_binaries(pid):
        message = f"process {pid} runs an older build of {replaced[0]}, which a breakpoint would corrupt"
        raise UsageError(message, hint=f"restart it, or its Jupyter kernel; {just_looking}")


def is_visible(pid: int) -> bool:
    """Whether this is the id of a process of the user's, here and not only in a container."""
    return procfs.link(pid, "exe") is not None


def why_it_cannot_read_our_files(pid: int) -> str | None:
    if not procfs.shares_files(pid):
        return "is in another container"
    return None if set(procfs.status(pid).get("Uid", "").split()) == {str(os.getuid())} else "is another user's"
