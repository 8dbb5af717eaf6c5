"""Whether this machine lets a debugger trace a program, found by trying."""

import os
import sys
from pathlib import Path

from devenv import process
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
